"""A Vulkan device with only the features that a layout file lists, and the objects that a launch binds."""

import numpy as np
import vulkan as vk

from .jobs import array_like

MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
TRANSFER = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
TEXELS = vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
BLOCKS = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
BUFFER_USAGE = BLOCKS | TRANSFER | TEXELS | vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
# The binding does not name these two.
USAGE_DEVICE_ADDRESS, ALLOCATE_DEVICE_ADDRESS = 0x20000, 0x2
COLOR, GENERAL = vk.VK_IMAGE_ASPECT_COLOR_BIT, vk.VK_IMAGE_LAYOUT_GENERAL
ANY_ACCESS = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
ANY_STAGE = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | vk.VK_PIPELINE_STAGE_HOST_BIT

# VkPhysicalDevice* structures, with the first minor version to use each in. A feature goes in the first that has it.
FEATURE_STRUCTURES = {
    "Vulkan11Features": 2, "Vulkan12Features": 2, "Vulkan13Features": 3,
    "8BitStorageFeatures": 1, "16BitStorageFeatures": 1, "ShaderFloat16Int8Features": 1,
    "ShaderAtomicInt64Features": 1, "BufferDeviceAddressFeatures": 1, "VariablePointersFeatures": 1,
    "ShaderSubgroupExtendedTypesFeatures": 1, "ScalarBlockLayoutFeatures": 1, "VulkanMemoryModelFeatures": 1,
    "Maintenance4Features": 1, "ShaderIntegerDotProductFeatures": 1, "ZeroInitializeWorkgroupMemoryFeatures": 1,
    "ShaderAtomicFloatFeaturesEXT": 1, "ShaderAtomicFloat2FeaturesEXT": 1, "ShaderClockFeaturesKHR": 1,
    "WorkgroupMemoryExplicitLayoutFeaturesKHR": 1,
}  # fmt: skip
ADDRESS_MODES = {
    "none": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp_to_edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirrored_repeat": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
}


def _fields(structure):
    return dict(vk.ffi.typeof(f"VkPhysicalDevice{structure}").fields)


def _feature_chain(minor, features):
    groups = {"Features": {}}
    candidates = ["Features", *(name for name, first in FEATURE_STRUCTURES.items() if first <= minor)]
    for feature in features:
        owners = [structure for structure in candidates if feature in _fields(structure)]
        if not owners:
            raise LookupError(f"the layout lists '{feature}', which is no feature of Vulkan 1.{minor} that I know")
        groups.setdefault(owners[0], {})[feature] = True
    core, chain = vk.VkPhysicalDeviceFeatures(**groups.pop("Features")), [None]
    for structure, enabled in groups.items():
        chain.append(getattr(vk, f"VkPhysicalDevice{structure}")(pNext=chain[-1], **enabled))
    return [*chain, vk.VkPhysicalDeviceFeatures2(pNext=chain[-1], features=core)]


class Device:
    def __init__(self, minor, features, extensions):
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, minor, 0))
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        physical = vk.vkEnumeratePhysicalDevices(instance)[0]
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
        family = next(index for index, each in enumerate(families) if each.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        chain = _feature_chain(minor, features)
        info = vk.VkDeviceCreateInfo(pNext=chain[-1], pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions)
        self.handle = vk.vkCreateDevice(physical, info, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, family, 0)
        self.family = family
        memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        self.memory_types = [memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)]
        self.address_of = None
        if "bufferDeviceAddress" in features:
            name = b"vkGetBufferDeviceAddress" if minor >= 2 else b"vkGetBufferDeviceAddressKHR"
            found = vk.lib.vkGetDeviceProcAddr(self.handle, name)
            self.address_of = vk.ffi.cast("PFN_vkGetBufferDeviceAddress", found)

    def create(self, kind, scope, **fields):
        """vkCreateKind; the object is destroyed when `scope`, an ExitStack, closes."""
        made = getattr(vk, f"vkCreate{kind}")(self.handle, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)
        scope.callback(getattr(vk, f"vkDestroy{kind}"), self.handle, made, None)
        return made

    def allocate(self, scope, needs, properties):
        fits = (
            index
            for index, flags in enumerate(self.memory_types)
            if needs.memoryTypeBits >> index & 1 and flags & properties == properties
        )
        addressable = vk.VkMemoryAllocateFlagsInfo(flags=ALLOCATE_DEVICE_ADDRESS) if self.address_of else None
        info = vk.VkMemoryAllocateInfo(pNext=addressable, allocationSize=needs.size, memoryTypeIndex=next(fits))
        memory = vk.vkAllocateMemory(self.handle, info, None)
        scope.callback(vk.vkFreeMemory, self.handle, memory, None)
        return memory


def barrier(commands, images=()):
    """Everything before is visible to everything after, the host included."""
    memory = vk.VkMemoryBarrier(srcAccessMask=ANY_ACCESS, dstAccessMask=ANY_ACCESS)
    vk.vkCmdPipelineBarrier(commands, ANY_STAGE, ANY_STAGE, 0, 1, [memory], 0, None, len(images), images or None)


