"""What stands for a handle, or for a pointer into a resource or an interface variable, until it is used."""

from __future__ import annotations

from math import gcd

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Scalar, i32
from ...ir.types import Type
from ...ir.values import Instruction, Value
from ..memory.offsets import low_word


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
        return Offset(self.constant, (*self.terms, (low_word(b, index), stride))) if stride else self

    @property
    def step(self) -> int:
        """The greatest number that is sure to divide it; 0 if it is zero."""
        return gcd(self.constant, *[stride for _, stride in self.terms])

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
        step = gcd(self.step, unit)
        steps = self.value(b, step)
        return b.binary("udiv", steps, unit // step), Offset(0, ((b.binary("urem", steps, unit // step), step),))


def either(b: Builder, condition: Value, if_true: Offset, if_false: Offset) -> Offset:
    step = gcd(if_true.step, if_false.step)
    return Offset(0, ((b.select(condition, if_true.value(b, step), if_false.value(b, step)), step),))


class Root:
    """A resource or an interface variable. `number` is its bit in a set of roots, and its tag at run time."""

    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        # The type of its handle; VOID if it has none.
        self.type = type
        self.number = 0
        # What the layout file lists when this is used.
        self.owner = self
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


def place_of(root: Root, type: Type, element: Value) -> Place:
    return Place(type, 1 << root.number, i32(root.number), element, i32(0), Offset())
