"""Cuts up constant arrays that are too long for one instruction, keeping their bytes where they are."""

from __future__ import annotations

from typing import Final

from ..ir import types
from ..ir.constants import Aggregate, Null
from ..ir.types import Type
from ..ir.values import Module, Value

# An instruction has at most 65,535 words.
_LONGEST: Final = 65_532
_PIECE: Final = 1 << 15


def split_long_tables(module: Module) -> None:
    for variable in module.variables.values():
        if isinstance(variable.initializer, Aggregate):
            variable.initializer = _split_value(variable.initializer)
            variable.content = variable.initializer.type


def _split_type(type: Type) -> Type:
    if type.kind == "struct":
        return types.struct(tuple([_split_type(field) for field in type.fields]), type.packed)
    if type.kind != "array":
        return type
    element = _split_type(type.element)
    if type.count <= _LONGEST:
        return types.array(element, type.count)
    lengths = [min(_PIECE, type.count - start) for start in range(0, type.count, _PIECE)]
    return types.struct(tuple([types.array(element, length) for length in lengths]))


def _split_value(value: Value) -> Value:
    type = _split_type(value.type)
    if type is value.type:
        return value
    if not isinstance(value, Aggregate):
        return Null(type)
    elements = [_split_value(element) for element in value.elements]
    if type.kind == value.type.kind:
        return Aggregate(type, elements)
    pieces = [elements[start : start + _PIECE] for start in range(0, len(elements), _PIECE)]
    return Aggregate(type, [Aggregate(field, piece) for field, piece in zip(type.fields, pieces, strict=True)])
