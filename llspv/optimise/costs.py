"""Roughly what an instruction costs on a GPU, in simple machine instructions, and whether it may run early."""

from __future__ import annotations

from typing import Final

from ..ir.constants import known_bits
from ..ir.ops import is_pure
from ..ir.types import HAS_HANDLE
from ..ir.values import Function, Instruction

# These only name registers.
_FREE: Final = frozenset({
    "phi", "bitcast", "freeze", "construct", "extractelement", "insertelement", "shufflevector", "extractvalue",
    "insertvalue", "builtin", "alloca", "fneg", "glsl.FAbs",
})  # fmt: skip
_DIVISIONS: Final = frozenset({"udiv", "sdiv", "urem", "srem"})
# GPUs run these at a quarter of the rate, or less.
_SLOW: Final = _DIVISIONS | {
    "fdiv", "glsl.Sqrt", "glsl.InverseSqrt", "glsl.Exp", "glsl.Exp2", "glsl.Log", "glsl.Log2", "glsl.Pow", "glsl.Sin",
    "glsl.Cos", "glsl.Tan",
}  # fmt: skip
_STAYING: Final = frozenset({"load", "phi", "alloca", "allocate"})
# Calls that are nested deeper count as huge.
_MOST_DEPTH: Final = 8
_HUGE: Final = 1 << 20


def cost_of(instruction: Instruction) -> int:
    """A GPU works on one lane of a vector at a time. The body of a callee is not counted."""
    type = instruction.type
    if instruction.op in _FREE or type.traits & HAS_HANDLE:
        return 0
    is_slow = instruction.op in _SLOW or (type.scalar.is_float and type.bits == 64)
    return (type.count if type.is_vector else 1) * (4 if is_slow else 1)


def may_run_early(instruction: Instruction) -> bool:
    """Whether it is harmless to run where the program would not have, and gives the same result."""
    if instruction.op in _DIVISIONS:
        divisor = known_bits(instruction.operands[1]) or 0
        return 0 < divisor < 1 << (instruction.type.bits - 1)
    # An OpSampledImage must stay in the block that uses it.
    return is_pure(instruction) and instruction.op not in _STAYING and not instruction.type.traits & HAS_HANDLE


class Costs:
    """Counts the bodies of callees too, since drivers inline every call."""

    def __init__(self) -> None:
        self._functions: dict[Function, int] = {}

    def of(self, instructions: list[Instruction], depth: int = 0) -> int:
        return sum(
            [cost_of(each) if each.callee is None else self._of_call(each.callee, depth) for each in instructions]
        )

    def _of_call(self, callee: Function, depth: int) -> int:
        if callee not in self._functions and depth < _MOST_DEPTH:
            self._functions[callee] = 1 + sum([self.of(block.instructions, depth + 1) for block in callee.blocks])
        return self._functions.get(callee, _HUGE)
