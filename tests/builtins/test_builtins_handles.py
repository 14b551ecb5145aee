"""Images, samplers, pipes and queues, from each clang: old ones spell them as plain pointers."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from support import CLANGS, FIXTURES, Image, Sampler, compile_cl, disassemble, driver_variables, oracle

EVERY_CLANG = pytest.mark.parametrize(
    ("clang", "level"), [(clang, level) for clang in CLANGS for level in ("O0", "O2")]
)

THROUGH_HELPERS = """
typedef image2d_t picture;
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__attribute__((noinline)) float4 fetch(read_only picture from, sampler_t how, int x) {
    return read_imagef(from, how, (float2)(x + 0.5f, 0.5f));
}
__attribute__((noinline)) void forward(write_only image2d_t to, read_only picture from, sampler_t how, int x) {
    write_imagef(to, (int2)(x, 0), fetch(from, how, x + 2) + 100 * fetch(from, edge, x + 1));
}
kernel void test(write_only image2d_t to, read_only picture from, sampler_t how, read_only image3d_t unused) {
    forward(to, from, how, get_global_id(0));
}"""


@EVERY_CLANG
def test_images_and_samplers_pass_through_helpers(opencl, clang, level):
    texels = np.arange(16, dtype=np.float32).reshape(1, 4, 4)
    args = [Image(texels * 0), Image(texels), Sampler(addressing="clamp"), Image(np.zeros((2, 2, 2, 4), "f4"), "3d")]
    run = opencl.run(compile_cl(THROUGH_HELPERS, clang, level), "test", args, 4)
    wanted = np.concatenate([texels[0, 2:], np.zeros((2, 4))]) + 100 * texels[0, [1, 2, 3, 3]]
    np.testing.assert_array_equal(run[0][0], wanted)


IMAGES = """kernel void test(global float4 *floats, global int4 *ints,
        read_only image1d_t line, read_only image2d_t plane,
        read_only image3d_t cube, read_only image1d_array_t lines, read_only image2d_array_t planes,
        read_only image1d_buffer_t buffer, write_only image2d_t bytes, read_write image2d_t both) {
    const sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
    const sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
    const sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    floats[0] = read_imagef(plane, smooth, (float2)(1.25f, 0.5f));
    floats[1] = read_imagef(plane, mirror, (float2)(1.125f, 0.25f));
    floats[2] = read_imagef(cube, border, (int4)(1, 2, 1, 0));
    floats[3] = read_imagef(planes, (int4)(1, 0, 2, 0));
    floats[4] = read_imagef(buffer, 3);
    ints[0] = read_imagei(line, border, 2);
    ints[1] = as_int4(read_imageui(lines, (int2)(1, 2)));
    ints[2] = get_image_dim(cube);
    ints[3] = (int4)(get_image_dim(planes), get_image_array_size(planes), get_image_array_size(lines));
    ints[4] = (int4)(get_image_width(line), get_image_height(plane), get_image_depth(cube), get_image_width(buffer));
    ints[5] = (int4)(get_image_channel_order(plane), get_image_channel_data_type(line), get_image_width(lines), 0);
    write_imageui(bytes, (int2)(1, 0), (uint4)(1, 127, 128, 255));
    write_imagei(both, (int2)(0, 0), read_imagei(both, (int2)(1, 0)) - 9);
}"""


@pytest.mark.parametrize("clang", [15, 22])
def test_each_kind_of_image(device, clang):
    def ramp(dtype, *shape):
        return (np.arange(np.prod(shape) * 4) * 3 - 20).astype(dtype).reshape(*shape, 4)

    args = [np.zeros((5, 4), "f4"), np.zeros((6, 4), "i4"), Image(ramp("i1", 5), "1d"), Image(ramp("f4", 2, 4))]
    args += [Image(ramp("f4", 2, 3, 4), "3d"), Image(ramp("u1", 3, 2), "1d_array")]
    args += [Image(ramp("u1", 3, 1, 2), "2d_array", True), Image(ramp("f4", 6), "1d_buffer")]
    args += [Image(ramp("u1", 1, 2)), Image(ramp("i4", 1, 2))]
    run = device.run(compile_cl(IMAGES, clang, std="CL2.0"), "test", args)
    wanted = oracle(IMAGES, "CL2.0").run("test", args)
    np.testing.assert_allclose(run[0], wanted[0], rtol=1e-6)
    for ordinal in (1, 8, 9):
        np.testing.assert_array_equal(run[ordinal], wanted[ordinal])


def test_depth_images(opencl):
    source = """kernel void test(read_only image2d_depth_t from, write_only image2d_depth_t to, sampler_t how) {
        write_imagef(to, (int2)0, read_imagef(from, how, (int2)(1, 0)) + read_imagef(from, (int2)0)); }"""
    depths = np.float32([[[0.25], [0.5]]])
    args = [Image(depths, order="DEPTH"), Image(depths * 0, order="DEPTH"), Sampler()]
    assert opencl.run(compile_cl(source, 14, std="CL2.0"), "test", args)[1].ravel().tolist() == [0.75, 0]


PIPES = """
__attribute__((noinline)) void put(write_only pipe int to, reserve_id_t place, int value) {
    if (is_valid_reserve_id(place)) { write_pipe(to, place, 0, &value); commit_write_pipe(to, place); }
}
kernel void produce(write_only pipe int to, global int *counts) {
    int value = 1;
    write_pipe(to, &value);
    put(to, reserve_write_pipe(to, 1), 20);
    reserve_id_t place = work_group_reserve_write_pipe(to, 1);
    value = 300;
    write_pipe(to, place, 0, &value);
    work_group_commit_write_pipe(to, place);
    counts[0] = get_pipe_max_packets(to);
}
kernel void consume(read_only pipe int from, global int *out) {
    out[1] = get_pipe_num_packets(from);
    read_pipe(from, out + 2);
    reserve_id_t place = reserve_read_pipe(from, 2);
    for (int i = 0; i < 2; i++) read_pipe(from, place, i, out + 3 + i);
    commit_read_pipe(from, place);
    out[5] = read_pipe(from, out + 6) < 0;
}"""

ENQUEUE = """kernel void parent(global int *out, int n) {
    queue_t queue = get_default_queue();
    clk_event_t gate = create_user_event(), done;
    size_t offsets[2] = {1, 0}, sizes[2] = {2, 2}, group[2] = {1, 1};
    void (^fill)(void) = ^{ out[get_global_id(0)] = n; };
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(3), fill);
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_2D(offsets, sizes, group), 1, &gate, &done,
        ^(local void *first, local void *second) {
            *(local int *)first = 10 * get_global_id(0); *(local int *)second = get_global_id(1);
            out[2 + get_global_id(0) + 2 * get_global_id(1)] = *(local int *)first + *(local int *)second;
        }, 16u, (uint)n);
    out[7] = is_valid_event(done) + 2 * (get_kernel_work_group_size(fill) > 0);
    out[8] = ^(int x) { return x + n; }(1);
    set_user_event_status(gate, CL_COMPLETE);
    release_event(gate);
    release_event(done);
}"""


def handle_types(assembly):
    return sorted(re.findall(r"= (OpType(?:Pipe \w+|ReserveId|Queue|DeviceEvent))", assembly))


@EVERY_CLANG
def test_pipes_and_queues_have_their_types(opencl, clang, level):
    assembly = disassemble(opencl.translate(compile_cl(PIPES + ENQUEUE, clang, level, "CL2.0")).binary)
    wanted = ["OpTypeDeviceEvent", "OpTypePipe ReadOnly", "OpTypePipe WriteOnly", "OpTypeQueue", "OpTypeReserveId"]
    assert handle_types(assembly) == wanted
    assert "Import" not in assembly.replace("OpExtInstImport", "")


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (22, "O2")])
def test_pipes_and_enqueued_blocks_run(opencl, clang, level):
    binary = opencl.translate(compile_cl(PIPES + ENQUEUE, clang, level, "CL2.0")).binary
    command = [sys.executable, FIXTURES / "builtins/run_pipes_and_blocks.py"]
    done = subprocess.run(command, input=binary, env=driver_variables("intel"), stdout=subprocess.PIPE, check=True)
    assert json.loads(done.stdout) == [[8, 3, 1, 20, 300, 1, 0, 0, 0], [4, 4, 4, 10, 20, 11, 21, 3, 5]]


def test_a_handle_that_is_compared_or_chosen(opencl):
    source = """kernel void test(global int *out, int n) {
        clk_event_t first = create_user_event(), chosen = CLK_NULL_EVENT;
        if (n) chosen = first;
        out[0] = is_valid_event(chosen) + (get_default_queue() == CLK_NULL_QUEUE); }"""
    assembly = disassemble(opencl.translate(compile_cl(source, 14, std="CL2.0")).binary)
    assert re.search(r"(%\w+) = OpPhi .*OpIsValidEvent %bool \1\b", assembly, re.S)


def test_spir_1_2_passes_samplers_as_integers(device):
    read = "@_Z11read_imagef11ocl_image2d11ocl_samplerDv2_f"
    ir = f"""target triple = "spir64"
    declare <4 x float> {read}(ptr addrspace(1), i32, <2 x float>)
    define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %image, i32 %sampler, i32 %n) {{
      %given = icmp ne i32 %n, 0
      %chosen = select i1 %given, i32 %sampler, i32 {Sampler().flags}
      %texel = call <4 x float> {read}(ptr addrspace(1) %image, i32 %chosen, <2 x float> <float 9.0, float 0.0>)
      store <4 x float> %texel, ptr addrspace(1) %out
      ret void
    }}"""
    program = device.build(ir)
    args = [np.zeros(4, np.float32), Image(np.float32([[[1, 2, 3, 4]]])), Sampler(addressing="clamp")]
    assert [program.run("test", [*args, np.int32(n)])[0][1] for n in (0, 1)] == [2, 0]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_an_image_that_a_lambda_captures(device, level):
    source = """template <typename F> __attribute__((noinline)) float4 twice(F fetch) { return fetch(0) + fetch(1); }
    kernel void test(global float4 *out, read_only image2d_t image) {
        *out = twice([&](int x) { return read_imagef(image, (int2)(x, 0)); }); }"""
    args = [np.zeros(4, np.float32), Image(np.arange(8, dtype=np.float32).reshape(1, 2, 4))]
    assert list(device.run(compile_cl(source, 14, level, "CLC++"), "test", args)[0]) == [4, 6, 8, 10]


def test_a_users_type_may_have_a_handles_name(opencl):
    source = "typedef enum { FIFO, LIFO } queue_t; kernel void test(global int *out, queue_t kind) { *out = kind; }"
    assert opencl.run(compile_cl(source, 14), "test", [np.zeros(1, np.int32), np.int32(1)])[0][0] == 1


def test_reads_that_old_llvm_merges_into_one(device):
    """clang 14 sinks the two calls of an if/else, and chooses between their images, samplers or sampler bits."""
    source = """
    constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    constant sampler_t scaled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    #define EITHER(i, across, first, second) { float4 v; float2 at = (float2)(across, 0); \\
        if (n >> i & 1) v = read_imagef first; else v = read_imagef second; out[i] = v.x; }
    kernel void test(global float *out, read_only image2d_t a, read_only image2d_t b, sampler_t given, int n) {
        EITHER(0, 0, (a, given, at), (b, given, at))
        EITHER(1, 9, (a, given, at), (a, edge, at))
        EITHER(2, 9, (b, border, at), (b, edge, at))
        EITHER(3, 0.75f, (a, scaled, at), (a, border, at)) }"""
    ir = compile_cl(source, 14)
    assert len(re.findall(r"call .*read_imagef", ir)) == 4
    program, texels = device.build(ir), np.arange(1, 9, dtype=np.float32).reshape(1, 2, 4)
    args = [np.zeros(4, np.float32), Image(texels), Image(texels + 10), Sampler(addressing="clamp")]
    assert [list(program.run("test", [*args, np.int32(n)])[0]) for n in (0, 15)] == [[11, 5, 15, 1], [1, 0, 0, 5]]
