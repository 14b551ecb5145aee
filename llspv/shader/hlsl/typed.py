"""The storage of an input or output. Its type is fixed, so an offset becomes a path to one of its members."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder
from ...ir.constants import Undef, constant, i32
from ...ir.types import BOOL, I32, VOID, Type, integer, lanes
from ...ir.values import Instruction, Value, Variable
from ..memory.access import Place, Storage, load, load_members, load_unit, store, store_members, store_unit
from ..memory.offsets import Offset
from ..memory.storage import ArrayStorage, access_chain

# Given a pointer to a member, and the place within that member.
Action = Callable[[Value, Place], Value]


class InterfaceStorage(Storage):
    def __init__(self, variable: Variable) -> None:
        super().__init__()
        self.has_atomics = False
        self.variable = variable

    def load(self, b: Builder, place: Place, type: Type, alignment: int, flags: int) -> Value:
        def scalar(address: Value, within: Place) -> Value:
            held = address.type.element
            if held.bits < type.bits:
                return b.bitcast(load_members(b, place, _pieces(type, held), alignment, flags), type)
            return load(b, within, type, type.bits // 8)

        if self.variable.content is BOOL:
            return b.select(b.keep(Instruction("load", BOOL, [self.variable])), constant(type, 1), 0)
        if self._holds(b, place.offset, type):
            return self._visit(b, place, type, type, lambda address, _: load_unit(b, address))
        if type.is_vector:
            return load_members(b, place, type, alignment, flags)
        return self._visit(b, place, VOID, type, scalar)

    def store(self, b: Builder, place: Place, value: Value, alignment: int, flags: int) -> None:
        def scalar(address: Value, within: Place) -> Value:
            held = address.type.element
            if held.bits < value.type.bits:
                return store_members(b, place, b.bitcast(value, _pieces(value.type, held)), alignment, flags)
            return store(b, within, value, value.type.bits // 8)

        type = value.type
        if self._holds(b, place.offset, type):
            self._visit(b, place, type, VOID, lambda address, _: store_unit(b, value, address))
        elif type.is_vector:
            store_members(b, place, value, alignment, flags)
        else:
            self._visit(b, place, VOID, VOID, scalar)

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        found: list[Value] = []

        def take(address: Value, _: Place) -> Value:
            found.append(address)
            return DROP

        self._visit(b, place, unit, VOID, take)
        if len(found) != 1 or found[0].type.element is not unit:
            raise Unsupported(f"'{self.variable.name}' holds no {unit} there", "use the type that it is declared with")
        return found[0]

    def _holds(self, b: Builder, offset: Offset, wanted: Type) -> bool:
        """Whether `offset` is sure to be the start of a `wanted`."""
        type = self.variable.content
        while type is not wanted and (type.kind in ("vector", "array") or len(type.fields) == 1):
            type = type.member(0)
        return type is wanted and offset.divisor % b.layout.size(wanted) == 0

    def _visit(self, b: Builder, place: Place, goal: Type, result: Type, action: Action) -> Value:
        """Descend to a `goal` or a scalar. Padding reads as undefined, and takes no store."""

        def descend(path: list[Value], type: Type, offset: Offset) -> Value:
            if offset.index is None and not 0 <= offset.constant < b.layout.store_size(type):
                return Undef(result)
            if type is goal or type.kind not in ("vector", "array", "struct"):
                address = access_chain(b, self.variable.type.space, type, path) if len(path) > 1 else self.variable
                return action(address, place.moved(ArrayStorage(address, type, b.layout.size(type)), offset))
            if type.kind != "struct":
                index, rest = place.indexer.divide(b, offset, b.layout.size(type.element))
                return descend([*path, index], type.element, rest)
            starts = [b.layout.offset(type, index) for index in range(type.count)]
            members: dict[int, Callable[[], Value]] = {
                index: partial(descend, [*path, i32(index)], type.fields[index], offset.plus(-start))
                for index, start in enumerate(starts)
            }
            if offset.index is None or type.count == 1:
                return members[max(b.layout.member_at(type, offset.constant), 0)]()
            total = place.indexer.in_units(b, offset, 1)
            selector: Value = i32(0)
            for start in starts[1:]:
                selector = b.add(selector, b.select(b.compare("uge", total, start), constant(I32, 1), 0))
            return b.switch(selector, members, members.pop(0))

        return descend([self.variable], self.variable.content, place.offset)


def _pieces(type: Type, held: Type) -> Type:
    return lanes(integer(held.bits), type.bits // held.bits)
