"""Between floats of different widths, by way of their bits, in 32-bit arithmetic.

GLSL's PackHalf2x16 has no fixed rounding, and both it and UnpackHalf2x16 may flush subnormal halves.
"""

from __future__ import annotations

from typing import Final

from ..ir.expr import Expr, select
from ..ir.types import F32, F64, I32
from .floats import INF, SIGN, fabs, is_nan, top_word, trunc, words
from .integers import clamp, minimum
from .routine import call_shared, shared

# The difference between the exponent biases of float and half.
_REBIAS: Final = 112


def rounds_outwards(negative: Expr, mode: str) -> Expr:
    """Whether a directed rounding mode moves an inexact number away from zero."""
    return negative if mode == "RTN" else ~negative if mode == "RTP" else negative.constant(0)


@shared("from_half")
def from_half_bits(bits: Expr) -> Expr:
    magnitude = bits & 0x7FFF
    subnormal = top_word(magnitude.cast("sitofp", F32) * 2.0**-24)
    exponent = select(magnitude < 0x7C00, bits.constant(_REBIAS << 23), 2 * _REBIAS << 23)
    return (select(magnitude < 0x400, subnormal, (magnitude << 13) + exponent) | (bits ^ magnitude) << 16).bitcast(F32)


def truncated_float_bits(x: Expr) -> tuple[Expr, Expr]:
    """The bits of a double rounded towards zero to a float, and whether it lost any."""
    low, top = words(x)
    size = fabs(x)
    subnormal, huge = size < 2.0**-126, size >= 2.0**128
    units = select(subnormal, size, 0) * 2.0**149
    normal = ((top & (SIGN - 1)) - ((1023 - 127) << 20)) << 3 | low >> 29
    magnitude = select(subnormal, units.cast("fptoui", I32), select(huge, 0x7F7FFFFF, normal))
    lost = select(subnormal, trunc(units).ne(units), huge | (low << 3).ne(0))
    finite = size < INF
    return select(
        finite, magnitude, select(is_nan(x), 0x7FC00000, top.constant(0x7F800000))
    ) | top & SIGN, finite & lost


def _float_bits(x: Expr) -> Expr:
    """A double is cut to a float whose last bit says if any were lost, so that the next rounding is right."""
    if x.type is not F64:
        return top_word(x)
    bits, lost = truncated_float_bits(x)
    return select(lost, bits | 1, bits)


def _round_to_half(x: Expr, mode: str) -> Expr:
    bits = _float_bits(x)
    magnitude = bits & (SIGN - 1)
    exponent = clamp(magnitude >> 23, 1, _REBIAS + 1, True)
    # The half's exponent and fraction, or for a subnormal half the whole significand, above `dropped` further bits.
    wide = magnitude - ((exponent - 1) << 23)
    dropped = minimum((_REBIAS + 14) - exponent, 25, True)
    mask = (bits.constant(1) << dropped) - 1
    if mode == "RTE":
        rounded = minimum((wide + (mask >> 1) + (wide >> dropped & 1)) >> dropped, 0x7C00, True)
    else:
        outwards = rounds_outwards(bits < 0, mode) | magnitude.eq(0x7F800000)
        largest = select(outwards, bits.constant(0x7C00), 0x7BFF)
        rounded = minimum((wide + select(outwards, mask, 0)) >> dropped, largest, True)
    return select(magnitude > 0x7F800000, 0x7E00, rounded) | bits >> 16 & 0x8000


def to_half_bits(x: Expr, mode: str) -> Expr:
    """Of a float or double scalar, as a 32-bit number."""
    return call_shared(f"to_half_{mode.lower()}", lambda value: _round_to_half(value, mode), x)
