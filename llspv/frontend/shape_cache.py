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

    def __init__(self, shape: Shape) -> None:
        self.bound_holes = shape.bound_holes
        self.shape = None if shape.bound_holes else shape


_entries: Final[dict[bytes, _Entry]] = CACHES.table()


class ShapeCache:
    """One module's view."""

    def __init__(self) -> None:
        self._bound: dict[tuple[_Entry, str], Shape] = {}

    def find(self, line: Line, scope: Scope) -> Shape:
        text = line.shape.getvalue()
        entry = _entries.get(text)
        if entry is not None:
            known = entry.shape or self._bound.get(_bound_key(entry, line))
            if known is not None:
                return known
        shape = parse_shape(text.decode("latin-1"), [line.word(index) for index in range(line.count)], scope)
        if entry is None and len(text) < _MAX_LENGTH:
            entry = _entries[text] = _Entry(shape)
        if entry is not None and entry.shape is None:
            self._bound[_bound_key(entry, line)] = shape
        return shape


def _bound_key(entry: _Entry, line: Line) -> tuple[_Entry, str]:
    return entry, MARK.join([line.word(hole) for hole in entry.bound_holes])
