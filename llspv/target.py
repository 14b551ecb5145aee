"""What each environment allows. Passes ask about features, never about the name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .diagnostics import OptionError, Unsupported
from .workarounds import DEFAULT_WORKAROUNDS, WORKAROUNDS

Version = tuple[int, int]

OPENCL, VULKAN, OPENGL = "opencl", "vulkan", "opengl"

# SPIR-V's limit. With 64-bit values this is still well within an instruction's 65,535 words.
MAX_SWITCH_CASES = 16383


class Target(NamedTuple):
    name: str
    # Whose environment specification holds, and its version: for what that alone settles, such as a built-in's name.
    api: str
    api_version: Version
    # Of SPIR-V.
    min_version: Version
    max_version: Version
    # Shader capability and GLSL.std.450, rather than Kernel and OpenCL.std.
    shader: bool = False
    # Buffers are device addresses (PhysicalStorageBuffer64), rather than descriptors.
    buffer_addresses: bool = False
    # Bindings come in sets, rather than in one sequence.
    descriptor_sets: bool = False
    push_constants: bool = False
    # Samplers are bound apart from their images.
    separate_samplers: bool = False
    upper_left_origin: bool = False
    # Whether `buffer_addresses` may be chosen.
    has_addresses: bool = False
    # Whether a function may be passed an image, or an offset into a buffer, where otherwise it is inlined.
    passes_resources: bool = False
    # OpenCL 1.2 has only relaxed device-scope atomics, sequentially consistent barriers and no generic pointers.
    scoped_memory: bool = True
    # Extensions are allowed if listed here, or, with `all_extensions`, if not listed.
    extensions: frozenset[str] = frozenset()
    all_extensions: bool = False
    # Vulkan's names for the features and properties that the user says the device lacks.
    lacks: frozenset[str] = frozenset()
    # The same for those that llspv uses only if the user says that the device has them.
    has: frozenset[str] = frozenset()
    # The OpenCL C built-ins that the user takes from the device, at whatever accuracy it has; or "all".
    native: frozenset[str] = frozenset()
    # Every pointer argument of a kernel counts as `restrict`.
    assume_restrict: bool = False
    # `llvm.fmuladd` is a multiplication and an addition, rather than OpenCL.std's `mad`.
    splits_fmuladd: bool = False
    # Pointers to functions have the storage class CodeSectionINTEL, rather than Function.
    code_section_pointers: bool = False
    # Accesses to integer images say SignExtend or ZeroExtend, if SPIR-V 1.4 is allowed.
    marks_texel_signs: bool = False
    workarounds: frozenset[str] = DEFAULT_WORKAROUNDS

    @property
    def vector_lengths(self) -> tuple[int, ...]:
        return (2, 3, 4) if self.shader else (2, 3, 4, 8, 16)

    @property
    def shares_functions(self) -> bool:
        """Whether a shader's function may take buffers and images, where otherwise it is always inlined."""
        return self.passes_resources and not self.buffer_addresses

    def works_round(self, fault: str) -> bool:
        assert fault in WORKAROUNDS, fault
        return fault in self.workarounds

    def allows(self, extension: str) -> bool:
        return (extension in self.extensions) != self.all_extensions

    def require(self, extension: str, construct: str) -> None:
        if not self.allows(extension):
            raise Unsupported(f"{construct} needs {extension}", f"pass --spirv-ext=+{extension}")

    def with_extensions(self, changes: Iterable[str]) -> Target:
        """Apply `+NAME`, `-NAME`, `+all` and `-all`, from left to right."""
        listed, inverted = self.extensions, self.all_extensions
        for change in changes:
            enable, name = change.startswith("+"), change[1:]
            if change[:1] not in ("+", "-") or not (name == "all" or name.startswith("SPV_")):
                raise OptionError(f"'{change}' is no extension change: write +SPV_NAME, -SPV_NAME, +all or -all")
            if name == "all":
                listed, inverted = frozenset(), enable
            else:
                listed = listed | {name} if enable != inverted else listed - {name}
        return self._replace(extensions=listed, all_extensions=inverted)


def _vulkan(minor: int, spirv: Version, extensions: frozenset[str]) -> Target:
    return Target(
        f"vulkan1.{minor}", VULKAN, (1, minor), (1, 3), spirv, extensions=extensions,
        shader=True, descriptor_sets=True, push_constants=True, separate_samplers=True, upper_left_origin=True,
        has_addresses=True, passes_resources=True,
    )  # fmt: skip


# These only expose optional device features, which the layout file lists where a module needs them.
_VULKAN = frozenset(
    {"SPV_KHR_8bit_storage", "SPV_KHR_16bit_storage", "SPV_KHR_float_controls", "SPV_KHR_physical_storage_buffer"}
) | {"SPV_KHR_maximal_reconvergence"}
# Only debug information uses this. The layout file lists it until Vulkan 1.3, whose core took it in.
_VULKAN |= {"SPV_KHR_non_semantic_info"}
_VULKAN_1_3 = _VULKAN | {"SPV_EXT_demote_to_helper_invocation", "SPV_KHR_terminate_invocation"}
_NARROW_TYPES = frozenset({"shaderInt8", "shaderInt16", "shaderFloat16"})

ENVIRONMENTS = {
    target.name: target
    for target in (
        Target("opencl", OPENCL, (3, 0), (1, 0), (1, 6)),
        Target("opencl1.2", OPENCL, (1, 2), (1, 0), (1, 0), scoped_memory=False),
        Target("opencl2.0", OPENCL, (2, 0), (1, 0), (1, 0)),
        Target("opencl2.1", OPENCL, (2, 1), (1, 0), (1, 0)),
        Target("opencl2.2", OPENCL, (2, 2), (1, 0), (1, 2)),
        Target("opencl3.0", OPENCL, (3, 0), (1, 0), (1, 6)),
        _vulkan(1, (1, 3), _VULKAN),
        _vulkan(2, (1, 5), _VULKAN),
        _vulkan(3, (1, 6), _VULKAN_1_3),
        _vulkan(4, (1, 6), _VULKAN_1_3 | {"SPV_KHR_float_controls2"}),
        Target("opengl4.6", OPENGL, (4, 6), (1, 0), (1, 0), shader=True, lacks=_NARROW_TYPES),
    )
}
