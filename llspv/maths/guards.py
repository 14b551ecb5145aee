"""NaNs, infinities and signed zeros, kept away from GLSL.std.450.

SignedZeroInfNanPreserve binds only core instructions, so a driver may assume that those of GLSL.std.450 never meet
such values. Unless the target has SPV_KHR_float_controls2, which binds them all, core instructions decide these cases.
Fma and the roundings to a whole number stay as they are: they only pass such a value on.
"""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import Aggregate, Null, Scalar
from ..ir.expr import Expr, map_lanes, select
from ..ir.types import F16, F32
from ..ir.values import APPROXIMATE, NO_INFS, NO_NANS, Function, Instruction, Module, Value
from ..target import Target
from .floats import NAN, SIGN, divide, from_words, top_word, with_top_word, words
from .routine import Formula, operands_of

_WAIVERS: Final = ("no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math")


def keeps_special_values(kernel: Function) -> bool:
    return any(kernel.attributes.get(name) != "true" for name in _WAIVERS)


def _magnitude(x: Expr) -> Expr:
    if x.type.scalar is F16:
        return map_lanes(lambda lane: from_words([words(lane)[0] & 0x7FFF], F16), x)
    return with_top_word(x, top_word(x) & (SIGN - 1))


def _is_number(value: Value) -> bool:
    """Whether it is known to be no NaN."""
    if isinstance(value, Aggregate):
        return all(_is_number(lane) for lane in value.elements)
    if isinstance(value, Instruction):
        return value.op in ("sitofp", "uitofp") or (value.op in ("select", "bitcast") and value.flags & NO_NANS != 0)
    return isinstance(value, Null) or (isinstance(value, Scalar) and not math.isnan(value.real))


def _is_unsigned(value: Value) -> bool:
    """Whether it is a constant float without a sign bit."""
    if isinstance(value, Aggregate):
        return all(_is_unsigned(lane) for lane in value.elements)
    return value.type.scalar is F32 and (isinstance(value, Null) or (isinstance(value, Scalar) and value.bits < SIGN))


def _extreme(x: Expr, y: Expr, predicate: str, may_be_nan: bool = True) -> Expr:
    """The operand that `predicate` prefers. A NaN loses to a number."""
    if _is_number(x.value):
        x, y = y, x
    if may_be_nan and not _is_number(y.value):
        return select(x.compare(predicate, y) | y.test("OpIsNan"), x, y)
    if _is_number(x.value) and (_is_unsigned(x.value) or _is_unsigned(y.value)):
        # Unless both are negative, two numbers are in the order of their bits as signed integers.
        result = top_word(x).apply("glsl.SMin" if predicate == "olt" else "glsl.SMax", top_word(y)).bitcast(x.type)
    else:
        result = select(x.compare(predicate, y), x, y)
    if isinstance(result.value, Instruction) and _is_number(y.value):
        result.value.flags |= NO_NANS
    return result


def _root(x: Expr, op: str) -> Expr:
    """Halving lessens exactly the positive finite numbers. It keeps a zero, an infinity and a NaN, which are their own
    roots, and gives zero for a subnormal that the device compares equal to zero."""
    estimate, half = x.wrap(x.builder.emit(op, x.type, x.value, flags=APPROXIMATE)), x * 0.5
    at_ends = half if op == "glsl.Sqrt" else divide(x.constant(1), x)
    return select(half < x, estimate, select(x < 0, NAN, at_ends))


_GUARDS: Final[dict[str, Formula]] = {
    "glsl.FAbs": _magnitude,
    "glsl.NMin": lambda x, y: _extreme(x, y, "olt"),
    "glsl.NMax": lambda x, y: _extreme(x, y, "ogt"),
    "glsl.NClamp": lambda x, low, high: _extreme(_extreme(x, low, "ogt"), high, "olt"),
    "glsl.FMin": lambda x, y: _extreme(x, y, "olt", False),
    "glsl.FMax": lambda x, y: _extreme(x, y, "ogt", False),
    "glsl.FClamp": lambda x, low, high: _extreme(_extreme(x, low, "ogt", False), high, "olt", False),
    "glsl.Sqrt": lambda x: _root(x, "glsl.Sqrt"),
    "glsl.InverseSqrt": lambda x: _root(x, "glsl.InverseSqrt"),
}


def _guard(builder: Builder, instruction: Instruction) -> Value | None:
    flags = instruction.flags
    if flags & APPROXIMATE or (flags & NO_NANS and flags & NO_INFS):
        return None
    return _GUARDS[instruction.op](*operands_of(builder, instruction)).value


def guard_rules(module: Module, target: Target) -> dict[str, Rule]:
    kernels = [function for function in module.entry_points() if function.execution_model == "Kernel"]
    if target.allows("SPV_KHR_float_controls2") or not any(keeps_special_values(kernel) for kernel in kernels):
        return {}
    return dict.fromkeys(_GUARDS, _guard)
