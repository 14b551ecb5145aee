"""How exact the source's own operations must be, by their flags and by what the user says of the device."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.cfg import instructions_of
from ..ir.constants import Aggregate, Null, Scalar, Undef
from ..ir.expr import Expr, select
from ..ir.types import F32, F64
from ..ir.values import APPROXIMATE, FAST, LOOSE, RECIPROCAL, Instruction, Module, Value
from ..target import Target
from .fusing import allows_mad
from .hardware import APPROXIMATIONS, AT_ANY_WIDTH, ON_REQUEST, correctly_rounded

# Vulkan bounds a division's error only up to this divisor. GPUs multiply by the reciprocal, which is flushed beyond it.
_GREATEST_DIVISOR: Final = 2.0**126
# Their results are integers, roots, exponents or sines, and so are infinite or within that bound.
_MODEST: Final = frozenset({
    "sitofp", "uitofp", "ocl.sqrt", "ocl.native_sqrt", "ocl.log", "ocl.log2", "ocl.log10", "ocl.sin", "ocl.cos",
})  # fmt: skip
_EXACT_UNLESS_LOOSE: Final = ("fdiv", "ocl.sqrt")
_NAMES: Final = {"fdiv": "divide", "ocl.fclamp": "clamp"}


def spread_looseness(module: Module) -> None:
    """OpenCL C asks for correct rounding of a whole file or not at all, but LLVM drops `!fpmath` from what it rewrites.

    So one loose operation speaks for its function. This must come before inlining, which may mix files.
    """
    for function in module.definitions() if module.metadata.get("opencl.ocl.version") else []:
        found = [each for op in _EXACT_UNLESS_LOOSE for each in instructions_of(function, op)]
        if any(each.flags & LOOSE for each in found):
            for each in found:
                each.flags |= LOOSE


def _is_within(value: Value, limit: float) -> bool:
    """Whether it is a constant of no greater magnitude."""
    if isinstance(value, Aggregate):
        return all(_is_within(lane, limit) for lane in value.elements)
    return abs(value.real) <= limit if isinstance(value, Scalar) else isinstance(value, (Null, Undef))


def _needs_scaling(dividend: Value, divisor: Value) -> bool:
    if isinstance(divisor, Instruction) and divisor.op in _MODEST and divisor.operands[0].type.bits <= 64:
        return False
    # With a dividend of at most 1, the quotient itself would be subnormal.
    return not (_is_within(divisor, _GREATEST_DIVISOR) or _is_within(dividend, 1))


def _divide(builder: Builder, instruction: Instruction) -> Value | None:
    if instruction.type.scalar is not F32 or instruction.flags & (RECIPROCAL | APPROXIMATE):
        return None
    if not instruction.flags & LOOSE:
        return correctly_rounded(builder, instruction)
    if not _needs_scaling(*instruction.operands):
        return None
    x, y = [Expr(builder, operand) for operand in instruction.operands]
    size = y.wrap(builder.emit("glsl.FAbs", y.type, y.value, flags=FAST))
    factor = select(size > _GREATEST_DIVISOR, y.constant(0.25), 1)
    instruction.operands = [(x * factor).value, (y * factor).value]
    return None


def _sqrt(builder: Builder, instruction: Instruction) -> Value | None:
    is_exact = instruction.type.scalar is F32 and not instruction.flags & (LOOSE | APPROXIMATE)
    return correctly_rounded(builder, instruction) if is_exact else None


def _with_flags(rule: Rule, builder: Builder, instruction: Instruction, flags: int) -> Value | None:
    """Apply a rule that emits no branch. What it emits is as free to rearrange as the instruction was."""
    start = len(builder.block.instructions)
    result = rule(builder, instruction)
    for each in [instruction, *builder.block.instructions[start:]]:
        if each.type.scalar.is_float:
            each.flags |= flags
    return result


def _fused_by_device(target: Target, instruction: Instruction) -> bool:
    feature = f"shaderFmaFloat{instruction.type.bits}"
    return target.allows("SPV_KHR_fma") and feature not in target.lacks


def precision_rules(target: Target) -> dict[str, Rule]:
    otherwise: dict[str, Rule] = {"fdiv": _divide, "ocl.sqrt": _sqrt}
    device = APPROXIMATIONS | ON_REQUEST
    native = {op for op in device if not target.native.isdisjoint(["all", _NAMES.get(op, op.removeprefix("ocl."))])}

    def choose(builder: Builder, instruction: Instruction) -> Value | None:
        op, flags = instruction.op, instruction.flags
        if op == "ocl.fma" and _fused_by_device(target, instruction):
            instruction.op = "OpFmaKHR"
            return None
        is_free = flags & APPROXIMATE != 0 and op in APPROXIMATIONS
        is_free = is_free or op in native or (op == "ocl.fma" and allows_mad(builder.function))
        if is_free and (instruction.type.scalar is not F64 or op in AT_ANY_WIDTH):
            return _with_flags(device[op], builder, instruction, flags & FAST | APPROXIMATE)
        return otherwise[op](builder, instruction) if op in otherwise else None

    return dict.fromkeys([*APPROXIMATIONS, *native], choose)
