"""The SPIR-V variables behind the objects: flat arrays of units, so that no layout rule can differ from LLVM's."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Undef, i32
from ...ir.datalayout import DataLayout
from ...ir.types import (
    F32,
    I32,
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
from ...ir.values import Instruction, Module, Value, Variable
from ...target import OPENGL, Target
from .objects import MAX_ALIGNMENT
from .units import WORD, natural_unit

DEVICE_SCOPE: Final = 1
WORKGROUP_SCOPE: Final = 2
_ROW: Final = vector(I32, 4)
_ZERO: Final = i32(0)
_PENDING: Final = Undef(VOID)
# NVIDIA's driver applies a variable's NonWritable to every variable of its type, so these go in the type.
_MEMBER_DECORATIONS: Final = (("NonWritable",), ("Coherent",))
_NARROW_STORAGE: Final = {
    8: ("SPV_KHR_8bit_storage", "StorageBuffer8BitAccess"),
    16: ("SPV_KHR_16bit_storage", "StorageBuffer16BitAccess"),
}


def _chain(b: Builder, space: int, unit: Type, operands: list[Value]) -> Instruction:
    chain = Instruction("OpAccessChain", pointer(space, unit), operands)
    chain.location = b.location
    return b.keep(chain)


def _block(member: Type, kind: str = "Block", decorations: tuple[Decoration, ...] = ()) -> Type:
    return struct((member,), decorations=((kind,),), member_decorations=((("Offset", 0), *decorations),))


class Storage:
    def __init__(self) -> None:
        # The scope of the invocations that may write it at the same time; 0 if there are none.
        self.scope = 0
        self.has_atomics = True
        self.max_alignment = MAX_ALIGNMENT
        # The bytes of the smallest unit that its accesses are expected to use.
        self.smallest_unit = WORD
        # The unit of all accesses, where the memory cannot be declared once for each; else void.
        self.only_unit = VOID

    def unit(self, type: Type, alignment: int) -> Type:
        """The unit through which to access a scalar or vector."""
        raise NotImplementedError

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        """A pointer to unit number `index`."""
        raise NotImplementedError


class ArrayStorage(Storage):
    """A Function, Private or Workgroup variable: an array of one unit, or a single one."""

    def __init__(self, variable: Value, unit: Type, size: int) -> None:
        super().__init__()
        self.has_atomics = variable.type.space == LOCAL
        self.smallest_unit = size
        self.variable = variable
        self.only_unit = unit

    def unit(self, type: Type, alignment: int) -> Type:
        return self.only_unit

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        if self.variable.type.element is unit:
            return self.variable
        return _chain(b, self.variable.type.space, unit, [self.variable, index])


def array_of(layout: DataLayout, unit: Type, size: int) -> Type:
    count = -(-size // layout.size(unit))
    return array(unit, count) if count > 1 else unit


class Resources:
    """The module's descriptor and push-constant variables. Kernels that declare one alike share it."""

    def __init__(self, module: Module, target: Target) -> None:
        self.module = module
        # Before SPIR-V 1.3 a storage buffer is a Uniform variable of a BufferBlock.
        self.buffer_space = STORAGE_BUFFER if target.max_version >= (1, 3) else UNIFORM
        # OpenGL links only one block on each binding.
        self.has_views = target.api != OPENGL
        self._target = target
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
            return True
        return self.buffer_space == STORAGE_BUFFER and self._target.allows(_NARROW_STORAGE[unit.bits][0])

    def require(self, unit: Type) -> None:
        if unit.bits < 32:
            self.module.capabilities.add(_NARROW_STORAGE[unit.bits][1])


