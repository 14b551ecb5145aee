"""Takes vectors of 64-bit indices apart. LLVM makes them of `(int2)(get_global_id(0), get_global_id(1))`."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Scalar, Undef, known_bits
from ...ir.types import I64, Type
from ...ir.values import Instruction, Value

_NOT_LANEWISE: Final = frozenset({"phi", "call", "ret", "bitcast"})


class Lanes(Value):
    """Stands for such a vector while its users are rewritten."""

    __slots__ = ("lanes",)

    def __init__(self, type: Type, lanes: list[Value]) -> None:
        super().__init__(type)
        self.lanes = lanes


def _is_wide_vector(type: Type) -> bool:
    return type.is_vector and type.element is I64


def has_wide_lanes(instruction: Instruction) -> bool:
    return _is_wide_vector(instruction.type) or any(_is_wide_vector(each.type) for each in instruction.operands)


def goes_by_lanes(instruction: Instruction) -> bool:
    if instruction.op in ("extractelement", "insertelement"):
        return isinstance(instruction.operands[-1], Scalar)
    return instruction.op not in _NOT_LANEWISE


def _lanes(b: Builder, value: Value, count: int) -> list[Value]:
    if isinstance(value, Lanes):
        return value.lanes
    return b.split(value) if value.type.is_vector else [value] * count


def by_lanes(b: Builder, instruction: Instruction) -> Value:
    op, type, operands = instruction.op, instruction.type, instruction.operands
    if op == "extractelement":
        lanes = _lanes(b, operands[0], 0)
        return lanes[(known_bits(operands[1]) or 0) % len(lanes)]
    if op == "construct":
        lanes = operands
    elif op == "insertelement":
        lanes = _lanes(b, operands[0], 0).copy()
        lanes[(known_bits(operands[2]) or 0) % len(lanes)] = operands[1]
    elif op == "shufflevector":
        both = _lanes(b, operands[0], 0) + _lanes(b, operands[1], 0)
        lanes = [both[index] if index >= 0 else Undef(I64) for index in instruction.numbers]
    else:
        columns = [_lanes(b, operand, type.count) for operand in operands]
        lanes = [b.insert(instruction.like(type.element, list(row))) for row in zip(*columns, strict=True)]
    return Lanes(type, lanes) if type.element is I64 else b.construct(type, lanes)
