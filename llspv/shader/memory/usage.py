"""Records in each object how it is accessed, which decides how it is declared."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.cfg import callees
from ...ir.constants import known_bits
from ...ir.values import VOLATILE, Function, Instruction, Module
from ...legalize.memory import known_alignment
from .objects import MAX_ALIGNMENT, NUMBER, UNKNOWN, Object
from .survey import BARRIERS, COPIES, Pointer, Survey

_UNIFORM_MEMORY: Final = 0x40

ADDRESSES_REMEDY: Final = "pass --pointers addresses, which makes buffers device addresses"


def alignment_of(pointer: Pointer, stated: int) -> int:
    return min(max(stated, pointer.granule), MAX_ALIGNMENT)


def transfer_alignment(survey: Survey, transfer: Instruction) -> int:
    """What a memcpy's or memmove's two ends have in common, or a memset's one."""
    ends = range(2 if transfer.op in COPIES else 1)
    return min([alignment_of(survey.pointers[transfer.operands[end]], transfer.numbers[end]) for end in ends])


def is_constant_fill(survey: Survey, transfer: Instruction) -> bool:
    """Whether it is a memset that can store whole elements of any type."""
    if transfer.op in COPIES or known_bits(transfer.operands[1]) is None:
        return False
    return len(survey.pointers[transfer.operands[0]].objects) == 1


def _touch(pointer: Pointer, read: bool, written: bool, volatile: bool) -> tuple[Object, ...]:
    for object in pointer.objects:
        if object.kind == UNKNOWN or (object.kind == NUMBER and not any(o.has_memory for o in pointer.objects)):
            message = "memory is reached through an address that the host or another kernel supplied"
            raise Unsupported(message, ADDRESSES_REMEDY)
        object.read |= read
        object.written |= written
        object.volatile |= volatile
        object.indexed |= pointer.varies
        object.wraps |= pointer.wraps
    return pointer.objects


def _record_transfer(survey: Survey, transfer: Instruction) -> None:
    length = transfer.operands[2]
    granule = known_alignment(length, transfer_alignment(survey, transfer))
    for end in range(2 if transfer.op in COPIES else 1):
        pointer = survey.pointers[transfer.operands[end]]
        for object in _touch(pointer, end == 1, end == 0, known_bits(transfer.operands[3]) == 1):
            object.indexed |= known_bits(length) is None
            if is_constant_fill(survey, transfer):
                object.fill_granule = min(object.fill_granule or granule, granule)
            else:
                object.copy_granule = min(object.copy_granule or granule, granule)


def _record(survey: Survey, use: Instruction) -> None:
    op = use.op
    if op == "load" or op == "store":
        is_store = op == "store"
        pointer = survey.pointers[use.operands[1 if is_store else 0]]
        access = (use.operands[0].type if is_store else use.type, alignment_of(pointer, use.align), is_store)
        for object in _touch(pointer, not is_store, is_store, bool(use.flags & VOLATILE)):
            object.accesses[access] = None
    elif op.startswith("OpAtomic"):
        for object in _touch(survey.pointers[use.operands[0]], True, op != "OpAtomicLoad", False):
            type = use.source
            if object.is_shared:
                object.atomics[type] = None
            else:
                object.accesses[type, type.bits // 8, True] = None
                object.written = True
    elif op in COPIES or op == "llvm.memset":
        _record_transfer(survey, use)


def record_usage(survey: Survey) -> None:
    for use in survey.uses:
        try:
            _record(survey, use)
        except Unsupported as error:
            error.locate(use, survey.function)
            raise


def _orders_buffers(use: Instruction) -> bool:
    if use.op in BARRIERS:
        semantics = known_bits(use.operands[-1])
    elif use.op.startswith("OpAtomic"):
        semantics = known_bits(use.operands[2])
    else:
        return False
    return semantics is None or bool(semantics & _UNIFORM_MEMORY)


def synchronising_functions(module: Module, surveys: list[Survey]) -> set[Function]:
    """The functions that order buffer accesses between invocations, themselves or in a callee."""
    pending = [survey.function for survey in surveys if any(_orders_buffers(use) for use in survey.uses)]
    found = set(pending)
    if all(function.execution_model for function in pending):
        return found
    callers: dict[Function, list[Function]] = {}
    for function in module.definitions():
        for callee in callees(function):
            callers.setdefault(callee, []).append(function)
    while pending:
        for caller in callers.get(pending.pop(), []):
            if caller not in found:
                found.add(caller)
                pending.append(caller)
    return found
