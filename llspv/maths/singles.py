"""Correctly rounded division and square root of floats. Vulkan allows an error of a few ulp.

The device's estimate of the significand is mended by its remainder. That is small, so 32-bit arithmetic gives it
exactly, although the products wrap.
"""

from __future__ import annotations

from typing import Final

from ..ir.expr import Expr, select
from ..ir.types import F32
from .floats import NAN, decompose, device_sqrt, divide, fabs, is_ordinary, rint, times_sign, to_float, to_int
from .integers import clamp, minimum
from .routine import Formula, shared

_FRACTION_BITS: Final = 23
_LEAST_EXPONENT: Final = -126
_INFINITY: Final = 0x7F800000


def _significand(mantissa: Expr) -> Expr:
    return to_int(mantissa * 2.0**_FRACTION_BITS)


def _packed(wide: Expr, exponent: Expr) -> Expr:
    """The float nearest to `wide * 2**(exponent - 25)`, for 26 bits of which the last is set if any were lost."""
    dropped = clamp(_LEAST_EXPONENT + 2 - exponent, 2, 27, True)
    below_half = (wide.constant(1) << dropped - 1) - 1
    rounded = (wide + below_half + (wide >> dropped & 1)) >> dropped
    # The significand's leading bit adds one to the exponent's field.
    field = clamp(exponent - _LEAST_EXPONENT, 0, 254, True)
    return minimum((field << _FRACTION_BITS) + rounded, _INFINITY, False).bitcast(F32)


@shared("divide")
def _divide(x: Expr, y: Expr) -> Expr:
    (top, x_exponent), (bottom, y_exponent) = decompose(fabs(x)), decompose(fabs(y))
    less = top < bottom
    top, exponent = select(less, top * 2, top), x_exponent - y_exponent - select(less, x_exponent.constant(1), 0)
    divisor, quotient = _significand(bottom), to_int(divide(top, bottom) * 2.0**25)
    remainder = (_significand(top) << 25) - quotient * divisor
    step = to_int(rint(divide(to_float(remainder, x), bottom) * 2.0**-_FRACTION_BITS))
    remainder = remainder - step * divisor
    quotient = quotient + step + remainder.ashr(31)
    size = _packed(select(remainder.eq(0), quotient, quotient | 1), exponent)
    # Beside a zero or an infinity only the other's sign counts, and a great divisor must not be taken for infinite.
    special = divide(x, select(is_ordinary(y), times_sign(y.constant(1), y), y))
    return select(is_ordinary(x) & is_ordinary(y), times_sign(times_sign(size, x), y), special)


@shared("sqrt")
def _sqrt(x: Expr) -> Expr:
    mantissa, exponent = decompose(x)
    mantissa = select((exponent & 1).eq(0), mantissa, mantissa * 2)
    estimate, square = device_sqrt(mantissa), _significand(mantissa) << _FRACTION_BITS
    root = _significand(estimate)
    root = root + to_int(rint(divide(to_float(square - root * root, x), estimate) * 2.0 ** -(_FRACTION_BITS + 1)))
    remainder = square - root * root
    root = select(remainder > root, root + 1, select(remainder <= -root, root - 1, root))
    result = (((exponent.ashr(1) - _LEAST_EXPONENT) << _FRACTION_BITS) + root).bitcast(F32)
    return select(x < 0, NAN, select(is_ordinary(x), result, x + x))


FORMULAS: Final[dict[str, Formula]] = {
    "fdiv": _divide,
    "ocl.rsqrt": lambda x: x.apply("glsl.InverseSqrt"),
    "ocl.sqrt": _sqrt,
}
