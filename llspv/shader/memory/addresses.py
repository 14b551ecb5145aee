"""Pointers as numbers: the object's tag in the high bits, plus the offset. Null is zero."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Scalar, from_bits, i32
from ...ir.types import I32, I64, Type
from ...ir.values import Instruction, Value
from ...legalize.words.pairs import WORD_PAIR
from .objects import Object
from .offsets import Offset, offset_of
from .points_to import PointsTo

# The last sixteenth of the 32-bit offsets lie before the object, where a loop that counts down may end.
MARGIN: Final = 1 << 28
# Beside device addresses, tags start here: no device maps the addresses that have this high word.
FIRST_TAG_BESIDE_ADDRESSES: Final = 0x7F000000


class Addresses:
    def __init__(self, analysis: PointsTo) -> None:
        self.pointer_bits = analysis.module.layout.pointer_bits
        self._first_tag = first = FIRST_TAG_BESIDE_ADDRESSES if analysis.target.buffer_addresses else 0
        shared = analysis.data.objects
        groups = [facts.objects for facts in analysis.functions if facts.function.execution_model]
        # Exposed objects take the lowest tags, which leaves a 32-bit address the most bits for its offset.
        last_exposed = _assign_tags(groups, True, _assign_tags([shared], True, first))
        last = _assign_tags(groups, False, _assign_tags([shared], False, last_exposed))
        # Other functions expose nothing, but may mix their own objects with a kernel's.
        _assign_tags([each.objects for each in analysis.functions if not each.function.execution_model], False, last)
        self.offset_bits = 32 - max(last_exposed - first, 1).bit_length()
        # How far before its object an address may point, and so how large the object may be.
        self.margin = 1 << (self.offset_bits - 4) if self.pointer_bits == 32 else MARGIN
        self.max_size = 15 * self.margin
        if self.pointer_bits == 32:
            for object in [*shared, *[object for group in groups for object in group]]:
                if object.exposed and object.size >= self.max_size:
                    message = f"a 32-bit address cannot span an object of {object.size} bytes among so many others"
                    raise Unsupported(message, "compile for spir64", object.source)

    def number(self, object: Object, offset: int) -> int:
        return (object.tag << (32 if self.pointer_bits == 64 else self.offset_bits)) + offset

    def encode(self, b: Builder, tag: Value, offset: Value, type: Type) -> Value:
        if type is I32:
            return b.add(b.shl(tag, self.offset_bits), offset)
        if isinstance(tag, Scalar) and isinstance(offset, Scalar):
            return from_bits(I64, (tag.bits << 32) + (offset.bits + MARGIN) % (1 << 32) - MARGIN)
        return b.bitcast(b.construct(WORD_PAIR, [offset, b.sub(tag, _is_before(b, offset))]), I64)

    def decode(self, b: Builder, address: Value) -> tuple[Value, Offset]:
        if address.type is I32:
            tag = b.lshr(b.add(address, self.margin), self.offset_bits)
            offset = offset_of(b.sub(address, b.shl(tag, self.offset_bits)), 1)
            # A short address has room only for the tag's low bits.
            return b.select(b.compare("eq", tag, 0), 0, b.add(tag, self._first_tag)) if self._first_tag else tag, offset
        low, high = split_words(b, address)
        return b.add(high, _is_before(b, low)), offset_of(low, 1)


def _is_before(b: Builder, offset: Value) -> Value:
    """1 if it is an offset in the margin before an object, else 0."""
    if isinstance(offset, Scalar):
        return i32(-MARGIN <= offset.signed < 0)
    return b.select(b.compare("uge", offset, -MARGIN), i32(1), 0)


def split_words(b: Builder, value: Value) -> list[Value]:
    """The low and the high word of a 64-bit integer."""
    if isinstance(value, Scalar):
        return [i32(value.bits), i32(value.bits >> 32)]
    if isinstance(value, Instruction) and value.op == "bitcast" and value.operands[0].type is WORD_PAIR:
        return b.split(value.operands[0])
    return b.split(b.bitcast(value, WORD_PAIR))


def _assign_tags(groups: list[list[Object]], exposed: bool, last: int) -> int:
    """Number each group's objects anew after `last`. Gives the greatest tag."""
    greatest = last
    for group in groups:
        for tag, object in enumerate([each for each in group if each.exposed == exposed], last + 1):
            object.tag, greatest = tag, max(greatest, tag)
    return greatest
