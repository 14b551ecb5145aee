"""What a module needs of a device: features and extensions to enable, and properties to check."""

from __future__ import annotations

from typing import Final

from .. import registry
from ..diagnostics import Unsupported
from ..ir.constants import Scalar, known_bits
from ..ir.scopes import SUBGROUP
from ..ir.types import F16, F64, I8, I16, I64, IMAGE_TEXEL, LOCAL
from ..ir.values import Instruction, Module
from ..layout import Layout
from ..spirv import grammar
from ..target import OPENGL, Target

FLOAT_MODES: Final = (
    "DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE", "RoundingModeRTZ",
)  # fmt: skip
TYPE_FEATURES: Final = {
    I8: "shaderInt8",
    I16: "shaderInt16",
    I64: "shaderInt64",
    F16: "shaderFloat16",
    F64: "shaderFloat64",
}
# No module keeps these types if the device lacks them.
_PROMOTED: Final = frozenset({"shaderInt8", "shaderInt16", "shaderFloat16"})
# These SPIR-V extensions have no capability, so the registry names no feature for them.
_EXTENSION_FEATURES: Final = {
    "SPV_KHR_maximal_reconvergence": "shaderMaximalReconvergence",
    "SPV_KHR_subgroup_uniform_control_flow": "shaderSubgroupUniformControlFlow",
    "SPV_KHR_relaxed_extended_instruction": "shaderRelaxedExtendedInstruction",
    "SPV_AMD_shader_early_and_late_fragment_tests": "shaderEarlyAndLateFragmentTests",
}
# For the features that no capability stands for, by how their names end.
_FEATURE_EXTENSIONS: Final = {
    "SubgroupExtendedTypes": "VK_KHR_shader_subgroup_extended_types",
    "Float16Atomics": "VK_EXT_shader_atomic_float2",
    "Float32Atomics": "VK_EXT_shader_atomic_float",
    "Float64Atomics": "VK_EXT_shader_atomic_float",
}
_FLOAT_ATOMICS: Final = {"OpAtomicFAddEXT": "Add", "OpAtomicFMinEXT": "MinMax", "OpAtomicFMaxEXT": "MinMax"}
_MEMORIES: Final = {LOCAL: "Shared", IMAGE_TEXEL: "Image"}
_WITH_FEATURES: Final = ("OpAtomic", "OpGroupNonUniform", "OpFmaKHR", "OpReadClockKHR", "OpTerminateInvocation")

# ARB_gl_spirv's list, with the capabilities that it ties to other OpenGL extensions.
_OPENGL_CAPABILITIES: Final = """
Matrix Shader Geometry Tessellation Float64 AtomicStorage TessellationPointSize GeometryPointSize ImageGatherExtended
StorageImageMultisample UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing ClipDistance CullDistance
StorageBufferArrayDynamicIndexing StorageImageArrayDynamicIndexing ImageCubeArray SampleRateShading ImageRect
SampledRect Sampled1D Image1D SampledCubeArray SampledBuffer ImageBuffer ImageMSArray StorageImageExtendedFormats
ImageQuery DerivativeControl InterpolationFunction TransformFeedback GeometryStreams StorageImageWriteWithoutFormat
MultiViewport Int64 SparseResidency MinLod StorageImageReadWithoutFormat Int64Atomics"""

_ANY_REMEDY: Final = "leave this entry point out with --entry, or use a device that has it and shorten --lacks"
_REMEDIES: Final = {
    "shaderFloat64": "compute in float: for a literal such as 0.3, write 0.3f or pass -cl-single-precision-constant",
    "shaderInt64": "compute this in 32-bit integers",
    "shaderSubgroupExtendedTypes": "convert the operand to a 32-bit type first",
    "shaderBufferInt64Atomics": "use 32-bit atomics",
    "shaderSharedInt64Atomics": "use 32-bit atomics",
    "bufferDeviceAddress": "drop --pointers addresses",
    "shaderStorageImageReadWithoutFormat": "declare the image read_only, or pass the pixels in a buffer",
    "shaderStorageImageWriteWithoutFormat": "write the pixels to a buffer",
}


def _operation_features(instruction: Instruction) -> list[str]:
    """What depends on an operation's type, memory or scope, which no capability tells."""
    op, operands = instruction.op, instruction.operands
    if op == "OpFmaKHR":
        return [f"shaderFmaFloat{instruction.type.bits}"]
    if op == "OpReadClockKHR":
        return ["shaderSubgroupClock" if known_bits(operands[0]) == SUBGROUP else "shaderDeviceClock"]
    if op == "OpTerminateInvocation":
        return ["shaderTerminateInvocation"]
    if op.startswith("OpGroupNonUniform"):
        needs = {
            "shaderSubgroupExtendedTypes": any(value.type.scalar in (I8, I16, I64, F16) for value in operands),
            "shaderSubgroupRotateClustered": op == "OpGroupNonUniformRotateKHR" and len(operands) > 3,
            "subgroupBroadcastDynamicId": op.endswith("Broadcast") and not isinstance(operands[2], Scalar),
        }
        return [name for name, needed in needs.items() if needed]
    address = operands[0].type
    memory, type = _MEMORIES.get(address.space, "Buffer"), address.element
    if type.is_float:
        return [f"shader{memory}Float{type.bits}Atomic{_FLOAT_ATOMICS.get(op, 's')}"]
    return [f"shader{memory}Int64Atomics"] if type.bits == 64 else []


