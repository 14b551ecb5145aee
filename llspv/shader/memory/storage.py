"""The kinds of memory, each declared as a flat array of units so that no layout rule can differ from LLVM's."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Constant, Scalar, Undef, i32
from ...ir.datalayout import DataLayout
from ...ir.scopes import DEVICE
from ...ir.types import (
    F32,
    FUNCTION,
    I8,
    I16,
    I32,
    I64,
    LOCAL,
    PHYSICAL_BUFFER,
    PUSH_CONSTANT,
    RUNTIME,
    STORAGE_BUFFER,
    UNIFORM,
    VOID,
    Decoration,
    Type,
    array,
    pointer,
    struct,
    vector,
)
from ...ir.values import Block, Function, Instruction, Module, Value, Variable
from ...target import OPENGL, Target
from .access import Place, Storage, load_unit, store_unit
from .objects import MAX_ALIGNMENT
from .units import WORD, natural_unit

NON_WRITABLE: Final[Decoration] = ("NonWritable",)
ALIASED: Final[Decoration] = ("Aliased",)
COHERENT: Final[Decoration] = ("Coherent",)

_ROW: Final = vector(I32, 4)
# An access chain's indices are signed, so one index would reach only 2 GiB of bytes.
_FOUR_BYTES: Final = array(I8, WORD, (("ArrayStride", 1),))
_ZERO: Final = i32(0)
_PENDING: Final = Undef(VOID)
_NARROW_STORAGE: Final = {
    8: ("SPV_KHR_8bit_storage", "StorageBuffer8BitAccess"),
    16: ("SPV_KHR_16bit_storage", "StorageBuffer16BitAccess"),
}


def access_chain(b: Builder, space: int, pointee: Type, operands: list[Value]) -> Instruction:
    chain = Instruction("OpAccessChain", pointer(space, pointee), operands)
    chain.location = b.location
    return b.keep(chain)


def _block(member: Type, kind: str = "Block", decorations: tuple[Decoration, ...] = ()) -> Type:
    return struct((member,), decorations=((kind,),), member_decorations=((("Offset", 0), *decorations),))


class Resources:
    """The module's descriptor and push-constant variables. Kernels that declare one alike share it."""

    def __init__(self, module: Module, target: Target) -> None:
        self.module = module
        self.target = target
        # Before SPIR-V 1.3 a storage buffer is a Uniform variable of a BufferBlock.
        self.buffer_space = STORAGE_BUFFER if target.max_version >= (1, 3) else UNIFORM
        # Whether one binding may have several variables. OpenGL links only one block on each.
        self.has_views = target.api != OPENGL
        self._variables: dict[tuple[Type, str, tuple[Decoration, ...]], Variable] = {}

    def variable(self, space: int, content: Type, name: str, decorations: tuple[Decoration, ...]) -> Variable:
        key = (pointer(space, content), name, decorations)
        found = self._variables.get(key)
        if found is None:
            found = self._variables[key] = Variable(key[0], name, content)
            found.decorations = decorations
            self.add(found)
        return found

    def add(self, variable: Variable) -> Variable:
        """Its name is only for debugging, so it may be empty or another's."""
        self.module.variables[f"llspv.memory.{len(self.module.variables)}"] = variable
        return variable

    def allows(self, unit: Type) -> bool:
        """Whether a storage buffer may have elements of that type."""
        if unit.bits >= 32:
            return unit.scalar is not I64 or "shaderInt64" not in self.target.lacks
        return self.buffer_space == STORAGE_BUFFER and self.target.allows(_NARROW_STORAGE[unit.bits][0])

    def require(self, unit: Type) -> None:
        if unit.bits < 32:
            self.module.capabilities.add(_NARROW_STORAGE[unit.bits][1])


