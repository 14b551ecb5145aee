"""The drivers' faults that llspv works round. A pass asks `Target.works_round(name)`; `--workarounds=-NAME` says no."""

from __future__ import annotations

from typing import NamedTuple


class Workaround(NamedTuple):
    driver: str
    # The release in which the fault was last seen.
    version: str
    fault: str
    # The file under tests/ that shows the workaround's effect.
    test: str
    # One that would make a module wrong or slow on a conforming driver waits for `--workarounds=+NAME`.
    by_default: bool = True


_INTEL = ("Intel CPU runtime for OpenCL", "2026.2")
_NVIDIA_VULKAN = ("NVIDIA Vulkan", "580.178")
_NVIDIA_OPENGL = ("NVIDIA OpenGL", "580.178")
_LAVAPIPE = ("Mesa lavapipe", "26.2")

WORKAROUNDS = {
    "aggregate-phis": Workaround(
        *_INTEL,
        "Crashes on a phi of a struct or array, as NVIDIA's OpenGL driver does",
        "legalize/test_workarounds.py",
    ),
    "aggregate-returns": Workaround(
        *_INTEL,
        "Makes such a phi itself when it inlines a function that returns an aggregate in several places",
        "structurize/test_structurize.py",
    ),
    "undefined-phis": Workaround(
        *_INTEL,
        "Crashes while vectorising a dispatch loop whose phis have undefined operands",
        "structurize/test_structurize.py",
    ),
    "dont-unroll": Workaround(*_INTEL, "Miscompiles loops that are marked DontUnroll", "lower/test_loop_hints.py"),
    "sampler-phis": Workaround(*_INTEL, "Crashes on a phi of constant samplers", "legalize/test_workarounds.py"),
    "extended-arithmetic": Workaround(
        *_INTEL, "Fails to build OpIAddCarry, OpISubBorrow and the extended products", "legalize/test_workarounds.py"
    ),
    "enqueue-pointers": Workaround(
        *_INTEL, "Crashes unless OpEnqueueKernel's range and local sizes are pointers", "legalize/test_workarounds.py"
    ),
    "byte-swaps": Workaround(*_NVIDIA_VULKAN, "Miscompiles an OR or XOR that swaps two bytes", "maths/test_quirks.py"),
    "narrow-signs": Workaround(
        *_NVIDIA_VULKAN,
        "Mistakes the sign of narrow lanes that it negates or counts, and of the result of SAbs",
        "maths/test_quirks.py",
    ),
    "conversions": Workaround(
        *_NVIDIA_VULKAN,
        "Saturates the low word of a conversion to 64 bits, and drops a narrowing to half that is widened again",
        "maths/test_quirks.py",
    ),
    "non-writable": Workaround(
        *_NVIDIA_VULKAN,
        "Applies a variable's NonWritable to all of its type, and takes such memory for constant even if Aliased",
        "shader/memory/test_memory_workarounds.py",
    ),
    "long-ladders": Workaround(
        *_LAVAPIPE,
        "Ignores the conditions of the branches that follow 80 early exits, as llvmpipe does",
        "structurize/test_control_flow.py",
    ),
    "stray-loads": Workaround(
        *_LAVAPIPE,
        "Performs a load in a branch that no lane takes, and crashes if its address is wild",
        "shader/memory/test_memory_workarounds.py",
    ),
    "hlsl-carries": Workaround(
        "SPIRV-Cross",
        "1.3.239",
        "Writes GLSL's functions for wide products, carries and borrows into HLSL, which lacks them",
        "shader/test_cross.py",
        by_default=False,
    ),
    "opengl-aliased": Workaround(
        *_NVIDIA_OPENGL, "Refuses the decoration Aliased", "shader/opengl/test_opengl.py", by_default=False
    ),
    "opengl-bitcasts": Workaround(
        *_NVIDIA_OPENGL, "Has only the bitcasts that keep a lane's 32 bits together", "shader/opengl/test_opengl.py"
    ),
    "opengl-signs": Workaround(
        *_NVIDIA_OPENGL, "Goes by an integer type's sign, not by the instruction's", "shader/opengl/test_opengl.py"
    ),
    "opengl-empty-constructs": Workaround(
        *_NVIDIA_OPENGL,
        "Miscompiles a loop that is its own continue target, and crashes on a case that is the merge",
        "shader/opengl/test_opengl.py",
    ),
}
DEFAULT_WORKAROUNDS = frozenset({name for name, row in WORKAROUNDS.items() if row.by_default})
