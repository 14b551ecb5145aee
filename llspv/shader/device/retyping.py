"""Changes the numbers that a type is made of."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.types import Type, array, integer, pointer, struct


def with_scalars(type: Type, change: Callable[[Type], Type]) -> Type:
    """The same shape and decorations, with each scalar type changed. Pointees count too."""
    if type.is_pointer:
        return pointer(type.space, with_scalars(type.element, change))
    if type.kind == "array":
        return array(with_scalars(type.element, change), type.count, type.decorations, type.spec_id)
    if type.kind == "struct":
        fields = tuple([with_scalars(field, change) for field in type.fields])
        return struct(fields, type.packed, type.decorations, type.member_decorations)
    return type.with_scalar(change(type.scalar))


def signed_type(type: Type) -> Type:
    return with_scalars(
        type, lambda scalar: integer(scalar.bits, True) if scalar.is_int and scalar.bits > 1 else scalar
    )
