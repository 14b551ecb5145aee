"""Words kept as little-endian bytes. In a list, nearly every word would be an object of its own."""

from __future__ import annotations

import struct

from mypy_extensions import i64


class PackedWords:
    def __init__(self) -> None:
        self._data = bytearray()
        self._capacity: i64 = 0
        self.size: i64 = 0

    def append(self, word: i64) -> None:
        data, at = self._data, self.size
        if at + 4 > self._capacity:
            self.reserve(4)
        data[at] = word & 0xFF
        data[at + 1] = word >> 8 & 0xFF
        data[at + 2] = word >> 16 & 0xFF
        # Unmasked, so that a number that is no word is an error.
        data[at + 3] = word >> 24
        self.size = at + 4

    def extend(self, words: list[int]) -> None:
        for word in words:
            self.append(word)

    def join(self, other: PackedWords) -> None:
        end = self.size + other.size
        self.reserve(other.size)
        self._data[self.size : end] = other._data[: other.size]
        self.size = end

    def reserve(self, size: i64) -> None:
        """Make room for that many more bytes."""
        if self.size + size > self._capacity:
            more = max(self.size + size - self._capacity, self._capacity, 64)
            self._data.extend(b"\0" * more)
            self._capacity += more

    def to_list(self) -> list[int]:
        return list(struct.unpack_from(f"<{self.size // 4}I", self._data))

    def to_bytes(self) -> bytes:
        return memoryview(self._data)[: self.size].tobytes()
