"""OpenCL's common functions, and the maths functions that take a few exact steps."""

from __future__ import annotations

import math
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import constant
from ..ir.expr import Expr, select
from ..ir.values import Instruction, Value
from .floats import FORMATS, NAN, copysign, fabs, format_of, is_inf, is_nan, mad, times_sign, trunc
from .routine import in_float, inline, renamed, with_pointer

_SAME_IN_GLSL: Final = {
    "ceil": "Ceil",
    "fabs": "FAbs",
    "fclamp": "NClamp",
    "floor": "Floor",
    "fmax": "NMax",
    "fmax_common": "FMax",
    "fmin": "NMin",
    "fmin_common": "FMin",
    "mad": "Fma",
    "rint": "RoundEven",
    "smoothstep": "SmoothStep",
    "trunc": "Trunc",
}


def _round(x: Expr) -> Expr:
    # With one half itself, the sum would round up for the number just below one half.
    return trunc(x + times_sign(x.constant((1 - format_of(x).epsilon) / 2), x))


def _sign(x: Expr) -> Expr:
    return select(x > 0, 1, select(x < 0, -1, select(is_nan(x), 0, x)))


def _by_magnitude(x: Expr, y: Expr, larger: bool) -> Expr:
    first, second = (fabs(x), fabs(y)) if larger else (fabs(y), fabs(x))
    return select(first > second, x, select(second > first, y, x.apply("glsl.NMax" if larger else "glsl.NMin", y)))


def _modf(x: Expr) -> tuple[Expr, Expr]:
    whole = trunc(x)
    return copysign(select(is_inf(x), 0, x - whole), x), whole


def _fract(builder: Builder, instruction: Instruction) -> Value | None:
    below_one = 1 - FORMATS[instruction.type.bits].epsilon

    def fract(x: Expr) -> tuple[Expr, Expr]:
        whole = x.apply("glsl.Floor")
        rest = x - whole
        at_end = x.eq(0) | is_inf(x)
        return select(at_end, times_sign(x.constant(0), x), select(rest > below_one, below_one, rest)), whole

    return with_pointer(fract)(builder, instruction)


RULES: Final[dict[str, Rule]] = {f"ocl.{name}": renamed(f"glsl.{glsl}") for name, glsl in _SAME_IN_GLSL.items()} | {
    "ocl.copysign": in_float(copysign),
    "ocl.degrees": in_float(lambda x: x * (180 / math.pi)),
    "ocl.fdim": inline(lambda x, y: select(x <= y, 0, x - y)),
    "ocl.fract": _fract,
    "ocl.maxmag": inline(lambda x, y: _by_magnitude(x, y, True)),
    "ocl.minmag": inline(lambda x, y: _by_magnitude(x, y, False)),
    "ocl.mix": inline(lambda x, y, share: mad(y - x, share, x)),
    "ocl.modf": with_pointer(_modf),
    "ocl.nan": lambda builder, instruction: constant(instruction.type, NAN),
    "ocl.radians": in_float(lambda x: x * (math.pi / 180)),
    "ocl.round": in_float(_round),
    "ocl.sign": inline(_sign),
    "ocl.step": inline(lambda edge, x: select(x < edge, x.constant(0), 1)),
}
