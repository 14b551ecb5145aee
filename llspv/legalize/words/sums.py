"""LLVM writes `4 * i + 1` with `or`. A driver joins adjacent accesses only where their indices say `add`."""

from __future__ import annotations

from typing import Final

from ...ir.cfg import instructions_of
from ...ir.constants import known_bits
from ...ir.values import DISJOINT, Function, Instruction, Value
from ..memory import known_alignment

_ACCESSES: Final = ("OpAccessChain", "inttoptr")
_INDEX_ARITHMETIC: Final = frozenset({"add", "sub", "mul", "shl", "or", "trunc", "zext", "sext"})


def expose_sums(function: Function) -> None:
    pending = [
        index
        for op in _ACCESSES
        if "or" in function.ops
        for each in instructions_of(function, op)
        for index in each.operands
    ]
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Instruction) and value.op in _INDEX_ARITHMETIC and value not in seen:
            seen.add(value)
            pending += value.operands
            if value.op == "or" and (value.flags & DISJOINT or _fills_low_zeros(value)):
                value.op, value.flags = "add", 0
                function.note(value)


def _fills_low_zeros(value: Instruction) -> bool:
    """Before LLVM 18 no flag says so."""
    right = known_bits(value.operands[1])
    return right is not None and right < known_alignment(value.operands[0], 1 << 16)
