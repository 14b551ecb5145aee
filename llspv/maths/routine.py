"""Turns formulas over `Expr` into rewrite rules, and into functions that a module holds once."""

from __future__ import annotations

from collections.abc import Callable

from ..ir.builder import Builder, Rule, helper_function
from ..ir.expr import Expr, by_lane, map_lanes, vector_of
from ..ir.types import F16, F32
from ..ir.values import Instruction, Value

Formula = Callable[..., Expr]


def call_shared(name: str, formula: Formula, *operands: Expr) -> Expr:
    """Call `formula` as a function, which is written once for each name and list of operand types."""

    def body(builder: Builder, arguments: list[Value]) -> Value:
        result = formula(*[Expr(builder, argument) for argument in arguments])
        builder.function.result = result.type
        return result.value

    first = operands[0]
    types = [operand.type for operand in operands]
    suffixes = [f"v{type.count}{type.scalar}" if type.is_vector else repr(type) for type in dict.fromkeys(types)]
    function = helper_function(first.builder.module, ".".join([name, *suffixes]), first.type, types, body)
    return first.wrap(first.builder.call(function, *[operand.value for operand in operands]))


def shared(name: str) -> Callable[[Formula], Formula]:
    """A decorator: each use of the formula is a call, not a copy."""

    def decorate(formula: Formula) -> Formula:
        def call(*operands: Expr) -> Expr:
            return call_shared(name, formula, *operands)

        return call

    return decorate


def widened(x: Expr) -> Expr:
    return x.resize(F32) if x.type.scalar is F16 else x


def operands_of(builder: Builder, instruction: Instruction) -> list[Expr]:
    return [Expr(builder, operand) for operand in instruction.operands]


def renamed(op: str) -> Rule:
    """For an operation that shaders have under another name."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        instruction.op = op
        following = builder.rules.get(op)
        return None if following is None else following(builder, instruction)

    return rule


def inline(formula: Formula) -> Rule:
    """For a formula that takes the operands as they are, vectors included."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        return formula(*operands_of(builder, instruction)).value

    return rule


def in_float(formula: Formula) -> Rule:
    """Like `inline`, but halves are computed as floats."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        result = formula(*[widened(operand) for operand in operands_of(builder, instruction)])
        return result.resize(instruction.type.scalar).value

    return rule


def lanewise(formula: Formula) -> Formula:
    def each(*operands: Expr) -> Expr:
        return map_lanes(formula, *operands)

    return each


def per_lane(formula: Formula) -> Rule:
    """For a formula over float or double scalars."""
    return in_float(lanewise(formula))


def with_pointer(formula: Callable[..., tuple[Expr, Expr]]) -> Rule:
    """Like `per_lane`, for a formula whose second result is stored through the last operand."""

    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        operands = [widened(operand) for operand in operands_of(builder, instruction)[:-1]]
        pairs = [formula(*lane) for lane in by_lane(operands)]
        scalar = instruction.type.scalar
        second = vector_of([pair[1] for pair in pairs])
        builder.store(
            (second.resize(scalar) if second.type.scalar.is_float else second).value, instruction.operands[-1]
        )
        return vector_of([pair[0] for pair in pairs]).resize(scalar).value

    return rule
