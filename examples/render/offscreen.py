"""A small Vulkan host that draws offscreen, or dispatches, knowing each shader only by its layout.

A shader is a pair (binary, layout). Resources are given by name: an array for a buffer or the push constants, an
`Image` or a `Sampler`, or a list of them for an array of resources.
"""

import contextlib
import functools
import sys
from pathlib import Path

import numpy as np
import vulkan as vk

# Devices, buffers and textures come from the test suite's host.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from hosts.jobs import Image, Sampler
from hosts.vulkan_device import COLOR, GENERAL, Buffer, Device, SamplerObject, TexelBuffer, Texture, barrier

ALL = vk.VK_SHADER_STAGE_ALL
PIXELS = vk.VK_FORMAT_R32G32B32A32_SFLOAT

open_device = functools.cache(Device)


def descriptor_type(kind):
    return getattr(vk, f"VK_DESCRIPTOR_TYPE_{'STORAGE_BUFFER' if kind == 'buffer' else kind.upper()}")


class Pass:
    """The device, the stages and the bound resources of one draw or dispatch."""

    def __init__(self, scope, shaders, resources, constants):
        layouts = [layout for _, layout in shaders]
        needs = [sorted({name for each in layouts for name in each.get(key, ())}) for key in ("features", "extensions")]
        self.device = open_device(int(layouts[0]["target_env"].removeprefix("vulkan1.")), *map(tuple, needs))
        self.scope, self.resources = scope, resources
        self.stages = [self._stage(binary, layout["shaders"][0], constants) for binary, layout in shaders]
        listed = {each["name"]: each for layout in layouts for each in layout["shaders"][0]["resources"]}
        self.pushed = [resources[name].tobytes() for name, each in listed.items() if each["kind"] == "push_constants"]
        self.places = [each for each in listed.values() if each["kind"] != "push_constants"]
        self.objects = {
            place["name"]: [self._object(place["kind"], value) for value in self._values(place["name"])]
            for place in self.places
        }
        self._make_descriptors()

    def create(self, kind, **fields):
        return self.device.create(kind, self.scope, **fields)

    def _values(self, name):
        return self.resources[name] if isinstance(self.resources[name], list) else [self.resources[name]]

    def _stage(self, binary, shader, constants):
        values = vk.ffi.new("uint32_t[]", [*constants.values(), 0])
        entries = [vk.VkSpecializationMapEntry(number, 4 * index, 4) for index, number in enumerate(constants)]
        return vk.VkPipelineShaderStageCreateInfo(
            stage=getattr(vk, f"VK_SHADER_STAGE_{shader['stage'].upper()}_BIT"),
            module=self.create("ShaderModule", codeSize=len(binary), pCode=binary),
            pName=shader["name"],
            pSpecializationInfo=vk.VkSpecializationInfo(
                pMapEntries=entries or None, dataSize=4 * len(values), pData=values
            ),
        )

    def _object(self, kind, value):
        if isinstance(value, Sampler):
            return SamplerObject(self.device, self.scope, value, integer=False)
        if not isinstance(value, Image):
            return Buffer(self.device, self.scope, value.tobytes())
        if kind.endswith("texel_buffer"):
            return TexelBuffer(self.device, self.scope, value)
        return Texture(self.device, self.scope, value, storage=kind == "storage_image")

    def _make_descriptors(self):
        bindings = [[] for _ in range(max([0] + [place["set"] for place in self.places]) + 1)]
        sizes = [vk.VkDescriptorPoolSize(descriptor_type("buffer"), 1)]
        for place in self.places:
            kind, count = descriptor_type(place["kind"]), len(self.objects[place["name"]])
            bindings[place["set"]].append(vk.VkDescriptorSetLayoutBinding(place["binding"], kind, count, ALL))
            sizes.append(vk.VkDescriptorPoolSize(kind, count))
        layouts = [self.create("DescriptorSetLayout", pBindings=each or None) for each in bindings]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self.sets = vk.vkAllocateDescriptorSets(self.device.handle, info)
        for place in self.places:
            for index, bound in enumerate(self.objects[place["name"]]):
                where = {"dstSet": self.sets[place["set"]], "dstBinding": place["binding"], "dstArrayElement": index}
                kind = descriptor_type(place["kind"])
                write = vk.VkWriteDescriptorSet(descriptorCount=1, descriptorType=kind, **where, **bound.descriptor)
                vk.vkUpdateDescriptorSets(self.device.handle, 1, [write], 0, None)
        ranges = [vk.VkPushConstantRange(ALL, 0, 128)]
        self.layout = self.create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=ranges)

    @contextlib.contextmanager
    def commands(self, bind_point, pipeline):
        """A command buffer with everything bound. It runs when the block ends."""
        self.scope.callback(vk.vkDestroyPipeline, self.device.handle, pipeline, None)
        pool = self.create("CommandPool", queueFamilyIndex=self.device.family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device.handle, info)[0]
        textures = [each for group in self.objects.values() for each in group if isinstance(each, Texture)]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        for texture in textures:
            texture.upload(commands)
        barrier(commands)
        vk.vkCmdBindPipeline(commands, bind_point, pipeline)
        vk.vkCmdBindDescriptorSets(commands, bind_point, self.layout, 0, len(self.sets), self.sets, 0, None)
        for data in self.pushed:
            vk.vkCmdPushConstants(commands, self.layout, ALL, 0, len(data), vk.ffi.from_buffer(data))
        yield commands
        barrier(commands)
        for texture in textures:
            texture.download(commands)
        barrier(commands)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.device.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self.device.queue)

    def contents(self):
        """What each buffer and image holds now."""
        found = {}
        for name, objects in self.objects.items():
            models = [value.data if isinstance(value, Image) else value for value in self._values(name)]
            if not isinstance(models[0], Sampler):
                arrays = [bound.read(model) for bound, model in zip(objects, models, strict=True)]
                found[name] = arrays if isinstance(self.resources[name], list) else arrays[0]
        return found


