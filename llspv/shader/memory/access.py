"""Loads and stores of any type and alignment, made of accesses to a storage's units."""

from __future__ import annotations

from typing import Final

from ...ir.builder import DROP, Builder
from ...ir.constants import constant, i32
from ...ir.scopes import RELAXED
from ...ir.types import I32, VOID, Type, integer, lanes
from ...ir.values import Instruction, Value
from ...legalize.access import alignment_at
from .offsets import Indexer, Offset
from .storage import Storage

_RELAXED: Final = i32(RELAXED)


class Place:
    """A position in a storage. `base` is the device address that `offset` counts from, if there is one."""

    __slots__ = ("base", "indexer", "offset", "storage", "wraps")

    def __init__(self, indexer: Indexer, storage: Storage, offset: Offset, wraps: bool, base: Value | None) -> None:
        self.indexer = indexer
        self.storage = storage
        self.offset = offset
        self.wraps = wraps
        self.base = base

    def plus(self, distance: int) -> Place:
        return Place(self.indexer, self.storage, self.offset.plus(distance), self.wraps, self.base)

    def elements(self, b: Builder, unit: Type, count: int, aligned: bool = True) -> list[Value]:
        """Pointers to `count` units, from the one that holds this position."""
        size = b.layout.size(unit)
        if self.base is not None:
            starts = [b.add(self.base, self.offset.constant + number * size) for number in range(count)]
            return [self.storage.element(b, unit, start if aligned else b.and_(start, -size)) for start in starts]
        first = self.indexer.in_units(b, self.offset, size)
        if self.wraps and size > 1:
            first = self.indexer.apply(b, "and", first, 0xFFFFFFFF // size)
        indices = [first, *[self.indexer.apply(b, "add", first, number) for number in range(1, count)]]
        return [self.storage.element(b, unit, index) for index in indices]

    def shift(self, b: Builder, unit: Type) -> Value:
        """How many bits into its unit this position is."""
        size = unit.bits // 8
        if self.base is not None:
            byte = b.and_(b.add(b.resize(self.base, I32), self.offset.constant), size - 1)
        else:
            byte = self.indexer.remainder(b, self.offset, size)
        return b.resize(b.shl(byte, 3), integer(unit.bits))


def _load(b: Builder, address: Value, flags: int) -> Value:
    unit = address.type.element
    load = Instruction("load", unit, [address])
    load.align, load.flags, load.location = b.layout.align(unit), flags, b.location
    return b.keep(load)


def _store(b: Builder, value: Value, address: Value, flags: int) -> None:
    store = Instruction("store", VOID, [value, address])
    store.align, store.flags, store.location = b.layout.align(value.type), flags, b.location
    b.keep(store)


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


def load(b: Builder, place: Place, type: Type, alignment: int, flags: int = 0) -> Value:
    if type.kind in ("array", "struct"):
        return _load_members(b, place, type, alignment, flags)
    alignment = min(alignment, place.storage.max_alignment)
    unit = place.storage.unit(type, alignment)
    count = _whole_units(b, type, alignment, unit)
    if count:
        pieces = [_load(b, address, flags) for address in place.elements(b, unit, count)]
        return b.bitcast(pieces[0] if count == 1 else b.construct(lanes(unit, count), pieces), type)
    parts = _parts(type, alignment)
    if parts.is_vector:
        return b.bitcast(_load_members(b, place, parts, alignment, flags), type)
    address, scope = place.elements(b, unit, 1, aligned=False)[0], place.storage.scope
    if scope and unit.is_int:
        # Others may be writing the rest of the unit.
        word = b.keep(Instruction("OpAtomicLoad", unit, [address, i32(scope), _RELAXED]))
        return extract(b, word, place.shift(b, unit), type)
    return extract(b, b.bitcast(_load(b, address, flags), integer(unit.bits)), place.shift(b, unit), type)


def extract(b: Builder, word: Value, shift: Value, type: Type) -> Value:
    return b.bitcast(b.resize(b.lshr(word, shift), integer(type.bits)), type)


def deposit(b: Builder, value: Value, shift: Value) -> tuple[Value, Value]:
    """For a unit of the type of `shift`: the mask of the bits that `value` leaves alone, and its own bits in place."""
    unit, width = shift.type, value.type.bits
    others = b.not_(b.shl(constant(unit, (1 << width) - 1), shift))
    return others, b.shl(b.resize(b.bitcast(value, integer(width)), unit), shift)


def _load_members(b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
    members: list[Value] = []
    for index in range(type.count):
        start = b.layout.offset(type, index)
        members.append(load(b, place.plus(start), type.member(index), alignment_at(alignment, start), flags))
    return b.construct(type, members)


def store(b: Builder, place: Place, value: Value, alignment: int, flags: int = 0) -> Value:
    type = value.type
    if type.kind in ("array", "struct"):
        return _store_members(b, place, value, alignment, flags)
    unit = place.storage.unit(type, alignment)
    count = _whole_units(b, type, alignment, unit)
    if count:
        pieces = [b.bitcast(value, unit)] if count == 1 else b.split(b.bitcast(value, lanes(unit, count)))
        for piece, address in zip(pieces, place.elements(b, unit, count), strict=True):
            _store(b, piece, address, flags)
        return DROP
    parts = _parts(type, alignment)
    if parts.is_vector:
        return _store_members(b, place, b.bitcast(value, parts), alignment, flags)
    _store_part(b, place, value, unit, flags)
    return DROP


def _store_members(b: Builder, place: Place, value: Value, alignment: int, flags: int) -> Value:
    for index, member in enumerate(b.split(value)):
        start = b.layout.offset(value.type, index)
        store(b, place.plus(start), member, alignment_at(alignment, start), flags)
    return DROP


def _store_part(b: Builder, place: Place, value: Value, unit: Type, flags: int) -> None:
    """Replace some bytes of an integer unit."""
    address, shift, scope = place.elements(b, unit, 1, aligned=False)[0], place.shift(b, unit), place.storage.scope
    others, bits = deposit(b, value, shift)
    if not scope:
        _store(b, b.or_(b.and_(_load(b, address, flags), others), bits), address, flags)
        return
    # Clear only the bits that end up clear, so that many writers of one value never show a reader another.
    b.keep(Instruction("OpAtomicAnd", unit, [address, i32(scope), _RELAXED, b.or_(others, bits)]))
    b.keep(Instruction("OpAtomicOr", unit, [address, i32(scope), _RELAXED, bits]))
