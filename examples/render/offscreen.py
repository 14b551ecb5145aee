"""Draws offscreen, or dispatches, on a device of `llspv.vulkan`, knowing each shader only by its layout.

A shader is a pair (binary, layout). Resources are given by name: an array for a buffer or the push constants, `Texels`
or a `Sampler`, or a list of them for an array of resources. The launcher itself runs only kernels, so this builds on
its inner parts, which may change between releases.
"""

import contextlib

import numpy as np
import vulkan as vk

from llspv.vulkan import Buffer, Image, Sampler, Texels
from llspv.vulkan.pipelines import Bindings, Slot, shader_stage
from llspv.vulkan.resources import GENERAL, sampler_descriptor

BLOCK = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT


class Pass:
    """The stages and the bound resources of one draw or dispatch."""

    def __init__(self, device, scope, shaders, resources, constants):
        self.context, self.scope, self.resources = device.context, scope, resources
        self.stages = [self._stage(binary, layout, constants) for binary, layout in shaders]
        self.pushed, self.descriptors, self.objects = b"", {}, {}
        listed = {each["name"]: each for _, layout in shaders for each in layout["shaders"][0]["resources"]}
        for name, place in listed.items():
            if place["kind"] == "push_constants":
                self.pushed = resources[name].tobytes()
                continue
            for element, value in enumerate(
                resources[name] if isinstance(resources[name], list) else [resources[name]]
            ):
                self.descriptors[Slot(place["set"], place["binding"], place["kind"], element)] = self._bind(name, value)
        self.bindings = Bindings(self.context, scope, list(self.descriptors), vk.VK_SHADER_STAGE_ALL)

    def create(self, kind, **members):
        return self.context.create(kind, self.scope, **members)

    def _stage(self, binary, layout, constants):
        self.context.abilities.check(layout)
        shader = layout["shaders"][0]
        stage = getattr(vk, f"VK_SHADER_STAGE_{shader['stage'].upper()}_BIT")
        module = self.create("ShaderModule", codeSize=len(binary), pCode=binary)
        words = {number: np.uint32(value).tobytes() for number, value in constants.items()}
        return shader_stage(stage, module, shader["name"], words)

    def _bind(self, name, value):
        if isinstance(value, Sampler):
            return sampler_descriptor(self.context, value)
        made = Image(self.context, value) if isinstance(value, Texels) else Buffer(self.context, value, BLOCK)
        self.objects.setdefault(name, []).append(made)
        return made.descriptor

    @contextlib.contextmanager
    def commands(self, bind_point, pipeline):
        """A command buffer with everything bound. It runs when the block ends."""
        self.scope.callback(vk.vkDestroyPipeline, self.context.handle, pipeline, None)
        with self.context.batch() as commands:
            vk.vkCmdBindPipeline(commands, bind_point, pipeline)
            self.bindings.bind(commands, bind_point, self.descriptors, self.pushed)
            yield commands

    def contents(self):
        """What each buffer and image holds now."""
        found = {name: [each.read() for each in objects] for name, objects in self.objects.items()}
        return {name: arrays if isinstance(self.resources[name], list) else arrays[0] for name, arrays in found.items()}


def dispatch(device, shader, groups, resources, constants=None):
    """Run a compute shader, and give the contents of its resources."""
    with contextlib.ExitStack() as scope:
        run = Pass(device, scope, [shader], resources, constants or {})
        info = vk.VkComputePipelineCreateInfo(stage=run.stages[0], layout=run.bindings.layout)
        pipeline = vk.vkCreateComputePipelines(run.context.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        with run.commands(vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline) as commands:
            vk.vkCmdDispatch(commands, groups, 1, 1)
        return run.contents()


class Canvas:
    """A square image of transparent black, and a render pass that draws on it."""

    def __init__(self, run, size):
        self.area = vk.VkRect2D(extent=vk.VkExtent2D(size, size))
        blank = Texels(np.zeros((size, size, 4), np.float32))
        self.image = Image(run.context, blank, vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
        layouts = {"initialLayout": GENERAL, "finalLayout": GENERAL}
        attachment = vk.VkAttachmentDescription(format=self.image.format, samples=1, **layouts)
        subpass = vk.VkSubpassDescription(pColorAttachments=[vk.VkAttachmentReference(0, GENERAL)])
        self.render_pass = run.create("RenderPass", pAttachments=[attachment], pSubpasses=[subpass])
        shape = {"width": size, "height": size, "layers": 1, "pAttachments": [self.image.view]}
        self.framebuffer = run.create("Framebuffer", renderPass=self.render_pass, **shape)

    @contextlib.contextmanager
    def drawing(self, commands):
        info = vk.VkRenderPassBeginInfo(renderPass=self.render_pass, framebuffer=self.framebuffer, renderArea=self.area)
        vk.vkCmdBeginRenderPass(commands, info, vk.VK_SUBPASS_CONTENTS_INLINE)
        yield
        vk.vkCmdEndRenderPass(commands)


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


def draw(device, shaders, attributes, resources, size, topology="triangle_list"):
    """Draw on transparent black. Gives the pixels, [y][x][channel], and the contents of the resources."""
    with contextlib.ExitStack() as scope:
        run = Pass(device, scope, shaders, resources, {})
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
            layout=run.bindings.layout,
            renderPass=canvas.render_pass,
        )
        pipeline = vk.vkCreateGraphicsPipelines(run.context.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        buffers = [Buffer(run.context, data, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT) for data in attributes]
        with run.commands(vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline) as commands, canvas.drawing(commands):
            vk.vkCmdBindVertexBuffers(commands, 0, len(buffers), [each.handle for each in buffers], [0] * len(buffers))
            vk.vkCmdDraw(commands, len(attributes[0]), 1, 0, 0)
        return canvas.image.read(), run.contents()
