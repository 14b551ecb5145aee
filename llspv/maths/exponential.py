"""exp, exp2, exp10 and expm1: `base**x = 2**k * base**r`, with a polynomial for the small `r`."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Rule
from ..ir.expr import Expr, select
from .coefficients import EXP, EXP2, EXP10, EXPM1, LN_2, LOG10_2
from .floats import fabs, format_of, is_nan, mad, polynomial, power_of_two, rint, scale, to_int, within
from .routine import per_lane, shared


def exponent_limit(x: Expr) -> int:
    """Two to this power overflows, and its reciprocal rounds to zero, with room for a modest factor."""
    form = format_of(x)
    return form.bias + 2 * form.precision


def _reduce(x: Expr, log_of_two: dict[int, tuple[float, ...]]) -> tuple[Expr, Expr]:
    """`r` and `k` with `x = r + k * log_of_two`. The product of `k` and the constant's first part is exact."""
    high, low = log_of_two[x.type.bits]
    whole = rint(x * (1 / (high + low)))
    return x - whole * high - whole * low, to_int(whole)


def exp_parts(x: Expr, tail: Expr | None = None) -> tuple[Expr, Expr]:
    """`m` and `k` with `exp(x + tail) = m * 2**k`, for `x` within the limit and a tail below 1/16."""
    rest, exponent = _reduce(x, LN_2)
    if tail is not None:
        rest = rest + tail
    return mad(rest, polynomial(rest, EXP), 1), exponent


def exp2_of_fraction(rest: Expr) -> Expr:
    return mad(rest, polynomial(rest, EXP2), 1)


def scaled_exp(x: Expr, power: int) -> Expr:
    """`exp(x) * 2**power`."""
    mantissa, exponent = exp_parts(within(x, exponent_limit(x) * math.log(2)))
    return select(is_nan(x), x, scale(mantissa, exponent + power))


@shared("exp")
def exp(x: Expr) -> Expr:
    return scaled_exp(x, 0)


@shared("exp2")
def _exp2(x: Expr) -> Expr:
    held = within(x, exponent_limit(x))
    whole = rint(held)
    return select(is_nan(x), x, scale(exp2_of_fraction(held - whole), to_int(whole)))


@shared("exp10")
def _exp10(x: Expr) -> Expr:
    rest, exponent = _reduce(within(x, exponent_limit(x) * math.log10(2)), LOG10_2)
    return select(is_nan(x), x, scale(mad(rest, polynomial(rest, EXP10), 1), exponent))


@shared("expm1")
def _expm1(x: Expr) -> Expr:
    form = format_of(x)
    rest, exponent = _reduce(x.apply("glsl.FClamp", -form.precision, (form.bias + 2) * math.log(2)), LN_2)
    small = mad(rest * rest, polynomial(rest, EXPM1), rest)
    # A quarter of 2**k, which itself may overflow where the result does not.
    quarter = power_of_two(exponent - 2, x)
    return select(fabs(x) >= form.epsilon, (quarter * small + (quarter - 0.25)) * 4, x)


RULES: Final[dict[str, Rule]] = {
    "ocl.exp": per_lane(exp),
    "ocl.exp2": per_lane(_exp2),
    "ocl.exp10": per_lane(_exp10),
    "ocl.expm1": per_lane(_expm1),
}
