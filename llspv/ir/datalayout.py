"""Sizes, alignments and offsets under the SPIR data layout, where every scalar and vector is naturally aligned."""

from __future__ import annotations

from bisect import bisect_right

from .types import Type, integer


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


class DataLayout:
    def __init__(self, pointer_bits: int, integer_alignment: int = 8) -> None:
        self.integer_alignment = integer_alignment
        # A vector is aligned as its lanes are, so three floats take 12 bytes, as in the HLSL of clang 23.
        self.packs_vectors = False
        self.pointer_bits = pointer_bits
        self.size_type = integer(pointer_bits)
        self._sizes: dict[Type, int] = {}
        self._alignments: dict[Type, int] = {}
        self._structs: dict[Type, tuple[list[int], int, int]] = {}

    def bits(self, type: Type) -> int:
        """The width of a scalar, or of all of a vector's lanes."""
        return (self.pointer_bits if type.scalar.is_pointer or type.kind == "handle" else type.bits) * type.count

    def store_size(self, type: Type) -> int:
        """The bytes that a store may write: 12 for three floats."""
        return self.size(type) if type.kind in ("array", "struct") else (self.bits(type) + 7) // 8

    def size(self, type: Type) -> int:
        """The distance between array elements: 16 for three floats."""
        found = self._sizes.get(type)
        if found is None:
            found = self._sizes[type] = self._size(type)
        return found

    def align(self, type: Type) -> int:
        found = self._alignments.get(type)
        if found is None:
            found = self._alignments[type] = self._align(type)
        return found

    def _size(self, type: Type) -> int:
        if type.kind == "array":
            return max(type.count, 0) * self.size(type.element)
        if type.kind == "struct":
            return self._struct(type)[1]
        if type.name == "spirv.Padding":
            return type.numbers[0]
        return round_up(self.store_size(type), self.align(type))

    def _align(self, type: Type) -> int:
        if type.kind == "array":
            return self.align(type.element)
        if type.kind == "struct":
            return self._struct(type)[2]
        if type.name == "spirv.Padding":
            return 1
        if type.is_vector and self.packs_vectors:
            return self.align(type.element)
        natural = 1 << (max(self.store_size(type), 1) - 1).bit_length()
        return natural if type.is_vector else min(natural, self.integer_alignment)

    def offset(self, type: Type, index: int) -> int:
        """Where member or element `index` starts."""
        return self._struct(type)[0][index] if type.kind == "struct" else index * self.size(type.element)

    def member_at(self, struct: Type, offset: int) -> int:
        """The last member that starts at or before `offset`."""
        return bisect_right(self._struct(struct)[0], offset) - 1

    def _struct(self, type: Type) -> tuple[list[int], int, int]:
        found = self._structs.get(type)
        if found is None:
            offsets: list[int] = []
            end, alignment = 0, 1
            for field in type.fields:
                field_alignment = 1 if type.packed else self.align(field)
                offsets.append(round_up(end, field_alignment))
                end = offsets[-1] + self.size(field)
                alignment = max(alignment, field_alignment)
            found = self._structs[type] = (offsets, round_up(end, alignment), alignment)
        return found
