"""The functions of string.h. Each expands in place, so it works on pointers of any address space."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..ir.builder import DROP, Builder
from ..ir.constants import Null, constant
from ..ir.expr import Expr, choose, loop, select
from ..ir.types import BOOL, I8, VOID, Type
from ..ir.values import Instruction, Value
from .routine import Routine


class _Text:
    """The bytes at a pointer."""

    def __init__(self, b: Builder, address: Value) -> None:
        self.b = b
        self.address = address

    def at(self, index: Expr) -> Value:
        return self.b.byte_pointer(self.address, index.value)

    def byte(self, index: Expr) -> Expr:
        return Expr(self.b, self.b.load(I8, self.at(index)))

    def length(self, limit: Expr | None = None) -> Expr:
        return _count(self.b, lambda index: self.byte(index).ne(0), limit)

    def holds(self, byte: Expr) -> Expr:
        """Whether the string has this byte before its end."""
        return self.byte(_count(self.b, lambda index: _is_other(self.byte(index), byte))).ne(0)

    def found(self, condition: Expr, index: Expr, type: Type) -> Value:
        return self.b.select(condition.value, self.b.cast("addrspacecast", self.at(index), type), Null(type))


def _size(b: Builder, value: Value | int) -> Expr:
    type = b.layout.size_type
    return Expr(b, b.resize(value, type) if isinstance(value, Value) else constant(type, value))


def _limit(b: Builder, call: Instruction, position: int) -> Expr | None:
    return _size(b, call.operands[position]) if position < len(call.operands) else None


def _is_other(byte: Expr, wanted: Expr) -> Expr:
    return byte.ne(0) & byte.ne(wanted)


def _count(b: Builder, goes_on: Callable[[Expr], Expr], limit: Expr | None = None) -> Expr:
    """The first index at which `goes_on` fails, or `limit`, at which nothing is read."""

    def condition(state: list[Expr]) -> Expr:
        if limit is None:
            return goes_on(state[0])
        return choose(state[0].ne(limit), lambda: goes_on(state[0]), lambda: Expr(b, constant(BOOL, 0)))

    return loop([_size(b, 0)], condition, lambda state: [state[0] + 1])[0]


def _transfer(b: Builder, op: str, destination: Value, source: Value, size: Expr) -> None:
    b.emit(op, VOID, destination, source, size.value, constant(BOOL, 0), numbers=(1, 1, 0, 0))


def _length(b: Builder, call: Instruction) -> Value:
    return b.resize(_Text(b, call.operands[0]).length(_limit(b, call, 1)).value, call.type)


def _compare(ends_at_zero: bool, b: Builder, call: Instruction) -> Value:
    left, right, limit = _Text(b, call.operands[0]), _Text(b, call.operands[1]), _limit(b, call, 2)

    def agree(index: Expr) -> Expr:
        byte = left.byte(index)
        same = byte.eq(right.byte(index))
        return same & byte.ne(0) if ends_at_zero else same

    end = _count(b, agree, limit)

    def difference() -> Expr:
        return left.byte(end).resize(call.type) - right.byte(end).resize(call.type)

    if limit is None:
        return difference().value
    return choose(end.ne(limit), difference, lambda: Expr(b, constant(call.type, 0))).value


def _wanted(b: Builder, call: Instruction) -> Expr:
    return Expr(b, call.operands[1]).resize(I8)


def _find_byte(backwards: bool, b: Builder, call: Instruction) -> Value:
    """A string's final zero counts as one of its bytes."""
    text, wanted = _Text(b, call.operands[0]), _wanted(b, call)
    size = _limit(b, call, 2) or text.length() + 1

    def place(index: Expr) -> Expr:
        return size - 1 - index if backwards else index

    passed = _count(b, lambda index: text.byte(place(index)).ne(wanted), size)
    return text.found(passed.ne(size), place(passed), call.type)


def _find_character(b: Builder, call: Instruction) -> Value:
    text, wanted = _Text(b, call.operands[0]), _wanted(b, call)
    end = _count(b, lambda index: _is_other(text.byte(index), wanted))
    return text.found(text.byte(end).eq(wanted), end, call.type)


