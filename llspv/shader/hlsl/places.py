"""What stands for a handle, or for a pointer into a resource or an interface variable, until it is used."""

from __future__ import annotations

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Scalar, i32
from ...ir.types import I32, Type
from ...ir.values import Instruction, Value


class Offset:
    """In bytes: `constant` plus the sum of each index times its stride."""

    def __init__(self, constant: int = 0, terms: tuple[tuple[Value, int], ...] = ()) -> None:
        self.constant = constant
        self.terms = terms

    def plus(self, constant: int) -> Offset:
        return Offset(self.constant + constant, self.terms)

    def indexed(self, b: Builder, index: Value, stride: int) -> Offset:
        if isinstance(index, Scalar):
            return self.plus(index.signed * stride)
        return Offset(self.constant, (*self.terms, (narrowed(b, index), stride))) if stride else self

    def is_multiple(self, unit: int) -> bool:
        return self.constant % unit == 0 and all(stride % unit == 0 for _, stride in self.terms)

    def value(self, b: Builder, unit: int = 1) -> Value:
        """In units that divide every stride, rounded down."""
        total: Value = i32(0)
        for index, stride in self.terms:
            total = b.add(total, b.mul(index, stride // unit))
        return b.add(total, self.constant // unit)

    def divide(self, b: Builder, unit: int) -> tuple[Value, Offset]:
        """The number of whole units, and what is left."""
        if all(stride % unit == 0 for _, stride in self.terms):
            return self.value(b, unit), Offset(self.constant % unit)
        # The remainder is still a multiple of every power of two that divides all its parts.
        parts = unit | self.constant
        for _, stride in self.terms:
            parts |= stride
        step = parts & -parts
        steps = self.value(b, step)
        return b.binary("udiv", steps, unit // step), Offset(0, ((b.binary("urem", steps, unit // step), step),))


def narrowed(b: Builder, index: Value) -> Value:
    """As 32 bits, without the widening that LLVM adds, so that a shader needs no Int64 for its indices."""
    if isinstance(index, Instruction) and index.op in ("zext", "sext") and index.operands[0].type is I32:
        return index.operands[0]
    return b.resize(index, I32, signed=True)


class Root:
    """A resource or an interface variable. `number` is its bit in a set of roots, and its tag at run time."""

    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        # The type of its handle; VOID if it has none.
        self.type = type
        self.number = 0
        self.is_array = False
        # Whether `operand` gives an ordinary pointer, which serves any instruction.
        self.is_flat = False

    def operand(self, b: Builder, place: Place, user: Instruction) -> Value:
        """The handle or pointer itself, for `user`."""
        raise self.misuse()

    def load(self, b: Builder, place: Place, type: Type) -> Value:
        raise self.misuse()

    def store(self, b: Builder, place: Place, value: Value) -> None:
        raise self.misuse()

    def misuse(self) -> Unsupported:
        return Unsupported(
            f"'{self.name}' is used in a way that a shader cannot express",
            "only load, store and index it; do not keep, compare or convert its address",
        )


class Place(Value):
    """`tag` says at run time which of `roots` it is, `element` where in an array of them, `texel` where in an image."""

    __slots__ = ("element", "offset", "roots", "tag", "texel")

    def __init__(self, type: Type, roots: int, tag: Value, element: Value, texel: Value, offset: Offset) -> None:
        super().__init__(type)
        self.roots = roots
        self.tag = tag
        self.element = element
        self.texel = texel
        self.offset = offset

    def moved(self, type: Type, offset: Offset) -> Place:
        return Place(type, self.roots, self.tag, self.element, self.texel, offset)


def place_of(root: Root, type: Type, element: Value, offset: int = 0) -> Place:
    return Place(type, 1 << root.number, i32(root.number), element, i32(0), Offset(offset))
