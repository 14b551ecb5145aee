"""Removes what passes leave unused."""

from __future__ import annotations

from typing import Final

from .builder import Builder
from .constants import member_of
from .ops import is_pure
from .values import Function, Instruction, Value

# A longer chain fills an array, and searching it for each element would be quadratic.
_MOST_INSERTS: Final = 32


def remove_dead_code(function: Function) -> None:
    """Drop each pure instruction that no effect depends on, cycles of phis included. Replacements must be applied."""
    pending: list[Instruction] = []
    for block in function.blocks:
        for instruction in block.instructions:
            if not is_pure(instruction):
                instruction.marked = True
                pending.append(instruction)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Instruction) and not operand.marked:
                operand.marked = True
                pending.append(operand)
    for block in function.blocks:
        block.instructions = [instruction for instruction in block.instructions if instruction.marked]
        for instruction in block.instructions:
            instruction.marked = False


def known_member(aggregate: Value, index: int) -> Value | None:
    """A member, taken straight from the `insertvalue`, `construct` or constant that holds it."""
    for _ in range(_MOST_INSERTS):
        if not isinstance(aggregate, Instruction) or aggregate.op != "insertvalue":
            break
        if aggregate.numbers[0] == index:
            return aggregate.operands[1] if len(aggregate.numbers) == 1 else None
        aggregate = aggregate.operands[0]
    if isinstance(aggregate, Instruction) and aggregate.op == "construct":
        return aggregate.operands[index]
    return member_of(aggregate, index)


def fold_extractvalue(b: Builder, instruction: Instruction) -> Value | None:
    """The rule for an `extractvalue` whose member is known."""
    member: Value | None = instruction.operands[0]
    for index in instruction.numbers:
        member = None if member is None else known_member(member, index)
    return member
