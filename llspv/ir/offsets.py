"""Where a pointer points, when that is a constant distance from another."""

from __future__ import annotations

from .constants import Scalar, member_of
from .datalayout import DataLayout
from .ops import POINTER_STEPS
from .types import I8
from .values import Instruction, Value, Variable


def constant_offset(layout: DataLayout, step: Instruction) -> int | None:
    """The bytes that a `getelementptr` or a cast adds to its pointer; None if an index is not constant."""
    type, offset = step.source, 0
    for position, index in enumerate(step.operands[1:]):
        if not isinstance(index, Scalar):
            return None
        offset += layout.offset(type, index.signed) if position else index.signed * layout.size(type)
        type = type.member(index.signed) if position else type
    return offset


def constant_bytes(layout: DataLayout, address: Value) -> bytes | None:
    """The string that `address` points to, without its final zero; None unless that is known now."""
    offset = 0
    while isinstance(address, Instruction):
        step = constant_offset(layout, address) if address.op in POINTER_STEPS else None
        if step is None:
            return None
        address, offset = address.operands[0], offset + step
    if not (isinstance(address, Variable) and address.is_constant and address.content.element is I8) or offset < 0:
        return None
    text = bytearray()
    for index in range(offset, address.content.count):
        byte = None if address.initializer is None else member_of(address.initializer, index)
        if not isinstance(byte, Scalar):
            break
        if byte.bits == 0:
            return bytes(text)
        text.append(byte.bits)
    return None
