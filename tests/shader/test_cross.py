"""Modules convert with SPIRV-Cross and keep their meaning: glslang compiles its GLSL and HLSL back, and that runs."""

import re

import numpy as np
import pytest
from support import FIXTURES, Device, Local, compile_cl, run_tool

VULKAN = Device("vulkan")
LANGUAGES = {
    "es": ["--es", "--version", "310", "--vulkan-semantics"],
    "hlsl": ["--hlsl", "--shader-model", "60"],
    "msl": ["--msl", "--msl-version", "20100"],
}
ONLY_32_BITS = "shaderInt8,shaderInt16,shaderInt64,shaderFloat16"


def convert(result, language):
    return run_tool("spirv-cross", *LANGUAGES[language], "-", stdin=result.binary).decode()


def runnable(result):
    """glslang takes every atomic on an HLSL buffer for unsigned, and makes invalid SPIR-V of a signed operand."""
    return ["es"] if ".Interlocked" in convert(result, "hlsl") else ["es", "hlsl"]


def run_converted(folder, result, language, args, items=1, group=1):
    """The module has one kernel."""
    text, name = convert(result, language), result.layout["kernels"][0]["name"]
    flags = ["-e", name, "--source-entrypoint", "main", "-V", "--stdin", "-S", "comp", "-o", folder / "back.spv"]
    if language == "hlsl":
        # HLSL has macros for specialisation constants, and no push constants.
        flags += ["-D", f"-DSPIRV_CROSS_CONSTANT_ID_0={group}u", "-DSPIRV_CROSS_CONSTANT_ID_3=64u"]
        text = re.sub(r"^cbuffer", "[[vk::push_constant]] cbuffer", text, flags=re.M)
    run_tool("glslangValidator", *flags, stdin=text.encode())
    return VULKAN.load((folder / "back.spv").read_bytes(), result.layout).run(name, args, items, group)


KERNELS = {
    "local size": ("kernel void k(global int *p) { p[0] = get_local_size(0); }", [], [4, 7, -9, 3]),
    "values": (
        "kernel void k(global int *p, int n, float x) { p[0] = n; p[1] = x; }",
        [np.int32(-6), np.float32(2)],
        [-6, 2, -9, 3],
    ),
    "signed extrema": ("kernel void k(global int *p) { atomic_min(p, -5); atomic_max(p + 2, 1); }", [], [-5, 7, 1, 3]),
    "extrema of both kinds": (
        "kernel void k(global int *p) { atomic_min(p, -5); atomic_max((global uint *)p + 1, -2); }",
        [],
        [-5, -2, -9, 3],
    ),
    "local extrema": (
        """kernel void k(global int *p, local int *least) {
          int i = get_local_id(0);
          *least = 0; barrier(CLK_LOCAL_MEM_FENCE);
          atomic_min(least, p[i]); barrier(CLK_LOCAL_MEM_FENCE);
          p[i] = *least;
        }""",
        [Local(4)],
        [-9] * 4,
    ),
    "signs": (
        """kernel void k(global int *p) {
          int i = get_local_id(0), x = p[i];
          p[i] = x / 2 + x % 4 * 10 + (x >> 1) * 100 + max(x, -1) * 1000 + mul_hi(x, 1 << 30) * 10000 + (int)(x * 0.5f);
        }""",
        [],
        [1010, 17336, -31518, 3132],
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_keeps_its_meaning(tmp_path, name):
    source, further, expected = KERNELS[name]
    result, args = (
        VULKAN.translate(compile_cl(source), workarounds="+hlsl-carries"),
        [np.int32([1, 7, -9, 3]), *further],
    )
    assert VULKAN.load(result.binary, result.layout).run("k", args, 4, 4)[0].tolist() == expected
    for language in runnable(result):
        assert run_converted(tmp_path, result, language, args, 4, 4)[0].tolist() == expected, language
    assert "kernel void k(" in convert(result, "msl")


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("cases/*.expected")), ids=lambda path: path.stem)
def test_a_case_keeps_its_meaning_with_only_32_bit_types(tmp_path, path):
    result = VULKAN.translate(
        path.with_suffix(".ll").read_text(), lacks=ONLY_32_BITS, workarounds="+hlsl-carries", strip=True
    )
    args = [np.zeros(256, "u4"), np.arange(256, dtype="u4") * np.uint32(2654435761)]
    expected = [int(word, 16) for word in path.read_text().split()]
    for language in runnable(result):
        assert run_converted(tmp_path, result, language, args, 16, 8)[0].tolist() == expected, language
    assert "unimplemented" not in convert(result, "msl")


def test_a_signed_minimum_has_a_signed_operand_in_hlsl():
    result = VULKAN.translate(compile_cl(KERNELS["signed extrema"][0]))
    assert re.search(r"int (\w+);\s+\w+.InterlockedMin\(0, -5, \1\)", convert(result, "hlsl"))


def test_by_default_a_signed_wide_product_converts_to_glsl(tmp_path):
    result = VULKAN.translate(compile_cl("kernel void k(global int *p) { p[0] = mul_hi(p[0], p[1]); }"))
    assert run_converted(tmp_path, result, "es", [np.int32([-9, 2**30])])[0][0] == -3


def test_by_default_the_maths_library_converts_to_hlsl(tmp_path):
    result = VULKAN.translate(
        compile_cl("kernel void k(global float *p) { p[0] = sin(p[0]); p[1] = pow(p[1], p[2]); }")
    )
    out = run_converted(tmp_path, result, "hlsl", [np.float32([1e20, -2, 5])])[0]
    np.testing.assert_allclose(out[:2], [np.sin(float(np.float32(1e20))), -32], 1e-6)
