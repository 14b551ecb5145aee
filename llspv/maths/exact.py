"""Functions whose results are exact or correctly rounded: exponents, neighbours, remainders and fma."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Rule
from ..ir.expr import Expr, choose, loop, select, struct_of
from ..ir.types import F16, I32
from .floats import (
    INF,
    NAN,
    adjacent,
    at_most,
    decompose,
    fabs,
    format_of,
    from_words,
    head,
    is_finite,
    is_nan,
    is_ordinary,
    power_of_two,
    rint,
    scale,
    sign_bit,
    times_sign,
    to_float,
    to_int,
    two_product,
    two_sum,
    within,
    words,
)
from .narrowing import to_half_bits
from .routine import inline, lanewise, per_lane, shared, widened, with_pointer


@shared("frexp")
def _frexp(x: Expr) -> Expr:
    mantissa, exponent = decompose(fabs(x), 0.5)
    ordinary = is_ordinary(x)
    return struct_of(select(ordinary, times_sign(mantissa, x), x), select(ordinary, exponent, 0))


def frexp(x: Expr) -> tuple[Expr, Expr]:
    mantissa, exponent = _frexp(x).split()
    return mantissa, exponent


@shared("ldexp")
def _ldexp(x: Expr, power: Expr) -> Expr:
    mantissa, exponent = frexp(x)
    return scale(mantissa, within(exponent + within(power, 1 << 16), 2 * format_of(x).bias - 6))


@shared("ilogb")
def _ilogb(x: Expr) -> Expr:
    """FP_ILOGB0 and FP_ILOGBNAN are as clang's header defines them."""
    return select(x.eq(0), -(2**31), select(is_finite(x), decompose(fabs(x))[1], 2**31 - 1))


@shared("logb")
def _logb(x: Expr) -> Expr:
    size = fabs(x)
    return select(x.eq(0), -INF, select(size < INF, to_float(decompose(size)[1], x), size))


def _ordering(x: Expr) -> tuple[Expr, list[Expr]]:
    """The sign, and the words of the magnitude. Unlike a float comparison, these never flush a subnormal."""
    *lower, top = words(x)
    sign = 1 << (min(x.type.bits, 32) - 1)
    return (top & sign).ne(0), [*lower, top & (sign - 1)]


@shared("nextafter")
def _nextafter(x: Expr, y: Expr) -> Expr:
    (x_negative, x_size), (y_negative, y_size) = _ordering(x), _ordering(y)
    smaller, same, zero = x_size[0].compare("ult", y_size[0]), x_size[0].eq(y_size[0]), x_size[0].eq(0)
    if len(x_size) == 2:
        tied = x_size[1].eq(y_size[1])
        smaller, same, zero = select(tied, smaller, x_size[1] < y_size[1]), same & tied, zero & x_size[1].eq(0)
    same_sign = ~(x_negative ^ y_negative)
    start = select(zero & ~same_sign, -x, x)
    moved = adjacent(start, zero | (same_sign & smaller))
    return select(is_nan(x) | is_nan(y), NAN, select(same & (same_sign | zero), y, moved))


@shared("divide_exactly")
def _divide_exactly(x: Expr, y: Expr) -> Expr:
    """The remainder of `|x| / |y|`, and the low 32 bits of the quotient.

    This is long division, with digits short enough that their products with the divisor's two parts are exact.
    """
    size, divisor_size = fabs(x), fabs(y)
    (dividend, x_exponent), (divisor, y_exponent) = decompose(size), decompose(divisor_size)
    divisor_head = head(divisor)
    divisor_rest = divisor - divisor_head

    def next_digit(state: list[Expr]) -> list[Expr]:
        rest, quotient, bits_left = state
        bits = at_most(bits_left, format_of(x).head_bits - 1)
        rest = rest * power_of_two(bits, x)
        digit = rint(rest / divisor)
        return [
            rest - digit * divisor_head - digit * divisor_rest,
            (quotient << bits) + to_int(digit),
            bits_left - bits,
        ]

    start = [dividend * 0.5, x_exponent.constant(0), x_exponent - y_exponent + 1]
    rest, quotient, _ = loop(start, lambda state: state[2] > 0, next_digit)
    # Digits are rounded to nearest, so the last may be one too large.
    overshot, small = rest < 0, size < divisor_size
    rest = select(small, size, scale(select(overshot, rest + divisor, rest), y_exponent))
    quotient = select(small, 0, select(overshot, quotient - 1, quotient))
    valid = (size < INF) & (divisor_size > 0)
    return struct_of(select(valid, rest, NAN), select(valid, quotient, 0))


