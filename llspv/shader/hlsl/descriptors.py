"""The roots that a host binds: buffers, images and samplers, and arrays of each."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Constant, i32
from ...ir.images import DIM, DIM_BUFFER, FORMAT, SAMPLED
from ...ir.types import (
    CONSTANT,
    HAS_HANDLE,
    I8,
    I16,
    I32,
    IMAGE_TEXEL,
    PUSH_CONSTANT,
    RUNTIME,
    STORAGE_BUFFER,
    UNIFORM,
    VOID,
    Decoration,
    Type,
    array,
    handle,
    pointer,
    struct,
    vector,
)
from ...ir.values import Instruction, Module, Value, Variable
from ...layout import Resource
from ...spirv import grammar
from ...target import Target
from .places import Place, Root
from .textures import STORAGE, SUBPASS, image_type, texel_type, with_image_types
from .typed import TypedMemory

# A handle in memory is its root's number and its place in the root's array.
STORED_HANDLE: Final = vector(I32, 2)
_BUFFER_KINDS: Final = {STORAGE_BUFFER: "buffer", UNIFORM: "uniform_buffer", PUSH_CONSTANT: "push_constants"}
# How the capabilities for indexing an array of each kind start.
_INDEXING: Final = {
    "buffer": "StorageBuffer",
    "uniform_buffer": "UniformBuffer",
    "sampler": "SampledImage",
    "sampled_image": "SampledImage",
    "combined_image_sampler": "SampledImage",
    "storage_image": "StorageImage",
    "uniform_texel_buffer": "UniformTexelBuffer",
    "storage_texel_buffer": "StorageTexelBuffer",
    "input_attachment": "InputAttachment",
}
_NON_UNIFORM: Final[tuple[Decoration, ...]] = (("NonUniform",),)


def is_padding(type: Type) -> bool:
    return type.name == "spirv.Padding"


def without_handles(type: Type) -> Type:
    """The same layout, with numbers in place of handles and padding."""
    if not type.traits & HAS_HANDLE:
        return type
    if type.kind == "array":
        return array(without_handles(type.element), type.count)
    if type.kind == "struct":
        return struct(tuple([without_handles(field) for field in type.fields]), type.packed)
    return array(I8, type.numbers[0]) if is_padding(type) else STORED_HANDLE


class Binding:
    """`count` is 1, an array's length, or RUNTIME. `number` is negative until an implicit binding gets one."""

    def __init__(self, descriptor_set: int, number: int, count: int) -> None:
        self.descriptor_set = descriptor_set
        self.number = number
        self.count = count
        self.is_used = False
        self.decorations: tuple[Decoration, ...] = ()
        # Whether an index may differ between invocations.
        self.non_uniform = False
        # Whether invocations may pass data through it.
        self.coherent = False


class Descriptor(Root):
    """Its variables are made on first use, so that an unused resource costs nothing."""

    def __init__(self, name: str, type: Type, kind: str, binding: Binding, target: Target) -> None:
        super().__init__(name, type)
        self.kind = kind
        self.binding = binding
        self.target = target
        self.is_array = binding.count != 1
        self.is_writable = False
        self._variables: dict[Type, Variable] = {}

    def describe(self) -> Resource:
        described: Resource = {"name": self.name, "kind": self.kind}
        if self.kind != "push_constants":
            described["set"], described["binding"] = self.binding.descriptor_set, self.binding.number
            described["count"] = max(self.binding.count, 0)
        return described

    def bind(self) -> None:
        """Once the binding has its number. The pointer lowering adds what a flat buffer needs besides."""
        for variable in self._variables.values():
            variable.decorations = self._decorations(variable.type.element is not VOID)

    def _variable(self, module: Module, space: int, content: Type, typed: bool) -> Variable:
        if content not in self._variables:
            whole = array(content, self.binding.count) if self.is_array else content
            variable = Variable(pointer(space, whole if typed else VOID), self.name, whole)
            self.binding.is_used = True
            self._variables[content] = module.add_variable(variable)
            if self.binding.count == RUNTIME:
                module.capabilities.add("RuntimeDescriptorArray")
        return self._variables[content]

    def _decorations(self, typed: bool) -> tuple[Decoration, ...]:
        if self.kind == "push_constants":
            if not self.target.push_constants:
                raise Unsupported(f"OpenGL has no push constants, such as '{self.name}'", "use a cbuffer")
            return ()
        if self.binding.descriptor_set and not self.target.descriptor_sets:
            raise Unsupported(f"OpenGL has no descriptor sets, but '{self.name}' names one", "put it in set 0")
        place = (("DescriptorSet", self.binding.descriptor_set), ("Binding", self.binding.number))
        if typed and self.is_writable and self.binding.coherent:
            return (*place, *self.binding.decorations, ("Coherent",))
        return (*place, *self.binding.decorations)

    def _path(self, b: Builder, place: Place) -> list[Value]:
        if not self.is_array:
            return []
        if not isinstance(place.element, Constant):
            b.module.capabilities.add(f"{_INDEXING[self.kind]}ArrayDynamicIndexing")
        if self._is_non_uniform(place):
            b.module.capabilities.add(f"{_INDEXING[self.kind]}ArrayNonUniformIndexing")
        return [place.element]

    def _is_non_uniform(self, place: Place) -> bool:
        return self.is_array and self.binding.non_uniform and not isinstance(place.element, Constant)


