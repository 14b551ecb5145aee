"""The layout file: what a host must know to bind a module's resources. `docs/vulkan.md` describes each key."""

from __future__ import annotations

from typing import NotRequired, TypedDict

FORMAT = 1
ARGUMENT_SET = 0
MODULE_SET = 1


class ArgumentLayout(TypedDict):
    ordinal: int
    name: str
    # buffer, address, value, local, sampled_image, storage_image, uniform_texel_buffer, storage_texel_buffer, sampler,
    # and on OpenCL pipe and queue.
    kind: str
    # As the source declares it. The name is None if the IR does not record it.
    type_name: NotRequired[str | None]
    address_space: NotRequired[str]
    access_qualifier: NotRequired[str]
    type_qualifiers: NotRequired[list[str]]
    set: NotRequired[int]
    binding: NotRequired[int]
    offset: NotRequired[int]
    size: NotRequired[int]
    # Of a value that is a scalar: int or float.
    type: NotRequired[str]
    spec_id: NotRequired[int]
    element_size: NotRequired[int]
    # Of an image: 1d, 2d, 3d, 1d_array, 2d_array, 1d_buffer, 2d_msaa or 2d_array_msaa.
    image_type: NotRequired[str]
    # Of an image whose texels the kernel accesses: float or integer.
    texels: NotRequired[str]
    # Of a buffer or an address: none, read, write or read_write.
    access: NotRequired[str]
    # Of a buffer that the kernel can tell from null: the specialisation constant that the host sets to 1 for null.
    null_spec_id: NotRequired[int]
    # Of a buffer whose addresses are compared or become numbers: the most bytes that the host may bind.
    max_size: NotRequired[int]


class KernelLayout(TypedDict):
    name: str
    required_workgroup_size: list[int] | None
    args: list[ArgumentLayout]
    # Values that the host derives from an argument: `ordinal` is that argument's, `name` says what to pass.
    implicit_args: NotRequired[list[ArgumentLayout]]
    # The bytes of local memory that the kernel's variables take, without its local arguments.
    local_memory_size: NotRequired[int]
    # The size of sub-group that the pipeline must run the kernel with.
    required_subgroup_size: NotRequired[int]


class ModuleBuffer(TypedDict):
    set: int
    binding: int
    size: int
    data: str


class LiteralSampler(TypedDict):
    set: int
    binding: int
    normalized: bool
    # none, clamp_to_edge, clamp, repeat or mirrored_repeat.
    addressing: str
    # nearest or linear.
    filter: str
    # It reads integer images, so its border colour must be an integer one.
    integer: bool


class PrintfArgument(TypedDict):
    # int, float or string.
    kind: str
    # Of a number: the bytes that one lane takes in a record.
    size: NotRequired[int]
    lanes: NotRequired[int]
    # Of a string that is the same in every record.
    text: NotRequired[str]


class PrintfCall(TypedDict):
    # None if the kernel chooses it: it is then the first of `args`.
    format: str | None
    args: list[PrintfArgument]


class PrintfLayout(TypedDict):
    # Which of `module_buffers` gets the records.
    set: int
    binding: int
    calls: list[PrintfCall]


class InterfaceVariable(TypedDict):
    name: str
    type: str
    location: NotRequired[int]
    builtin: NotRequired[str]


class Resource(TypedDict):
    name: str
    kind: str
    set: NotRequired[int]
    binding: NotRequired[int]
    count: NotRequired[int]
    size: NotRequired[int]
    # Of a buffer: read, write or read_write.
    access: NotRequired[str]
    # Of a cbuffer: the offset of each member.
    members: NotRequired[dict[str, int]]


class ShaderLayout(TypedDict):
    name: str
    stage: str
    workgroup_size: NotRequired[list[int]]
    inputs: list[InterfaceVariable]
    outputs: list[InterfaceVariable]
    resources: list[Resource]


class Layout(TypedDict):
    format: int
    target_env: str
    kernels: list[KernelLayout]
    shaders: NotRequired[list[ShaderLayout]]
    spec_constants: NotRequired[dict[str, int]]
    module_buffers: NotRequired[list[ModuleBuffer]]
    literal_samplers: NotRequired[list[LiteralSampler]]
    printf: NotRequired[PrintfLayout]
    features: NotRequired[list[str]]
    extensions: NotRequired[list[str]]
    properties: NotRequired[list[str]]
    # The features and properties that the module does without, each with the guarantee that is lost.
    lost: NotRequired[dict[str, str]]


def next_module_binding(layout: Layout) -> int:
    """The first binding of `MODULE_SET` that `layout` does not list yet."""
    return len(layout.get("module_buffers", [])) + len(layout.get("literal_samplers", []))
