"""A shader's copies are not asynchronous, so their events carry nothing."""

from __future__ import annotations

from ...ir.constants import Constant, zero
from ...ir.types import HAS_HANDLE, I32, Type, array, lanes, struct
from ...ir.values import Function


def _erased(type: Type, words: Type) -> Type:
    if type.name == "spirv.Event":
        return words
    if not type.traits & HAS_HANDLE or type.kind == "handle":
        return type
    if type.kind == "array":
        return array(_erased(type.element, words), type.count)
    return struct(tuple([_erased(field, words) for field in type.fields]), type.packed)


def erase_events(function: Function) -> None:
    """Each event becomes plain words of its size and alignment, so that whatever holds one keeps its layout."""
    words = lanes(I32, function.module.layout.pointer_bits // 32)
    for block in function.blocks:
        for instruction in block.instructions:
            if (instruction.type.traits | instruction.source.traits) & HAS_HANDLE:
                instruction.type = _erased(instruction.type, words)
                instruction.source = _erased(instruction.source, words)
            for index, operand in enumerate(instruction.operands):
                if operand.type.traits & HAS_HANDLE and isinstance(operand, Constant):
                    instruction.operands[index] = zero(_erased(operand.type, words))
