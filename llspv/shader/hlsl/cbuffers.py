"""The members of a cbuffer, at the offsets that the padding in its type stands for.

clang 22 pads a cbuffer as if three floats took 12 bytes, as they do on the host, but indexes it under a data layout in
which they take 16. So `float3 a[2]` has the stride 20 in the IR, and 16 in the buffer. Each offset is mapped here.
"""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.datalayout import DataLayout, round_up
from ...ir.types import VOID, Type, array
from ...ir.values import Value
from .descriptors import BufferRoot, is_padding
from .places import Offset, Place, Root, either

ROW: Final = 16


def _as_array(type: Type) -> Type:
    """An array of padded elements is spelled `{[N x {T, padding}], T}`, since its last has no padding."""
    rows = type.fields[0] if type.kind == "struct" and type.count == 2 else VOID
    if rows.kind == "array" and rows.element.fields[:1] == type.fields[1:] and is_padding(rows.element.fields[-1]):
        return array(rows.element, rows.count + 1)
    return type


def host_size(layout: DataLayout, type: Type) -> int:
    """Up to the end of its last number."""
    type = _as_array(type)
    if type.kind == "array":
        size = host_size(layout, type.element)
        return round_up(size, ROW) * max(type.count - 1, 0) + size
    if type.kind != "struct":
        return layout.store_size(type)
    ends = [offset + host_size(layout, type.fields[index]) for index, offset in host_offsets(layout, type).items()]
    return max(ends, default=0)


def host_offsets(layout: DataLayout, type: Type) -> dict[int, int]:
    """By field, leaving out the padding. Padding beyond what aligns a member comes from `packoffset`."""
    offsets: dict[int, int] = {}
    stated = stated_end = end = 0
    for index, field in enumerate(type.fields):
        if is_padding(field):
            stated += layout.size(field)
            continue
        is_aggregate = field.kind in ("array", "struct")
        align = ROW if is_aggregate else min(layout.align(field), ROW)
        is_natural = end != stated_end and stated == round_up(stated_end, align)
        offsets[index] = round_up(end, align) if is_natural else stated
        end = offsets[index] + host_size(layout, field)
        stated = stated_end = stated + layout.store_size(field)
    return offsets


def _on_host(b: Builder, type: Type, offset: Offset) -> Offset:
    type = _as_array(type)
    if type.kind == "array":
        element, rest = offset.divide(b, b.layout.size(type.element))
        return _on_host(b, type.element, rest).indexed(b, element, round_up(host_size(b.layout, type.element), ROW))
    if type.kind != "struct":
        return offset
    found: Offset | None = None
    for index, start_on_host in host_offsets(b.layout, type).items():
        start = b.layout.offset(type, index)
        if found is not None and not offset.terms and offset.constant < start:
            break
        member = _on_host(b, type.fields[index], offset.plus(-start)).plus(start_on_host)
        if found is not None and offset.terms:
            member = either(b, b.compare("uge", offset.value(b), start), member, found)
        found = member
    return found or offset


def _is_in_padding(layout: DataLayout, type: Type, offset: int) -> bool:
    while type.kind in ("array", "struct") and 0 <= offset < layout.size(type):
        if type.kind == "array":
            type, offset = type.element, offset % layout.size(type.element)
        else:
            index = sum([layout.offset(type, later) <= offset for later in range(1, type.count)])
            type, offset = type.fields[index], offset - layout.offset(type, index)
    return is_padding(type)


class MemberRoot(Root):
    def __init__(self, name: str, content: Type, buffer: BufferRoot, start: int) -> None:
        super().__init__(name, VOID)
        self.content = content
        self.buffer = buffer
        self.start = start
        self.owner = buffer

    def load(self, b: Builder, place: Place, type: Type) -> Value:
        if type.kind in ("array", "struct"):
            parts = [place.moved(place.type, place.offset.plus(b.layout.offset(type, at))) for at in range(type.count)]
            return b.construct(type, [self.load(b, part, type.member(at)) for at, part in enumerate(parts)])
        if _is_in_padding(b.layout, self.content, place.offset.constant):
            raise Unsupported(
                f"the padding in '{self.name}' is read: clang 22 misplaces the members of a padded struct in a cbuffer",
                "order or pad the struct's members so that no gap is left between them",
            )
        offset = _on_host(b, self.content, place.offset).plus(self.start)
        return self.buffer.load(b, place.moved(place.type, offset), type)
