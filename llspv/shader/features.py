"""What a module needs of a Vulkan device: features and extensions to enable, and properties to check."""

from __future__ import annotations

from typing import Final

from ..ir.types import IMAGE_TEXEL, LOCAL
from ..ir.values import Instruction, Module
from ..layout import Layout
from ..target import OPENGL, Target

# Each of these capabilities needs the feature "shader" + its name.
_NAMESAKES: Final = frozenset({
    "Float64", "Float16", "Int64", "Int16", "Int8", "ClipDistance", "CullDistance", "DrawParameters",
    "ImageGatherExtended", "StorageImageMultisample", "StorageImageReadWithoutFormat", "StorageImageWriteWithoutFormat",
    "DemoteToHelperInvocation",
})  # fmt: skip
_CAPABILITY_FEATURES: Final = {
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "StorageInputOutput16": "storageInputOutput16",
    "PhysicalStorageBufferAddresses": "bufferDeviceAddress",
    "RuntimeDescriptorArray": "runtimeDescriptorArray",
    "Geometry": "geometryShader",
    "Tessellation": "tessellationShader",
    "GeometryPointSize": "shaderTessellationAndGeometryPointSize",
    "TessellationPointSize": "shaderTessellationAndGeometryPointSize",
    "SampleRateShading": "sampleRateShading",
    "InterpolationFunction": "sampleRateShading",
    "MultiView": "multiview",
    "MultiViewport": "multiViewport",
    "ShaderLayer": "shaderOutputLayer",
    "ShaderViewportIndex": "shaderOutputViewportIndex",
    "MinLod": "shaderResourceMinLod",
    "ImageCubeArray": "imageCubeArray",
    "SampledCubeArray": "imageCubeArray",
    "ImageMSArray": "shaderStorageImageMultisample",
    "Int64ImageEXT": "shaderImageInt64Atomics",
    "TransformFeedback": "transformFeedback",
    "GeometryStreams": "geometryStreams",
    "FragmentShaderSampleInterlockEXT": "fragmentShaderSampleInterlock",
    "FragmentShaderPixelInterlockEXT": "fragmentShaderPixelInterlock",
    "FragmentShaderShadingRateInterlockEXT": "fragmentShaderShadingRateInterlock",
    "GroupNonUniformRotateKHR": "shaderSubgroupRotate",
    "ExpectAssumeKHR": "shaderExpectAssume",
    "FloatControls2": "shaderFloatControls2",
    "DotProduct": "shaderIntegerDotProduct",
}

