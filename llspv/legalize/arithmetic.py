"""Integer intrinsics of any width: extremes, overflow, saturation and fixed point."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import constant, known_bits
from ..ir.types import Type, integer
from ..ir.values import Instruction, Value


def is_native(type: Type) -> bool:
    """Whether OpenCL.std has instructions for integers of this width."""
    return type.bits in (8, 16, 32, 64)


def _limit(b: Builder, negative: Value, type: Type) -> Value:
    """The least signed number where `negative` holds, else the greatest."""
    least = 1 << (type.bits - 1)
    return b.select(negative, constant(type, least), least - 1)


def _extreme(name: str, predicate: str, b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    return b.emit(name, x.type, x, y) if is_native(x.type) else b.select(b.compare(predicate, x, y), x, y)


def _abs(b: Builder, instruction: Instruction) -> Value:
    x = instruction.operands[0]
    return b.emit("ocl.s_abs", x.type, x) if is_native(x.type) else b.select(b.compare("slt", x, 0), b.sub(0, x), x)


def _three_way(sign: str, b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    above = b.select(b.compare(f"{sign}gt", x, y), constant(instruction.type, 1), 0)
    return b.select(b.compare(f"{sign}lt", x, y), -1, above)


def _product_overflows(b: Builder, signed: bool, x: Value, y: Value, product: Value) -> Value:
    width = x.type.bits
    if is_native(x.type):
        high = b.emit("ocl.s_mul_hi" if signed else "ocl.u_mul_hi", x.type, x, y)
        return b.compare("ne", high, b.ashr(product, width - 1) if signed else 0)
    double = integer(2 * width)
    exact = b.mul(b.resize(x, double, signed), b.resize(y, double, signed))
    return b.compare("ne", exact, b.resize(product, double, signed))


def _wrapped(b: Builder, signed: bool, op: str, x: Value, y: Value) -> tuple[Value, Value]:
    """The wrapped result, and whether it wrapped."""
    result = b.binary(op, x, y)
    if op == "mul":
        return result, _product_overflows(b, signed, x, y, result)
    if not signed:
        return result, b.compare("ult", result, x) if op == "add" else b.compare("ult", x, y)
    other = b.xor(result, y) if op == "add" else b.xor(x, y)
    return result, b.compare("slt", b.and_(b.xor(result, x), other), 0)


def _with_overflow(signed: bool, op: str, b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    return b.construct(instruction.type, list(_wrapped(b, signed, op, x, y)))


def _saturating(signed: bool, op: str, b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    if is_native(x.type):
        return b.emit(f"ocl.{'s' if signed else 'u'}_{op}_sat", x.type, x, y)
    result, wrapped = _wrapped(b, signed, op, x, y)
    if signed:
        return b.select(wrapped, _limit(b, b.compare("slt", x, 0), x.type), result)
    return b.select(wrapped, -1 if op == "add" else 0, result)


def _saturating_shift(signed: bool, b: Builder, instruction: Instruction) -> Value:
    x, amount = instruction.operands
    result = b.shl(x, amount)
    lost = b.compare("ne", b.binary("ashr" if signed else "lshr", result, amount), x)
    return b.select(lost, _limit(b, b.compare("slt", x, 0), x.type) if signed else -1, result)


def clamp(b: Builder, value: Value, width: int, signed: bool) -> Value:
    """`value` held within what `width` bits can represent, in its own wider type."""
    if not signed:
        return b.select(b.compare("ugt", value, (1 << width) - 1), (1 << width) - 1, value)
    bound = 1 << (width - 1)
    capped = b.select(b.compare("sge", value, bound), bound - 1, value)
    return b.select(b.compare("slt", value, -bound), -bound, capped)


def _fixed_point(signed: bool, op: str, saturate: bool, b: Builder, instruction: Instruction) -> Value:
    """The rounding direction is unspecified; this rounds down, as LLVM's own expansion does."""
    type = instruction.type
    scale = known_bits(instruction.operands[2]) or 0
    double = integer(2 * type.bits)
    x, y = [b.resize(operand, double, signed) for operand in instruction.operands[:2]]
    if op == "mul":
        exact = b.binary("ashr" if signed else "lshr", b.mul(x, y), scale)
    else:
        x = b.shl(x, scale)
        exact = b.binary("sdiv" if signed else "udiv", x, y)
        if signed:
            rounded_up = b.and_(b.compare("slt", b.xor(x, y), 0), b.compare("ne", b.mul(exact, y), x))
            exact = b.select(rounded_up, b.sub(exact, 1), exact)
    return b.resize(clamp(b, exact, type.bits, signed) if saturate else exact, type.scalar)


_SIGNS: Final = {"s": True, "u": False}

OVERFLOW: Final[dict[str, Rule]] = {
    f"llvm.{sign}{op}.with.overflow": partial(_with_overflow, signed, op)
    for sign, signed in _SIGNS.items()
    for op in ("add", "sub", "mul")
}


def _rules_for(sign: str, signed: bool) -> dict[str, Rule]:
    return {
        f"llvm.{sign}min": partial(_extreme, f"ocl.{sign}_min", f"{sign}lt"),
        f"llvm.{sign}max": partial(_extreme, f"ocl.{sign}_max", f"{sign}gt"),
        f"llvm.{sign}cmp": partial(_three_way, sign),
        f"llvm.{sign}add.sat": partial(_saturating, signed, "add"),
        f"llvm.{sign}sub.sat": partial(_saturating, signed, "sub"),
        f"llvm.{sign}shl.sat": partial(_saturating_shift, signed),
        f"llvm.{sign}mul.fix": partial(_fixed_point, signed, "mul", False),
        f"llvm.{sign}mul.fix.sat": partial(_fixed_point, signed, "mul", True),
        f"llvm.{sign}div.fix": partial(_fixed_point, signed, "div", False),
        f"llvm.{sign}div.fix.sat": partial(_fixed_point, signed, "div", True),
    }


RULES: Final[dict[str, Rule]] = {"llvm.abs": _abs, **OVERFLOW, **_rules_for("s", True), **_rules_for("u", False)}