class BufferRoot(Descriptor):
    """One buffer is left to the pointer lowering as flat memory. An array of them is accessed as words."""

    def __init__(
        self, name: str, type: Type, binding: Binding, target: Target, space: int, content: Type, size: int
    ) -> None:
        """`size` is that of an element if `content` is an array of unknown length, and else of the whole."""
        super().__init__(name, type, _BUFFER_KINDS[space], binding, target)
        self.space = space
        self.content = without_handles(content)
        self.size = size
        # Of a cbuffer: where each member starts.
        self.members: dict[str, int] = {}
        self.is_flat = not self.is_array
        self.is_writable = space == STORAGE_BUFFER and type.numbers[1:] != (0,)

    def describe(self) -> Resource:
        described = super().describe()
        described["size"] = self.size
        if self.members:
            described["members"] = self.members
        return described

    def resize(self, size: int) -> None:
        self.size, self.content = size, array(I8, size)

    def operand(self, b: Builder, place: Place, user: Instruction) -> Value:
        if not place.type.is_pointer:
            raise self.misuse()
        if self.is_array:
            return self._memory(b, place).address(place.offset, user.source)
        return self._flat_address(b, place)

    def load(self, b: Builder, place: Place, type: Type) -> Value:
        if self.is_flat:
            return b.load(type, self._flat_address(b, place), b.layout.align(type.scalar))
        return self._memory(b, place).load(place.offset, type)

    def store(self, b: Builder, place: Place, value: Value) -> None:
        self._memory(b, place).store(place.offset, value)

    def length(self, b: Builder, place: Place) -> Value:
        """In elements, through a view that is only measured. A byte-address buffer holds whole words."""
        stride = self.size if self.size % 2 == 0 else 4
        view = self._view(b, place, I32 if stride % 4 == 0 else I16, RUNTIME, stride)
        count = b.spirv("OpArrayLength", I32, view.whole(), 0)
        return count if stride == self.size else b.binary("udiv", b.mul(count, stride), self.size)

    def _flat_address(self, b: Builder, place: Place) -> Value:
        address: Value = self._variable(b.module, self.space, self.content, typed=False)
        for index, stride in place.offset.terms:
            address = b.element_pointer(array(I8, stride), address, index)
        return b.byte_pointer(address, i32(place.offset.constant))

    def _memory(self, b: Builder, place: Place) -> TypedMemory:
        if self.space == UNIFORM:
            return self._view(b, place, vector(I32, 4), -(-self.size // 16), 16)
        return self._view(b, place, I32, RUNTIME, 4)

    def _view(self, b: Builder, place: Place, element: Type, count: int, stride: int) -> TypedMemory:
        # Before SPIR-V 1.3 a storage buffer is a Uniform variable of a BufferBlock.
        space = self.space if self.target.max_version >= (1, 3) else UNIFORM
        decoration = "Block" if space == self.space else "BufferBlock"
        member = array(element, count, (("ArrayStride", stride),))
        # On the member: NVIDIA's driver applies a variable's NonWritable to every variable of its type.
        access: tuple[Decoration, ...] = (("NonWritable",),) if self.kind == "buffer" and not self.is_writable else ()
        block = struct((member,), decorations=((decoration,),), member_decorations=((("Offset", 0), *access),))
        variable = self._variable(b.module, space, block, typed=True)
        return TypedMemory(b, variable, block, self._path(b, place), self._is_non_uniform(place))


def _handle_kind(type: Type) -> str:
    if type.name == "spirv.Sampler":
        return "sampler"
    if type.name not in ("spirv.Image", "spirv.SampledImage") or len(type.numbers) <= FORMAT:
        raise Unsupported(f"{type} is no resource of a shader", "bind a buffer, an image or a sampler")
    if type.numbers[DIM] == SUBPASS:
        return "input_attachment"
    storage = type.numbers[SAMPLED] == STORAGE
    if type.numbers[DIM] == DIM_BUFFER:
        return "storage_texel_buffer" if storage else "uniform_texel_buffer"
    if type.name == "spirv.SampledImage":
        return "combined_image_sampler"
    return "storage_image" if storage else "sampled_image"


class HandleRoot(Descriptor):
    """An image or a sampler. OpenGL has no samplers apart from textures, so there a texture is a sampled image."""

    def __init__(self, name: str, type: Type, binding: Binding, target: Target) -> None:
        self.declared = image_type(type) if type.fields else type
        fused = not target.separate_samplers and self.declared.numbers[SAMPLED : SAMPLED + 1] == (1,)
        self.stored = (
            handle("spirv.SampledImage", self.declared.fields, self.declared.numbers) if fused else self.declared
        )
        super().__init__(name, type, _handle_kind(self.stored), binding, target)
        self.is_writable = self.kind.startswith("storage")
        self._sampler: Root | None = None

    def operand(self, b: Builder, place: Place, user: Instruction) -> Value:
        if not place.type.is_pointer:
            return self._handle(b, place)
        if not user.op.startswith("OpAtomic") or place.offset.constant:
            raise self.misuse()
        texel = pointer(IMAGE_TEXEL, self.declared.fields[0])
        return self._mark(place, b.spirv("OpImageTexelPointer", texel, self._address(b, place), place.texel, i32(0)))

    def sampled(self, b: Builder, place: Place, sampler: Root, sampler_place: Place, user: Instruction) -> Value:
        if self.stored is not self.declared:
            if self._sampler not in (None, sampler):
                raise Unsupported(f"'{self.name}' has two samplers, but an OpenGL texture has one", "bind it twice")
            self._sampler = sampler
            return self._load(b, place)
        parts = [self._handle(b, place), sampler.operand(b, sampler_place, user)]
        combined = Instruction(
            "OpSampledImage", handle("spirv.SampledImage", self.stored.fields, self.stored.numbers), parts
        )
        combined.decorations = parts[0].decorations or parts[1].decorations
        return b.keep(combined)

    def load(self, b: Builder, place: Place, type: Type) -> Value:
        texel, lane = self._read(b, place), texel_type(self.type).scalar
        first = self._first_lane(b, place, type)
        count = type.bits * type.count // lane.bits
        if count == 4:
            return b.bitcast(texel, type)
        parts = [b.emit("extractelement", lane, texel, b.add(first, index)) for index in range(count)]
        return b.bitcast(b.construct(vector(lane, count), parts) if count > 1 else parts[0], type)

    def store(self, b: Builder, place: Place, value: Value) -> None:
        """A store to some of a texel's channels keeps the others."""
        whole = texel_type(self.type)
        first = self._first_lane(b, place, value.type)
        count = value.type.bits * value.type.count // whole.bits
        texel = b.bitcast(value, whole.element if count == 1 else vector(whole.element, count))
        if count < self._channels():
            parts, texel = b.split(texel), self._read(b, place)
            for index, part in enumerate(parts):
                texel = b.emit("insertelement", whole, texel, part, b.add(first, index))
        with_image_types(b, Instruction("OpImageWrite", VOID, [self._handle(b, place), place.texel, texel]))

    def _channels(self) -> int:
        format = grammar.enumerant("ImageFormat", self.declared.numbers[FORMAT]).name
        return 4 if format == "Unknown" else sum([letter in "RGBA" for letter in format.removesuffix("Snorm").upper()])

    def _first_lane(self, b: Builder, place: Place, type: Type) -> Value:
        lane = texel_type(self.type).scalar
        width = type.bits * type.count
        if not 0 < width <= 4 * lane.bits or width % lane.bits:
            raise Unsupported(f"a texel of '{self.name}' is accessed as {type}", f"access its channels as {lane}")
        return place.offset.divide(b, lane.bits // 8)[0]

    def _read(self, b: Builder, place: Place) -> Value:
        op = "OpImageRead" if self.declared.numbers[SAMPLED] == STORAGE else "OpImageFetch"
        return with_image_types(b, Instruction(op, texel_type(self.type), [self._handle(b, place), place.texel]))

    def _address(self, b: Builder, place: Place) -> Value:
        if self.kind == "sampler" and not self.target.separate_samplers:
            raise self.misuse()
        variable = self._variable(b.module, CONSTANT, self.stored, typed=True)
        return TypedMemory(b, variable, self.stored, self._path(b, place), self._is_non_uniform(place)).whole()

    def _load(self, b: Builder, place: Place) -> Value:
        return self._mark(place, b.keep(Instruction("load", self.stored, [self._address(b, place)])))

    def _handle(self, b: Builder, place: Place) -> Value:
        loaded = self._load(b, place)
        return loaded if self.stored is self.declared else b.spirv("OpImage", self.declared, loaded)

    def _mark(self, place: Place, value: Value) -> Value:
        if self._is_non_uniform(place):
            value.decorations = _NON_UNIFORM
        return value
