"""A module does without what the device lacks, or the error names the line and a remedy."""

import numpy as np
import pytest
from differential import c_programs, ir_programs
from differential.compare import compare
from support import Device, compile_cl

import llspv

VULKAN = Device("vulkan")
NARROW = "shaderInt8,shaderInt16,shaderFloat16"
SOURCE = """
kernel void literal(global float *p) { p[get_global_id(0)] = p[get_global_id(0)] * 0.3 + 0.1; }
kernel void pixels(global uchar4 *p) { p += get_global_id(0); *p = convert_uchar4_sat(convert_int4(*p) * 2); }
kernel void bytes(global uchar *p) { p[get_global_id(0)] += 1; }
kernel void flag(global int *p) {
  bool seen[8] = {0};
  for (int i = 1; i < p[0]; i++) seen[p[i] & 7] = true;
  p[0] = seen[p[0] & 7];
}
kernel void hash(global ulong *p) { p[get_global_id(0)] = p[get_global_id(0)] * 0x9E3779B97F4A7C15 >> 7; }
kernel void count(global long *p) { atom_add(p, 1); }
kernel void paint(write_only image2d_t image) { write_imagef(image, (int2)(0), 1); }"""
BYTES = np.array([0, 100, 128, 255, 1, 2, 3, 4], "u1")
LONGS = np.array([3, 2**63 + 12345], "u8")


@pytest.mark.parametrize(
    ("kernel", "items", "before", "after"),
    [
        ("pixels", 2, BYTES, np.minimum(BYTES.astype(int) * 2, 255)),
        ("bytes", 8, BYTES, BYTES + 1),
        ("hash", 2, LONGS, LONGS * np.uint64(0x9E3779B97F4A7C15) >> 7),
        ("flag", 1, np.int32([3, 11, 6]), [1, 11, 6]),
    ],
)
def test_a_kernel_needs_no_feature(kernel, items, before, after):
    program = VULKAN.build(compile_cl(SOURCE), entry=kernel, lacks=f"{NARROW},shaderInt64")
    assert program.layout["features"] == []
    assert program.run(kernel, [before], items, items)[0].tolist() == list(after)


@pytest.mark.parametrize(
    ("kernel", "feature", "line", "remedy"),
    [
        ("literal", "shaderFloat64", 2, "write 0.3f"),
        ("count", "shaderBufferInt64Atomics", 11, "32-bit atomics"),
        ("paint", "shaderStorageImageWriteWithoutFormat", 12, "to a buffer"),
    ],
)
def test_what_has_no_expansion_is_refused_at_its_line(kernel, feature, line, remedy):
    with pytest.raises(llspv.TranslationError, match=f"needs {feature}, which the device lacks") as caught:
        llspv.translate(compile_cl(SOURCE, flags=("-g",)), target_env="vulkan1.3", entry=kernel, lacks=feature)
    assert f":{line}:" in str(caught.value) and remedy in str(caught.value)


def test_the_remedy_for_a_double_literal_works():
    ir = compile_cl(SOURCE, flags=("-cl-single-precision-constant",))
    assert VULKAN.translate(ir, entry="literal", lacks="shaderFloat64").layout["features"] == []


@pytest.mark.parametrize("lacks", ["shaderInt8", "shaderInt16", NARROW])
@pytest.mark.parametrize("generate", [ir_programs.generate, c_programs.generate], ids=["ir", "c"])
def test_generated_programs_give_the_same_values(monkeypatch, generate, lacks):
    translate = Device.translate
    monkeypatch.setattr(
        Device, "translate", lambda device, ir, **options: translate(device, ir, lacks=lacks, **options)
    )
    first = 2 * c_programs.PROGRAMS_PER_MODULE
    assert compare([generate(seed) for seed in range(first, first + 3)], ["vulkan"]) == []


HALVES = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global half4 *out, global half4 *in, half h) {
  local half shared[64];
  int i = get_global_id(0);
  half4 x = in[i], y = in[i ^ 1];
  shared[i] = x.y;
  barrier(CLK_LOCAL_MEM_FENCE);
  out += 8 * i;
  out[0] = x + y; out[1] = x * h; out[2] = x / y; out[3] = sqrt(fabs(x)); out[4] = x < y ? -x : floor(y);
  out[5] = convert_half4(convert_int4_sat(x) * 3);
  out[6] = (half4)(shared[63 - i], (half)((double)x.x * 1.1), as_half((short)(as_short(x.z) >> 2)), exp(x.w));
  out[7] = fma(x, y, x);
}"""


@pytest.mark.parametrize("lacks", ["shaderFloat16", NARROW])
def test_halves_are_computed_as_a_device_with_them_would(lacks):
    x = np.frombuffer(np.random.default_rng(0).bytes(512), "f2")
    args = [np.zeros(2048, "f2"), x, np.float16(1.7)]
    program = VULKAN.build(compile_cl(HALVES), lacks=lacks)
    assert "shaderFloat16" not in program.layout["features"]
    got, want = program.run("k", args, 64, 64)[0], VULKAN.run(compile_cl(HALVES), "k", args, 64, 64)[0]
    assert np.where(np.isnan(got), 0, got.view("u2")).tolist() == np.where(np.isnan(want), 0, want.view("u2")).tolist()


def test_sub_group_operations_on_narrow_integers():
    calls = [
        f"sub_group_scan_exclusive_{name}(({type})x)" for name in ("add", "min", "max") for type in ("char", "ushort")
    ]
    stores = "".join(
        f"p[{16 * row} + i] = {call};" for row, call in enumerate([*calls, "sub_group_shuffle((char)x, 1)"])
    )
    ir = compile_cl(
        f"kernel void k(global int *p) {{ int i = get_global_id(0), x = i * 12345 - 99; {stores} }}", std="CL2.0"
    )
    program = VULKAN.build(ir, lacks=NARROW)
    assert program.layout["features"] == []
    args = [np.zeros(16 * 7, "i4")]
    assert program.run("k", args, 16, 16)[0].tolist() == VULKAN.run(ir, "k", args, 16, 16)[0].tolist()
