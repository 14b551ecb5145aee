"""Intrinsics that count and move bits, at any width."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import constant, known_bits
from ..ir.types import I32, I64, Type, integer
from ..ir.values import Instruction, Value
from ..target import Target
from .arithmetic import is_native


def _words(b: Builder, value: Value) -> list[Value]:
    """`value` as words that OpenCL.std can count, lowest first, with zeros above it."""
    width = value.type.bits
    if is_native(value.type):
        return [value]
    word = I32 if width < 32 else I64
    return [b.resize(b.lshr(value, start), word) for start in range(0, width, word.bits)]


def _population(b: Builder, instruction: Instruction) -> Value:
    words = _words(b, instruction.operands[0])
    total: Value = constant(words[0].type, 0)
    for word in words:
        total = b.add(total, b.emit("ocl.popcount", word.type, word))
    return b.resize(total, instruction.type.scalar)


def _zeros_before(b: Builder, op: str, words: list[Value]) -> Value:
    """The count of the last word; where that word is zero, the count goes on in the one before."""
    total = b.emit(op, words[0].type, words[0])
    for word in words[1:]:
        total = b.select(b.compare("eq", word, 0), b.add(total, word.type.bits), b.emit(op, word.type, word))
    return total


def _leading_zeros(b: Builder, instruction: Instruction) -> Value:
    words = _words(b, instruction.operands[0])
    surplus = len(words) * words[0].type.bits - instruction.type.bits
    return b.resize(b.sub(_zeros_before(b, "ocl.clz", words), surplus), instruction.type.scalar)


def _trailing_zeros(b: Builder, instruction: Instruction) -> Value:
    words = _words(b, instruction.operands[0])
    top_bits = instruction.type.bits % words[0].type.bits
    if top_bits:
        words[-1] = b.or_(words[-1], 1 << top_bits)
    return b.resize(_zeros_before(b, "ocl.ctz", words[::-1]), instruction.type.scalar)


def _funnel_shift(left: bool, b: Builder, instruction: Instruction) -> Value:
    high, low, amount = instruction.operands
    width = high.type.bits
    known = known_bits(amount)
    if width == 1 or (known is not None and known % width == 0):
        return high if left else low
    if known is not None:
        shift = known % width if left else width - known % width
        return b.or_(b.shl(high, shift), b.lshr(low, width - shift))
    if high is low and is_native(high.type):
        return b.emit("ocl.rotate", high.type, high, amount if left else b.sub(0, amount))
    amount = b.binary("urem", amount, width) if width & (width - 1) else b.and_(amount, width - 1)
    # The other half moves in two steps, since a shift by the whole width is undefined.
    rest = b.sub(width - 1, amount)
    if left:
        return b.or_(b.shl(high, amount), b.lshr(b.lshr(low, 1), rest))
    return b.or_(b.shl(b.shl(high, 1), rest), b.lshr(low, amount))


def _container(type: Type) -> Type:
    """The narrowest integer of 8, 16, 32, 64, 128... bits that holds a lane of `type`."""
    return integer(max(8, 1 << (type.bits - 1).bit_length()))


def _reverse(group: int, b: Builder, instruction: Instruction) -> Value:
    """Reverse the order of groups of `group` bits, by swapping halves, then quarters, and so on."""
    type = instruction.type
    value = b.resize(instruction.operands[0], _container(type))
    width = value.type.bits
    span = width // 2
    while span >= group:
        if 2 * span == width:
            value = b.or_(b.shl(value, span), b.lshr(value, span))
        else:
            lower_spans = ((1 << width) - 1) // ((1 << span) + 1)
            value = b.or_(b.shl(b.and_(value, lower_spans), span), b.and_(b.lshr(value, span), lower_spans))
        span //= 2
    return b.resize(b.lshr(value, width - type.bits), type.scalar)


def _native_reverse(b: Builder, instruction: Instruction) -> Value:
    """Vulkan allows OpBitReverse only on 32 bits."""
    if instruction.type.bits != 32:
        return _reverse(1, b, instruction)
    return b.emit("OpBitReverse", instruction.type, instruction.operands[0])


def _carryless_product(b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    product: Value = constant(x.type, 0)
    for bit in range(x.type.bits):
        product = b.xor(product, b.select(b.compare("ne", b.and_(y, 1 << bit), 0), b.shl(x, bit), 0))
    return product


_RULES: Final[dict[str, Rule]] = {
    "llvm.ctpop": _population,
    "llvm.ctlz": _leading_zeros,
    "llvm.cttz": _trailing_zeros,
    "llvm.fshl": partial(_funnel_shift, True),
    "llvm.fshr": partial(_funnel_shift, False),
    "llvm.bswap": partial(_reverse, 8),
    "llvm.bitreverse": partial(_reverse, 1),
    "llvm.clmul": _carryless_product,
}


def bit_rules(target: Target) -> dict[str, Rule]:
    if target.shader or target.allows("SPV_KHR_bit_instructions"):
        return _RULES | {"llvm.bitreverse": _native_reverse}
    return _RULES
