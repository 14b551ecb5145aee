"""Records in each object how it is accessed, which decides how it is declared."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.constants import known_bits
from ...ir.scopes import BUFFER_MEMORY
from ...ir.values import VOLATILE, Instruction, Value
from ...legalize.memory import known_alignment
from ...legalize.words.pairs import WORD_PAIR
from ...legalize.words.stored_pointers import is_handle, is_opaque
from .objects import BY_VALUE, MAX_ALIGNMENT, NUMBER, OWN, RESOURCE, UNKNOWN, Object
from .pointer_facts import BARRIERS, COMPARISONS, COPIES, FunctionFacts, Pointer

ADDRESSES_REMEDY: Final = "pass --pointers addresses, which makes buffers device addresses"


def alignment_of(pointer: Pointer, stated: int) -> int:
    return min(max(stated, pointer.granule), MAX_ALIGNMENT)


def transfer_alignment(facts: FunctionFacts, transfer: Instruction) -> int:
    """What a memcpy's or memmove's two ends have in common, or a memset's one."""
    ends = range(2 if transfer.op in COPIES else 1)
    return min([alignment_of(facts.pointers[transfer.operands[end]], transfer.numbers[end]) for end in ends])


def is_constant_fill(facts: FunctionFacts, transfer: Instruction) -> bool:
    """Whether it is a memset that can store whole elements of any type."""
    if transfer.op in COPIES or known_bits(transfer.operands[1]) is None:
        return False
    return len(facts.pointers[transfer.operands[0]].objects) == 1


def _touch(facts: FunctionFacts, address: Value, read: bool, written: bool, volatile: bool) -> tuple[Object, ...]:
    objects = facts.pointers[address].objects
    for object in objects:
        if object.kind == UNKNOWN or (object.kind == NUMBER and not any(each.has_memory for each in objects)):
            message = "memory is reached through an address that the host or another kernel supplied"
            raise Unsupported(message, ADDRESSES_REMEDY)
        object.read |= read
        object.written |= written
        object.volatile |= volatile
    facts.used.update(objects)
    return objects


def _record_transfer(facts: FunctionFacts, transfer: Instruction) -> None:
    length = transfer.operands[2]
    granule = known_alignment(length, transfer_alignment(facts, transfer))
    for end in range(2 if transfer.op in COPIES else 1):
        for object in _touch(facts, transfer.operands[end], end == 1, end == 0, known_bits(transfer.operands[3]) == 1):
            if is_constant_fill(facts, transfer):
                object.fill_granule = min(object.fill_granule or granule, granule)
            else:
                object.copy_granule = min(object.copy_granule or granule, granule)


def _record_access(facts: FunctionFacts, use: Instruction) -> None:
    is_store, address = use.op == "store", use.operands[-1]
    type = use.operands[0].type if is_store else use.type
    if is_handle(type):
        if not is_store and not reads_handle(facts, use):
            return
        type = WORD_PAIR
    access = (type, alignment_of(facts.pointers[address], use.align), is_store)
    for object in _touch(facts, address, not is_store, is_store, bool(use.flags & VOLATILE)):
        object.accesses[access] = None


def reads_handle(facts: FunctionFacts, load: Instruction) -> bool:
    """Whether only the variable that a handle is loaded from can say which descriptor it is."""
    handle, address = facts.pointers[load], facts.pointers[load.operands[0]]
    varies = len(handle.objects) > 1 or any(object.is_array for object in handle.objects)
    return varies and all(each.kind != RESOURCE for each in address.objects)


def _record_addresses(facts: FunctionFacts, use: Instruction) -> None:
    """Of a comparison, or a cast to a number."""
    objects = {object for operand in use.operands for object in facts.pointers[operand].objects}
    for object in objects:
        if object.coordinate_count:
            message = "an address in an image or an array of resources is kept, compared or converted"
            raise Unsupported(message, "keep the indices instead, and apply them at each access")
        if use.op in COMPARISONS:
            object.compared = True
            object.identified |= len(objects) > 1
            object.ordered |= use.op == "OpPtrDiff" or use.detail not in ("", "eq", "ne")


def _record(facts: FunctionFacts, use: Instruction) -> None:
    op = use.op
    if op == "load" or op == "store":
        _record_access(facts, use)
    elif op.startswith("OpAtomic"):
        for object in _touch(facts, use.operands[0], op != "OpAtomicStore", op != "OpAtomicLoad", False):
            type = use.source
            if object.kind not in (OWN, BY_VALUE):
                object.atomics[type] = None
            else:
                object.accesses[type, type.bits // 8, True] = None
                object.read = object.written = True
    elif op in COPIES or op == "llvm.memset":
        _record_transfer(facts, use)
    elif op in COMPARISONS or op == "ptrtoint":
        _record_addresses(facts, use)
    elif op != "call":
        for operand in use.operands:
            if is_opaque(operand.type) and any(each.kind == RESOURCE for each in facts.pointers[operand].objects):
                _touch(facts, operand, True, False, False)


def record_usage(facts: FunctionFacts) -> None:
    for use in facts.uses:
        try:
            _record(facts, use)
        except Unsupported as error:
            error.locate(use, facts.function)
            raise


def orders_buffers(facts: FunctionFacts) -> bool:
    """Whether the function itself orders buffer accesses between invocations."""
    semantics = [known_bits(use.operands[-1]) for use in facts.uses if use.op in BARRIERS]
    semantics += [known_bits(use.operands[2]) for use in facts.uses if use.op.startswith("OpAtomic")]
    return any(bits is None or bits & BUFFER_MEMORY for bits in semantics)
