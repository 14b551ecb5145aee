"""The disassembler."""

from __future__ import annotations

import struct
from typing import Final

from mypy_extensions import i64

from . import grammar
from .debug_text import SETS, spell_debug_instruction
from .decoding import Decoder
from .encoding import FLOAT_FORMATS
from .grammar import Entry, Kind

_MANTISSA_BITS: Final = {16: 10, 32: 23, 64: 52}
_RESULT_COLUMN: Final = 7


def format_module(binary: bytes) -> str:
    printer = _Printer(binary)
    lines = ["; SPIR-V", f"; Version: {printer.version[0]}.{printer.version[1]}", f"; Bound: {printer.bound}"]
    while printer.advance():
        if printer.instruction.name == "OpFunction":
            lines.append("")
        lines.append(printer.format())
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


class _Printer(Decoder):
    def __init__(self, binary: bytes) -> None:
        super().__init__(binary)
        self._names: dict[int, str] = {}
        self._parts: list[str] = []

    def format(self) -> str:
        name, result = self.instruction.name, self.result
        self._parts = [name, f"%{self.type}"] if self.instruction.has_type else [name]
        self.read_operands()
        if name == "OpName" and self._parts[2].isprintable():
            self._names[self.word(self.start + 1)] = self._parts[2][1:-1]
        label = f"%{result} = " if result else ""
        comment = f"  ; {self._names[result]}" if result in self._names else ""
        return f"{' ' * (_RESULT_COLUMN + 3 - len(label))}{label}{' '.join(self._parts)}{comment}"

    def on_id(self, number: i64) -> None:
        self._parts.append(f"%{number}")

    def on_literal(self, kind: Kind, start: i64, entries: list[Entry]) -> None:
        word = self.word(start)
        if kind.name == "LiteralExtInstInteger" and self.extended_set() in SETS:
            operands: list[int] = [self.word(at) for at in range(self.position, self.end)]
            self._parts += spell_debug_instruction(self.extended_set(), word, operands)
            self.position = self.end
        elif kind.form == grammar.MASK:
            self._parts.append("|".join([bit.name for bit in entries or [grammar.enumerant(kind.name, 0)]]))
        elif entries:
            name = entries[0].name
            self._parts.append(name.removeprefix("Op") if kind.form == grammar.OPERATION else name.rpartition(".")[2])
        elif kind.form == grammar.STRING:
            self._parts.append('"' + self.string(start).replace("\\", "\\\\").replace('"', '\\"') + '"')
        elif kind.form == grammar.WIDE_NUMBER:
            self._parts.append(self._number(int.from_bytes(self.binary[4 * start : 4 * self.position], "little")))
        else:
            self._parts.append(_format_float(word, 32) if kind.form == grammar.FLOAT else str(word))

    def _number(self, words: int) -> str:
        kind, scalar = self.number_type()
        width = scalar[0]
        bits = words & (1 << width) - 1
        if kind == "OpTypeInt":
            return str(bits - (1 << width) if scalar[1] and bits >> width - 1 else bits)
        return _format_float(bits, width) if len(scalar) == 1 else f"!{bits}"