class Descriptor:
    """One descriptor, or an array of `count`, as its variables are declared and indexed."""

    def __init__(self, name: str, decorations: list[Decoration], count: int = 1) -> None:
        self.name = name
        self.decorations = decorations
        self.count = count
        # Of an array: how the capabilities for indexing it start, and whether invocations may index it differently.
        self.family = ""
        self.non_uniform = False

    def declare(self, resources: Resources, space: int, content: Type, decorations: list[Decoration]) -> Variable:
        if self.count == RUNTIME:
            resources.module.capabilities.add("RuntimeDescriptorArray")
        whole = content if self.count == 1 else array(content, self.count)
        return resources.variable(space, whole, self.name, tuple(dict.fromkeys(decorations)))

    def chain(self, b: Builder, space: int, pointee: Type, place: Place, path: list[Value]) -> Instruction:
        """`path` is the variable, then the indices within one descriptor."""
        if self.count == 1:
            return access_chain(b, space, pointee, path)
        element = place.coordinates[0]
        chain = access_chain(b, space, pointee, [path[0], element, *path[1:]])
        if not isinstance(element, Constant):
            b.module.capabilities.add(f"{self.family}ArrayDynamicIndexing")
            if self.non_uniform:
                b.module.capabilities.add(f"{self.family}ArrayNonUniformIndexing")
                chain.decorations = (("NonUniform",),)
        return chain


class ArrayStorage(Storage):
    """A Function, Private or Workgroup variable: one unit, an array of them, or an array of such arrays."""

    def __init__(self, variable: Value, unit: Type, size: int) -> None:
        super().__init__()
        self.has_atomics = variable.type.space == LOCAL
        self.smallest_unit = size
        self.only_unit = unit
        self.variable = variable

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        if self.variable.type.element is unit:
            return self.variable
        index, row = place.index(b, self.smallest_unit, number), self.variable.type.element.element
        indices = [index] if row is unit else [b.binary(op, index, row.count) for op in ("udiv", "urem")]
        return access_chain(b, self.variable.type.space, unit, [self.variable, *indices])