def dispatch(shader, groups, resources, constants=None):
    """Run a compute shader, and give the contents of its resources."""
    with contextlib.ExitStack() as scope:
        run = Pass(scope, [shader], resources, constants or {})
        info = vk.VkComputePipelineCreateInfo(stage=run.stages[0], layout=run.layout)
        pipeline = vk.vkCreateComputePipelines(run.device.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        with run.commands(vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline) as commands:
            vk.vkCmdDispatch(commands, groups, 1, 1)
        return run.contents()


class Canvas:
    """A square image to draw on, and a render pass that clears it."""

    def __init__(self, run, size):
        self.area = vk.VkRect2D(extent=vk.VkExtent2D(size, size))
        self.extent = vk.VkExtent3D(size, size, 1)
        usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
        shape = {"imageType": vk.VK_IMAGE_TYPE_2D, "extent": self.extent, "mipLevels": 1, "arrayLayers": 1}
        self.image = run.create("Image", format=PIXELS, samples=1, usage=usage, **shape)
        memory = run.device.allocate(run.scope, vk.vkGetImageMemoryRequirements(run.device.handle, self.image), 0)
        vk.vkBindImageMemory(run.device.handle, self.image, memory, 0)
        whole = vk.VkImageSubresourceRange(aspectMask=COLOR, levelCount=1, layerCount=1)
        shape = {"viewType": vk.VK_IMAGE_VIEW_TYPE_2D, "subresourceRange": whole}
        view = run.create("ImageView", image=self.image, format=PIXELS, **shape)
        steps = {"loadOp": vk.VK_ATTACHMENT_LOAD_OP_CLEAR, "stencilLoadOp": vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE}
        attachment = vk.VkAttachmentDescription(format=PIXELS, samples=1, finalLayout=GENERAL, **steps)
        subpass = vk.VkSubpassDescription(pColorAttachments=[vk.VkAttachmentReference(0, GENERAL)])
        self.render_pass = run.create("RenderPass", pAttachments=[attachment], pSubpasses=[subpass])
        shape = {"width": size, "height": size, "layers": 1}
        self.framebuffer = run.create("Framebuffer", renderPass=self.render_pass, pAttachments=[view], **shape)
        self.pixels = Buffer(run.device, run.scope, bytes(16 * size * size))

    @contextlib.contextmanager
    def drawing(self, commands):
        target = {"renderPass": self.render_pass, "framebuffer": self.framebuffer, "renderArea": self.area}
        info = vk.VkRenderPassBeginInfo(pClearValues=[vk.VkClearValue()], **target)
        vk.vkCmdBeginRenderPass(commands, info, vk.VK_SUBPASS_CONTENTS_INLINE)
        yield
        vk.vkCmdEndRenderPass(commands)
        barrier(commands)
        layers = vk.VkImageSubresourceLayers(aspectMask=COLOR, layerCount=1)
        region = vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=self.extent)
        vk.vkCmdCopyImageToBuffer(commands, self.image, GENERAL, self.pixels.handle, 1, [region])


def vertex_input(attributes):
    """Attribute `n` has its own buffer, and the location `n`."""
    bindings, formats = [], []
    for location, data in enumerate(attributes):
        channels = "".join(f"{channel}32" for channel in "RGBA"[: data.shape[1]])
        format = getattr(vk, f"VK_FORMAT_{channels}_{'SFLOAT' if data.dtype.kind == 'f' else 'UINT'}")
        bindings.append(vk.VkVertexInputBindingDescription(location, 4 * data.shape[1]))
        formats.append(vk.VkVertexInputAttributeDescription(location, location, format))
    return vk.VkPipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=bindings, pVertexAttributeDescriptions=formats
    )


def draw(shaders, attributes, resources, size, topology="triangle_list"):
    """Draw on transparent black. Gives the pixels, [y][x][channel], and the contents of the resources."""
    with contextlib.ExitStack() as scope:
        run = Pass(scope, shaders, resources, {})
        canvas = Canvas(run, size)
        primitives = getattr(vk, f"VK_PRIMITIVE_TOPOLOGY_{topology.upper()}")
        viewport = vk.VkViewport(width=size, height=size, maxDepth=1)
        blend = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0xF)
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=run.stages,
            pVertexInputState=vertex_input(attributes),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=primitives),
            pTessellationState=vk.VkPipelineTessellationStateCreateInfo(patchControlPoints=3),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[canvas.area]),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(pAttachments=[blend]),
            layout=run.layout,
            renderPass=canvas.render_pass,
        )
        pipeline = vk.vkCreateGraphicsPipelines(run.device.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        buffers = [Buffer(run.device, scope, data.tobytes()).handle for data in attributes]
        with run.commands(vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline) as commands, canvas.drawing(commands):
            vk.vkCmdBindVertexBuffers(commands, 0, len(buffers), buffers, [0] * len(buffers))
            vk.vkCmdDraw(commands, len(attributes[0]), 1, 0, 0)
        return canvas.pixels.read(np.empty((size, size, 4), np.float32)), run.contents()