class Buffer:
    def __init__(self, device, scope, data):
        self.device = device
        # Narrow data may be reached through whole words.
        self.size = max(4, -(-len(data) // 4) * 4)
        usage = BUFFER_USAGE | (USAGE_DEVICE_ADDRESS if device.address_of else 0)
        self.handle = device.create("Buffer", scope, size=self.size, usage=usage)
        memory = device.allocate(scope, vk.vkGetBufferMemoryRequirements(device.handle, self.handle), MAPPABLE)
        vk.vkBindBufferMemory(device.handle, self.handle, memory, 0)
        self.view = vk.vkMapMemory(device.handle, memory, 0, self.size, 0)
        self.view[:] = bytes(data).ljust(self.size, b"\0")

    @property
    def address(self):
        info = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        return self.device.address_of(self.device.handle, vk.ffi.addressof(info))

    @property
    def descriptor(self):
        return {"pBufferInfo": [vk.VkDescriptorBufferInfo(buffer=self.handle, range=self.size)]}

    def read(self, model):
        return array_like(self.view, model)


def _format(image):
    bits = 8 * image.data.itemsize
    channels = "".join(f"{channel}{bits}" for channel in image.channel_order.replace("DEPTH", "R"))
    return getattr(vk, f"VK_FORMAT_{channels}_{image.channel_type.removesuffix(str(bits))}")


class TexelBuffer(Buffer):
    def __init__(self, device, scope, image):
        super().__init__(device, scope, image.data.tobytes())
        fields = {"buffer": self.handle, "format": _format(image), "range": image.data.nbytes}
        self.texels = device.create("BufferView", scope, **fields)

    @property
    def descriptor(self):
        return {"pTexelBufferView": [self.texels]}


class Texture:
    def __init__(self, device, scope, image, storage):
        self.levels = [image.data, *image.mipmaps]
        self.arrayed = image.kind.endswith("array")
        self.layers = len(image.data) if self.arrayed else 1
        self.staging = [Buffer(device, scope, np.ascontiguousarray(level).tobytes()) for level in self.levels]
        usage = vk.VK_IMAGE_USAGE_STORAGE_BIT if storage else vk.VK_IMAGE_USAGE_SAMPLED_BIT
        self.handle = device.create(
            "Image",
            scope,
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{image.kind[:2].upper()}"),
            format=_format(image),
            extent=self._extent(image.data),
            mipLevels=len(self.levels),
            arrayLayers=self.layers,
            samples=1,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        memory = device.allocate(scope, vk.vkGetImageMemoryRequirements(device.handle, self.handle), 0)
        vk.vkBindImageMemory(device.handle, self.handle, memory, 0)
        self.whole = vk.VkImageSubresourceRange(aspectMask=COLOR, levelCount=len(self.levels), layerCount=self.layers)
        view_type = getattr(vk, f"VK_IMAGE_VIEW_TYPE_{image.kind.upper()}")
        fields = {"image": self.handle, "viewType": view_type, "format": _format(image), "subresourceRange": self.whole}
        view = device.create("ImageView", scope, **fields)
        self.descriptor = {"pImageInfo": [vk.VkDescriptorImageInfo(imageView=view, imageLayout=GENERAL)]}

    def _extent(self, level):
        width, height, depth = (*level.shape[self.arrayed : -1][::-1], 1, 1)[:3]
        return vk.VkExtent3D(width, height, depth)

    def _copies(self):
        for index, (level, staging) in enumerate(zip(self.levels, self.staging, strict=True)):
            part = vk.VkImageSubresourceLayers(aspectMask=COLOR, mipLevel=index, layerCount=self.layers)
            yield staging.handle, [vk.VkBufferImageCopy(imageSubresource=part, imageExtent=self._extent(level))]

    def upload(self, commands):
        fields = {"dstAccessMask": ANY_ACCESS, "newLayout": GENERAL, "subresourceRange": self.whole}
        barrier(commands, [vk.VkImageMemoryBarrier(image=self.handle, **fields)])
        for buffer, regions in self._copies():
            vk.vkCmdCopyBufferToImage(commands, buffer, self.handle, GENERAL, 1, regions)

    def download(self, commands):
        for buffer, regions in self._copies():
            vk.vkCmdCopyImageToBuffer(commands, self.handle, GENERAL, buffer, 1, regions)

    def read(self, _):
        levels = [staging.read(level) for level, staging in zip(self.levels, self.staging, strict=True)]
        return levels if len(levels) > 1 else levels[0]


class SamplerObject:
    def __init__(self, device, scope, sampler, integer):
        filtering = vk.VK_FILTER_LINEAR if sampler.filter == "linear" else vk.VK_FILTER_NEAREST
        mode = ADDRESS_MODES[sampler.addressing]
        handle = device.create(
            "Sampler",
            scope,
            magFilter=filtering,
            minFilter=filtering,
            addressModeU=mode,
            addressModeV=mode,
            addressModeW=mode,
            maxLod=1000.0 if sampler.normalized else 0.0,
            borderColor=getattr(vk, f"VK_BORDER_COLOR_{'INT' if integer else 'FLOAT'}_TRANSPARENT_BLACK"),
            unnormalizedCoordinates=not sampler.normalized,
        )
        self.descriptor = {"pImageInfo": [vk.VkDescriptorImageInfo(sampler=handle)]}
