"""Copies each function that takes pointers for every kernel, and every list of objects, that it is called with.

A kernel may then reach no binding but its own, and most accesses know their object without a tag.
"""

from __future__ import annotations

from collections import Counter
from graphlib import TopologicalSorter
from typing import Final

from ...ir.cfg import callees, instructions_of
from ...ir.types import CONSTANT, GLOBAL, HAS_HANDLE, HAS_POINTER, LOCAL, VOID
from ...ir.values import Argument, Block, Function, Instruction, Module, Value
from .stored_pointers import is_opaque

# An `alloca` or a by-value argument is never in one of these.
_SHARED_SPACES: Final = (GLOBAL, CONSTANT, LOCAL)
# Of one function for one kernel. Further calls share one more, which keeps the output linear.
_MOST_COPIES: Final = 16


def specialise(module: Module) -> list[Function]:
    """The copies, each after its callers. They end the module's functions in that order."""
    originals = [function for function in module.definitions() if _is_shared(function)]
    if not originals:
        return []
    sites = _CallSites(originals)
    for original in originals:
        del module.functions[original.name]
    for function in module.definitions():
        sites.collect(function, function, {})
    callees_first = TopologicalSorter({original: callees(original) for original in originals}).static_order()
    made: list[Function] = []
    for original in reversed(list(callees_first)):
        for (owner, origins), calls in sites.by_callee.get(original, {}).items():
            copy = _copy(original, f"{original.name}.{len(made)}")
            module.functions[f"llspv.copy.{len(made)}"] = copy
            made.append(copy)
            for call in calls:
                call.callee = copy
            pointers: list[Value] = [argument for argument in copy.arguments if is_opaque(argument.type)]
            sites.collect(copy, owner or copy, dict(zip(pointers, origins, strict=True)))
    for original in originals:
        original.release_body()
    return made


def _is_passed(argument: Argument) -> bool:
    type = argument.type
    return type.name == "spirv.Image" or (is_opaque(type) and type.space in _SHARED_SPACES and argument.pointee is VOID)


def _is_shared(function: Function) -> bool:
    special = [argument for argument in function.arguments if argument.type.traits & (HAS_POINTER | HAS_HANDLE)]
    if not special or function.execution_model or function.result.traits & (HAS_POINTER | HAS_HANDLE):
        return False
    return all(_is_passed(argument) for argument in special)


class _CallSites:
    def __init__(self, originals: list[Function]) -> None:
        # The calls of each function, by the kernel that they are in and by what their pointers start from.
        self.by_callee: dict[Function, dict[tuple[Function | None, tuple[Value, ...]], list[Instruction]]] = {
            original: {} for original in originals
        }
        self._copies: Counter[tuple[Function, Function]] = Counter()

    def collect(self, function: Function, owner: Function, origins: dict[Value, Value]) -> None:
        """`origins` is only a guess at each pointer's object: a copy is right for whatever its calls pass."""
        calls = [call for call in instructions_of(function, "call") if call.callee in self.by_callee]
        for block in function.blocks if calls else []:
            for instruction in block.instructions:
                if is_opaque(instruction.type):
                    sources = [operand for operand in instruction.operands if operand.type.is_pointer]
                    origins[instruction] = origins.get(sources[0], sources[0]) if sources else instruction
        for call in calls:
            assert call.callee is not None
            starts = tuple([origins.get(operand, operand) for operand in call.operands if is_opaque(operand.type)])
            sites, key = self.by_callee[call.callee], (owner if starts else None, starts)
            if key not in sites:
                self._copies[call.callee, owner] += 1
                if self._copies[call.callee, owner] > _MOST_COPIES:
                    key = (key[0], (owner,) * len(starts))
            sites.setdefault(key, []).append(call)


def _copy(original: Function, name: str) -> Function:
    copy = Function(original.module, name, original.result, [argument.copy() for argument in original.arguments])
    copy.ops, copy.traits, copy.location = original.ops.copy(), original.traits, original.location
    values: dict[Value, Value] = dict(zip(original.arguments, copy.arguments, strict=True))
    blocks = {block: Block(block.name) for block in original.blocks}
    for block, new_block in blocks.items():
        new_block.loop_hints = block.loop_hints
        for instruction in block.instructions:
            new = values[instruction] = instruction.like(instruction.type, instruction.operands)
            new.name = instruction.name
            new_block.instructions.append(new)
    copy.blocks = list(blocks.values())
    for block in copy.blocks:
        for instruction in block.instructions:
            instruction.operands = [values.get(operand, operand) for operand in instruction.operands]
            if instruction.blocks:
                instruction.blocks = [blocks[target] for target in instruction.blocks]
    return copy
