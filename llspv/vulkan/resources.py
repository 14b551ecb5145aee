"""Buffers, images and samplers on the device."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Final

import numpy as np
import vulkan as vk

from .arguments import ADDRESSING, CHANNEL_ORDERS, CHANNEL_TYPES, Array, LaunchError, Sampler, Texels, plain
from .context import CACHED, LOCAL, MAPPABLE, Block, Context, succeed

# A member of VkWriteDescriptorSet, and its value.
Descriptor = tuple[str, Any]

COLOR: Final = vk.VK_IMAGE_ASPECT_COLOR_BIT
GENERAL: Final = vk.VK_IMAGE_LAYOUT_GENERAL
_TRANSFER: Final = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
# The binding does not name this one.
_DEVICE_ADDRESS: Final = 0x20000
# Allocating takes longer than a short kernel does, so a few small blocks are kept for the next buffers.
_SPARE_BYTES: Final = 1 << 20
_SPARES_OF_A_SIZE: Final = 8
# The axes of an image's array, before its channels.
_AXES: Final = {"1d": 1, "2d": 2, "3d": 3, "1d_array": 2, "2d_array": 3, "1d_buffer": 1}
_ADDRESS_MODES: Final = ("CLAMP_TO_EDGE", "CLAMP_TO_EDGE", "CLAMP_TO_BORDER", "REPEAT", "MIRRORED_REPEAT")


def _allocate(context: Context, size: int, usage: int) -> Block:
    with ExitStack() as scope:
        every_usage = usage | _TRANSFER | _DEVICE_ADDRESS * context.has_addresses
        handle = context.create("Buffer", scope, size=size, usage=every_usage)
        preferences = (CACHED, MAPPABLE) if not usage else (LOCAL,) if context.staging else (LOCAL | CACHED, LOCAL)
        memory, properties = context.back("Buffer", handle, scope, *preferences)
        mapped = None
        if properties & MAPPABLE:
            start = vk.ffi.new("void **")
            succeed(vk.lib.vkMapMemory(context.handle, memory, 0, size, 0, start), "map memory")
            mapped = np.frombuffer(vk.ffi.buffer(start[0], size), np.uint8)
        return Block(handle, mapped, scope.pop_all())


def _release(context: Context, key: tuple[int, int], block: Block) -> None:
    if key[0] <= _SPARE_BYTES and len(context.spare_blocks.setdefault(key, [])) < _SPARES_OF_A_SIZE:
        context.spare_blocks[key].append(block)
    else:
        block.scope.close()


class Buffer:
    """An array in the device's memory. It is freed with the last reference to it."""

    def __init__(self, context: Context, array: Array, usage: int = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) -> None:
        """Without a `usage` this is a staging buffer: the host can map it, and `array` is not copied to it."""
        self.context, self.shape, self.dtype, self.nbytes = context, array.shape, plain(array).dtype, array.nbytes
        # Kernels may reach narrow data through whole words.
        self.size = max(4, self.nbytes + -self.nbytes % 4)
        # Sizes that may be used again are powers of two, so that there are few of them.
        key = 1 << (self.size - 1).bit_length() if self.size <= _SPARE_BYTES else self.size, usage
        try:
            block = context.spare_blocks[key].pop()
        except (KeyError, IndexError):
            block = _allocate(context, *key)
        weakref.finalize(self, _release, context, key, block)
        self.handle: Any = block.handle
        self._mapped: Array | None = block.mapped
        self.descriptor: Descriptor = "pBufferInfo", vk.ffi.new("VkDescriptorBufferInfo *", (self.handle, 0, self.size))
        if usage:
            self.upload(array)

    @property
    def address(self) -> int:
        """The device address, for a kernel that was translated with `pointers="addresses"` to follow."""
        if not self.context.has_addresses:
            raise LaunchError(f"{self.context.abilities.name} lacks bufferDeviceAddress")
        name = b"vkGetBufferDeviceAddress" + b"KHR" * (self.context.abilities.minor < 2)
        function = vk.ffi.cast("PFN_vkGetBufferDeviceAddress", vk.lib.vkGetDeviceProcAddr(self.context.handle, name))
        info = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        return int(function(self.context.handle, vk.ffi.addressof(info)))

    def read(self) -> Array:
        """A new array with the buffer's contents."""
        array = np.empty(self.shape, self.dtype)
        self.download(array)
        return array

    def write(self, array: Array) -> None:
        """Replace the contents with those of an array of the same shape and dtype."""
        _check_alike(array, self.shape, self.dtype)
        self.upload(array)

    def upload(self, array: Array) -> None:
        """Copy an array to the buffer's start."""
        if self._mapped is not None:
            with self.context.lock:
                np.copyto(*_as_bytes(self._mapped, array))
        elif array.nbytes:
            with self.context.batch() as commands:
                source = _staged(self.context, array)
                vk.vkCmdCopyBuffer(commands, source.handle, self.handle, 1, [vk.VkBufferCopy(size=array.nbytes)])

    def download(self, array: Array) -> None:
        """Fill an array from the buffer's start, once the open batch has run."""
        if self._mapped is not None:
            # The closure keeps the buffer, and so its mapping, until then.
            self.context.afterwards(lambda: np.copyto(*_as_bytes(self._mapped, array)[::-1]))
        elif array.nbytes:
            with self.context.batch() as commands:
                target = Buffer(self.context, array, 0)
                vk.vkCmdCopyBuffer(commands, self.handle, target.handle, 1, [vk.VkBufferCopy(size=array.nbytes)])
                target.download(array)


