"""Removes 64-bit integers that are only index arithmetic, so that `size_t` does not demand the Int64 capability.

Nothing is assumed of their range: each becomes two words, and the high word goes if nothing depends on it.
"""

from __future__ import annotations

from typing import Final

from ...ir.cfg import callees
from ...ir.constants import known_bits
from ...ir.types import HAS_INT64, I64
from ...ir.values import Function, Instruction, Module, Value
from .lanes import goes_by_lanes, has_wide_lanes
from .pairs import RULES, split_function, split_signature

_WORD: Final = 1 << 32


def _wide_instructions(function: Function) -> list[Instruction]:
    """Those that give or take a 64-bit integer. A function with only constants of that type has none."""
    if not function.traits & HAS_INT64 and not _has_wide_signature(function):
        return []
    body = [instruction for block in function.blocks for instruction in block.instructions]
    wide: set[Value] = {instruction for instruction in body if instruction.type.traits & HAS_INT64}
    wide.update([argument for argument in function.arguments if argument.type.traits & HAS_INT64])
    if not wide:
        return []
    return [instruction for instruction in body if instruction in wide or not wide.isdisjoint(instruction.operands)]


def _has_wide_signature(function: Function) -> bool:
    return any(value.type.traits & HAS_INT64 for value in function.arguments) or function.result.traits & HAS_INT64 != 0


def _is_mixing_constant(value: Value) -> bool:
    """Whether it has significant bits in both words, as the constants of hashes have and those of indices do not."""
    bits = known_bits(value) or 0
    return bits % _WORD != 0 and _WORD <= bits < _WORD * _WORD - _WORD


def _is_index_arithmetic(instruction: Instruction) -> bool:
    op, values = instruction.op, [instruction, *instruction.operands]
    if op not in RULES or instruction.decorations:
        return False
    if any(value.type.traits & HAS_INT64 and value.type.scalar is not I64 for value in values):
        return False
    if has_wide_lanes(instruction) and not goes_by_lanes(instruction):
        return False
    if op == "bitcast":
        return any(value.type.is_vector for value in values)
    if op == "switch":
        return all(case < _WORD // 2 or case >= _WORD * _WORD - _WORD // 2 for case in instruction.numbers)
    return op not in ("mul", "xor") or not any(_is_mixing_constant(value) for value in values)


def narrow_indices(module: Module) -> None:
    wide = {function: _wide_instructions(function) for function in module.definitions()}
    fitting = [function for function, found in wide.items() if all(_is_index_arithmetic(each) for each in found)]
    signatures = [function for function in wide if _has_wide_signature(function)]
    types = [type for function in signatures for type in [function.result, *[a.type for a in function.arguments]]]
    if len(fitting) == len(wide) and all(type is I64 or not type.traits & HAS_INT64 for type in types):
        # A caller may pass only constants, so each one is rewritten.
        chosen = [f for f in fitting if wide[f] or _has_wide_signature(f) or (signatures and "call" in f.ops)]
        for function in signatures:
            split_signature(function)
    else:
        # The module needs Int64 anyway, and calls keep passing it. Narrow indices are still the faster.
        chosen = [
            function
            for function in fitting
            if wide[function] and not _has_wide_signature(function) and not _calls_wide(function)
        ]
    for function in chosen:
        split_function(function, wide[function])


def _calls_wide(function: Function) -> bool:
    return any(_has_wide_signature(callee) for callee in callees(function))
