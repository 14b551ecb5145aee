"""What the target triple and the data layout say."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final

from ..diagnostics import Unsupported
from ..ir import scopes
from ..target import ENVIRONMENTS

_REMEDY = "compile for spir64, spirv64, nvptx64 or amdgcn, or for spir to get 32-bit pointers"
_VENDORS: Final = ("nvptx64", "amdgcn")
_OTHER_ARCHITECTURES: Final = ("", "unknown", *_VENDORS)

# LLVM's `syncscope` names. One that is not listed is taken for the device, as far as a kernel's atomics reach.
SCOPES: Final = {
    "all_svm_devices": scopes.ALL_DEVICES,
    **dict.fromkeys(("workgroup", "workgroup-one-as", "block"), scopes.WORKGROUP),
    # A warp is not a sub-group unless the kernel demands its width, so its scope is widened to the work-group.
    **dict.fromkeys(("wavefront", "wavefront-one-as"), scopes.WORKGROUP),
    "subgroup": scopes.SUBGROUP,
    **dict.fromkeys(("singlethread", "singlethread-one-as", "work_item"), scopes.INVOCATION),
}


def default_environment(triple: str) -> str:
    found = re.search(r"vulkan(\d\.\d)?|opengl", triple)
    if found is None:
        return "opencl"
    if found[0] == "opengl":
        return "opengl4.6"
    return found[0] if found[0] in ENVIRONMENTS else "vulkan1.2"


def is_offload(triple: str) -> bool:
    """Whether the triple is a vendor's, under which a module with kernels is a whole program."""
    return triple.partition("-")[0] in _VENDORS or triple.startswith(("spirv64-amd", "spirv64-intel"))


def integer_alignment(data_layout: str) -> int:
    """The bytes to which integers of more than 64 bits are aligned, at most."""
    return max([8, *[int(bits) // 8 for bits in re.findall(r"-i\d+:(\d+)", data_layout)]])


@lru_cache(maxsize=16)
def pointer_bits(triple: str, data_layout: str) -> int:
    """IR with no triple is taken as SPIR. Its offsets were computed by its data layout, so that must be SPIR's."""
    architecture = triple.partition("-")[0]
    if not architecture.startswith("spir") and architecture not in _OTHER_ARCHITECTURES:
        raise Unsupported(f"the IR is for the target '{triple}'", _REMEDY)
    bits = 32 if architecture == "spir" or architecture.startswith("spirv32") else 64
    for entry in data_layout.split("-"):
        numbers = entry[1:].split(":")
        if entry.startswith(("p:", "p0:")):
            bits = int(numbers[1])
        elif entry == "E" or (entry[:1] in ("i", "f") and 8 <= int(numbers[0]) <= 64 and numbers[0] != numbers[1]):
            raise Unsupported(f"the data layout has '{entry}', which SPIR's has not", _REMEDY)
    if bits not in (32, 64):
        raise Unsupported(f"pointers of {bits} bits are not supported", _REMEDY)
    return bits
