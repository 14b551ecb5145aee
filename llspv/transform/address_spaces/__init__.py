"""Gives each generic pointer its named address space, wherever that can be known.

`origins.py` analyses each function once, callees first. `plan.py` chooses a bounded number of versions of each, and
`versions.py` writes them, so the work is linear in the module's size.
"""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, rewrite
from ...ir.calls import CallGraph, callee_of
from ...ir.constants import addresses_in
from ...ir.dead_code import remove_dead_code
from ...ir.types import CONSTANT, GENERIC, GLOBAL, HAS_GENERIC, pointer
from ...ir.values import Function, Instruction, Module, Value, Variable
from .origins import FLAT, MOVABLE, Flow
from .plan import best_plan
from .renumbering import renumber_spaces
from .versions import apply_plan

# The least constant memory that an OpenCL device has.
_MAX_CONSTANT_BYTES: Final = 1 << 16


def _undo_round_trip(b: Builder, cast: Instruction) -> Value | None:
    """clang makes a generic pointer of a kernel's argument by way of an integer, and passes integers as pointers."""
    inner = cast.operands[0]
    if not isinstance(inner, Instruction) or {inner.op, cast.op} != {"ptrtoint", "inttoptr"}:
        return None
    origin = inner.operands[0]
    if cast.type is FLAT and inner.type is b.layout.size_type and origin.type.space != CONSTANT:
        return b.cast("addrspacecast", origin, FLAT)
    return b.resize(origin, cast.type) if inner.type is FLAT and origin.type is b.layout.size_type else None


def _hides_pointers(instruction: Instruction) -> bool:
    """Whether it may let a pointer that is not global turn up unseen, in memory or from an integer."""
    if instruction.op == "ptrtoint":
        return instruction.operands[0].type.scalar.space not in (GLOBAL, GENERIC)
    return instruction.op == "callindirect" or (instruction.op == "call" and not callee_of(instruction).blocks)


def name_address_spaces(module: Module) -> None:
    for function in module.definitions():
        if function.traits & HAS_GENERIC:
            rewrite(function, {"ptrtoint": _undo_round_trip, "inttoptr": _undo_round_trip})
            remove_dead_code(function)
    addresses = [address for variable in module.variables.values() for address in addresses_in(variable.initializer)]
    # The symbols that are used other than by a call, or a cast to the generic space.
    taken: set[Value] = {address.base for address in addresses if address.base is not None}
    cast: set[Value] = set()
    is_closed = not any(address.base and address.base.type.space != GLOBAL for address in addresses)
    for function in module.definitions():
        for block in function.blocks:
            for each in block.instructions:
                symbols = cast if each.op == "addrspacecast" and each.type is FLAT else taken
                symbols.update([operand for operand in each.operands if isinstance(operand, (Function, Variable))])
                is_closed = is_closed and not _hides_pointers(each)
    shared = [each for each in [*module.definitions(), *module.variables.values()] if each.linkage == "external"]
    exported = {each for each in shared if not (isinstance(each, Function) and each.execution_model)}
    movable = _movable_constants(module, cast - taken - exported)

    graph = CallGraph(module)
    order = graph.callees_first()
    fixed = {*taken, *exported, *module.entry_points(), *[callee_of(call) for call, _ in graph.recursive]}
    flows: dict[Function, Flow] = {}
    for function in order:
        if function.traits & HAS_GENERIC:
            flows[function] = Flow(function, function in fixed, flows, set(movable))
    plan = best_plan(flows, bool(movable), is_closed and not exported)
    for variable in movable if plan.constants == MOVABLE else []:
        variable.type = pointer(CONSTANT)
    apply_plan(module, flows, plan)
    if plan.memory == 1 << GLOBAL:
        renumber_spaces(module, {GENERIC: GLOBAL})


def _movable_constants(module: Module, candidates: set[Value]) -> list[Variable]:
    found: list[Variable] = []
    room = _MAX_CONSTANT_BYTES
    for variable in module.variables.values():
        if variable in candidates and variable.is_constant and variable.type.space == GLOBAL:
            size = module.layout.size(variable.content)
            if variable.initializer is not None and size <= room:
                found.append(variable)
                room -= size
    return found
