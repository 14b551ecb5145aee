"""The logical device, its memory and its queue. Work is synchronous: a batch has finished when its block ends."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any, Final, NamedTuple

import vulkan as vk

from ..layout import Layout
from .abilities import NEWEST_MINOR, Abilities, minor_of
from .arguments import Array, LaunchError

LOCAL: Final = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
MAPPABLE: Final = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
# The host reads other mappable memory very slowly.
CACHED: Final = MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_ANY_ACCESS: Final = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
_ANY_STAGE: Final = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_BARRIER: Final = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT, dstAccessMask=_ANY_ACCESS)
_BEGIN: Final = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
# The binding does not name these two.
_ALLOCATE_DEVICE_ADDRESS: Final = 0x2
_ENUMERATE_PORTABILITY: Final = 0x1
# VkPhysicalDeviceType, the best first: a discrete GPU, an integrated one, a virtual one, a CPU, anything else.
_PREFERENCE: Final = (2, 1, 3, 4, 0)


class Block(NamedTuple):
    """A VkBuffer with its memory, which the host may have mapped. Closing `scope` frees them."""

    handle: Any
    mapped: Array | None
    scope: ExitStack


def _free(spare_blocks: dict[tuple[int, int], list[Block]]) -> None:
    for blocks in spare_blocks.values():
        for block in blocks:
            block.scope.close()


def succeed(result: int, action: str) -> None:
    """Check the VkResult of a function of `vk.lib`, which is called where the binding's wrapper would be too slow."""
    if result:
        name = vk.exception_codes[result].__name__ if result in vk.exception_codes else f"result {result}"
        raise LaunchError(f"the driver could not {action}: {name}")


def _open_instance(minor: int) -> Any:
    portable = "VK_KHR_portability_enumeration"
    extensions = [portable] * any(
        each.extensionName == portable for each in vk.vkEnumerateInstanceExtensionProperties(None)
    )
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, minor, 0))
    flags = _ENUMERATE_PORTABILITY if extensions else 0
    info = vk.VkInstanceCreateInfo(flags=flags, pApplicationInfo=application, ppEnabledExtensionNames=extensions)
    return vk.vkCreateInstance(info, None)


def _queue_family(physical: Any) -> int | None:
    """One that computes, and if possible draws too."""
    flags = [family.queueFlags for family in vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)]
    computing = [index for index, each in enumerate(flags) if each & vk.VK_QUEUE_COMPUTE_BIT]
    return max(computing, key=lambda index: flags[index] & vk.VK_QUEUE_GRAPHICS_BIT, default=None)


def _choose(instance: Any, name: str) -> Any:
    found = [(vk.vkGetPhysicalDeviceProperties(each), each) for each in vk.vkEnumeratePhysicalDevices(instance)]
    for about, physical in sorted(found, key=lambda pair: _PREFERENCE.index(pair[0].deviceType)):
        is_usable = vk.VK_VERSION_MINOR(about.apiVersion) >= 1 and _queue_family(physical) is not None
        if is_usable and name.lower() in about.deviceName.lower():
            return physical
    names = ", ".join(about.deviceName for about, _ in found) or "none"
    raise LaunchError(
        f"no device{f' named {name!r}' if name else ''} computes with Vulkan 1.1; the devices are: {names}"
    )


