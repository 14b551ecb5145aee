"""Bitcasts by way of 32-bit words. A `type` here is what a value had before narrow integers were promoted."""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.constants import zero
from ...ir.types import F16, F64, I32, I64, Type, vector
from ...ir.values import Instruction, Value


def is_narrow(type: Type) -> bool:
    return type.scalar.is_int and type.bits in (8, 16)


def is_troublesome(instruction: Instruction) -> bool:
    """NVIDIA's driver has only the bitcasts that keep a lane's 32 bits together."""
    return instruction.op == "bitcast" and (instruction.type.bits, instruction.operands[0].type.bits) != (32, 32)


def mask(b: Builder, value: Value, type: Type) -> Value:
    return b.and_(value, (1 << type.bits) - 1) if is_narrow(type) else value


def _to_words(b: Builder, lane: Value, type: Type) -> list[Value]:
    if type is F64:
        return b.split(b.emit("glsl.UnpackDouble2x32", vector(I32, 2), lane))
    if type is I64:
        return [b.resize(lane, I32), b.resize(b.lshr(lane, 32), I32)]
    if type is F16:
        return [b.bitcast(b.construct(vector(F16, 2), [lane, zero(F16)]), I32)]
    # A narrow lane that was never set may have upper bits.
    return [mask(b, b.bitcast(lane, I32), type)]


def _from_words(b: Builder, words: list[Value], shift: int, type: Type) -> Value:
    if type is F64:
        return b.emit("glsl.PackDouble2x32", F64, b.construct(vector(I32, 2), words))
    if type is I64:
        return b.or_(b.resize(words[0], I64), b.shl(b.resize(words[1], I64), 32))
    if type is F16:
        return b.extract(b.bitcast(words[0], vector(F16, 2)), shift // 16)
    return mask(b, b.lshr(words[0], shift), type) if is_narrow(type) else b.bitcast(words[0], type)


def reinterpret(b: Builder, value: Value, type: Type, result: Type) -> list[Value]:
    """The lanes of `result` that have the bits of `value`."""
    words: list[Value] = []
    for index, lane in enumerate(b.split(value)):
        parts, shift = _to_words(b, lane, type.scalar), index * type.bits % 32
        words += [b.or_(words.pop(), b.shl(parts[0], shift))] if shift else parts
    places = [divmod(index * result.bits, 32) for index in range(result.count)]
    return [_from_words(b, words[at : at + 2], shift, result.scalar) for at, shift in places]
