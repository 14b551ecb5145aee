"""The float formats, and the small steps that the maths library is made of.

A double's bits are handled as two 32-bit words, so nothing here needs Int64. `mad` may or may not fuse: a step that
must be exact is written with operators instead.
"""

from __future__ import annotations

import math
import struct
from typing import Final

from ..ir.expr import Expr, Term, map_lanes, select, vector_of
from ..ir.types import F16, F32, I32, Type, vector
from ..ir.values import APPROXIMATE

INF: Final = math.inf
NAN: Final = math.nan
SIGN: Final = 0x80000000


class Format:
    def __init__(self, precision: int, bias: int, top_bits: int, head_bits: int) -> None:
        self.precision = precision
        self.bias = bias
        # The fraction bits in the word that holds the exponent.
        self.top_bits = top_bits
        # The bits that `head` keeps. The product of two heads is exact, and so is that of a head and a remainder.
        self.head_bits = head_bits
        self.least_normal = math.ldexp(1.0, 1 - bias)
        self.epsilon = math.ldexp(1.0, -precision)
        self.largest = math.ldexp(2.0 - 2.0 * self.epsilon, bias)


FORMATS: Final = {16: Format(11, 15, 10, 5), 32: Format(24, 127, 23, 12), 64: Format(53, 1023, 20, 21)}


def format_of(x: Expr) -> Format:
    return FORMATS[x.type.bits]


# Instructions that are exact, or as good as OpenCL asks


def fabs(x: Expr) -> Expr:
    return x.apply("glsl.FAbs")


def rint(x: Expr) -> Expr:
    return x.apply("glsl.RoundEven")


def trunc(x: Expr) -> Expr:
    return x.apply("glsl.Trunc")


def divide(x: Expr, y: Expr) -> Expr:
    """As the device does it, at any width."""
    return x.wrap(x.builder.binary("fdiv", x.value, y.value, APPROXIMATE))


def device_sqrt(x: Expr) -> Expr:
    """For a finite `x > 0`."""
    return x.wrap(x.builder.emit("glsl.Sqrt", x.type, x.value, flags=APPROXIMATE))


def sqrt(x: Expr) -> Expr:
    return x.apply("ocl.sqrt")


def close_sqrt(x: Expr) -> Expr:
    """Within an ulp, for a finite `x`: a Newton step mends the three that a device's float root may be out by."""
    root = sqrt(x)
    return select(x > 0, root + (x - root * root) / (root * 2), root) if x.type is F32 else root


def mad(x: Expr, y: Term, z: Term) -> Expr:
    return x.apply("glsl.Fma", y, z)


def at_most(x: Expr, limit: Term) -> Expr:
    """For a NaN the result is some value."""
    return x.apply("glsl.FMin" if x.type.scalar.is_float else "glsl.SMin", limit)


def within(x: Expr, limit: int | float) -> Expr:
    """`x` held to [-limit, limit]. For a NaN the result is some value."""
    return x.apply("glsl.FClamp" if x.type.scalar.is_float else "glsl.SClamp", -limit, limit)


def is_nan(x: Expr) -> Expr:
    return x.test("OpIsNan")


def is_inf(x: Expr) -> Expr:
    return x.test("OpIsInf")


def is_finite(x: Expr) -> Expr:
    return fabs(x) < INF


def is_ordinary(x: Expr) -> Expr:
    """Finite and not zero."""
    return is_finite(x) & x.ne(0)


def to_int(x: Expr) -> Expr:
    return x.cast("fptosi", I32)


def to_float(n: Expr, like: Expr) -> Expr:
    return n.cast("sitofp", like.type.scalar)


# Bits


def words(x: Expr) -> list[Expr]:
    """The bits of a scalar in 32-bit words, the lowest first."""
    if x.type is F16:
        return [vector_of([x, x.constant(0)]).bitcast(I32)]
    return [x.bitcast(I32)] if x.type is F32 else x.bitcast(vector(I32, 2)).split()


def from_words(parts: list[Expr], type: Type) -> Expr:
    return parts[0].bitcast(vector(F16, 2)).member(0) if type is F16 else vector_of(parts).bitcast(type)


def _low_word(x: Expr) -> Expr:
    return x.bitcast(vector(I32, 2)).member(0)


