"""Values with overloaded operators, so that an expansion reads like its formula."""

from __future__ import annotations

from collections.abc import Callable

from .builder import Builder, as_value
from .constants import constant
from .types import BOOL, Type, lanes, struct
from .values import Value


class Expr:
    """A value, and the builder that operations on it are written to.

    Float operators round once each and are never contracted. On integers, comparisons are signed and `>>` is logical.
    """

    __slots__ = ("builder", "type", "value")

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder = builder
        self.value = value
        self.type = value.type

    def wrap(self, value: Value) -> Expr:
        return Expr(self.builder, value)

    def constant(self, number: int | float) -> Expr:
        """`number` in this value's type."""
        return self.wrap(constant(self.type, number))

    def operand(self, other: Term) -> Value:
        return other.value if isinstance(other, Expr) else as_value(other, self.type)

    # Arithmetic

    def binary(self, op: str, other: Term) -> Expr:
        return self.wrap(self.builder.binary(op, self.value, self.operand(other)))

    def __add__(self, other: Term) -> Expr:
        return self.binary("fadd" if self.type.scalar.is_float else "add", other)

    def __sub__(self, other: Term) -> Expr:
        return self.binary("fsub" if self.type.scalar.is_float else "sub", other)

    def __mul__(self, other: Term) -> Expr:
        return self.binary("fmul" if self.type.scalar.is_float else "mul", other)

    def __truediv__(self, other: Term) -> Expr:
        return self.binary("fdiv", other)

    def __rsub__(self, other: int | float) -> Expr:
        return self.constant(other) - self

    def __rtruediv__(self, other: int | float) -> Expr:
        return self.constant(other) / self

    def __neg__(self) -> Expr:
        if self.type.scalar.is_float:
            return self.wrap(self.builder.emit("fneg", self.type, self.value))
        return self.constant(0) - self

    def __and__(self, other: Term) -> Expr:
        return self.binary("and", other)

    def __or__(self, other: Term) -> Expr:
        return self.binary("or", other)

    def __xor__(self, other: Term) -> Expr:
        return self.binary("xor", other)

    def __invert__(self) -> Expr:
        return self.binary("xor", -1)

    def __lshift__(self, other: Term) -> Expr:
        return self.binary("shl", other)

    def __rshift__(self, other: Term) -> Expr:
        return self.binary("lshr", other)

    def ashr(self, other: Term) -> Expr:
        return self.binary("ashr", other)

    def apply(self, op: str, *others: Term) -> Expr:
        """An "OpX" or "glsl.X" instruction whose result has this value's type."""
        return self.wrap(self.builder.emit(op, self.type, self.value, *[self.operand(other) for other in others]))

    # Comparisons

    def compare(self, predicate: str, other: Term) -> Expr:
        return self.wrap(self.builder.compare(predicate, self.value, self.operand(other)))

    def _ordered(self, relation: str, other: Term) -> Expr:
        return self.compare(("o" if self.type.scalar.is_float else "s") + relation, other)

    def __lt__(self, other: Term) -> Expr:
        return self._ordered("lt", other)

    def __le__(self, other: Term) -> Expr:
        return self._ordered("le", other)

    def __gt__(self, other: Term) -> Expr:
        return self._ordered("gt", other)

    def __ge__(self, other: Term) -> Expr:
        return self._ordered("ge", other)

    def eq(self, other: Term) -> Expr:
        return self.compare("oeq" if self.type.scalar.is_float else "eq", other)

    def ne(self, other: Term) -> Expr:
        return self.compare("une" if self.type.scalar.is_float else "ne", other)

    def test(self, op: str) -> Expr:
        """A lane-wise predicate, such as OpIsNan."""
        return self.wrap(self.builder.emit(op, self.type.with_scalar(BOOL), self.value))

    # Conversions

    def cast(self, op: str, scalar: Type) -> Expr:
        return self.wrap(self.builder.cast(op, self.value, self.type.with_scalar(scalar)))

    def bitcast(self, type: Type) -> Expr:
        return self.wrap(self.builder.bitcast(self.value, type))

    def resize(self, scalar: Type, signed: bool = False) -> Expr:
        return self.wrap(self.builder.resize(self.value, scalar, signed))

    def split(self) -> list[Expr]:
        """All lanes or members; a scalar is its own one lane."""
        return [self.wrap(part) for part in self.builder.split(self.value)]

    def member(self, index: int) -> Expr:
        return self.wrap(self.builder.extract(self.value, index))

    def splat(self, like: Type) -> Expr:
        return self.wrap(self.builder.splat(self.value, like))


Term = Expr | int | float


def select(condition: Expr, if_true: Term, if_false: Term) -> Expr:
    """Both values are computed. One at least must be an `Expr`, to give the type."""
    typed = if_true if isinstance(if_true, Expr) else if_false
    assert isinstance(typed, Expr)
    return typed.wrap(typed.builder.select(condition.value, typed.operand(if_true), typed.operand(if_false)))


def choose(condition: Expr, if_true: Callable[[], Expr], if_false: Callable[[], Expr]) -> Expr:
    """Only the chosen value is computed."""
    return condition.wrap(condition.builder.choose(condition.value, lambda: if_true().value, lambda: if_false().value))


def loop(
    initial: list[Expr], condition: Callable[[list[Expr]], Expr], step: Callable[[list[Expr]], list[Expr]]
) -> list[Expr]:
    """`state = initial; while condition(state): state = step(state)`, giving the last state."""
    builder = initial[0].builder

    def wrapped(values: list[Value]) -> list[Expr]:
        return [Expr(builder, value) for value in values]

    def next_state(values: list[Value]) -> list[Value]:
        return [item.value for item in step(wrapped(values))]

    start = [item.value for item in initial]
    return wrapped(builder.loop(start, lambda values: condition(wrapped(values)).value, next_state))


def vector_of(parts: list[Expr]) -> Expr:
    """The inverse of `split`, for a vector or a scalar."""
    first = parts[0]
    return first.wrap(first.builder.construct(lanes(first.type, len(parts)), [part.value for part in parts]))


def struct_of(*members: Expr) -> Expr:
    type = struct(tuple([member.type for member in members]))
    return members[0].wrap(members[0].builder.construct(type, [member.value for member in members]))


def by_lane(operands: list[Expr]) -> list[list[Expr]]:
    """For each lane of the first operand, that lane of every operand. A scalar stands for all lanes."""
    count = operands[0].type.count
    columns = [operand.split() if operand.type.is_vector else [operand] * count for operand in operands]
    return [[column[lane] for column in columns] for lane in range(count)]


def map_lanes(function: Callable[..., Expr], *operands: Expr) -> Expr:
    """The result is a vector if the first operand is one, even of one lane."""
    parts = [function(*lane) for lane in by_lane(list(operands))]
    return parts[0].splat(operands[0].type) if len(parts) == 1 else vector_of(parts)
