"""Finds the parsed shape of a line. Shapes are shared by all modules, unless they name a type or a symbol."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from .lines import MARK, Line
from .shapes import Shape, parse_shape
from .syntax import Scope

if TYPE_CHECKING:
    from mypy_extensions import i64

_BUCKETS: Final = 1 << 12
_MAX_ENTRIES: Final = 20_000
_MAX_LENGTH: Final = 400


class _Entry:
    """Of a shape that is bound to its module, only the holes that bind it are kept here."""

    def __init__(self, key: i64, text: bytes, shape: Shape, following: _Entry | None) -> None:
        self.key = key
        self.text = text
        self.bound_holes = shape.bound_holes
        self.shape = None if shape.bound_holes else shape
        self.following = following


class _Table:
    """A dict would need an object for each line's key."""

    def __init__(self) -> None:
        self.buckets: list[_Entry | None] = [None] * _BUCKETS
        self.size = 0

    def find(self, line: Line) -> _Entry | None:
        entry = self.buckets[line.key & (_BUCKETS - 1)]
        while entry is not None and not (entry.key == line.key and line.has_shape(entry.text)):
            entry = entry.following
        return entry

    def add(self, key: i64, text: str, shape: Shape) -> _Entry:
        if self.size == _MAX_ENTRIES:
            self.buckets, self.size = [None] * _BUCKETS, 0
        self.size += 1
        bucket = key & (_BUCKETS - 1)
        entry = self.buckets[bucket] = _Entry(key, text.encode("latin-1"), shape, self.buckets[bucket])
        return entry


_shared: Final = _Table()


class ShapeCache:
    """One module's view."""

    def __init__(self) -> None:
        self._bound: dict[tuple[_Entry, str], Shape] = {}

    def find(self, line: Line, scope: Scope) -> Shape:
        entry = _shared.find(line)
        if entry is not None:
            known = entry.shape or self._bound.get(_bound_key(entry, line))
            if known is not None:
                return known
        text = line.shape()
        shape = parse_shape(text, [line.word(index) for index in range(line.count)], scope)
        if entry is None and len(text) < _MAX_LENGTH:
            entry = _shared.add(line.key, text, shape)
        if entry is not None and entry.shape is None:
            self._bound[_bound_key(entry, line)] = shape
        return shape


def _bound_key(entry: _Entry, line: Line) -> tuple[_Entry, str]:
    return entry, MARK.join([line.word(hole) for hole in entry.bound_holes])
