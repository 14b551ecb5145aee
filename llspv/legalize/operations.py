"""Operations on legal types that have no SPIR-V instruction, or one that promises less than LLVM does."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule, rewrite
from ..ir.constants import Scalar, Undef, constant, known_bits
from ..ir.types import BOOL, HAS_BOOL, I32
from ..ir.values import Function, Instruction, Value
from ..target import Target
from . import booleans

# An aggregate that nests, or has more members than this, is chosen by a branch.
_SELECT_LIMIT: Final = 8


def _select(b: Builder, instruction: Instruction) -> Value | None:
    """Before SPIR-V 1.4, OpSelect takes no aggregate, and its condition has as many lanes as its result."""
    condition, x, y = instruction.operands
    type = instruction.type
    if type.kind not in ("array", "struct"):
        instruction.operands[0] = b.splat(condition, type)
        return None
    if type.count > _SELECT_LIMIT or any(type.member(at).kind in ("array", "struct") for at in range(type.count)):
        return b.choose(condition, lambda: x, lambda: y)
    return b.construct(type, [b.select(condition, p, q) for p, q in zip(b.split(x), b.split(y), strict=True)])


def _lane_index(b: Builder, instruction: Instruction) -> Value | None:
    """Past the last lane LLVM gives poison, but SPIR-V's behaviour is undefined."""
    count, index = instruction.operands[0].type.count, instruction.operands[-1]
    if isinstance(index, Undef) or (isinstance(index, Scalar) and index.bits >= count):
        return Undef(instruction.type)
    if not isinstance(index, Scalar):
        index = b.resize(index, I32) if index.type is BOOL else index
        within = b.select(b.compare("ult", index, count), index, 0) if count == 3 else b.and_(index, count - 1)
        instruction.operands[-1] = within
    return None


def _constant_comparison(b: Builder, instruction: Instruction) -> Value | None:
    if instruction.detail not in ("true", "false"):
        return None
    return constant(instruction.type, instruction.detail == "true")


def _shader_comparison(b: Builder, instruction: Instruction) -> Value | None:
    """OpOrdered and OpUnordered need the Kernel capability."""
    if instruction.detail not in ("ord", "uno"):
        return _constant_comparison(b, instruction)
    x, y = instruction.operands
    unordered = b.emit("OpIsNan", instruction.type, x)
    # LLVM tests one value for NaN by comparing it with zero.
    if y is not x and known_bits(y) != 0:
        unordered = b.or_(unordered, b.emit("OpIsNan", instruction.type, y))
    return unordered if instruction.detail == "uno" else b.not_(unordered)


def _shader_remainder(b: Builder, instruction: Instruction) -> Value:
    """Vulkan leaves OpSRem undefined for negative operands."""
    x, y = instruction.operands
    return b.sub(x, b.mul(b.binary("sdiv", x, y), y))


_RULES: Final[dict[str, Rule]] = {
    **booleans.RULES,
    "select": _select,
    "extractelement": _lane_index,
    "insertelement": _lane_index,
    "fcmp": _constant_comparison,
}
_SHADER_RULES: Final[dict[str, Rule]] = {**_RULES, "fcmp": _shader_comparison, "srem": _shader_remainder}


def legalize_operations(function: Function, target: Target) -> None:
    """Most functions need no rule, or only the one for `select`, and a look costs far less than a rewrite."""
    rules = _SHADER_RULES if target.shader else _RULES
    if not function.blocks:
        return
    found: set[str] = set()
    for block in function.blocks:
        for instruction in block.instructions:
            op = instruction.op
            if op not in rules:
                continue
            if op in booleans.CONVERSIONS:
                if instruction.operands[0].type.scalar is BOOL:
                    booleans.to_select(instruction)
                    function.note(instruction)
            elif _needs_rule(instruction, target.shader):
                found.add(op)
    if found:
        rewrite(function, {"select": _select} if found == {"select"} else rules)


def _needs_rule(instruction: Instruction, shader: bool) -> bool:
    op, operands = instruction.op, instruction.operands
    last = operands[-1]
    if op == "extractelement" or op == "insertelement":
        return not isinstance(last, Scalar) or last.bits >= operands[0].type.count
    if op == "getelementptr":
        return last.type is BOOL or (len(operands) > 2 and any(operand.type is BOOL for operand in operands))
    if op == "select":
        return operands[0].type is BOOL and last.type.kind in ("vector", "array", "struct")
    if op == "fcmp":
        return instruction.detail in ("true", "false") or (shader and instruction.detail in ("ord", "uno"))
    if op == "icmp":
        return last.type.scalar is BOOL
    return (instruction.type.traits | operands[0].type.traits) & HAS_BOOL != 0 or (shader and op == "srem")
