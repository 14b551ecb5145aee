"""Removes 64-bit integers that are only index arithmetic, so that `size_t` does not demand the Int64 capability.

Nothing is assumed of their range: each becomes two words, and the high word goes if nothing depends on it. For a device
that lacks them, all other 64-bit integers go the same way.
"""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import callees
from ...ir.constants import Scalar, SpecConstant, known_bits
from ...ir.types import HAS_INT64, I64
from ...ir.values import Function, Instruction, Module, Value
from .lanes import has_wide_lanes, is_cheap_by_lanes
from .pairs import RULES, has_short_cases, split_function, split_signature
from .sums import expose_sums

_WORD: Final = 1 << 32
_LANE_OPERATIONS: Final = ("extractelement", "insertelement")


def _is_wide(instruction: Instruction) -> bool:
    traits = instruction.type.traits
    for operand in instruction.operands:
        # A constant lane number is a literal in SPIR-V.
        if operand.type.traits and not (instruction.op in _LANE_OPERATIONS and isinstance(operand, Scalar)):
            traits |= operand.type.traits
    return traits & HAS_INT64 != 0


def _wide_instructions(function: Function) -> list[Instruction]:
    """Those that give or take a 64-bit integer."""
    blocks = function.blocks if function.traits & HAS_INT64 else []
    return [instruction for block in blocks for instruction in block.instructions if _is_wide(instruction)]


def _has_wide_signature(function: Function) -> bool:
    return any(value.type.traits & HAS_INT64 for value in function.arguments) or function.result.traits & HAS_INT64 != 0


def _is_mixing_constant(value: Value) -> bool:
    """Whether it has significant bits in both words, as the constants of hashes have and those of indices do not."""
    bits = known_bits(value) or 0
    return bits % _WORD != 0 and _WORD <= bits < _WORD * _WORD - _WORD


def _can_split(instruction: Instruction) -> bool:
    values: list[Value] = [instruction, *instruction.operands]
    if any(isinstance(value, SpecConstant) and value.type is I64 for value in values):
        return False
    if instruction.op.endswith("MulExtended") and has_wide_lanes(instruction):
        return False
    is_in_memory = any(value.type.is_pointer and value.type.element.traits & HAS_INT64 for value in values)
    return instruction.op in RULES and not instruction.decorations and not is_in_memory


def _is_index_arithmetic(instruction: Instruction) -> bool:
    """Whether it is cheap in words. For the rest, a device's own 64-bit integers are the better."""
    op, values = instruction.op, [instruction, *instruction.operands]
    if not _can_split(instruction) or any(
        each.type.traits & HAS_INT64 and each.type.scalar is not I64 for each in values
    ):
        return False
    if has_wide_lanes(instruction) and not is_cheap_by_lanes(instruction):
        return False
    if op == "bitcast":
        return any(value.type.is_vector for value in values)
    if op == "switch":
        return has_short_cases(instruction)
    return op not in ("mul", "xor") or not any(_is_mixing_constant(value) for value in values)


def narrow_indices(module: Module, lacks_int64: bool) -> None:
    wide = {function: _wide_instructions(function) for function in module.definitions()}
    fits = _can_split if lacks_int64 else _is_index_arithmetic
    misfits = {function: each for function, found in wide.items() for each in reversed(found) if not fits(each)}
    if lacks_int64 and misfits:
        function, misfit = next(iter(misfits.items()))
        message = f"'{misfit.op}' on these 64-bit integers needs shaderInt64, which the device lacks"
        raise Unsupported(message, "use 32-bit integers here", misfit, function)
    fitting = [function for function in wide if function not in misfits]
    signatures = [function for function in wide if _has_wide_signature(function)]
    types = [type for function in signatures for type in [function.result, *[a.type for a in function.arguments]]]
    if lacks_int64 or (not misfits and all(type is I64 or not type.traits & HAS_INT64 for type in types)):
        chosen = [function for function in fitting if wide[function] or _has_wide_signature(function)]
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
    for function in wide:
        expose_sums(function)


def _calls_wide(function: Function) -> bool:
    return any(_has_wide_signature(callee) for callee in callees(function))
