"""A module on the device, and the calls of its kernels. All that is known of the module comes from its layout."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any, Final

import numpy as np
import vulkan as vk

from ..layout import ArgumentLayout, KernelLayout, Layout
from ..printf import decode
from .arguments import IMPLICIT, Array, LaunchError, Local, Sampler, Texels, check_elements, value_bytes
from .context import Context, succeed
from .pipelines import PUSH_BYTES, Bindings, Slot, shader_stage
from .ranges import Dispatch, GroupLimits, Sizes, as_tuple, split
from .resources import Buffer, Descriptor, Image, sampler_descriptor

_STAGE: Final = vk.VK_SHADER_STAGE_COMPUTE_BIT
_POINT: Final = vk.VK_PIPELINE_BIND_POINT_COMPUTE
# For each kernel. Offsets and split launches are constants of a pipeline, so there may be no end of them.
_KEPT_PIPELINES: Final = 256
_ONE_WORD: Final = np.zeros(1, np.uint32)


def _slot(place: ArgumentLayout) -> Slot:
    return Slot(place["set"], place["binding"], "buffer" if place["kind"] in ("value", "address") else place["kind"])


def _constant_bytes(value: object) -> bytes:
    if isinstance(value, (bool, np.bool_)) or not isinstance(value, np.generic):
        value = np.float32(value) if isinstance(value, float) else np.int64(value).astype(np.uint32)  # type: ignore[arg-type]
    return value.tobytes()


class _Module:
    """The shader, and the resources that all its kernels share and that last from call to call."""

    def __init__(self, context: Context, binary: bytes, layout: Layout) -> None:
        context.abilities.check(layout)
        self.context, self.layout = context, layout
        self.shader = context.create("ShaderModule", context.scope_for(self), codeSize=len(binary), pCode=binary)
        self.buffers: dict[Slot, Buffer] = {}
        for place in layout.get("module_buffers", []):
            context.abilities.check_limit("maxStorageBufferRange", place["size"], "bytes of program-scope variables")
            data = np.frombuffer(bytes.fromhex(place["data"]).ljust(place["size"], b"\0"), np.uint8)
            self.buffers[Slot(place["set"], place["binding"], "buffer")] = Buffer(context, data)
        self.descriptors = {slot: buffer.descriptor for slot, buffer in self.buffers.items()}
        for literal in layout.get("literal_samplers", []):
            sampler = Sampler(literal["normalized"], literal["addressing"], literal["filter"])
            descriptor = sampler_descriptor(context, sampler, literal["integer"])
            self.descriptors[Slot(literal["set"], literal["binding"], "sampler")] = descriptor

    def print_records(self) -> None:
        buffer = self.buffers[Slot(self.layout["printf"]["set"], self.layout["printf"]["binding"], "buffer")]
        used = _ONE_WORD.copy()
        buffer.download(used)
        if used[0]:
            records = np.empty(min(1 + int(used[0]), buffer.size // 4), np.uint32)
            buffer.download(records)
            buffer.upload(_ONE_WORD)
            sys.stdout.write(decode(self.layout, records.tobytes()))


class _Call:
    """One call's arguments, as descriptors, bytes and specialisation constants."""

    def __init__(self, module: _Module, kernel: KernelLayout, args: tuple[object, ...]) -> None:
        self.context, self.kernel = module.context, kernel
        self.descriptors: dict[Slot, Descriptor] = dict(module.descriptors)
        self.constants: dict[int, int] = {}
        self.local_bytes = kernel.get("local_memory_size", 0)
        self.values = bytearray(PUSH_BYTES)
        # The buffer that takes the values, if they do not fit the push constants.
        self._values_slot: Slot | None = None
        # The caller's arrays, each with its form as an image and its copy; and the copies that the kernel may write.
        self._copies: list[tuple[Array, object, Buffer | Image]] = []
        self.written: dict[Buffer | Image, Array] = {}
        self._kept: list[Buffer] = []

        given = [self._place(place, argument) for place, argument in zip(kernel["args"], args, strict=True)]
        for place in kernel.get("implicit_args", []):
            self._place(place, IMPLICIT[place["name"]](given[place["ordinal"]]))
        if self._values_slot:
            self.descriptors[self._values_slot] = self._hidden(np.frombuffer(self.values, np.uint8)).descriptor
            self.values = bytearray()
        if self.local_bytes:
            self.context.abilities.check_limit("maxComputeSharedMemorySize", self.local_bytes, "bytes of local memory")

    def _place(self, place: ArgumentLayout, argument: object) -> object:
        """Gives what stands for the argument on the device."""
        kind = place["kind"]
        try:
            if kind == "value":
                self._store(place, value_bytes(place, argument))
            elif kind in ("buffer", "address"):
                self._place_buffer(place, argument)
            elif kind == "local":
                if not isinstance(argument, Local) or argument.size < 1:
                    raise LaunchError(f"it takes Local(bytes), with at least one byte, not {argument!r}")
                self.constants[place["spec_id"]] = elements = -(-argument.size // place["element_size"])
                self.local_bytes += elements * place["element_size"]
            elif kind == "sampler":
                if not isinstance(argument, Sampler):
                    raise LaunchError(f"it takes a Sampler, not {type(argument).__name__}")
                is_integer = place["name"].endswith("integer_sampler") and place not in self.kernel["args"]
                self.descriptors[_slot(place)] = sampler_descriptor(self.context, argument, is_integer)
            else:
                return self._place_image(place, argument)
        except LaunchError as error:
            raise LaunchError(f"argument {place['ordinal']} ({place['name']}): {error}") from None
        return argument

    def _store(self, place: ArgumentLayout, data: bytes) -> None:
        end = place["offset"] + len(data)
        if "binding" in place:
            self._values_slot = _slot(place)
            self.values = self.values.ljust(end, b"\0")
        self.values[place["offset"] : end] = data

    def _hidden(self, array: Array) -> Buffer:
        buffer = Buffer(self.context, array)
        self._kept.append(buffer)
        return buffer

    def _copy(self, array: Array, texels: Texels | None, is_written: bool) -> Buffer | Image:
        """One array that is passed twice has one copy, so that the two arguments alias."""
        if is_written and not array.flags.writeable:
            raise LaunchError("the kernel may write it, and the array is read-only")
        found: Buffer | Image | None = None
        form = texels and texels[1:4]
        for other, other_form, copy in self._copies:
            if np.may_share_memory(array, other):
                if form == other_form and array.__array_interface__ == other.__array_interface__:
                    found = copy
                elif (is_written or copy in self.written) and np.shares_memory(array, other):
                    raise LaunchError("it overlaps another argument, and the kernel may write one; pass a copy")
        if found is None:
            found = Buffer(self.context, array) if texels is None else Image(self.context, texels)
            self._copies.append((array, form, found))
        if is_written:
            self.written[found] = array
        return found

    def _place_buffer(self, place: ArgumentLayout, argument: object) -> None:
        if argument is None and place["kind"] == "address":
            return self._store(place, bytes(8))
        if argument is None:
            # The descriptor must still be valid.
            argument = self._hidden(_ONE_WORD)
            if "null_spec_id" in place:
                self.constants[place["null_spec_id"]] = 1
        elif not isinstance(argument, (Buffer, np.ndarray)):
            raise LaunchError(f"it takes a NumPy array, a Buffer or None, not {type(argument).__name__}")
        else:
            check_elements(place.get("type_name"), argument.dtype)
        if argument.nbytes > place.get("max_size", math.inf):
            raise LaunchError(f"its {argument.nbytes} bytes exceed the {place['max_size']} that the module can address")
        if place["kind"] == "buffer":
            self.context.abilities.check_limit("maxStorageBufferRange", argument.nbytes + -argument.nbytes % 4, "bytes")
        if isinstance(argument, np.ndarray):
            argument = self._copy(argument, None, "write" in place.get("access", "write"))
        if not isinstance(argument, Buffer) or argument.context is not self.context:
            raise LaunchError("the buffer belongs to another device")
        if place["kind"] == "address":
            self._store(place, argument.address.to_bytes(8, "little"))
        else:
            self.descriptors[_slot(place)] = argument.descriptor

    def _place_image(self, place: ArgumentLayout, argument: object) -> Image:
        if isinstance(argument, np.ndarray):
            normalized = place.get("texels") == "float" and argument.dtype.kind != "f"
            argument = Texels(argument, place.get("image_type", "2d"), normalized)
        if isinstance(argument, Texels):
            is_written = place["kind"].startswith("storage")
            argument = self._copy(argument.data, argument, is_written)
        if not isinstance(argument, Image):
            raise LaunchError(f"it takes a NumPy array, Texels or an Image, not {type(argument).__name__}")
        if argument.context is not self.context:
            raise LaunchError("the image belongs to another device")
        if argument.kind != place.get("image_type", argument.kind):
            raise LaunchError(f"it takes a {place['image_type']} image, not a {argument.kind} one")
        if place["kind"] not in argument.uses:
            raise LaunchError(f"{self.context.abilities.name} cannot use {argument.format_name} as a {place['kind']}")
        # A kernel with hidden arguments for the image may choose its accesses by the format.
        may_choose = any(each["ordinal"] == place["ordinal"] for each in self.kernel.get("implicit_args", []))
        texels = "integer" if "INT" in argument.channel_type else "float"
        if texels != place.get("texels", texels) and not may_choose:
            raise LaunchError(
                f"the kernel takes {place['texels']} texels, and {argument.format_name} has {texels} ones"
            )
        self.descriptors[_slot(place)] = argument.descriptor
        return argument


class Kernel:
    """Call it with the kernel's arguments and a range. The call returns when the kernel has finished."""

    def __init__(self, module: _Module, layout: KernelLayout) -> None:
        self.layout, self._module, self._context = layout, module, module.context
        scope = self._context.scope_for(self)
        places = [*layout["args"], *layout.get("implicit_args", [])]
        slots = [*dict.fromkeys(_slot(place) for place in places if "binding" in place), *module.descriptors]
        self._bindings = Bindings(self._context, scope, slots, _STAGE)
        limits = self._context.abilities.limits
        size, count = tuple(limits.maxComputeWorkGroupSize), tuple(limits.maxComputeWorkGroupCount)
        groups = GroupLimits(size, limits.maxComputeWorkGroupInvocations, count)
        self._split = lru_cache(16)(partial(split, required=layout["required_workgroup_size"], limits=groups))
        self._ids = module.layout.get("spec_constants", {})
        # By their constants, the most recently used last.
        self._pipelines: dict[object, Any] = {}
        scope.callback(_destroy_pipelines, self._context.handle, self._pipelines, 0)

    def __call__(
        self,
        *args: object,
        global_size: Sizes,
        local_size: Sizes | None = None,
        offset: Sizes | None = None,
        constants: Mapping[int, object] | None = None,
    ) -> None:
        """`constants` are the source's own specialisation constants, by id."""
        context = self._context
        try:
            if len(args) != len(self.layout["args"]):
                names = ", ".join(place["name"] for place in self.layout["args"])
                raise LaunchError(f"it takes {len(self.layout['args'])} arguments ({names}), not {len(args)}")
            dispatches = self._split(as_tuple(global_size), as_tuple(local_size), as_tuple(offset))
            own = {number: _constant_bytes(value) for number, value in (constants or {}).items()}
            with context.lock:
                _destroy_pipelines(context.handle, self._pipelines, _KEPT_PIPELINES)
                with context.batch() as commands:
                    call = _Call(self._module, self.layout, args)
                    self._bindings.bind(commands, _POINT, call.descriptors, call.values)
                    for dispatch in dispatches:
                        vk.lib.vkCmdBindPipeline(commands, _POINT, self._pipeline(dispatch, call.constants, own))
                        vk.lib.vkCmdDispatch(commands, *dispatch.groups)
                        context.barrier(commands)
                    for copy, array in call.written.items():
                        copy.download(array)
                if "printf" in self._module.layout:
                    self._module.print_records()
        except LaunchError as error:
            raise LaunchError(f"kernel '{self.layout['name']}': {error}") from None

    def _pipeline(self, dispatch: Dispatch, of_arguments: dict[int, int], own: dict[int, bytes]) -> Any:
        words = {self._ids[name]: value for name, value in dispatch.constants.items() if name in self._ids}
        words |= of_arguments
        key = (*words.items(), *own.items())
        pipeline = self._pipelines.pop(key, None)
        if pipeline is None:
            constants = {number: value.to_bytes(4, "little") for number, value in words.items()} | own
            items = math.prod(dispatch.constants[f"workgroup_size_{axis}"] for axis in "xyz")
            stage = shader_stage(_STAGE, self._module.shader, self.layout["name"], constants, self._subgroups(items))
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._bindings.layout)
            made, null = vk.ffi.new("VkPipeline *"), vk.ffi.NULL
            result = vk.lib.vkCreateComputePipelines(self._context.handle, null, 1, vk.ffi.addressof(info), null, made)
            succeed(result, "compile it")
            pipeline = made[0]
        self._pipelines[key] = pipeline
        return pipeline

    def _subgroups(self, items: int) -> Any:
        """What asks for the kernel's sub-group size, if it has one and the device must be asked."""
        size, abilities = self.layout.get("required_subgroup_size"), self._context.abilities
        if size is None:
            return None
        if size in abilities.subgroup_choices and items <= size * abilities.most_subgroups:
            return vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=size)
        # A work-group that fits in one sub-group cannot tell its size.
        fitting = min(size, abilities.subgroup_size)
        if size != abilities.subgroup_size and items > fitting:
            raise LaunchError(
                f"it needs sub-groups of {size}, and {abilities.name} has {abilities.subgroup_size}; "
                f"there it runs only in work-groups of up to {fitting}"
            )
        return None


def _destroy_pipelines(device: Any, pipelines: dict[object, Any], kept: int) -> None:
    while len(pipelines) > kept:
        vk.lib.vkDestroyPipeline(device, pipelines.pop(next(iter(pipelines))), vk.ffi.NULL)


class Program:
    """A module on a device. Its kernels are its attributes, or its items, by name."""

    def __init__(self, context: Context, binary: bytes, layout: Layout) -> None:
        self._module = _Module(context, binary, layout)
        self._kernels: dict[str, Kernel] = {}

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._kernels:
            layouts = {kernel["name"]: kernel for kernel in self._module.layout["kernels"]}
            if name not in layouts:
                raise KeyError(f"the module has no kernel '{name}'; it has: {', '.join(layouts) or 'none'}")
            self._kernels[name] = Kernel(self._module, layouts[name])
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
