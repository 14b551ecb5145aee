"""Bitcasts by way of 32-bit words. A `type` here is what a value had before it was promoted."""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.constants import zero
from ...ir.types import F16, F64, I32, I64, Type, vector
from ...ir.values import Value


def mask(b: Builder, value: Value, type: Type) -> Value:
    """Clears the bits that a promoted value has beyond those of its `type`."""
    return b.and_(value, (1 << type.bits) - 1) if value.type.bits > type.bits else value


def _to_words(b: Builder, lane: Value, type: Type) -> list[Value]:
    if type is F64:
        return b.split(b.emit("glsl.UnpackDouble2x32", vector(I32, 2), lane))
    if type is I64:
        return [b.resize(lane, I32), b.resize(b.lshr(lane, 32), I32)]
    if lane.type is F16:
        return [b.bitcast(b.construct(vector(F16, 2), [lane, zero(F16)]), I32)]
    # A narrow lane that was never set may have upper bits.
    return [b.resize(lane, I32) if lane.type.bits < 32 else mask(b, b.bitcast(lane, I32), type)]


def _from_words(b: Builder, words: list[Value], shift: int, type: Type, promoted: Type) -> Value:
    if type is F64:
        return b.emit("glsl.PackDouble2x32", F64, b.construct(vector(I32, 2), words))
    if type is I64:
        return b.or_(b.resize(words[0], I64), b.shl(b.resize(words[1], I64), 32))
    if promoted is F16:
        return b.extract(b.bitcast(words[0], vector(F16, 2)), shift // 16)
    if type.bits == 32:
        return b.bitcast(words[0], type)
    return mask(b, b.resize(b.lshr(words[0], shift), promoted), type)


def reinterpret(b: Builder, value: Value, type: Type, result: Type, promoted: Type) -> Value:
    """The value of type `result`, held as `promoted`, that has the bits of `value`."""
    words: list[Value] = []
    for index, lane in enumerate(b.split(value)):
        parts, shift = _to_words(b, lane, type.scalar), index * type.bits % 32
        words += [b.or_(words.pop(), b.shl(parts[0], shift))] if shift else parts
    places = [divmod(index * result.bits, 32) for index in range(result.count)]
    lanes = [_from_words(b, words[at : at + 2], shift, result.scalar, promoted.scalar) for at, shift in places]
    return b.construct(promoted, lanes)
