"""Byte offsets as `index * scale + constant`, so that `a[i]` keeps the index `i` whatever its getelementptr says.

Indices are 32 bits. Every object is smaller than 4 GiB, so arithmetic modulo 2^32 gives each in-bounds index exactly.
"""

from __future__ import annotations

from math import gcd
from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Scalar, i32, known_bits
from ...ir.datalayout import DataLayout
from ...ir.types import I32, I64
from ...ir.values import NSW, NUW, Block, Instruction, Value, resolve

# A signed index and its stride in bytes.
Term = tuple[Value, int]

_WORD_MASK: Final = 0xFFFFFFFF


class Offset:
    __slots__ = ("constant", "index", "scale")

    def __init__(self, index: Value | None, scale: int, constant: int) -> None:
        self.index = index
        self.scale = scale  # 0 without an index
        self.constant = constant

    def plus(self, distance: int) -> Offset:
        return Offset(self.index, self.scale, self.constant + distance) if distance else self

    @property
    def divisor(self) -> int:
        """The greatest number that is sure to divide it; 0 if it is zero."""
        return gcd(self.scale, self.constant)


START: Final = Offset(None, 0, 0)
# What an offset cannot say: which one of an array of descriptors, then the three coordinates of a texel.
ORIGIN: Final[list[Value]] = [i32(0)] * 4


def offset_of(index: Value, scale: int) -> Offset:
    return START.plus(index.signed * scale) if isinstance(index, Scalar) else Offset(index, scale, 0)


def decompose(layout: DataLayout, gep: Instruction) -> tuple[int, list[Term]]:
    """The bytes that a getelementptr adds: a constant, and a sum of terms."""
    constant = 0
    terms: list[Term] = []
    type = gep.source
    for position in range(1, len(gep.operands)):
        index = gep.operands[position]
        if position > 1 and type.kind == "struct":
            member = known_bits(index) or 0
            constant += layout.offset(type, member)
            type = type.fields[member]
            continue
        if position > 1:
            type = type.element
        stride = layout.size(type)
        if isinstance(index, Scalar):
            constant += index.signed * stride
        elif stride:
            terms.append((index, stride))
    return constant, terms


def _constant_factor(value: Instruction) -> int:
    """What `value` multiplies its first operand by; 0 if it is no such product."""
    right = value.operands[1] if value.op in ("shl", "mul") else None
    if not isinstance(right, Scalar):
        return 0
    factor = 1 << min(right.bits, 32) if value.op == "shl" else right.signed
    return factor if 0 < factor < 1 << 31 else 0


def _widened_and_scaled(value: Instruction) -> Term | None:
    """LLVM's spellings of an extended low word times a power of two: `x << 32 >> k` and `x << k & mask`."""
    if value.op not in ("ashr", "and"):
        return None
    shifted, right = value.operands[0], known_bits(value.operands[1])
    if right is None or not isinstance(shifted, Instruction) or shifted.op != "shl":
        return None
    left = known_bits(shifted.operands[1])
    if value.op == "ashr":
        return (shifted.operands[0], 1 << (32 - right)) if left == 32 and 1 < right <= 32 else None
    return (shifted.operands[0], 1 << left) if left is not None and left < 31 and right == _WORD_MASK << left else None


def simplify(term: Term) -> Term:
    """Move constant factors from the index into the stride. Only the index's low 32 bits stay meaningful."""
    value, stride = term
    no_wrap = NSW
    while isinstance(value, Instruction):
        op = value.op
        if value.type is I64:
            if op in ("sext", "zext") and value.operands[0].type is I32:
                value, no_wrap = value.operands[0], NSW if op == "sext" else NUW
                continue
            scaled = _widened_and_scaled(value)
            if scaled is not None:
                return scaled[0], stride * scaled[1]
        elif value.type is not I32 or stride >= 4 or not value.flags & no_wrap:
            break
        factor = _constant_factor(value)
        if not factor or stride * factor >= 1 << 31:
            break
        value, stride = value.operands[0], stride * factor
    return value, stride


class Indexer:
    """Emits index arithmetic, and each result only once in a block."""

    def __init__(self) -> None:
        self._known: dict[tuple[Block, str, Value, int], Value] = {}

    def apply(self, b: Builder, op: str, value: Value, number: int) -> Value:
        key = (b.block, op, value, number)
        found = self._known.get(key)
        if found is None:
            found = self._known[key] = b.binary(op, value, i32(number))
        return found

    def _affine(self, b: Builder, offset: Offset, unit: int) -> Value:
        if offset.index is None:
            return i32(offset.constant // unit)
        factor, addend = offset.scale // unit, offset.constant // unit
        value = offset.index if factor == 1 else self.apply(b, "mul", offset.index, factor)
        return self.apply(b, "add", value, addend) if addend else value

    def in_units(self, b: Builder, offset: Offset, unit: int, signed: bool = False) -> Value:
        """The offset divided by `unit`, rounded down. A `unit` that does not divide the scale is a power of two."""
        if offset.scale % unit == 0:
            return self._affine(b, offset, unit)
        common = gcd(offset.divisor, unit)
        shift = (unit // common).bit_length() - 1
        return self.apply(b, "ashr" if signed else "lshr", self._affine(b, offset, common), shift)

    def remainder(self, b: Builder, offset: Offset, unit: int) -> Value:
        """The offset modulo a power of two."""
        if offset.scale % unit == 0:
            return i32(offset.constant % unit)
        return self.apply(b, "and", self._affine(b, offset, 1), unit - 1)

    def divide(self, b: Builder, offset: Offset, unit: int) -> tuple[Value, Offset]:
        """The number of whole units of any size, and what is left."""
        if offset.scale % unit == 0:
            return self._affine(b, offset, unit), START.plus(offset.constant % unit)
        step = gcd(offset.divisor, unit)
        steps = self._affine(b, offset, step)
        return self.apply(b, "udiv", steps, unit // step), Offset(self.apply(b, "urem", steps, unit // step), step, 0)

    def advance(self, b: Builder, offset: Offset, constant: int, terms: list[Term]) -> Offset:
        index, scale = offset.index, offset.scale
        for value, stride in terms:
            term = low_word(b, resolve(value))
            if index is None:
                index, scale = term, stride
                continue
            common = gcd(scale, stride)
            index = b.add(self.apply(b, "mul", index, scale // common), self.apply(b, "mul", term, stride // common))
            scale = common
        return Offset(index, scale, offset.constant + constant)


def low_word(b: Builder, value: Value, signed: bool = True) -> Value:
    """An integer of any width as 32 bits."""
    if value.type is I64 and isinstance(value, Instruction) and value.op in ("zext", "sext"):
        return b.resize(resolve(value.operands[0]), I32, value.op == "sext")
    return b.resize(value, I32, signed)
