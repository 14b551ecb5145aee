"""pow, powr, pown, rootn and cbrt. A power is `2**(y * log2(x))`, with the exponent held as a head and a remainder."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import Scalar, known_bits
from ..ir.expr import Expr, select, struct_of
from ..ir.types import F32, I32
from ..ir.values import Instruction, Value
from .coefficients import LOG2_WIDE, ROOT_TWO, TWO_LOG2_E
from .exponential import exp2_of_fraction, exponent_limit
from .floats import (
    INF,
    NAN,
    decompose,
    fabs,
    format_of,
    head,
    is_inf,
    is_nan,
    is_ordinary,
    mad,
    polynomial,
    power_of_two,
    rint,
    scale,
    times_sign,
    to_float,
    to_int,
    trunc,
    within,
)
from .integers import absolute
from .routine import Formula, in_float, per_lane, shared

# A constant power up to this is a few multiplications, which lose less than the 16 ulp allowed.
_MOST_FACTORS: Final = 8


@shared("log2_wide")
def log2_wide(x: Expr) -> Expr:
    """A head and a remainder whose sum has some eight bits more than one float, for a finite `x > 0`."""
    root, root_excess = ROOT_TWO[x.type.bits]
    mantissa, exponent = decompose(x, 2**-0.25)
    upper = mantissa > 2**0.25
    centre = select(upper, x.constant(root), 1)
    whole = to_float(exponent, x) + select(upper, x.constant(0.5), 0)
    # log(mantissa / centre) = 2 atanh(s), where s = difference / total.
    difference, total = mantissa - centre, mantissa + centre
    reciprocal = 1 / total
    s_head, total_head = head(difference * reciprocal), head(total)
    s_rest = (difference - s_head * total_head - s_head * (mantissa - (total_head - centre))) * reciprocal
    s = s_head + s_rest
    square = s * s
    high, low = TWO_LOG2_E[x.type.bits]
    main = s_head * high
    small = mad(s_rest, high + low, mad(s_head, low, select(upper, x.constant(root_excess), 0)))
    small = mad(s * square, polynomial(square, LOG2_WIDE), small)
    result = head(whole + main + small)
    return struct_of(result, whole - result + main + small)


def exp2_parts(high: Expr, low: Expr) -> tuple[Expr, Expr]:
    """`m` and `k` with `2**(high + low) = m * 2**k`, for finite operands."""
    whole = rint(within(high + low, exponent_limit(high)))
    return exp2_of_fraction(within(high - whole + low, 1)), to_int(whole)


def times_wide(y_head: Expr, y_rest: Expr, high: Expr, low: Expr) -> tuple[Expr, Expr]:
    """The product of two numbers that are each a head and a remainder."""
    return y_head * high, mad(y_rest, high, (y_head + y_rest) * low)


def _is_extreme(size: Expr) -> Expr:
    return size.eq(0) | is_inf(size)


def _finish(size: Expr, negative_power: Expr, high: Expr, low: Expr) -> Expr:
    """`2**(high + low)`, or where `size` is zero or infinite the limit of its power."""
    limit = select(size.eq(0) ^ negative_power, size.constant(0), INF)
    return select(_is_extreme(size), limit, scale(*exp2_parts(high, low)))


@shared("power")
def _power(size: Expr, y: Expr) -> Expr:
    """For `size >= 0` and `y != 0`. Beyond the limit on `y`, every power of a `size` other than 1 is out of range."""
    held = within(y, 2.0**12 / format_of(y).epsilon)
    y_head = head(held)
    return _finish(size, y < 0, *times_wide(y_head, held - y_head, *log2_wide(size).split()))


@shared("pow")
def _pow(x: Expr, y: Expr) -> Expr:
    size, half = fabs(x), y * 0.5
    magnitude = _power(size, y)
    fractional = trunc(y).ne(y)
    result = select(fractional | trunc(half).eq(half), magnitude, times_sign(magnitude, x))
    invalid = is_nan(x) | is_nan(y) | (fractional & (x < 0) & (size < INF))
    return select(x.eq(1) | y.eq(0), 1, select(invalid, NAN, result))


@shared("powr")
def _powr(x: Expr, y: Expr) -> Expr:
    size = fabs(x)
    invalid = x.compare("ult", 0) | is_nan(y) | (x.eq(1) & is_inf(y))
    return select(invalid, NAN, select(y.eq(0), select(_is_extreme(size), x.constant(NAN), 1), _power(size, y)))


def _signed_if_odd(magnitude: Expr, x: Expr, n: Expr) -> Expr:
    return select(is_nan(x), x, select((n & 1).eq(0), magnitude, times_sign(magnitude, x)))


@shared("pown")
def _pown(x: Expr, n: Expr) -> Expr:
    size, count = fabs(x), absolute(n, True)
    # A float cannot hold every `n`, but a head and a remainder come close enough.
    n_head = head(count.cast("uitofp", x.type))
    n_rest = to_float(count - n_head.cast("fptoui", I32), x)
    high, low = times_wide(n_head, n_rest, *log2_wide(size).split())
    negative = n < 0
    magnitude = _finish(size, negative, select(negative, -high, high), select(negative, -low, low))
    return select(n.eq(0), 1, _signed_if_odd(magnitude, x, n))


@shared("rootn")
def _rootn(x: Expr, n: Expr) -> Expr:
    size, divisor = fabs(x), to_float(n, x)
    high, low = log2_wide(size).split()
    quotient, divisor_head = head(high / divisor), head(divisor)
    rest = (high - quotient * divisor_head - quotient * (divisor - divisor_head) + low) / divisor
    invalid = n.eq(0) | ((x < 0) & (n & 1).eq(0))
    return select(invalid, NAN, _signed_if_odd(_finish(size, n < 0, quotient, rest), x, n))


@shared("cbrt")
def _cbrt(x: Expr) -> Expr:
    mantissa, exponent = decompose(fabs(x))
    offset = format_of(x).bias
    third = (exponent + 3 * offset).binary("udiv", 3) - offset
    cube = mantissa * power_of_two(exponent - third * 3, x)
    # The device's estimate has 18 bits at least, and each of Newton's steps doubles them.
    root = cube.resize(F32).apply("glsl.Pow", 1 / 3).resize(x.type)
    for _ in range(math.ceil(math.log2(format_of(x).precision / 17))):
        square = root * root
        root = root - (square * root - cube) / (square * 3)
    return select(is_ordinary(x), times_sign(root * power_of_two(third, x), x), x)


def _repeated(x: Expr, count: int) -> Expr:
    if count == 1:
        return x
    root = _repeated(x, count // 2)
    return root * root * x if count % 2 else root * root


def _unless_small_power(formula: Formula) -> Rule:
    general = per_lane(formula)

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        y = instruction.operands[1]
        bits = known_bits(y)
        if bits is not None:
            power = Scalar(y.type.scalar, bits).real if y.type.scalar.is_float else float(bits)
            if 1 <= power <= _MOST_FACTORS and power.is_integer():
                return in_float(lambda x, _: _repeated(x, int(power)))(builder, instruction)
        return general(builder, instruction)

    return rule


RULES: Final[dict[str, Rule]] = {
    "ocl.cbrt": per_lane(_cbrt),
    "ocl.pow": _unless_small_power(_pow),
    "ocl.pown": _unless_small_power(_pown),
    "ocl.powr": per_lane(_powr),
    "ocl.rootn": per_lane(_rootn),
}
