"""Computes each pointer's tag and offset, or its device address. The pointer instructions themselves become unused."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ...ir.builder import DROP, Builder, Rule
from ...ir.constants import Literal, Scalar, Undef, constant, i32
from ...ir.ops import POINTER_CASTS
from ...ir.types import BOOL, FUNCTION, GLOBAL, I32, I64, LOCAL, VOID, Type
from ...ir.values import Instruction, Value
from ...legalize.words.stored_pointers import is_opaque
from .access import Place, Storage
from .addresses import Addresses
from .declarations import Declarations
from .flow import switch_on_tag
from .objects import DEVICE, Object
from .offsets import ORIGIN, START, Indexer, Offset, decompose, low_word, offset_of
from .pointer_facts import CHECKED_CAST, TEXEL_POINTER, FunctionFacts, Pointer, measure

_STORAGE_CLASSES: Final[dict[int | str, int]] = {
    5: GLOBAL, "CrossWorkgroup": GLOBAL, 4: LOCAL, "Workgroup": LOCAL, 7: FUNCTION, "Function": FUNCTION,
}  # fmt: skip


def is_physical(pointer: Pointer) -> bool:
    """Whether it is held as a 64-bit address."""
    return any(object.kind == DEVICE for object in pointer.objects)


def is_same(first: Value, second: Value) -> bool:
    """Of two values of one type."""
    return first is second or (isinstance(first, Scalar) and isinstance(second, Scalar) and first.bits == second.bits)


class PointerValues:
    def __init__(self, facts: FunctionFacts, addresses: Addresses, declarations: Declarations, device: Storage) -> None:
        self.pointers = facts.pointers
        self.addresses = addresses
        self.declarations = declarations
        self.device = device
        self.indexer = Indexer()
        # Each pointer phi, with the phis that stand for it. They get their operands last.
        self._phis: dict[Instruction, list[Instruction]] = {}
        for root in facts.roots:
            root.tag, root.offset = i32(root.objects[0].tag), START.plus(root.constant)

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {
            "getelementptr": self._element_pointer,
            "phi": self._phi,
            "select": self._select,
            "inttoptr": self._from_number,
            "ptrtoint": self._to_number,
            CHECKED_CAST: self._checked_cast,
            TEXEL_POINTER: self._cast,
        }
        return rules | dict.fromkeys(POINTER_CASTS, self._cast)

    # The two forms

    def address(self, b: Builder, pointer: Pointer, type: Type = I64) -> Value:
        if pointer.address is not None:
            return b.resize(pointer.address, type)
        return self.addresses.encode(b, pointer.tag, self.indexer.in_units(b, pointer.offset, 1), type)

    def logical(self, b: Builder, pointer: Pointer) -> tuple[Value, Offset]:
        if pointer.address is not None:
            return self.addresses.decode(b, pointer.address)
        return pointer.tag, pointer.offset

    def is_in(self, b: Builder, pointer: Pointer, objects: list[Object]) -> Value:
        """Whether it is in one of these, of which none is the device's memory."""
        found: Value = constant(BOOL, 0)
        if objects:
            tag = self.logical(b, pointer)[0]
            for object in objects:
                found = b.or_(found, b.compare("eq", tag, object.tag))
        return found

    # Accesses

    def dispatch(self, b: Builder, pointer: Pointer, type: Type, access: Callable[[Place], Value]) -> Value:
        """`access` to the object that the pointer is in, which gives a `type`."""
        objects = [object for object in pointer.objects if object.has_memory]
        if not objects:
            return DROP if type is VOID else Undef(type)
        if len(objects) == 1 and objects[0].kind == DEVICE:
            return access(self._place(objects[0], pointer, START))
        tag, offset = self.logical(b, pointer)
        if len(objects) == 1:
            return access(self._place(objects[0], pointer, offset))
        # Device memory has no tag of its own, so it is the default.
        objects.sort(key=lambda object: object.kind != DEVICE)
        return switch_on_tag(
            b, tag, {each.tag: partial(access, self._place(each, pointer, offset)) for each in objects}
        )

    def _place(self, object: Object, pointer: Pointer, offset: Offset) -> Place:
        if object.kind == DEVICE:
            place = Place(self.indexer, self.device, START)
            place.base = pointer.diverted or pointer.address
            return place
        storage, origin = self.declarations.place(object)
        place = Place(self.indexer, storage, offset.plus(origin))
        place.wraps, place.coordinates = pointer.wraps, pointer.coordinates
        return place

    # Merging: a phi, a select and a parameter each carry a pointer as integers

    def _scale(self, merged: Pointer) -> int:
        """The unit in which an offset is carried: that of the accesses, which then need no product."""
        places = self.declarations.places
        return min([merged.granule, *[places[each][0].smallest_unit for each in merged.objects if each in places]])

    def parts(self, b: Builder, pointer: Pointer, merged: Pointer) -> list[Value]:
        """`pointer` in the form that `merged` has: an address; or a tag, an index and perhaps coordinates."""
        if is_physical(merged):
            return [self.address(b, pointer)]
        tag, offset = self.logical(b, pointer)
        index = self.indexer.in_units(b, offset, self._scale(merged), signed=True)
        return [tag, index, *pointer.coordinates[: merged.coordinate_count]]

    def assemble(self, merged: Pointer, parts: list[Value]) -> None:
        """The inverse of `parts`."""
        if is_physical(merged):
            merged.address = parts[0]
            return
        merged.tag = i32(merged.objects[0].tag) if merged.has_one_tag else parts[0]
        merged.offset = offset_of(parts[1], self._scale(merged))
        merged.coordinates = parts[2:] + ORIGIN[len(parts) - 2 :]

    def coordinates_of(self, b: Builder, handle: Pointer, texel: list[Value]) -> list[Value]:
        """A handle's own offset is within its array of descriptors."""
        element = self.indexer.in_units(b, handle.offset, b.layout.pointer_bits // 8)
        return [element, *texel, *ORIGIN[1 + len(texel) :]]

    # Rules

    def _element_pointer(self, b: Builder, gep: Instruction) -> None:
        base, pointer = self.pointers[gep.operands[0]], self.pointers.get(gep)
        if pointer is None:
            # An expanded copy made it.
            pointer = self.pointers[gep] = Pointer()
            measure(b.module, gep, pointer)
            pointer.objects, pointer.granule = base.objects, min(pointer.granule, base.granule)
            pointer.wraps, pointer.start = base.wraps, base.start
        if base.address is None:
            pointer.tag, pointer.coordinates = base.tag, base.coordinates
            pointer.offset = self.indexer.advance(b, base.offset, pointer.constant, pointer.terms)
            return
        distance, terms = decompose(b.layout, gep)
        address = base.address
        for index, stride in terms:
            if b.layout.pointer_bits == 32:
                address = b.add(address, b.resize(b.mul(b.resize(index, I32, True), stride), I64, True))
            else:
                address = b.add(address, b.mul(b.resize(index, I64, True), stride))
        pointer.address = b.add(address, distance)

    def _cast(self, b: Builder, cast: Instruction) -> Value | None:
        if is_opaque(cast.type):
            pointer, source = self.pointers[cast], self.pointers[cast.operands[0]]
            if source.address is not None and is_physical(pointer):
                pointer.address = source.address
            elif pointer.is_start:
                texel = [low_word(b, lane) for coordinate in cast.operands[1:] for lane in b.split(coordinate)]
                pointer.tag, pointer.coordinates = source.tag, self.coordinates_of(b, source, texel)
                cast.op, cast.operands = "addrspacecast", cast.operands[:1]
            else:
                (pointer.tag, pointer.offset), pointer.coordinates = self.logical(b, source), source.coordinates
        return None

    def _checked_cast(self, b: Builder, cast: Instruction) -> None:
        source, wanted = self.pointers[cast.operands[0]], cast.operands[1]
        assert isinstance(wanted, Literal)
        space = _STORAGE_CLASSES[wanted.value]
        tagged = [object for object in source.objects if object.has_memory and object.kind != DEVICE]
        if space == GLOBAL:
            is_elsewhere = self.is_in(b, source, [object for object in tagged if object.space in (LOCAL, FUNCTION)])
            self._choose(b, self.pointers[cast], is_elsewhere, Pointer(), source)
        else:
            is_there = self.is_in(b, source, [object for object in tagged if object.space == space])
            self._choose(b, self.pointers[cast], is_there, source, Pointer())
        cast.op, cast.operands = "addrspacecast", cast.operands[:1]

    def _select(self, b: Builder, select: Instruction) -> None:
        if is_opaque(select.type):
            condition, if_true, if_false = select.operands
            self._choose(b, self.pointers[select], condition, self.pointers[if_true], self.pointers[if_false])

    def _choose(self, b: Builder, merged: Pointer, condition: Value, if_true: Pointer, if_false: Pointer) -> None:
        pairs = zip(self.parts(b, if_true, merged), self.parts(b, if_false, merged), strict=True)
        self.assemble(merged, [x if is_same(x, y) else b.select(condition, x, y) for x, y in pairs])

    def _phi(self, b: Builder, phi: Instruction) -> None:
        if is_opaque(phi.type):
            merged = self.pointers[phi]
            types = [I64] if is_physical(merged) else [I32] * (2 + merged.coordinate_count)
            self._phis[phi] = [b.keep(phi.like(type, [])) for type in types]
            self.assemble(merged, list(self._phis[phi]))

    def complete_phis(self, b: Builder) -> None:
        """Compute each incoming value at the end of its block."""
        for phi, phis in self._phis.items():
            for operand, block in zip(phi.operands, phis[0].blocks, strict=True):
                b.block = block
                terminator = block.instructions.pop()
                b.location = terminator.location
                for each, part in zip(phis, self.parts(b, self.pointers[operand], self.pointers[phi]), strict=True):
                    each.operands.append(part)
                block.instructions.append(terminator)

    def _from_number(self, b: Builder, cast: Instruction) -> None:
        if not is_opaque(cast.type):
            return
        pointer, number = self.pointers[cast], b.resize(cast.operands[0], b.layout.size_type)
        if is_physical(pointer):
            pointer.address = number
        else:
            pointer.tag, pointer.offset = self.addresses.decode(b, number)

    def _to_number(self, b: Builder, cast: Instruction) -> Value:
        return b.resize(self.address(b, self.pointers[cast.operands[0]], b.layout.size_type), cast.type)
