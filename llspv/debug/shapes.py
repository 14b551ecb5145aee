"""Matches a shader's values to the source's types. A shader has no bytes: debuggers go by members and lanes."""

from __future__ import annotations

from math import prod
from typing import Final

from ..ir.types import BOOL, Type
from ..options import MAX_NESTING
from .nodes import Node, bare, dimensions, members, size_in_bits

_ARRAY: Final = "DW_TAG_array_type"


def holds(type: Type, source: Node | None) -> bool:
    """Whether a value of that type reads as the source's type, element by element."""
    source = bare(source)
    if source is None:
        return False
    if type.kind == "array" or type.is_vector:
        counts = dimensions(source) if source.tag == _ARRAY else []
        # clang moves three lanes as four.
        is_as_long = counts == [type.count] or (type.is_vector and (counts, type.count) == ([3], 4))
        return is_as_long and holds(type.element, source.link("baseType"))
    if source.kind != "DIBasicType" and source.tag != "DW_TAG_enumeration_type":
        return False
    encoding = source.field("encoding")
    if type is BOOL:
        return encoding == "DW_ATE_boolean"
    return type.bits == source.number("size") and (type.is_float if encoding == "DW_ATE_float" else type.is_int)


def indexes(source: Node | None, offset: int, type: Type) -> list[int] | None:
    """The members and elements that lead to a value of that type, `offset` bits into the source's type."""
    path: list[int] = []
    for _ in range(MAX_NESTING):
        source = bare(source)
        if source is None or (offset == 0 and holds(type, source)):
            return None if source is None else path
        if source.tag == _ARRAY:
            counts, source = dimensions(source), source.link("baseType")
            for at, count in enumerate(counts):
                index, offset = divmod(offset, max(prod(counts[at + 1 :]) * size_in_bits(source), 1))
                if index >= count:
                    return None
                path.append(index)
        else:
            # Of a union, one member would get the value and the others stay stale.
            parts = [] if source.tag == "DW_TAG_union_type" else members(source)
            inside = [at for at, part in enumerate(parts) if 0 <= offset - part.number("offset") < _size(part)]
            if not inside:
                return None
            path.append(inside[-1])
            offset, source = offset - parts[inside[-1]].number("offset"), parts[inside[-1]].link("baseType")
    return None


def _size(member: Node) -> int:
    return member.number("size") or size_in_bits(member.link("baseType"))
