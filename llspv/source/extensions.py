"""The OpenCL C extensions and features whose macros are defined: those whose built-ins translate for the target.

A name that has no row is never defined. `tests/source/test_extension_macros.py` calls whatever each target's macros
declare, so a new row needs no test of its own.
"""

from __future__ import annotations

from typing import NamedTuple

from ..target import OPENCL, OPENGL, VULKAN, Target, Version


class Needs(NamedTuple):
    apis: tuple[str, ...] = (OPENCL, VULKAN, OPENGL)
    # Generic pointers, memory scopes and groups, which OpenCL 1.2 lacks.
    scoped_memory: bool = False
    spirv_version: Version = (1, 0)
    spirv_extension: str = ""
    # Vulkan's name for a feature that the device must not be said to lack.
    feature: str = ""

    def met_by(self, target: Target) -> bool:
        return (
            target.api in self.apis
            and target.scoped_memory >= self.scoped_memory
            and target.max_version >= self.spirv_version
            and (not self.spirv_extension or target.allows(self.spirv_extension))
            and self.feature not in target.lacks
        )


_BOTH = (OPENCL, VULKAN)
_INTEL_SUBGROUPS = Needs((OPENCL,), scoped_memory=True, spirv_extension="SPV_INTEL_subgroups")
_FLOAT_ATOMICS = " ".join(
    f"__opencl_c_ext_fp{{0}}_{space}_atomic_{kind}" for space in ("global", "local") for kind in ("add", "min_max")
)

ROWS = {
    "cl_khr_byte_addressable_store cl_clang_storage_class_specifiers": Needs(),
    "__cl_clang_bitfields __cl_clang_non_portable_kernel_param_types": Needs(),
    "__cl_clang_function_pointers __cl_clang_variadic_functions": Needs(),
    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics": Needs(),
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics": Needs(),
    "__opencl_c_int64 cl_khr_extended_bit_ops cl_khr_integer_dot_product": Needs(),
    "__opencl_c_integer_dot_product_input_4x8bit __opencl_c_integer_dot_product_input_4x8bit_packed": Needs(),
    "cl_khr_fp16": Needs(),
    "cl_khr_fp64 __opencl_c_fp64": Needs(feature="shaderFloat64"),
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics": Needs(feature="shaderBufferInt64Atomics"),
    "__opencl_c_images __opencl_c_3d_image_writes cl_khr_3d_image_writes cl_khr_depth_images": Needs(),
    "cl_khr_srgb_image_writes cl_khr_gl_msaa_sharing": Needs(),
    "cl_khr_mipmap_image": Needs(_BOTH),
    "__opencl_c_ext_image_raw10_raw12 __opencl_c_ext_image_unorm_int_2_101010": Needs((OPENCL,)),
    "__opencl_c_ext_image_unsigned_10x6_12x4_14x2 cl_khr_mipmap_image_writes": Needs((OPENCL,)),
    "__opencl_c_read_write_images __opencl_c_program_scope_global_variables": Needs(scoped_memory=True),
    "__opencl_c_generic_address_space __opencl_c_atomic_scope_device": Needs(scoped_memory=True),
    "__opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst": Needs(scoped_memory=True),
    "__opencl_c_atomic_scope_all_devices __opencl_c_work_group_collective_functions": Needs(scoped_memory=True),
    "cl_ext_float_atomics " + _FLOAT_ATOMICS.format(32): Needs(scoped_memory=True),
    _FLOAT_ATOMICS.format(64): Needs(scoped_memory=True, feature="shaderFloat64"),
    _FLOAT_ATOMICS.format(16): Needs(scoped_memory=True),
    "__opencl_c_ext_fp16_global_atomic_load_store __opencl_c_ext_fp16_local_atomic_load_store": Needs(
        scoped_memory=True
    ),
    "__opencl_c_pipes __opencl_c_device_enqueue": Needs((OPENCL,), scoped_memory=True),
    "cl_khr_subgroups __opencl_c_subgroups cl_khr_subgroup_extended_types": Needs(_BOTH, scoped_memory=True),
    "cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_non_uniform_arithmetic": Needs(_BOTH, spirv_version=(1, 3)),
    "cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce": Needs(_BOTH, spirv_version=(1, 3)),
    "cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative": Needs(_BOTH, spirv_version=(1, 3)),
    "cl_khr_subgroup_rotate": Needs(_BOTH, spirv_version=(1, 3)),
    "cl_intel_bfloat16_conversions": Needs(spirv_extension="SPV_INTEL_bfloat16_conversion"),
    "cl_intel_split_work_group_barrier": Needs(spirv_extension="SPV_INTEL_split_barrier"),
    "cl_intel_required_subgroup_size": Needs(_BOTH, scoped_memory=True),
    # All of these but the block reads and writes of images also translate without the SPIR-V extension.
    "cl_intel_subgroups cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long": _INTEL_SUBGROUPS,
    "cl_intel_subgroup_local_block_io cl_intel_subgroup_buffer_prefetch": _INTEL_SUBGROUPS,
    "cl_khr_kernel_clock __opencl_c_kernel_clock_scope_device __opencl_c_kernel_clock_scope_sub_group": Needs(
        _BOTH, spirv_extension="SPV_KHR_shader_clock"
    ),
    "__opencl_c_kernel_clock_scope_work_group": Needs((OPENCL,), spirv_extension="SPV_KHR_shader_clock"),
}


def extension_macros(target: Target) -> dict[str, bool]:
    """Whether each name of the table is defined."""
    return {name: needs.met_by(target) for names, needs in ROWS.items() for name in names.split()}
