"""Reads the Itanium-mangled name of a free function: as much of the scheme as built-ins use."""

from __future__ import annotations

from typing import Final

from ..ir.types import BOOL, F16, F32, F64, I8, I16, I32, I64, VOID, Type, vector
from .handle_types import handle_letter, handle_named

_MAX_DEPTH: Final = 40
_MAX_DIGITS: Final = 6
_BASE_36: Final = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


class Parameter:
    """A C type. `letter` is i (integer), f (float), p (pointer), a handle's letter, U (a user's) or ? (unreadable)."""

    __slots__ = ("letter", "signed", "type")

    def __init__(self, letter: str, type: Type = VOID, signed: bool = False) -> None:
        self.letter = letter
        # For a pointer, `type` and `signed` describe what it points to.
        self.type = type
        self.signed = signed


class Signature:
    __slots__ = ("name", "parameters", "result", "shape")

    def __init__(self, name: str, parameters: list[Parameter], result: Parameter | None = None) -> None:
        self.name = name
        self.parameters = parameters
        self.shape = "".join([parameter.letter for parameter in parameters])
        # Only a template's name holds its result.
        self.result = result


_VOID: Final = Parameter("v")
_USER: Final = Parameter("U")
_UNREADABLE: Final = Parameter("?")
_HALF: Final = Parameter("f", F16)
_INT: Final = Parameter("i", I32, True)
_SIMPLE: Final = {
    "v": _VOID,
    "z": Parameter("z"),
    "b": Parameter("i", BOOL),
    "c": Parameter("i", I8, True),
    "a": Parameter("i", I8, True),
    "h": Parameter("i", I8),
    "s": Parameter("i", I16, True),
    "t": Parameter("i", I16),
    "i": _INT,
    "j": Parameter("i", I32),
    "l": Parameter("i", I64, True),
    "m": Parameter("i", I64),
    "x": Parameter("i", I64, True),
    "y": Parameter("i", I64),
    "f": Parameter("f", F32),
    "d": Parameter("f", F64),
}
_NAMED: Final = {
    "memory_order": _INT,
    "memory_scope": _INT,
    "clk_profiling_info": _INT,
    "kernel_enqueue_flags_t": _INT,
    "ndrange_t": Parameter("p"),
}


class _Malformed(Exception):
    pass


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 2
        self.substitutions: list[Parameter] = []
        self.template_arguments: list[Parameter] = []

    def peek(self) -> str:
        return self.text[self.position : self.position + 1]

    def take(self, prefix: str) -> bool:
        found = self.text.startswith(prefix, self.position)
        if found:
            self.position += len(prefix)
        return found

    def at_digit(self) -> bool:
        return "0" <= self.peek() <= "9"

    def number(self) -> int:
        start = self.position
        while self.at_digit():
            self.position += 1
        if not 0 < self.position - start <= _MAX_DIGITS:
            raise _Malformed
        return int(self.text[start : self.position])

    def identifier(self) -> str:
        length = self.number()
        self.position += length
        if self.position > len(self.text):
            raise _Malformed
        return self.text[self.position - length : self.position]

    def until(self, end: str) -> str:
        stop = self.text.find(end, self.position)
        if stop < 0:
            raise _Malformed
        text, self.position = self.text[self.position : stop], stop + 1
        return text

    def reference(self, table: list[Parameter]) -> Parameter:
        """`_` is the first entry, `0_` the second, and so on in base 36."""
        digits = self.until("_")
        if len(digits) > _MAX_DIGITS or digits.strip(_BASE_36):
            raise _Malformed
        index = int(digits, 36) + 1 if digits else 0
        return table[index] if index < len(table) else _UNREADABLE

    def remember(self, parameter: Parameter) -> Parameter:
        self.substitutions.append(parameter)
        return parameter

    def types(self, depth: int) -> list[Parameter]:
        """Up to the closing E."""
        found: list[Parameter] = []
        while not self.take("E"):
            found.append(self.type(depth))
        return found

    def type(self, depth: int) -> Parameter:
        simple = _SIMPLE.get(self.peek())
        if simple is not None:
            self.position += 1
            return simple
        depth += 1
        if depth > _MAX_DEPTH:
            raise _Malformed
        if self.take("Dh") or self.take("DF16_"):
            return _HALF
        if self.take("DF16b") or self.take("u6__bf16"):
            return _USER  # OpenCL C has no built-in for bfloat
        if self.take("Dv"):
            return self.remember(self.vector(depth))
        if self.take("P") or self.take("R") or self.take("O"):
            return self.remember(_pointer_to(self.pointee(depth)))
        if self.take("U7_Atomic") or self.qualifiers():
            return self.remember(self.type(depth))
        if self.take("T"):
            return self.remember(self.reference(self.template_arguments))
        if self.take("L"):
            self.type(depth)
            self.until("E")
            return _USER
        if self.take("A"):
            self.until("_")
            return self.remember(self.type(depth))
        if self.take("F") or self.take("J"):
            self.types(depth)
            return self.remember(_USER)
        if self.take("N"):
            self.types(depth)
            return _USER
        return self.named(depth)

    def pointee(self, depth: int) -> Parameter:
        """In OpenCL every pointee is qualified, and so a substitution, though `private` is spelled as nothing."""
        self.qualifiers()
        return self.remember(self.type(depth))

    def vector(self, depth: int) -> Parameter:
        count = self.number()
        lane = self.type(depth) if self.take("_") else _UNREADABLE
        if not (lane.letter in "if" and not lane.type.is_vector and 0 < count <= 16):
            return _USER
        return Parameter(lane.letter, vector(lane.type, count), lane.signed)

    def qualifiers(self) -> bool:
        """Skip const, volatile, restrict and the address space, which together are one substitution."""
        start = self.position
        while not self.text.startswith("U7_Atomic", self.position):
            if self.take("U"):
                self.identifier()
            elif not (self.take("K") or self.take("V") or self.take("r")):
                break
        return self.position > start

    def named(self, depth: int) -> Parameter:
        if not self.take("St") and self.take("S"):
            found = self.reference(self.substitutions)
        else:
            found = self.remember(_class_named(self.identifier()))
        if self.take("I"):
            self.types(depth)
            return self.remember(_USER)
        return found


def _class_named(name: str) -> Parameter:
    type = handle_named(name)
    return _NAMED.get(name, _USER) if type is None else Parameter(handle_letter(type), type)


def _pointer_to(pointee: Parameter) -> Parameter:
    if pointee.letter in "U?":
        return pointee
    return Parameter("p") if pointee.letter == "p" else Parameter("p", pointee.type, pointee.signed)


def demangle(symbol: str) -> Signature | None:
    """None unless `symbol` names a function outside any namespace. Parameters that cannot be read become one `?`."""
    if not symbol.startswith("_Z"):
        return None
    reader = _Reader(symbol)
    try:
        name = reader.identifier()
    except _Malformed:
        return None
    result: Parameter | None = None
    parameters: list[Parameter] = []
    try:
        if reader.take("I"):
            reader.remember(_USER)
            reader.template_arguments = reader.types(0)
            result = reader.type(0)
        # LLVM renames a clashing symbol by adding ".1".
        while reader.peek() not in ("", "."):
            parameters.append(reader.type(0))
    except _Malformed:
        parameters.append(_UNREADABLE)
    return Signature(name, [] if parameters == [_VOID] else parameters, result)
