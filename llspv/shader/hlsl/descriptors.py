"""The roots that a host binds: buffers, images and samplers, and arrays of each."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.images import DIM, DIM_BUFFER, FORMAT, SAMPLED
from ...ir.types import CONSTANT, PUSH_CONSTANT, STORAGE_BUFFER, UNIFORM, Decoration, Type
from ...layout import Resource
from ...target import Target
from ..memory.access import NoStorage
from ..memory.declarations import Declarations
from ..memory.storage import COHERENT, Descriptor, PushStorage, UniformStorage
from .images import HandleStorage
from .roots import Root
from .textures import STORAGE, SUBPASS, coordinate_count, image_type, sampled_type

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


class Binding:
    """`count` is 1, an array's length, or RUNTIME. `number` is negative until an implicit binding gets one."""

    def __init__(self, descriptor_set: int, number: int, count: int) -> None:
        self.descriptor_set = descriptor_set
        self.number = number
        self.count = count
        self.decorations: tuple[Decoration, ...] = ()
        # Whether an index may differ between invocations.
        self.non_uniform = False
        # Whether invocations may pass data through it.
        self.coherent = False


class ResourceRoot(Root):
    """`category` is its kind in the layout file."""

    def __init__(self, name: str, type: Type, category: str, binding: Binding, target: Target) -> None:
        super().__init__(name, type)
        self.category = category
        self.binding = binding
        self.target = target
        self.is_array = binding.count != 1
        self.coordinate_count = int(self.is_array)
        self.is_writable = False
        # OpenGL's samplers are part of their textures.
        self.has_descriptor = category != "sampler" or target.separate_samplers

    def describe(self) -> Resource:
        described: Resource = {"name": self.name, "kind": self.category}
        if self.category != "push_constants":
            described["set"], described["binding"] = self.binding.descriptor_set, self.binding.number
            described["count"] = max(self.binding.count, 0)
        return described

    def descriptor(self) -> Descriptor:
        binding = self.binding
        if binding.descriptor_set and not self.target.descriptor_sets:
            raise Unsupported(f"OpenGL has no descriptor sets, but '{self.name}' names one", "put it in set 0")
        place: list[Decoration] = [("DescriptorSet", binding.descriptor_set), ("Binding", binding.number)]
        descriptor = Descriptor(self.name, [*place, *binding.decorations], binding.count)
        descriptor.family, descriptor.non_uniform = _INDEXING[self.category], binding.non_uniform
        return descriptor


class BufferRoot(ResourceRoot):
    def __init__(self, name: str, type: Type, binding: Binding, target: Target, space: int, size: int) -> None:
        """`size` is that of an element if the buffer is an array of unknown length, and else of the whole."""
        super().__init__(name, type, _BUFFER_KINDS[space], binding, target)
        self.size = size
        # Of a cbuffer: where each member starts.
        self.members: dict[str, int] = {}
        self.is_writable = space == STORAGE_BUFFER and type.numbers[1:] != (0,)

    def describe(self) -> Resource:
        described = super().describe()
        described["size"] = self.size
        if self.category == "buffer":
            described["access"] = self.access
        if self.members:
            described["members"] = self.members
        return described

    def declare(self, declarations: Declarations, coherent: bool) -> None:
        if self.category == "buffer":
            declarations.buffer(self, self.descriptor(), coherent and self.written)
            return
        self.refuse_writes("constant buffer")
        if self.category == "uniform_buffer":
            declarations.places[self] = (UniformStorage(declarations.resources, self.descriptor(), self.size), 0)
        elif self.target.push_constants:
            declarations.places[self] = (PushStorage(declarations.resources, self.name, self.size), 0)
        else:
            raise Unsupported(f"OpenGL has no push constants, such as '{self.name}'", "use a cbuffer")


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


class HandleRoot(ResourceRoot):
    """An image or a sampler. OpenGL has no samplers apart from textures, so there a texture is a sampled image."""

    def __init__(self, name: str, type: Type, binding: Binding, target: Target) -> None:
        declared = image_type(type)
        fused = not target.separate_samplers and declared.numbers[SAMPLED : SAMPLED + 1] == (1,)
        self.stored = sampled_type(declared) if fused else declared
        super().__init__(name, type, _handle_kind(self.stored), binding, target)
        self.is_writable = self.category.startswith("storage")
        self.coordinate_count = 1 + coordinate_count(type)

    def declare(self, declarations: Declarations, coherent: bool) -> None:
        if not self.has_descriptor:
            declarations.places[self] = (NoStorage(), 0)
            return
        descriptor = self.descriptor()
        if self.is_writable and self.binding.coherent:
            descriptor.decorations.append(COHERENT)
        variable = descriptor.declare(declarations.resources, CONSTANT, self.stored, descriptor.decorations)
        declarations.places[self] = (HandleStorage(descriptor, variable, self.type, self.stored), 0)
