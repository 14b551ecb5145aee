"""The launcher as a user calls it. Each test runs in the driver's process, under the validation layer."""

import contextlib
import gc
import io
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.drivers import driver

import llspv
from llspv.vulkan import LaunchError, Local, Sampler, Texels


def on_device(body, ways=(False,)):
    def test():
        for staging in ways:
            driver("lavapipe", "functions").run((__file__, body.__name__, {"staging": staging}))

    test.body = body
    return test


def with_and_without_staging(body):
    return on_device(body, (False, True))


def refused(message):
    return pytest.raises(LaunchError, match=message)


@contextlib.contextmanager
def limited(device, **limits):
    """As a smaller device would be."""
    actual = device.context.abilities.limits
    before = {
        name: list(value) if name.startswith("maxComputeWorkGroupC") else value
        for name in limits
        for value in [getattr(actual, name)]
    }
    try:
        for name, value in limits.items():
            setattr(actual, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(actual, name, value)


SAXPY = """kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i]; }"""


@with_and_without_staging
def test_arrays_change_in_place(device):
    saxpy = device.compile(SAXPY).saxpy
    x, y = np.arange(1000, dtype=np.float32), np.ones(1000, np.float32)
    x.flags.writeable = False
    saxpy(y, x, 2, global_size=1000)
    saxpy(y, x, 0.5, global_size=1000, local_size=64)
    assert_array_equal(y, 1 + 2.5 * x)
    saxpy(y, x, 1, global_size=0)
    assert_array_equal(y, 1 + 2.5 * x)

    grid = np.ones((10, 20), np.float32)
    saxpy(grid[:, ::2].T, x[:200:2], np.float64(1), global_size=100)
    assert_array_equal(grid[:, ::2].T.ravel(), 1 + x[:200:2])
    assert (grid[:, 1::2] == 1).all()


@with_and_without_staging
def test_buffers_stay_on_the_device(device):
    saxpy = device.compile(SAXPY)["saxpy"]
    x, y = device.buffer(np.full((2, 3), 2, np.float32)), device.buffer(np.zeros((2, 3), np.float32))
    for _ in range(3):
        saxpy(y, x, 1, global_size=6)
    x.write(np.arange(6, dtype=np.float32).reshape(2, 3))
    saxpy(y, x, 1, global_size=6)
    assert_array_equal(y.read(), [[6, 7, 8], [9, 10, 11]])
    assert device.buffer(np.zeros(0, np.int8)).read().shape == (0,)
    assert_array_equal(device.buffer(np.arange(5, dtype=np.int8)).read(), range(5))
    with refused(r"must be float32 of shape \(2, 3\)"):
        x.write(np.zeros(6, np.float32))


@on_device
def test_one_array_twice_aliases_and_other_overlaps_are_refused(device):
    program = device.compile("kernel void k(global int *a, global int *b) { a[0] = 5; a[1] = b[0]; }")
    array = np.zeros(4, np.int32)
    program.k(array, array[:], global_size=1)
    assert list(array) == [5, 5, 0, 0]
    program.k(array[1::2], array[::2], global_size=1)
    assert list(array) == [5, 5, 0, 5]
    with refused(r"argument 1 \(b\): it overlaps another argument"):
        program.k(array, array[1:], global_size=1)


@with_and_without_staging
def test_values(device):
    source = """typedef struct { char tag; long numbers[20]; } Large;
    kernel void small(global long *out, char c, uint u, long l, float f, int2 v) {
        out[0] = c; out[1] = u; out[2] = l; out[3] = f * 4; out[4] = v.y; }
    kernel void large(global long *out, Large s, short h) { out[0] = s.tag + s.numbers[19] + h; }"""
    program, out, pair = device.compile(source), np.zeros(5, np.int64), np.array([1, 9], np.int32)
    program.small(out, -3, 2**32 - 1, np.int8(-7), 2.25, pair, global_size=1)
    assert list(out) == [-3, 2**32 - 1, -7, 9, 9]
    large = np.array((2, range(20)), np.dtype([("tag", "i1"), ("numbers", "i8", 20)], align=True))
    program.large(out, large, 300, global_size=1)
    assert out[0] == 321
    for args, message in [
        ((256, 0, 0, 0, pair), r"kernel 'small': argument 1 \(c\): 256 does not fit in 8 bits"),
        ((0, 1.5, 0, 0, pair), "it takes an integer, not 1.5"),
        ((0, 0, 0, "1", pair), "it takes 4 bytes, as a NumPy value or as bytes, not str"),
        ((0, 0, 0, 0, pair.astype(np.int64)), "it takes 8 bytes, not 16"),
        ((0,), r"it takes 6 arguments \(out, c, u, l, f, v\), not 2"),
    ]:
        with refused(message):
            program.small(out, *args, global_size=1)


@on_device
def test_none_is_a_null_pointer(device):
    source = "kernel void k(global int *out, global int *maybe) { *out = maybe ? *maybe : -1; }"
    for pointers in ("bindings", "addresses"):
        kernel, out = device.compile(source, pointers=pointers).k, np.zeros(1, np.int32)
        for maybe, expected in [(None, -1), (np.full(1, 7, np.int32), 7), (None, -1)]:
            kernel(out, maybe, global_size=1)
            assert out[0] == expected


RANGES = """kernel void ids(global uint *out) {
    global uint *own = out + get_global_linear_id() * 26;
    for (uint d = 0; d < 3; d++) {
        uint8 all = {get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
            get_local_size(d), get_enqueued_local_size(d), get_num_groups(d), get_global_offset(d)};
        vstore8(all, d, own);
    }
    own[24] += get_work_dim();
    own[25] = work_group_reduce_add(1); }"""


def expected_ids(sizes, local, offset):
    size, group, start = (np.array([*each, fill, fill][:3]) for each, fill in ((sizes, 1), (local, 1), (offset, 0)))
    at = np.indices(size[::-1]).reshape(3, -1).T[:, ::-1]
    actual = np.minimum(group, size - at // group * group)
    columns = np.broadcast_arrays(at + start, at % group, at // group, size, actual, group, -(-size // group), start)
    return np.c_[np.stack(columns, -1).reshape(-1, 24), np.full(len(at), len(sizes)), actual.prod(1)]


@on_device
def test_any_range_runs_exactly(device):
    with limited(device, maxComputeWorkGroupCount=[3, 2, 2]):
        ids = device.compile(RANGES, "-cl-std=CL2.0").ids
    for sizes, local, offset in [
        ((30,), (4,), (2**32 - 30,)),
        ((3,), (8,), (0,)),
        ((5, 6), (2, 2), (10, 20)),
        ((3, 2, 5), (2, 2, 2), (1, 2, 3)),
    ]:
        out = np.zeros((np.prod(sizes), 26), np.uint32)
        ids(out, global_size=sizes, local_size=local, offset=offset)
        assert_array_equal(out, expected_ids(sizes, local, offset))


@on_device
def test_past_the_devices_own_group_count(device):
    source = "kernel void k(global uint *out) { out[get_global_id(0)] = get_group_id(0) + get_num_groups(0); }"
    count = device.context.abilities.limits.maxComputeWorkGroupCount[0] + 2
    out = np.zeros(count, np.uint32)
    device.compile(source).k(out, global_size=count, local_size=1)
    assert_array_equal(out, np.arange(count) + count)


@on_device
def test_sub_groups_of_a_partial_group(device):
    source = """kernel void k(global uint2 *out) {
        out[get_global_id(0)] = (uint2)(get_enqueued_num_sub_groups(), get_num_sub_groups()); }"""
    width = device.context.abilities.subgroup_size
    out = np.zeros((3 * width + 1, 2), np.uint32)
    device.compile(source, "-cl-std=CL2.0").k(out, global_size=len(out), local_size=3 * width)
    assert out.tolist() == [[3, 3]] * (3 * width) + [[3, 1]]


@on_device
def test_pipelines_are_reused_and_their_number_is_bounded(device):
    saxpy, x = device.compile(SAXPY).saxpy, np.ones(512, np.float32)
    for size in (128, 256, 512):
        saxpy(x.copy(), x, size, global_size=size)
    assert len(saxpy._pipelines) == 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("llspv.vulkan.kernels._KEPT_PIPELINES", 2)
        y = np.zeros_like(x)
        for offset in range(6):
            saxpy(y, x, 1, global_size=1, offset=offset)
    assert len(saxpy._pipelines) == 3 and list(y[:7]) == [1] * 6 + [0]


@with_and_without_staging
def test_printf_and_program_scope_variables(device):
    source = (
        r"""global int calls = 40; kernel void k(int n) { calls++; if (n) printf("%d: %.1f\n", calls, n * 0.5f); }"""
    )
    kernel = device.compile(source, "-cl-std=CL2.0").k
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for n in (1, 0, 3):
            kernel(n, global_size=1)
    assert printed.getvalue() == "41: 0.5\n43: 1.5\n"


@on_device
def test_the_sources_specialisation_constants(device):
    source = """int __attribute__((overloadable)) __spirv_SpecConstant(int, int);
    float __attribute__((overloadable)) __spirv_SpecConstant(int, float);
    kernel void k(global float *out) { *out = __spirv_SpecConstant(20, 1) + __spirv_SpecConstant(21, 0.5f); }"""
    kernel, out = device.compile(source).k, np.zeros(1, np.float32)
    for constants, expected in [(None, 1.5), ({20: -3}, -2.5), ({20: 4, 21: 0.25}, 4.25)]:
        kernel(out, global_size=1, constants=constants)
        assert out[0] == expected


SHIFT = """kernel void shift(write_only image2d_t out, read_only image2d_t in, sampler_t s) {
    int2 at = {get_global_id(0), get_global_id(1)};
    write_imagef(out, at, read_imagef(in, s, convert_float2(at) + (float2)(1, 0.5f))); }"""


@with_and_without_staging
def test_images(device):
    shift, between = device.compile(SHIFT).shift, Sampler(filter="linear")
    ramp = np.broadcast_to(np.arange(0, 250, 50, dtype=np.uint8)[:, None], (3, 5, 4))
    out = np.zeros((3, 5, 4), np.float32)
    shift(out, ramp, between, global_size=(5, 3))
    assert_allclose(out[2, :, 0] * 255, [25, 75, 125, 175, 200], atol=1)

    first, second = device.image(np.zeros((3, 5, 1), np.float32)), device.image(np.zeros((3, 5, 1), np.float16))
    first.write(ramp[..., :1].astype(np.float32))
    shift(second, first, between, global_size=(5, 3))
    shift(first, second, between, global_size=(5, 3), local_size=(2, 2))
    assert first.read()[..., 0].tolist() == [[50, 100, 150, 187.5, 200]] * 3


@on_device
def test_arguments_that_do_not_fit(device):
    program = device.compile(SHIFT + SAXPY + "kernel void scratch(local int *p) {}")
    pixels, floats = np.zeros((2, 2, 4), np.float32), np.zeros(4, np.float32)
    for kernel, args, message in [
        ("shift", (pixels, Texels(pixels + 0, "1d_array"), Sampler()), "it takes a 2d image, not a 1d_array one"),
        ("shift", (pixels, pixels[0].copy(), Sampler()), r"a 2d image has 2 axes and one of channels, not \(2, 4\)"),
        ("shift", (pixels, np.zeros((2, 2, 3), np.float32), Sampler()), "no image has 3 channels"),
        ("shift", (pixels, np.zeros((2, 2, 4)), Sampler()), "no image has 4 channels .* of float64"),
        ("shift", (pixels, Texels(pixels.astype(np.uint8)), Sampler()), "takes float texels, and .*UINT has integer"),
        ("shift", (pixels, Texels(pixels + 0, mipmaps=(pixels,)), Sampler()), r"must be float32 of shape \(1, 1, 4\)"),
        ("shift", (pixels, None, Sampler()), "it takes a NumPy array, Texels or an Image, not NoneType"),
        ("shift", (pixels, pixels + 0, 18), "it takes a Sampler, not int"),
        ("shift", (pixels, pixels + 0, Sampler(addressing="repeat")), "must be normalized"),
        ("shift", (pixels, pixels + 0, Sampler(filter="cubic")), "nearest or linear"),
        ("saxpy", ([1.0], floats, 1), "it takes a NumPy array, a Buffer or None, not list"),
        ("saxpy", (np.zeros(4), None, 1), r"it is a float\*, and the array has float64; .* astype\(np.float32\)"),
        ("saxpy", (device.buffer(np.zeros(4, np.int32)), None, 1), "the array has int32"),
        ("saxpy", (np.broadcast_to(floats, 4), None, 1), "the array is read-only"),
        ("saxpy", (floats.astype(">f4"), None, 1), "cannot read an array of the dtype '>f4'"),
        ("saxpy", (type(device)().buffer(floats), None, 1), "belongs to another device"),
        ("scratch", (64,), r"it takes Local\(bytes\)"),
    ]:
        with refused(message):
            program[kernel](*args, global_size=1)
    with refused("it overlaps another argument"):
        program.shift(pixels, Texels(pixels, order="BGRA"), Sampler(), global_size=1)
    with pytest.raises(AttributeError, match="no kernel 'saxy'; it has: shift, saxpy, scratch"):
        program.saxy(global_size=1)
    program.saxpy(floats, floats + 1, 2, global_size=4)
    assert list(floats) == [2] * 4


@on_device
def test_a_limit_is_named(device):
    source = """kernel void k(global int *a, global int *b, local int *more) {
        local int own[64];
        own[*a] = more[*b] = 1; barrier(CLK_LOCAL_MEM_FENCE); *a = own[1] + more[1]; }"""
    program, array = device.compile(source + SHIFT), np.zeros(100, np.int32)
    for limits, message in [
        ({"maxPerStageDescriptorStorageBuffers": 1}, "2 descriptors exceed 1, the maxPerStageDescriptorStorageBuffers"),
        ({"maxComputeSharedMemorySize": 300}, "356 bytes of local memory exceed 300, the maxComputeSharedMemorySize"),
        ({"maxStorageBufferRange": 256}, r"argument 0 \(a\): 400 bytes exceed 256, the maxStorageBufferRange"),
    ]:
        with limited(device, **limits), refused(message):
            program.k(array, array, Local(100), global_size=1)
    with limited(device, maxMemoryAllocationCount=0), refused("the maxMemoryAllocationCount"):
        device.buffer(np.zeros(1 << 21, np.uint8))
    with limited(device, maxImageDimension2D=4), refused("5 texels along an axis exceed 4, the maxImageDimension2D"):
        device.image(np.zeros((1, 5, 1), np.float32))


@on_device
def test_what_the_device_lacks_is_named(device):
    def translated(source, target_env="vulkan1.1"):
        result = llspv.translate_source(source, target_env=target_env)
        return result.binary, result.layout

    plain, narrow = translated(SAXPY), translated("kernel void k(global char *c, global double *d) { *c = *d; }")
    modest = type(device)(only_for=[plain[1]])
    with refused("lacks .*shaderFloat64.*storageBuffer8BitAccess.*VK_KHR_8bit_storage"):
        modest.load(*narrow)
    with refused(r"the module is for vulkan1.3, and .* has 1.1; translate it with target_env='vulkan1.1'"):
        modest.load(*translated(SAXPY, "vulkan1.3"))
    with refused("the module is for opencl"):
        device.load(*translated(SAXPY, "opencl"))
    with refused("lacks shaderRoundingModeRTX, which"):
        device.load(plain[0], plain[1] | {"properties": ["shaderRoundingModeRTX", "VK_SUBGROUP_FEATURE_BASIC_BIT"]})
    with refused("no device named 'abacus' .* the devices are: llvmpipe"):
        type(device)("abacus")
    for able in (device, type(device)("LLVMpipe", only_for=[narrow[1]])):
        out = np.zeros(1, np.int8)
        able.load(*narrow).k(out, np.array([-5.5]), global_size=1)
        assert out[0] == -5


@on_device
def test_objects_are_freed_in_any_order(device):
    own = type(device)(staging=True)
    allocations = own.context._allocations
    saxpy, y = own.compile(SAXPY).saxpy, own.buffer(np.zeros(1 << 19, np.float32))
    del own
    gc.collect()
    counts = []
    for _ in range(3):
        saxpy(y, np.ones(4, np.float32), 1, global_size=4)
        counts.append(len(allocations))
    # The small array's buffer and its staging buffer are used again.
    assert list(y.read()[:5]) == [3, 3, 3, 3, 0] and counts == [3] * 3
    del y
    assert len(allocations) == 2
    del saxpy
    assert not allocations


@with_and_without_staging
def test_threads_take_turns(device):
    saxpy, ones = device.compile(SAXPY).saxpy, np.ones(64, np.float32)
    sums = np.zeros((4, 64), np.float32)

    def add(step):
        for _ in range(10):
            saxpy(sums[step], ones, step, global_size=64)

    threads = [threading.Thread(target=add, args=(step,)) for step in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert_array_equal(sums, np.arange(0, 40, 10)[:, None] * ones)


@on_device
def test_a_required_sub_group_size(device):
    source = """__attribute__((intel_reqd_sub_group_size(WIDTH)))
    kernel void k(global uint *out) { out[get_global_id(0)] = sub_group_reduce_add(1); }"""
    width = device.context.abilities.subgroup_size
    out = np.zeros(2 * width, np.uint32)
    device.compile(source, f"-cl-std=CL2.0 -DWIDTH={width}").k(out, global_size=2 * width, local_size=2 * width)
    assert (out == width).all()
    wider = device.compile(source, f"-cl-std=CL2.0 -DWIDTH={2 * width}").k
    wider(out, global_size=2 * width, local_size=2)
    assert (out == 2).all()
    with refused(f"it needs sub-groups of {2 * width}, and .* has {width}"):
        wider(out, global_size=2 * width, local_size=2 * width)
