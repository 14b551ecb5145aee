"""Finds the module's own memory that may hold an address from outside, which no tag can stand for."""

from __future__ import annotations

from ...ir.constants import known_bits
from ...ir.datalayout import DataLayout
from ...ir.types import HAS_POINTER, Type
from ...ir.values import Instruction, Value
from .objects import BUFFER, PROGRAM, Object
from .stored_pointers import HOLDS_ADDRESS
from .survey import COPIES, Survey


def _constant_offset(survey: Survey, address: Value) -> int | None:
    offset = 0
    if survey.pointers[address].varies:
        return None
    while isinstance(address, Instruction) and address.op != "alloca":
        offset += survey.pointers[address].constant
        address = address.operands[0]
    return offset


def _has_pointer_between(layout: DataLayout, type: Type, start: int, end: int) -> bool:
    if not type.traits & HAS_POINTER or end <= 0 or start >= layout.size(type):
        return False
    if type.kind != "struct":
        return True
    offsets = [layout.offset(type, index) for index in range(type.count)]
    return any(
        _has_pointer_between(layout, field, start - offset, end - offset)
        for field, offset in zip(type.fields, offsets, strict=True)
    )


def _spares_pointers(survey: Survey, object: Object, destination: Value, size: int | None) -> bool:
    """Whether the object's type says where its pointers are, and these bytes are elsewhere."""
    start = _constant_offset(survey, destination)
    if start is None or size is None or not object.content.traits & HAS_POINTER:
        return False
    return not _has_pointer_between(survey.function.module.layout, object.content, start, start + size)


def _copied(survey: Survey, use: Instruction) -> tuple[Value, Value, int | None] | None:
    """The destination, source and size of a copy. LLVM makes a short one a load and a store."""
    if use.op in COPIES:
        return use.operands[0], use.operands[1], known_bits(use.operands[2])
    value, layout = use.operands[0], survey.function.module.layout
    if use.op != "store" or not isinstance(value, Instruction) or value.op != "load":
        return None
    may_be_address = value.detail == HOLDS_ADDRESS or (value.type.is_int and value.type.bits == 64)
    if not may_be_address or value.operands[0] not in survey.pointers or use.operands[1] not in survey.pointers:
        return None
    return use.operands[1], value.operands[0], layout.store_size(value.type)


def mark_copies_from_host(survey: Survey) -> bool:
    """Gives whether an object was newly marked."""
    changed = False
    for use in survey.uses:
        copied = _copied(survey, use)
        if copied is not None and any(object.holds_foreign for object in survey.pointers[copied[1]].objects):
            for object in survey.pointers[copied[0]].objects:
                if not object.holds_foreign and not _spares_pointers(survey, object, copied[0], copied[2]):
                    changed = object.holds_foreign = True
    return changed


def keeps_buffer_address(survey: Survey) -> bool:
    """Whether the kernel may leave the address of an argument in a program-scope variable."""
    if not any(object.kind == BUFFER and object.exposed for object in survey.objects):
        return False
    stores = [use for use in survey.uses if use.op == "store" and use.detail == HOLDS_ADDRESS]
    return any(object.kind == PROGRAM for store in stores for object in survey.pointers[store.operands[1]].objects)
