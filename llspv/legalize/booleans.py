"""i1 as a number and in memory. SPIR-V's booleans have no size, no order and no arithmetic."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.constants import constant
from ..ir.types import BOOL, HAS_BOOL, I32, INPUT
from ..ir.values import Instruction, Value
from .access import load_members, store_members
from .bitcasts import load_bits, reinterpret, store_bits

# The only divisor is 1, and the only shift 0.
_ARITHMETIC: Final = {
    "add": "xor", "sub": "xor", "mul": "and", "udiv": "and", "sdiv": "and", "urem": "never", "srem": "never",
    "shl": "xor", "lshr": "xor", "ashr": "xor",
}  # fmt: skip
_TRUE: Final = {"zext": 1, "sext": -1, "uitofp": 1, "sitofp": -1}


def _arithmetic(b: Builder, instruction: Instruction) -> Value | None:
    if instruction.type.scalar is not BOOL:
        return None
    op = _ARITHMETIC[instruction.op]
    return (
        constant(instruction.type, 0)
        if op == "never"
        else b.binary(op, instruction.operands[0], instruction.operands[1])
    )


def _compare(b: Builder, instruction: Instruction) -> Value | None:
    x, y = instruction.operands
    predicate = instruction.detail
    if x.type.scalar is not BOOL or predicate in ("eq", "ne"):
        return None
    # As a signed number, true is -1.
    low, high = (x, y) if (predicate[1] == "l") == (predicate[0] == "u") else (y, x)
    return b.binary("and" if predicate[2] == "t" else "or", b.not_(low), high)


def to_select(instruction: Instruction) -> None:
    """Turn a conversion from i1 into a `select`, in place."""
    type = instruction.type
    instruction.operands += [constant(type, _TRUE[instruction.op]), constant(type, 0)]
    instruction.op, instruction.flags, instruction.decorations = "select", 0, ()


def _from_bool(b: Builder, instruction: Instruction) -> None:
    if instruction.operands[0].type.scalar is BOOL:
        to_select(instruction)


def _to_bool(b: Builder, instruction: Instruction) -> Value | None:
    if instruction.type.scalar is not BOOL:
        return None
    value = instruction.operands[0]
    if instruction.op != "trunc":
        value = b.cast(instruction.op, value, value.type.with_scalar(I32))
    return b.compare("ne", b.and_(value, 1), 0)


def _widen_operands(b: Builder, instruction: Instruction) -> None:
    operands = instruction.operands
    for index in range(len(operands)):
        if operands[index].type is BOOL:
            operands[index] = b.resize(operands[index], I32, instruction.op == "getelementptr")


def _bitcast(b: Builder, instruction: Instruction) -> Value | None:
    value = instruction.operands[0]
    if not (instruction.type.traits | value.type.traits) & HAS_BOOL:
        return None
    return reinterpret(b, value, instruction.type)


def _load(b: Builder, load: Instruction) -> Value | None:
    # Only a shader's built-in inputs, such as FrontFacing, are booleans in memory.
    if not load.type.traits & HAS_BOOL or load.operands[0].type.space == INPUT:
        return None
    return load_bits(b, load) if load.type.scalar is BOOL else load_members(b, load)


def _store(b: Builder, store: Instruction) -> Value | None:
    value = store.operands[0]
    if not value.type.traits & HAS_BOOL:
        return None
    return store_bits(b, store) if value.type.scalar is BOOL else store_members(b, store)


CONVERSIONS: Final = frozenset(_TRUE)
RULES: Final[dict[str, Rule]] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_TRUE, _from_bool),
    **dict.fromkeys(("trunc", "fptoui", "fptosi", "ptrtoint"), _to_bool),
    **dict.fromkeys(("switch", "inttoptr", "getelementptr"), _widen_operands),
    "icmp": _compare,
    "bitcast": _bitcast,
    "load": _load,
    "store": _store,
}
