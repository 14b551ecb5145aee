"""Follows handles, and pointers into resources and interface variables, to the instructions that use them.

SPIR-V lets no such value pass through a phi, a select or memory. So each becomes a `Place`, a few integers that may,
and the real handle or pointer is made at each use, under a switch if it may be one of several roots.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import DROP, Builder, rewrite
from ...ir.constants import Aggregate, Undef, i32, known_bits, zero
from ...ir.dead_code import remove_dead_code
from ...ir.types import HAS_HANDLE, I32, VOID, Type, integer
from ...ir.values import Block, Function, Instruction, Module, Value, resolve
from ...legalize.memory import copy_units, fill_units, known_alignment, repeat_byte
from ..memory.offsets import decompose, low_word
from .descriptors import STORED_HANDLE, BufferRoot, HandleRoot, without_handles
from .origins import COPIES, POINTER_TO, Origins
from .places import Offset, Place, Root, place_of
from .stages import DISCARD
from .textures import is_linear, with_image_types

_FIELD_COUNT: Final = 4
_MAKES_HANDLE: Final = ("llvm.spv.resource.handlefrom", "llvm.spv.resource.counterhandlefrom")


class _Combined(Value):
    """An OpSampledImage, which must be made in the block that uses it."""

    __slots__ = ("parts",)

    def __init__(self, type: Type, parts: list[Value]) -> None:
        super().__init__(type)
        self.parts = parts


def _is_combined(value: Value) -> bool:
    return isinstance(value, _Combined) or (isinstance(value, Instruction) and value.op == "OpSampledImage")


def _places(values: list[Value]) -> list[Place]:
    parts = [part for value in values for part in (value.parts if isinstance(value, _Combined) else [value])]
    return [part for part in parts if isinstance(part, Place)]


class Tracer:
    def __init__(self, module: Module, seeds: dict[Value, Root]) -> None:
        """`seeds` has the root of each global and each instruction that makes a handle."""
        self.module = module
        self.seeds = seeds
        self.roots = list(dict.fromkeys(seeds.values()))
        for number, root in enumerate(self.roots):
            root.number = number
        self.origins = Origins(module, seeds)
        self.stores_handles = any(self._varies(self.origins.of(load)) for load in self.origins.handle_loads)
        self.used: dict[Function, list[Root]] = {}
        # Each phi of places, with the phis of its fields.
        self._phis: list[tuple[Instruction, list[Instruction]]] = []

    def run(self) -> dict[Function, list[Root]]:
        """Gives the roots that each function uses."""
        for name, variable in list(self.module.variables.items()):
            if variable in self.seeds:
                variable.replacement = place_of(self.seeds[variable], variable.type, i32(0))
                del self.module.variables[name]
        for function in self.module.definitions():
            self.used[function], self._phis = [], []
            rewrite(function, dict.fromkeys([*function.ops, "getelementptr", "load", "store"], self._visit))
            for phi, fields in self._phis:
                _fill_phis(function, phi, fields)
            remove_dead_code(function)
        self._sweep_variables()
        return self.used

    def _roots(self, roots: int) -> list[Root]:
        listed: list[Root] = []
        while roots:
            listed.append(self.roots[(roots & -roots).bit_length() - 1])
            roots &= roots - 1
        return listed

    def _varies(self, roots: int) -> bool:
        listed = self._roots(roots)
        return len(listed) > 1 or any(root.is_array for root in listed)

    def _visit(self, b: Builder, instruction: Instruction) -> Value | None:
        op, operands = instruction.op, instruction.operands
        if op.startswith(_MAKES_HANDLE):
            main = operands[0]
            element = main.element if isinstance(main, Place) else operands[3]
            return place_of(self.seeds[instruction], instruction.type, element)
        if op in ("phi", "select", "store") and any(_is_combined(operand) for operand in operands):
            raise Unsupported(
                "a sampled image is stored or chosen", "do that to its parts, and combine them afterwards"
            )
        if op == "phi":
            return self._phi(b, instruction) if self.origins.of(instruction) else None
        if op == "OpSampledImage":
            if len(_places(operands)) != 2 or not operands[0].type.fields:
                raise Unsupported("a sampled image is not made of a bound image and sampler", "pass two resources")
            return _Combined(instruction.type, operands)
        if op == "load" and instruction.type.kind == "handle":
            return self._load_handle(b, instruction)
        if op == "store" and operands[0].type.kind == "handle":
            return self._store_handle(b, operands[0], operands[1])
        places = _places(operands)
        if not places:
            if op.startswith("llvm.spv.") and op != DISCARD:
                raise Unsupported(f"'{op}' is not supported here", "use the IR as the front end wrote it")
            instruction.source = without_handles(instruction.source)
            return None
        if op in COPIES:
            return places[0]
        if op == "getelementptr":
            return places[0].moved(instruction.type, _element_offset(b, places[0].offset, instruction))
        if op in POINTER_TO:
            return _pointer_to(b, places[0], instruction)
        if op == "select":
            return self._select(b, instruction)
        return self._dispatch(b, instruction, {})

    # Merging places

    def _merged(self, type: Type, roots: int, fields: list[Value]) -> Place:
        """A field that cannot vary is never read, so its phi or select dies."""
        listed = self._roots(roots)
        tag = fields[0] if len(listed) > 1 else i32(listed[0].number)
        return Place(type, roots, tag, fields[1], fields[2], Offset(0, ((fields[3], 1),) if type.is_pointer else ()))

    def _select(self, b: Builder, instruction: Instruction) -> Value:
        condition, if_true, if_false = instruction.operands
        fields = [b.select(condition, x, y) for x, y in zip(_fields(b, if_true), _fields(b, if_false), strict=True)]
        roots = 0
        for place in _places(instruction.operands):
            roots |= place.roots
        return self._merged(instruction.type, roots, fields)

    def _phi(self, b: Builder, phi: Instruction) -> Value:
        fields = [Instruction("phi", I32, []) for _ in range(_FIELD_COUNT)]
        for field in fields:
            field.blocks = phi.blocks.copy()
            b.keep(field)
        self._phis.append((phi, fields))
        return self._merged(phi.type, self.origins.of(phi), list(fields))

    # Handles in memory

    def _load_handle(self, b: Builder, load: Instruction) -> Value:
        address, roots = load.operands[0], self.origins.of(load)
        if isinstance(address, Place):
            element, _ = address.offset.divide(b, b.layout.size(load.type))
            return Place(load.type, address.roots, address.tag, element, i32(0), Offset())
        if not roots:
            raise Unsupported("a resource is used, but never bound", "initialise it from a global resource")
        stored = b.split(b.load(STORED_HANDLE, address)) if self._varies(roots) else [i32(0), i32(0)]
        return self._merged(load.type, roots, [*stored, i32(0), i32(0)])

    def _store_handle(self, b: Builder, handle: Value, address: Value) -> Value:
        if self.stores_handles and isinstance(handle, Place):
            b.store(b.construct(STORED_HANDLE, [handle.tag, handle.element]), address)
        return DROP

    # Uses

    def _dispatch(self, b: Builder, instruction: Instruction, chosen: dict[Place, Root]) -> Value:
        place = next((place for place in _places(instruction.operands) if place not in chosen), None)
        if place is None:
            self.used[b.function].extend([root.owner for root in chosen.values()])
            return self._use(b, instruction, chosen)
        arms = {
            root.number: partial(self._dispatch, b, instruction, {**chosen, place: root})
            for root in self._roots(place.roots)
        }
        default = arms.pop(max(arms))
        return b.switch(place.tag, dict(arms), default) if arms else default()

    def _use(self, b: Builder, instruction: Instruction, chosen: dict[Place, Root]) -> Value:
        op, operands = instruction.op, instruction.operands
        if op == "store" and isinstance(operands[0], Place):
            raise chosen[operands[0]].misuse()
        place, root = next(iter(chosen.items()))
        if op == "llvm.spv.resource.getdimensions.x" and isinstance(root, BufferRoot):
            return root.length(b, place)
        if not all(each.is_flat for each in chosen.values()):
            if op == "load":
                return root.load(b, place, instruction.type)
            if op == "store":
                root.store(b, place, operands[0])
                return DROP
            if op in ("llvm.memcpy", "llvm.memmove", "llvm.memset"):
                return _expand_block_operation(b, instruction)
            if not op.startswith(("Op", "glsl.")):
                raise root.misuse()
        real = instruction.like(instruction.type, [_real(b, operand, instruction, chosen) for operand in operands])
        real.name = instruction.name
        return with_image_types(b, real)

    def _sweep_variables(self) -> None:
        """The globals that held handles hold numbers now, or are not needed."""
        functions = self.module.definitions()
        instructions = [each for function in functions for block in function.blocks for each in block.instructions]
        mentioned = {operand for instruction in instructions for operand in instruction.operands}
        for name, variable in list(self.module.variables.items()):
            if variable.type.element is not VOID or not variable.content.traits & HAS_HANDLE:
                continue
            if variable not in mentioned:
                del self.module.variables[name]
            else:
                variable.content = without_handles(variable.content)
                if variable.initializer is not None:
                    variable.initializer = _retyped(variable.initializer, variable.content)


def _fields(b: Builder, value: Value) -> list[Value]:
    if isinstance(value, Place):
        return [value.tag, value.element, value.texel, value.offset.value(b)]
    if isinstance(value, Undef):
        return [Undef(I32)] * _FIELD_COUNT
    raise Unsupported(
        "a pointer may point either into a resource or interface variable, or elsewhere",
        "choose between the loaded values instead",
    )


def _fill_phis(function: Function, phi: Instruction, fields: list[Instruction]) -> None:
    for value, source in zip(phi.operands, fields[0].blocks, strict=True):
        b = Builder(function, Block())
        try:
            for field, incoming in zip(fields, _fields(b, resolve(value)), strict=True):
                field.operands.append(incoming)
        except Unsupported as error:
            error.locate(phi, function)
            raise
        source.instructions[-1:-1] = b.block.instructions


def _retyped(value: Value, type: Type) -> Value:
    if value.type is type:
        return value
    if isinstance(value, Aggregate):
        return Aggregate(type, [_retyped(member, type.member(index)) for index, member in enumerate(value.elements)])
    return zero(type)


def _real(b: Builder, value: Value, user: Instruction, chosen: dict[Place, Root]) -> Value:
    if isinstance(value, Place):
        return chosen[value].operand(b, value, user)
    if not isinstance(value, _Combined):
        return value
    image, sampler = _places(value.parts)
    image_root, sampler_root = chosen[image], chosen[sampler]
    assert isinstance(image_root, HandleRoot)
    return image_root.sampled(b, image, sampler_root, sampler, user)


def _element_offset(b: Builder, offset: Offset, instruction: Instruction) -> Offset:
    constant, terms = decompose(b.layout, instruction)
    for index, stride in terms:
        offset = offset.indexed(b, index, stride)
    return offset.plus(constant)


def _pointer_to(b: Builder, handle: Place, instruction: Instruction) -> Value:
    """The index picks an image's texel, an element of a structured buffer, or a member of a constant buffer."""
    place = handle.moved(instruction.type, Offset())
    if len(instruction.operands) == 1:
        return place
    index = instruction.operands[1]
    if handle.type.name != "spirv.VulkanBuffer":
        if not is_linear(handle.type):
            raise Unsupported(f"one index picks no texel of {handle.type}", "call __spirv_ImageRead or _ImageWrite")
        place.texel = low_word(b, index)
        return place
    content = handle.type.fields[0]
    if content.kind == "struct":
        member = known_bits(index)
        if member is None or member >= content.count:
            raise Unsupported("the index names no member of the buffer", "pass a constant within its struct")
        place.offset = Offset(b.layout.offset(content, member))
    else:
        place.offset = Offset().indexed(b, index, b.layout.size(content.element))
    return place


def _expand_block_operation(b: Builder, instruction: Instruction) -> Value:
    """As loads and stores, which come back to the tracer."""
    destination, source, length = instruction.operands[:3]
    unit = integer(8 * known_alignment(length, 4))
    count = b.lshr(low_word(b, length), (unit.bits // 8).bit_length() - 1)
    if instruction.op == "llvm.memset":
        fill_units(b, destination, repeat_byte(b, source, unit), count)
    elif instruction.op == "llvm.memmove" and isinstance(destination, Place) and isinstance(source, Place):
        backward = b.compare("ugt", destination.offset.value(b), source.offset.value(b))
        copy_units(b, unit, destination, source, count, backward=backward)
    else:
        copy_units(b, unit, destination, source, count)
    return DROP
