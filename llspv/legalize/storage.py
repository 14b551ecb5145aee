"""Gives memory of a type that SPIR-V cannot declare a stand-in with the same size and the same offsets."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.constants import Aggregate, Null, Scalar, Undef, from_bits, known_bits, zero
from ..ir.datalayout import DataLayout
from ..ir.types import (
    EMPTY_ARRAY,
    HAS_BOOL,
    I8,
    I64,
    INPUT,
    ODD_INTEGER,
    ODD_VECTOR,
    PRIVATE,
    Type,
    array,
    integer,
    struct,
)  # fmt: skip
from ..ir.values import INBOUNDS, Function, Instruction, Value, Variable
from .arithmetic import is_native

UNSTORABLE: Final = HAS_BOOL | ODD_INTEGER | ODD_VECTOR | EMPTY_ARRAY
_VARIABLES: Final = ("alloca", "allocate", "OpVariableLengthArrayINTEL")


class Storage:
    def __init__(self, layout: DataLayout) -> None:
        self.layout = layout
        # For each struct: its stand-in, and which original field each member is, or -1 for padding.
        self._structs: dict[Type, tuple[Type, list[int]]] = {}

    def object_type(self, type: Type) -> Type:
        """SPIR-V has no object of size zero."""
        return self._stand_in(type) if self.layout.size(type) else I8

    def _stand_in(self, type: Type) -> Type:
        if not type.traits & UNSTORABLE:
            return type
        if type.kind == "array":
            return array(self._stand_in(type.element), type.count)
        if type.kind == "struct":
            return self._struct(type)[0]
        size = self.layout.size(type)
        if type.is_vector and (is_native(type) or type.element.is_pointer):
            return array(type.element, size // self.layout.size(type.element))
        return integer(8 * size) if size <= 8 else array(I64, size // 8)

    def _struct(self, type: Type) -> tuple[Type, list[int]]:
        """A stand-in may be less aligned than the original, so gaps are spelled out."""
        if type not in self._structs:
            members: list[Type] = []
            origins: list[int] = []
            end = 0
            for index, field in enumerate(type.fields):
                offset, size = self.layout.offset(type, index), self.layout.size(field)
                if size:
                    if offset > end:
                        members.append(array(I8, offset - end))
                        origins.append(-1)
                    members.append(self._stand_in(field))
                    origins.append(index)
                    end = offset + size
            if self.layout.size(type) > end:
                members.append(array(I8, self.layout.size(type) - end))
                origins.append(-1)
            self._structs[type] = (struct(tuple(members), type.packed), origins)
        return self._structs[type]

    def _constant(self, value: Value) -> Value:
        type, new = value.type, self._stand_in(value.type)
        if new is type:
            return value
        if isinstance(value, Undef):
            return Undef(new)
        if isinstance(value, Null):
            return zero(new)
        if isinstance(value, Aggregate) and type.kind == "struct":
            origins = self._struct(type)[1]
            members = [Null(new.fields[at]) if old < 0 else value.elements[old] for at, old in enumerate(origins)]
            return Aggregate(new, [self._constant(member) for member in members])
        if isinstance(value, Aggregate) and (type.kind == "array" or new.element is type.element):
            elements = [self._constant(element) for element in value.elements]
            return Aggregate(new, elements + [zero(new.element)] * (new.count - type.count))
        bits = 0
        for index, lane in enumerate(value.elements if isinstance(value, Aggregate) else [value]):
            if not isinstance(lane, (Scalar, Undef)):
                raise Unsupported(f"an initialiser holds an address as {lane.type}", "store it as a pointer")
            bits |= (known_bits(lane) or 0) << (index * type.bits)
        if new.is_int:
            return from_bits(new, bits)
        return Aggregate(new, [from_bits(I64, bits >> (64 * index)) for index in range(new.count)])

    def legalize_variable(self, variable: Variable) -> None:
        """A shader's interface variables keep their types."""
        content = variable.content
        if not content.traits & UNSTORABLE or (variable.type.space >= INPUT and variable.type.space != PRIVATE):
            return
        variable.align = variable.align or self.layout.align(content)
        variable.content = self.object_type(content)
        if variable.initializer is not None:
            is_empty = self.layout.size(content) == 0
            variable.initializer = Undef(I8) if is_empty else self._constant(variable.initializer)

    def legalize_function(self, function: Function) -> None:
        for argument in function.arguments:
            if argument.pointee.traits & UNSTORABLE:
                argument.align = argument.align or self.layout.align(argument.pointee)
                argument.pointee = self.object_type(argument.pointee)
        if function.traits & UNSTORABLE and _names_unstorable_type(function):
            rewrite(function, {**dict.fromkeys(_VARIABLES, self._alloca), "getelementptr": self._address})

    def _alloca(self, b: Builder, alloca: Instruction) -> None:
        if alloca.source.traits & UNSTORABLE:
            alloca.source = self.object_type(alloca.source)

    def _address(self, b: Builder, instruction: Instruction) -> Value | None:
        """In bytes."""
        type = instruction.source
        if not type.traits & UNSTORABLE:
            return None
        base, *indices = instruction.operands
        offset: Value = from_bits(self.layout.size_type, 0)
        for depth, index in enumerate(indices):
            if depth and type.kind == "struct":
                field = known_bits(index) or 0
                offset, type = b.add(offset, self.layout.offset(type, field)), type.fields[field]
            else:
                type = type.element if depth else type
                offset = b.add(offset, b.mul(b.resize(index, offset.type, True), self.layout.size(type)))
        return b.emit("getelementptr", base.type, base, offset, source=I8, flags=instruction.flags & INBOUNDS)


def _names_unstorable_type(function: Function) -> bool:
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.source.traits & UNSTORABLE:
                return True
    return False
