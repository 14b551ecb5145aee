"""Cuts one load or store into several."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder
from ..ir.constants import Undef
from ..ir.types import Type
from ..ir.values import Instruction, Value

# Each member costs instructions, so a short type could otherwise ask for any amount of code.
MAX_SPLIT_BYTES: Final = 65532


def alignment_at(align: int, offset: int) -> int:
    """What is left of an alignment `offset` bytes further on."""
    return min(align, offset & -offset) if offset else align


def load_piece(b: Builder, load: Instruction, type: Type, offset: int) -> Value:
    return b.load(type, b.byte_pointer(load.operands[0], offset), alignment_at(load.align or 1, offset), load.flags)


def store_piece(b: Builder, store: Instruction, value: Value, offset: int) -> Value:
    b.store(value, b.byte_pointer(store.operands[1], offset), alignment_at(store.align or 1, offset), store.flags)
    return DROP


def _size(b: Builder, type: Type) -> int:
    size = b.layout.size(type)
    if size > MAX_SPLIT_BYTES:
        message = f"an aggregate of {size} bytes is over the limit of {MAX_SPLIT_BYTES} for one load or store"
        raise Unsupported(message, "copy it with llvm.memcpy")
    return size


def load_members(b: Builder, load: Instruction) -> Value:
    type = load.type
    if not _size(b, type):
        return Undef(type)
    members = [load_piece(b, load, type.member(index), b.layout.offset(type, index)) for index in range(type.count)]
    return b.construct(type, members)


def store_members(b: Builder, store: Instruction) -> Value:
    value = store.operands[0]
    if _size(b, value.type):
        for index, member in enumerate(b.split(value)):
            store_piece(b, store, member, b.layout.offset(value.type, index))
    return DROP
