"""Runs jobs on the first Vulkan device that the process can see. It knows a module by its layout file alone."""

import contextlib
import functools
import struct

import numpy as np
import vulkan as vk

from .jobs import CHANNEL_ORDERS, CHANNEL_TYPES, Image, Linked, Outcome, Sampler, value_bytes
from .vulkan_device import Buffer, Device, SamplerObject, TexelBuffer, Texture, barrier

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
PUSH_BYTES = 128
DESCRIPTOR_TYPES = {
    "buffer": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "sampled_image": vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    "storage_image": vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    "uniform_texel_buffer": vk.VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
    "storage_texel_buffer": vk.VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    "sampler": vk.VK_DESCRIPTOR_TYPE_SAMPLER,
}
# What each name in `implicit_args` asks for, given the argument that it derives from.
IMPLICIT = {
    "channel_order": lambda image: np.uint32(CHANNEL_ORDERS[image.channel_order]),
    "channel_data_type": lambda image: np.uint32(CHANNEL_TYPES[image.channel_type]),
    "image": lambda image: image,
    "sampler_flags": lambda sampler: np.uint32(sampler.flags),
    "integer_sampler": lambda sampler: sampler._replace(filter="nearest"),
    "normalized_sampler": lambda sampler: sampler._replace(normalized=True),
    "normalized_integer_sampler": lambda sampler: sampler._replace(normalized=True, filter="nearest"),
}

_device = functools.cache(Device)


def _slot(place):
    return place["set"], place["binding"]


def _three(sizes, fill):
    return (*(sizes or ()), fill, fill, fill)[:3]


class Program:
    """A shader module and its set of module-wide resources, which lasts from launch to launch."""

    def __init__(self, job):
        self.token, self.layout, self.scope = job.program, job.layout, contextlib.ExitStack()
        needs = (tuple(self.layout.get(key, ())) for key in ("features", "extensions"))
        self.device = _device(int(self.layout["target_env"].removeprefix("vulkan1.")), *needs)
        self.shader = self.device.create("ShaderModule", self.scope, codeSize=len(job.code), pCode=job.code)
        self.bound = {}
        for place in self.layout.get("module_buffers", ()):
            data = bytes.fromhex(place["data"]).ljust(place["size"], b"\0")
            self.bound[_slot(place)] = "buffer", Buffer(self.device, self.scope, data)
        for place in self.layout.get("literal_samplers", ()):
            sampler = Sampler(place["normalized"], place["addressing"], place["filter"])
            self.bound[_slot(place)] = "sampler", SamplerObject(self.device, self.scope, sampler, place["integer"])


