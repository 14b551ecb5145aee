"""Words kept as little-endian bytes. In a list, nearly every word would be an object of its own."""

from __future__ import annotations

import struct

from librt.strings import BytesWriter, write_u32_le


class PackedWords:
    def __init__(self) -> None:
        self._data = BytesWriter()

    def is_empty(self) -> bool:
        return len(self._data) == 0

    def append(self, word: int) -> None:
        write_u32_le(self._data, word)

    def extend(self, words: list[int]) -> None:
        data = self._data
        for word in words:
            write_u32_le(data, word)

    def join(self, other: PackedWords) -> None:
        self._data.write(other.to_bytes())

    def to_list(self) -> list[int]:
        return list(struct.unpack(f"<{len(self._data) // 4}I", self.to_bytes()))

    def to_bytes(self) -> bytes:
        return self._data.getvalue()
