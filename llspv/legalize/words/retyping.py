"""Changes the numbers that a type is made of."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.types import VOID, Type, array, integer, pointer, struct


def with_scalars(type: Type, change: Callable[[Type], Type], traits: int = 0) -> Type:
    """The same shape and decorations, with each scalar changed, in pointees too. With `traits`, only where they are."""
    if traits and not type.traits & traits:
        return type
    if type.is_pointer and type.element is not VOID:
        return pointer(type.space, with_scalars(type.element, change, traits))
    if type.kind == "array":
        return array(with_scalars(type.element, change, traits), type.count, type.decorations, type.spec_id)
    if type.kind == "struct":
        fields = tuple([with_scalars(field, change, traits) for field in type.fields])
        return struct(fields, type.packed, type.decorations, type.member_decorations)
    return type.with_scalar(change(type.scalar))


def signed_type(type: Type) -> Type:
    return with_scalars(type, lambda each: integer(each.bits, True) if each.is_int and each.bits > 1 else each)
