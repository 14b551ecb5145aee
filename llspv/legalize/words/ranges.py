"""Finds the 64-bit integers whose high word is always zero, loop-carried ones included."""

from __future__ import annotations

from typing import Final

from ...ir.constants import Scalar, Undef
from ...ir.types import I64
from ...ir.values import Instruction, Value

# The result is small if all of these operands are, or if any operand is.
_IF_ALL: Final = {
    "or": slice(0, 2), "xor": slice(0, 2), "glsl.UMax": slice(0, 2), "lshr": slice(0, 1), "ashr": slice(0, 1),
    "udiv": slice(0, 1), "select": slice(1, 3), "phi": slice(0, None), "freeze": slice(0, 1),
}  # fmt: skip
_IF_ANY: Final = frozenset({"and", "urem", "glsl.UMin"})


def _is_small(value: Value, small: set[Value]) -> bool:
    return value.bits >> 32 == 0 if isinstance(value, Scalar) else value in small or isinstance(value, Undef)


def _stays_small(instruction: Instruction, small: set[Value]) -> bool:
    op, operands = instruction.op, instruction.operands
    if op == "zext" or (op == "lshr" and isinstance(operands[1], Scalar) and operands[1].bits >= 32):
        return True
    if op in _IF_ANY:
        return any(_is_small(operand, small) for operand in operands)
    return op in _IF_ALL and all(_is_small(operand, small) for operand in operands[_IF_ALL[op]])


def small_values(instructions: list[Instruction]) -> set[Value]:
    """Assume it of all, then take back each one that does not follow from its operands."""
    pending = [instruction for instruction in reversed(instructions) if instruction.type is I64]
    small: set[Value] = set(pending)
    users: dict[Value, list[Instruction]] = {}
    for instruction in pending:
        for operand in instruction.operands:
            users.setdefault(operand, []).append(instruction)
    while pending:
        instruction = pending.pop()
        if instruction in small and not _stays_small(instruction, small):
            small.remove(instruction)
            pending += users.get(instruction, [])
    return small
