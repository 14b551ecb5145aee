"""Bitcasts that OpBitcast cannot do, lane by lane. Lane 0 has the lowest bits."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.constants import constant
from ..ir.types import Type, integer, vector
from ..ir.values import Value
from .arithmetic import is_native


def reinterpret(b: Builder, value: Value, type: Type) -> Value:
    """The bits of `value` as `type`. If the sizes differ, surplus bits are dropped and missing ones are zero."""
    lanes, source, result = b.split(value), value.type.scalar, type.scalar
    ratio = max(source.bits, result.bits) // max(min(source.bits, result.bits), 1)
    if source.bits == result.bits:
        results = [b.bitcast(lane, result) for lane in lanes]
    elif not (is_native(source) and is_native(result)) or ratio > 4:
        words = [b.bitcast(lane, integer(source.bits)) for lane in lanes]
        results = [b.bitcast(_field(b, words, index * result.bits, result.bits), result) for index in range(type.count)]
    elif source.bits < result.bits:
        groups = [lanes[start : start + ratio] for start in range(0, len(lanes), ratio)]
        results = [b.bitcast(b.construct(vector(source, ratio), group), result) for group in groups]
    else:
        results = [piece for lane in lanes for piece in b.split(b.bitcast(lane, vector(result, ratio)))]
    return b.construct(type, results)


def _field(b: Builder, words: list[Value], start: int, width: int) -> Value:
    """`width` bits from bit `start` of the concatenated words."""
    type, size = integer(width), words[0].type.bits
    field: Value = constant(type, 0)
    for index in range(start // size, min(-(-(start + width) // size), len(words))):
        position = index * size - start
        field = b.or_(field, b.shl(b.resize(b.lshr(words[index], max(-position, 0)), type), max(position, 0)))
    return field
