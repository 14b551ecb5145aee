"""Operands to words, checked against the grammar."""

from __future__ import annotations

import struct
from typing import Final

from . import grammar
from .errors import BuildError
from .grammar import Entry, Kind

# An id or an integer; a string or an enumerant's name; a float for a LiteralFloat.
Operand = int | str | float

MAGIC: Final = 0x07230203
MAX_WORDS: Final = 0xFFFF
MAX_BOUND: Final = 0x3FFFFF
FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


def string_words(text: str) -> list[int]:
    if "\0" in text:
        raise BuildError(f"the string {text!r} holds a NUL")
    data = text.encode("utf-8", "surrogateescape") + b"\0\0\0\0"
    return [data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24 for at in range(0, len(data) - 3, 4)]


def float_bits(value: float, width: int) -> int:
    try:
        return int.from_bytes(struct.pack(FLOAT_FORMATS[width], value), "little")
    except OverflowError:
        raise BuildError(f"{value} is too large for a {width}-bit float") from None


def first_word(instruction: Entry, count: int) -> int:
    if count > MAX_WORDS:
        raise BuildError(f"{instruction.name} would have {count} words, and SPIR-V allows {MAX_WORDS}")
    return count << 16 | instruction.number


class Encoding:
    """The operands of one instruction, after its result."""

    def __init__(self, name: str, operands: list[Operand], bound: int, literal_width: int = 32) -> None:
        self.words: list[int] = []
        # The ids that it mentions, and the enumerants whose requirements it brings.
        self.ids: list[int] = []
        self.entries: list[Entry] = []
        self._name = name
        self._operands = operands
        self._position = 0
        self._bound = bound
        self._literal_width = literal_width

    def read_all(self, kinds: list[Kind]) -> None:
        self._read(kinds)
        if self._position < len(self._operands):
            raise BuildError(f"{self._name} has too many operands: it takes {self._position} here")

    def _read(self, kinds: list[Kind]) -> None:
        for kind in kinds:
            if not kind.is_optional or self._position < len(self._operands):
                self._read_one(kind)
            while kind.repeats and self._position < len(self._operands):
                self._read_one(kind)

    def _read_one(self, kind: Kind) -> None:
        form = kind.form
        if form == grammar.PAIR:
            self._read(kind.parts)
            return
        if self._position == len(self._operands):
            raise BuildError(f"{self._name} lacks an operand: {kind.name}")
        operand = self._operands[self._position]
        self._position += 1
        if form == grammar.ID and isinstance(operand, int) and 0 < operand < self._bound:
            self.words.append(operand)
            self.ids.append(operand)
        elif form >= grammar.WIDE_NUMBER and isinstance(operand, int):
            self._add_number(operand, self._literal_width if form == grammar.WIDE_NUMBER else 32)
        elif form == grammar.ENUMERANT and not isinstance(operand, float):
            self._add_entry(grammar.enumerant(kind.name, operand))
        elif form == grammar.MASK and not isinstance(operand, float):
            self._add_mask(kind.name, grammar.mask_bits(kind.name, operand))
        elif form == grammar.STRING and isinstance(operand, str):
            self.words.extend(string_words(operand))
        elif form == grammar.FLOAT and not isinstance(operand, str):
            self.words.append(float_bits(float(operand), 32))
        elif form == grammar.OPERATION and not isinstance(operand, float):
            self._add_entry(grammar.enumerant("Op", operand))
        else:
            raise BuildError(f"{self._name} needs {kind.name} where it has {operand!r}")

    def _add_number(self, number: int, width: int) -> None:
        if not -(1 << max(width, 32) - 1) <= number < 1 << max(width, 32):
            raise BuildError(f"{self._name} has the literal {number}, which does not fit {width} bits")
        for shift in range(0, width, 32):
            self.words.append(number >> shift & 0xFFFFFFFF)

    def _add_entry(self, entry: Entry) -> None:
        self.words.append(entry.number)
        self.entries.append(entry)
        self._read(entry.kinds)

    def _add_mask(self, kind: str, bits: list[Entry]) -> None:
        """Parameters are given in the order of `bits`, and stored in the order of the bits' values."""
        if len(bits) == 1:
            self._add_entry(bits[0])
            return
        start = len(self.words)
        parameters: dict[int, list[int]] = {}
        for bit in bits:
            if bit.number in parameters:
                raise BuildError(f"{self._name} has the same {kind} twice: {bit.name}")
            self._read(bit.kinds)
            parameters[bit.number] = self.words[start:]
            del self.words[start:]
        self.entries.extend(bits)
        self.words.append(sum(parameters))
        for number in sorted(parameters):
            self.words.extend(parameters[number])