def _find_string(b: Builder, call: Instruction) -> Value:
    text, needle = _Text(b, call.operands[0]), _Text(b, call.operands[1])
    size = needle.length()

    def differs(start: Expr) -> Expr:
        return _count(b, lambda index: text.byte(start + index).eq(needle.byte(index)), size).ne(size)

    end = _count(b, lambda start: text.byte(start).ne(0) & differs(start))
    return text.found(text.byte(end).ne(0) | size.eq(0), end, call.type)


def _span(inside: bool, b: Builder, call: Instruction) -> Value:
    """strspn, strcspn and, giving a pointer, strpbrk."""
    text, members = _Text(b, call.operands[0]), _Text(b, call.operands[1])

    def goes_on(index: Expr) -> Expr:
        byte = text.byte(index)
        return byte.ne(0) & members.holds(byte).eq(int(inside))

    end = _count(b, goes_on)
    return b.resize(end.value, call.type) if call.type.is_int else text.found(text.byte(end).ne(0), end, call.type)


def _copy_memory(op: str, gives_end: bool, b: Builder, call: Instruction) -> Value:
    destination, source, size = call.operands
    _transfer(b, op, destination, b.resize(source, I8) if source.type.is_int else source, _size(b, size))
    return b.byte_pointer(destination, _size(b, size).value) if gives_end else destination


def _clear(b: Builder, call: Instruction) -> Value:
    _transfer(b, "llvm.memset", call.operands[0], constant(I8, 0), _size(b, call.operands[1]))
    return DROP


def _copy_string(appends: bool, gives_end: bool, b: Builder, call: Instruction) -> Value:
    """With a limit, a copy is padded to it with zeros, and an appended string gets one zero after it."""
    start, source, limit = call.operands[0], _Text(b, call.operands[1]), _limit(b, call, 2)
    destination = _Text(b, start)
    if appends:
        destination = _Text(b, destination.at(destination.length()))
    size = source.length(limit)
    _transfer(b, "llvm.memcpy", destination.address, source.address, size)
    zeros = _size(b, 1) if appends or limit is None else limit - size
    _transfer(b, "llvm.memset", destination.at(size), constant(I8, 0), zeros)
    return destination.at(size) if gives_end else start


def _absolute(b: Builder, call: Instruction) -> Value:
    number = Expr(b, call.operands[0])
    return select(number < 0, -number, number).value


ROUTINES: Final[dict[str, Routine]] = {
    "strlen": Routine("ip", _length),
    "strnlen": Routine("ipi", _length),
    "memcmp": Routine("ippi", partial(_compare, False)),
    "bcmp": Routine("ippi", partial(_compare, False)),
    "strcmp": Routine("ipp", partial(_compare, True)),
    "strncmp": Routine("ippi", partial(_compare, True)),
    "memchr": Routine("ppii", partial(_find_byte, False)),
    "memrchr": Routine("ppii", partial(_find_byte, True)),
    "strchr": Routine("ppi", _find_character),
    "strrchr": Routine("ppi", partial(_find_byte, True)),
    "strstr": Routine("ppp", _find_string),
    "strspn": Routine("ipp", partial(_span, True)),
    "strcspn": Routine("ipp", partial(_span, False)),
    "strpbrk": Routine("ppp", partial(_span, False)),
    "memcpy": Routine("pppi", partial(_copy_memory, "llvm.memcpy", False)),
    "mempcpy": Routine("pppi", partial(_copy_memory, "llvm.memcpy", True)),
    "memmove": Routine("pppi", partial(_copy_memory, "llvm.memmove", False)),
    "memset": Routine("ppii", partial(_copy_memory, "llvm.memset", False)),
    "bzero": Routine("vpi", _clear),
    "strcpy": Routine("ppp", partial(_copy_string, False, False)),
    "stpcpy": Routine("ppp", partial(_copy_string, False, True)),
    "strncpy": Routine("pppi", partial(_copy_string, False, False)),
    "stpncpy": Routine("pppi", partial(_copy_string, False, True)),
    "strcat": Routine("ppp", partial(_copy_string, True, False)),
    "strncat": Routine("pppi", partial(_copy_string, True, False)),
    **dict.fromkeys(("abs", "labs", "llabs"), Routine("ii", _absolute)),
}
