"""Source files, and their text. That comes from the IR alone: no file that the IR names is ever opened."""

from __future__ import annotations

import posixpath
import re
from typing import Final

from ..frontend.syntax import string_bytes
from .encoding import LONGEST_STRING, SOURCE, SOURCE_CONTINUED, Encoder
from .nodes import Node

# This first line only gives a name to the text that follows it.
_NAMING: Final = re.compile(rb'\A#line 1 ".*"\r?\n')
_RENUMBERING: Final = re.compile(rb"^[ \t]*#[ \t]*(?:line\b|\d)", re.MULTILINE)


class Source:
    def __init__(self, result: int) -> None:
        self.id = result
        # As LLVM prints it; empty if the IR has none.
        self.quoted_text = ""
        # The last column that is named on each line of code. A header that only gives types has none.
        self.columns: dict[int, int] = {}

    def note(self, line: int, column: int) -> None:
        self.columns[line] = max(self.columns.get(line, 0), column)

    def text(self) -> str:
        """Empty unless it is the text that the lines count: clang embeds what it read, whatever `#line` says."""
        data = _NAMING.sub(b"", string_bytes(self.quoted_text)) if self.columns else b""
        lines = data.split(b"\n")
        fits = all(line <= len(lines) and column <= len(lines[line - 1]) + 1 for line, column in self.columns.items())
        return data.decode(errors="surrogateescape") if fits and not _RENUMBERING.search(data) else ""


class Sources:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._by_path: dict[str, Source] = {}
        self._by_node: dict[Node, Source] = {}

    def of(self, owner: Node) -> Source:
        """The file of a scope, type or variable."""
        found = self._by_node.get(owner)
        if found is None:
            file = owner.link("file")
            found = self._by_node[owner] = self._named("<unknown>") if file is None else self._file(file)
        return found

    def _file(self, file: Node) -> Source:
        found = self._by_node.get(file)
        if found is None:
            name = file.text("filename") or "<unknown>"
            # A Windows path with a drive is absolute too.
            path = name if name[1:3] in (":\\", ":/") else posixpath.join(file.text("directory"), name)
            found = self._by_node[file] = self._named(posixpath.normpath(path))
            found.quoted_text = found.quoted_text or file.field("source")
        return found

    def _named(self, path: str) -> Source:
        if path not in self._by_path:
            self._by_path[path] = Source(self.encoder.output.new_id())
        return self._by_path[path]

    def words(self) -> list[int]:
        encoder = self.encoder
        words: list[int] = []
        for path, source in self._by_path.items():
            text = source.text() if encoder.nonsemantic else ""
            parts = [encoder.string(text[at : at + LONGEST_STRING]) for at in range(0, len(text), LONGEST_STRING)]
            words += encoder.instruction(SOURCE, [encoder.string(path), *parts[:1]], source.id)
            for part in parts[1:]:
                words += encoder.instruction(SOURCE_CONTINUED, [part], encoder.output.new_id())
        return words
