"""Makes one module of several that import nothing, and so have only types, constants and built-ins in common."""

from __future__ import annotations

import struct
from typing import Final

from mypy_extensions import i64

from . import grammar
from .decoding import Decoder
from .encoding import MAGIC, MAX_BOUND
from .errors import BuildError
from .grammar import Entry, Kind
from .module import GLOBALS, LISTS_ALL_GLOBALS, SECTIONS
from .packed import PackedWords

_HEAD: Final = ("OpCapability", "OpExtension", "OpExtInstImport", "OpMemoryModel", "OpEntryPoint")
_SECTIONS: Final = {name: index - len(_HEAD) for index, name in enumerate(_HEAD)} | SECTIONS
_INPUT: Final = 1
_IMPORT: Final = 1


class Joiner:
    """Its methods raise BuildError for modules that cannot be joined by renumbering alone."""

    def __init__(self) -> None:
        self.bound = 1
        # Each is an ordered set, so what several parts say is said once.
        self.sections: dict[int, dict[bytes, None]] = {}
        self.functions = PackedWords()
        # The id of each type, constant and built-in, by its words and its decorations.
        self.shared: dict[tuple[bytes, frozenset[bytes]], int] = {}
        # A type that parts have in common keeps its first name.
        self.named: set[int] = set()
        self._versions: set[grammar.Version] = set()

    def add(self, binary: bytes) -> None:
        part = _Part(binary, self)
        self._versions.add(part.version)
        if len(self._versions) > 1 and max(self._versions) >= LISTS_ALL_GLOBALS:
            raise BuildError("the modules' versions have different rules")
        if self.bound > MAX_BOUND:
            raise BuildError("the modules have too many ids")
        part.add()

    def to_bytes(self) -> bytes:
        major, minor = max(self._versions)
        header = struct.pack("<5I", MAGIC, major << 16 | minor << 8, 0, self.bound, 0)
        instructions = [each for _, section in sorted(self.sections.items()) for each in section]
        return b"".join([header, *instructions, self.functions.to_bytes()])


class _Part(Decoder):
    def __init__(self, binary: bytes, whole: Joiner) -> None:
        super().__init__(binary)
        self.whole = whole
        # What each id becomes.
        self.ids = list(range(whole.bound - 1, whole.bound - 1 + self.bound))
        whole.bound += self.bound - 1
        # Where `_copy` writes.
        self.out = PackedWords()

    def on_id(self, number: i64) -> None:
        self.out.append(self.ids[number])

    def on_literal(self, kind: Kind, start: i64, entries: list[Entry]) -> None:
        if kind.name == "LinkageType" and self.word(start) == _IMPORT:
            raise BuildError("a module has an import")
        for at in range(start, self.position):
            self.out.append(self.word(at))

    def add(self) -> None:
        """Definitions go first, since the instructions that precede them name ids that are yet to be settled."""
        decorations: dict[int, set[bytes]] = {}
        statements: list[i64] = []
        while self.advance() and self.instruction.name != "OpFunction":
            if self.result:
                self._define(frozenset(decorations.get(self.result, ())))
                continue
            if self.instruction.name not in _SECTIONS:
                raise BuildError(f"a module has an {self.instruction.name}")
            statements.append(self.start)
            if "Decorate" in self.instruction.name:
                decoration = _without_word(self.binary[4 * self.start : 4 * self.end], 1)
                decorations.setdefault(self.word(self.start + 1), set()).add(decoration)
        if not all(name in grammar.EXTENDED_SETS.values() for name in self.sets.values()):
            raise BuildError("a module has instructions that the grammar does not describe")
        self.out, self.end = self.whole.functions, self.start
        while self.advance():
            self._copy()
        for start in statements:
            self.end = start
            self.advance()
            self._state()

    def _copy(self) -> None:
        self.out.append(self.word(self.start))
        if self.type:
            self.on_id(self.type)
        if self.result:
            self.on_id(self.result)
        self.read_operands()

    def _renumbered(self) -> bytes:
        self.out = PackedWords()
        self._copy()
        return self.out.to_bytes()

    def _section(self) -> dict[bytes, None]:
        return self.whole.sections.setdefault(_SECTIONS.get(self.instruction.name, GLOBALS), {})

    def _define(self, decorations: frozenset[bytes]) -> None:
        words, own = self._renumbered(), self.ids[self.result]
        if self.instruction.name != "OpVariable" or self.word(self.start + 3) == _INPUT:
            meaning = (_without_word(words, 2 if self.type else 1), decorations)
            self.ids[self.result] = self.whole.shared.setdefault(meaning, own)
        if self.ids[self.result] == own:
            self._section()[words] = None

    def _state(self) -> None:
        if self.instruction.name == "OpName":
            target = self.ids[self.word(self.start + 1)]
            if target in self.whole.named:
                return
            self.whole.named.add(target)
        self._section()[self._renumbered()] = None


def _without_word(words: bytes, index: int) -> bytes:
    return words[: 4 * index] + words[4 * index + 4 :]
