"""The members of a cbuffer, at the offsets that the padding in its type stands for.

clang 22 pads a cbuffer as if three floats took 12 bytes, as they do on the host, but indexes it under a data layout in
which they take 16. So `float3 a[2]` has the stride 20 in the IR, and 16 in the buffer. Each offset is mapped here.
From clang 23 on the two agree.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Scalar
from ...ir.datalayout import DataLayout, round_up
from ...ir.types import VOID, Type, array
from ...ir.values import Value
from ...legalize.access import alignment_at
from ..memory.access import Place, Storage
from ..memory.declarations import Declarations
from ..memory.offsets import Indexer, Offset
from .descriptors import BufferRoot
from .roots import Root

ROW: Final = 16


def _is_padding(type: Type) -> bool:
    return type.name == "spirv.Padding"


def _is_dense(array: Type) -> bool:
    """A matrix is an array of scalars with no padding. A real one has padding, or only one element."""
    return array.element.is_int or array.element.is_float


def _as_array(type: Type) -> Type:
    """An array of padded elements is spelled `{[N x {T, padding}], T}`, since its last has no padding."""
    rows = type.fields[0] if type.kind == "struct" and type.count == 2 else VOID
    if rows.kind == "array" and rows.element.fields[:1] == type.fields[1:] and _is_padding(rows.element.fields[-1]):
        return array(rows.element, rows.count + 1)
    return type


def host_size(layout: DataLayout, type: Type) -> int:
    """Up to the end of its last number."""
    type = _as_array(type)
    if type.kind == "array" and not _is_dense(type):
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
        if _is_padding(field):
            stated += layout.size(field)
            continue
        is_aggregate = field.kind in ("array", "struct")
        align = ROW if is_aggregate else min(layout.align(field), ROW)
        is_natural = end != stated_end and stated == round_up(stated_end, align)
        offsets[index] = round_up(end, align) if is_natural else stated
        end = offsets[index] + host_size(layout, field)
        stated = stated_end = stated + layout.store_size(field)
    return offsets


def _on_host(b: Builder, indexer: Indexer, type: Type, offset: Offset) -> Offset:
    type = _as_array(type)
    if type.kind == "array" and not _is_dense(type):
        element, rest = indexer.divide(b, offset, b.layout.size(type.element))
        start, stride = _on_host(b, indexer, type.element, rest), round_up(host_size(b.layout, type.element), ROW)
        if isinstance(element, Scalar):
            return start.plus(element.signed * stride)
        return indexer.advance(b, start, 0, [(element, stride)])
    if type.kind != "struct":
        return offset
    found: Offset | None = None
    for index, start_on_host in host_offsets(b.layout, type).items():
        first = b.layout.offset(type, index)
        if found is not None and offset.index is None and offset.constant < first:
            break
        member = _on_host(b, indexer, type.fields[index], offset.plus(-first)).plus(start_on_host)
        if found is not None and offset.index is not None:
            step, is_there = gcd(member.divisor, found.divisor), b.compare("uge", indexer.in_units(b, offset, 1), first)
            member = Offset(b.select(is_there, *[indexer.in_units(b, x, step) for x in (member, found)]), step, 0)
        found = member
    return found or offset


def _follows_gap(layout: DataLayout, type: Type, offset: int) -> bool:
    """Whether it is in, or after, padding between the members of a struct."""
    while type.kind in ("array", "struct") and 0 <= offset < layout.size(type):
        type = _as_array(type)
        if type.kind == "array":
            type, offset = type.element, offset % layout.size(type.element)
            continue
        index = layout.member_at(type, offset)
        if any(_is_padding(field) for field in type.fields[: min(index + 1, type.count - 1)]):
            return True
        type, offset = type.fields[index], offset - layout.offset(type, index)
    return False


def _has_odd_matrix(type: Type) -> bool:
    """The IR does not give a matrix's shape, so only one of 16 numbers is sure to have four rows."""
    if type.kind != "array":
        return any(_has_odd_matrix(field) for field in type.fields)
    return type.count not in (1, 16) if _is_dense(type) else _has_odd_matrix(type.element)


class MemberRoot(Root):
    def __init__(self, name: str, content: Type, buffer: BufferRoot, start: int) -> None:
        super().__init__(name, VOID)
        self.content = content
        self.start = start
        self.owner = buffer

    def declare(self, declarations: Declarations, coherent: bool) -> None:
        self.refuse_writes("cbuffer member")
        if not declarations.layout.packs_vectors and _has_odd_matrix(self.content):
            message = f"clang 22 leaves no padding between the columns of the matrix in '{self.name}'"
            remedy = "HLSL starts each column on 16 bytes: unless they fill those, use clang 23 or an array of vectors"
            declarations.module.warnings.append(Unsupported(message, remedy))
        declarations.places[self] = (_MemberStorage(self, declarations.places[self.owner][0]), 0)


class _MemberStorage(Storage):
    def __init__(self, root: MemberRoot, buffer: Storage) -> None:
        super().__init__()
        self.has_atomics = False
        self.root = root
        self.buffer = buffer

    def load(self, b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
        root, offset = self.root, place.offset
        if not b.layout.packs_vectors:
            if _follows_gap(b.layout, root.content, offset.constant):
                message = f"'{root.name}' is read past a gap between its members, which clang 22 misplaces in a cbuffer"
                raise Unsupported(message, "pad the struct with members until it has no gap, or use clang 23")
            offset = _on_host(b, place.indexer, root.content, offset)
        offset = offset.plus(root.start)
        alignment = max(alignment_at(ROW, offset.divisor), min(alignment, type.bits // 8))
        return self.buffer.load(b, place.moved(self.buffer, offset), type, alignment, flags)
