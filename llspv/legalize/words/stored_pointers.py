"""Pointers in memory and in aggregates become words, so that afterwards a pointer is only ever a value of its own."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, Rule, rewrite
from ...ir.constants import Aggregate, Constant, Undef, zero
from ...ir.types import HAS_POINTER, I32, VOID, Type, lanes
from ...ir.values import Function, Instruction, Value
from .retyping import with_scalars

# The `detail` of a load or store whose value holds an address.
HOLDS_ADDRESS: Final = "address"
# HLSL's handles are pointers too, but are stored in their own way. Each type has an address space, from this one on.
FIRST_HANDLE_SPACE: Final = 1000


def is_opaque(type: Type) -> bool:
    return type.is_pointer and type.element is VOID


def is_handle(type: Type) -> bool:
    return type.space >= FIRST_HANDLE_SPACE


def stores_pointer(instruction: Instruction) -> bool:
    """Whether it moves a pointer through memory or an aggregate."""
    type = instruction.operands[0].type if instruction.op == "store" else instruction.type
    if not type.traits & HAS_POINTER or is_handle(type):
        return False
    return not type.is_pointer or (instruction.op in ("load", "store", "extractvalue") and type.element is VOID)


def _plain(b: Builder, type: Type) -> Type:
    """The same layout, with words for pointers. Words need no 64-bit integers."""
    return with_scalars(type, lambda _: lanes(I32, b.layout.pointer_bits // 32), HAS_POINTER)


def _as_words(b: Builder, value: Value) -> Value:
    if not value.type.traits & HAS_POINTER:
        return value
    type = _plain(b, value.type)
    if isinstance(value, Aggregate):
        return Aggregate(type, [_as_words(b, element) for element in value.elements])
    if isinstance(value, Constant):
        return Undef(type) if isinstance(value, Undef) else zero(type)
    return b.bitcast(b.cast("ptrtoint", value, b.layout.size_type), type) if value.type.is_pointer else value


def _as_pointer(b: Builder, instruction: Instruction) -> Value:
    words = b.keep(instruction.like(_plain(b, instruction.type), instruction.operands))
    return b.cast("inttoptr", b.bitcast(words, b.layout.size_type), instruction.type)


def _load(b: Builder, load: Instruction) -> Value | None:
    if not stores_pointer(load):
        return None
    load.detail = HOLDS_ADDRESS
    if load.type.is_pointer:
        return _as_pointer(b, load)
    load.type = _plain(b, load.type)
    return None


def _store(b: Builder, store: Instruction) -> None:
    if stores_pointer(store):
        store.detail = HOLDS_ADDRESS
        store.operands[0] = _as_words(b, store.operands[0])


def _extract(b: Builder, extract: Instruction) -> Value | None:
    extract.operands[0] = _as_words(b, extract.operands[0])
    if extract.type.is_pointer:
        return _as_pointer(b, extract)
    extract.type = _plain(b, extract.type)
    return None


def _combine(b: Builder, instruction: Instruction) -> None:
    if instruction.type.traits & HAS_POINTER and not instruction.type.is_pointer:
        instruction.operands = [_as_words(b, operand) for operand in instruction.operands]
        instruction.type = _plain(b, instruction.type)


_RULES: Final[dict[str, Rule]] = {
    "load": _load,
    "store": _store,
    "extractvalue": _extract,
    **dict.fromkeys(("insertvalue", "construct", "phi", "select", "freeze"), _combine),
}


def was_stored(cast: Instruction) -> bool:
    """Whether an `inttoptr` stands for the load of a pointer."""
    words = cast.operands[0]
    while isinstance(words, Instruction) and words.op in ("bitcast", "extractvalue"):
        words = words.operands[0]
    return isinstance(words, Instruction) and words.detail == HOLDS_ADDRESS


def convert_stored_pointers(function: Function) -> None:
    rewrite(function, _RULES)
