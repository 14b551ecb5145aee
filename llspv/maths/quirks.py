"""Equivalent forms of operations that NVIDIA's Vulkan driver (580) gets wrong. Each costs an instruction or two."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import Aggregate, Constant, known_bits
from ..ir.expr import Expr, select
from ..ir.types import F16, F32, I8, I16, I64, Type
from ..ir.values import CONTRACT, Instruction, Value
from .floats import NAN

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


def _has_zero_lane(value: Value) -> bool:
    while isinstance(value, Instruction) and value.op == "insertelement":
        if known_bits(value.operands[1]) == 0:
            return True
        value = value.operands[0]
    return 0 in [known_bits(lane) for lane in (value.elements if isinstance(value, Aggregate) else [value])]


def _subtract(builder: Builder, instruction: Instruction) -> Value | None:
    """The driver negates a narrow lane in 32 bits, where the least value does not wrap round to itself."""
    left, right = instruction.operands
    scalar = instruction.type.scalar
    if (scalar is not I8 and scalar is not I16) or not _has_zero_lane(left):
        return None
    greatest = (1 << scalar.bits - 1) - 1
    return builder.add(builder.sub(builder.xor(right, greatest), greatest), left)


def _to_unsigned(x: Expr, scalar: Type) -> Expr:
    """Without the idle limit, the driver takes the result's low word from a saturating 32-bit conversion."""
    whole = x.builder.keep(Instruction("fptoui", x.type.with_scalar(I64), [x.value]))
    return x.wrap(whole).apply("glsl.UMin", -2).resize(scalar)


def _from_half(x: Expr) -> Expr:
    """The driver drops a narrowing to half that is widened again, even one with NoContraction."""
    return x.wrap(x.builder.keep(Instruction("fpext", x.type.with_scalar(F32), [select(x.ne(x), NAN, x).value])))


def plain_conversion(builder: Builder, instruction: Instruction) -> Value | None:
    """The rule for a cast without decorations."""
    op, value, scalar = instruction.op, instruction.operands[0], instruction.type.scalar
    if op == "fptoui" and value.type.scalar is F32 and 32 < scalar.bits <= 64:
        return _to_unsigned(Expr(builder, value), scalar).value
    if op not in ("fptrunc", "fpext") or instruction.flags & CONTRACT:
        return None
    if op == "fptrunc":
        # Mesa too would otherwise drop a narrowing that is widened again.
        instruction.decorations = (("NoContraction",),)
    elif value.type.scalar is F16 and scalar is F32 and _may_be_narrowed(value):
        return _from_half(Expr(builder, value)).value
    return None


def _may_be_narrowed(value: Value) -> bool:
    return value.op not in _OWN_HALVES if isinstance(value, Instruction) else not isinstance(value, Constant)


RULES: Final[dict[str, Rule]] = {"or": _join_bytes, "xor": _join_bytes, "sub": _subtract}
