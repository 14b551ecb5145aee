"""Chooses the element types that memory is declared with. An access is one unit, several, or part of one."""

from __future__ import annotations

from typing import Final

from ...ir.datalayout import DataLayout
from ...ir.types import I32, I64, Type, integer, lanes
from ...legalize.access import alignment_at
from ...legalize.words.pairs import WORD_PAIR
from .objects import MAX_ALIGNMENT, WORKGROUP, Object

WORD: Final = 4


def natural_unit(layout: DataLayout, type: Type, alignment: int) -> Type:
    """The unit that suits one scalar or vector best. Only an access of the whole of it gives a vector."""
    # No array may have a stride of 12 for its vectors.
    is_whole = alignment >= layout.size(type) and layout.size(type).bit_count() == 1
    if is_whole and (type.bits >= 32 or not type.is_vector):
        return type
    size = layout.store_size(type)
    if type.bits < 32 and size % WORD == 0 and alignment >= WORD:
        return lanes(I32, size // WORD) if is_whole else I32
    return type.scalar if 8 * alignment >= type.bits else integer(8 * alignment)


def natural_units(layout: DataLayout, object: Object) -> list[tuple[Type, bool]]:
    """The natural unit of each plain access, and whether it is stored."""
    units: dict[tuple[Type, bool], None] = {}
    pending = list(object.accesses)[::-1]
    while pending:
        type, alignment, is_store = pending.pop()
        if type.kind not in ("array", "struct"):
            units[natural_unit(layout, type, alignment), is_store] = None
            continue
        # An array's second element has the least alignment of all.
        for index in range(type.count if type.kind == "struct" else min(type.count, 2)):
            pending.append((type.member(index), alignment_at(alignment, layout.offset(type, index)), is_store))
    return list(units)


def preferred(units: list[Type]) -> Type:
    """One of several types of one size. Integers come first, since a float need not keep the bits of a NaN."""
    return next((unit for unit in units if unit.scalar.is_int), units[0])


def _all_units(layout: DataLayout, object: Object) -> list[tuple[Type, bool]]:
    """As `natural_units`, with those of copies and fills."""
    # Pairs of words keep an array of size_t from needing 64-bit integers.
    units = [(WORD_PAIR if unit.scalar is I64 else unit, stored) for unit, stored in natural_units(layout, object)]
    if object.copy_granule:
        units.append((integer(8 * min(object.copy_granule, WORD)), True))
    widest = max([layout.size(unit) for unit, _ in units], default=MAX_ALIGNMENT + 1)
    if 0 < object.fill_granule < widest:
        units.append((integer(8 * min(object.fill_granule, WORD)), True))
    return units


def narrowest_store(layout: DataLayout, object: Object) -> int:
    """The bytes of the narrowest lane that a plain store writes."""
    return min([unit.bits // 8 for unit, stored in _all_units(layout, object) if stored], default=8)


def _atomic_unit(layout: DataLayout, object: Object) -> Type:
    """The atomics' own type if that can serve. Else an integer, on which the others are compare-and-swap loops."""
    first, *others = object.atomics
    if others or (first.is_float and 8 * narrowest_store(layout, object) < first.bits):
        return integer(max([32, *[type.bits for type in object.atomics]]))
    return first


def single_unit(layout: DataLayout, object: Object) -> Type:
    """The one element type of an object that cannot be declared twice, such as private and work-group memory."""
    if object.atomics:
        return _atomic_unit(layout, object)
    units = [unit for unit, _ in _all_units(layout, object)] or [I32]
    if len({(layout.store_size(unit), unit.is_vector) for unit in units}) == 1:
        return preferred(units)
    if all(unit.scalar is units[0].scalar and unit.scalar.is_float for unit in units):
        return units[0].scalar
    widths = [unit.bits // 8 for unit in units]
    if max(widths) < WORD:
        return integer(8 * min(widths))
    # Parts of a word can be shifted in and out, but an invocation must not rewrite its neighbours' bytes.
    return integer(8 * min(narrowest_store(layout, object), WORD)) if object.kind == WORKGROUP else I32
