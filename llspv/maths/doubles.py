"""Correctly rounded division and square root of doubles, of which Vulkan promises only a float's precision.

Most devices do better, so the device's result is checked by its residual, and worked out afresh only if it fails.
"""

from __future__ import annotations

from typing import Final

from ..ir.expr import Expr, choose, select
from .exact import frexp, scale_rounding_once
from .floats import (
    NAN,
    adjacent,
    device_sqrt,
    divide,
    fabs,
    halves,
    is_ordinary,
    mad,
    power_of_two,
    times_sign,
    two_product,
)
from .routine import Formula, shared

# With operands above this, no part of a residual underflows.
_SMALL: Final = 2.0**-900


def _residual(whole: Expr, left: Expr, right: Expr) -> Expr:
    """`whole - left * right`, exact if the product is near `whole`."""
    product, lost = two_product(left, right)
    return whole - product - lost


def _is_nearest(whole: Expr, estimate: Expr, factor: Expr, slope: Expr) -> Expr:
    """Whether `whole - estimate * factor` is clearly less than what half a step of `estimate` adds, at that slope."""
    (high, low), (factor_high, factor_low) = halves(estimate), halves(factor)
    residual = whole - high * factor_high - mad(high, factor_low, low * factor)
    size = fabs(estimate)
    step = size - size * (1 - 2.0**-53)
    return fabs(residual) < step * (slope * (0.5 - 2.0**-20))


def _nearest(estimate: Expr, residual: Expr, slope: Expr) -> Expr:
    """A positive `estimate` or its neighbour. The residual changes by `slope` times half of a step to that."""
    low = residual > 0
    neighbour = adjacent(estimate, low)
    return select((residual > (neighbour - estimate) * slope) ^ low, estimate, neighbour)


@shared("divide_afresh")
def _divide_afresh(x: Expr, y: Expr) -> Expr:
    (signed_top, x_exponent), (signed_bottom, y_exponent) = frexp(x), frexp(y)
    rough = divide(signed_top, signed_bottom)
    top, bottom, quotient = fabs(signed_top), fabs(signed_bottom), fabs(rough)
    quotient = quotient + divide(top - quotient * bottom, bottom)
    quotient = quotient + divide(_residual(top, quotient, bottom), bottom)
    residual = _residual(top, quotient, bottom)
    nearest = _nearest(quotient, residual, bottom * 0.5)
    result = scale_rounding_once(nearest, residual - (nearest - quotient) * bottom, x_exponent - y_exponent)
    return select(is_ordinary(x) & is_ordinary(y), times_sign(result, rough), rough)


@shared("divide")
def _divide(x: Expr, y: Expr) -> Expr:
    quotient, divisor = divide(x, y), fabs(y)
    large = (fabs(x) > _SMALL) & (divisor > _SMALL) & (fabs(quotient) > _SMALL)
    right = (large & _is_nearest(x, quotient, y, divisor)) | (x.eq(0) & quotient.eq(0))
    return choose(right, lambda: quotient, lambda: _divide_afresh(x, y))


def _sqrt_afresh(x: Expr) -> Expr:
    mantissa, exponent = frexp(x)
    square = select((exponent & 1).eq(0), mantissa, mantissa * 2)
    rough = device_sqrt(square)
    root = rough + divide(square - rough * rough, rough * 2)
    root = root + divide(_residual(square, root, root), root * 2)
    result = _nearest(root, _residual(square, root, root), root) * power_of_two(exponent.ashr(1), x)
    return select(x < 0, NAN, select(is_ordinary(x), result, x))


@shared("sqrt")
def _sqrt(x: Expr) -> Expr:
    root = device_sqrt(x)
    return choose((x > _SMALL) & _is_nearest(x, root, root, root * 2), lambda: root, lambda: _sqrt_afresh(x))


FORMULAS: Final[dict[str, Formula]] = {
    "fdiv": _divide,
    "ocl.rsqrt": lambda x: _divide(x.constant(1), _sqrt(x)),
    "ocl.sqrt": _sqrt,
}
