"""Copies each function that takes pointers for every kernel, and every list of objects, that it is called with.

A kernel may then reach no binding but its own, and most accesses know their object without a tag.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ...ir.calls import CallGraph
from ...ir.cfg import instructions_of
from ...ir.copying import copy_function
from ...ir.values import Function, Instruction, Module, Value
from ...legalize.words.stored_pointers import is_opaque
from .inlining import passes_pointers

# Of one function for one kernel. Further calls share one more, which keeps the output linear.
_MOST_COPIES: Final = 16


def specialise(module: Module) -> list[Function]:
    """The copies, each after its callers. They end the module's functions in that order."""
    originals = [function for function in module.definitions() if passes_pointers(function)]
    if not originals:
        return []
    sites, callees_first = _CallSites(originals), CallGraph(module).callees_first()
    for original in originals:
        del module.functions[original.name]
    for function in module.definitions():
        sites.collect(function, function, {})
    made: list[Function] = []
    for original in reversed(callees_first):
        for (owner, origins), calls in sites.by_callee.get(original, {}).items():
            copy = copy_function(original, f"{original.name}.{len(made)}")
            module.functions[f"llspv.copy.{len(made)}"] = copy
            made.append(copy)
            for call in calls:
                call.callee = copy
            pointers: list[Value] = [argument for argument in copy.arguments if is_opaque(argument.type)]
            sites.collect(copy, owner or copy, dict(zip(pointers, origins, strict=True)))
    for original in originals:
        original.release_body()
    return made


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
