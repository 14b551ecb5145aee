"""Where a pointer points, when that is a constant distance from another."""

from __future__ import annotations

from .constants import Scalar
from .datalayout import DataLayout
from .values import Instruction


def constant_offset(layout: DataLayout, step: Instruction) -> int | None:
    """The bytes that a `getelementptr` or a cast adds to its pointer; None if an index is not constant."""
    type, offset = step.source, 0
    for position, index in enumerate(step.operands[1:]):
        if not isinstance(index, Scalar):
            return None
        offset += layout.offset(type, index.signed) if position else index.signed * layout.size(type)
        type = type.member(index.signed) if position else type
    return offset