class Context:
    def __init__(self, name: str, layouts: Sequence[Layout], staging: bool) -> None:
        self.scope = ExitStack()
        weakref.finalize(self, self.scope.close)
        minor = max(map(minor_of, layouts), default=NEWEST_MINOR)
        try:
            instance = _open_instance(minor)
            self.scope.callback(vk.vkDestroyInstance, instance, None)
            self.physical = _choose(instance, name)
            self.abilities = Abilities(self.physical, minor, layouts)
            family = _queue_family(self.physical)
            queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
            wanted = {"pNext": self.abilities.chain[0].header, "ppEnabledExtensionNames": self.abilities.extensions}
            self.handle = vk.vkCreateDevice(
                self.physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=[queue], **wanted), None
            )
        except vk.VkError as error:
            raise LaunchError(f"cannot open a Vulkan device ({type(error).__name__}); is a driver installed?") from None
        self.scope.callback(vk.vkDestroyDevice, self.handle, None)
        self.staging = staging
        self.has_addresses = "bufferDeviceAddress" in self.abilities.present
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        self._memory_types = [memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)]
        self._allocations: set[Any] = set()
        self._addressable = vk.VkMemoryAllocateFlagsInfo(flags=_ALLOCATE_DEVICE_ADDRESS * self.has_addresses)
        self.samplers: dict[object, Any] = {}
        # By size and usage.
        self.spare_blocks: dict[tuple[int, int], list[Block]] = {}
        self.scope.callback(_free, self.spare_blocks)

        self.lock = RLock()
        self._queue = vk.vkGetDeviceQueue(self.handle, family, 0)
        self._pool = self.create("CommandPool", self.scope, queueFamilyIndex=family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        self._command_buffers = vk.vkAllocateCommandBuffers(self.handle, info)
        self._submission = vk.VkSubmitInfo(commandBufferCount=1, pCommandBuffers=self._command_buffers)
        # What waits for the open batch to finish; None if there is none.
        self._waiting: list[Callable[[], object]] | None = None

    def scope_for(self, owner: object) -> ExitStack:
        """A scope that closes when `owner` is freed. The device lasts until then."""
        scope = ExitStack()
        weakref.finalize(owner, lambda _: scope.close(), self)
        return scope

    def create(self, kind: str, scope: ExitStack, **members: object) -> Any:
        """vkCreateKind. The object is destroyed when `scope` closes."""
        info, made = getattr(vk, f"Vk{kind}CreateInfo")(**members), vk.ffi.new(f"Vk{kind} *")
        create, destroy = getattr(vk.lib, f"vkCreate{kind}"), getattr(vk.lib, f"vkDestroy{kind}")
        succeed(create(self.handle, vk.ffi.addressof(info), vk.ffi.NULL, made), f"create a Vk{kind}")
        scope.callback(destroy, self.handle, made[0], vk.ffi.NULL)
        return made[0]

    def back(self, kind: str, resource: Any, scope: ExitStack, *preferences: int) -> tuple[Any, int]:
        """Give a Buffer or an Image memory with the first properties that are to be had. Returns it, and those."""
        needs, memory = vk.ffi.new("VkMemoryRequirements *"), vk.ffi.new("VkDeviceMemory *")
        getattr(vk.lib, f"vkGet{kind}MemoryRequirements")(self.handle, resource, needs)
        properties, index = next(
            (wanted, index)
            for wanted in preferences
            for index, flags in enumerate(self._memory_types)
            if needs.memoryTypeBits >> index & 1 and flags & wanted == wanted
        )
        self.abilities.check_limit("maxMemoryAllocationCount", len(self._allocations) + 1, "buffers and images")
        type, chain = vk.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, vk.ffi.addressof(self._addressable)
        info = vk.ffi.new("VkMemoryAllocateInfo *", (type, chain, needs.size, index))
        succeed(vk.lib.vkAllocateMemory(self.handle, info, vk.ffi.NULL, memory), f"allocate {needs.size} bytes")
        scope.callback(vk.lib.vkFreeMemory, self.handle, memory[0], vk.ffi.NULL)
        self._allocations.add(memory[0])
        scope.callback(self._allocations.discard, memory[0])
        succeed(getattr(vk.lib, f"vkBind{kind}Memory")(self.handle, resource, memory[0], 0), "bind memory")
        return memory[0], properties

    @contextmanager
    def batch(self) -> Iterator[Any]:
        """The command buffer, which runs when the outermost block ends. Each block sees what earlier ones wrote."""
        commands = self._command_buffers[0]
        with self.lock:
            if self._waiting is not None:
                yield commands
                self.barrier(commands)
                return
            succeed(vk.lib.vkResetCommandPool(self.handle, self._pool, 0), "reset its commands")
            succeed(vk.lib.vkBeginCommandBuffer(commands, vk.ffi.addressof(_BEGIN)), "record commands")
            waiting: list[Callable[[], object]] = []
            self._waiting = waiting
            try:
                yield commands
                self.barrier(commands)
                succeed(vk.lib.vkEndCommandBuffer(commands), "record commands")
                succeed(vk.lib.vkQueueSubmit(self._queue, 1, vk.ffi.addressof(self._submission), vk.ffi.NULL), "submit")
            finally:
                self._waiting = None
                # Even after an interrupt, since the batch's resources are about to be freed.
                succeed(vk.lib.vkQueueWaitIdle(self._queue), "finish its work")
            for action in waiting:
                action()

    def afterwards(self, action: Callable[[], object]) -> None:
        """Do this once the open batch has run, or now if there is none."""
        with self.lock:
            if self._waiting is None:
                action()
            else:
                self._waiting.append(action)

    def barrier(self, commands: Any) -> None:
        """All earlier work, of earlier batches too, is finished and visible to all later work and to the host."""
        later, null = _ANY_STAGE | vk.VK_PIPELINE_STAGE_HOST_BIT, vk.ffi.NULL
        vk.lib.vkCmdPipelineBarrier(commands, _ANY_STAGE, later, 0, 1, vk.ffi.addressof(_BARRIER), 0, null, 0, null)
