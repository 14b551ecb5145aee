"""Computes each pointer's tag and offset, or its device address. The pointer instructions themselves become unused."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ...ir.builder import DROP, Builder, Rule
from ...ir.constants import Literal, Scalar, Undef, constant, i32
from ...ir.types import BOOL, FUNCTION, GLOBAL, I32, I64, LOCAL, VOID, Type
from ...ir.values import Instruction, Value
from .access import Place
from .addresses import Addresses
from .declarations import Declarations
from .objects import DEVICE, Object
from .offsets import START, Indexer, Offset, decompose
from .storage import Storage
from .stored_pointers import is_opaque
from .survey import CASTS, CHECKED_CAST, Pointer, Survey, measure

_STORAGE_CLASSES: Final[dict[int | str, int]] = {
    5: GLOBAL, "CrossWorkgroup": GLOBAL, 4: LOCAL, "Workgroup": LOCAL, 7: FUNCTION, "Function": FUNCTION,
}  # fmt: skip


def is_physical(pointer: Pointer) -> bool:
    """Whether it is held as a 64-bit address."""
    return any(object.kind == DEVICE for object in pointer.objects)


def either(b: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    return if_true if is_same(if_true, if_false) else b.select(condition, if_true, if_false)


def is_same(first: Value, second: Value) -> bool:
    """Of two values of one type."""
    return first is second or (isinstance(first, Scalar) and isinstance(second, Scalar) and first.bits == second.bits)


class PointerValues:
    def __init__(self, survey: Survey, addresses: Addresses, declarations: Declarations, device: Storage) -> None:
        self.pointers = survey.pointers
        self.addresses = addresses
        self.declarations = declarations
        self.device = device
        self.indexer = Indexer()
        # Each pointer phi, with the phis that stand for it. They get their operands last.
        self._phis: list[tuple[Instruction, Instruction, Instruction | None]] = []
        for root in survey.roots:
            root.tag, root.offset = i32(root.objects[0].tag), START.plus(root.constant)

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {
            "alloca": self._alloca,
            "getelementptr": self._element_pointer,
            "phi": self._phi,
            "select": self._select,
            "inttoptr": self._from_number,
            "ptrtoint": self._to_number,
            CHECKED_CAST: self._checked_cast,
        }
        return rules | dict.fromkeys(CASTS, self._cast)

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
        if len(objects) == 1 and (pointer.address is None or objects[0].kind == DEVICE):
            return access(self._place(objects[0], pointer, pointer.offset))
        tag, offset = self.logical(b, pointer)
        # Device memory has no tag of its own, so it is the default.
        objects.sort(key=lambda object: object.kind != DEVICE)
        arms: dict[int, Callable[[], Value]] = {
            object.tag: partial(access, self._place(object, pointer, offset)) for object in objects
        }
        default = arms.pop(objects[0].tag)
        if len(arms) == 1:
            return b.choose(b.compare("eq", tag, objects[1].tag), arms[objects[1].tag], default)
        return b.switch(tag, arms, default)

    def _place(self, object: Object, pointer: Pointer, offset: Offset) -> Place:
        if object.kind == DEVICE:
            return Place(self.indexer, self.device, START, False, pointer.diverted or pointer.address)
        storage, origin = self.declarations.places[object]
        return Place(self.indexer, storage, offset.plus(origin), pointer.wraps, None)

    # Rules

    def _alloca(self, b: Builder, alloca: Instruction) -> None:
        pointer = self.pointers.get(alloca)
        if pointer is not None:
            pointer.tag = i32(pointer.objects[0].tag)

    def _element_pointer(self, b: Builder, gep: Instruction) -> None:
        base, pointer = self.pointers[gep.operands[0]], self.pointers.get(gep)
        if pointer is None:
            # An expanded copy made it.
            pointer = self.pointers[gep] = Pointer()
            measure(b.module, gep, pointer)
            pointer.objects, pointer.granule = base.objects, min(pointer.granule, base.granule)
            pointer.wraps = base.wraps
        if base.address is None:
            pointer.tag = base.tag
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
            else:
                pointer.tag, pointer.offset = self.logical(b, source)
            # The spellings that are not LLVM's would not count as dead code.
            cast.op = "addrspacecast"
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

    def scale(self, pointer: Pointer) -> int:
        """The unit in which a phi, select or call carries an offset: that of the accesses, which need no product."""
        scale = pointer.granule
        for object in pointer.objects:
            found = self.declarations.places.get(object)
            if found is not None:
                scale = min(scale, found[0].smallest_unit)
        return scale

    def _select(self, b: Builder, select: Instruction) -> None:
        if is_opaque(select.type):
            condition, if_true, if_false = select.operands
            self._choose(b, self.pointers[select], condition, self.pointers[if_true], self.pointers[if_false])

    def _choose(self, b: Builder, pointer: Pointer, condition: Value, if_true: Pointer, if_false: Pointer) -> None:
        if is_physical(pointer):
            pointer.address = b.select(condition, self.address(b, if_true), self.address(b, if_false))
            return
        (true_tag, true_offset), (false_tag, false_offset) = self.logical(b, if_true), self.logical(b, if_false)
        scale = self.scale(pointer)
        indices = [self.indexer.in_units(b, offset, scale, signed=True) for offset in (true_offset, false_offset)]
        pointer.tag = either(b, condition, true_tag, false_tag)
        pointer.offset = Offset(either(b, condition, indices[0], indices[1]), scale, 0)

    def _phi(self, b: Builder, phi: Instruction) -> None:
        if not is_opaque(phi.type):
            return
        pointer = self.pointers[phi]
        position = _empty_phi(b, phi, I64 if is_physical(pointer) else I32)
        tag = None
        if position.type is I64:
            pointer.address = position
        else:
            pointer.offset = Offset(position, self.scale(pointer), 0)
            if len(pointer.objects) == 1 and pointer.objects[0].has_memory:
                pointer.tag = i32(pointer.objects[0].tag)
            else:
                pointer.tag = tag = _empty_phi(b, phi, I32)
        self._phis.append((phi, position, tag))

    def complete_phis(self, b: Builder) -> None:
        """Compute each incoming value at the end of its block."""
        for phi, position, tag in self._phis:
            scale = self.pointers[phi].offset.scale
            for operand, block in zip(phi.operands, position.blocks, strict=True):
                incoming = self.pointers[operand]
                b.block = block
                terminator = block.instructions.pop()
                b.location = terminator.location
                if position.type is I64:
                    position.operands.append(self.address(b, incoming))
                else:
                    position.operands.append(self.indexer.in_units(b, incoming.offset, scale, signed=True))
                if tag is not None:
                    tag.operands.append(incoming.tag)
                block.instructions.append(terminator)
        if self._phis:
            b.function.apply_replacements()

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


def _empty_phi(b: Builder, like: Instruction, type: Type) -> Instruction:
    return b.keep(like.like(type, []))