# The Vulkan extension for a feature or a SPIR-V extension, and the minor version whose core took it in.
_NEVER: Final = 1000
_EXTENSIONS: Final = {
    "shaderFloat16": ("VK_KHR_shader_float16_int8", 2),
    "shaderInt8": ("VK_KHR_shader_float16_int8", 2),
    "storageBuffer8BitAccess": ("VK_KHR_8bit_storage", 2),
    "bufferDeviceAddress": ("VK_KHR_buffer_device_address", 2),
    "shaderBufferInt64Atomics": ("VK_KHR_shader_atomic_int64", 2),
    "shaderSharedInt64Atomics": ("VK_KHR_shader_atomic_int64", 2),
    "shaderSubgroupExtendedTypes": ("VK_KHR_shader_subgroup_extended_types", 2),
    "transformFeedback": ("VK_EXT_transform_feedback", _NEVER),
    "geometryStreams": ("VK_EXT_transform_feedback", _NEVER),
    "SPV_KHR_float_controls": ("VK_KHR_shader_float_controls", 2),
    "SPV_EXT_descriptor_indexing": ("VK_EXT_descriptor_indexing", 2),
    "SPV_EXT_shader_viewport_index_layer": ("VK_EXT_shader_viewport_index_layer", 2),
    "SPV_EXT_demote_to_helper_invocation": ("VK_EXT_shader_demote_to_helper_invocation", 3),
    "SPV_KHR_terminate_invocation": ("VK_KHR_shader_terminate_invocation", 3),
    "SPV_KHR_integer_dot_product": ("VK_KHR_shader_integer_dot_product", 3),
    "SPV_KHR_non_semantic_info": ("VK_KHR_shader_non_semantic_info", 3),
    "SPV_KHR_subgroup_rotate": ("VK_KHR_shader_subgroup_rotate", 4),
    "SPV_KHR_expect_assume": ("VK_KHR_shader_expect_assume", 4),
    "SPV_KHR_float_controls2": ("VK_KHR_shader_float_controls2", 4),
    "SPV_KHR_fma": ("VK_KHR_shader_fma", _NEVER),
    "SPV_KHR_shader_clock": ("VK_KHR_shader_clock", _NEVER),
    "SPV_KHR_maximal_reconvergence": ("VK_KHR_shader_maximal_reconvergence", _NEVER),
    "SPV_EXT_fragment_shader_interlock": ("VK_EXT_fragment_shader_interlock", _NEVER),
    "SPV_EXT_shader_stencil_export": ("VK_EXT_shader_stencil_export", _NEVER),
    "SPV_EXT_shader_image_int64": ("VK_EXT_shader_image_atomic_int64", _NEVER),
    "SPV_EXT_shader_atomic_float_add": ("VK_EXT_shader_atomic_float", _NEVER),
    "SPV_EXT_shader_atomic_float16_add": ("VK_EXT_shader_atomic_float2", _NEVER),
    "SPV_EXT_shader_atomic_float_min_max": ("VK_EXT_shader_atomic_float2", _NEVER),
}
_FLOAT_ATOMICS: Final = {"OpAtomicFAddEXT": "Add", "OpAtomicFMinEXT": "MinMax", "OpAtomicFMaxEXT": "MinMax"}
_MEMORIES: Final = {LOCAL: "Shared", IMAGE_TEXEL: "Image"}
# Execution modes by name and by number. Each needs the property "shader" + its name + "Float" + the width.
_FLOAT_MODES: Final = (
    "DenormPreserve",
    "DenormFlushToZero",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
_FIRST_FLOAT_MODE: Final = 4459
_SUBGROUP_OPERATIONS: Final = {
    "": "BASIC", "Vote": "VOTE", "Arithmetic": "ARITHMETIC", "Ballot": "BALLOT", "Shuffle": "SHUFFLE",
    "ShuffleRelative": "SHUFFLE_RELATIVE", "Clustered": "CLUSTERED", "Quad": "QUAD",
}  # fmt: skip


def _operation_feature(instruction: Instruction) -> str:
    if instruction.op.startswith("OpGroupNonUniform"):
        is_plain = all(value.type.bits in (0, 1, 32) for value in instruction.operands)
        is_double = instruction.type.scalar.is_float and instruction.type.bits == 64
        return "" if is_plain or is_double else "shaderSubgroupExtendedTypes"
    address = instruction.operands[0].type
    memory, type = _MEMORIES.get(address.space, "Buffer"), address.element
    if type.is_float:
        return f"shader{memory}Float{type.bits}Atomic{_FLOAT_ATOMICS.get(instruction.op, 's')}"
    return f"shader{memory}Int64Atomics" if type.bits == 64 else ""


def list_operation_features(module: Module, layout: Layout) -> None:
    """What depends on an operation's type or memory, or on a mode's width, which no capability tells."""
    features: set[str] = set()
    for function in module.definitions():
        ops = {op for op in function.ops if op.startswith(("OpAtomic", "OpGroupNonUniform"))}
        for block in function.blocks if ops else []:
            features.update([_operation_feature(each) for each in block.instructions if each.op in ops])
    layout["features"] = sorted({*layout.get("features", []), *features} - {""})
    modes = [mode for function in module.entry_points() for mode in function.execution_modes]
    layout["properties"] = sorted(
        {
            f"shader{name}Float{mode[1]}"
            for number, name in enumerate(_FLOAT_MODES, _FIRST_FLOAT_MODE)
            for mode in modes
            if mode[0] in (name, number)
        }
    )


def _capability_feature(capability: str) -> str:
    is_namesake = capability in _NAMESAKES or capability.endswith(("ArrayDynamicIndexing", "ArrayNonUniformIndexing"))
    return f"shader{capability}" if is_namesake else _CAPABILITY_FEATURES.get(capability, "")


def list_requirements(layout: Layout, target: Target, capabilities: set[str], extensions: set[str]) -> None:
    """OpenGL's module lists the same feature names, and its SPIR-V extensions as they are."""
    features = {*layout.get("features", []), *map(_capability_feature, capabilities)} - {""}
    layout["features"] = sorted(features)
    operations = [bit for name, bit in _SUBGROUP_OPERATIONS.items() if f"GroupNonUniform{name}" in capabilities]
    layout["properties"] += [f"VK_SUBGROUP_FEATURE_{bit}_BIT" for bit in operations]
    if target.api == OPENGL:
        layout["extensions"] = sorted(extensions)
        return
    minor = target.api_version[1]
    known = [_EXTENSIONS[name] for name in features | extensions if name in _EXTENSIONS]
    names = {name for name, core_since in known if minor < core_since}
    if "VK_EXT_shader_atomic_float2" in names:
        names.add("VK_EXT_shader_atomic_float")
    layout["extensions"] = sorted(names)
