"""Takes vectors of 64-bit indices apart. LLVM makes them of `(int2)(get_global_id(0), get_global_id(1))`."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Scalar, Undef, known_bits
from ...ir.types import I64, Type, lanes
from ...ir.values import Instruction, Value

_NOT_LANEWISE: Final = frozenset({"phi", "call", "ret", "bitcast"})


class Lanes(Value):
    """Stands for such a vector while its users are rewritten."""

    __slots__ = ("parts",)

    def __init__(self, type: Type, parts: list[Value]) -> None:
        super().__init__(type)
        self.parts = parts


def _is_wide_vector(type: Type) -> bool:
    return type.is_vector and type.element is I64


def has_wide_lanes(instruction: Instruction) -> bool:
    return _is_wide_vector(instruction.type) or any(_is_wide_vector(each.type) for each in instruction.operands)


def is_cheap_by_lanes(instruction: Instruction) -> bool:
    if instruction.op in ("extractelement", "insertelement"):
        return isinstance(instruction.operands[-1], Scalar)
    return instruction.op not in _NOT_LANEWISE


def lanes_of(b: Builder, value: Value, count: int) -> list[Value]:
    if isinstance(value, Lanes):
        return value.parts
    return b.split(value) if value.type.is_vector else [value] * count


def _if_lane(b: Builder, index: Value, lane: int, if_so: Value, if_not: Value) -> Value:
    known = known_bits(index)
    if known is not None:
        return if_so if known == lane else if_not
    return b.select(b.compare("eq", index, lane), if_so, if_not)


def _reinterpreted(b: Builder, value: Value, type: Type) -> list[Value]:
    """The lanes of a bitcast between two 64-bit lanes and four of 32 bits."""
    parts = lanes_of(b, value, 0)
    if type.bits == 64:
        return [b.bitcast(b.construct(lanes(value.type.element, 2), parts[at : at + 2]), I64) for at in (0, 2)]
    return [word for part in parts for word in b.split(b.bitcast(part, lanes(type.element, 2)))]


def by_lanes(b: Builder, instruction: Instruction) -> Value:
    op, type, operands = instruction.op, instruction.type, instruction.operands
    if op == "extractelement":
        found, *others = lanes_of(b, operands[0], 0)
        for lane, other in enumerate(others, 1):
            found = _if_lane(b, operands[1], lane, other, found)
        return found
    if op == "construct":
        parts = operands
    elif op == "insertelement":
        parts = [_if_lane(b, operands[2], at, operands[1], old) for at, old in enumerate(lanes_of(b, operands[0], 0))]
    elif op == "shufflevector":
        both = lanes_of(b, operands[0], 0) + lanes_of(b, operands[1], 0)
        parts = [both[index] if index >= 0 else Undef(I64) for index in instruction.numbers]
    elif op == "bitcast" and type.count != operands[0].type.count:
        parts = _reinterpreted(b, operands[0], type)
    else:
        columns = [lanes_of(b, operand, type.count) for operand in operands]
        parts = [b.insert(instruction.like(type.element, list(row))) for row in zip(*columns, strict=True)]
    return Lanes(type, parts) if type.element is I64 else b.construct(type, parts)
