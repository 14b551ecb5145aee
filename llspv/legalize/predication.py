"""The `llvm.vp.*` intrinsics: an ordinary operation, then a mask and a count of the lanes that take part.

The other lanes of a result are poison, so most operations simply run on all lanes.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import Literal, Undef, constant, i32
from ..ir.types import BOOL, I8, Type
from ..ir.values import Instruction, Value

_INSTRUCTIONS: Final = (
    "add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub", "fmul", "fdiv", "frem", "fneg",
    "icmp", "fcmp", "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "ptrtoint",
    "inttoptr",
)  # fmt: skip
_INTRINSICS: Final = (
    "abs", "smin", "smax", "umin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat", "bitreverse", "bswap",
    "ctlz", "ctpop", "cttz", "fshl", "fshr", "ceil", "copysign", "fabs", "floor", "fma", "fmuladd", "is.fpclass",
    "llrint", "lrint", "maximum", "maxnum", "minimum", "minnum", "nearbyint", "rint", "round", "roundeven", "sqrt",
)  # fmt: skip
# What a lane that takes no part contributes. None is the start value, for operations where repeating it is harmless.
_NEUTRAL: Final[dict[str, float | None]] = {
    "add": 0, "xor": 0, "mul": 1, "fadd": -0.0, "fmul": 1,
    **dict.fromkeys(("and", "or", "smin", "smax", "umin", "umax", "fmin", "fmax", "fminimum", "fmaximum")),
}  # fmt: skip


def _below(b: Builder, count: Value, like: Type) -> Value:
    return b.emit("llvm.get.active.lane.mask", like.with_scalar(BOOL), i32(0), count)


def _active(b: Builder, instruction: Instruction) -> Value:
    mask, count = instruction.operands[-2:]
    return b.and_(mask, _below(b, count, mask.type))


def _all_lanes(op: str, b: Builder, instruction: Instruction) -> Value:
    operands = instruction.operands[:-2]
    last = operands[-1]
    predicate = str(last.value) if isinstance(last, Literal) else ""
    values = operands[:-1] if predicate else operands
    return b.emit(op, instruction.type, *values, detail=predicate, flags=instruction.flags)


def _divide(op: str, b: Builder, instruction: Instruction) -> Value:
    return b.binary(op, instruction.operands[0], b.select(_active(b, instruction), instruction.operands[1], 1))


def _select(b: Builder, instruction: Instruction) -> Value:
    condition, x, y, count = instruction.operands
    return b.select(b.and_(condition, _below(b, count, condition.type)), x, y)


def _reduce(name: str, b: Builder, instruction: Instruction) -> Value:
    start, data = instruction.operands[:2]
    neutral = _NEUTRAL[name]
    filler = b.splat(start, data.type) if neutral is None else constant(data.type, neutral)
    lanes = b.select(_active(b, instruction), data, filler)
    return b.emit(f"llvm.vector.reduce.{name}", start.type, start, lanes, flags=instruction.flags)


def _trailing_zero_lanes(b: Builder, instruction: Instruction) -> Value:
    data, _, mask, count = instruction.operands
    found = b.or_(b.and_(mask, b.compare("ne", data, 0)), b.not_(_below(b, count, mask.type)))
    return b.emit("llvm.experimental.cttz.elts", instruction.type, found)


def _access(name: str, b: Builder, instruction: Instruction) -> Value:
    """Without an attribute, a lane is aligned as its type is."""
    loads = name in ("load", "gather")
    operands = instruction.operands[:-2]
    data = instruction.type if loads else operands[0].type
    if "strided" in instruction.op:
        stride = b.resize(operands.pop(), b.layout.size_type, True)
        base = operands.pop()
        offsets = b.mul(b.emit("llvm.stepvector", data.with_scalar(stride.type)), b.splat(stride, data))
        operands.append(b.emit("getelementptr", data.with_scalar(base.type), base, offsets, source=I8))
    align = instruction.numbers[len(operands) - 1] or b.layout.align(data.element)
    operands += [_active(b, instruction), *([Undef(data)] if loads else [])]
    return b.emit(f"llvm.masked.{name}", instruction.type, *operands, numbers=(align, align))


RULES: Final[dict[str, Rule]] = {
    **{f"llvm.vp.{name}": partial(_all_lanes, name) for name in _INSTRUCTIONS},
    **{f"llvm.vp.{name}": partial(_all_lanes, f"llvm.{name}") for name in _INTRINSICS},
    **{f"llvm.vp.{name}": partial(_divide, name) for name in ("udiv", "sdiv", "urem", "srem")},
    **{f"llvm.vp.reduce.{name}": partial(_reduce, name) for name in _NEUTRAL},
    **{f"llvm.vp.{name}": partial(_access, name) for name in ("load", "store", "gather", "scatter")},
    "llvm.vp.roundtozero": partial(_all_lanes, "llvm.trunc"),
    "llvm.vp.select": _select,
    "llvm.vp.merge": _select,
    "llvm.vp.cttz.elts": _trailing_zero_lanes,
    "llvm.experimental.vp.strided.load": partial(_access, "gather"),
    "llvm.experimental.vp.strided.store": partial(_access, "scatter"),
}
