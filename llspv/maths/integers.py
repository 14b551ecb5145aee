"""Integer functions at any width. Vulkan's bit instructions take 32-bit operands only."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.expr import Expr, Term, map_lanes, select
from ..ir.types import HAS_BOOL, I32, ODD_INTEGER, Type, integer, struct
from ..ir.values import Instruction, Value
from .routine import inline, operands_of


def value_range(type: Type, signed: bool) -> tuple[int, int]:
    return (-(1 << (type.bits - 1)), (1 << (type.bits - 1)) - 1) if signed else (0, (1 << type.bits) - 1)


def _is_native(x: Expr) -> bool:
    return not x.type.traits & (ODD_INTEGER | HAS_BOOL)


def _less(x: Expr, y: Term, signed: bool) -> Expr:
    return x.compare("slt" if signed else "ult", y)


def _shift_right(x: Expr, count: int, signed: bool) -> Expr:
    return x.ashr(count) if signed else x >> count


def minimum(x: Expr, y: Term, signed: bool) -> Expr:
    if _is_native(x):
        return x.apply("glsl.SMin" if signed else "glsl.UMin", y)
    return select(_less(x, y, signed), x, y)


def maximum(x: Expr, y: Term, signed: bool) -> Expr:
    if _is_native(x):
        return x.apply("glsl.SMax" if signed else "glsl.UMax", y)
    return select(_less(x, y, signed), y, x)


def clamp(x: Expr, low: Term, high: Term, signed: bool) -> Expr:
    if _is_native(x):
        return x.apply("glsl.SClamp" if signed else "glsl.UClamp", low, high)
    return minimum(maximum(x, low, signed), high, signed)


def absolute(x: Expr, signed: bool) -> Expr:
    if not signed:
        return x
    return x.apply("glsl.SAbs") if _is_native(x) else select(x < 0, -x, x)


def _limit_like(x: Expr) -> Expr:
    """The least signed number where `x` is negative, else the greatest."""
    return x.ashr(x.type.bits - 1) ^ value_range(x.type, True)[1]


def _add_sat(x: Expr, y: Expr, signed: bool) -> Expr:
    if not signed:
        return x + minimum(y, ~x, False)
    total = x + y
    return select(((total ^ x) & (total ^ y)) < 0, _limit_like(x), total)


def _sub_sat(x: Expr, y: Expr, signed: bool) -> Expr:
    if not signed:
        return x - minimum(x, y, False)
    difference = x - y
    return select(((x ^ y) & (x ^ difference)) < 0, _limit_like(x), difference)


def high_half(x: Expr, y: Expr) -> Expr:
    """Of the unsigned product, from four products that each fit."""
    half = x.type.bits // 2
    mask = (1 << half) - 1
    (x_low, x_high), (y_low, y_high) = (x & mask, x >> half), (y & mask, y >> half)
    first = x_high * y_low + (x_low * y_low >> half)
    second = x_low * y_high + (first & mask)
    return x_high * y_high + (first >> half) + (second >> half)


def _multiply_wide(x: Expr, y: Expr, signed: bool) -> list[Expr]:
    """The low and high halves of the product of two scalars."""
    op = "OpSMulExtended" if signed else "OpUMulExtended"
    return x.wrap(x.builder.emit(op, struct((x.type, x.type)), x.value, y.value)).split()


def _mul_hi(x: Expr, y: Expr, signed: bool) -> Expr:
    if x.type.bits < 32:
        return ((x.resize(I32, signed) * y.resize(I32, signed)) >> x.type.bits).resize(x.type.scalar)
    return map_lanes(lambda left, right: _multiply_wide(left, right, signed)[1], x, y)


def _mad_sat(x: Expr, y: Expr, z: Expr, signed: bool) -> Expr:
    if x.type.bits < 32:
        least, greatest = value_range(x.type, signed)
        exact = x.resize(I32, signed) * y.resize(I32, signed) + z.resize(I32, signed)
        return clamp(exact, least, greatest, signed).resize(x.type.scalar)
    low = x * y + z
    high = _mul_hi(x, y, signed) + select(_less(low, z, False), x.constant(1), 0)
    if not signed:
        return select(high.eq(0), low, -1)
    high = high + z.ashr(x.type.bits - 1)
    return select(high.eq(low.ashr(x.type.bits - 1)), low, _limit_like(high))


def _upsample(high: Expr, low: Expr, signed: bool) -> Expr:
    wide = integer(2 * high.type.bits)
    return high.resize(wide) << high.type.bits | low.resize(wide)


def _rotate(x: Expr, count: Expr) -> Expr:
    last = x.type.bits - 1
    return x << (count & last) | x >> (-count & last)


def _words(x: Expr) -> list[Expr]:
    """Each lane in 32-bit words, the lowest first."""
    return [(x >> start).resize(I32) for start in range(0, x.type.bits, 32)]


def bit_length(x: Expr) -> Expr:
    """As a 32-bit number."""
    words = _words(x)
    length = words[0].apply("glsl.FindUMsb") + 1
    for index in range(1, len(words)):
        length = select(words[index].eq(0), length, words[index].apply("glsl.FindUMsb") + (32 * index + 1))
    return length


def _trailing_zeros(x: Expr) -> Expr:
    words = _words(x)
    count = words[0].constant(x.type.bits)
    for index in reversed(range(len(words))):
        count = select(words[index].eq(0), count, words[index].apply("glsl.FindILsb") + 32 * index)
    return count.resize(x.type.scalar)


def _population(builder: Builder, instruction: Instruction) -> Value | None:
    x = Expr(builder, instruction.operands[0])
    if x.type.scalar is I32 and instruction.type.scalar is I32:
        instruction.op = "OpBitCount"
        return None
    counts = [word.apply("OpBitCount") for word in _words(x)]
    return reduce(lambda left, right: left + right, counts).resize(instruction.type.scalar).value


def _reverse(x: Expr) -> Expr:
    result = x.constant(0)
    for index, word in enumerate(_words(x)):
        below = x.type.bits - 32 * (index + 1)
        turned = word.apply("OpBitReverse") >> max(-below, 0)
        result = result | turned.resize(x.type.scalar) << max(below, 0)
    return result


def _field(x: Expr, offset: Expr, count: Expr) -> tuple[Expr, Expr]:
    """A field's offset and a mask of its width, in the type of `x`. No shift reaches the whole width."""
    last = x.type.bits - 1
    start, width = (item.resize(x.type.scalar).splat(x.type) for item in (offset, count))
    return start & last, select(width > last, -1, (x.constant(1) << (width & last)) - 1)