def top_word(x: Expr) -> Expr:
    """The word with the sign and the exponent, in each lane of a float or double."""
    if x.type.scalar is F32:
        return x.cast("bitcast", I32)
    return map_lanes(lambda lane: lane.bitcast(vector(I32, 2)).member(1), x)


def with_top_word(x: Expr, word: Expr) -> Expr:
    if x.type.scalar is F32:
        return word.bitcast(x.type)
    return map_lanes(lambda lane, top: from_words([_low_word(lane), top], lane.type), x, word)


def _from_top_word(word: Expr, type: Type) -> Expr:
    return from_words([word] if type is F32 else [word.constant(0), word], type)


def sign_bit(x: Expr) -> Expr:
    return top_word(x) < 0


def copysign(x: Expr, y: Expr) -> Expr:
    return with_top_word(x, (top_word(x) & (SIGN - 1)) | (top_word(y) & SIGN))


def times_sign(x: Expr, y: Expr) -> Expr:
    """`x`, negated if `y`'s sign bit is set."""
    return with_top_word(x, top_word(x) ^ (top_word(y) & SIGN))


def adjacent(x: Expr, outwards: Expr) -> Expr:
    """The scalar next to `x`, further from zero or nearer to it."""
    parts = words(x)
    step = select(outwards, parts[0].constant(1), -1)
    moved = [parts[0] + step]
    if len(parts) == 2:
        wrapped = select(outwards, moved[0], parts[0]).eq(0)
        moved.append(parts[1] + select(wrapped, step, 0))
    return from_words(moved, x.type)


# Exponents


def power_of_two(exponent: Expr, like: Expr) -> Expr:
    """For an exponent in the normal range."""
    form = format_of(like)
    return _from_top_word((exponent + form.bias) << form.top_bits, like.type)


def scale(x: Expr, exponent: Expr) -> Expr:
    """`x * 2**exponent`, rounded once, for `x` near 1 and an exponent of nearly twice the normal range."""
    first = exponent.ashr(1)
    return x * power_of_two(first, x) * power_of_two(exponent - first, x)


def decompose(x: Expr, least: float = 1.0) -> tuple[Expr, Expr]:
    """`m` and `e` with `x = m * 2**e` and `m` from `least` up to twice that, for a finite `x > 0`."""
    form = format_of(x)
    subnormal = x < form.least_normal
    # A subnormal's bits become the fraction of a number above 1. A device may flush it in a multiplication.
    normal = select(subnormal, with_top_word(x, top_word(x) | form.bias << form.top_bits) - 1, x)
    word = top_word(normal)
    least_word = int.from_bytes(struct.pack(">f" if x.type is F32 else ">d", least)[:4], "big")
    exponent = (word - least_word).ashr(form.top_bits)
    mantissa = with_top_word(normal, word - (exponent << form.top_bits))
    return mantissa, select(subnormal, exponent + (1 - form.bias), exponent)


# More than one float's precision


def head(x: Expr) -> Expr:
    """The leading bits of a scalar; `x - head(x)` is exact."""
    word = top_word(x)
    return _from_top_word(word & 0xFFFFF000 if x.type is F32 else word, x.type)


def two_sum(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """The rounded sum, and exactly what the rounding lost."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def halves(x: Expr) -> tuple[Expr, Expr]:
    """Two parts so short that their products are exact. They are NaN for an `x` near overflow."""
    spread = x * (2.0 ** ((format_of(x).precision + 1) // 2) + 1)
    high = spread - (spread - x)
    return high, x - high


def two_product(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """The rounded product, and exactly what the rounding lost, barring overflow and underflow."""
    (x_high, x_low), (y_high, y_low) = halves(x), halves(y)
    product = x * y
    return product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low


def polynomial(x: Expr, table: dict[int, tuple[float, ...]]) -> Expr:
    """By Horner's rule; `table` has the coefficients for each width, the constant term first."""
    coefficients = table[x.type.bits]
    result = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = mad(result, x, coefficient)
    return result


def odd_series(x: Expr, square: Expr, table: dict[int, tuple[float, ...]]) -> Expr:
    """`x + x**3 * P(x**2)`."""
    return mad(x * square, polynomial(square, table), x)
