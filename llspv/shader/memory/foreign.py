"""Finds the numbers, and the module's own memory, that may hold an address from outside. No tag stands for one."""

from __future__ import annotations

from ...ir.constants import Constant, known_bits
from ...ir.datalayout import DataLayout
from ...ir.types import HAS_POINTER, Type
from ...ir.values import Instruction, Value
from ...legalize.words.stored_pointers import HOLDS_ADDRESS, is_opaque
from .objects import PROGRAM, Object
from .pointer_facts import COPIES, FunctionFacts


def _constant_offset(facts: FunctionFacts, address: Value) -> int | None:
    offset = 0
    if facts.pointers[address].varies:
        return None
    while isinstance(address, Instruction) and address.op != "alloca":
        offset += facts.pointers[address].constant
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


def _spares_pointers(facts: FunctionFacts, object: Object, destination: Value, size: int | None) -> bool:
    """Whether the object's type says where its pointers are, and these bytes are elsewhere."""
    start = _constant_offset(facts, destination)
    if start is None or size is None or not object.content.traits & HAS_POINTER:
        return False
    return not _has_pointer_between(facts.function.module.layout, object.content, start, start + size)


def copy_of(facts: FunctionFacts, use: Instruction) -> tuple[Value, Value, int | None] | None:
    """The destination, source and size of a copy. LLVM makes a short one a load and a store."""
    if use.op in COPIES:
        return use.operands[0], use.operands[1], known_bits(use.operands[2])
    value, layout = use.operands[0], facts.function.module.layout
    if use.op != "store" or not isinstance(value, Instruction) or value.op != "load":
        return None
    may_be_address = value.detail == HOLDS_ADDRESS or (value.type.is_int and value.type.bits == 64)
    if not may_be_address or value.operands[0] not in facts.pointers or use.operands[1] not in facts.pointers:
        return None
    return use.operands[1], value.operands[0], layout.store_size(value.type)


def mark_copies_from_host(facts: FunctionFacts) -> bool:
    """Gives whether an object was newly marked."""
    changed = False
    for use in facts.uses:
        copied = copy_of(facts, use)
        if copied is not None and any(object.holds_foreign for object in facts.pointers[copied[1]].objects):
            for object in facts.pointers[copied[0]].objects:
                if not object.holds_foreign and not _spares_pointers(facts, object, copied[0], copied[2]):
                    changed = object.holds_foreign = True
    return changed


def may_store_number_as_pointer(facts: FunctionFacts) -> bool:
    """Whether the function stores an integer where it may load a pointer, as a union lets it."""
    layout = facts.function.module.layout
    stores = [use.operands for use in facts.uses if use.op == "store" and use.detail != HOLDS_ADDRESS]
    return any(
        not object.from_host and not _spares_pointers(facts, object, address, layout.pointer_bits // 8)
        for value, address in stores
        if value.type is layout.size_type and not isinstance(value, Constant)
        for object in facts.pointers[address].objects
    )


def _starts_outside(facts: FunctionFacts, number: Value) -> bool:
    if not isinstance(number, Instruction):
        return not isinstance(number, Constant)
    if number.op == "ptrtoint":
        return False
    addresses = [facts.pointers[operand] for operand in number.operands if is_opaque(operand.type)]
    if addresses and number.op != "icmp":
        return any(object.holds_foreign for address in addresses for object in address.objects)
    return number.op in ("icmp", "fcmp") or all(isinstance(operand, Constant) for operand in number.operands)


def numbers_from_outside(facts: FunctionFacts, numbers: list[Value]) -> set[Value]:
    """Those that may owe nothing to a pointer. Added to an address they are an offset; chosen instead of one, not."""
    users: dict[Value, list[Instruction]] = {number: [] for number in numbers}
    for number in numbers:
        if isinstance(number, Instruction):
            for operand in number.operands[number.op == "select" :]:
                if not is_opaque(operand.type):
                    users.setdefault(operand, []).append(number)
    pending = [value for value in users if _starts_outside(facts, value)]
    found = set(pending)
    while pending:
        for user in users[pending.pop()]:
            if user not in found and (
                user.op in ("phi", "select")
                or all(each in found or isinstance(each, Constant) for each in user.operands)
            ):
                found.add(user)
                pending.append(user)
    return found


def keeps_buffer_address(facts: FunctionFacts) -> bool:
    """Whether the kernel may leave an argument's address, or one that it found in an argument, in a global variable."""
    moves = [use for use in facts.uses if use.detail == HOLDS_ADDRESS]
    sources = [object for use in moves if use.op == "load" for object in facts.pointers[use.operands[0]].objects]
    if not any(object.from_host and (object.exposed or object in sources) for object in facts.objects):
        return False
    stores = [use for use in moves if use.op == "store"]
    return any(object.kind == PROGRAM for store in stores for object in facts.pointers[store.operands[1]].objects)
