"""Goes through a binary's instructions, and tells the operands of each apart by the grammar."""

from __future__ import annotations

from typing import Final

from librt.strings import read_u32_le
from mypy_extensions import i64

from . import grammar
from .encoding import MAGIC
from .errors import BuildError
from .grammar import Entry, Kind
from .rules import Definition

HEADER_WORDS: Final = 5
_SET_PREFIXES: Final = {name: prefix for prefix, name in grammar.EXTENDED_SETS.items()}
_PLAIN_WORD: Final[Definition] = ("OpTypeInt", [32, 0])
_NO_ENTRIES: Final[list[Entry]] = []
# By opcode, as far as they have been met.
_instructions: Final[list[Entry | None]] = [None] * (1 << 16)


class Decoder:
    """A subclass says what becomes of each operand. Positions count words from the start of the binary."""

    def __init__(self, binary: bytes) -> None:
        self.binary = binary
        self.size: i64 = len(binary) // 4
        if self.size < HEADER_WORDS or len(binary) % 4 or self.word(0) != MAGIC:
            raise BuildError("this is not a little-endian SPIR-V module")
        self.version: grammar.Version = (self.word(1) >> 16, self.word(1) >> 8 & 0xFF)
        self.bound: int = self.word(3)
        # The name of each imported instruction set.
        self.sets: dict[int, str] = {}
        self.instruction = grammar.instruction("OpNop")
        self.start: i64 = HEADER_WORDS
        self.end: i64 = HEADER_WORDS
        # Of the next operand.
        self.position: i64 = HEADER_WORDS
        # Of the instruction; 0 if it has none.
        self.type: i64 = 0
        self.result: i64 = 0
        self._scalar_types: dict[int, Definition] = {}
        # The integers on which a switch has other literals than `_PLAIN_WORD`, and the types that make them so.
        self._odd_integers: dict[int, Definition] = {}
        self._odd_types: set[int] = set()

    def on_id(self, number: i64) -> None:
        raise NotImplementedError

    def on_literal(self, kind: Kind, start: i64, entries: list[Entry]) -> None:
        """Its words lie between `start` and `position`. `entries` has the enumerants or the operation that it names."""
        raise NotImplementedError

    def word(self, position: i64) -> i64:
        word: int = read_u32_le(self.binary, 4 * position)
        return word

    def advance(self) -> bool:
        """Go to the next instruction, if there is one."""
        self.start = self.end
        if self.start == self.size:
            return False
        first = self.word(self.start)
        self.position, self.end = self.start + 1, self.start + (first >> 16)
        if not self.start < self.end <= self.size:
            raise BuildError(f"the instruction at word {self.start} has a wrong length")
        opcode = first & 0xFFFF
        instruction = _instructions[opcode]
        if instruction is None:
            instruction = _instructions[opcode] = grammar.enumerant("Op", opcode)
        self.instruction = instruction
        self.type = self._take() if instruction.has_type else 0
        self.result = self._take() if instruction.has_result else 0
        return True

    def read_operands(self) -> None:
        """Those after the result."""
        first = self.position
        self._read(self.instruction.kinds)
        if self.position < self.end:
            raise BuildError(f"an {self.instruction.name} is too long")
        if self.type:
            if self.type in self._odd_types:
                self._odd_integers[self.result] = self._scalar_types[self.type]
        elif self.result:
            self._note_definition(self.instruction.name, first)

    def _note_definition(self, name: str, first: i64) -> None:
        if name == "OpTypeInt" or name == "OpTypeFloat":
            self._scalar_types[self.result] = (name, [self.word(at) for at in range(first, self.end)])
            if name == "OpTypeInt" and self._scalar_types[self.result] != _PLAIN_WORD:
                self._odd_types.add(self.result)
        elif name == "OpExtInstImport":
            self.sets[self.result] = self.string(first)

    def string(self, start: i64) -> str:
        return self.binary[4 * start : 4 * self.end].partition(b"\0")[0].decode("utf-8", "surrogateescape")

    def number_type(self) -> Definition:
        """Of a constant's literal, or of a switch's."""
        if not self.type:
            return self._odd_integers.get(self.word(self.start + 1), _PLAIN_WORD)
        if self.type not in self._scalar_types:
            raise BuildError(f"an {self.instruction.name} has a literal of unknown width")
        return self._scalar_types[self.type]

    def extended_set(self) -> str:
        """Of an OpExtInst."""
        return self.sets.get(self.word(self.start + 3), "")

    def _take(self) -> i64:
        if self.position == self.end:
            raise BuildError(f"an {self.instruction.name} is too short")
        self.position += 1
        return self.word(self.position - 1)

    def _read(self, kinds: list[Kind]) -> None:
        for kind in kinds:
            if not kind.is_optional or self.position < self.end:
                self._read_one(kind)
            while kind.repeats and self.position < self.end:
                self._read_one(kind)

    def _read_one(self, kind: Kind) -> None:
        if kind.form == grammar.ID:
            self.on_id(self._take())
        elif kind.form == grammar.PAIR:
            self._read(kind.parts)
        else:
            start = self.position
            entries = self._pass_literal(kind)
            self.on_literal(kind, start, entries)
            for entry in entries:
                self._read(entry.kinds)

    def _pass_literal(self, kind: Kind) -> list[Entry]:
        form, word = kind.form, self._take()
        if form == grammar.MASK:
            return grammar.mask_bits(kind.name, word) if word else _NO_ENTRIES
        if form == grammar.ENUMERANT or form == grammar.OPERATION:
            return [grammar.enumerant(kind.name if form == grammar.ENUMERANT else "Op", word)]
        if form == grammar.STRING:
            while word >> 24:
                word = self._take()
        elif form == grammar.WIDE_NUMBER:
            for _ in range(32, self.number_type()[1][0], 32):
                self._take()
        elif kind.name == "LiteralExtInstInteger" and self.extended_set() in _SET_PREFIXES:
            return [grammar.enumerant(_SET_PREFIXES[self.extended_set()], word)]
        return _NO_ENTRIES
