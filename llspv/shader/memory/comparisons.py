"""Comparisons and differences of pointers, and the question of which memory a generic pointer is in."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from math import gcd
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule
from ...ir.constants import Scalar, constant, i32
from ...ir.scopes import CROSS_WORKGROUP_MEMORY, LOCAL_MEMORY
from ...ir.types import BOOL, FUNCTION, LOCAL
from ...ir.values import Instruction, Value
from .addresses import MARGIN
from .objects import UNKNOWN
from .pointer_facts import Pointer
from .stored_pointers import is_opaque
from .usage import ADDRESSES_REMEDY
from .values import PointerValues

_RELATIONS: Final[dict[str, Callable[[int, int], bool]]] = {
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge,
}  # fmt: skip


def _compare_words(b: Builder, relation: str, x: Value, y: Value) -> Value:
    """As signed numbers, so that a pointer just before its object is the lesser."""
    if x is y:
        return constant(BOOL, _RELATIONS[relation](0, 0))
    if isinstance(x, Scalar) and isinstance(y, Scalar):
        return constant(BOOL, _RELATIONS[relation](x.signed, y.signed))
    return b.compare(relation if relation in ("eq", "ne") else f"s{relation}", x, y)


def _compare_offsets(values: PointerValues, b: Builder, relation: str, x: Pointer, y: Pointer) -> Value:
    unit = 1 if x.wraps or y.wraps else gcd(x.offset.divisor, y.offset.divisor) or 1
    left, right = values.indexer.in_units(b, x.offset, unit), values.indexer.in_units(b, y.offset, unit)
    if unit == 1 and relation not in ("eq", "ne"):
        # Counted in bytes, an offset may need all 32 bits. This makes the first offset of the margin the least number.
        left, right = b.add(left, MARGIN + (1 << 31)), b.add(right, MARGIN + (1 << 31))
    return _compare_words(b, relation, left, right)


def _check_comparable(x: Pointer, y: Pointer) -> None:
    for one, other in ((x, y), (y, x)):
        if any(object.kind == UNKNOWN for object in one.objects) and any(o.has_memory for o in other.objects):
            raise Unsupported("a pointer is compared with an address that the host supplied", ADDRESSES_REMEDY)


def _compare(values: PointerValues, b: Builder, predicate: str, instruction: Instruction) -> Value:
    x, y = values.pointers[instruction.operands[0]], values.pointers[instruction.operands[1]]
    if x.address is not None or y.address is not None:
        return b.compare(predicate, values.address(b, x), values.address(b, y))
    _check_comparable(x, y)
    relation = predicate[-2:]
    same_object = _compare_words(b, "eq", x.tag, y.tag)
    within = _compare_offsets(values, b, relation, x, y)
    if relation in ("eq", "ne"):
        return b.select(same_object, within, relation == "ne")
    return b.select(same_object, within, _compare_words(b, relation, x.tag, y.tag))


def _icmp(values: PointerValues, b: Builder, icmp: Instruction) -> Value | None:
    return _compare(values, b, icmp.detail, icmp) if is_opaque(icmp.operands[0].type) else None


def _spelled(values: PointerValues, predicate: str, b: Builder, instruction: Instruction) -> Value:
    return _compare(values, b, predicate, instruction)


def _difference(values: PointerValues, b: Builder, instruction: Instruction) -> Value:
    x, y = [values.address(b, values.pointers[operand], b.layout.size_type) for operand in instruction.operands]
    elements = b.binary("sdiv", b.sub(x, y), b.layout.size(instruction.source))
    return b.resize(elements, instruction.type, signed=True)


def _memory_semantics(values: PointerValues, b: Builder, instruction: Instruction) -> Value:
    pointer = values.pointers[instruction.operands[0]]
    semantics: Value = i32(CROSS_WORKGROUP_MEMORY)
    for space, bits in ((LOCAL, LOCAL_MEMORY), (FUNCTION, 0)):
        is_there = values.is_in(b, pointer, [object for object in pointer.objects if object.space == space])
        semantics = b.select(is_there, bits, semantics)
    return semantics


def comparison_rules(values: PointerValues) -> dict[str, Rule]:
    return {
        "icmp": partial(_icmp, values),
        "OpPtrEqual": partial(_spelled, values, "eq"),
        "OpPtrNotEqual": partial(_spelled, values, "ne"),
        "OpPtrDiff": partial(_difference, values),
        "OpGenericPtrMemSemantics": partial(_memory_semantics, values),
    }
