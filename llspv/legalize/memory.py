"""memcpy, memmove, memset and pointer intrinsics. The loops here serve the shader passes too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import constant, known_bits
from ..ir.types import CONSTANT, GENERIC, I8, I32, VOID, Type, integer, pointer
from ..ir.values import VOLATILE, Instruction, Value
from ..target import Target
from .access import alignment_at

# A constant number of units up to this gets straight-line code.
UNROLL_LIMIT: Final = 16
# SPIR-V's memory operands.
_VOLATILE_ACCESS: Final = 1
_ALIGNED_ACCESS: Final = 2
# That of the widest vector. LLVM's largest does not fit a literal.
_USEFUL_ALIGNMENT: Final = 128


def repeat(b: Builder, count: Value, body: Callable[[Value], object]) -> None:
    """Run `body` on each index below the unsigned `count`."""
    known = known_bits(count)
    if known is not None and known <= UNROLL_LIMIT:
        for index in range(known):
            body(constant(count.type, index))
        return

    def step(state: list[Value]) -> list[Value]:
        body(state[0])
        return [b.add(state[0], 1)]

    b.loop([constant(count.type, 0)], lambda state: b.compare("ult", state[0], count), step)


def fill_units(b: Builder, destination: Value, unit: Value, count: Value, align: int = 0, flags: int = 0) -> None:
    """Store `count` copies of `unit`."""
    repeat(b, count, lambda index: b.store(unit, b.element_pointer(unit.type, destination, index), align, flags))


def copy_units(
    b: Builder,
    unit: Type,
    destination: Value,
    source: Value,
    count: Value,
    flags: int = 0,
    backward: Value | None = None,
) -> None:
    """Copy `count` aligned units, from the last to the first where `backward` holds."""

    def copy(index: Value) -> None:
        if backward is not None:
            index = b.select(backward, b.sub(b.sub(count, 1), index), index)
        value = b.load(unit, b.element_pointer(unit, source, index), flags=flags)
        b.store(value, b.element_pointer(unit, destination, index), flags=flags)

    repeat(b, count, copy)


def repeat_byte(b: Builder, byte: Value, unit: Type) -> Value:
    """The integer `unit` with `byte` in each of its bytes."""
    return b.mul(b.resize(byte, unit), ((1 << unit.bits) - 1) // 0xFF)


def known_alignment(length: Value, limit: int, depth: int = 4) -> int:
    """A power of two up to `limit` that is sure to divide `length`, as far as `depth` instructions back show."""
    known = known_bits(length)
    if known is not None:
        return alignment_at(limit, known)
    if not isinstance(length, Instruction) or depth == 0:
        return 1
    if length.op == "shl":
        return min(limit, 1 << min(known_bits(length.operands[1]) or 0, limit))
    if length.op not in ("mul", "and", "add", "sub", "or", "zext", "sext", "trunc"):
        return 1
    factors = [known_alignment(operand, limit, depth - 1) for operand in length.operands]
    return max(factors) if length.op in ("mul", "and") else min(factors)


def _flags(instruction: Instruction) -> int:
    return VOLATILE if known_bits(instruction.operands[3]) else 0


def _units(b: Builder, length: Value, align: int) -> tuple[Type, Value]:
    """The widest unit that the alignment and the length allow, and how many there are."""
    size = known_alignment(length, min(align or 1, 8))
    return integer(8 * size), b.lshr(b.resize(length, b.layout.size_type), size.bit_length() - 1)


def _memset(b: Builder, instruction: Instruction) -> Value:
    destination, byte, length = instruction.operands[:3]
    unit, count = _units(b, length, instruction.numbers[0])
    fill_units(b, destination, repeat_byte(b, byte, unit), count, flags=_flags(instruction))
    return DROP


def _memset_pattern(b: Builder, instruction: Instruction) -> Value:
    destination, pattern, count = instruction.operands[:3]
    align = alignment_at(instruction.numbers[0] or 1, b.layout.size(pattern.type))
    fill_units(b, destination, pattern, b.resize(count, b.layout.size_type), align, _flags(instruction))
    return DROP


def _memcpy(b: Builder, instruction: Instruction) -> Value:
    """OpCopyMemorySized may copy nothing at run time, but its size may not be the constant zero."""
    destination, source, length = instruction.operands[:3]
    if known_bits(length) != 0:
        access = _ALIGNED_ACCESS | (_VOLATILE_ACCESS if _flags(instruction) else 0)
        align = min(*instruction.numbers[:2], _USEFUL_ALIGNMENT) or 1
        size = b.resize(length, b.layout.size_type)
        b.spirv("OpCopyMemorySized", VOID, destination, source, size, access, align, source=I8)
    return DROP


def _memmove(b: Builder, instruction: Instruction) -> Value:
    destination, source, length = instruction.operands[:3]
    ends = [destination, source]
    if destination.type.space != source.type.space:
        if GENERIC not in (destination.type.space, source.type.space) or source.type.space == CONSTANT:
            return _memcpy(b, instruction)
        ends = [b.cast("addrspacecast", end, pointer(GENERIC)) for end in ends]
    unit, count = _units(b, length, min(instruction.numbers[:2]))
    flags, known = _flags(instruction), known_bits(count)
    if known is not None and known <= UNROLL_LIMIT:
        values = [b.load(unit, b.element_pointer(unit, source, index), flags=flags) for index in range(known)]
        for index, value in enumerate(values):
            b.store(value, b.element_pointer(unit, destination, index), flags=flags)
    else:
        to, start = [b.cast("ptrtoint", end, b.layout.size_type) for end in ends]
        copy_units(b, unit, destination, source, count, flags, b.compare("ugt", to, start))
    return DROP


def _spelled(op: str, b: Builder, instruction: Instruction) -> Value:
    return b.emit(op, VOID, *instruction.operands, numbers=instruction.numbers)


def _pointer_mask(b: Builder, instruction: Instruction) -> Value:
    """As an offset from the pointer, so that it still points into the same object."""
    address, mask = instruction.operands
    cleared = b.and_(b.cast("ptrtoint", address, mask.type), b.not_(mask))
    return b.byte_pointer(address, b.sub(0, cleared))


def _load_relative(b: Builder, instruction: Instruction) -> Value:
    base, offset = instruction.operands
    return b.byte_pointer(base, b.load(I32, b.byte_pointer(base, offset)))


_EVERYWHERE: Final[dict[str, Rule]] = {
    "llvm.memcpy.inline": partial(_spelled, "llvm.memcpy"),
    "llvm.memset.inline": partial(_spelled, "llvm.memset"),
    "llvm.experimental.memset.pattern": _memset_pattern,
    "llvm.ptrmask": _pointer_mask,
    "llvm.load.relative": _load_relative,
}
_PHYSICAL: Final[dict[str, Rule]] = {"llvm.memcpy": _memcpy, "llvm.memmove": _memmove, "llvm.memset": _memset}


def _keep(b: Builder, instruction: Instruction) -> None:
    return None


def memory_rules(target: Target) -> dict[str, Rule]:
    """On shader targets the pointer pass expands copies, since it knows each object's unit."""
    return _EVERYWHERE | (dict.fromkeys(_PHYSICAL, _keep) if target.shader else _PHYSICAL)
