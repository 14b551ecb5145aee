"""Counts a loop's iterations by running the instructions that decide its exit."""

from __future__ import annotations

from typing import Final

from ..ir.constants import Scalar, from_bits
from ..ir.types import BOOL
from ..ir.values import NSW, Instruction, Value
from .folding import RELATIONS, fold
from .loops import Loop

# An exit that depends on more is hardly a counter's.
_MOST_DECIDING: Final = 12


class _Sum(Value):
    """`base + offset` for an unknown base, as in `for (i = x - 1; i <= x + 1; i++)`."""

    def __init__(self, base: Value, offset: int, may_wrap: bool) -> None:
        super().__init__(base.type)
        self.base = base
        self.offset = offset
        self.may_wrap = may_wrap


def count_trips(loop: Loop, limit: int) -> int:
    """How often the header runs; 0 if that is unknown or above `limit`. The header or the latch has the only exit."""
    if len(loop.exits) != 1 or loop.exits[0][0] not in (loop.header, loop.latch):
        return 0
    branch = loop.exits[0][0].instructions[-1]
    deciding = _deciding(loop, branch.operands[0]) if branch.op == "br" else []
    phis = [each for each in loop.header.phis() if each in deciding]
    if not phis:
        return 0
    leaves_on = int(branch.blocks[0] is loop.exits[0][1])
    known: dict[Value, Value] = {phi: _initial(phi, loop) for phi in phis}
    for trips in range(1, limit + 1):
        for instruction in deciding[len(phis) :]:
            known[instruction] = _step(
                instruction, [known.get(each) or _outside(each) for each in instruction.operands]
            )
        condition = known[branch.operands[0]]
        if not isinstance(condition, Scalar):
            return 0
        if condition.bits == leaves_on:
            return trips
        following = [phi.operands[phi.blocks.index(loop.latch)] for phi in phis]
        known = {phi: known.get(value) or _outside(value) for phi, value in zip(phis, following, strict=True)}
    return 0


def _deciding(loop: Loop, condition: Value) -> list[Instruction]:
    """The loop's instructions that `condition` depends on, in order; none if they are many."""
    instructions = loop.instructions()
    inside = set(instructions)
    found: set[Instruction] = set()
    pending = [condition]
    while pending and len(found) <= _MOST_DECIDING:
        value = pending.pop()
        if isinstance(value, Instruction) and value in inside and value not in found:
            found.add(value)
            pending += value.operands
    return [] if pending else [each for each in instructions if each in found]


def _initial(phi: Instruction, loop: Loop) -> Value:
    entering = {value for value, source in zip(phi.operands, phi.blocks, strict=True) if source is not loop.latch}
    return _outside(entering.pop()) if len(entering) == 1 else Value(phi.type)


def _outside(value: Value) -> Value:
    """A value that the loop does not change."""
    if isinstance(value, Scalar):
        return value
    if isinstance(value, Instruction) and value.op == "add" and isinstance(value.operands[1], Scalar):
        return _step(value, [_Sum(value.operands[0], 0, False), value.operands[1]])
    return _Sum(value, 0, False)


def _step(instruction: Instruction, operands: list[Value]) -> Value:
    """A constant, a sum, or a new value that stands for an unknown result."""
    left, right = operands if len(operands) == 2 else (instruction, instruction)
    if isinstance(left, _Sum) and isinstance(right, Scalar) and instruction.op == "add":
        return _Sum(left.base, left.offset + right.signed, left.may_wrap or not instruction.flags & NSW)
    if isinstance(left, _Sum) and isinstance(right, _Sum) and left.base is right.base and instruction.type is BOOL:
        relation, distance = instruction.detail if instruction.op == "icmp" else "", left.offset - right.offset
        if relation in ("eq", "ne") and left.type.is_int:
            return from_bits(BOOL, int(RELATIONS[relation](distance % (1 << left.type.bits), 0)))
        if relation.startswith("s") and not left.may_wrap and not right.may_wrap:
            return from_bits(BOOL, int(RELATIONS[relation[1:]](distance, 0)))
    return fold(instruction, operands) or Value(instruction.type)
