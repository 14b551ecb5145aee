"""Replaces calls by their callees' bodies. Callers go first, so each call is expanded once and the work is linear."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.calls import CallGraph, callee_of
from ..ir.cfg import join_straight_lines, order_blocks, rename_predecessors
from ..ir.constants import Undef, constant
from ..ir.copying import copy_blocks
from ..ir.dead_code import fold_extractvalue, remove_dead_code
from ..ir.types import BOOL, VOID
from ..ir.values import Argument, Block, Function, Instruction, Module, Value
from .promote import promote_variables

MAX_INLINED_INSTRUCTIONS: Final = 10_000_000


def inline_functions(module: Module, graph: CallGraph, chosen: set[Function]) -> None:
    """Inline every call of these functions, none of which is recursive, and remove them."""
    sizes: dict[Function, int] = {}
    for function in graph.callees_first():
        sizes[function] = inlined_size(function, graph, sizes, chosen)
        if sizes[function] > MAX_INLINED_INSTRUCTIONS:
            message = f"inlining would give over {MAX_INLINED_INSTRUCTIONS:,} instructions"
            remedy = "a shader inlines the functions that take pointers: call them from loops, not trees"
            raise Unsupported(message, remedy, None, function)
    for function, calls in graph.calls.items():
        if function not in chosen and any(call.callee in chosen for call in calls):
            _Inliner(function, chosen).run()
    module.functions = {name: function for name, function in module.functions.items() if function not in chosen}
    for function in chosen:
        function.release_body()


def inlined_size(function: Function, graph: CallGraph, sizes: dict[Function, int], chosen: set[Function]) -> int:
    """Its instructions, with those of the chosen functions that it calls, which `sizes` has."""
    own = sum([len(block.instructions) for block in function.blocks])
    return own + sum([sizes[callee_of(call)] for call in graph.calls[function] if call.callee in chosen])


class _Inliner:
    def __init__(self, function: Function, chosen: set[Function]) -> None:
        self.function = function
        self.chosen = chosen
        self.builder = Builder(function, function.blocks[0])
        self.pending = function.blocks.copy()
        # The callees' variables, which must not end up in a loop.
        self.allocas: list[Instruction] = []
        # The last piece of each block that was cut at a call.
        self.ends: dict[Block, Block] = {}

    def run(self) -> None:
        function = self.function
        while self.pending:
            self._expand(self.pending.pop())
        rename_predecessors(function.blocks, self.ends)
        function.blocks[0].instructions[:0] = self.allocas
        order_blocks(function)
        join_straight_lines(function)
        function.apply_replacements()
        if "alloca" in function.ops:
            promote_variables(function)
        if "insertvalue" in function.ops and "extractvalue" in function.ops:
            # A pointer that was returned in a struct is a value of its own again.
            rewrite(function, {"extractvalue": fold_extractvalue})
            remove_dead_code(function)

    def _expand(self, block: Block) -> None:
        builder = self.builder
        instructions, block.instructions, builder.block = block.instructions, [], block
        for instruction in instructions:
            if instruction.op == "call" and instruction.callee in self.chosen:
                builder.location = instruction.location
                self._inline(instruction, callee_of(instruction))
            else:
                builder.block.instructions.append(instruction)
        if builder.block is not block:
            self.ends[block] = builder.block

    def _inline(self, call: Instruction, callee: Function) -> None:
        builder = self.builder
        arguments = [self._passed(parameter, call.operands[at]) for at, parameter in enumerate(callee.arguments)]
        body, after = copy_blocks(callee, self.function, arguments, False, call), Block()
        self.allocas += [each for each in body[0].instructions if each.op == "alloca"]
        body[0].instructions = [each for each in body[0].instructions if each.op != "alloca"]
        builder.jump(body[0])
        builder.blocks += body
        self.pending += body
        returns = [block for block in body if block.instructions[-1].op == "ret"]
        results: list[Value] = []
        for block in returns:
            results += block.instructions.pop().operands
            builder.block = block
            builder.jump(after)
        builder.start(after)
        if call.type is not VOID:
            call.replacement = builder.phi(results, returns) if results else Undef(call.type)

    def _passed(self, parameter: Argument, value: Value) -> Value:
        """A `byval` parameter points to the callee's own copy."""
        if "byval" not in parameter.attributes:
            return value
        builder, layout = self.builder, self.builder.layout
        copy = builder.alloca(parameter.pointee)
        self.allocas.append(builder.block.instructions.pop())
        self.allocas[-1].align = max(self.allocas[-1].align, parameter.align)
        size, align = constant(layout.size_type, layout.size(parameter.pointee)), parameter.align or 1
        builder.emit("llvm.memcpy", VOID, copy, value, size, constant(BOOL, 0), numbers=(align, align, 0, 0))
        return builder.cast("addrspacecast", copy, parameter.type)
