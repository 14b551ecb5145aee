"""C's `printf` and the vendors' forms of it, turned into OpenCL's: one call with a literal format and its arguments."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder
from ..ir.constants import Null, known_bits
from ..ir.datalayout import round_up
from ..ir.offsets import constant_bytes
from ..ir.types import CONSTANT, F64, GENERIC, I32, I64, Type, pointer
from ..ir.values import Instruction, Value
from ..runtime.printing import call_printf
from ..runtime.routine import uncast

_CONVERSION: Final = re.compile(rb"%(?:%|([-+ #0-9.*]*)(hh|h|ll|l|z|j|t|L)?([a-zA-Z]))")
_REMEDY: Final = "give each call to printf a literal format"
_TOO_FEW: Final = ("printf's format asks for more arguments than it is given", "pass them")

# Gives the next argument, as a value of that type.
_Arguments = Callable[[Type], Value]


def _type_of(length: bytes, letter: bytes) -> Type:
    if letter in b"sp":
        return pointer(GENERIC)
    if letter in b"aAeEfFgG":
        return F64
    return I32 if length in (b"", b"h", b"hh") else I64


def _print_literal(b: Builder, format: bytes, take: _Arguments) -> Value:
    """OpenCL's one letter for 64 bits is l, and only integers may have it."""
    values: list[Value] = []

    def convert(found: re.Match[bytes]) -> bytes:
        if not found[3]:
            return found[0]
        if b"*" in found[1]:
            raise Unsupported("printf cannot take a width or precision from an argument", "write it in the format")
        values.append(take(_type_of(found[2] or b"", found[3])))
        length = b"l" if values[-1].type is I64 else found[2] if found[2] in (b"h", b"hh") else b""
        return b"%" + found[1] + length + found[3]

    return call_printf(b, _CONVERSION.sub(convert, format), values)


def _literals(b: Builder, format: Value) -> list[tuple[Value, bytes]]:
    """The address and text of each literal that `format` may be. There are none if it may be anything else."""
    literals: list[tuple[Value, bytes]] = []
    seen, pending = {format}, [format]
    while pending:
        choice = pending.pop()
        if isinstance(choice, Instruction) and choice.op in ("phi", "select"):
            new = [each for each in dict.fromkeys(choice.operands) if each.type.is_pointer and each not in seen]
            seen.update(new)
            pending += new
        elif (text := constant_bytes(b.layout, choice)) is not None:
            literals.append((choice, text))
        else:
            return []
    return literals


def _print(b: Builder, format: Value, arguments: Callable[[], _Arguments]) -> Value:
    """LLVM may have merged calls that differ in their formats, so each literal that `format` may be gets its own."""
    literals = _literals(b, format)
    if not literals:
        raise Unsupported("the format of this call to printf is not known here", _REMEDY)

    def from_index(index: int) -> Value:
        address, text = literals[index]
        if index == len(literals) - 1:
            return _print_literal(b, text, arguments())
        is_this = b.compare("eq", format, address)
        return b.choose(is_this, lambda: _print_literal(b, text, arguments()), partial(from_index, index + 1))

    return from_index(0)


def _next_operand(operands: list[Value], type: Type) -> Value:
    if not operands:
        raise Unsupported(*_TOO_FEW)
    return operands.pop()


def printf(b: Builder, call: Instruction) -> Value | None:
    """A format in the constant address space is OpenCL's already."""
    if call.type is not I32 or not call.operands or not call.operands[0].type.is_pointer:
        return None
    if uncast(call.operands[0]).type.space == CONSTANT or not _literals(b, call.operands[0]):
        return None
    return _print(b, call.operands[0], lambda: partial(_next_operand, call.operands[:0:-1]))


class _Buffer:
    """NVIDIA's arguments lie one after another, each aligned to its size."""

    def __init__(self, b: Builder, address: Value) -> None:
        self.b = b
        self.address = address
        self.end = 0

    def take(self, type: Type) -> Value:
        if isinstance(self.address, Null):
            raise Unsupported(*_TOO_FEW)
        size = self.b.layout.size(type)
        self.end = round_up(self.end, size) + size
        return self.b.load(type, self.b.byte_pointer(self.address, self.end - size))


def vprintf(b: Builder, call: Instruction) -> Value:
    return _print(b, call.operands[0], lambda: _Buffer(b, call.operands[1]).take)


def _from_word(b: Builder, words: list[Value], type: Type) -> Value:
    word = _next_operand(words, type)
    if isinstance(word, Instruction) and word.op in ("bitcast", "zext", "ptrtoint") and word.operands[0].type is type:
        return word.operands[0]
    if type.is_int:
        return b.resize(word, type)
    return b.cast("bitcast" if type.is_float else "addrspacecast" if word.type.is_pointer else "inttoptr", word, type)


class _Message(Value):
    """Stands for the result of such a call, with the format and the arguments so far."""

    def __init__(self, pieces: list[Value]) -> None:
        super().__init__(I64)
        self.pieces = pieces


def begin_message(b: Builder, call: Instruction) -> Value:
    return _Message([])


def extend_message(b: Builder, call: Instruction) -> Value:
    """AMD's printf is a chain of calls, each of which adds a string or some words. The last one prints."""
    message, first, *rest = call.operands
    count, is_last = known_bits(first), known_bits(rest[-1])
    if not isinstance(message, _Message) or is_last is None or (count is None and first.type.is_int):
        raise Unsupported("the optimiser has merged parts of calls to printf", "compile with -O0")
    pieces = message.pieces + ([first] if first.type.is_pointer else rest[:count])
    if not is_last:
        return _Message(pieces)
    return b.resize(_print(b, pieces[0], lambda: partial(_from_word, b, pieces[:0:-1])), call.type, signed=True)