@shared("fmod")
def _fmod(x: Expr, y: Expr) -> Expr:
    return times_sign(_divide_exactly(x, y).member(0), x)


@shared("remquo")
def _remquo(x: Expr, y: Expr) -> Expr:
    rest, quotient = _divide_exactly(x, y).split()
    excess = fabs(y) - rest
    rounds_up = (excess < rest) | (excess.eq(rest) & (quotient & 1).ne(0) & rest.ne(0))
    quotient = select(rounds_up, quotient + 1, quotient) & 127
    opposite = sign_bit(x) ^ sign_bit(y)
    return struct_of(times_sign(select(rounds_up, -excess, rest), x), select(opposite, -quotient, quotient))


def _remquo_pair(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    rest, quotient = _remquo(x, y).split()
    return rest, quotient


def _sum_to_odd(x: Expr, y: Expr) -> Expr:
    """An inexact sum takes the neighbour whose last bit is set, so that a later, coarser rounding is right."""
    total, lost = two_sum(x, y)
    moves = lost.compare("one", 0) & (words(total)[0] & 1).eq(0)
    return select(moves, adjacent(total, ~((lost < 0) ^ (total < 0))), total)


def _fused_terms(x: Expr, y: Expr, z: Expr) -> tuple[Expr, Expr]:
    """Two terms whose sum rounds as `x * y + z` does (Boldo and Melquiond), barring overflow and underflow."""
    product, product_lost = two_product(x, y)
    total, total_lost = two_sum(product, z)
    return total, _sum_to_odd(total_lost, product_lost)


def scale_rounding_once(near: Expr, lost: Expr, exponent: Expr) -> Expr:
    """`(near + lost) * 2**exponent`. Where `near` lies midway between two subnormals, `lost` breaks the tie."""
    form = format_of(near)
    result = _ldexp(near, exponent)
    gap = near - _ldexp(result, -exponent)
    tie = fabs(gap).eq(_ldexp(near.constant(1), (1 - form.bias - form.precision) - exponent))
    return select(tie & (times_sign(lost, gap) > 0), _ldexp(near + gap, exponent), result)


@shared("fma_at_any_scale")
def _fma_at_any_scale(x: Expr, y: Expr, z: Expr) -> Expr:
    (left, x_exponent), (right, y_exponent), (addend, z_exponent) = frexp(x), frexp(y), frexp(z)
    exponent = x_exponent + y_exponent
    # Further apart than this, the lesser term can only break a tie.
    reach = 2 * format_of(x).precision + 8
    distance = z_exponent - exponent
    near, lost = two_sum(*_fused_terms(left, right, addend * power_of_two(within(distance, reach), x)))
    addend_wins = ~is_finite(z) | (z.ne(0) & (distance > reach))
    result = select(addend_wins, z, scale_rounding_once(near, lost, exponent))
    return select(is_ordinary(x) & is_ordinary(y), result, x * y + z)


@shared("fma")
def _fma(x: Expr, y: Expr, z: Expr) -> Expr:
    if x.type is F16:
        return from_words([to_half_bits(_sum_to_odd(widened(x) * widened(y), widened(z)), "RTE")], F16)
    form = format_of(x)
    high, low = _fused_terms(x, y, z)
    exact_zero = x.eq(0) | y.eq(0)
    result = select(exact_zero, high, high + low)
    # An overflow in any step leaves no finite result, and with operands this large no step underflows.
    large = at_most(fabs(x), fabs(y)) > form.least_normal / form.epsilon
    safe = is_finite(result) & (exact_zero | (large & (fabs(x * y) > form.least_normal / form.epsilon**3)))
    return choose(safe, lambda: result, lambda: _fma_at_any_scale(x, y, z))


RULES: Final[dict[str, Rule]] = {
    "ocl.fma": inline(lanewise(_fma)),
    "ocl.fmod": per_lane(_fmod),
    "ocl.frexp": with_pointer(frexp),
    "ocl.ilogb": per_lane(_ilogb),
    "ocl.ldexp": per_lane(lambda x, power: _ldexp(x, power.resize(I32, True))),
    "ocl.logb": per_lane(_logb),
    "ocl.nextafter": inline(lanewise(_nextafter)),
    "ocl.remainder": per_lane(lambda x, y: _remquo(x, y).member(0)),
    "ocl.remquo": with_pointer(_remquo_pair),
}
