"""Correctly rounded division and square root of doubles, of which Vulkan promises only a float's precision.

Most devices do better, so the device's result is checked by its exact residual, and worked out afresh only if it fails.
"""

from __future__ import annotations

from typing import Final

from ..ir.expr import Expr, choose, select
from .exact import frexp, scale_rounding_once
from .floats import (
    NAN,
    adjacent,
    at_most,
    fabs,
    from_words,
    is_ordinary,
    power_of_two,
    times_sign,
    top_word,
    two_product,
)
from .hardware import divide
from .routine import Formula, shared

# With operands above this, no part of a residual underflows.
_SMALL: Final = 2.0**-900


def _residual(whole: Expr, left: Expr, right: Expr) -> Expr:
    """`whole - left * right`, exact if the product is near `whole`."""
    product, lost = two_product(left, right)
    return whole - product - lost


def _lower_gap(x: Expr) -> Expr:
    """The distance from `x` to the next double towards zero."""
    exponent = top_word(x * (1 - 2.0**-53)) & 0x7FF00000
    return from_words([exponent.constant(0), exponent], x.type) * 2.0**-52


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
    right = fabs(_residual(x, quotient, y)) * 2 < _lower_gap(quotient) * divisor
    large = at_most(at_most(fabs(x), divisor), fabs(quotient)) > _SMALL
    return choose((right & large) | (x.eq(0) & quotient.eq(0)), lambda: quotient, lambda: _divide_afresh(x, y))


def _sqrt_afresh(x: Expr) -> Expr:
    mantissa, exponent = frexp(x)
    square = select((exponent & 1).eq(0), mantissa, mantissa * 2)
    rough = square.apply("glsl.Sqrt")
    root = rough + divide(square - rough * rough, rough * 2)
    root = root + divide(_residual(square, root, root), root * 2)
    result = _nearest(root, _residual(square, root, root), root) * power_of_two(exponent.ashr(1), x)
    return select(x < 0, NAN, select(is_ordinary(x), result, x))


@shared("sqrt")
def _sqrt(x: Expr) -> Expr:
    root = x.apply("glsl.Sqrt")
    right = fabs(_residual(x, root, root)) < _lower_gap(root) * root
    return choose(right & (x > _SMALL), lambda: root, lambda: _sqrt_afresh(x))


FORMULAS: Final[dict[str, Formula]] = {
    "fdiv": _divide,
    "ocl.rsqrt": lambda x: _divide(x.constant(1), _sqrt(x)),
    "ocl.sqrt": _sqrt,
}
