"""Loads and stores of any type and alignment, made of accesses to the units that memory is declared with."""

from __future__ import annotations

from typing import Final

from ...ir.builder import DROP, Builder
from ...ir.constants import Undef, constant, i32
from ...ir.scopes import RELAXED
from ...ir.types import I32, VOID, Type, integer, lanes
from ...ir.values import Instruction, Value
from ...legalize.access import alignment_at
from .objects import MAX_ALIGNMENT
from .offsets import ORIGIN, START, Indexer, Offset
from .units import WORD

NO_ORDER: Final = i32(RELAXED)


class Place:
    """A position in a storage."""

    __slots__ = ("base", "coordinates", "indexer", "offset", "storage", "wraps")

    def __init__(self, indexer: Indexer, storage: Storage, offset: Offset) -> None:
        self.indexer = indexer
        self.storage = storage
        self.offset = offset
        # Whether the offset is right only modulo 2^32.
        self.wraps = False
        # The device address that the offset counts from, if there is one.
        self.base: Value | None = None
        self.coordinates = ORIGIN

    def moved(self, storage: Storage, offset: Offset) -> Place:
        place = Place(self.indexer, storage, offset)
        place.wraps, place.base, place.coordinates = self.wraps, self.base, self.coordinates
        return place

    def plus(self, distance: int) -> Place:
        return self.moved(self.storage, self.offset.plus(distance))

    def index(self, b: Builder, size: int, number: int = 0) -> Value:
        """Of the unit of that size that holds this position, or of the one `number` units on."""
        first = self.indexer.in_units(b, self.offset, size)
        if self.wraps and size > 1:
            first = self.indexer.apply(b, "and", first, 0xFFFFFFFF // size)
        return self.indexer.apply(b, "add", first, number) if number else first

    def within(self, b: Builder, unit: Type) -> tuple[Value, Value]:
        """A pointer to the scalar unit that holds this position, and how many bits into it the position is."""
        size, start = unit.bits // 8, self
        if self.base is None:
            byte = self.indexer.remainder(b, self.offset, size)
        else:
            address, start = b.add(self.base, self.offset.constant), self.moved(self.storage, START)
            byte, start.base = b.and_(b.resize(address, I32), size - 1), b.and_(address, -size)
        return self.storage.pointer_to(b, start, unit), b.resize(b.shl(byte, 3), integer(unit.bits))


class Storage:
    """The SPIR-V variables behind an object. Most are arrays of units, and say only which units and where."""

    def __init__(self) -> None:
        # The scope of the invocations that may write parts of one unit at the same time; 0 if there are none.
        self.scope = 0
        self.has_atomics = True
        self.max_alignment = MAX_ALIGNMENT
        # The bytes of the smallest unit that its accesses are expected to use.
        self.smallest_unit = WORD
        # The unit of all accesses, where the memory cannot be declared once for each; else void.
        self.only_unit = VOID

    def unit(self, type: Type, alignment: int) -> Type:
        """The unit through which to access a scalar or vector."""
        return self.only_unit

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        """A pointer to the unit at `place`, or to the one `number` units on."""
        raise NotImplementedError

    def load(self, b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
        """Of a scalar or vector: whole units, lane by lane, or part of one unit."""
        alignment = min(alignment, self.max_alignment)
        unit = self.unit(type, alignment)
        count = _whole_units(b, type, alignment, unit)
        if count:
            addresses = [self.pointer_to(b, place, unit, number) for number in range(count)]
            pieces = [load_unit(b, address, flags) for address in addresses]
            return b.bitcast(pieces[0] if count == 1 else b.construct(lanes(unit, count), pieces), type)
        parts = _parts(type, alignment)
        if parts.is_vector:
            return b.bitcast(load_members(b, place, parts, alignment, flags), type)
        address, shift = place.within(b, unit)
        if self.scope and unit.is_int:
            # Others may be writing the rest of the unit.
            word = b.keep(Instruction("OpAtomicLoad", unit, [address, i32(self.scope), NO_ORDER]))
            return extract(b, word, shift, type)
        return extract(b, b.bitcast(load_unit(b, address, flags), shift.type), shift, type)

    def store(self, b: Builder, place: Place, value: Value, alignment: int, flags: int) -> None:
        unit = self.unit(value.type, alignment)
        count = _whole_units(b, value.type, alignment, unit)
        parts = _parts(value.type, alignment)
        if count:
            pieces = [b.bitcast(value, unit)] if count == 1 else b.split(b.bitcast(value, lanes(unit, count)))
            for number, piece in enumerate(pieces):
                store_unit(b, piece, self.pointer_to(b, place, unit, number), flags)
        elif parts.is_vector:
            store_members(b, place, b.bitcast(value, parts), alignment, flags)
        else:
            self._store_part(b, place, value, unit, flags)

    def _store_part(self, b: Builder, place: Place, value: Value, unit: Type, flags: int) -> None:
        address, shift = place.within(b, unit)
        others, bits = deposit(b, value, shift)
        if not self.scope:
            old = b.bitcast(load_unit(b, address, flags), shift.type)
            store_unit(b, b.bitcast(b.or_(b.and_(old, others), bits), unit), address, flags)
            return
        # Clear only the bits that end up clear, so that many writers of one value never show a reader another.
        b.keep(Instruction("OpAtomicAnd", unit, [address, i32(self.scope), NO_ORDER, b.or_(others, bits)]))
        b.keep(Instruction("OpAtomicOr", unit, [address, i32(self.scope), NO_ORDER, bits]))


class NoStorage(Storage):
    """Stands for an invocation's own memory that nothing reads."""

    def load(self, b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
        return Undef(type)

    def store(self, b: Builder, place: Place, value: Value, alignment: int, flags: int) -> None:
        pass


def load(b: Builder, place: Place, type: Type, alignment: int, flags: int = 0) -> Value:
    if type.kind in ("array", "struct"):
        return load_members(b, place, type, alignment, flags)
    return place.storage.load(b, place, type, alignment, flags)


def store(b: Builder, place: Place, value: Value, alignment: int, flags: int = 0) -> Value:
    if value.type.kind in ("array", "struct"):
        store_members(b, place, value, alignment, flags)
    else:
        place.storage.store(b, place, value, alignment, flags)
    return DROP


def load_members(b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
    members: list[Value] = []
    for index in range(type.count):
        start = b.layout.offset(type, index)
        members.append(load(b, place.plus(start), type.member(index), alignment_at(alignment, start), flags))
    return b.construct(type, members)


def store_members(b: Builder, place: Place, value: Value, alignment: int, flags: int) -> Value:
    for index, member in enumerate(b.split(value)):
        start = b.layout.offset(value.type, index)
        store(b, place.plus(start), member, alignment_at(alignment, start), flags)
    return DROP


def load_unit(b: Builder, address: Value, flags: int = 0) -> Value:
    unit = address.type.element
    made = Instruction("load", unit, [address])
    made.align, made.flags, made.location = b.layout.align(unit), flags, b.location
    return b.keep(made)


def store_unit(b: Builder, value: Value, address: Value, flags: int = 0) -> Value:
    made = Instruction("store", VOID, [value, address])
    made.align, made.flags, made.location = b.layout.align(value.type), flags, b.location
    return b.keep(made)


def extract(b: Builder, word: Value, shift: Value, type: Type) -> Value:
    return b.bitcast(b.resize(b.lshr(word, shift), integer(type.bits)), type)


def deposit(b: Builder, value: Value, shift: Value) -> tuple[Value, Value]:
    """For a unit of the type of `shift`: the mask of the bits that `value` leaves alone, and its own bits in place."""
    unit, width = shift.type, value.type.bits
    others = b.not_(b.shl(constant(unit, (1 << width) - 1), shift))
    return others, b.shl(b.resize(b.bitcast(value, integer(width)), unit), shift)


def _whole_units(b: Builder, type: Type, alignment: int, unit: Type) -> int:
    """How many units a value is, if it is at most a vector's worth of whole ones; else 0."""
    if unit is type:
        return 1 if alignment >= b.layout.size(unit) else 0
    count, rest = divmod(type.bits * type.count, unit.bits * unit.count)
    return count if rest == 0 and count <= (1 if unit.is_vector else 4) and alignment >= b.layout.size(unit) else 0


def _parts(type: Type, alignment: int) -> Type:
    """A vector with the bits of `type`, whose lanes are easier to access; the scalar itself if it is aligned."""
    size = type.bits // 8
    if type.is_vector:
        return type
    if size == 8:
        return lanes(I32, 2)
    return type if alignment >= size else lanes(integer(8 * alignment), size // alignment)
