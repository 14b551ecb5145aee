"""The table of run-time functions, and the pass that expands calls to them."""

from __future__ import annotations

from typing import Final

from ..ir.builder import DROP, Builder, Rule, rewrite_module
from ..ir.constants import Null, Undef
from ..ir.types import VOID, array
from ..ir.values import Function, Instruction, Module, Value
from . import TYPE_INFO_TABLES, atomics, maths, printing, strings
from .destructors import register_destructors
from .guards import ACQUIRE_GUARD, expand_guards
from .routine import Routine, uncast


def trap(b: Builder, call: Instruction) -> Value:
    b.emit("llvm.trap", VOID)
    return DROP if call.type is VOID else Undef(call.type)


# A vtable names a destructor that also frees its object, but there is no heap.
_DELETE: Final = {"_ZdlPv": "vp", "_ZdlPvm": "vpi", "_ZdlPvj": "vpi", "_ZdlPU3AS4v": "vp", "_ZdlPU3AS4vm": "vpi"}

ROUTINES: Final[dict[str, Routine]] = {
    **atomics.ROUTINES,
    **maths.ROUTINES,
    **printing.ROUTINES,
    **strings.ROUTINES,
    **dict.fromkeys(("abort", "__cxa_pure_virtual", "__cxa_deleted_virtual", "__stack_chk_fail"), Routine("v", trap)),
    **dict.fromkeys(("__assert_fail", "__assertfail"), Routine("vppip vppipi", trap)),
    **{name: Routine(prototype, trap) for name, prototype in _DELETE.items()},
}
# LLVM makes these of other calls, so no program can mean to import them.
_INVENTED: Final = ("__", "puts", "putchar", "bcmp", "_Zdl")


def _is_imported(name: str, module: Module, can_link: bool) -> bool:
    """Whether the module means to get this function from another."""
    if name in _DELETE and any(other.startswith("_Znw") for other in module.functions):
        return True
    if not can_link or name.startswith(_INVENTED):
        return False
    return not module.entry_points() or any(f"no-builtin-{name}" in each.attributes for each in module.definitions())


def _expand_calls(module: Module, rules: dict[Function | None, Rule]) -> None:
    if rules:
        rewrite_module(module, {"call": lambda b, call: rules[call.callee](b, call) if call.callee in rules else None})


def trap_at_dead_ends(module: Module) -> None:
    """In a whole program, an undefined function that never returns is a panic."""
    declared = [each for each in module.functions.values() if not each.blocks and "__spirv_" not in each.name]
    _expand_calls(module, {function: trap for function in declared if "noreturn" in function.attributes})


def _call_by_name(b: Builder, call: Instruction) -> Value | None:
    callee = uncast(call.operands[0])
    if not isinstance(callee, Function) or callee.blocks or callee.name not in atomics.ROUTINES:
        return None
    pairs = zip(call.operands[1:], callee.arguments, strict=False)
    return b.call(callee, *[b.cast("addrspacecast", value, argument.type) for value, argument in pairs])


def prepare_runtime(module: Module) -> None:
    """What must be done while functions still have addresses."""
    register_destructors(module)
    # clang 14 calls libatomic through a cast of the function, to pass it a pointer of another address space.
    rewrite_module(module, {"callindirect": _call_by_name})


def expand_runtime(module: Module, can_link: bool) -> None:
    """Only declarations are looked up, so a module's own definition wins."""
    rules: dict[Function | None, Rule] = {}
    for name, function in module.functions.items():
        routine = None if function.blocks else ROUTINES.get(name)
        if routine is not None and routine.suits(function) and not _is_imported(name, module, can_link):
            rules[function] = routine.expand
    _expand_calls(module, rules)
    if ACQUIRE_GUARD in module.functions:
        for function in module.definitions():
            expand_guards(function)
    for name, table in module.variables.items():
        # Each polymorphic class refers to one, but only `dynamic_cast` and exceptions would read it.
        if table.initializer is None and name.startswith(TYPE_INFO_TABLES):
            table.content = array(module.layout.size_type, 4)
            table.initializer, table.linkage, table.is_constant = Null(table.content), "internal", True
    if not can_link:
        trap_at_dead_ends(module)
