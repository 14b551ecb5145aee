"""The disassembler."""

from __future__ import annotations

import struct
from typing import Final

from . import grammar
from .debug_text import SETS, spell_debug_instruction
from .encoding import FLOAT_FORMATS, MAGIC
from .errors import BuildError
from .grammar import Kind
from .rules import Facts

_MANTISSA_BITS: Final = {16: 10, 32: 23, 64: 52}
_SET_PREFIXES: Final = {name: prefix for prefix, name in grammar.EXTENDED_SETS.items()}
_RESULT_COLUMN: Final = 7


def format_module(binary: bytes) -> str:
    words = list(struct.unpack_from(f"<{len(binary) // 4}I", binary))
    if len(words) < 5 or len(binary) % 4 or words[0] != MAGIC:
        raise BuildError("this is not a little-endian SPIR-V module")
    lines = ["; SPIR-V", f"; Version: {words[1] >> 16}.{words[1] >> 8 & 0xFF}", f"; Bound: {words[3]}"]
    printer = _Printer()
    position = 5
    while position < len(words):
        end = position + (words[position] >> 16)
        if not position < end <= len(words):
            raise BuildError(f"the instruction at word {position} has a wrong length")
        instruction = grammar.enumerant("Op", words[position] & 0xFFFF)
        if instruction.name == "OpFunction":
            lines.append("")
        lines.append(printer.format(instruction, words[position + 1 : end]))
        position = end
    return "\n".join([*lines, ""])


def _format_float(bits: int, width: int) -> str:
    mantissa_bits = _MANTISSA_BITS[width]
    top_exponent = (1 << width - 1 - mantissa_bits) - 1
    exponent = bits >> mantissa_bits & top_exponent
    sign = "-" if bits >> width - 1 else ""
    mantissa = bits & (1 << mantissa_bits) - 1
    if exponent == top_exponent:
        # The assembler spells infinities and NaNs as if their exponent were an ordinary one.
        digits = (mantissa_bits + 3) // 4
        return f"{sign}0x1.{mantissa << 4 * digits - mantissa_bits:0{digits}x}p+{(top_exponent + 1) // 2}"
    data = bits.to_bytes(width // 8, "little")
    value: float = struct.unpack(FLOAT_FORMATS[width], data)[0]
    if exponent == 0 and mantissa:
        return value.hex()
    # The assembler truncates decimal halves, so only their exact digits will do.
    if width == 32 and abs(value) < 1e38:
        for precision in (6, 7, 8):
            text = f"{value:.{precision}g}"
            if struct.pack("<f", float(text)) == data:
                return text
    return f"{value:.9g}" if width == 32 else repr(value)


class _Printer:
    def __init__(self) -> None:
        self._facts = Facts()
        self._sets: dict[int, str] = {}
        self._debug_sets: dict[int, str] = {}
        self._names: dict[int, str] = {}
        self._words: list[int] = []
        self._position = 0
        self._parts: list[str] = []

    def format(self, instruction: grammar.Entry, words: list[int]) -> str:
        start = instruction.has_type + instruction.has_result
        self._words, self._position, self._parts = words, start, [instruction.name]
        try:
            if instruction.has_type:
                self._parts.append(f"%{words[0]}")
            self._read(instruction.kinds)
            result = words[start - 1] if instruction.has_result else 0
        except IndexError:
            raise BuildError(f"an {instruction.name} is too short") from None
        if self._position < len(words):
            raise BuildError(f"an {instruction.name} is too long")
        self._remember(instruction, result, start)
        label = f"%{result} = " if result else ""
        comment = f"  ; {self._names[result]}" if result in self._names else ""
        return f"{' ' * (_RESULT_COLUMN + 3 - len(label))}{label}{' '.join(self._parts)}{comment}"

    def _remember(self, instruction: grammar.Entry, result: int, start: int) -> None:
        if instruction.has_type:
            self._facts.value_types[result] = self._words[0]
        elif instruction.name in ("OpTypeInt", "OpTypeFloat"):
            self._facts.define(result, instruction.name, self._words[start:])
        elif instruction.name == "OpExtInstImport":
            name = self._parts[1][1:-1]
            self._sets[result] = _SET_PREFIXES.get(name, "")
            if name in SETS:
                self._debug_sets[result] = name
        elif instruction.name == "OpName" and self._parts[2].isprintable():
            self._names[self._words[0]] = self._parts[2][1:-1]

    def _next(self) -> int:
        self._position += 1
        return self._words[self._position - 1]

    def _read(self, kinds: list[Kind]) -> None:
        for kind in kinds:
            if not kind.is_optional or self._position < len(self._words):
                self._read_one(kind)
            while kind.repeats and self._position < len(self._words):
                self._read_one(kind)

    def _read_one(self, kind: Kind) -> None:
        form = kind.form
        if form == grammar.ID:
            self._parts.append(f"%{self._next()}")
        elif form == grammar.PAIR:
            self._read(kind.parts)
        elif form == grammar.STRING:
            self._read_string()
        elif form == grammar.WIDE_NUMBER:
            self._read_number()
        elif form == grammar.FLOAT:
            self._parts.append(_format_float(self._next(), 32))
        elif form == grammar.OPERATION:
            self._read_entry("Op", "Op")
        elif kind.name == "LiteralExtInstInteger" and self._words[2] in self._debug_sets:
            self._parts += spell_debug_instruction(self._debug_sets[self._words[2]], self._next(), self._words[4:])
            self._position = len(self._words)
        elif kind.name == "LiteralExtInstInteger" and self._sets.get(self._words[2]):
            self._read_entry(self._sets[self._words[2]], self._sets[self._words[2]])
        elif form == grammar.MASK:
            bits = grammar.mask_bits(kind.name, self._next()) or [grammar.enumerant(kind.name, 0)]
            self._parts.append("|".join([bit.name for bit in bits]))
            self._read([parameter for bit in bits for parameter in bit.kinds])
        elif form == grammar.ENUMERANT:
            self._read_entry(kind.name, "")
        else:
            self._parts.append(str(self._next()))

    def _read_entry(self, kind: str, prefix: str) -> None:
        entry = grammar.enumerant(kind, self._next())
        self._parts.append(entry.name.removeprefix(prefix))
        self._read(entry.kinds)

    def _read_string(self) -> None:
        data = bytearray()
        while not data or data[-1]:
            data += self._next().to_bytes(4, "little")
        text = data.partition(b"\0")[0].decode("utf-8", "surrogateescape")
        self._parts.append('"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"')

    def _read_number(self) -> None:
        first = self._words[0]
        kind, scalar = self._facts.type_of(first) if self._parts[0] == "OpSwitch" else self._facts.definition(first)
        if not scalar:
            raise BuildError(f"an {self._parts[0]} has a literal of unknown width")
        width = scalar[0]
        bits = 0
        for shift in range(0, width, 32):
            bits |= self._next() << shift
        bits &= (1 << width) - 1
        if kind == "OpTypeInt":
            self._parts.append(str(bits - (1 << width) if scalar[1] and bits >> width - 1 else bits))
        elif len(scalar) == 1:
            self._parts.append(_format_float(bits, width))
        else:
            self._parts.append(f"!{bits}")
