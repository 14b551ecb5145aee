"""A Vulkan host that knows a kernel by its layout file alone. It needs `pip install vulkan numpy`.

    llspv fixtures/kernels/reduce.ll --target-env vulkan1.3 --reflect -o reduce.spv
    python examples/vulkan_host/host.py reduce.spv reduce.spv.json

It binds buffers, values and local memory. It frees nothing, as it exits after one launch.
"""

import json
import sys
from pathlib import Path

import numpy as np
import vulkan as vk

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


def open_device(layout):
    """The first device, with the features and extensions that the module needs, and a mappable memory type."""
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]

    def wanted(structure):
        return {name: True for name, _ in vk.ffi.typeof(structure).fields if name in layout.get("features", [])}

    v11 = vk.VkPhysicalDeviceVulkan11Features(**wanted("VkPhysicalDeviceVulkan11Features"))
    v12 = vk.VkPhysicalDeviceVulkan12Features(pNext=v11, **wanted("VkPhysicalDeviceVulkan12Features"))
    info = vk.VkDeviceCreateInfo(
        pNext=v12,
        pEnabledFeatures=vk.VkPhysicalDeviceFeatures(**wanted("VkPhysicalDeviceFeatures")),
        ppEnabledExtensionNames=layout.get("extensions"),
        pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])],
    )
    types = vk.vkGetPhysicalDeviceMemoryProperties(physical).memoryTypes
    mappable = next(index for index, each in enumerate(types) if each.propertyFlags & MAPPABLE == MAPPABLE)
    return vk.vkCreateDevice(physical, info, None), mappable


def upload(device, memory_type, data):
    """A storage buffer that holds `data`, and its mapped memory."""
    size = -(-len(data) // 4) * 4
    buffer = vk.vkCreateBuffer(
        device, vk.VkBufferCreateInfo(size=size, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), None
    )
    needs = vk.vkGetBufferMemoryRequirements(device, buffer)
    memory = vk.vkAllocateMemory(
        device, vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=memory_type), None
    )
    vk.vkBindBufferMemory(device, buffer, memory, 0)
    mapped = vk.vkMapMemory(device, memory, 0, size, 0)
    mapped[: len(data)] = data
    return buffer, mapped


def place_arguments(layout, kernel, args, local_size):
    """The buffers' bytes by (set, binding), with the push constants under None, and the specialisation constants."""
    blocks = {None: bytearray(128)}
    for place in layout.get("module_buffers", []):
        blocks[place["set"], place["binding"]] = bytes.fromhex(place["data"]).ljust(place["size"], b"\0")
    launch = {"workgroup_size_x": local_size, "workgroup_size_y": 1, "workgroup_size_z": 1, "work_dim": 1}
    constants = {number: launch[name] for name, number in layout["spec_constants"].items() if name in launch}
    for place, argument in zip(kernel["args"], args, strict=True):
        slot = (place["set"], place["binding"]) if "binding" in place else None
        if place["kind"] == "local":
            constants[place["spec_id"]] = -(-argument // place["element_size"])
        elif place["kind"] == "buffer":
            blocks[slot] = argument.tobytes()
        elif place["kind"] == "value":
            block, end = blocks.setdefault(slot, bytearray()), place["offset"] + place["size"]
            block.extend(bytes(max(0, end - len(block))))
            block[place["offset"] : end] = argument.tobytes()
        else:
            sys.exit(f"this host binds no {place['kind']}")
    return blocks, constants


def describe(device, buffers):
    """The layouts and descriptor sets for the arguments (set 0) and the module's own buffers (set 1)."""
    layouts = []
    for number in (0, 1):
        bindings = [vk.VkDescriptorSetLayoutBinding(b, STORAGE, 1, COMPUTE) for s, b in buffers if s == number]
        layouts.append(
            vk.vkCreateDescriptorSetLayout(device, vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings), None)
        )
    info = vk.VkDescriptorPoolCreateInfo(maxSets=2, pPoolSizes=[vk.VkDescriptorPoolSize(STORAGE, len(buffers))])
    info = vk.VkDescriptorSetAllocateInfo(
        descriptorPool=vk.vkCreateDescriptorPool(device, info, None), pSetLayouts=layouts
    )
    sets = vk.vkAllocateDescriptorSets(device, info)
    for (number, binding), (buffer, mapped) in buffers.items():
        whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=len(mapped))]
        write = vk.VkWriteDescriptorSet(
            dstSet=sets[number], dstBinding=binding, descriptorCount=1, descriptorType=STORAGE, pBufferInfo=whole
        )
        vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)
    return layouts, sets


def compile_pipeline(device, code, name, constants, pipeline_layout):
    module = vk.vkCreateShaderModule(device, vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code), None)
    values = vk.ffi.new("uint32_t[]", list(constants.values()))
    entries = [vk.VkSpecializationMapEntry(number, 4 * index, 4) for index, number in enumerate(constants)]
    special = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=4 * len(entries), pData=values)
    stage = vk.VkPipelineShaderStageCreateInfo(stage=COMPUTE, module=module, pName=name, pSpecializationInfo=special)
    info = vk.VkComputePipelineCreateInfo(stage=stage, layout=pipeline_layout)
    return vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [info], None)[0]


def run(code, layout, name, args, global_size, local_size):
    """Launch over one dimension. `args` are arrays, numpy scalars and local sizes in bytes; arrays change in place."""
    device, memory_type = open_device(layout)
    kernel = next(each for each in layout["kernels"] if each["name"] == name)
    blocks, constants = place_arguments(layout, kernel, args, local_size)
    pushed = blocks.pop(None)
    buffers = {slot: upload(device, memory_type, data) for slot, data in blocks.items()}
    set_layouts, sets = describe(device, buffers)
    info = vk.VkPipelineLayoutCreateInfo(
        pSetLayouts=set_layouts, pPushConstantRanges=[vk.VkPushConstantRange(COMPUTE, 0, 128)]
    )
    pipeline_layout = vk.vkCreatePipelineLayout(device, info, None)
    pipeline = compile_pipeline(device, code, name, constants, pipeline_layout)

    pool = vk.vkCreateCommandPool(device, vk.VkCommandPoolCreateInfo(queueFamilyIndex=0), None)
    commands = vk.vkAllocateCommandBuffers(
        device, vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    )[0]
    vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
    vk.vkCmdBindDescriptorSets(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_layout, 0, 2, sets, 0, None)
    vk.vkCmdPushConstants(commands, pipeline_layout, COMPUTE, 0, 128, vk.ffi.from_buffer(pushed))
    vk.vkCmdDispatch(commands, global_size // local_size, 1, 1)
    written = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT)
    stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
    vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [written], 0, None, 0, None)
    vk.vkEndCommandBuffer(commands)
    queue = vk.vkGetDeviceQueue(device, 0, 0)
    vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
    vk.vkQueueWaitIdle(queue)

    for place, argument in zip(kernel["args"], args, strict=True):
        if place["kind"] == "buffer":
            argument.flat = np.frombuffer(buffers[place["set"], place["binding"]][1], argument.dtype, argument.size)


if __name__ == "__main__":
    module_path, layout_path = map(Path, sys.argv[1:])
    sums, values = np.zeros(4, np.int32), np.arange(256, dtype=np.int32)
    run(module_path.read_bytes(), json.loads(layout_path.read_text()), "reduce", [sums, values, 64 * 4], 256, 64)
    print(*sums)
