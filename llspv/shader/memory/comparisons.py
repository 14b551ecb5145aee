"""Comparisons and differences of pointers, and the question of which memory a generic pointer is in."""

from __future__ import annotations

from functools import partial
from math import gcd

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule
from ...ir.constants import i32
from ...ir.scopes import CROSS_WORKGROUP_MEMORY, LOCAL_MEMORY
from ...ir.types import FUNCTION, LOCAL
from ...ir.values import Instruction, Value
from ...legalize.words.stored_pointers import is_opaque
from .addresses import MARGIN
from .objects import UNKNOWN
from .usage import ADDRESSES_REMEDY
from .values import PointerValues, is_same


def _compare(values: PointerValues, predicate: str, b: Builder, instruction: Instruction) -> Value | None:
    if not is_opaque(instruction.operands[0].type):
        return None
    predicate, (x, y) = predicate or instruction.detail, [values.pointers[each] for each in instruction.operands]
    if x.address is not None or y.address is not None:
        return b.compare(predicate, values.address(b, x), values.address(b, y))
    for one, other in ((x, y), (y, x)):
        if any(each.kind == UNKNOWN for each in one.objects) and any(each.has_memory for each in other.objects):
            raise Unsupported("a pointer is compared with an address that the host supplied", ADDRESSES_REMEDY)
    # Offsets are signed, so that a pointer just before its object is the lesser.
    relation = predicate if predicate in ("eq", "ne") else f"s{predicate[1:]}"
    unit = 1 if x.wraps or y.wraps else gcd(x.offset.divisor, y.offset.divisor) or 1
    left, right = [values.indexer.in_units(b, each.offset, unit) for each in (x, y)]
    if unit == 1 and relation not in ("eq", "ne"):
        # Counted in bytes, an offset may need all 32 bits. This makes the first offset of the margin the least number.
        left, right = b.add(left, MARGIN + (1 << 31)), b.add(right, MARGIN + (1 << 31))
    within = b.compare(relation, left, right)
    if is_same(x.tag, y.tag):
        return within
    return b.select(b.compare("eq", x.tag, y.tag), within, b.compare(relation, x.tag, y.tag))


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
        "icmp": partial(_compare, values, ""),
        "OpPtrEqual": partial(_compare, values, "eq"),
        "OpPtrNotEqual": partial(_compare, values, "ne"),
        "OpPtrDiff": partial(_difference, values),
        "OpGenericPtrMemSemantics": partial(_memory_semantics, values),
    }
