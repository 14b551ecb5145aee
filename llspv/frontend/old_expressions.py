"""Turns the constant expressions that LLVM has since removed into instructions, as it does itself for bitcode only."""

from __future__ import annotations

import re
from typing import Final

_ONE_TYPE: Final = rb"add|sub|mul|[usf]div|[usf]rem|shl|[la]shr|and|or|xor|fadd|fsub|fmul|[if]cmp \w+"
_OWN_TYPES: Final = (
    rb"getelementptr|select|fneg|(?:extract|insert)(?:element|value)|shufflevector|trunc|[zs]ext|fptrunc|fpext"
    rb"|fpto[us]i|[us]itofp|ptrtoint|inttoptr|bitcast|addrspacecast"
)
# An expression that holds no other: its only parentheses are those of address spaces.
_INNERMOST: Final = re.compile(
    rb"(?<=[ (])((?:(%s)|%s)(?: nuw| nsw| exact| inbounds)*) \(((?:[^()]|\(\d+\))*)\)" % (_ONE_TYPE, _OWN_TYPES)
)
# A vector constant with a lane that has been lifted, and no expression left.
_VECTOR: Final = re.compile(rb"<((?:[^<>()\n]|\(\d+\))*%llspv\.lifted(?:[^<>()\n]|\(\d+\))*)>")
_FUNCTION: Final = re.compile(rb"(^define .*\{\r?\n(?:[^ \n].*\n)?)((?s:.*?)^\})", re.MULTILINE)


def lift_expressions(text: bytes) -> bytes:
    """They go to the start of their function, on its first instruction's line so that line numbers hold."""
    return _FUNCTION.sub(lambda function: b"%s%s" % (function[1], _lift(function[2])), text)


def _lift(body: bytes) -> bytes:
    lifted: list[bytes] = []

    def name(instruction: bytes) -> bytes:
        lifted.append(b"  %%llspv.lifted.%d = %s" % (len(lifted), instruction))
        return b"%%llspv.lifted.%d" % (len(lifted) - 1)

    def expression(found: re.Match[bytes]) -> bytes:
        # The instruction gives the type of its two operands once.
        operands = re.sub(rb"^(.+) (.+), \1 ", rb"\1 \2, ", found[3]) if found[2] else found[3]
        return name(b"%s %s" % (found[1], operands))

    def vector(found: re.Match[bytes]) -> bytes:
        lanes, value = found[1].split(b", "), b"poison"
        type = b"<%d x %s>" % (len(lanes), lanes[0].rpartition(b" ")[0])
        for index, lane in enumerate(lanes):
            value = name(b"insertelement %s %s, %s, i32 %d" % (type, value, lane, index))
        return value

    count = 1
    while count:
        body, count = _INNERMOST.subn(expression, body)
        body = _VECTOR.sub(vector, body)
    return b"".join(lifted) + body
