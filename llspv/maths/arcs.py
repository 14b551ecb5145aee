"""The inverse trigonometric functions, in radians and in half turns."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from ..ir.builder import Rule
from ..ir.expr import Expr, select
from .coefficients import ASIN, ATAN, RIGHT_ANGLE
from .floats import NAN, close_sqrt, fabs, format_of, is_nan, odd_series, sign_bit, times_sign
from .routine import call_shared, per_lane


def _in_unit(angle: Expr, half_turns: bool) -> Expr:
    return angle * (1 / math.pi) if half_turns else angle


def _right_angles_less(count: int, angle: Expr, half_turns: bool) -> Expr:
    if half_turns:
        return count * 0.5 - angle
    high, low = RIGHT_ANGLE[angle.type.bits]
    return count * high - (angle - count * low)


def _arc(size: Expr, half_turns: bool) -> tuple[Expr, Expr]:
    """Whether `size` is small, and then its arc sine, or else its arc cosine: `2 asin(sqrt((1 - size) / 2))`."""
    small = size < 0.625
    square = select(small, size * size, (1 - size) * 0.5)
    angle = _in_unit(odd_series(select(small, size, close_sqrt(square)), square, ASIN), half_turns)
    return small, select(small, angle, select(size > 1, NAN, angle * 2))


def _asin(x: Expr, half_turns: bool) -> Expr:
    small, angle = _arc(fabs(x), half_turns)
    return times_sign(select(small, angle, _right_angles_less(1, angle, half_turns)), x)


def _acos(x: Expr, half_turns: bool) -> Expr:
    small, angle = _arc(fabs(x), half_turns)
    near_axis = select(x < 0, _right_angles_less(2, angle, half_turns), angle)
    return select(small, _right_angles_less(1, times_sign(angle, x), half_turns), near_axis)


def _slope_angle(ratio: Expr, steep: Expr, half_turns: bool) -> Expr:
    """The arc tangent of a `ratio` up to 1, or if `steep` of its reciprocal."""
    angle = _in_unit(odd_series(ratio, ratio * ratio, ATAN), half_turns)
    angle = select(ratio.eq(1), 0.25 if half_turns else math.pi / 4, angle)
    return select(steep, _right_angles_less(1, angle, half_turns), angle)


def _atan(x: Expr, half_turns: bool) -> Expr:
    size = fabs(x)
    steep = size > 1
    return times_sign(_slope_angle(select(steep, 1 / size, size), steep, half_turns), x)


def _atan2(y: Expr, x: Expr, half_turns: bool) -> Expr:
    rise, run = fabs(y), fabs(x)
    steep = rise > run
    lesser, greater = select(steep, run, rise), select(steep, rise, run)
    # Vulkan's division is accurate only where the divisor's reciprocal is normal.
    factor = select(greater > 1 / format_of(x).least_normal, x.constant(0.25), 1)
    ratio = select(lesser.eq(0), 0, select(lesser.eq(greater), 1, (lesser * factor) / (greater * factor)))
    angle = _slope_angle(ratio, steep, half_turns)
    angle = select(sign_bit(x), _right_angles_less(2, angle, half_turns), angle)
    return select(is_nan(x), x, times_sign(angle, y))


def _rule(name: str, formula: Callable[..., Expr]) -> Rule:
    def in_its_unit(*operands: Expr) -> Expr:
        return formula(*operands, name.endswith("pi"))

    return per_lane(lambda *operands: call_shared(name, in_its_unit, *operands))


_FORMULAS: Final[dict[str, Callable[..., Expr]]] = {"acos": _acos, "asin": _asin, "atan": _atan, "atan2": _atan2}

RULES: Final[dict[str, Rule]] = {
    f"ocl.{name}{unit}": _rule(name + unit, formula) for name, formula in _FORMULAS.items() for unit in ("", "pi")
}
