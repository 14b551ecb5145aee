"""Undoes what LLVM's vectoriser does for a CPU. A GPU works on one 32-bit lane at a time.

The vectoriser pairs unrelated scalars, which ties what a loop does not change to what it does. It also tests several
comparisons at once by packing them into the bits of an integer, which takes a GPU three instructions for each.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule, rewrite
from ..ir.constants import Constant, Scalar, known_bits, member_of
from ..ir.dead_code import remove_dead_code
from ..ir.types import BOOL
from ..ir.values import Function, Instruction, Value, resolve

_ARITHMETIC: Final = ("fadd", "fsub", "fmul", "fdiv", "fneg", "glsl.Fma")
_MOST_STEPS: Final = 8


def separate_lanes(function: Function) -> None:
    if "insertelement" in function.ops or "bitcast" in function.ops:
        rewrite(function, _RULES)
        remove_dead_code(function)


def _known_lane(vector: Value, lane: int) -> Value | None:
    """The scalar that was put there."""
    for _ in range(_MOST_STEPS):
        vector = resolve(vector)
        if isinstance(vector, Constant):
            return member_of(vector, lane)
        if not isinstance(vector, Instruction):
            break
        operands = vector.operands
        if vector.op == "construct":
            return resolve(operands[lane])
        if vector.op == "insertelement" and isinstance(operands[2], Scalar):
            if operands[2].bits == lane:
                return resolve(operands[1])
            vector = operands[0]
        elif vector.op == "shufflevector" and vector.numbers[lane] >= 0:
            side, lane = divmod(vector.numbers[lane], operands[0].type.count)
            vector = operands[side]
        else:
            break
    return None


def _extract(_: Builder, instruction: Instruction) -> Value | None:
    vector, index = instruction.operands
    return _known_lane(vector, index.bits) if isinstance(index, Scalar) and index.bits < vector.type.count else None


def _pair(builder: Builder, instruction: Instruction) -> Value | None:
    """Arithmetic on pairs that were put together from scalars. GPUs do have instructions for pairs of halves."""
    type = instruction.type
    if type.count != 2 or type.bits < 32:
        return None
    lanes = [[_known_lane(operand, lane) for operand in instruction.operands] for lane in range(2)]
    if any(each is None for operands in lanes for each in operands):
        return None
    scalars = [instruction.like(type.scalar, [each for each in operands if each is not None]) for operands in lanes]
    return builder.construct(type, [builder.keep(scalar) for scalar in scalars])


def _packed_test(builder: Builder, instruction: Instruction) -> Value | None:
    """Whether any bit of a packed vector of booleans is set, or all are."""
    packed, bits = instruction.operands[0], known_bits(instruction.operands[1])
    if not isinstance(packed, Instruction) or packed.op != "bitcast" or instruction.detail not in ("eq", "ne"):
        return None
    tests = resolve(packed.operands[0])
    if tests.type.scalar is not BOOL or not packed.type.is_int or bits not in (0, (1 << packed.type.bits) - 1):
        return None
    result, *others = builder.split(tests)
    for other in others:
        result = builder.binary("and" if bits else "or", result, other)
    return result if (instruction.detail == "eq") == bool(bits) else builder.not_(result)


_RULES: Final[dict[str, Rule]] = {**dict.fromkeys(_ARITHMETIC, _pair), "extractelement": _extract, "icmp": _packed_test}