def _as_bytes(mapped: Any, array: Array) -> tuple[Array, Array]:
    """Mapped memory in the array's shape, and the array. Both are opaque items, so a struct's padding is copied too."""
    item = f"V{array.itemsize}"
    return np.ndarray(array.shape, item, mapped), array.view(item)


def _check_alike(array: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if (array.shape, array.dtype) != (shape, dtype):
        raise LaunchError(f"the array is {array.dtype} of shape {array.shape}, and must be {dtype} of shape {shape}")


def _staged(context: Context, array: Array) -> Buffer:
    """A copy of the array that lasts until the open batch has run."""
    buffer = Buffer(context, array, 0)
    buffer.upload(array)
    context.afterwards(lambda: buffer)
    return buffer


def _format(texels: Texels) -> tuple[str, int]:
    data, order = plain(texels.data), texels.channel_order.replace("DEPTH", "R")
    if texels.kind not in _AXES:
        raise LaunchError(f"an image's kind is one of {', '.join(_AXES)}, not {texels.kind!r}")
    if data.ndim != _AXES[texels.kind] + 1 or not data.size:
        raise LaunchError(f"a {texels.kind} image has {_AXES[texels.kind]} axes and one of channels, not {data.shape}")
    bits = str(8 * data.itemsize)
    name = f"VK_FORMAT_{''.join(channel + bits for channel in order)}_{texels.channel_type.removesuffix(bits)}"
    is_known = texels.channel_order in CHANNEL_ORDERS and texels.channel_type in CHANNEL_TYPES and hasattr(vk, name)
    if not is_known or len(order) != data.shape[-1]:
        raise LaunchError(
            f"no image has {data.shape[-1]} channels ({order}) of {data.dtype}: it has 1, 2 or 4, "
            "of float16, float32 or integers of up to 32 bits, or of up to 16 if they are normalized"
        )
    return name, getattr(vk, name)


class Image:
    """An image in the device's memory. It is freed with the last reference to it."""

    def __init__(self, context: Context, texels: Texels, usage: int = 0) -> None:
        """`usage` is what the image is for besides kernels."""
        self.context, self.kind, self.dtype = context, texels.kind, texels.data.dtype
        self.format_name, self.format = _format(texels)
        self.channel_order, self.channel_type = texels.channel_order, texels.channel_type
        self.shapes = [level.shape for level in (texels.data, *texels.mipmaps)]
        self._scope = context.scope_for(self)
        # The `kind`s of argument that the device lets this format be, each with its usage bit.
        able = vk.vkGetPhysicalDeviceFormatProperties(context.physical, self.format)
        if self.kind == "1d_buffer":
            kinds, features, prefix = ("uniform_texel_buffer", "storage_texel_buffer"), able.bufferFeatures, "BUFFER"
        else:
            kinds, features, prefix = ("sampled_image", "storage_image"), able.optimalTilingFeatures, "IMAGE"
        self.uses = [kind for kind in kinds if features & getattr(vk, f"VK_FORMAT_FEATURE_{kind.upper()}_BIT")]
        if not self.uses:
            raise LaunchError(f"{context.abilities.name} has no {self.kind} images of {self.format_name}")
        usage |= sum(getattr(vk, f"VK_{prefix}_USAGE_{kind.removesuffix('_image').upper()}_BIT") for kind in self.uses)
        self._buffer: Buffer | None = None
        self.descriptor = self._make_buffer(texels, usage) if self.kind == "1d_buffer" else self._make(texels, usage)

    def _make_buffer(self, texels: Texels, usage: int) -> Descriptor:
        self.context.abilities.check_limit("maxTexelBufferElements", len(texels.data), "texels")
        self._buffer = Buffer(self.context, texels.data, usage)
        members = {"buffer": self._buffer.handle, "format": self.format, "range": texels.data.nbytes}
        return "pTexelBufferView", vk.ffi.new(
            "VkBufferView *", self.context.create("BufferView", self._scope, **members)
        )

    def _make(self, texels: Texels, usage: int) -> Descriptor:
        context, extent, levels = self.context, self._extent(0), len(self.shapes)
        self._layers = len(texels.data) if self.kind.endswith("array") else 1
        for level, data in enumerate(texels.mipmaps, 1):
            halved = [max(1, size >> level) for size in extent[int(self.kind[0]) - 1 :: -1]]
            _check_alike(data, (*texels.data.shape[: -1 - len(halved)], *halved, texels.data.shape[-1]), self.dtype)
        if levels > max(extent).bit_length():
            raise LaunchError(f"an image of the size {extent} has fewer than {levels} levels")
        context.abilities.check_limit(f"maxImageDimension{self.kind[:2].upper()}", max(extent), "texels along an axis")
        context.abilities.check_limit("maxImageArrayLayers", self._layers, "layers")
        self.handle = context.create(
            "Image", self._scope, imageType=getattr(vk, f"VK_IMAGE_TYPE_{self.kind[:2].upper()}"), format=self.format,
            extent=extent, mipLevels=levels, arrayLayers=self._layers, samples=1,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )  # fmt: skip
        context.back("Image", self.handle, self._scope, LOCAL)
        whole = vk.VkImageSubresourceRange(aspectMask=COLOR, levelCount=levels, layerCount=self._layers)
        type = getattr(vk, f"VK_IMAGE_VIEW_TYPE_{self.kind.upper()}")
        members = {"image": self.handle, "subresourceRange": whole}
        self.view = context.create("ImageView", self._scope, viewType=type, format=self.format, **members)
        # The image keeps one layout, which allows every use.
        change = vk.VkImageMemoryBarrier(dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT, newLayout=GENERAL, **members)
        stages = vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT
        with context.batch() as commands:
            vk.vkCmdPipelineBarrier(commands, *stages, 0, 0, None, 0, None, 1, [change])
            for level, data in enumerate((texels.data, *texels.mipmaps)):
                self.write(data, level)
        return "pImageInfo", vk.ffi.new("VkDescriptorImageInfo *", (vk.ffi.NULL, self.view, GENERAL))

    def _extent(self, level: int) -> tuple[int, ...]:
        return (*self.shapes[level][self.kind.endswith("array") : -1][::-1], 1, 1)[:3]

    def _regions(self, level: int) -> Sequence[Any]:
        part = vk.VkImageSubresourceLayers(aspectMask=COLOR, mipLevel=level, layerCount=self._layers)
        return [vk.VkBufferImageCopy(imageSubresource=part, imageExtent=self._extent(level))]

    def read(self, level: int = 0) -> Array:
        """A new array with the texels of one mipmap level."""
        array = np.empty(self.shapes[level], self.dtype)
        self.download(array, level)
        return array

    def write(self, array: Array, level: int = 0) -> None:
        """Replace the texels of one mipmap level with those of an array of the same shape and dtype."""
        _check_alike(array, self.shapes[level], self.dtype)
        if self._buffer:
            return self._buffer.upload(array)
        with self.context.batch() as commands:
            source = _staged(self.context, array)
            vk.vkCmdCopyBufferToImage(commands, source.handle, self.handle, GENERAL, 1, self._regions(level))

    def download(self, array: Array, level: int = 0) -> None:
        """Fill an array of the level's shape, once the open batch has run."""
        if self._buffer:
            return self._buffer.download(array)
        with self.context.batch() as commands:
            target = Buffer(self.context, array, 0)
            vk.vkCmdCopyImageToBuffer(commands, self.handle, GENERAL, target.handle, 1, self._regions(level))
            target.download(array)


def sampler_descriptor(context: Context, sampler: Sampler, integer: bool = False) -> Descriptor:
    """Samplers last as long as the device. One for `integer` images has an integer border colour."""
    if (sampler, integer) not in context.samplers:
        if sampler.addressing not in ADDRESSING or sampler.filter not in ("nearest", "linear"):
            raise LaunchError(f"a sampler's filter is nearest or linear, and its addressing one of {ADDRESSING}")
        if "repeat" in sampler.addressing and not sampler.normalized:
            raise LaunchError(f"a sampler with the addressing {sampler.addressing} must be normalized")
        filter = getattr(vk, f"VK_FILTER_{sampler.filter.upper()}")
        mode = getattr(vk, f"VK_SAMPLER_ADDRESS_MODE_{_ADDRESS_MODES[ADDRESSING.index(sampler.addressing)]}")
        handle = context.create(
            "Sampler", context.scope, magFilter=filter, minFilter=filter,
            addressModeU=mode, addressModeV=mode, addressModeW=mode,
            maxLod=vk.VK_LOD_CLAMP_NONE if sampler.normalized else 0, unnormalizedCoordinates=not sampler.normalized,
            borderColor=getattr(vk, f"VK_BORDER_COLOR_{'INT' if integer else 'FLOAT'}_TRANSPARENT_BLACK"),
        )  # fmt: skip
        context.samplers[sampler, integer] = vk.ffi.new("VkDescriptorImageInfo *", {"sampler": handle})
    return "pImageInfo", context.samplers[sampler, integer]
