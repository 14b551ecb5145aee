"""A shader's copies are not asynchronous, so their events carry nothing."""

from __future__ import annotations

from ...ir.constants import Constant, zero
from ...ir.types import HAS_HANDLE, I32, Type, lanes
from ...ir.values import Function
from ...legalize.words.retyping import with_scalars


def _erased(type: Type, words: Type) -> Type:
    return with_scalars(type, lambda each: words if each.name == "spirv.Event" else each, HAS_HANDLE)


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
