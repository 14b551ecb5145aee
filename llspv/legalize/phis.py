"""Splits each phi of a struct or array into one phi a leaf: Intel's CPU runtime crashes while vectorising the whole.

The leaves come straight from where they were computed. Given an extraction in each predecessor, a driver would sink
those, and so make the phi anew.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, rewrite
from ..ir.dead_code import remove_dead_code
from ..ir.types import Type
from ..ir.values import Block, Function, Instruction, Value, resolve

# A larger aggregate stays whole, since its leaves would be repeated for every predecessor.
MAX_LEAVES: Final = 1024


def split_aggregate_phis(function: Function) -> None:
    """This adds no block, so it can follow the structuriser, which makes phis of its own."""
    if "phi" not in function.ops:
        return
    split: dict[Instruction, list[Instruction]] = {}
    for block in function.blocks:
        phis = block.phis()
        whole = [phi for phi in phis if _is_splittable(phi.type)]
        if whole:
            b = Builder(function, Block())
            for phi in whole:
                split[phi] = []
                phi.replacement = _rebuild(b, phi, phi.type, split[phi])
            block.instructions[: len(phis)] = [
                new for phi in phis for new in split.get(phi, [phi])
            ] + b.block.instructions
    if not split:
        return
    rewrite(function, {"insertvalue": _insert, "extractvalue": _extract})
    for phi, leaves in split.items():
        for value, source in zip(phi.operands, phi.blocks, strict=True):
            terminator = source.instructions.pop()
            for leaf, incoming in zip(leaves, _leaves(Builder(function, source), resolve(value)), strict=True):
                leaf.operands.append(incoming)
            source.instructions.append(terminator)
    function.apply_replacements()
    remove_dead_code(function)


def _is_aggregate(type: Type) -> bool:
    return type.kind == "struct" or type.kind == "array"


def _is_splittable(type: Type) -> bool:
    return _is_aggregate(type) and _weight(type) <= MAX_LEAVES


def _weight(type: Type) -> int:
    """The number of leaves, where an empty struct counts as one."""
    if type.kind == "array":
        return type.count * _weight(type.element)
    return max(sum([_weight(field) for field in type.fields]), 1) if type.kind == "struct" else 1


def _rebuild(b: Builder, phi: Instruction, type: Type, leaves: list[Instruction]) -> Value:
    if _is_aggregate(type):
        return b.construct(type, [_rebuild(b, phi, type.member(at), leaves) for at in range(type.count)])
    leaves.append(phi.like(type, []))
    return leaves[-1]


def _leaves(b: Builder, value: Value) -> list[Value]:
    if not _is_aggregate(value.type):
        return [value]
    return [leaf for member in b.split(value) for leaf in _leaves(b, resolve(member))]


def _insert(b: Builder, instruction: Instruction) -> Value | None:
    aggregate, member = instruction.operands
    return _with_member(b, aggregate, instruction.numbers, member) if _is_splittable(aggregate.type) else None


def _with_member(b: Builder, aggregate: Value, path: tuple[int, ...], member: Value) -> Value:
    if not path:
        return member
    members = b.split(aggregate)
    members[path[0]] = _with_member(b, resolve(members[path[0]]), path[1:], member)
    return b.construct(aggregate.type, members)


def _extract(b: Builder, instruction: Instruction) -> Value | None:
    value = instruction.operands[0]
    if isinstance(value, Instruction) and value.op == "construct":
        for index in instruction.numbers:
            value = resolve(b.extract(value, index))
        return value
    return None
