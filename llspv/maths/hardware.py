"""The device's own approximations: `native_*`, some of `half_*`, and calls that fast-math lets be approximate."""

from __future__ import annotations

import math
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule
from ..ir.expr import Expr, select
from ..ir.types import F32, F64
from ..ir.values import APPROXIMATE, FAST, RECIPROCAL, Instruction, Value
from .floats import fabs, times_sign, to_float, trunc
from .routine import in_float, inline, per_lane, renamed


def divide(x: Expr, y: Expr) -> Expr:
    return x.wrap(x.builder.binary("fdiv", x.value, y.value, FAST))


def _pow(x: Expr, y: Expr) -> Expr:
    """GLSL's Pow is undefined for a negative base and for pow(0, 0), which fast-math still defines."""
    magnitude = fabs(x).apply("glsl.Pow", y)
    half = y * 0.5
    return select(y.eq(0), 1, select(trunc(half).eq(half), magnitude, times_sign(magnitude, x)))


def _sincos(builder: Builder, instruction: Instruction) -> Value | None:
    x = Expr(builder, instruction.operands[0])
    builder.store(x.apply("glsl.Cos").value, instruction.operands[1])
    return x.apply("glsl.Sin").value


def _device_or_better(op: str, device: Rule) -> Rule:
    """Division and roots. The device's will do for float; OpenCL asks more of half and double than Vulkan gives."""
    leave = RECIPROCAL | APPROXIMATE if op == "fdiv" else APPROXIMATE

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.type.scalar is F32 or instruction.flags & leave:
            return device(builder, instruction)
        if instruction.type.scalar is not F64:
            return in_float(lambda first, *rest: first.apply(op, *rest))(builder, instruction)
        from .doubles import FORMULAS

        return per_lane(FORMULAS[op])(builder, instruction)

    return rule


def _in_full(builder: Builder, instruction: Instruction) -> Value | None:
    return builder.emit(IN_FULL[instruction.op], instruction.type, *instruction.operands, flags=instruction.flags)


def _not_double(rule: Rule) -> Rule:
    def checked(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.type.scalar is F64:
            name = instruction.op.removeprefix("ocl.")
            raise Unsupported(f"'{name}' is not defined for double", f"call '{name.partition('_')[2]}'")
        return rule(builder, instruction)

    return checked


def unless_approximate(accurate: Rule) -> Rule:
    """GLSL.std.450 has these functions for half and float only."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.flags & APPROXIMATE and (instruction.type.scalar is not F64 or instruction.op == "ocl.fma"):
            return APPROXIMATIONS[instruction.op](builder, instruction)
        return accurate(builder, instruction)

    return rule


_NATIVE: Final[dict[str, Rule]] = {
    "cos": renamed("glsl.Cos"),
    "exp": renamed("glsl.Exp"),
    "exp2": renamed("glsl.Exp2"),
    "exp10": in_float(lambda x: (x * math.log2(10)).apply("glsl.Exp2")),
    "log": renamed("glsl.Log"),
    "log2": renamed("glsl.Log2"),
    "log10": in_float(lambda x: x.apply("glsl.Log2") * math.log10(2)),
    "powr": renamed("glsl.Pow"),
    "sin": renamed("glsl.Sin"),
    "tan": renamed("glsl.Tan"),
}
_NATIVE_AT_ANY_WIDTH: Final[dict[str, Rule]] = {
    "divide": inline(divide),
    "recip": inline(lambda x: divide(x.constant(1), x)),
    "rsqrt": renamed("glsl.InverseSqrt"),
    "sqrt": renamed("glsl.Sqrt"),
}

# `half_*` allows 8192 ulp. Beside their zeros, where Vulkan bounds only the absolute error, these would miss that.
IN_FULL: Final = {f"ocl.half_{name}": f"ocl.{name}" for name in ("cos", "log", "log2", "log10", "powr", "sin", "tan")}

APPROXIMATIONS: Final[dict[str, Rule]] = {f"ocl.{name}": rule for name, rule in _NATIVE.items()} | {
    "ocl.acos": renamed("glsl.Acos"),
    "ocl.asin": renamed("glsl.Asin"),
    "ocl.atan": renamed("glsl.Atan"),
    "ocl.atan2": renamed("glsl.Atan2"),
    "ocl.cosh": renamed("glsl.Cosh"),
    "ocl.distance": renamed("glsl.Distance"),
    "ocl.fma": renamed("glsl.Fma"),
    "ocl.length": renamed("glsl.Length"),
    "ocl.pow": in_float(_pow),
    "ocl.pown": in_float(lambda x, n: _pow(x, to_float(n, x))),
    "ocl.sincos": _sincos,
}

RULES: Final[dict[str, Rule]] = {
    f"ocl.{prefix}_{name}": rule
    for name, rule in ({name: _not_double(rule) for name, rule in _NATIVE.items()} | _NATIVE_AT_ANY_WIDTH).items()
    for prefix in ("native", "half")
} | {
    **dict.fromkeys(IN_FULL, _in_full),
    "fdiv": _device_or_better("fdiv", lambda builder, instruction: None),
    "ocl.rsqrt": _device_or_better("ocl.rsqrt", _NATIVE_AT_ANY_WIDTH["rsqrt"]),
    "ocl.sqrt": _device_or_better("ocl.sqrt", _NATIVE_AT_ANY_WIDTH["sqrt"]),
}
