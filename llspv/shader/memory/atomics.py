"""Atomic operations on a place."""

from __future__ import annotations

from typing import Final

from ...ir.builder import DROP, Builder
from ...ir.types import VOID
from ...ir.values import Instruction, Value
from .access import Place, load, store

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


def perform_atomic(b: Builder, place: Place, atomic: Instruction) -> Value:
    if not place.storage.has_atomics:
        return _unshared(b, place, atomic)
    copy = atomic.like(atomic.type, [*place.elements(b, atomic.source, 1), *atomic.operands[1:]])
    copy.source = VOID
    b.keep(copy)
    return DROP if copy.type is VOID else copy
