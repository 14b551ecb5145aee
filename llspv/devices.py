"""What the user says of a device: the features that it lacks or has, and the built-ins to take from it."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches
from typing import Final

from .diagnostics import OptionError
from .registry import CAPABILITIES
from .spirv import grammar
from .target import Target

_WIDTHS: Final = (16, 32, 64)
# Each feature goes with a SPIR-V extension, which is what the passes ask about.
_EXTENSIONS: Final = {
    "storageBuffer8BitAccess": "SPV_KHR_8bit_storage",
    "storageBuffer16BitAccess": "SPV_KHR_16bit_storage",
    "shaderFloatControls2": "SPV_KHR_float_controls2",
    "shaderMaximalReconvergence": "SPV_KHR_maximal_reconvergence",
    "shaderSubgroupUniformControlFlow": "SPV_KHR_subgroup_uniform_control_flow",
    "shaderDemoteToHelperInvocation": "SPV_EXT_demote_to_helper_invocation",
    "shaderTerminateInvocation": "SPV_KHR_terminate_invocation",
}
_FUSED: Final = frozenset({f"shaderFmaFloat{width}" for width in _WIDTHS})
_MODES: Final = (
    "DenormPreserve",
    "DenormFlushToZero",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
# A device that lacks the first is taken to lack the others. Without a type, llspv keeps none of its width in buffers.
_ALSO_LACKS: Final = {
    "shaderInt8": ["storageBuffer8BitAccess"],
    "shaderInt16": ["storageBuffer16BitAccess"],
    "shaderFloat16": ["storageBuffer16BitAccess"],
    "VK_KHR_shader_float_controls": [
        "shaderFloatControls2",
        *[f"shader{mode}Float{width}" for mode in _MODES for width in _WIDTHS],
    ],
}
# The features that no capability stands for.
_OTHER_FEATURES: Final = """
shaderSubgroupExtendedTypes shaderSubgroupRotateClustered shaderDeviceClock shaderSubgroupClock requiredSubgroupSize
shaderBufferFloat16Atomics shaderBufferFloat32Atomics shaderBufferFloat64Atomics shaderImageFloat32Atomics
shaderSharedFloat16Atomics shaderSharedFloat32Atomics shaderSharedFloat64Atomics shaderZeroInitializeWorkgroupMemory
fragmentStoresAndAtomics vertexPipelineStoresAndAtomics"""


def feature_names() -> set[str]:
    listed = [name for row in CAPABILITIES.strip().splitlines() for name in row.split(";")[1].split()]
    return {*listed, *_EXTENSIONS, *_ALSO_LACKS, *_OTHER_FEATURES.split()}


def _builtin_names() -> set[str]:
    return {"all", "clamp", "divide", *[name.removeprefix("ocl.") for name in grammar.names("ocl.")]}


def _check(names: list[str], known: Collection[str], what: str, example: str) -> None:
    for name in names:
        if name not in known:
            near = get_close_matches(name, sorted(known), 1, 0.5)
            hint = f"did you mean {near[0]}?" if near else f"write one such as {example}"
            raise OptionError(f"'{name}' is no {what}: {hint}")


def describe_device(target: Target, lacks: list[str], has: list[str], native: list[str]) -> Target:
    _check(lacks + has, feature_names(), "Vulkan feature or property that a shader can need", "shaderInt64")
    _check(native, _builtin_names(), "maths function of OpenCL C", "fma")
    absent = {*lacks, *[implied for name in lacks for implied in _ALSO_LACKS.get(name, [])]}
    if both := set(lacks) & set(has):
        raise OptionError(f"--lacks and --has both name {min(both)}")
    present = set(has) - absent
    changes = [f"+{_EXTENSIONS[name]}" for name in present if name in _EXTENSIONS]
    changes += [f"-{_EXTENSIONS[name]}" for name in absent if name in _EXTENSIONS]
    if present & _FUSED and not target.allows("SPV_KHR_fma"):
        changes.append("+SPV_KHR_fma")
        absent |= _FUSED - present
    return target.with_extensions(changes)._replace(
        lacks=target.lacks - present | absent, has=target.has | present, native=target.native.union(native)
    )
