"""The one owner of what a process remembers between translations. Nothing in it belongs to a module or a function."""

from __future__ import annotations

from typing import Any, Final


class Caches:
    """Dropping them changes no result: it only costs the time to fill them again."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._tables: list[dict[Any, Any]] = []

    def table(self) -> dict[Any, Any]:
        """A new, empty table, for a module to keep in a global."""
        self._tables.append({})
        return self._tables[-1]

    def size(self) -> int:
        return sum([len(table) for table in self._tables])

    def drop(self) -> None:
        for table in self._tables:
            table.clear()

    def trim(self) -> None:
        """Keeps the memory of a process that lives long flat."""
        if self.size() > self.limit:
            self.drop()


CACHES: Final = Caches(limit=40_000)
