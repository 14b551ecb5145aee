"""Intrinsics that work across a vector's lanes: reductions, permutations, masked memory access and matrices."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import Scalar, Undef, constant, known_bits
from ..ir.types import I32, I64, Type
from ..ir.values import VOLATILE, Instruction, Value
from .access import alignment_at

_REDUCTIONS: Final = {
    **{name: name for name in ("add", "mul", "and", "or", "xor", "fadd", "fmul")},
    **{name: f"llvm.{name}" for name in ("smin", "smax", "umin", "umax")},
    "fmin": "llvm.minnum",
    "fmax": "llvm.maxnum",
    "fminimum": "llvm.minimum",
    "fmaximum": "llvm.maximum",
}


def _number(instruction: Instruction, index: int) -> int:
    known = known_bits(instruction.operands[index])
    if known is None:
        raise Unsupported(f"'{instruction.op}' has a run-time offset", "make it a constant")
    return known


def _all_lanes(b: Builder, values: list[Value]) -> list[Value]:
    return [lane for value in values for lane in b.split(value)]


def _reduce(op: str, b: Builder, instruction: Instruction) -> Value:
    """From left to right, as fadd and fmul require; their start value is simply the first lane."""
    total, *lanes = _all_lanes(b, instruction.operands)
    for lane in lanes:
        total = b.emit(op, total.type, total, lane, flags=instruction.flags)
    return total


def _partial_reduce(op: str, b: Builder, instruction: Instruction) -> Value:
    totals = b.split(instruction.operands[0])
    for index, lane in enumerate(b.split(instruction.operands[1])):
        totals[index % len(totals)] = b.binary(op, totals[index % len(totals)], lane, instruction.flags)
    return b.construct(instruction.type, totals)


# Permutations


def _pick(b: Builder, value: Value, mask: list[int]) -> Value:
    return b.shuffle(value, Undef(value.type), mask)


def _reverse(b: Builder, instruction: Instruction) -> Value:
    return _pick(b, instruction.operands[0], list(range(instruction.type.count))[::-1])


def _extract(b: Builder, instruction: Instruction) -> Value:
    start = _number(instruction, 1)
    return _pick(b, instruction.operands[0], list(range(start, start + instruction.type.count)))


def _insert(b: Builder, instruction: Instruction) -> Value:
    lanes, inserted = b.split(instruction.operands[0]), b.split(instruction.operands[1])
    start = _number(instruction, 2)
    lanes[start : start + len(inserted)] = inserted
    return b.construct(instruction.type, lanes)


def _splice(left: bool, b: Builder, instruction: Instruction) -> Value:
    count = instruction.type.count
    offset = min(_number(instruction, 2), count)
    start = offset if left else count - offset
    return b.shuffle(instruction.operands[0], instruction.operands[1], list(range(start, start + count)))


def _interleave(b: Builder, instruction: Instruction) -> Value:
    sources = [b.split(operand) for operand in instruction.operands]
    return b.construct(instruction.type, [lanes[index] for index in range(len(sources[0])) for lanes in sources])


def _deinterleave(b: Builder, instruction: Instruction) -> Value:
    source, factor = instruction.operands[0], instruction.type.count
    members = [_pick(b, source, list(range(start, source.type.count, factor))) for start in range(factor)]
    return b.construct(instruction.type, members)


def _steps(b: Builder, type: Type) -> Value:
    return b.construct(type, [constant(type.element, index) for index in range(type.count)])


def _step_vector(b: Builder, instruction: Instruction) -> Value:
    return _steps(b, instruction.type)


def _active_lane_mask(b: Builder, instruction: Instruction) -> Value:
    base, count = instruction.operands
    remaining = b.resize(b.emit("llvm.usub.sat", base.type, count, base), I64)
    return b.compare("ult", _steps(b, instruction.type.with_scalar(I64)), b.splat(remaining, instruction.type))


def _trailing_zero_lanes(b: Builder, instruction: Instruction) -> Value:
    lanes = b.split(instruction.operands[0])
    count: Value = constant(instruction.type, len(lanes))
    for index in range(len(lanes) - 1, -1, -1):
        count = b.select(b.compare("ne", lanes[index], 0), index, count)
    return count


def _last_active(b: Builder, instruction: Instruction) -> Value:
    data, mask, result = instruction.operands
    for lane, active in zip(b.split(data), b.split(mask), strict=True):
        result = b.select(active, lane, result)
    return result


def _positions(b: Builder, mask: list[Value]) -> list[Value]:
    """For each lane, how many active ones come before it."""
    positions: list[Value] = [constant(I32, 0)]
    for active in mask[:-1]:
        positions.append(b.add(positions[-1], b.resize(active, I32)))
    return positions


def _compress(b: Builder, instruction: Instruction) -> Value:
    data, mask, result = instruction.operands
    actives = b.split(mask)
    for lane, active, position in zip(b.split(data), actives, _positions(b, actives), strict=True):
        result = b.select(active, b.emit("insertelement", result.type, result, lane, position), result)
    return result


def _match(b: Builder, instruction: Instruction) -> Value:
    data, needles, mask = instruction.operands
    found: Value = constant(mask.type, 0)
    for needle in b.split(needles):
        found = b.or_(found, b.compare("eq", data, b.splat(needle, data.type)))
    return b.and_(found, mask)


# Masked memory access


def _addresses(b: Builder, instruction: Instruction, at: int, type: Type, mask: list[Value]) -> list[tuple[Value, int]]:
    """Each lane's address and its alignment; `at` is the pointer's place among the operands."""
    pointer, element = instruction.operands[at], type.element
    align = instruction.numbers[at] or 1
    if pointer.type.is_vector:
        return [(address, align) for address in b.split(pointer)]
    size = _lane_size(b, instruction, element)
    if instruction.op.endswith(("expandload", "compressstore")):
        return [(b.element_pointer(element, pointer, index), min(align, size)) for index in _positions(b, mask)]
    return [(b.element_pointer(element, pointer, at), alignment_at(align, at * size)) for at in range(type.count)]


def _lane_size(b: Builder, instruction: Instruction, element: Type) -> int:
    size = b.layout.size(element)
    if 8 * size != b.layout.bits(element):
        raise Unsupported(f"'{instruction.op}' has bit-packed lanes of {element}", "use lanes of 8, 16, 32 or 64 bits")
    return size


def _load_lane(b: Builder, active: Value, address: Value, align: int, other: Value) -> Value:
    if isinstance(active, Scalar):
        return b.load(other.type, address, align) if active.bits else other
    return b.choose(active, lambda: b.load(other.type, address, align), lambda: other)


def _masked_load(b: Builder, instruction: Instruction) -> Value:
    mask, others = b.split(instruction.operands[1]), b.split(instruction.operands[2])
    addresses = _addresses(b, instruction, 0, instruction.type, mask)
    lanes = [_load_lane(b, mask[at], address, align, others[at]) for at, (address, align) in enumerate(addresses)]
    return b.construct(instruction.type, lanes)


def _masked_store(b: Builder, instruction: Instruction) -> Value:
    value = instruction.operands[0]
    lanes, mask = b.split(value), b.split(instruction.operands[2])
    for at, (address, align) in enumerate(_addresses(b, instruction, 1, value.type, mask)):
        active = mask[at]
        if not isinstance(active, Scalar):
            b.when(active, partial(b.store, lanes[at], address, align))
        elif active.bits:
            b.store(lanes[at], address, align)
    return DROP


def _update_bucket(b: Builder, op: str, address: Value, amount: Value) -> None:
    b.store(b.emit(op, amount.type, b.load(amount.type, address), amount), address)


def _histogram(op: str, b: Builder, instruction: Instruction) -> Value:
    pointers, amount, mask = instruction.operands
    for address, active in zip(b.split(pointers), b.split(mask), strict=True):
        b.when(active, partial(_update_bucket, b, op, address, amount))
    return DROP


# Matrices, whose lanes are in column-major order


def _transpose(b: Builder, instruction: Instruction) -> Value:
    rows, columns = _number(instruction, 1), _number(instruction, 2)
    return _pick(b, instruction.operands[0], [column * rows + row for row in range(rows) for column in range(columns)])


def _multiply(b: Builder, instruction: Instruction) -> Value:
    left, right = b.split(instruction.operands[0]), b.split(instruction.operands[1])
    rows, inner, columns = [_number(instruction, index) for index in (2, 3, 4)]
    add, mul = ("fadd", "fmul") if instruction.type.scalar.is_float else ("add", "mul")
    lanes: list[Value] = []
    for column in range(columns):
        for row in range(rows):
            total = b.binary(mul, left[row], right[column * inner], instruction.flags)
            for k in range(1, inner):
                term = b.binary(mul, left[k * rows + row], right[column * inner + k], instruction.flags)
                total = b.binary(add, total, term, instruction.flags)
            lanes.append(total)
    return b.construct(instruction.type, lanes)


def _matrix_access(b: Builder, instruction: Instruction) -> Value:
    """A load, or with one more operand in front, a store."""
    at = len(instruction.operands) - 5
    pointer, stride, volatile = instruction.operands[at : at + 3]
    rows, columns = _number(instruction, at + 3), _number(instruction, at + 4)
    element = (instruction.operands[0].type if at else instruction.type).element
    size = b.layout.size(element)
    align, flags = min(instruction.numbers[at] or size, size), VOLATILE if known_bits(volatile) else 0
    starts = [b.mul(stride, column) for column in range(columns)]
    addresses = [b.element_pointer(element, pointer, b.add(start, row)) for start in starts for row in range(rows)]
    if not at:
        return b.construct(instruction.type, [b.load(element, address, align, flags) for address in addresses])
    for lane, address in zip(b.split(instruction.operands[0]), addresses, strict=True):
        b.store(lane, address, align, flags)
    return DROP


RULES: Final[dict[str, Rule]] = {
    **{f"llvm.vector.reduce.{name}": partial(_reduce, op) for name, op in _REDUCTIONS.items()},
    **{f"llvm.vector.partial.reduce.{op}": partial(_partial_reduce, op) for op in ("add", "fadd")},
    **{f"llvm.vector.interleave{factor}": _interleave for factor in range(2, 9)},
    **{f"llvm.vector.deinterleave{factor}": _deinterleave for factor in range(2, 9)},
    "llvm.vector.reverse": _reverse,
    "llvm.vector.extract": _extract,
    "llvm.vector.insert": _insert,
    "llvm.vector.splice.left": partial(_splice, True),
    "llvm.vector.splice.right": partial(_splice, False),
    "llvm.stepvector": _step_vector,
    "llvm.get.active.lane.mask": _active_lane_mask,
    "llvm.experimental.cttz.elts": _trailing_zero_lanes,
    "llvm.experimental.vector.compress": _compress,
    "llvm.experimental.vector.extract.last.active": _last_active,
    "llvm.experimental.vector.match": _match,
    "llvm.experimental.vector.histogram.add": partial(_histogram, "add"),
    **{
        f"llvm.experimental.vector.histogram.{name}": partial(_histogram, f"llvm.{name}")
        for name in ("uadd.sat", "umax", "umin")
    },
    **{f"llvm.masked.{name}": _masked_load for name in ("load", "gather", "expandload")},
    **{f"llvm.masked.{name}": _masked_store for name in ("store", "scatter", "compressstore")},
    "llvm.matrix.transpose": _transpose,
    "llvm.matrix.multiply": _multiply,
    "llvm.matrix.column.major.load": _matrix_access,
    "llvm.matrix.column.major.store": _matrix_access,
}
