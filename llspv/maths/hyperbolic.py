"""The hyperbolic functions and their inverses, in forms that neither cancel nor overflow early."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Rule
from ..ir.expr import Expr, select
from .coefficients import SINH, TANH
from .exponential import exp, scaled_exp
from .floats import NAN, close_sqrt, fabs, format_of, mad, odd_series, sqrt, times_sign
from .logarithm import log1p
from .routine import per_lane, shared


@shared("half_of_exp")
def _half_of_exp(x: Expr) -> Expr:
    return scaled_exp(x, -1)


@shared("sinh")
def _sinh(x: Expr) -> Expr:
    size = fabs(x)
    half = _half_of_exp(size)
    return times_sign(select(size < 1.5, odd_series(size, size * size, SINH), half - 0.25 / half), x)


@shared("cosh")
def _cosh(x: Expr) -> Expr:
    half = _half_of_exp(fabs(x))
    return select(x.eq(0), 1, half + 0.25 / half)


@shared("tanh")
def _tanh(x: Expr) -> Expr:
    size = fabs(x)
    return times_sign(select(size < 0.75, odd_series(size, size * size, TANH), 1 - 2 / (exp(size * 2) + 1)), x)


def _log1p_or_log_twice(x: Expr, excess: Expr) -> Expr:
    """`log1p(excess)`, where `excess` tends to twice `x` and may overflow on the way."""
    huge = x > 1 / format_of(x).epsilon
    return log1p(select(huge, x, excess)) + select(huge, x.constant(math.log(2)), 0)


@shared("asinh")
def _asinh(x: Expr) -> Expr:
    size = fabs(x)
    square = size * size
    return times_sign(_log1p_or_log_twice(size, size + square / (sqrt(square + 1) + 1)), x)


@shared("acosh")
def _acosh(x: Expr) -> Expr:
    above = x - 1
    return select(x < 1, NAN, _log1p_or_log_twice(x, above + close_sqrt(mad(above, above, above * 2))))


@shared("atanh")
def _atanh(x: Expr) -> Expr:
    size = fabs(x)
    twice = size * 2
    return select(size > 1, NAN, times_sign(log1p(twice + twice * size / (1 - size)) * 0.5, x))


RULES: Final[dict[str, Rule]] = {
    "ocl.acosh": per_lane(_acosh),
    "ocl.asinh": per_lane(_asinh),
    "ocl.atanh": per_lane(_atanh),
    "ocl.cosh": per_lane(_cosh),
    "ocl.sinh": per_lane(_sinh),
    "ocl.tanh": per_lane(_tanh),
}
