"""What a kernel may ask of its buffers' addresses: null, order, overlap, and how far an index reaches."""

import re

import numpy as np
import pytest
from support import Device, compile_cl, disassemble

import llspv

VULKAN = Device("vulkan")
NULL_TESTS = """
kernel void test(global float *out, global const float *bias, global const float *restrict other, int which) {
  global const float *both[2] = {bias, other}, *walked = bias;
  for (int i = 0; i < which; i++) walked = i & 1 ? other : bias;
  out[0] = bias ? bias[0] : -1;
  out[1] = both[which & 1] ? both[which & 1][1] : -1;
  out[2] = (size_t)bias == 0;
  out[3] = walked == 0;
  out[4] = bias == other;
}
"""


@pytest.mark.parametrize(("level", "triple"), [("O2", "spir64"), ("O0", "spir")])
@pytest.mark.parametrize("name", ["vulkan", "opengl"])
def test_a_buffer_may_be_null(name, level, triple):
    program = Device(name).build(compile_cl(NULL_TESTS, level=level, triple=triple))
    assert ["null_spec_id" in entry for entry in program.layout["kernels"][0]["args"]] == [False, True, True, False]
    first, second = np.array([5, 6], np.float32), np.array([7, 8], np.float32)
    for bias, other, expected in (
        (first, second, [5, 6, 0, 0, 0]),
        (None, second, [-1, -1, 1, 0, 0]),
        (first, None, [5, 6, 0, 1, 0]),
        (None, None, [-1, -1, 1, 1, 1]),
    ):
        assert program.run("test", [np.zeros(5, np.float32), bias, other, np.int32(2)])[0].tolist() == expected


def test_a_host_that_never_says_null_gets_buffers():
    result = VULKAN.translate(compile_cl("kernel void f(global float *o, global float *p) { *o = p ? *p : -1; }"))
    del result.layout["kernels"][0]["args"][1]["null_spec_id"]
    args = [np.zeros(1, np.float32), np.array([4], np.float32)]
    assert VULKAN.load(result.binary, result.layout).run("f", args)[0][0] == 4


def kernel(body, level="O2"):
    helper = "__attribute__((noinline)) int before(size_t x, size_t y) { return x < y + 1; }"
    return compile_cl(
        f"{helper} kernel void f(global int *o, global int *a, global int *b, int n) {{ {body} }}", level=level
    )


@pytest.mark.parametrize(
    "body",
    [
        "*o = (size_t)a < (size_t)b + 16 && (size_t)b < (size_t)a + 16;",
        "*o = a - b == 0;",
        "*o = !((size_t)a ^ (size_t)b);",
        "*o = (int)((size_t)a - (size_t)b) + 1;",
        "*o = before((size_t)a, (size_t)b);",
        "size_t kept[2] = {(size_t)a, (size_t)b}; *o = kept[n & 1] == kept[n >> 1];",
        "global int *volatile p = n ? a : b; *o = p == a;",
        "global int *p = a; for (int i = 0; i < n; i++) p = p[i] ? b : a; *o = p + n > b;",
    ],
)
def test_a_test_for_overlap_is_refused_with_remedies_that_work(body):
    with pytest.raises(llspv.TranslationError, match="cannot tell if they are one buffer"):
        VULKAN.translate(kernel(body))
    VULKAN.translate(kernel(body), assume_restrict=True)
    data = np.zeros(4, np.int32)
    assert (
        Device("vulkan-addresses").run(kernel(body), "f", [np.zeros(1, np.int32), data, data, np.int32(1)])[0][0] == 1
    )


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_addresses_with_one_origin_may_be_compared(level):
    body = """
    global int *from = a, *to = b;
    for (int round = 0; round < 3; round++) {
      for (global int *p = from, *end = from + n; p != end; p++) to[p - from] = *p + 1;
      global int *swap = from; from = to; to = swap;
    }
    o[0] = (((size_t)a | (size_t)b) & 15) + (((size_t)a ^ (size_t)(b + 1)) & 7);
    o[1] = ((size_t)(from + n) - (size_t)from) + ((size_t)(a + 1) - (size_t)a < (size_t)(b + n) - (size_t)b);"""
    args = [np.zeros(2, np.int32), np.arange(4, dtype=np.int32), np.zeros(4, np.int32), np.int32(4)]
    run = VULKAN.run(kernel(body, level), "f", args)
    assert (run[0].tolist(), run[2].tolist()) == ([4, 17], [3, 4, 5, 6])


def test_offsets_past_2_gib_keep_their_order_and_distance():
    source = """kernel void f(global long *o, global uchar *p, uint far, int near) {
      global uchar *volatile high = p + far;
      o[0] = p + near < p + far, o[1] = high - p, o[2] = (size_t)(p + near) - (size_t)p, o[3] = high > p + near;
    }"""
    args = [np.zeros(4, np.int64), np.zeros(4, np.uint8), np.uint32(3 << 30), np.int32(-5)]
    program = VULKAN.build(compile_cl(source, level="O0"))
    assert program.run("f", args)[0].tolist() == [1, 3 << 30, -5, 1]
    assert program.layout["kernels"][0]["args"][1]["max_size"] == 15 << 28


def test_no_index_into_bytes_has_its_sign_bit_set():
    """No driver at hand binds 2 GiB, so this looks at the access as well as running it."""
    program = VULKAN.build(compile_cl("kernel void k(global uchar *p) { p[get_global_id(0)] = get_global_id(0); }"))
    assert program.run("k", [np.zeros(8, np.uint8)], 7)[0].tolist() == [*range(7), 0]
    text = disassemble(program.code)
    word, byte = re.search(r"OpAccessChain %_ptr_StorageBuffer_uchar %\w+ %uint_0 (%\w+) (%\w+)", text).groups()
    assert re.search(rf"{word} = OpShiftRightLogical %uint %\w+ %uint_2", text)
    assert re.search(rf"{byte} = OpBitwiseAnd %uint %\w+ %uint_3", text)


def test_restrict_may_be_assumed():
    ir = kernel("for (int i = 0; i < n; i++) o[i] = a[i] + b[i];")
    assert "Aliased" in disassemble(VULKAN.translate(ir).binary)
    assert "Aliased" not in disassemble(VULKAN.translate(ir, assume_restrict=True).binary)


def test_a_kernel_without_aliased_may_still_work_in_place(vulkan):
    source = (
        "kernel void f(global float4 *o, global const float4 *x) { o[get_global_id(0)] = x[get_global_id(0)].wzyx; }"
    )
    data = np.arange(16, dtype=np.float32).reshape(4, 4)
    assert vulkan.run(compile_cl(source), "f", [data, data], 4)[0].tolist() == data[:, ::-1].tolist()


def test_sampling_an_image_is_no_write():
    source = """kernel void f(global float4 *o, global const int2 *at, read_only image2d_t image, sampler_t sampler) {
        o[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)]);
    }"""
    assert "Aliased" not in disassemble(VULKAN.translate(compile_cl(source)).binary)