def _insert_field(x: Expr, bits: Expr, offset: Expr, count: Expr) -> Expr:
    start, mask = _field(x, offset, count)
    return x & ~(mask << start) | (bits & mask) << start


def _extract_field(x: Expr, offset: Expr, count: Expr, signed: bool) -> Expr:
    start, mask = _field(x, offset, count)
    field = x >> start & mask
    if not signed:
        return field
    sign = mask ^ mask >> 1
    return (field ^ sign) - sign


def _unless_32_bits(formula: Callable[..., Expr]) -> Rule:
    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.type.scalar is I32 and instruction.type.count <= 4:
            return None
        operands = operands_of(builder, instruction)
        if instruction.type.scalar is I32:
            return map_lanes(lambda first, *rest: first.apply(instruction.op, *rest), *operands).value
        return formula(*operands).value

    return rule


def _with_signedness(formula: Callable[..., Expr], signed: bool) -> Rule:
    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        return formula(*operands_of(builder, instruction), signed).value

    return rule


# Each is both `s_NAME` and `u_NAME`.
_SIGNED_OR_NOT: Final[dict[str, Callable[..., Expr]]] = {
    "abs": absolute,
    "abs_diff": lambda x, y, signed: maximum(x, y, signed) - minimum(x, y, signed),
    "add_sat": _add_sat,
    "clamp": clamp,
    "hadd": lambda x, y, signed: (x & y) + _shift_right(x ^ y, 1, signed),
    "mad24": lambda x, y, z, signed: x * y + z,
    "mad_hi": lambda x, y, z, signed: _mul_hi(x, y, signed) + z,
    "mad_sat": _mad_sat,
    "max": maximum,
    "min": minimum,
    "mul24": lambda x, y, signed: x * y,
    "mul_hi": _mul_hi,
    "rhadd": lambda x, y, signed: (x | y) - _shift_right(x ^ y, 1, signed),
    "sub_sat": _sub_sat,
    "upsample": _upsample,
}

RULES: Final[dict[str, Rule]] = {
    f"ocl.{prefix}_{name}": _with_signedness(formula, prefix == "s")
    for name, formula in _SIGNED_OR_NOT.items()
    for prefix in "su"
} | {
    "OpBitCount": _population,
    "OpBitFieldInsert": _unless_32_bits(_insert_field),
    "OpBitFieldSExtract": _unless_32_bits(lambda x, offset, count: _extract_field(x, offset, count, True)),
    "OpBitFieldUExtract": _unless_32_bits(lambda x, offset, count: _extract_field(x, offset, count, False)),
    "OpBitReverse": _unless_32_bits(_reverse),
    "ocl.clz": inline(lambda x: (x.type.bits - bit_length(x)).resize(x.type.scalar)),
    "ocl.ctz": inline(_trailing_zeros),
    "ocl.popcount": _population,
    "ocl.rotate": inline(_rotate),
}
