"""Scans an instruction's line for its holes: the names and node numbers, which are all that most lines differ in.

Character loops are the fastest way once compiled: they make no string but the holes themselves.
"""

from __future__ import annotations

from typing import Final

# Stands for a hole in a shape's text.
MARK: Final = "\0"


class Line:
    """The line that was scanned last."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.start = 0
        self.end = 0
        self.holes: list[str] = []
        # A hash of what lies between the holes.
        self.key = 0

    def scan(self, start: int) -> None:
        """A `switch` counts as one line, up to the end of its cases."""
        text = self.text
        holes: list[str] = []
        at = cases_end = start
        key = 0
        while True:
            character = ord(text[at])
            if character <= ord("%") or character == ord("@"):
                if character == ord("\n"):
                    if ord(text[at - 1]) == ord("["):
                        cases_end = text.index("\n  ]", at)
                    elif at > cases_end:
                        break
                elif character != ord(" "):
                    after = _hole_end(text, at)
                    if after > at + 1:
                        holes.append(text[at:after])
                        at = after - 1
                        character = 0
            key = ((key << 5) + key + character) & 0xFFFFFFFFFF
            at += 1
        self.start, self.end, self.holes, self.key = start, at, holes, key

    def has_shape(self, shape: str) -> bool:
        text, holes = self.text, self.holes
        at = self.start
        passed = 0
        for index in range(len(shape)):
            character = ord(shape[index])
            if character == 0 and passed < len(holes) and ord(text[at]) == ord(holes[passed][0]):
                at += len(holes[passed])
                passed += 1
            elif character == ord(text[at]):
                at += 1
            else:
                return False
        return at == self.end and passed == len(holes)

    def shape(self) -> str:
        """The line with a MARK for each hole."""
        pieces: list[str] = []
        at = self.start
        for hole in self.holes:
            found = self.text.index(hole, at)
            pieces.append(self.text[at:found])
            at = found + len(hole)
        pieces.append(self.text[at : self.end])
        return MARK.join(pieces)


def _hole_end(text: str, start: int) -> int:
    """Where the `%name`, `@name`, `!1` or `#1` at `start` ends; right after the sign if there is none."""
    sign = ord(text[start])
    is_name = sign == ord("%") or sign == ord("@")
    at = start + 1
    if not is_name and sign != ord("!") and sign != ord("#"):
        return at
    if is_name and ord(text[at]) == ord('"'):
        closing = text.find('"', at + 1, text.index("\n", at))
        return max(closing + 1, at)
    while True:
        character = ord(text[at])
        if not (ord("0") <= character <= ord("9") or (is_name and _is_word_character(character))):
            return at
        at += 1


def _is_word_character(character: int) -> bool:
    if ord("a") <= character | 0x20 <= ord("z"):
        return True
    return character == ord(".") or character == ord("_") or character == ord("-") or character == ord("$")
