"""Scans an instruction's line for its holes: the names and node numbers, which are all that most lines differ in.

Loops over bytes are the fastest way once compiled: they make no object.
"""

from __future__ import annotations

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

# Stands for a hole in a shape's text.
MARK: Final = "\0"
_MARK_BYTE: Final = 0

_WORD: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-$"
_IS_WORD: Final = bytes([byte in _WORD for byte in range(256)])
_IS_PLAIN: Final = bytes([byte not in b"%@!#\n" for byte in range(256)])
_NUMBERED_NAMES: Final = [f"%{number}" for number in range(2048)]


class Hole:
    def __init__(self) -> None:
        self.start: i64 = 0
        self.end: i64 = 0
        # Of a local without a name, such as %7; otherwise -1.
        self.number: i64 = -1


class Line:
    """The line that was scanned last. `text` is `data` as Latin-1, so the two share their positions."""

    def __init__(self, data: bytes, text: str) -> None:
        self.data = data
        self.text = text
        self.start: i64 = 0
        self.end: i64 = 0
        # Only the first `count` belong to this line; the rest wait to be used again.
        self.holes: list[Hole] = []
        self.count: i64 = 0
        # The line with a MARK for each hole.
        self.shape = BytesWriter()

    def scan(self, start: i64) -> None:
        """A `switch` counts as one line, up to the end of its cases."""
        data, is_plain, shape = self.data, _IS_PLAIN, self.shape
        at: i64 = start
        cases_end: i64 = start
        self.count = 0
        shape.truncate(0)
        while True:
            byte = data[at]
            if is_plain[byte]:
                shape.append(byte)
                at += 1
            elif byte != ord("\n"):
                after = self._take_hole(at)
                shape.append(byte if after == at + 1 else _MARK_BYTE)
                at = after
            else:
                if data[at - 1] == ord("["):
                    cases_end = self.text.index("\n  ]", at)
                elif at > cases_end:
                    break
                shape.append(byte)
                at += 1
        self.start, self.end = start, at

    def _take_hole(self, start: i64) -> i64:
        """Where the `%name`, `@name`, `!1` or `#1` at `start` ends; right after the sign if there is none."""
        data = self.data
        sign: i64 = data[start]
        at: i64 = start + 1
        byte: i64 = data[at]
        number: i64 = 0
        while ord("0") <= byte <= ord("9"):
            # Digits in a string may go on for longer than any number.
            number = (number * 10 + byte - ord("0")) & 0xFFFFFFFFFF
            at += 1
            byte = data[at]
        if at == start + 1 and (sign == ord("%") or sign == ord("@")):
            number, at = -1, self._name_end(at)
        if at > start + 1:
            if self.count == len(self.holes):
                self.holes.append(Hole())
            hole = self.holes[self.count]
            hole.start, hole.end, hole.number = start, at, -1
            if sign == ord("%"):
                hole.number = number
            self.count += 1
        return at

    def _name_end(self, at: i64) -> i64:
        data, is_word = self.data, _IS_WORD
        if data[at] == ord('"'):
            closing: i64 = self.text.find('"', at + 1, self.text.index("\n", at))
            return at if closing < 0 else closing + 1
        while is_word[data[at]]:
            at += 1
        return at

    def word(self, index: i64) -> str:
        """The text of a hole."""
        hole = self.holes[index]
        if 0 <= hole.number < len(_NUMBERED_NAMES):
            return _NUMBERED_NAMES[hole.number]
        return self.text[hole.start : hole.end]
