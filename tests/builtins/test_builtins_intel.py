"""Intel's built-ins, as instructions and as portable operations, and what is refused by name."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, compile_cl

import llspv
from llspv.builtins.call import Row
from llspv.builtins.catalog import BUILTINS
from llspv.caches import CACHES

HEADER = ("-cl-no-stdinc", "-include", "opencl-c.h", "-Dcl_intel_subgroups_char", "-Dcl_intel_subgroups_long")
ITEMS = 32
FORMS = [
    ("opencl", ""),
    ("opencl", "+SPV_INTEL_subgroups"),
    ("vulkan", ""),
    ("vulkan-addresses", "+SPV_INTEL_subgroups"),
]

SUB_GROUPS = """kernel void test(global uint *out, global uint *in, global ushort *blocks) {
    uint i = get_global_id(0), own = get_sub_group_local_id(), x = in[i];
    global uint *row = out + 10 * i;
    row[0] = get_max_sub_group_size();
    row[1] = intel_sub_group_shuffle(x, (own * 3 + 1) % row[0]);
    row[2] = intel_sub_group_shuffle_xor((float4)(1, 2, x, 4), 3u).z;
    row[3] = intel_sub_group_shuffle_down(x, x + 1000, 3u);
    row[4] = intel_sub_group_shuffle_up((uint2)(x + 1000), (uint2)(x), own % 2 + 2).y;
    uint2 pair = intel_sub_group_block_read2(in + 2 * (i - own));
    row[5] = pair.x, row[6] = pair.y;
    row[7] = intel_sub_group_reduce_max((short)(own - 2));
    row[8] = intel_sub_group_broadcast((short)x, 1u);
    row[9] = intel_sub_group_shuffle((ulong)x << 32, 2u) >> 32;
    intel_sub_group_block_write_us4(blocks + 4 * (i - own), (ushort4)(0, 100, 200, 300) + (ushort)i);
}"""


@pytest.mark.parametrize(("name", "extensions"), FORMS)
def test_sub_group_functions(name, extensions):
    device, values = Device(name), np.arange(2 * ITEMS, dtype=np.uint32) * 7
    if device.driver_name == "pocl":
        pytest.xfail("PoCL lacks most of the sub-group functions")
    result = device.translate(compile_cl(SUB_GROUPS, 22, std="CL2.0", flags=HEADER), spirv_ext=extensions)
    assert ("INTEL" in result.assembly()) == bool(extensions and not device.is_vulkan)
    arguments = [np.zeros((ITEMS, 10), np.uint32), values, np.zeros(4 * ITEMS, np.uint16)]
    run = device.load(result.binary, result.layout).run("test", arguments, ITEMS, ITEMS)
    width, i = int(run[0][0, 0]), np.arange(ITEMS)
    own = i % width
    first = i - own

    def from_row(place, low, high):
        return values[first + place % width] + np.where(place < width, low, high)

    expected = [
        values[first + (own * 3 + 1) % width],
        values[i ^ 3],
        from_row(own + 3, 0, 1000),
        from_row(own + width - (own % 2 + 2), 1000, 0),
        values[2 * first + own],
        values[2 * first + own + width],
        np.full(ITEMS, width - 3),
        values[first + 1],
        values[first + 2],
    ]
    assert_array_equal(run[0].T[1:], expected)
    assert_array_equal(run[2].reshape(-1, 4, width), i.reshape(-1, 1, width) + 100 * np.arange(4)[:, None])


OTHERS = """#define BUILTIN __attribute__((overloadable, convergent))
void BUILTIN intel_work_group_barrier_arrive(uint), BUILTIN intel_work_group_barrier_wait(uint, memory_scope);
void BUILTIN intel_sub_group_block_prefetch_ui4(const global uint *);
ushort2 BUILTIN intel_convert_bfloat162_as_ushort2(float2);
float BUILTIN intel_convert_as_bfloat16_float(ushort);
kernel void test(global float *out) {
    local float shared[32];
    size_t i = get_local_id(0);
    intel_sub_group_block_prefetch_ui4((global uint *)out);
    shared[i] = 256 + i;
    intel_work_group_barrier_arrive(CLK_LOCAL_MEM_FENCE);
    intel_work_group_barrier_wait(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    out[i] = intel_convert_as_bfloat16_float(intel_convert_bfloat162_as_ushort2((float2)(0, shared[31 - i])).y);
}"""


def test_split_barriers_and_conversions(device):
    ir = compile_cl(OTHERS, std="CL2.0")
    out = device.run(ir, "test", [np.zeros(ITEMS, np.float32)], ITEMS, ITEMS)[0]
    assert_array_equal(out[::-1], 256 + 2 * np.rint(np.arange(ITEMS) / 2))
    native = set(re.findall(r"Op(\w+)INTEL", device.translate(ir, spirv_ext="+all").assembly()))
    ops = {"ControlBarrierArrive", "ControlBarrierWait", "SubgroupBlockPrefetch", "ConvertFToBF16", "ConvertBF16ToF"}
    assert native == (set() if device.is_vulkan else ops)


def test_spirv_friendly_calls_are_portable_too(device):
    source = """uint __attribute__((overloadable, convergent)) __spirv_SubgroupShuffleXorINTEL(uint, uint);
    kernel void test(global uint *p) { p[get_global_id(0)] = __spirv_SubgroupShuffleXorINTEL(get_global_id(0), 1u); }"""
    assert list(device.run(compile_cl(source), "test", [np.zeros(4, np.uint32)], 4, 4)[0]) == [1, 0, 3, 2]


def test_what_has_no_portable_form_asks_for_the_extension(opencl):
    image = "kernel void k(global uint *p, read_only image2d_t i) { *p = intel_sub_group_block_read(i, (int2)(0)); }"
    shuffle = "kernel void k(global uint *p) { *p = intel_sub_group_shuffle(*p, 1u); }"
    for source, environment in ((image, "opencl"), (shuffle, "opencl1.2")):
        ir = compile_cl(source, 22, std="CL2.0", flags=HEADER)
        with pytest.raises(llspv.TranslationError, match=r"pass --spirv-ext=\+SPV_INTEL_subgroups"):
            llspv.translate(ir, target_env=environment)
        assert (
            llspv.translate(ir, target_env=environment, spirv_ext="+SPV_INTEL_subgroups").assembly().count("INTEL %")
            == 1
        )


@pytest.mark.parametrize(
    ("callee", "attributes", "extension"),
    [
        ("_Z20__spirv_FPGARegINTELi", "", "fpga_reg"),
        ("_Z22__spirv_FixedSqrtINTELi", "", "arbitrary_precision_fixed_point"),
        ("_Z30intel_sub_group_avc_ime_somesthi", "", "device_side_avc_motion_estimation"),
        ("_Z3clzi", '"VCFunction"', "vector_compute"),
    ],
)
def test_extensions_for_special_hardware_are_refused_by_name(callee, attributes, extension):
    ir = f"""declare i32 @{callee}(i32)
    define i32 @f(i32 %x) {attributes} {{ %r = call i32 @{callee}(i32 %x) ret i32 %r }}"""
    with pytest.raises(llspv.TranslationError, match=rf"belongs to SPV_\w+_{extension}"):
        llspv.translate(ir, spirv_ext="+all")


def test_a_vendors_built_in_takes_one_row(device, monkeypatch, request):
    source = """uint4 __attribute__((overloadable)) amd_bitalign(uint4, uint4, uint4);
    kernel void test(global uint4 *p) { *p = amd_bitalign(*p, (uint4)(0x12345678), (uint4)(0, 4, 8, 48)); }"""
    with pytest.raises(llspv.TranslationError, match="the built-in 'amd_bitalign'"):
        device.translate(compile_cl(source))
    request.addfinalizer(CACHES.drop)
    monkeypatch.setitem(BUILTINS, "amd_bitalign", Row("iii", "llvm.fshr"))
    run = device.run(compile_cl(source), "test", [np.full(4, 0xABCD, np.uint32)])
    assert list(run[0]) == [0x12345678, 0xD1234567, 0xCD123456, 0xABCD1234]
