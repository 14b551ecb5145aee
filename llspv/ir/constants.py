"""Constant values. They never change, and may be shared between modules."""

from __future__ import annotations

import struct
from typing import Final

from .types import BF16, F32, HAS_INT64, HAS_POINTER, I32, I64, VOID, Type
from .values import Symbol, Value

_FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


class Constant(Value):
    __slots__ = ()


class Scalar(Constant):
    """An integer or a float, as its unsigned bits."""

    __slots__ = ("bits",)

    def __init__(self, type: Type, bits: int) -> None:
        super().__init__(type)
        self.bits = bits

    @property
    def signed(self) -> int:
        return self.bits - (1 << self.type.bits) if self.bits >> (self.type.bits - 1) else self.bits

    @property
    def real(self) -> float:
        if self.type is BF16:
            return Scalar(F32, self.bits << 16).real
        width = self.type.bits
        return float(struct.unpack(_FLOAT_FORMATS[width], self.bits.to_bytes(width // 8, "little"))[0])


class Null(Constant):
    """All zeros, of any type but an integer or float."""

    __slots__ = ()


class Undef(Constant):
    """LLVM's undef and poison."""

    __slots__ = ()


class Aggregate(Constant):
    """A vector, array or struct. Only an initialiser's may hold an `Address`."""

    __slots__ = ("elements",)

    def __init__(self, type: Type, elements: list[Value]) -> None:
        super().__init__(type)
        self.elements = elements


class Address(Constant):
    """In an initialiser: `offset` bytes into `base`, as a pointer or an integer. With no base, a bare number."""

    __slots__ = ("base", "offset")

    def __init__(self, type: Type, base: Symbol | None, offset: int) -> None:
        super().__init__(type)
        self.base = base
        self.offset = offset


class SpecConstant(Constant):
    """A scalar that the host may set. Those with one id and type are one constant."""

    __slots__ = ("default", "spec_id")

    def __init__(self, spec_id: int, default: Scalar) -> None:
        super().__init__(default.type)
        self.spec_id = spec_id
        self.default = default


class Literal(Constant):
    """A literal or enumerant operand of a SPIR-V instruction."""

    __slots__ = ("value",)

    def __init__(self, value: int | str) -> None:
        super().__init__(VOID)
        self.value = value


# Lowering looks constants up by identity first, so the commonest are shared.
_SMALL: Final = {type: [Scalar(type, bits) for bits in range(64)] for type in (I32, I64)}


def from_bits(type: Type, bits: int) -> Constant:
    """The scalar with these bits, or a vector with them in every lane. Negative numbers wrap."""
    if 0 <= bits < 64 and type in _SMALL:
        return _SMALL[type][bits]
    scalar = Scalar(type.scalar, bits & ((1 << type.bits) - 1))
    return Aggregate(type, [scalar] * type.count) if type.is_vector else scalar


def constant(type: Type, number: int | float) -> Constant:
    """`number` as an integer or float type, in every lane of a vector."""
    if type.scalar is BF16:
        # The number must fit exactly.
        return from_bits(type, int.from_bytes(struct.pack("<f", number)[2:], "little"))
    if type.scalar.is_float:
        return from_bits(type, int.from_bytes(struct.pack(_FLOAT_FORMATS[type.bits], number), "little"))
    return from_bits(type, int(number))


def i32(number: int) -> Constant:
    return from_bits(I32, number)


def zero(type: Type) -> Constant:
    return Scalar(type, 0) if type.is_int or type.is_float else Null(type)


def member_of(value: Value, index: int) -> Value | None:
    """A lane, element or member of a constant; None if `value` is no constant."""
    if isinstance(value, Aggregate):
        return value.elements[index]
    if isinstance(value, Null):
        return zero(value.type.member(index))
    return Undef(value.type.member(index)) if isinstance(value, Undef) else None


def known_bits(value: Value) -> int | None:
    """The bits of a constant scalar, or of a constant vector whose lanes are all equal."""
    if isinstance(value, Scalar):
        return value.bits
    if isinstance(value, Null):
        return 0
    if isinstance(value, Aggregate) and value.type.is_vector:
        distinct = {known_bits(element) for element in value.elements}
        return distinct.pop() if len(distinct) == 1 else None
    return None


def addresses_in(initializer: Value | None) -> list[Address]:
    if isinstance(initializer, Aggregate) and initializer.type.traits & (HAS_POINTER | HAS_INT64):
        return [address for element in initializer.elements for address in addresses_in(element)]
    return [initializer] if isinstance(initializer, Address) else []
