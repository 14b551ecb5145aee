"""sin, cos and tan, in radians and in half turns."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule, rewrite
from ..ir.expr import Expr, select
from ..ir.values import Block, Function, Instruction, Value
from .coefficients import COS, SIN, TAN
from .floats import INF, fabs, mad, odd_series, polynomial, times_sign, top_word, with_top_word
from .reduction import reduce_angle, reduce_half_turns
from .routine import per_lane, shared, widened, with_pointer


@shared("sine")
def _sine(rest: Expr, quadrant: Expr) -> Expr:
    """`sin(rest + quadrant * pi/2)`."""
    square = rest * rest
    result = select((quadrant & 1).eq(0), odd_series(rest, square, SIN), mad(square, polynomial(square, COS), 1))
    return with_top_word(result, top_word(result) ^ (quadrant & 2) << 30)


def _tangent(rest: Expr, quadrant: Expr) -> Expr:
    result = odd_series(rest, rest * rest, TAN)
    return select((quadrant & 1).eq(0), result, -1 / result)


@shared("sin")
def _sin(x: Expr) -> Expr:
    return times_sign(_sine(*reduce_angle(fabs(x)).split()), x)


@shared("cos")
def _cos(x: Expr) -> Expr:
    rest, quadrant = reduce_angle(fabs(x)).split()
    return _sine(rest, quadrant + 1)


def _sincos(x: Expr) -> tuple[Expr, Expr]:
    rest, quadrant = reduce_angle(fabs(x)).split()
    return times_sign(_sine(rest, quadrant), x), _sine(rest, quadrant + 1)


def share_reductions(function: Function) -> None:
    """A sine and a cosine of one angle reduce it once. A driver cannot merge two reductions, since they branch."""
    sines, cosines = [
        {(block, each.operands[0]) for block in function.blocks for each in block.instructions if each.op == op}
        for op in ("ocl.sin", "ocl.cos")
    ]
    lanes: dict[tuple[Block, Value], list[tuple[Expr, Expr]]] = {}

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        key = (builder.block, instruction.operands[0])
        if key not in sines or key not in cosines:
            return None
        angle = widened(Expr(builder, instruction.operands[0]))
        if key not in lanes:
            lanes[key] = [_sincos(lane) for lane in angle.split()]
        results = [(sine if instruction.op == "ocl.sin" else cosine).value for sine, cosine in lanes[key]]
        return builder.resize(builder.construct(angle.type, results), instruction.type.scalar)

    rewrite(function, dict.fromkeys(("ocl.sin", "ocl.cos"), rule))


@shared("tan")
def _tan(x: Expr) -> Expr:
    return times_sign(_tangent(*reduce_angle(fabs(x)).split()), x)


def _positive_zero(x: Expr) -> Expr:
    return select(x.eq(0), fabs(x), x)


@shared("sinpi")
def sinpi(x: Expr) -> Expr:
    return times_sign(_positive_zero(_sine(*reduce_half_turns(fabs(x)))), x)


@shared("cospi")
def _cospi(x: Expr) -> Expr:
    rest, quadrant = reduce_half_turns(fabs(x))
    return _positive_zero(_sine(rest, quadrant + 1))


@shared("tanpi")
def _tanpi(x: Expr) -> Expr:
    rest, quadrant = reduce_half_turns(fabs(x))
    on_axis = select((quadrant & 1).eq(0), x.constant(0), INF)
    on_axis = with_top_word(on_axis, top_word(on_axis) | (quadrant & 2) << 30)
    return times_sign(select(rest.eq(0), on_axis, _tangent(rest, quadrant)), x)


RULES: Final[dict[str, Rule]] = {
    "ocl.cos": per_lane(_cos),
    "ocl.cospi": per_lane(_cospi),
    "ocl.sin": per_lane(_sin),
    "ocl.sincos": with_pointer(_sincos),
    "ocl.sinpi": per_lane(sinpi),
    "ocl.tan": per_lane(_tan),
    "ocl.tanpi": per_lane(_tanpi),
}
