"""Joins objects that many pointers cannot tell apart. Otherwise each such access is a switch over all of them."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, rewrite
from ...ir.datalayout import round_up
from ...ir.types import FUNCTION, I8, Type, array, pointer, struct
from ...ir.values import Function, Instruction, Value
from .objects import OWN
from .survey import Survey

# Up to this many, a switch costs less than giving up each object's own element type.
_MOST_CANDIDATES: Final = 4


def crowded_sources(survey: Survey) -> list[Value]:
    """The allocas and variables that some use of a pointer has to choose among, if there are too many."""
    crowded: dict[Value, None] = {}
    for use in survey.uses:
        for operand in use.operands:
            found = survey.pointers.get(operand)
            if found is not None and len(found.objects) > _MOST_CANDIDATES:
                sources = [each.source for each in found.objects if each.kind == OWN and each.source is not None]
                if len(sources) > _MOST_CANDIDATES:
                    crowded.update(dict.fromkeys(sources))
    return list(crowded)


def join_allocas(function: Function, allocas: list[Instruction]) -> None:
    layout = function.module.layout
    starts: dict[Value, int] = {}
    fields: list[Type] = []
    end = 0
    for alloca in allocas:
        starts[alloca] = round_up(end, max(alloca.align, layout.align(alloca.source)))
        fields += [array(I8, starts[alloca] - end), alloca.source]
        end = starts[alloca] + layout.size(alloca.source)
    whole = Instruction("alloca", pointer(FUNCTION), [])
    whole.source = struct(tuple(fields), packed=True)

    def member(b: Builder, alloca: Instruction) -> Value | None:
        return b.byte_pointer(whole, starts[alloca]) if alloca in starts else None

    function.blocks[0].instructions.insert(0, whole)
    rewrite(function, {"alloca": member})
