"""Turns what a Vulkan kernel's `printf` calls left in their buffer into text.

The buffer holds little-endian 32-bit words. The first counts the words in use after it; the host zeroes it to start
afresh. A record is its call's place in the layout's `calls`, counted from 1 (0 ends the records), then each lane of
each number, or a length in bytes for each string that has no `text`, and then those strings, padded to whole words.
"""

from __future__ import annotations

import math
import re
import struct
from typing import Final

from .layout import Layout, PrintfArgument, PrintfCall

__all__ = ["decode"]

_CONVERSION: Final = re.compile(
    r"%%|%(?P<flags>[-+ #0]*)(?P<width>\d*)(?:\.(?P<precision>\d*))?(?:v(?P<lanes>\d+))?"
    r"(?P<length>hh|hl|h|ll|l|z|t|j)?(?P<letter>[diouxXfFeEgGaAcsp])"
)
_INTEGER_BITS: Final = {None: 32, "hh": 8, "h": 16, "hl": 32}
_LANE_FORMATS: Final = {("int", 4): "I", ("int", 8): "Q", ("float", 4): "f", ("float", 8): "d"}

Lane = int | float | str


def conversions(format: str) -> list[str]:
    """The letter of each conversion that takes an argument."""
    return [found["letter"] for found in _CONVERSION.finditer(format) if found["letter"]]


def decode(layout: Layout, buffer: bytes | bytearray | memoryview) -> str:
    """The text of the records in `buffer`. Raises ValueError if they are not records of this layout's module."""
    calls = layout["printf"]["calls"] if "printf" in layout else []
    data = bytes(buffer)
    end = min(len(data) // 4 * 4, 4 + 4 * int.from_bytes(data[:4], "little"))
    reader, pieces = _Reader(data[:end]), []
    while reader.position < end:
        number = int.from_bytes(reader.take(4), "little")
        if number == 0:
            break
        if number > len(calls):
            raise ValueError(f"the printf buffer names call {number}, which the layout does not list")
        pieces.append(_format_record(calls[number - 1], reader))
    return "".join(pieces)


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 4

    def take(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size + -size % 4
        if self.position > len(self.data):
            raise ValueError("the printf buffer ends inside a record")
        return self.data[start : start + size]

    def lanes(self, argument: PrintfArgument) -> list[Lane]:
        if argument["kind"] == "string":
            return [argument["text"] if "text" in argument else int.from_bytes(self.take(4), "little")]
        code = f"<{argument['lanes']}{_LANE_FORMATS[argument['kind'], argument['size']]}"
        return list(struct.unpack(code, self.take(struct.calcsize(code))))


def _format_record(call: PrintfCall, reader: _Reader) -> str:
    values = [reader.lanes(argument) for argument in call["args"]]
    for argument, value in zip(call["args"], values, strict=True):
        if argument["kind"] == "string" and "text" not in argument:
            value[0] = reader.take(int(value[0])).decode(errors="replace")
    format = str(values.pop(0)[0]) if call["format"] is None else call["format"]
    remaining = iter(values)

    def convert(found: re.Match[str]) -> str:
        if not found["letter"]:
            return "%"
        lanes = next(remaining, None)
        return found[0] if lanes is None else ",".join([_format_lane(found, lane) for lane in lanes])

    return _CONVERSION.sub(convert, format)


def _format_lane(found: re.Match[str], lane: Lane) -> str:
    flags, letter = found["flags"], found["letter"]
    precision = None if found["precision"] is None else int(found["precision"] or 0)
    prefix, zeros = "", False
    if isinstance(lane, str):
        body = lane[:precision]
    elif letter in "fFeEgGaA":
        prefix, body = _real(float(lane), letter.lower(), precision, flags)
        zeros = math.isfinite(lane)
    else:
        # A float under an integer conversion is undefined in C.
        number = lane if isinstance(lane, int) else 0
        if letter == "c":
            body = chr(number & 0xFF)
        elif letter in "ps":
            body = hex(number)
        else:
            prefix, body = _integer(number, _INTEGER_BITS.get(found["length"], 64), letter.lower(), precision, flags)
            zeros = precision is None
    width = int(found["width"] or 0)
    if "-" in flags:
        text = (prefix + body).ljust(width)
    else:
        text = prefix + body.rjust(width - len(prefix), "0") if zeros and "0" in flags else (prefix + body).rjust(width)
    return text.upper() if letter.isupper() else text


def _sign(negative: bool, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(number: int, bits: int, letter: str, precision: int | None, flags: str) -> tuple[str, str]:
    """What comes before any padding zeros, and the digits."""
    number &= (1 << bits) - 1
    prefix = "0x" if letter == "x" and "#" in flags and number else ""
    if letter in "di":
        negative = bool(number >> (bits - 1))
        prefix, number = _sign(negative, flags), (1 << bits) - number if negative else number
    digits = format(number, letter if letter in "ox" else "d") if number or precision != 0 else ""
    digits = digits.rjust(precision or 0, "0")
    return prefix, "0" + digits if letter == "o" and "#" in flags and not digits.startswith("0") else digits


def _real(number: float, letter: str, precision: int | None, flags: str) -> tuple[str, str]:
    sign, magnitude = _sign(math.copysign(1.0, number) < 0, flags), abs(number)
    if letter != "a" or not math.isfinite(number):
        alternative = "#" if "#" in flags else ""
        return sign, f"%{alternative}.{6 if precision is None else precision}{letter.replace('a', 'f')}" % magnitude
    mantissa, exponent = magnitude.hex()[2:].split("p")
    whole, fraction = mantissa.split(".")
    if precision is None:
        fraction = fraction.rstrip("0")
    elif precision < len(fraction):
        # Exact: the mantissa has 53 bits, and `round` takes a tie to even.
        digits = f"{round(int(whole + fraction, 16) / 16 ** (len(fraction) - precision)):0{precision + 1}x}"
        whole, fraction = digits[:1], digits[1:]
    fraction = fraction.ljust(precision or 0, "0")
    return sign + "0x", f"{whole}{'.' if fraction or '#' in flags else ''}{fraction}p{exponent}"
