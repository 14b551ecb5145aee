"""Joins objects that many pointers cannot tell apart. Otherwise each such access is a switch over all of them."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, rewrite
from ...ir.datalayout import round_up
from ...ir.types import FUNCTION, I8, Type, array, pointer, struct
from ...ir.values import Function, Instruction, Value, Variable
from .objects import OWN, Object
from .program_data import is_constant, joined_alignment

# Up to this many, a switch costs less than giving up each object's own element type.
_MOST_CANDIDATES: Final = 4


def _joinable(object: Object) -> Value | None:
    source = object.source if object.kind == OWN and object.content.spec_id < 0 else None
    return source if isinstance(source, Instruction) or (isinstance(source, Variable) and is_constant(source)) else None


def limit_candidates(objects: tuple[Object, ...], to_join: set[Value]) -> tuple[Object, ...]:
    """If there are too many allocas and constants, add them to `to_join` and leave out all but the first few."""
    if len(objects) <= _MOST_CANDIDATES:
        return objects
    sources = {object: source for object in objects if (source := _joinable(object)) is not None}
    surplus = set(list(sources)[_MOST_CANDIDATES:])
    if surplus:
        to_join.update(sources.values())
    return tuple([object for object in objects if object not in surplus])


def join_allocas(function: Function, allocas: list[Instruction]) -> None:
    layout = function.module.layout
    starts: dict[Value, int] = {}
    fields: list[Type] = []
    end = 0
    for alloca in allocas:
        starts[alloca] = round_up(end, joined_alignment(layout, alloca.source, alloca.align))
        fields += [array(I8, starts[alloca] - end), alloca.source]
        end = starts[alloca] + layout.size(alloca.source)
    whole = Instruction("alloca", pointer(FUNCTION), [])
    whole.source = struct(tuple(fields), packed=True)

    def member(b: Builder, alloca: Instruction) -> Value | None:
        return b.byte_pointer(whole, starts[alloca]) if alloca in starts else None

    function.blocks[0].instructions.insert(0, whole)
    rewrite(function, {"alloca": member})
