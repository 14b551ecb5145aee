"""Arithmetic on halves for a device without them: each operation is done on floats, and its result rounded to half.

A float has more than twice a half's precision, so rounding twice gives the same sum, product, quotient and root.
"""

from __future__ import annotations

from ...diagnostics import Unsupported
from ...ir.builder import Builder, rewrite
from ...ir.expr import Expr, map_lanes
from ...ir.types import F16, F32
from ...ir.values import Instruction, Module, Value
from ...maths.floats import from_words, words
from ...maths.narrowing import from_half_bits, to_half_bits


def _widened(x: Expr) -> Expr:
    return map_lanes(lambda lane: from_half_bits(words(lane)[0]), x) if x.type.scalar is F16 else x


def _narrowed(x: Expr) -> Expr:
    return map_lanes(lambda lane: from_words([to_half_bits(lane, "RTE")], F16), x)


def _in_float(builder: Builder, instruction: Instruction) -> Value | None:
    op, type = instruction.op, instruction.type
    if all(value.type.scalar is not F16 for value in [instruction, *instruction.operands]):
        return None
    if op.startswith("OpAtomic"):
        raise Unsupported("a device without halves has no atomics on them", "use atomics on floats")
    operands = [_widened(Expr(builder, operand)) for operand in instruction.operands]
    if op == "fpext":
        return operands[0].resize(type.scalar).value
    if op == "fptrunc":
        return _narrowed(operands[0]).value
    wide = instruction.like(type.with_scalar(F32) if type.scalar is F16 else type, [each.value for each in operands])
    result = Expr(builder, builder.keep(wide))
    return (_narrowed(result) if type.scalar is F16 else result).value


def compute_halves_as_floats(module: Module) -> None:
    """Afterwards halves are only moved and bitcast."""
    for function in module.definitions():
        computing = [op for op in function.ops if op.startswith(("f", "sitofp", "uitofp", "Op", "glsl."))]
        rewrite(function, dict.fromkeys(computing, _in_float))
