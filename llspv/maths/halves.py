"""Between floats and the bits of halves, in 32-bit arithmetic.

GLSL's PackHalf2x16 has no fixed rounding, and both it and UnpackHalf2x16 may flush subnormal halves.
"""

from __future__ import annotations

from typing import Final

from ..ir.expr import Expr, select
from ..ir.types import F32, F64
from .floats import SIGN, fabs, top_word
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


def _float_bits(x: Expr) -> Expr:
    """A double is cut to a float whose last bit says if any were lost, so that the next rounding is right."""
    if x.type is not F64:
        return top_word(x)
    near = x.resize(F32)
    back = near.resize(F64)
    bits = top_word(near) & (SIGN - 1) | top_word(x) & SIGN
    return select(back.compare("one", x), select(fabs(back) > fabs(x), bits - 1, bits) | 1, bits)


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
