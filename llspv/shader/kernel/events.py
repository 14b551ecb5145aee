"""A shader's copies are not asynchronous, so their events carry nothing."""

from __future__ import annotations

from ...ir.constants import Constant, zero
from ...ir.types import HAS_HANDLE, I32, Type, lanes
from ...ir.values import Instruction
from ...legalize.words.retyping import with_scalars


def erase_events(instructions: list[Instruction], pointer_bits: int) -> None:
    """Each event becomes plain words of its size and alignment, so that whatever holds one keeps its layout."""
    words = lanes(I32, pointer_bits // 32)

    def erased(type: Type) -> Type:
        return with_scalars(type, lambda each: words if each.name == "spirv.Event" else each, HAS_HANDLE)

    for instruction in instructions:
        instruction.type, instruction.source = erased(instruction.type), erased(instruction.source)
        for index, operand in enumerate(instruction.operands):
            if operand.type.traits & HAS_HANDLE and isinstance(operand, Constant):
                instruction.operands[index] = zero(erased(operand.type))