class BufferStorage(Storage):
    """A storage buffer: one variable on the same binding for each unit that is used."""

    def __init__(self, resources: Resources, name: str, decorations: list[Decoration]) -> None:
        super().__init__()
        self.resources = resources
        self.name = name
        self.decorations = decorations
        # No unit is narrower than a word, so that reading it needs no optional feature.
        self.words_only = False
        # The unit that serves all accesses of one size.
        self.units: dict[int, Type] = {}
        self._chains: dict[Type, list[Instruction]] = {}

    def unit(self, type: Type, alignment: int) -> Type:
        if self.only_unit is not VOID:
            return self.only_unit
        layout = self.resources.module.layout
        unit = natural_unit(layout, type, alignment)
        if unit.bits < 32 and (self.words_only or not self.resources.allows(unit)):
            return I32
        if unit is F32 and not self.words_only and ("NonWritable",) in self.decorations:
            # With no store to order, a second variable costs nothing, and spares each load a cast.
            return unit
        shared = self.units.setdefault(layout.store_size(unit), unit)
        return shared if shared.is_vector == unit.is_vector else unit

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        chain = _chain(b, self.resources.buffer_space, unit, [_PENDING, _ZERO, index])
        self._chains.setdefault(unit, []).append(chain)
        return chain

    def declare(self) -> None:
        """Make the variables, once every access is known."""
        resources = self.resources
        access = tuple([each for each in dict.fromkeys(self.decorations) if each in _MEMBER_DECORATIONS])
        decorations = [each for each in self.decorations if each not in access]
        if len(self._chains) > 1 and ("NonWritable",) not in access:
            decorations.append(("Aliased",))
        for unit, chains in self._chains.items():
            resources.require(unit)
            elements = array(unit, RUNTIME, (("ArrayStride", resources.module.layout.size(unit)),))
            block = _block(elements, "Block" if resources.buffer_space == STORAGE_BUFFER else "BufferBlock", access)
            variable = resources.variable(resources.buffer_space, block, self.name, tuple(dict.fromkeys(decorations)))
            for chain in chains:
                chain.operands[0] = variable


class PushStorage(Storage):
    """Push constants, as words."""

    def __init__(self, resources: Resources, name: str, size: int) -> None:
        super().__init__()
        words = array(I32, max(-(-size // WORD), 1), (("ArrayStride", WORD),))
        self.variable = resources.variable(PUSH_CONSTANT, _block(words), name, ())

    def unit(self, type: Type, alignment: int) -> Type:
        return I32

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        return _chain(b, PUSH_CONSTANT, I32, [self.variable, _ZERO, index])

    def load_all(self, b: Builder) -> Value:
        words = self.variable.content.fields[0]
        return b.keep(Instruction("load", words, [_chain(b, PUSH_CONSTANT, words, [self.variable, _ZERO])]))


class UniformStorage(Storage):
    """A uniform block. Its arrays must have a stride of 16, so it is rows of four words."""

    def __init__(self, resources: Resources, name: str, size: int, decorations: tuple[Decoration, ...]) -> None:
        super().__init__()
        rows = array(_ROW, max(-(-size // 16), 1), (("ArrayStride", 16),))
        self.variable = resources.variable(UNIFORM, _block(rows), name, decorations)

    def unit(self, type: Type, alignment: int) -> Type:
        return _ROW if alignment >= 16 and type.bits * type.count == 128 else I32

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        indices = [index] if unit is _ROW else [b.lshr(index, 2), b.and_(index, 3)]
        return _chain(b, UNIFORM, unit, [self.variable, _ZERO, *indices])


class DeviceStorage(Storage):
    """All memory that has a device address. An `index` is that address."""

    def __init__(self, resources: Resources, coherent: bool) -> None:
        super().__init__()
        self.resources = resources
        self.coherent = coherent
        self.scope = DEVICE_SCOPE

    def unit(self, type: Type, alignment: int) -> Type:
        unit = natural_unit(self.resources.module.layout, type, alignment)
        return unit if self.resources.allows(unit) else I32

    def element(self, b: Builder, unit: Type, index: Value) -> Value:
        self.resources.require(unit)
        if not self.coherent:
            return b.cast("inttoptr", index, pointer(PHYSICAL_BUFFER, unit))
        # Without a variable, only a block's member can be Coherent.
        block = b.cast("inttoptr", index, pointer(PHYSICAL_BUFFER, _block(unit, decorations=(("Coherent",),))))
        return _chain(b, PHYSICAL_BUFFER, unit, [block, _ZERO])
