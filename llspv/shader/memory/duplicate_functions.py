"""Merges the copies of a function that came out alike, as they do for kernels that bind their buffers alike."""

from __future__ import annotations

from ...ir.cfg import instructions_of
from ...ir.constants import Aggregate, Literal, Null, Scalar, Undef
from ...ir.values import Function, Module, Value


def merge_duplicates(module: Module, copies: list[Function]) -> None:
    """`copies` come after their callers."""
    first_of: dict[tuple[object, ...], Function] = {}
    replaced: dict[Function | None, Function] = {}
    for copy in reversed(copies):
        first = first_of.setdefault(_fingerprint(copy, replaced), copy)
        if first is not copy:
            replaced[copy] = first
    if replaced:
        module.functions = {name: function for name, function in module.functions.items() if function not in replaced}
        for function in module.definitions():
            for call in instructions_of(function, "call"):
                call.callee = replaced.get(call.callee, call.callee)


def _fingerprint(function: Function, replaced: dict[Function | None, Function]) -> tuple[object, ...]:
    """Equal for two functions only if they differ in nothing but names."""
    instructions = [instruction for block in function.blocks for instruction in block.instructions]
    numbers = {each: number for number, each in enumerate([*function.arguments, *function.blocks, *instructions])}
    parts: list[object] = [function.result, tuple([argument.type for argument in function.arguments])]
    parts += [tuple((block.loop_hints or {}).items()) for block in function.blocks]
    for each in instructions:
        parts += [each.op, each.type, each.source, each.detail, each.numbers, each.flags, each.align, each.decorations]
        parts += [replaced.get(each.callee, each.callee), tuple([numbers[at] for at in each.blocks])]
        parts.append(
            tuple([numbers[operand] if operand in numbers else _meaning(operand) for operand in each.operands])
        )
    return tuple(parts)


def _meaning(value: Value) -> object:
    """Of what lies outside a function. Equal constants may be different objects."""
    if isinstance(value, Scalar):
        return value.type, value.bits
    if isinstance(value, Aggregate):
        return value.type, value.decorations, tuple([_meaning(element) for element in value.elements])
    if isinstance(value, Literal):
        return "literal", value.value
    return (value.type, type(value)) if isinstance(value, (Null, Undef)) else value
