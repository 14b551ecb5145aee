"""Atomic operations on a place."""

from __future__ import annotations

from typing import Final

from ...ir.builder import DROP, Builder
from ...ir.constants import constant
from ...ir.types import BOOL, VOID, Type
from ...ir.values import Instruction, Value
from .access import NO_ORDER, Place, deposit, extract, load, store

_ARITHMETIC: Final = {
    "IAdd": "add", "ISub": "sub", "IIncrement": "add", "IDecrement": "sub", "And": "and", "Or": "or", "Xor": "xor",
    "FAddEXT": "fadd",
}  # fmt: skip
_EXTREMA: Final = {"SMin": "slt", "SMax": "sgt", "UMin": "ult", "UMax": "ugt", "FMinEXT": "olt", "FMaxEXT": "ogt"}


def _updated(b: Builder, atomic: Instruction, old: Value) -> Value:
    name, value = atomic.op.removeprefix("OpAtomic"), atomic.operands[-1]
    if name in _ARITHMETIC:
        return b.binary(_ARITHMETIC[name], old, 1 if name.endswith("crement") else value)
    if name in _EXTREMA:
        return b.select(b.compare(_EXTREMA[name], value, old), value, old)
    if name == "CompareExchange":
        return b.select(b.compare("eq", old, value), atomic.operands[-2], old)
    return value


def _unshared(b: Builder, place: Place, atomic: Instruction) -> Value:
    """A generic pointer may lead to an invocation's own memory, where Vulkan has no atomics and needs none."""
    alignment = atomic.source.bits // 8
    old = load(b, place, atomic.source, alignment)
    if atomic.op != "OpAtomicLoad":
        store(b, place, _updated(b, atomic, old), alignment)
    return DROP if atomic.type is VOID else old


def by_exchange(b: Builder, atomic: Instruction, type: Type, address: Value, shift: Value) -> Value:
    """On a `type` that is an integer unit, or part of one: swap in the changed unit until nobody else came first."""
    unit, (scope, semantics) = shift.type, atomic.operands[1:3]
    only_reads = atomic.op == "OpAtomicLoad"
    seen: Value = b.keep(Instruction("OpAtomicLoad", unit, [address, scope, semantics if only_reads else NO_ORDER]))

    def attempt(state: list[Value]) -> list[Value]:
        expected = state[0]
        others, bits = deposit(b, _updated(b, atomic, extract(b, expected, shift, type)), shift)
        operands = [address, scope, semantics, NO_ORDER, b.or_(b.and_(expected, others), bits), expected]
        found = b.keep(Instruction("OpAtomicCompareExchange", unit, operands))
        return [found, b.compare("ne", found, expected)]

    if not only_reads:
        seen = b.loop([seen, constant(BOOL, 1)], lambda state: state[1], attempt)[0]
    return DROP if atomic.type is VOID else extract(b, seen, shift, type)


def perform_atomic(b: Builder, place: Place, atomic: Instruction) -> Value:
    if not place.storage.has_atomics:
        return _unshared(b, place, atomic)
    if place.storage.only_unit not in (VOID, atomic.source):
        return by_exchange(b, atomic, atomic.source, *place.within(b, place.storage.only_unit))
    # The texels of an image may be signed, where the IR's integers are not.
    address = place.storage.pointer_to(b, place, atomic.source)
    held, first = address.type.element, 4 if "CompareExchange" in atomic.op else 3
    operands = [address, *atomic.operands[1:first], *[b.bitcast(value, held) for value in atomic.operands[first:]]]
    copy = atomic.like(VOID if atomic.type is VOID else held, operands)
    copy.source = VOID
    b.keep(copy)
    return DROP if copy.type is VOID else b.bitcast(copy, atomic.type)
