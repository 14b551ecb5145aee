"""Finds the parsed shape of a line. Shapes are shared by all modules, unless they name a type or a symbol."""

from __future__ import annotations

from typing import Final

from ..caches import CACHES
from .lines import MARK, Line
from .shapes import Shape, parse_shape
from .syntax import Scope

_MAX_LENGTH: Final = 400


class _Entry:
    """Of a shape that is bound to its module, only the holes that bind it are kept here."""

    def __init__(self, text: str, shape: Shape, following: _Entry | None) -> None:
        self.text = text.encode("latin-1")
        self.bound_holes = shape.bound_holes
        self.shape = None if shape.bound_holes else shape
        # The next entry with the same hash.
        self.following = following


# By `Line.key`.
_entries: Final[dict[int, _Entry]] = CACHES.table()


class ShapeCache:
    """One module's view."""

    def __init__(self) -> None:
        self._bound: dict[tuple[_Entry, str], Shape] = {}

    def find(self, line: Line, scope: Scope) -> Shape:
        entry = _entries.get(line.key)
        while entry is not None and not line.has_shape(entry.text):
            entry = entry.following
        if entry is not None:
            known = entry.shape or self._bound.get(_bound_key(entry, line))
            if known is not None:
                return known
        text = line.shape()
        shape = parse_shape(text, [line.word(index) for index in range(line.count)], scope)
        if entry is None and len(text) < _MAX_LENGTH:
            entry = _entries[line.key] = _Entry(text, shape, _entries.get(line.key))
        if entry is not None and entry.shape is None:
            self._bound[_bound_key(entry, line)] = shape
        return shape


def _bound_key(entry: _Entry, line: Line) -> tuple[_Entry, str]:
    return entry, MARK.join([line.word(hole) for hole in entry.bound_holes])