def array_of(layout: DataLayout, unit: Type, size: int) -> Type:
    count = -(-size // layout.size(unit))
    return array(unit, count) if count > 1 else unit


class BufferStorage(Storage):
    """A storage buffer: one variable on the same binding for each unit that is used."""

    def __init__(self, resources: Resources, descriptor: Descriptor) -> None:
        super().__init__()
        self.resources = resources
        self.descriptor = descriptor
        # The unit that serves all accesses of one size.
        self.units: dict[int, Type] = {}
        # For each unit, the instructions whose first operand is to be its variable.
        self._users: dict[Type, list[Instruction]] = {}

    def unit(self, type: Type, alignment: int) -> Type:
        if self.only_unit is not VOID:
            return self.only_unit
        layout = self.resources.module.layout
        unit = natural_unit(layout, type, alignment)
        if not self.resources.allows(unit):
            return I32
        if unit is F32 and NON_WRITABLE in self.descriptor.decorations:
            # With no store to order, a second variable costs nothing, and spares each load a cast.
            return unit
        shared = self.units.setdefault(layout.store_size(unit), unit)
        return shared if shared.is_vector == unit.is_vector else unit

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        if unit is I8:
            byte = place.plus(number)
            indices = [byte.index(b, WORD), byte.indexer.remainder(b, byte.offset, WORD)]
        else:
            indices = [place.index(b, b.layout.size(unit), number)]
        chain = self.descriptor.chain(b, self.resources.buffer_space, unit, place, [_PENDING, _ZERO, *indices])
        self._users.setdefault(unit, []).append(chain)
        return chain

    def length(self, b: Builder, place: Place, stride: int) -> Value:
        """How many elements of `stride` bytes the host bound."""
        known = [unit for unit in self.units.values() if stride % b.layout.size(unit) == 0 and unit is not I8]
        unit = self.unit(known[0] if known else I16 if stride % WORD == 2 else I32, MAX_ALIGNMENT)
        block = self.descriptor.chain(b, self.resources.buffer_space, self._block(unit), place, [_PENDING])
        self._users.setdefault(unit, []).append(block)
        count, size = b.spirv("OpArrayLength", I32, block, 0), b.layout.size(unit)
        return count if size == stride else b.binary("udiv", b.mul(count, size), stride)

    def _on_member(self) -> tuple[Decoration, ...]:
        """NVIDIA's driver applies a variable's NonWritable to every variable of its type, so it goes in the type."""
        wanted = (NON_WRITABLE, COHERENT) if self.resources.target.works_round("non-writable") else ()
        return tuple([each for each in wanted if each in self.descriptor.decorations])

    def _block(self, unit: Type) -> Type:
        element = _FOUR_BYTES if unit is I8 else unit
        elements = array(element, RUNTIME, (("ArrayStride", self.resources.module.layout.size(element)),))
        kind = "Block" if self.resources.buffer_space == STORAGE_BUFFER else "BufferBlock"
        return _block(elements, kind, self._on_member())

    def declare(self) -> None:
        """Make the variables, once every access is known."""
        resources, descriptor = self.resources, self.descriptor
        decorations = [each for each in descriptor.decorations if each not in self._on_member()]
        if len(self._users) > 1 and NON_WRITABLE not in descriptor.decorations:
            decorations.append(ALIASED)
        for unit, users in self._users.items():
            resources.require(unit)
            variable = descriptor.declare(resources, resources.buffer_space, self._block(unit), decorations)
            for user in users:
                user.operands[0] = variable


class PushStorage(Storage):
    """Push constants. Each word is a member of its own, since HLSL has no packing for an array of them."""

    def __init__(self, resources: Resources, name: str, size: int) -> None:
        super().__init__()
        self.only_unit = I32
        offsets = range(0, max(size, WORD), WORD)
        members: list[tuple[Decoration, ...]] = [(("Offset", offset),) for offset in offsets]
        block = struct((I32,) * len(offsets), decorations=(("Block",),), member_decorations=tuple(members))
        self.variable = resources.variable(PUSH_CONSTANT, block, name, ())
        self._copies: dict[Function, Value] = {}

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        index = place.index(b, WORD, number)
        if isinstance(index, Scalar):
            # An access past the end may stand in code that never runs.
            return self._word(b, min(index.bits, self.variable.content.count - 1))
        if b.function not in self._copies:
            self._copies[b.function] = self._copy(b.function)
        return access_chain(b, FUNCTION, I32, [self._copies[b.function], index])

    def _word(self, b: Builder, index: int) -> Value:
        return access_chain(b, PUSH_CONSTANT, I32, [self.variable, i32(index)])

    def _copy(self, function: Function) -> Value:
        """An array to index at run time, which the function fills as it starts."""
        b, words = Builder(function, Block()), array(I32, self.variable.content.count)
        copy = b.keep(Instruction("alloca", pointer(FUNCTION, words), []))
        store_unit(b, b.construct(words, [load_unit(b, self._word(b, index)) for index in range(words.count)]), copy)
        function.blocks[0].instructions[:0] = b.block.instructions
        return copy


class UniformStorage(Storage):
    """A uniform block. Its arrays must have a stride of 16, so it is rows of four words."""

    def __init__(self, resources: Resources, descriptor: Descriptor, size: int) -> None:
        super().__init__()
        rows = array(_ROW, max(-(-size // 16), 1), (("ArrayStride", 16),))
        self.descriptor = descriptor
        self.variable = descriptor.declare(resources, UNIFORM, _block(rows), descriptor.decorations)

    def unit(self, type: Type, alignment: int) -> Type:
        return _ROW if alignment >= 16 and type.bits * type.count == 128 else I32

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        row, rest = place.indexer.divide(b, place.offset.plus(number * WORD), 16)
        lane = [] if unit is _ROW else [place.indexer.in_units(b, rest, WORD)]
        return self.descriptor.chain(b, UNIFORM, unit, place, [self.variable, _ZERO, row, *lane])


class DeviceStorage(Storage):
    """All memory that has a device address."""

    def __init__(self, resources: Resources, coherent: bool) -> None:
        super().__init__()
        self.resources = resources
        self.coherent = coherent
        self.scope = DEVICE

    def unit(self, type: Type, alignment: int) -> Type:
        unit = natural_unit(self.resources.module.layout, type, alignment)
        return unit if self.resources.allows(unit) else I32

    def pointer_to(self, b: Builder, place: Place, unit: Type, number: int = 0) -> Value:
        assert place.base is not None
        self.resources.require(unit)
        address = b.add(place.base, place.offset.constant + number * b.layout.size(unit))
        if not self.coherent:
            return b.cast("inttoptr", address, pointer(PHYSICAL_BUFFER, unit))
        # Without a variable, only a block's member can be Coherent.
        block = b.cast("inttoptr", address, pointer(PHYSICAL_BUFFER, _block(unit, decorations=(COHERENT,))))
        return access_chain(b, PHYSICAL_BUFFER, unit, [block, _ZERO])
