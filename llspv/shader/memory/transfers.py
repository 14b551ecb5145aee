"""memcpy, memmove and memset, as loads and stores of a unit that suits the objects."""

from __future__ import annotations

from functools import partial

from ...ir.builder import DROP, Builder, Rule
from ...ir.constants import from_bits, known_bits, zero
from ...ir.types import VOID, Type, integer
from ...ir.values import VOLATILE, Instruction, Value
from ...legalize.memory import UNROLL_LIMIT, copy_units, fill_units, known_alignment, repeat_byte
from .objects import OWN
from .offsets import low_word
from .pointer_facts import FunctionFacts, Pointer
from .storage import ArrayStorage
from .units import WORD
from .usage import is_constant_fill, transfer_alignment
from .values import PointerValues


def _flags(transfer: Instruction) -> int:
    return VOLATILE if known_bits(transfer.operands[3]) else 0


def _count(b: Builder, length: Value, size: int) -> Value:
    return b.lshr(length, size.bit_length() - 1)


def _runs(b: Builder, facts: FunctionFacts, transfer: Instruction) -> list[tuple[Type, Value, Value]]:
    """(unit, start, count) of the units that the alignment allows, then of the narrower ones that end the length."""
    size = min(transfer_alignment(facts, transfer), WORD)
    last_size = known_alignment(transfer.operands[2], size)
    length = low_word(b, transfer.operands[2], signed=False)
    runs: list[tuple[Type, Value, Value]] = [(integer(8 * size), from_bits(length.type, 0), _count(b, length, size))]
    if last_size < size:
        runs.append((integer(8 * last_size), b.and_(length, -size), _count(b, b.and_(length, size - 1), last_size)))
    return runs


def _memcpy(facts: FunctionFacts, b: Builder, copy: Instruction) -> Value:
    for unit, start, count in _runs(b, facts, copy):
        destination, source = [b.byte_pointer(end, start) for end in copy.operands[:2]]
        copy_units(b, unit, destination, source, count, _flags(copy))
    return DROP


def _may_overlap(x: Pointer, y: Pointer) -> bool:
    if any(object.is_aliasable for object in x.objects) and any(object.is_aliasable for object in y.objects):
        return True
    return any(object.has_memory and object in y.objects for object in x.objects)


def _memmove(facts: FunctionFacts, values: PointerValues, b: Builder, move: Instruction) -> Value:
    destination, source, length = move.operands[:3]
    to, start = facts.pointers[destination], facts.pointers[source]
    if not _may_overlap(to, start):
        return _memcpy(facts, b, move)
    size = known_alignment(length, min(transfer_alignment(facts, move), WORD))
    unit, count, flags = integer(8 * size), _count(b, low_word(b, length, signed=False), size), _flags(move)
    known = known_bits(count)
    if known is not None and known <= UNROLL_LIMIT:
        loaded = [b.load(unit, b.element_pointer(unit, source, index), flags=flags) for index in range(known)]
        for index, value in enumerate(loaded):
            b.store(value, b.element_pointer(unit, destination, index), flags=flags)
        return DROP
    if to.address is not None or start.address is not None:
        backward = b.compare("ugt", values.address(b, to), values.address(b, start))
    else:
        backward = b.compare("ugt", *[values.indexer.in_units(b, end.offset, 1) for end in (to, start)])
    copy_units(b, unit, destination, source, count, flags, backward)
    return DROP


def _fill_array(values: PointerValues, b: Builder, fill: Instruction, storage: ArrayStorage, size: int) -> Value:
    """With a constant byte, in the array's own unit. `size` is the array's if it is the invocation's own, else 0."""
    destination, byte, length = fill.operands[:3]
    unit, offset = storage.only_unit, values.pointers[destination].offset
    if known_bits(byte) == 0 and 0 < size == known_bits(length) and offset.divisor == 0:
        content = storage.variable.type.element
        whole = Instruction("store", VOID, [zero(content), storage.variable])
        whole.flags = _flags(fill)
        b.keep(whole)
        return DROP
    pattern = from_bits(unit, (known_bits(byte) or 0) * 0x0101010101010101)
    count = _count(b, low_word(b, length, signed=False), b.layout.size(unit))
    fill_units(b, destination, pattern, count, flags=_flags(fill))
    return DROP


def _memset(facts: FunctionFacts, values: PointerValues, b: Builder, fill: Instruction) -> Value:
    destination, byte = fill.operands[:2]
    if is_constant_fill(facts, fill):
        object = facts.pointers[destination].objects[0]
        storage = values.declarations.place(object)[0]
        if isinstance(storage, ArrayStorage) and b.layout.size(storage.only_unit) <= object.fill_granule:
            return _fill_array(values, b, fill, storage, object.size if object.kind == OWN else 0)
    for unit, start, count in _runs(b, facts, fill):
        fill_units(b, b.byte_pointer(destination, start), repeat_byte(b, byte, unit), count, flags=_flags(fill))
    return DROP


def transfer_rules(facts: FunctionFacts, values: PointerValues) -> dict[str, Rule]:
    return {
        "llvm.memcpy": partial(_memcpy, facts),
        "llvm.memmove": partial(_memmove, facts, values),
        "llvm.memset": partial(_memset, facts, values),
    }
