"""Geometric functions, and `hypot`. GLSL's versions square their operands, which may overflow or underflow."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import zero
from ..ir.expr import Expr, select, vector_of
from ..ir.types import BOOL
from ..ir.values import Instruction, Value
from .floats import INF, fabs, format_of, is_inf, mad, sqrt, times_sign
from .routine import in_float, inline, operands_of, per_lane, renamed, shared


def dot(x: Expr, y: Expr) -> Expr:
    if 2 <= x.type.count <= 4:
        return x.wrap(x.builder.emit("OpDot", x.type.scalar, x.value, y.value))
    left, right = x.split(), y.split()
    total = left[0] * right[0]
    for lane in range(1, len(left)):
        total = mad(left[lane], right[lane], total)
    return total


def _dot_rule(builder: Builder, instruction: Instruction) -> Value | None:
    return None if 2 <= instruction.operands[0].type.count <= 4 else dot(*operands_of(builder, instruction)).value


def _safe_factors(x: Expr) -> tuple[Expr, Expr]:
    """A power of two that lets `x` be squared without overflow or loss, and its reciprocal."""
    bias = format_of(x).bias
    large = 2.0 ** (bias * 3 // 4)
    square = dot(x, x)
    overflows, underflows = square > 2.0 ** (bias - 2), square < 2.0 ** -(bias * 4 // 5)
    one = square.constant(1)
    return (
        select(overflows, 1 / large, select(underflows, large, one)),
        select(overflows, large, select(underflows, 1 / large, one)),
    )


@shared("length")
def _vector_length(x: Expr) -> Expr:
    factor, reciprocal = _safe_factors(x)
    scaled = x * factor.splat(x.type)
    return sqrt(dot(scaled, scaled)) * reciprocal


def _length(x: Expr) -> Expr:
    return _vector_length(x) if x.type.is_vector else fabs(x)


@shared("hypot")
def _hypot(x: Expr, y: Expr) -> Expr:
    return select(is_inf(x) | is_inf(y), INF, _vector_length(vector_of([x, y])))


def _fast_normalize(x: Expr) -> Expr:
    square = dot(x, x)
    return x * select(square.eq(0), 1, square.apply("ocl.rsqrt")).splat(x.type)


@shared("normalize")
def _normalize(x: Expr) -> Expr:
    infinite = is_inf(x)
    any_infinite = x.wrap(x.builder.emit("OpAny", BOOL, infinite.value))
    # Beside an infinite lane, which counts as 1, the finite ones count as 0.
    factor = select(any_infinite, 0, _safe_factors(x)[0])
    return _fast_normalize(select(infinite, times_sign(x.constant(1), x), x * factor.splat(x.type)))


def _cross(x: Expr, y: Expr) -> Expr:
    if x.type.count == 3:
        return x.apply("glsl.Cross", y)
    builder = x.builder
    left, right = (x.wrap(builder.shuffle(item.value, item.value, [0, 1, 2])) for item in (x, y))
    return x.wrap(builder.shuffle(_cross(left, right).value, zero(left.type), [0, 1, 2, 3]))


RULES: Final[dict[str, Rule]] = {
    "OpDot": _dot_rule,
    "ocl.cross": inline(_cross),
    "ocl.distance": in_float(lambda x, y: _length(x - y)),
    "ocl.fast_distance": renamed("glsl.Distance"),
    "ocl.fast_length": renamed("glsl.Length"),
    "ocl.fast_normalize": in_float(_fast_normalize),
    "ocl.hypot": per_lane(_hypot),
    "ocl.length": in_float(_length),
    "ocl.normalize": in_float(_normalize),
}
