"""The error and gamma functions."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Rule
from ..ir.constants import i32
from ..ir.expr import Expr, choose, loop, select, struct_of
from .coefficients import ERF, ERFC, ERFC_RANGE, LGAMMA, LOG2_E, RECIPROCAL_GAMMA, STIRLING
from .exponential import exp_parts
from .floats import INF, NAN, at_most, fabs, head, is_inf, is_nan, polynomial, rint, scale, times_sign, trunc
from .logarithm import log, log1p
from .power import exp2_parts, log2_wide, times_wide
from .routine import per_lane, shared, with_pointer
from .trigonometric import sinpi

# Stirling's formula serves from here, and the gamma function of either sign is out of range beyond the second.
_STIRLING_START: Final = 8
_GAMMA_END: Final = 200


@shared("erfc")
def _erfc(x: Expr) -> Expr:
    """`exp(-x*x) * P((x - c) / (x + c)) / (x + c)`, with the square split so that its large part is exact."""
    centre, end = ERFC_RANGE[x.type.bits]
    size = at_most(fabs(x), end)
    reciprocal = 1 / (size + centre)
    leading = head(size)
    mantissa, exponent = exp_parts(leading * -leading, (leading - size) * (leading + size))
    tail = scale(mantissa * (polynomial((size - centre) * reciprocal, ERFC) * reciprocal), exponent)
    return select(x > 0, tail, select(x < 0, 2 - tail, x + 1))


@shared("erf")
def _erf(x: Expr) -> Expr:
    size = fabs(x)
    return times_sign(select(size < 1, size * polynomial(size * size, ERF), 1 - _erfc(size)), x)


@shared("gamma_recurrence")
def _recurrence(x: Expr) -> Expr:
    """`d` and `p` for a small `x`: gamma is `p / (1 + d)` if `x` is above one half, else `1 / (p * (1 + d))`.

    Steps of one, each exact, bring `x` to within one half of 1, where a polynomial gives `d`.
    """
    whole = rint(x)
    rest = x - whole
    above = whole > 0
    step = select(above, x.constant(-1), 1)
    start = [x.constant(1), select(above, x - 1, x), select(above, whole - 1, 1 - whole)]
    product, _, _ = loop(
        start, lambda state: state[2] > 0, lambda state: [state[0] * state[1], state[1] + step, state[2] - 1]
    )
    return struct_of(rest * polynomial(rest, RECIPROCAL_GAMMA), product)


def _small_gamma(x: Expr) -> Expr:
    excess, product = _recurrence(x).split()
    above = x > 0.5
    return select(above, product, 1) / (select(above, 1, product) * (excess + 1))


def _large_gamma(x: Expr) -> Expr:
    """`(a / e)**(a - 1/2) * S(1 / a)` for `a = |x|`, reflected for a negative `x` before it can overflow."""
    size = at_most(fabs(x), _GAMMA_END)
    high, low = log2_wide(size).split()
    e_high, e_low = LOG2_E[x.type.bits]
    power = select(x < 0, 0.5 - size, size - 0.5)
    leading = head(power)
    mantissa, exponent = exp2_parts(*times_wide(leading, power - leading, high - e_high, low - e_low))
    series = polynomial(1 / size, STIRLING)
    return scale(mantissa * select(x < 0, math.pi / (sinpi(x) * size * series), series), exponent)


def _is_pole(x: Expr) -> Expr:
    return (x <= 0) & trunc(x).eq(x)


@shared("tgamma")
def _tgamma(x: Expr) -> Expr:
    result = choose(fabs(x) < _STIRLING_START, lambda: _small_gamma(x), lambda: _large_gamma(x))
    return select(x.eq(0), times_sign(x.constant(INF), x), select(_is_pole(x) | is_nan(x), NAN, result))


def _small_lgamma(x: Expr) -> Expr:
    excess, product = _recurrence(x).split()
    logarithm = log(fabs(product))
    # Near 2, the two logarithms would cancel.
    rest = x - 2
    near_two = rest * polynomial(rest, LGAMMA)
    return select(fabs(rest) <= 0.5, near_two, select(x > 0.5, logarithm, -logarithm) - log1p(excess))


def _large_lgamma(x: Expr) -> Expr:
    size = fabs(x)
    main = (size - 0.5) * (log(size) - 1)
    series = polynomial(1 / size, STIRLING)
    total = main + log(select(x < 0, fabs(sinpi(x)) * size * series * (1 / math.pi), series))
    return select(x < 0, -total, total)


@shared("lgamma")
def _lgamma(x: Expr) -> Expr:
    result = choose(fabs(x) < _STIRLING_START, lambda: _small_lgamma(x), lambda: _large_lgamma(x))
    return select(_is_pole(x) | is_inf(x), INF, result)


def _lgamma_r(x: Expr) -> tuple[Expr, Expr]:
    half = x.apply("glsl.Floor") * 0.5
    negative = (x < 0) & trunc(half).ne(half)
    return _lgamma(x), select(_is_pole(x), 0, select(negative, x.wrap(i32(-1)), 1))


RULES: Final[dict[str, Rule]] = {
    "ocl.erf": per_lane(_erf),
    "ocl.erfc": per_lane(_erfc),
    "ocl.lgamma": per_lane(_lgamma),
    "ocl.lgamma_r": with_pointer(_lgamma_r),
    "ocl.tgamma": per_lane(_tgamma),
}
