"""Equivalent forms of operations that NVIDIA's Vulkan driver gets wrong. Each costs an instruction or two."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import Aggregate, Constant, constant, known_bits
from ..ir.expr import Expr, select
from ..ir.types import F16, F32, I8, I16, I32, I64
from ..ir.values import REASSOCIATE, Instruction, Value
from ..target import Target
from .floats import NAN
from .routine import operands_of

# Deep enough for `(x & 255) << 8` on a promoted `x`.
_DEPTH: Final = 3
_BIT_OPERATIONS: Final = frozenset({"and", "shl", "lshr", "ashr", "zext"})
# These give a half that is not simply a narrowed float.
_OWN_HALVES: Final = frozenset({"load", "fadd", "fsub", "fmul"})


def _possible_bits(value: Value, depth: int) -> int:
    """A mask of the bits that may be set in a lane."""
    known, every = known_bits(value), (1 << value.type.bits) - 1
    if known is not None:
        return known
    if depth == 0 or not isinstance(value, Instruction) or value.op not in _BIT_OPERATIONS:
        return every
    first = _possible_bits(value.operands[0], depth - 1)
    if value.op == "zext":
        return first
    if value.op == "and":
        return first & _possible_bits(value.operands[1], depth - 1)
    count = known_bits(value.operands[1])
    if count is None or count >= value.type.bits or (value.op == "ashr" and first > every >> 1):
        return every
    return first << count & every if value.op == "shl" else first >> count


def _join_bytes(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver recognises an OR or XOR that swaps two bytes, and miscompiles the swap. It leaves a sum alone."""
    left, right = instruction.operands
    if isinstance(left, Instruction) and left.op in _BIT_OPERATIONS and isinstance(right, Instruction):
        low, high = sorted([_possible_bits(left, _DEPTH), _possible_bits(right, _DEPTH)])
        if low == 0xFF and high & 0xFFFF == 0xFF00:
            return builder.add(left, right)
    return None


def _rotate(builder: Builder, instruction: Instruction) -> Value | None:
    """The count may turn out to be 8, which swaps the bytes of a 16-bit lane."""
    if instruction.type.scalar is not I16:
        return None
    x, count = operands_of(builder, instruction)
    return ((x << (count & 15)) + (x >> 1 >> (~count & 15))).value


def _is_narrow(value: Value) -> bool:
    return value.type.scalar is I8 or value.type.scalar is I16


def _has_zero_lane(value: Value) -> bool:
    while isinstance(value, Instruction) and value.op == "insertelement":
        if known_bits(value.operands[1]) == 0:
            return True
        value = value.operands[0]
    return 0 in [known_bits(lane) for lane in (value.elements if isinstance(value, Aggregate) else [value])]


def _subtract(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver negates a narrow lane in 32 bits, where the least value does not wrap round to itself."""
    left, right = instruction.operands
    if not (_is_narrow(instruction) and _has_zero_lane(left)):
        return None
    greatest = (1 << instruction.type.bits - 1) - 1
    return builder.add(builder.sub(builder.xor(right, greatest), greatest), left)


def _multiply(builder: Builder, instruction: Instruction) -> Value | None:
    """A factor of -1 negates too. Such lanes go the way of `_subtract`."""
    x, factor = instruction.operands[:: -1 if isinstance(instruction.operands[0], Constant) else 1]
    if not (_is_narrow(instruction) and isinstance(factor, Constant)):
        return None
    type, ones = instruction.type, (1 << instruction.type.bits) - 1
    lanes = builder.split(factor)
    negates = [known_bits(lane) == ones for lane in lanes]
    if not any(negates):
        return None
    flips = builder.construct(type, [constant(type.scalar, ones >> 1 if each else 0) for each in negates])
    others = [constant(type.scalar, 1) if each else lane for each, lane in zip(negates, lanes, strict=True)]
    product = builder.mul(builder.xor(x, flips), builder.construct(type, others))
    return builder.sub(product, flips)


def _truncate(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver moves a negation across a truncation, so it is moved here first."""
    wide = instruction.operands[0]
    if not (_is_narrow(instruction) and isinstance(wide, Instruction) and wide.op == "sub"):
        return None
    if instruction.decorations or known_bits(wide.operands[0]) != 0:
        return None
    return builder.sub(0, builder.resize(wide.operands[1], instruction.type.scalar))


def _magnitude(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver takes the result of SAbs for signed when it converts it to a float."""
    x = Expr(builder, instruction.operands[0])
    return x.apply("glsl.SMax", -x).value if x.type.scalar is I32 else None


def _population(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver may extend the sign of a narrow lane that it counts, so the lane goes to the top of its word."""
    x = Expr(builder, instruction.operands[0])
    if x.type.bits >= 32:
        return None
    return (x.resize(I32) << 32 - x.type.bits).apply("OpBitCount").resize(instruction.type.scalar).value


def _to_unsigned(builder: Builder, instruction: Instruction) -> Value | None:
    """Without the idle limit, the driver takes the result's low word from a saturating 32-bit conversion."""
    x, scalar = Expr(builder, instruction.operands[0]), instruction.type.scalar
    if instruction.decorations or x.type.scalar is not F32 or not 32 < scalar.bits <= 64:
        return None
    whole = builder.keep(instruction.like(x.type.with_scalar(I64), [x.value]))
    return x.wrap(whole).apply("glsl.UMin", -2).resize(scalar).value


def _may_be_narrowed(value: Value) -> bool:
    return value.op not in _OWN_HALVES if isinstance(value, Instruction) else not isinstance(value, Constant)


def _from_half(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver drops a narrowing to half that is widened again, even one with NoContraction."""
    x = Expr(builder, instruction.operands[0])
    is_plain = not (instruction.decorations or instruction.flags & REASSOCIATE)
    if is_plain and x.type.scalar is F16 and instruction.type.scalar is F32 and _may_be_narrowed(x.value):
        instruction.operands = [select(x.ne(x), NAN, x).value]
    return None


def _before(first: Rule, second: Rule) -> Rule:
    def rule(builder: Builder, instruction: Instruction) -> Value | None:
        result = first(builder, instruction)
        return second(builder, instruction) if result is None else result

    return rule


def with_workarounds(rules: dict[str, Rule], target: Target) -> dict[str, Rule]:
    """Each workaround is tried before the ordinary rule for its operation."""
    active: dict[str, Rule] = {}
    if target.works_round("byte-swaps"):
        active |= {"or": _join_bytes, "xor": _join_bytes, "ocl.rotate": _rotate}
    if target.works_round("narrow-signs"):
        active |= {"sub": _subtract, "mul": _multiply, "trunc": _truncate, "glsl.SAbs": _magnitude}
        active |= {"OpBitCount": _population, "ocl.popcount": _population}
    if target.works_round("conversions"):
        active |= {"fptoui": _to_unsigned, "fpext": _from_half}
    return rules | {op: _before(rule, rules[op]) if op in rules else rule for op, rule in active.items()}
