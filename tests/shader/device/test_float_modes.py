"""Each kernel asks for the float modes that OpenCL's results depend on, or the layout says what is lost."""

import re

import numpy as np
import pytest
from support import Device, compile_cl, disassemble

VULKAN = Device("vulkan")
SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void to_half(global half *o, global const int *x) { o[0] = convert_half_rte(x[0]); }
kernel void to_float(global float *o, global const int *x, global const double *d) {
  o[0] = convert_float_rte(x[0]); o[1] = convert_float_rte(d[0]);
}
kernel void product(global double *o) { o[0] = o[1] * o[2]; }
kernel void scan(global float *o) { o[0] = sub_group_scan_exclusive_min(o[get_global_id(0)]); }
kernel void zero(global float *o, global const int *c) { o[0] = c[0] ? -0.0f : 0.0f; o[1] = c[1] ? 1.0f : -0.0f; }
kernel void down(global float *o) { o[0] = floor(o[1]); }
kernel void whole(global int *o) { o[0] += o[1]; }"""


def modes(kernel, flags=(), **options):
    """The modes, in short, and what is lost."""
    result = VULKAN.translate(compile_cl(SOURCE, std="CL2.0", flags=flags), entry=kernel, **options)
    found = re.findall(r"OpExecutionMode \S+ (Signed|Rounding|Denorm)(\w+) (\d+)", disassemble(result.binary))
    listed = {name for name in result.layout["properties"] if name.startswith("shader")}
    assert listed == {f"shader{start}{rest}Float{width}" for start, rest, width in found}
    return {start + width for start, _, width in found}, set(result.layout.get("lost", ()))


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("to_half", {"Signed16", "Rounding16"}),
        ("to_float", {"Signed32", "Signed64", "Rounding32"}),
        ("product", {"Signed64", "Rounding64"}),
        ("scan", {"Signed32", "Rounding32"}),
        ("zero", {"Signed32"}),
        ("whole", set()),
    ],
)
def test_modes_follow_from_use(kernel, expected):
    assert modes(kernel)[0] == expected


def test_subnormal_doubles_are_kept_where_the_device_can():
    assert modes("product")[1] == {"shaderDenormPreserveFloat64"}
    assert modes("product", has="shaderDenormPreserveFloat64") == ({"Signed64", "Rounding64", "Denorm64"}, set())


def test_a_mode_that_the_device_lacks_is_listed_as_lost():
    assert modes("scan", lacks="shaderRoundingModeRTEFloat32") == ({"Signed32"}, {"shaderRoundingModeRTEFloat32"})
    both = {"shaderRoundingModeRTEFloat32", "shaderSignedZeroInfNanPreserveFloat32"}
    assert modes("scan", lacks="VK_KHR_shader_float_controls", target_env="vulkan1.1") == (set(), both)


def test_extended_instructions_keep_special_values_only_with_float_controls2():
    assert modes("down")[1] == {"shaderFloatControls2"}
    assert modes("down", has="shaderFloatControls2")[1] == set()
    assert modes("down", target_env="vulkan1.4", lacks="shaderFloatControls2")[1] == {"shaderFloatControls2"}


def test_fast_math_waives_special_values():
    assert modes("down", ("-cl-fast-relaxed-math",)) == ({"Rounding32"}, set())


def test_a_choice_between_zeros_keeps_the_sign():
    out = VULKAN.run(compile_cl(SOURCE, std="CL2.0"), "zero", [np.ones(2, "f4"), np.int32([1, 0])], entry="zero")[0]
    assert out.view("u4").tolist() == [0x80000000] * 2
