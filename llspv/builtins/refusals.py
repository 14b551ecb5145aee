"""What is refused by name: unknown vendors' built-ins, and the extensions for FPGAs, vector compute and video."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.values import Function
from ..spirv import grammar

# Mangled names that start so belong to OpenCL C or to a vendor's extension of it.
_RESERVED: Final = ("amd_", "arm_", "intel_", "img_", "qcom_", "async_work_group_", "sub_group_", "work_group_")
_VIDEO_FUNCTIONS: Final = {
    "intel_sub_group_avc_": "SPV_INTEL_device_side_avc_motion_estimation",
    "intel_sub_group_ime_": "SPV_INTEL_device_side_avc_motion_estimation",
    "intel_sub_group_media_block_": "SPV_INTEL_media_block_io",
}
# A part of an extension's name, and what the extension is for.
_SPECIAL_HARDWARE: Final = {
    "SPV_ALTERA_": "FPGAs",
    "_fpga_": "FPGAs",
    "_arbitrary_precision_": "FPGAs",
    "_blocking_pipes": "FPGAs",
    "_task_sequence": "FPGAs",
    "_vector_compute": "vector compute",
    "_avc_": "video",
    "_media_block_io": "video",
}


def _refuse_extension(construct: str, extension: str, function: Function | None = None) -> None:
    for part, purpose in _SPECIAL_HARDWARE.items():
        if part in extension:
            raise Unsupported(
                f"{construct} belongs to {extension}, and llspv has no extensions for {purpose}",
                "translate this file with the vendor's own llvm-spirv",
                None,
                function,
            )


def refuse_reserved(name: str, symbol: str) -> None:
    """For a mangled name that has no row."""
    for start, extension in _VIDEO_FUNCTIONS.items():
        if name.startswith(start):
            _refuse_extension(f"'{name}'", extension)
    if name.startswith(_RESERVED):
        raise Unsupported(
            f"the built-in '{name}' ({symbol}) is not supported",
            "use a core or Khronos built-in, or define the function in the module",
        )


def refuse_special_hardware(name: str, instruction: grammar.Entry) -> None:
    for capability in instruction.capabilities[:1]:
        for extension in grammar.enumerant("Capability", capability).extensions:
            _refuse_extension(f"'{name}'", extension)


def refuse_vector_compute(function: Function) -> None:
    """One thread runs such a function on whole vectors, so as an ordinary kernel it would mean something else."""
    if "VCFunction" in function.attributes:
        _refuse_extension("an explicit SIMD function", "SPV_INTEL_vector_compute", function)
