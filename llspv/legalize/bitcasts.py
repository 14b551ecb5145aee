"""Bitcasts that OpBitcast cannot do, lane by lane. Lane 0 has the lowest bits."""

from __future__ import annotations

from ..ir.builder import DROP, Builder
from ..ir.constants import constant
from ..ir.types import Type, integer, lanes, vector
from ..ir.values import Instruction, Value
from .access import alignment_at, load_piece, store_piece
from .arithmetic import is_native


def reinterpret(b: Builder, value: Value, type: Type) -> Value:
    """The bits of `value` as `type`. If the sizes differ, surplus bits are dropped and missing ones are zero."""
    pieces, source, result = b.split(value), value.type.scalar, type.scalar
    ratio = max(source.bits, result.bits) // max(min(source.bits, result.bits), 1)
    if source.bits == result.bits:
        results = [b.bitcast(lane, result) for lane in pieces]
    elif not (is_native(source) and is_native(result)) or ratio > 4:
        words = [b.bitcast(lane, integer(source.bits)) for lane in pieces]
        results = [b.bitcast(_field(b, words, index * result.bits, result.bits), result) for index in range(type.count)]
    elif source.bits < result.bits:
        groups = [pieces[start : start + ratio] for start in range(0, len(pieces), ratio)]
        results = [b.bitcast(b.construct(vector(source, ratio), group), result) for group in groups]
    else:
        results = [part for lane in pieces for part in b.split(b.bitcast(lane, vector(result, ratio)))]
    return b.construct(type, results)


def _field(b: Builder, words: list[Value], start: int, width: int) -> Value:
    """`width` bits from bit `start` of the concatenated words."""
    type, size = integer(width), words[0].type.bits
    field: Value = constant(type, 0)
    for index in range(start // size, min(-(-(start + width) // size), len(words))):
        position = index * size - start
        field = b.or_(field, b.shl(b.resize(b.lshr(words[index], max(-position, 0)), type), max(position, 0)))
    return field


def _words(b: Builder, type: Type) -> Type:
    """Integers that cover exactly the bytes of `type`."""
    size = b.layout.store_size(type)
    unit = alignment_at(4, size)
    return lanes(integer(8 * unit), size // unit)


def load_bits(b: Builder, load: Instruction) -> Value:
    """In memory, lanes follow one another without a gap, whatever their width."""
    type = _words(b, load.type)
    words = [load_piece(b, load, type.scalar, index * type.bits // 8) for index in range(type.count)]
    return reinterpret(b, b.construct(type, words), load.type)


def store_bits(b: Builder, store: Instruction) -> Value:
    value = store.operands[0]
    for index, word in enumerate(b.split(reinterpret(b, value, _words(b, value.type)))):
        store_piece(b, store, word, index * word.type.bits // 8)
    return DROP