def _instruction_features(instruction: Instruction) -> list[str]:
    op = instruction.op
    features = _operation_features(instruction) if op.startswith(_WITH_FEATURES) else []
    if op in ("OpImageRead", "OpImageWrite"):
        features.append(f"shaderStorageImage{op.removeprefix('OpImage')}WithoutFormat")
    # A constant lane number is a literal in SPIR-V.
    operands = instruction.operands[:-1] if op in ("extractelement", "insertelement") else instruction.operands
    return features + [TYPE_FEATURES.get(value.type.scalar, "") for value in [instruction, *operands]]


def _lacking(feature: str, at: object = None, function: object = None) -> Unsupported:
    return Unsupported(
        f"this needs {feature}, which the device lacks", _REMEDIES.get(feature, _ANY_REMEDY), at, function
    )


def _refuse_what_is_lacking(module: Module, target: Target) -> None:
    """An instruction that the source places is the better one to blame. `list_requirements` catches the rest."""
    first: Unsupported | None = None
    for function in module.definitions():
        for block in function.blocks:
            for instruction in block.instructions:
                for feature in _instruction_features(instruction):
                    if feature in target.lacks and instruction.location is not None:
                        raise _lacking(feature, instruction, function)
                    if feature in target.lacks and first is None:
                        first = _lacking(feature, instruction, function)
    if first is not None:
        raise first


def list_uses(module: Module, target: Target, layout: Layout) -> None:
    """The features and properties that follow from how the IR uses its operations and modes."""
    if not target.lacks <= _PROMOTED:
        _refuse_what_is_lacking(module, target)
    features = set(layout.get("features", []))
    for function in module.definitions():
        ops = {op for op in function.ops if op.startswith(_WITH_FEATURES)}
        for block in function.blocks if ops else []:
            features.update(
                [name for each in block.instructions if each.op in ops for name in _operation_features(each)]
            )
    layout["features"] = sorted(features)
    modes = [mode for function in module.entry_points() for mode in function.execution_modes]
    floats = [f"shader{mode[0]}Float{mode[1]}" for mode in modes if mode[0] in FLOAT_MODES]
    layout["properties"] = sorted({*layout.get("properties", []), *floats})


def _row(table: str, name: str) -> list[str]:
    """The fields after the name; none if there is no such row."""
    start = table.find(f"\n{name};")
    return [] if start < 0 else table[start : table.index("\n", start + 1)].split(";")[1:]


def _device_extensions(wanted: list[str], target: Target) -> list[str]:
    """With those that they depend on, and without those that the target's core holds."""
    found: set[str] = set()
    while wanted:
        name = wanted.pop()
        if name and name not in found:
            core_since, needed = _row(registry.DEVICE_EXTENSIONS, name)
            if not core_since or target.api_version < (1, int(core_since)):
                found.add(name)
                wanted += needed.split()
    return sorted(found)


def _is_offered(capability: str, target: Target) -> bool:
    row = _row(registry.CAPABILITIES, capability)
    if target.api != OPENGL:
        return bool(row)
    # The others come with an extension or a feature that the user has asked for.
    is_asked = bool(grammar.enumerant("Capability", capability).extensions) or (bool(row) and row[0] in target.has)
    return is_asked or capability in _OPENGL_CAPABILITIES.split()


def _refuse_unlisted(target: Target, capabilities: set[str], extensions: set[str]) -> None:
    for name in sorted(extensions) if target.api != OPENGL else []:
        if not _row(registry.SPIRV_EXTENSIONS, name):
            raise Unsupported(f"Vulkan has no {name}", f"pass --spirv-ext=-{name}, or --target-env opencl")
    for name in sorted(capabilities):
        if not _is_offered(name, target):
            other = "vulkan1.3" if _row(registry.CAPABILITIES, name) else "opencl"
            raise Unsupported(f"the module needs {name}, which {target.name} lacks", f"pass --target-env {other}")


def list_requirements(layout: Layout, target: Target, capabilities: set[str], extensions: set[str]) -> None:
    """OpenGL's module lists the same feature names, and its SPIR-V extensions as they are."""
    _refuse_unlisted(target, capabilities, extensions)
    names = {*layout["features"], *layout["properties"]}
    names.update([_EXTENSION_FEATURES[name] for name in extensions if name in _EXTENSION_FEATURES])
    wanted = [extension for name in extensions for extension in _row(registry.SPIRV_EXTENSIONS, name)]
    for capability in sorted(capabilities):
        choices, extension = _row(registry.CAPABILITIES, capability) or ["", ""]
        wanted.append(extension)
        # Where there is a choice, `list_uses` has made it if it can.
        if names.isdisjoint(choices.split()) and capability != "Int64Atomics" and capability not in FLOAT_MODES:
            names.update(choices.split()[:1])
    if not names.isdisjoint(target.lacks):
        raise _lacking(min(names & target.lacks))
    properties = {*layout["properties"], *[name for name in names if name.startswith("VK_SUBGROUP")]}
    layout["features"], layout["properties"] = sorted(names - properties), sorted(properties)
    wanted += [extension for end, extension in _FEATURE_EXTENSIONS.items() for name in names if name.endswith(end)]
    layout["extensions"] = sorted(extensions) if target.api == OPENGL else _device_extensions(wanted, target)