class Launch:
    def __init__(self, program, job, scope):
        self.program, self.device, self.job, self.scope = program, program.device, job, scope
        self.kernel = next(each for each in program.layout["kernels"] if each["name"] == job.kernel)
        self.local_size = _three(job.local_size or self.kernel["required_workgroup_size"], 1)
        self.bound = dict(program.bound)
        self.specialised = {}
        # By ordinal: the buffers and images to read back.
        self.memory = {}
        # By-value data: the push constants under None, else under the slot of the buffer that holds it.
        self.blocks = {None: bytearray(PUSH_BYTES)}

    def run(self):
        self._bind_arguments()
        layout = self.program.layout
        printed = self.bound[_slot(layout["printf"])][1] if "printf" in layout else None
        if printed:
            printed.view[:4] = bytes(4)
        known = {"work_dim": len(self.job.global_size)}
        for axis, size, offset in zip("xyz", self.local_size, _three(self.job.offset, 0), strict=True):
            known |= {f"workgroup_size_{axis}": size, f"global_offset_{axis}": offset}
        ids = layout.get("spec_constants", {})
        self.specialised |= {ids[name]: value for name, value in known.items() if name in ids}
        self.specialised |= self.job.constants or {}
        self._submit()
        models = {ordinal: self.job.args[ordinal] for ordinal in self.memory}
        arrays = {
            ordinal: self.memory[ordinal].read(model if isinstance(model, np.ndarray) else model.data)
            for ordinal, model in models.items()
        }
        return Outcome(arrays, printed.view[: 4 + 4 * struct.unpack("<I", printed.view[:4])[0]] if printed else b"")

    def _bind_arguments(self):
        for place, argument in zip(self.kernel["args"], self.job.args, strict=True):
            self._bind(place, argument)
        for place in self.kernel.get("implicit_args", ()):
            derived = IMPLICIT[place["name"]](self.job.args[place["ordinal"]])
            self._bind(place, derived, integer=place["name"].endswith("integer_sampler"))
        for ordinal, argument in enumerate(self.job.args):
            for at, (target, offset) in argument.links.items() if isinstance(argument, Linked) else ():
                self.memory[ordinal].view[at : at + 8] = struct.pack("<Q", self.memory[target].address + offset)
        for slot, block in self.blocks.items():
            if slot:
                self.bound[slot] = "buffer", Buffer(self.device, self.scope, block)

    def _bind(self, place, argument, integer=False):
        kind = place["kind"]
        if kind == "local":
            self.specialised[place["spec_id"]] = -(-argument.size // place["element_size"])
        elif kind == "value":
            self._write(place, value_bytes(argument))
        elif kind == "address":
            self._write(place, struct.pack("<Q", 0 if argument is None else self._memory(place, argument).address))
        elif kind == "sampler":
            self.bound[_slot(place)] = kind, SamplerObject(self.device, self.scope, argument, integer)
        else:
            self.bound[_slot(place)] = kind, self._memory(place, argument)

    def _memory(self, place, argument):
        if argument is None:
            return Buffer(self.device, self.scope, b"")
        # One array passed twice is one buffer, so that the two arguments alias.
        made = next((self.memory[other] for other in self.memory if self.job.args[other] is argument), None)
        if made is None and isinstance(argument, Image):
            if argument.kind == "1d_buffer":
                made = TexelBuffer(self.device, self.scope, argument)
            else:
                made = Texture(self.device, self.scope, argument, storage=place["kind"] == "storage_image")
        elif made is None:
            data = argument.data if isinstance(argument, Linked) else argument
            made = Buffer(self.device, self.scope, data.tobytes())
        self.memory[place["ordinal"]] = made
        return made

    def _write(self, place, data):
        if len(data) != place["size"]:
            raise ValueError(f"argument {place['ordinal']} has {len(data)} bytes; the layout says {place['size']}")
        block = self.blocks.setdefault(_slot(place) if "binding" in place else None, bytearray())
        end = place["offset"] + len(data)
        block.extend(bytes(max(0, end - len(block))))
        block[place["offset"] : end] = data

    def _descriptor_sets(self):
        layouts = []
        for number in range(max((number for number, _ in self.bound), default=0) + 1):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(binding, DESCRIPTOR_TYPES[kind], 1, COMPUTE)
                for (its_set, binding), (kind, _) in self.bound.items()
                if its_set == number
            ]
            layouts.append(self.device.create("DescriptorSetLayout", self.scope, pBindings=bindings or None))
        sizes = [vk.VkDescriptorPoolSize(each, len(self.bound) + 1) for each in DESCRIPTOR_TYPES.values()]
        pool = self.device.create("DescriptorPool", self.scope, maxSets=len(layouts), pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = vk.vkAllocateDescriptorSets(self.device.handle, info)
        for (number, binding), (kind, resource) in self.bound.items():
            where = {"dstSet": sets[number], "dstBinding": binding, "descriptorType": DESCRIPTOR_TYPES[kind]}
            write = vk.VkWriteDescriptorSet(descriptorCount=1, **where, **resource.descriptor)
            vk.vkUpdateDescriptorSets(self.device.handle, 1, [write], 0, None)
        return layouts, sets

    def _pipeline(self, layout):
        # A trailing word keeps the data non-empty.
        values = vk.ffi.new("uint32_t[]", [*self.specialised.values(), 0])
        entries = [vk.VkSpecializationMapEntry(number, 4 * index, 4) for index, number in enumerate(self.specialised)]
        constants = vk.VkSpecializationInfo(pMapEntries=entries or None, dataSize=4 * len(values), pData=values)
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=COMPUTE, module=self.program.shader, pName=self.job.kernel, pSpecializationInfo=constants
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        pipeline = vk.vkCreateComputePipelines(self.device.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        self.scope.callback(vk.vkDestroyPipeline, self.device.handle, pipeline, None)
        return pipeline

    def _submit(self):
        groups = []
        for total, size in zip(_three(self.job.global_size, 1), self.local_size, strict=True):
            if total % size:
                raise ValueError(f"work-groups of {size} do not fill a range of {total}")
            groups.append(total // size)
        set_layouts, sets = self._descriptor_sets()
        ranges = [vk.VkPushConstantRange(COMPUTE, 0, PUSH_BYTES)]
        layout = self.device.create("PipelineLayout", self.scope, pSetLayouts=set_layouts, pPushConstantRanges=ranges)
        pipeline = self._pipeline(layout)
        pool = self.device.create("CommandPool", self.scope, queueFamilyIndex=self.device.family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device.handle, info)[0]
        textures = [each for each in dict.fromkeys(self.memory.values()) if isinstance(each, Texture)]
        pushed = self.blocks[None]

        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        for texture in textures:
            texture.upload(commands)
        barrier(commands)
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, len(sets), sets, 0, None)
        vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, len(pushed), vk.ffi.from_buffer(pushed))
        vk.vkCmdDispatch(commands, *groups)
        barrier(commands)
        for texture in textures:
            texture.download(commands)
        barrier(commands)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.device.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self.device.queue)


class Host:
    def __init__(self):
        self.program = None

    def run(self, job):
        if self.program is None or self.program.token != job.program:
            if self.program:
                self.program.scope.close()
            self.program = None
            self.program = Program(job)
        with contextlib.ExitStack() as scope:
            return Launch(self.program, job, scope).run()
