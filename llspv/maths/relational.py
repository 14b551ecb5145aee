"""Float tests that only kernels have, `select` and `bitselect`, and `any` and `all` of long vectors."""

from __future__ import annotations

from functools import reduce
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.expr import Expr, map_lanes, select
from ..ir.types import F32, I32
from ..ir.values import Instruction, Value
from .floats import INF, fabs, format_of, from_words, is_finite, sign_bit, words
from .routine import inline


def _is_normal(x: Expr) -> Expr:
    magnitude = fabs(x)
    return (magnitude >= format_of(x).least_normal) & (magnitude < INF)


def _sign_bit(x: Expr) -> Expr:
    # A conversion to float may lose the sign of a NaN.
    return map_lanes(lambda lane: (words(lane)[0] & 0x8000).ne(0), x) if x.type.bits == 16 else sign_bit(x)


def _bitselect(zeros: Expr, ones: Expr, mask: Expr) -> Expr:
    if zeros.type.scalar.is_int:
        return zeros ^ ((zeros ^ ones) & mask)
    if zeros.type.scalar is F32:
        return _bitselect(*[operand.cast("bitcast", I32) for operand in (zeros, ones, mask)]).bitcast(zeros.type)
    if zeros.type.is_vector:
        return map_lanes(_bitselect, zeros, ones, mask)
    parts = zip(words(zeros), words(ones), words(mask), strict=True)
    return from_words([_bitselect(*part) for part in parts], zeros.type)


def _select(if_false: Expr, if_true: Expr, condition: Expr) -> Expr:
    return select(condition < 0 if condition.type.is_vector else condition.ne(0), if_true, if_false)


def _across_lanes(op: str) -> Rule:
    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        tests = Expr(builder, instruction.operands[0])
        if 2 <= tests.type.count <= 4:
            return None
        return reduce(lambda left, right: left.binary(op, right), tests.split()).value

    return rule


RULES: Final[dict[str, Rule]] = {
    "OpAll": _across_lanes("and"),
    "OpAny": _across_lanes("or"),
    "OpIsFinite": inline(is_finite),
    "OpIsNormal": inline(_is_normal),
    "OpSignBitSet": inline(_sign_bit),
    "ocl.bitselect": inline(_bitselect),
    "ocl.select": inline(_select),
}
