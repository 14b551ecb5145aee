"""Conversions from floats to 64-bit integers, which NVIDIA's OpenGL driver gets wrong, as two of 32 bits."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, Rule
from ...ir.expr import Expr, select
from ...ir.types import I32, I64
from ...ir.values import Instruction, Value


def _by_words(builder: Builder, instruction: Instruction) -> Value | None:
    x = Expr(builder, instruction.operands[0])
    if instruction.type.scalar is not I64 or x.type.bits < 32:
        return None
    size = x.apply("glsl.FAbs")
    high = (size * 2.0**-32).apply("glsl.Trunc")
    # The difference is exact: it has only the lower bits of `size`.
    low = size - high * 2.0**32
    whole = high.cast("fptoui", I32).resize(I64) << 32 | low.cast("fptoui", I32).resize(I64)
    return (select(x < 0, -whole, whole) if instruction.op == "fptosi" else whole).value


CONVERSION_RULES: Final[dict[str, Rule]] = {"fptoui": _by_words, "fptosi": _by_words}
