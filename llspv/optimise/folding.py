"""The result of an integer operation on constants."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from ..ir.builder import fold_binary
from ..ir.constants import Scalar, from_bits
from ..ir.values import Instruction, Value

RELATIONS: Final[dict[str, Callable[[int, int], bool]]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def fold(instruction: Instruction, operands: list[Value]) -> Value | None:
    """What `instruction` gives for these operands, if that is known."""
    op, type = instruction.op, instruction.type
    first = operands[0] if operands else None
    if not isinstance(first, Scalar) or instruction.decorations:
        return None
    if op == "select":
        return operands[1 if first.bits else 2]
    if op in ("trunc", "zext", "sext"):
        return from_bits(type, first.signed if op == "sext" else first.bits)
    second = operands[-1]
    if len(operands) != 2 or not isinstance(second, Scalar) or not first.type.is_int:
        return None
    if op != "icmp":
        return fold_binary(op, type, first.bits, second.bits)
    holds = RELATIONS[instruction.detail[-2:]]
    is_signed = instruction.detail.startswith("s")
    return from_bits(type, int(holds(first.signed, second.signed) if is_signed else holds(first.bits, second.bits)))
