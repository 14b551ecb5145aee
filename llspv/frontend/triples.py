"""What the target triple and the data layout say."""

from __future__ import annotations

import re
from functools import lru_cache

from ..diagnostics import Unsupported
from ..target import ENVIRONMENTS

_REMEDY = "compile with -target spir64, or spir for 32-bit pointers"


def default_environment(triple: str) -> str:
    found = re.search(r"vulkan(\d\.\d)?|opengl", triple)
    if found is None:
        return "opencl"
    if found[0] == "opengl":
        return "opengl4.6"
    return found[0] if found[0] in ENVIRONMENTS else "vulkan1.2"


@lru_cache(maxsize=16)
def pointer_bits(triple: str, data_layout: str) -> int:
    """IR with no triple is taken as SPIR. Its offsets were computed by its data layout, so that must be SPIR's."""
    architecture = triple.partition("-")[0]
    if not architecture.startswith("spir") and architecture not in ("", "unknown"):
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
