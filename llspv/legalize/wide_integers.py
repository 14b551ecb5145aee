"""Division and float conversions for integers wider than 64 bits, in terms of simpler operations of that width."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.constants import constant, i32, known_bits
from ..ir.types import F32, I32, I64, Type
from ..ir.values import Value
from .floats import EXPONENT_BIAS, FRACTION_BITS, float_bits, power_of_two


def _negated_if(b: Builder, condition: Value, value: Value) -> Value:
    return b.select(condition, b.sub(0, value), value)


def divide(b: Builder, op: str, x: Value, y: Value) -> Value:
    """udiv, urem, sdiv or srem."""
    if op[0] == "u":
        return _divide_unsigned(b, x, y)[op == "urem"]
    x_negative, y_negative = b.compare("slt", x, 0), b.compare("slt", y, 0)
    quotient, remainder = _divide_unsigned(b, _negated_if(b, x_negative, x), _negated_if(b, y_negative, y))
    if op == "srem":
        return _negated_if(b, x_negative, remainder)
    return _negated_if(b, b.xor(x_negative, y_negative), quotient)


def _divide_unsigned(b: Builder, x: Value, y: Value) -> list[Value]:
    """The quotient and the remainder, a bit at a time: quotient bits enter `x` as its own bits leave at the top."""
    width, known = x.type.bits, known_bits(y)
    if known and known & (known - 1) == 0:
        return [b.lshr(x, known.bit_length() - 1), b.and_(x, known - 1)]

    def step(state: list[Value]) -> list[Value]:
        digits, remainder, count = state
        # The remainder is at most the bits of `x` taken so far, so doubling it loses nothing.
        remainder = b.or_(b.shl(remainder, 1), b.lshr(digits, width - 1))
        fits = b.compare("uge", remainder, y)
        digits = b.or_(b.shl(digits, 1), b.resize(fits, x.type))
        return [digits, b.select(fits, b.sub(remainder, y), remainder), b.add(count, 1)]

    return b.loop([x, constant(x.type, 0), i32(0)], lambda state: b.compare("ult", state[2], width), step)[:2]


def to_float(b: Builder, value: Value, type: Type, signed: bool) -> Value:
    """Shift down to 64 bits, keeping in the lowest whether any bit was lost. Converting that rounds once, rightly."""
    if signed:
        negative = b.compare("slt", value, 0)
        magnitude = to_float(b, _negated_if(b, negative, value), type, False)
        return b.select(negative, b.emit("fneg", type, magnitude), magnitude)
    scale: Value = constant(type, 1.0)
    for level in range((value.type.bits - 64).bit_length() - 1, -1, -1):
        distance = 1 << level
        too_long = b.compare("ne", b.lshr(value, 63 + distance), 0)
        lost = b.compare("ne", b.and_(value, (1 << distance) - 1), 0)
        value = b.select(too_long, b.or_(b.lshr(value, distance), b.resize(lost, value.type)), value)
        scale = b.select(too_long, b.binary("fmul", scale, power_of_two(type, distance)), scale)
    return b.binary("fmul", b.cast("uitofp", b.resize(value, I64), type), scale)


def from_float(b: Builder, value: Value, type: Type) -> Value:
    """Move the significand to where the exponent puts it."""
    bits = float_bits(b, b.resize(value, F32) if value.type.bits == 16 else value)
    fraction, bias = FRACTION_BITS[bits.type.bits], EXPONENT_BIAS[bits.type.bits]
    significand = b.or_(b.and_(bits, (1 << fraction) - 1), 1 << fraction)
    exponent = b.sub(b.and_(b.resize(b.lshr(bits, fraction), I32), 2 * bias + 1), bias + fraction)
    is_small = b.compare("slt", exponent, 0)
    down = b.select(b.compare("slt", exponent, -fraction), fraction + 1, b.select(is_small, b.sub(0, exponent), 0))
    whole = b.resize(b.lshr(significand, b.resize(down, bits.type)), type)
    magnitude = b.shl(whole, b.resize(b.select(is_small, 0, exponent), type))
    return _negated_if(b, b.compare("slt", bits, 0), magnitude)
