"""Decorations and execution modes, which metadata spells with numbers, under their names."""

from __future__ import annotations

from collections.abc import Sequence

from ...diagnostics import Unsupported
from ...ir.types import Decoration
from ...ir.values import Symbol
from ...spirv import grammar


def name_of(kind: str, key: str | int, owner: Symbol | None) -> str:
    entry = grammar.find(kind, key)
    if entry is None:
        raise Unsupported(f"{key} is no {kind}", "see the SPIR-V specification", owner)
    return entry.name


def named(kind: str, listed: Sequence[Decoration], owner: Symbol) -> tuple[Decoration, ...]:
    return tuple([(name_of(kind, each[0], owner), *each[1:]) for each in listed])


def parameters(listed: Sequence[Decoration], name: str) -> Decoration | None:
    return next((each[1:] for each in listed if each[0] == name), None)


def literal(listed: Sequence[Decoration], name: str) -> int | None:
    found = parameters(listed, name)
    return found[0] if found and isinstance(found[0], int) else None
