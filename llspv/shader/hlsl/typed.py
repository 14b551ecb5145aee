"""Accesses by byte offset to a variable whose type is fixed: an input, an output or an array of buffers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder
from ...ir.constants import Undef, constant, i32
from ...ir.scopes import DEVICE
from ...ir.types import I32, OUTPUT, RUNTIME, VOID, Type, integer, pointer
from ...ir.values import Value, Variable
from .places import Offset

# Given a typed pointer, and the offset that is left within what it points to.
Action = Callable[[Value, Offset], Value]


def _is_scalar(type: Type) -> bool:
    return type.kind not in ("vector", "array", "struct")


class TypedMemory:
    """The part of `variable` that `path` leads to, which has the type `type`."""

    def __init__(
        self, b: Builder, variable: Variable, type: Type, path: list[Value], non_uniform: bool = False
    ) -> None:
        self.b = b
        self.variable = variable
        self.type = type
        self.path = path
        self.non_uniform = non_uniform

    def whole(self) -> Value:
        return self._chain(self.path, self.type)

    def load(self, offset: Offset, type: Type) -> Value:
        b = self.b
        if self._holds(offset, type):
            return self._visit(self.path, self.type, offset, type, type, lambda address, _: b.load(type, address))
        if not _is_scalar(type):
            members = [self.load(offset.plus(b.layout.offset(type, at)), type.member(at)) for at in range(type.count)]
            return b.construct(type, members)
        bits = integer(8 * b.layout.store_size(type))
        word = self._visit(self.path, self.type, offset, VOID, bits, partial(self._load_bits, offset, bits))
        return b.bitcast(b.resize(word, integer(type.bits)), type)

    def store(self, offset: Offset, value: Value) -> None:
        b, type = self.b, value.type
        if self._holds(offset, type):
            self._visit(self.path, self.type, offset, type, VOID, lambda address, _: b.store(value, address))
        elif not _is_scalar(type):
            for index, member in enumerate(b.split(value)):
                self.store(offset.plus(b.layout.offset(type, index)), member)
        else:
            self._visit(self.path, self.type, offset, VOID, VOID, partial(self._store_scalar, offset, value))

    def address(self, offset: Offset, type: Type) -> Value:
        """A pointer to the `type` at `offset`."""
        found: list[Value] = []

        def take(address: Value, _: Offset) -> Value:
            found.append(address)
            return DROP

        self._visit(self.path, self.type, offset, type, VOID, take)
        if len(found) != 1 or found[0].type.element is not type:
            raise Unsupported(f"'{self.variable.name}' holds no {type} there", "use the type that it is declared with")
        return found[0]

    def _holds(self, offset: Offset, wanted: Type) -> bool:
        """Whether `offset` is sure to be the start of a `wanted`."""
        type = self.type
        while type is not wanted and not _is_scalar(type) and (type.kind != "struct" or type.count == 1):
            type = type.member(0)
        return type is wanted and offset.step % max(self.b.layout.size(wanted), 1) == 0

    def _visit(self, path: list[Value], type: Type, offset: Offset, goal: Type, result: Type, action: Action) -> Value:
        """Descend to a `goal` or a scalar. Padding reads as undefined, and takes no store."""
        b = self.b
        if type is goal or _is_scalar(type):
            return action(self._chain(path, type), offset)
        if type.kind == "struct":
            return self._visit_member(path, type, offset, goal, result, action)
        stride = b.layout.size(type.element)
        if not offset.terms and type.count != RUNTIME and not 0 <= offset.constant < type.count * stride:
            return Undef(result)
        index, rest = offset.divide(b, stride)
        return self._visit([*path, index], type.element, rest, goal, result, action)

    def _visit_member(
        self, path: list[Value], type: Type, offset: Offset, goal: Type, result: Type, action: Action
    ) -> Value:
        b = self.b
        starts = [b.layout.offset(type, index) for index in range(type.count)]

        def member(index: int) -> Value:
            rest = offset.plus(-starts[index])
            return self._visit([*path, i32(index)], type.fields[index], rest, goal, result, action)

        if not offset.terms or type.count == 1:
            return member(sum([start <= offset.constant for start in starts[1:]]))
        total = offset.value(b)
        selector: Value = i32(0)
        for start in starts[1:]:
            selector = b.add(selector, b.resize(b.compare("uge", total, start), I32))
        return b.switch(selector, {index: partial(member, index) for index in range(1, type.count)}, partial(member, 0))

    def _chain(self, path: list[Value], type: Type) -> Value:
        if not path:
            return self.variable
        chain = self.b.spirv("OpAccessChain", pointer(self.variable.type.space, type), self.variable, *path)
        if self.non_uniform:
            chain.decorations = (("NonUniform",),)
        return chain

    def _load_bits(self, offset: Offset, bits: Type, address: Value, rest: Offset) -> Value:
        b, stored = self.b, address.type.element
        if not rest.terms and rest.constant * 8 >= stored.bits:
            return Undef(bits)
        word = b.bitcast(b.load(stored, address), integer(stored.bits))
        if stored.bits > bits.bits:
            word = b.lshr(word, b.resize(b.shl(rest.value(b), 3), word.type))
        if stored.bits >= bits.bits:
            return b.resize(word, bits)
        high = self.load(offset.plus(stored.bits // 8), integer(bits.bits - stored.bits))
        return b.or_(b.resize(word, bits), b.shl(b.resize(high, bits), stored.bits))

    def _store_scalar(self, offset: Offset, value: Value, address: Value, rest: Offset) -> Value:
        b, stored = self.b, address.type.element
        if not rest.terms and rest.constant * 8 >= stored.bits:
            return DROP
        width = 8 * b.layout.store_size(value.type)
        bits = b.resize(b.bitcast(value, integer(value.type.bits)), integer(width))
        word = b.resize(bits, integer(stored.bits))
        if width < stored.bits:
            shift = b.resize(b.shl(rest.value(b), 3), word.type)
            self._merge(address, b.shl(word, shift), b.not_(b.shl(constant(word.type, (1 << width) - 1), shift)))
            return DROP
        b.store(b.bitcast(word, stored), address)
        if width > stored.bits:
            high = b.resize(b.lshr(bits, stored.bits), integer(width - stored.bits))
            self.store(offset.plus(stored.bits // 8), high)
        return DROP

    def _merge(self, address: Value, bits: Value, others: Value) -> None:
        """Other invocations may be writing the rest of a buffer's word."""
        b, stored = self.b, address.type.element
        if address.type.space != OUTPUT:
            b.spirv("OpAtomicAnd", stored, address, i32(DEVICE), i32(0), b.or_(others, bits), source=stored)
            b.spirv("OpAtomicOr", stored, address, i32(DEVICE), i32(0), bits, source=stored)
        else:
            old = b.bitcast(b.load(stored, address), bits.type)
            b.store(b.bitcast(b.or_(b.and_(old, others), bits), stored), address)
