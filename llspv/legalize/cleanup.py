"""Removes what expansions leave unused."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.constants import member_of
from ..ir.ops import is_pure
from ..ir.values import Function, Instruction, Value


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


def fold_extractvalue(b: Builder, instruction: Instruction) -> Value | None:
    """A rule that takes a member straight from the `construct` or constant that holds it."""
    aggregate = instruction.operands[0]
    if len(instruction.numbers) != 1:
        return None
    if isinstance(aggregate, Instruction) and aggregate.op == "construct":
        return aggregate.operands[instruction.numbers[0]]
    return member_of(aggregate, instruction.numbers[0])
