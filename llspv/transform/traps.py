"""A trap ends the work-item. SPIR-V cannot say so, and OpUnreachable would let a driver delete the test before it.

So a trap sets a flag and returns, and after each call that may have trapped the caller returns if the flag is set.
"""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, Rule, rewrite
from ..ir.calls import CallGraph, separate_faces
from ..ir.cfg import order_blocks
from ..ir.constants import i32, zero
from ..ir.types import FUNCTION, I32, PRIVATE, VOID, pointer
from ..ir.values import Block, Function, Instruction, Module, Value, Variable
from ..target import Target

TRAPS: Final = frozenset({"llvm.trap", "llvm.ubsantrap"})


def trapping_functions(module: Module) -> list[Function]:
    return [function for function in module.definitions() if not TRAPS.isdisjoint(function.ops)]


def end_at_traps(module: Module, target: Target) -> None:
    trapping = trapping_functions(module)
    if not trapping:
        return
    graph = CallGraph(module)
    exports = [each for each in graph.reaching(trapping) if each.linkage == "external" and not each.execution_model]
    if exports and not module.entry_points():
        message = "a trap returns from this function, and a caller in another module goes on"
        module.warnings.append(Unsupported(message, "translate the two together with --link", None, exports[0]))
    if called_exports := [function for function in exports if graph.callers[function]]:
        separate_faces(module, called_exports)
        graph = CallGraph(module)
    reaching = graph.reaching(trapping)
    called = [function for function in reaching if graph.callers[function]]
    for function in called:
        # Another module's copy of a `linkonce` function would not set the flag.
        function.linkage = "internal"
    flags = _flags(module, target, graph, reaching, called) if called else {}
    setters = set(called)
    for function in reaching:
        rewrite(function, _Ending(function, flags.get(function), setters).rules())
        function.ops -= TRAPS
        order_blocks(function)


def _flags(
    module: Module, target: Target, graph: CallGraph, reaching: list[Function], called: list[Function]
) -> dict[Function, Value]:
    """The flag's address in each function. OpenCL has no private globals, so there it is the outermost caller's."""
    if target.shader:
        return dict.fromkeys(reaching, module.add_variable(Variable(pointer(PRIVATE), "llspv.trapped", I32, i32(0))))
    flags: dict[Function, Value] = {}
    for function in reaching:
        if not graph.callers[function]:
            b = Builder(function, Block())
            flags[function] = b.alloca(I32)
            b.store(i32(0), flags[function])
            function.blocks[0].instructions[:0] = b.block.instructions
    graph.pass_down(flags, called, pointer(FUNCTION), "%trapped")
    return flags


class _Ending:
    def __init__(self, function: Function, flag: Value | None, setters: set[Function]) -> None:
        self.function = function
        self.flag = flag
        self.setters = setters

    def rules(self) -> dict[str, Rule]:
        return {"call": self._call, **dict.fromkeys(TRAPS, self._trap)}

    def _return(self, b: Builder) -> None:
        b.ret(*([] if self.function.result is VOID else [zero(self.function.result)]))

    def _trap(self, b: Builder, trap: Instruction) -> Value:
        if self.flag is not None and self.function in self.setters:
            b.store(i32(1), self.flag)
        self._return(b)
        # Nothing reaches the rest of the block.
        b.start(Block())
        return DROP

    def _call(self, b: Builder, call: Instruction) -> Value | None:
        if self.flag is None or call.callee not in self.setters:
            return None
        result = b.keep(call.like(call.type, call.operands))
        leave, rest = Block(), Block()
        b.branch(b.compare("ne", b.load(I32, self.flag), 0), leave, rest)
        b.start(leave)
        self._return(b)
        b.start(rest)
        return result
