"""Descriptor sets and shader stages, for compute and graphics pipelines alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Final, NamedTuple

import vulkan as vk

from .context import Context
from .resources import Descriptor

# What every device has, and the most that a module uses.
PUSH_BYTES: Final = 128
# The limit, after "maxPerStageDescriptor", that each kind of descriptor counts towards.
_LIMITS: Final = {
    "buffer": "StorageBuffers",
    "uniform_buffer": "UniformBuffers",
    "sampled_image": "SampledImages",
    "uniform_texel_buffer": "SampledImages",
    "storage_image": "StorageImages",
    "storage_texel_buffer": "StorageImages",
    "sampler": "Samplers",
}


class Slot(NamedTuple):
    """The place of one descriptor. `element` is its index in an array of resources."""

    set: int
    binding: int
    kind: str
    element: int = 0


def _type(kind: str) -> int:
    return int(getattr(vk, f"VK_DESCRIPTOR_TYPE_{'STORAGE_BUFFER' if kind == 'buffer' else kind.upper()}"))


class Bindings:
    """A pipeline layout with its descriptor sets. One batch can give them only one set of resources."""

    def __init__(self, context: Context, scope: ExitStack, slots: Sequence[Slot], stages: int) -> None:
        self.context, self.slots, self.stages = context, slots, stages
        for limit, count in Counter(_LIMITS[slot.kind] for slot in slots).items():
            context.abilities.check_limit(f"maxPerStageDescriptor{limit}", count, "descriptors")
        resources = sum(slot.kind != "sampler" for slot in slots)
        context.abilities.check_limit("maxPerStageResources", resources, "buffers and images")
        sets: list[list[Any]] = [[] for _ in range(max((slot.set for slot in slots), default=0) + 1)]
        for (number, binding, kind), count in Counter(slot[:3] for slot in slots).items():
            sets[number].append(vk.VkDescriptorSetLayoutBinding(binding, _type(kind), count, stages))
        layouts = [context.create("DescriptorSetLayout", scope, pBindings=bindings) for bindings in sets]
        # A pool cannot be empty.
        kinds = Counter(["buffer", *(slot.kind for slot in slots)])
        sizes = [vk.VkDescriptorPoolSize(_type(kind), count) for kind, count in kinds.items()]
        pool = context.create("DescriptorPool", scope, maxSets=len(sets), pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self._sets = vk.vkAllocateDescriptorSets(context.handle, info)
        ranges = [vk.VkPushConstantRange(stages, 0, PUSH_BYTES)]
        self.layout = context.create("PipelineLayout", scope, pSetLayouts=layouts, pPushConstantRanges=ranges)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=self._sets[number], dstBinding=binding, dstArrayElement=element,
                descriptorCount=1, descriptorType=_type(kind),
            )
            for number, binding, kind, element in slots
        ]  # fmt: skip
        self._writes = vk.ffi.new("VkWriteDescriptorSet[]", writes)

    def bind(
        self, commands: Any, point: int, descriptors: Mapping[Slot, Descriptor], pushed: bytes | bytearray
    ) -> None:
        null = vk.ffi.NULL
        for write, slot in zip(self._writes, self.slots, strict=True):
            setattr(write, *descriptors[slot])
        vk.lib.vkUpdateDescriptorSets(self.context.handle, len(self.slots), self._writes, 0, null)
        vk.lib.vkCmdBindDescriptorSets(commands, point, self.layout, 0, len(self._sets), self._sets, 0, null)
        data = vk.ffi.from_buffer(pushed.ljust(PUSH_BYTES, b"\0"))
        vk.lib.vkCmdPushConstants(commands, self.layout, self.stages, 0, PUSH_BYTES, data)


def shader_stage(stage: int, shader: Any, name: str, constants: Mapping[int, bytes], chain: Any = None) -> Any:
    """A VkPipelineShaderStageCreateInfo. Keep it until the pipeline is made, since it owns what it points to."""
    data, entries = b"", []
    for number, value in constants.items():
        entries.append(vk.VkSpecializationMapEntry(number, len(data), len(value)))
        data += value + bytes(-len(value) % 8)
    special = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=vk.ffi.new("char[]", data))
    return vk.VkPipelineShaderStageCreateInfo(
        pNext=chain, stage=stage, module=shader, pName=name, pSpecializationInfo=special
    )
