"""The device's own approximations: for `native_*`, some of `half_*`, fast-math and `--native`."""

from __future__ import annotations

import math
from importlib import import_module
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule
from ..ir.expr import Expr, select
from ..ir.types import F32, F64
from ..ir.values import APPROXIMATE, RECIPROCAL, Instruction, Value
from . import common
from .floats import divide, fabs, mad, times_sign, to_float, trunc, within
from .geometric import dot
from .routine import in_float, inline, per_lane, renamed


def _pow(x: Expr, y: Expr) -> Expr:
    """GLSL's Pow is undefined for a negative base and for pow(0, 0), which fast-math still defines."""
    magnitude = fabs(x).apply("glsl.Pow", y)
    half = y * 0.5
    return select(y.eq(0), 1, select(trunc(half).eq(half), magnitude, times_sign(magnitude, x)))


def _root(x: Expr, power: Expr) -> Expr:
    return times_sign(fabs(x).apply("glsl.Pow", power), x)


def _normalize(x: Expr) -> Expr:
    """GLSL's Normalize is undefined for a zero vector, which must stay as it is."""
    square = dot(x, x)
    return x * select(square.eq(0), 1, square.apply("glsl.InverseSqrt")).splat(x.type)


def _sincos(builder: Builder, instruction: Instruction) -> Value | None:
    x = Expr(builder, instruction.operands[0])
    builder.store(x.apply("glsl.Cos").value, instruction.operands[1])
    return x.apply("glsl.Sin").value


def _of_half_turns(op: str) -> Rule:
    return in_float(lambda x: (x * math.pi).apply(op))


def _in_half_turns(op: str) -> Rule:
    return in_float(lambda first, *rest: first.apply(op, *rest) * (1 / math.pi))


def _as_it_is(op: str) -> Rule:
    """The device's instruction, with nothing added to mend its precision or its special cases."""
    rename = renamed(op)

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        instruction.flags |= APPROXIMATE
        return None if instruction.op == op else rename(builder, instruction)

    return rule


def correctly_rounded(builder: Builder, instruction: Instruction) -> Value | None:
    """Of a division or a root. A half is rounded twice, which cannot change such a result."""
    formulas = import_module(".doubles" if instruction.type.scalar is F64 else ".singles", "llspv.maths").FORMULAS
    return per_lane(formulas[instruction.op])(builder, instruction)


def _device_or_better(device: Rule) -> Rule:
    """Division and roots. The device's will do for float; OpenCL asks more of half and double than Vulkan gives."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        leave = RECIPROCAL | APPROXIMATE if instruction.op == "fdiv" else APPROXIMATE
        if instruction.type.scalar is F32 or instruction.flags & leave:
            return device(builder, instruction)
        return correctly_rounded(builder, instruction)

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


def _namesakes(names: str) -> dict[str, Rule]:
    return {name.lower(): _as_it_is(f"glsl.{name}") for name in names.split()}


def _as_ops(rules: dict[str, Rule]) -> dict[str, Rule]:
    return {"fdiv" if name == "divide" else f"ocl.{name}": rule for name, rule in rules.items()}


_NATIVE: Final[dict[str, Rule]] = _namesakes("Cos Exp Exp2 Log Log2 Sin Tan") | {
    "exp10": in_float(lambda x: (x * math.log2(10)).apply("glsl.Exp2")),
    "log10": in_float(lambda x: x.apply("glsl.Log2") * math.log10(2)),
    "powr": _as_it_is("glsl.Pow"),
}
_NATIVE_AT_ANY_WIDTH: Final[dict[str, Rule]] = {
    "divide": inline(divide),
    "recip": inline(lambda x: divide(x.constant(1), x)),
    "rsqrt": _as_it_is("glsl.InverseSqrt"),
    "sqrt": _as_it_is("glsl.Sqrt"),
}

# `half_*` allows 8192 ulp. Beside their zeros, where Vulkan bounds only the absolute error, these would miss that.
IN_FULL: Final = {f"ocl.half_{name}": f"ocl.{name}" for name in ("cos", "log", "log2", "log10", "powr", "sin", "tan")}

# What OpenCL's fast-math allows.
APPROXIMATIONS: Final = _as_ops(
    _NATIVE
    | _namesakes("Acos Acosh Asin Asinh Atan Atan2 Atanh Cosh Distance Fma Length Sinh Sqrt")
    | {f"{name.lower()}pi": _of_half_turns(f"glsl.{name}") for name in ("Cos", "Sin", "Tan")}
    | {f"{name.lower()}pi": _in_half_turns(f"glsl.{name}") for name in ("Acos", "Asin", "Atan", "Atan2")}
    | {name: common.RULES[f"ocl.{name}"] for name in ("degrees", "mix", "radians")}
    | {
        "cbrt": in_float(lambda x: _root(x, x.constant(1 / 3))),
        "divide": _as_it_is("fdiv"),
        "fast_normalize": in_float(_normalize),
        "hypot": in_float(lambda x, y: mad(x, x, y * y).apply("glsl.Sqrt")),
        "normalize": in_float(_normalize),
        "pow": in_float(_pow),
        "pown": in_float(lambda x, n: _pow(x, to_float(n, x))),
        "rootn": in_float(lambda x, n: _root(x, divide(x.constant(1), to_float(n, x)))),
        "rsqrt": _NATIVE_AT_ANY_WIDTH["rsqrt"],
        "sincos": _sincos,
        # GLSL's is a quotient of exponentials, which overflow.
        "tanh": in_float(lambda x: within(x, 10.0).apply("glsl.Tanh")),
    }
)
# These give up what the function is called for, so only `--native` takes them.
ON_REQUEST: Final = _as_ops(
    _namesakes("Ceil FAbs Floor Ldexp Round Trunc")
    | {
        "expm1": in_float(lambda x: x.apply("glsl.Exp") - 1),
        "fclamp": _as_it_is("glsl.NClamp"),
        "fmax": _as_it_is("glsl.NMax"),
        "fmin": _as_it_is("glsl.NMin"),
        "fmod": _as_it_is("OpFRem"),
        "log1p": in_float(lambda x: (x + 1).apply("glsl.Log")),
        "rint": _as_it_is("glsl.RoundEven"),
        "sign": _as_it_is("glsl.FSign"),
    }
)
# GLSL.std.450 has the others for half and float only.
AT_ANY_WIDTH: Final = frozenset(
    {
        "fdiv",
        *ON_REQUEST,
        *[f"ocl.{name}" for name in ["distance", "fma", "hypot", "length", "normalize", "rsqrt", "sqrt"]],
    }
) - {"ocl.expm1", "ocl.log1p"}

RULES: Final[dict[str, Rule]] = {
    f"ocl.{prefix}_{name}": rule
    for name, rule in ({name: _not_double(rule) for name, rule in _NATIVE.items()} | _NATIVE_AT_ANY_WIDTH).items()
    for prefix in ("native", "half")
} | {
    **dict.fromkeys(IN_FULL, _in_full),
    "fdiv": _device_or_better(lambda builder, instruction: None),
    "ocl.rsqrt": _device_or_better(renamed("glsl.InverseSqrt")),
    "ocl.sqrt": _device_or_better(renamed("glsl.Sqrt")),
}
