"""What a physical device can do, and what of that is enabled, by the names that the layout file uses."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Final

import vulkan as vk

from ..layout import Layout
from .arguments import LaunchError

NEWEST_MINOR: Final = 4
_NEVER: Final = 1000
# The extensions that modules may list: the minor version whose core took each in, and its structure of features.
# That is a name in the binding, or, for what is newer than the binding, the sType and the members.
_EXTENSIONS: Final[dict[str, tuple[int, str | tuple[int, str]]]] = {
    "VK_KHR_16bit_storage": (1, "16BitStorageFeatures"),
    "VK_KHR_multiview": (1, "MultiviewFeatures"),
    "VK_KHR_shader_draw_parameters": (1, "ShaderDrawParametersFeatures"),
    "VK_KHR_8bit_storage": (2, "8BitStorageFeatures"),
    "VK_KHR_buffer_device_address": (2, "BufferDeviceAddressFeatures"),
    "VK_KHR_shader_atomic_int64": (2, "ShaderAtomicInt64Features"),
    "VK_KHR_shader_float16_int8": (2, "ShaderFloat16Int8Features"),
    "VK_KHR_shader_float_controls": (2, ""),
    "VK_KHR_shader_subgroup_extended_types": (2, "ShaderSubgroupExtendedTypesFeatures"),
    "VK_EXT_descriptor_indexing": (2, "DescriptorIndexingFeatures"),
    "VK_EXT_shader_viewport_index_layer": (2, ""),
    "VK_EXT_shader_demote_to_helper_invocation": (3, "ShaderDemoteToHelperInvocationFeatures"),
    "VK_EXT_subgroup_size_control": (3, "SubgroupSizeControlFeatures"),
    "VK_KHR_shader_integer_dot_product": (3, "ShaderIntegerDotProductFeatures"),
    "VK_KHR_shader_non_semantic_info": (3, ""),
    "VK_KHR_shader_terminate_invocation": (3, "ShaderTerminateInvocationFeatures"),
    "VK_KHR_zero_initialize_workgroup_memory": (3, "ZeroInitializeWorkgroupMemoryFeatures"),
    "VK_KHR_shader_expect_assume": (4, (1000544000, "shaderExpectAssume")),
    "VK_KHR_shader_float_controls2": (4, (1000528000, "shaderFloatControls2")),
    "VK_KHR_shader_subgroup_rotate": (4, (1000416000, "shaderSubgroupRotate shaderSubgroupRotateClustered")),
    "VK_EXT_shader_atomic_float": (_NEVER, "ShaderAtomicFloatFeaturesEXT"),
    "VK_EXT_shader_atomic_float2": (_NEVER, "ShaderAtomicFloat2FeaturesEXT"),
    "VK_EXT_shader_image_atomic_int64": (_NEVER, "ShaderImageAtomicInt64FeaturesEXT"),
    "VK_KHR_shader_clock": (_NEVER, "ShaderClockFeaturesKHR"),
    "VK_KHR_shader_fma": (_NEVER, (1000579000, "shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64")),
    "VK_KHR_shader_maximal_reconvergence": (_NEVER, (1000434000, "shaderMaximalReconvergence")),
    "VK_KHR_shader_relaxed_extended_instruction": (_NEVER, (1000558000, "shaderRelaxedExtendedInstruction")),
    "VK_KHR_shader_subgroup_uniform_control_flow": (_NEVER, "ShaderSubgroupUniformControlFlowFeaturesKHR"),
}
_CORE_STRUCTURES: Final = ((2, "Vulkan11Features"), (2, "Vulkan12Features"), (3, "Vulkan13Features"))
# No module needs these, and they cost time or change the rules.
_UNWANTED: Final = re.compile("robust|protected|sparse|vulkanMemoryModel|.*(CaptureReplay|MultiDevice)")
# What the launcher itself uses. A device that has the last, as one on Metal does, must be opened with it.
_OWN: Final = {"subgroupSizeControl", "VK_EXT_subgroup_size_control", "VK_KHR_portability_subset"}
_HEADER_WORDS: Final = vk.ffi.sizeof("VkBaseOutStructure") // 4


def minor_of(layout: Layout) -> int:
    version = re.fullmatch(r"vulkan1\.(\d+)", layout["target_env"])
    if version is None:
        raise LaunchError(f"the module is for {layout['target_env']}; translate it for Vulkan, such as for vulkan1.3")
    return int(version[1])


def _members(name: str) -> list[str]:
    return [member for member, _ in vk.ffi.typeof(f"VkPhysicalDevice{name}").fields if member not in ("sType", "pNext")]


class _Features:
    """One structure of features. Each is a header and then 32-bit Booleans."""

    def __init__(self, structure: str | tuple[int, str]) -> None:
        if isinstance(structure, str):
            type = getattr(vk, f"VkPhysicalDevice{structure}")().sType
            self.names = _members("Features" if structure == "Features2" else structure)
        else:
            type, self.names = structure[0], structure[1].split()
        # The last word is for padding.
        self.words = vk.ffi.new("uint32_t[]", _HEADER_WORDS + len(self.names) + 1)
        self.header = vk.ffi.cast("VkBaseOutStructure *", self.words)
        self.header.sType = type

    def keep(self, wanted: set[str] | None) -> set[str]:
        """Turn off what is not wanted, and give the features that stay on."""
        for index, name in enumerate(self.names, _HEADER_WORDS):
            self.words[index] &= not _UNWANTED.match(name) if wanted is None else name in wanted
        return {name for index, name in enumerate(self.names, _HEADER_WORDS) if self.words[index]}


class Abilities:
    """With `layouts`, only what they list is enabled. Without, all that a module may need and the device has."""

    def __init__(self, physical: Any, minor: int, layouts: Sequence[Layout]) -> None:
        # This owns the memory of `limits`.
        self._general = vk.vkGetPhysicalDeviceProperties(physical)
        self.name: str = self._general.deviceName
        self.limits = self._general.limits
        self.minor = min(minor, vk.VK_VERSION_MINOR(self._general.apiVersion))
        listed = _OWN.union(*[[*layout.get("features", []), *layout.get("extensions", [])] for layout in layouts])
        offered = {each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(physical, None)}
        in_core = {name for name, (since, _) in _EXTENSIONS.items() if since <= self.minor}
        self.extensions = sorted(offered & (listed if layouts else {*_EXTENSIONS, *_OWN}) - in_core)
        self.present = {*in_core, *self.extensions}

        # A chain cannot hold an extension's structure beside the core structure that took its members.
        structures: list[str | tuple[int, str]] = [name for since, name in _CORE_STRUCTURES if since <= self.minor]
        merged_up_to = min(self.minor, 3) if structures else 0
        structures += [of for name, (since, of) in _EXTENSIONS.items() if name in self.present and since > merged_up_to]
        self.chain = [_Features(structure) for structure in ("Features2", *structures) if structure]
        for first, second in zip(self.chain, self.chain[1:], strict=False):
            first.header.pNext = second.header
        vk.lib.vkGetPhysicalDeviceFeatures2(physical, vk.ffi.cast("void *", self.chain[0].header))
        self.present.update(*[features.keep(listed if layouts else None) for features in self.chain])
        self._read_properties(physical)

    def _read_properties(self, physical: Any) -> None:
        floats = vk.VkPhysicalDeviceFloatControlsProperties()
        sizes = vk.VkPhysicalDeviceSubgroupSizeControlProperties()
        subgroups = vk.VkPhysicalDeviceSubgroupProperties()
        head = vk.VkPhysicalDeviceProperties2(pNext=subgroups)
        for extension, structure in (("VK_KHR_shader_float_controls", floats), ("VK_EXT_subgroup_size_control", sizes)):
            if extension in self.present:
                structure.pNext, head.pNext = head.pNext, vk.ffi.addressof(structure)
        vk.lib.vkGetPhysicalDeviceProperties2(physical, vk.ffi.addressof(head))
        self.present.update(name for name in _members("FloatControlsProperties") if getattr(floats, name))
        bits = {name: bit for name, bit in vars(vk).items() if name.startswith("VK_SUBGROUP_FEATURE_")}
        self.present.update(name for name, bit in bits.items() if subgroups.supportedOperations & bit)
        # The launcher sees to this one for each kernel.
        self.present.add("requiredSubgroupSize")
        self.subgroup_size: int = subgroups.subgroupSize
        can_choose = (
            "subgroupSizeControl" in self.present and sizes.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
        )
        self.subgroup_choices = range(sizes.minSubgroupSize, sizes.maxSubgroupSize + 1) if can_choose else range(0)
        self.most_subgroups: int = sizes.maxComputeWorkgroupSubgroups

    def check(self, layout: Layout) -> None:
        if minor_of(layout) > self.minor:
            remedy = f"translate it with target_env='vulkan1.{self.minor}'"
            raise LaunchError(f"the module is for {layout['target_env']}, and {self.name} has 1.{self.minor}; {remedy}")
        needs = [*layout.get("features", []), *layout.get("extensions", []), *layout.get("properties", [])]
        if missing := [name for name in needs if name not in self.present]:
            remedy = "translate it with those names in `lacks`, which avoids them or names the line that needs them"
            raise LaunchError(f"{self.name} lacks {', '.join(missing)}, which the module needs; {remedy}")

    def check_limit(self, limit: str, need: int, what: str) -> None:
        """`limit` is a member of VkPhysicalDeviceLimits."""
        most = getattr(self.limits, limit)
        if need > most:
            raise LaunchError(f"{need} {what} exceed {most}, the {limit} of {self.name}")
