"""log, log2, log10 and log1p, from `x = (1 + f) * 2**e` and the series of `2 atanh(s)`, where `s = f / (2 + f)`."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Rule
from ..ir.expr import Expr, select
from .coefficients import LN_2, LOG, LOG2_E_LESS_ONE, LOG10_2, LOG10_E_LESS_HALF
from .floats import INF, NAN, decompose, fabs, format_of, mad, polynomial, to_float
from .routine import per_lane, shared


def _reduce(x: Expr) -> tuple[Expr, Expr]:
    """`f`, which is exact, and `e`."""
    mantissa, exponent = decompose(x, math.sqrt(0.5))
    return mantissa - 1, to_float(exponent, x)


def _correction(f: Expr) -> Expr:
    """`log(1 + f) - f`. As `2s = f - s*f`, the division's error reaches only this small term."""
    s = f / (f + 2)
    square = s * s
    return s * mad(square, polynomial(square, LOG), -f)


def _total(main: Expr, small: Expr, exponent: Expr, log_of_two: dict[int, tuple[float, ...]]) -> Expr:
    high, low = log_of_two[main.type.bits]
    return exponent * high + (main + mad(exponent, low, small))


def _with_ends(x: Expr, result: Expr) -> Expr:
    """`result` where `x` is positive and finite, else the logarithm of `x`."""
    return select(x > 0, select(x < INF, result, INF), select(x.eq(0), x.constant(-INF), NAN))


@shared("log")
def log(x: Expr) -> Expr:
    f, exponent = _reduce(x)
    return _with_ends(x, _total(f, _correction(f), exponent, LN_2))


@shared("log2")
def _log2(x: Expr) -> Expr:
    f, exponent = _reduce(x)
    return _with_ends(x, exponent + (f + mad(f, LOG2_E_LESS_ONE, _correction(f) * math.log2(math.e))))


@shared("log10")
def _log10(x: Expr) -> Expr:
    f, exponent = _reduce(x)
    small = mad(f, LOG10_E_LESS_HALF, _correction(f) * math.log10(math.e))
    return _with_ends(x, _total(f * 0.5, small, exponent, LOG10_2))


@shared("log1p")
def log1p(x: Expr) -> Expr:
    rounded = x + 1
    f, exponent = _reduce(rounded)
    near_one = exponent.eq(0)
    f = select(near_one, x, f)
    lost = select(near_one, 0, (x - (rounded - 1)) / rounded)
    result = _with_ends(rounded, _total(f, _correction(f) + lost, exponent, LN_2))
    return select(fabs(x) < format_of(x).epsilon, x, result)


RULES: Final[dict[str, Rule]] = {
    "ocl.log": per_lane(log),
    "ocl.log1p": per_lane(log1p),
    "ocl.log2": per_lane(_log2),
    "ocl.log10": per_lane(_log10),
}
