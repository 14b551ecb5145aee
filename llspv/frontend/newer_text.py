"""Respells the text of LLVM 23 for LLVM 22, line for line. This file goes when llvmlite moves on."""

from __future__ import annotations

import re
from fractions import Fraction
from functools import partial
from typing import Final

# Each type's bits of exponent and of fraction, and how LLVM 22 starts its bits. It writes a float as the equal double.
_FORMATS: Final = {
    b"half": (5, 10, b"0xH"),
    b"bfloat": (8, 7, b"0xR"),
    b"float": (8, 23, b"0x"),
    b"double": (11, 52, b"0x"),
}
# A literal has the type that was named last before it. Strings and comments are matched so as to be passed over.
_FLOATS: Final = re.compile(
    rb'"[^"]*"|;.*|(?<![-\w.$%@!])(?:(half|b?float|double)'
    rb"|(f0x[0-9A-F]+|[-+](?:inf|[qs]?nan(?:\(0x[0-9A-F]+\))?)|[-+]?\d+\.\d*(?:e[-+]?\d+)?))(?![-\w.$:])"
)
# No change here alters what a program computes.
_REWRITES: Final = {
    # Vectors are aligned as their lanes. LLVM 22 can say so only for one size at a time, and the reader looks for this.
    rb'^(target datalayout = "[eE])-ve-': rb"\1-v96:32-",
    rb"(= [su]itofp)(?: (?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc))+": rb"\1",
    rb" dead_on_return\(\d+\)": rb"",
    # LLVM 22 holds these to other signatures. It does not know them under this name, and the reader does.
    rb"@llvm\.spv\.": rb"@llvm.newer.spv.",
}
# Function attributes are hints, but for these and the strings.
_KEPT_ATTRIBUTES: Final = re.compile(
    rb'"[^"]*"(?:="[^"]*")?|\b(?:alwaysinline|convergent|noinline|noreturn|optnone|strictfp)\b'
)


def respell(text: bytes) -> bytes:
    type = b"double"

    def literal(found: re.Match[bytes]) -> bytes:
        nonlocal type
        type = found[1] or type
        return _spelled(found[2].decode(), type) if found[2] else found[0]

    for pattern, replacement in _REWRITES.items():
        text = re.sub(rb'(?m)%s|(?P<string>c"[^"]*")' % pattern, partial(_unless_string, replacement), text)
    return _FLOATS.sub(literal, re.sub(rb"(?m)^(attributes #\d+ = \{)(.*)\}", _known_attributes, text))


def _unless_string(replacement: bytes, found: re.Match[bytes]) -> bytes:
    return found["string"] or found.expand(replacement)


def _known_attributes(group: re.Match[bytes]) -> bytes:
    """A group may not be empty, and nothing unwinds on a device."""
    return b" ".join([group[1], b"nounwind", *_KEPT_ATTRIBUTES.findall(group[2]), b"}"])


def _spelled(literal: str, type: bytes) -> bytes:
    exponent_bits, fraction_bits, prefix = _FORMATS[type]
    bits = _bits(literal, exponent_bits, fraction_bits)
    if type == b"float":
        sign, exponent, fraction = bits >> 31, bits >> 23 & 0xFF, bits & 0x7FFFFF
        size = Fraction(fraction | (exponent > 0) << 23) * Fraction(2) ** (max(exponent, 1) - 150)
        bits = sign << 63 | (0x7FF << 52 | fraction << 29 if exponent == 0xFF else _rounded(size, 11, 52))
    return prefix + b"%0*X" % (16 if prefix == b"0x" else 4, bits)


def _bits(literal: str, exponent_bits: int, fraction_bits: int) -> int:
    if literal.startswith("f0x"):
        return int(literal[3:], 16)
    sign = (literal[0] == "-") << exponent_bits + fraction_bits
    name, _, payload = literal.lstrip("+-").partition("(")
    if name[0].isdigit():
        return sign | _rounded(Fraction(name), exponent_bits, fraction_bits)
    quiet = (name in ("nan", "qnan")) << fraction_bits - 1
    return sign | (1 << exponent_bits) - 1 << fraction_bits | quiet | int(payload[:-1] or "0", 16)


def _rounded(size: Fraction, exponent_bits: int, fraction_bits: int) -> int:
    """The nearest number's bits. Going by way of a double would round twice."""
    least = 2 - (1 << exponent_bits - 1)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), least) if size else least
    # The leading bit of a normal number carries into the exponent's field.
    bits = (exponent - least << fraction_bits) + round(size / Fraction(2) ** (exponent - fraction_bits))
    return min(bits, (1 << exponent_bits) - 1 << fraction_bits)
