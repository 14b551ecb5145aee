"""Images and samplers, against OpenCL's own formulas. The OpenCL device runs the same tests, which checks those."""

import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import Device, Image, Sampler, compile_cl, disassemble

import llspv

VULKAN = Device("vulkan")
# The axes of each kind's data, and the lanes of its coordinates.
SHAPES = {"1d": (7,), "2d": (3, 7), "3d": (5, 3, 7), "1d_array": (3, 7), "2d_array": (5, 3, 7), "1d_buffer": (7,)}
LANES = {1: "x", 2: "xy", 3: "xyzw"}
# For each axis: texels differ by up to 200, and a GPU holds their weights to 8 bits.
FILTER_ERROR = 200 / 256
SAMPLERS = [
    Sampler(False, "clamp_to_edge", "nearest"),
    Sampler(False, "clamp", "nearest"),
    Sampler(False, "clamp", "linear"),
    Sampler(True, "repeat", "nearest"),
    Sampler(True, "mirrored_repeat", "linear"),
]


@pytest.fixture(params=["opencl", "vulkan"])
def device(request):
    return Device(request.param)


def random_image(kind, dtype, channels=4, seed=0):
    low = 0 if np.dtype(dtype).kind == "u" else -100
    return Image(np.random.default_rng(seed).integers(low, 100, (*SHAPES[kind], channels)).astype(dtype), kind)


def taps(sampler, position, size):
    """The (texel, weight) pairs along one axis; None is the border."""
    position = position * size if sampler.normalized else position
    if sampler.filter == "nearest":
        pairs = [(int(np.floor(position)), 1)]
    else:
        first = int(np.floor(position - 0.5))
        pairs = [(first, 1.5 + first - position), (first + 1, position - 0.5 - first)]
    wrap = {
        "clamp_to_edge": lambda i: min(max(i, 0), size - 1),
        "clamp": lambda i: i if 0 <= i < size else None,
        "repeat": lambda i: i % size,
        "mirrored_repeat": lambda i: min(i % (2 * size), 2 * size - 1 - i % (2 * size)),
    }[sampler.addressing]
    return [(wrap(index), weight) for index, weight in pairs]


def sample(image, sampler, point):
    data = image.data
    if image.kind.endswith("array"):
        data = data[int(np.clip(np.rint(point[data.ndim - 2]), 0, len(data) - 1))]
    axes = [taps(sampler, point[axis], size) for axis, size in enumerate(data.shape[-2::-1])]
    total = np.zeros(4)
    for corner in itertools.product(*axes):
        indices, weights = zip(*corner, strict=True)
        if None not in indices:
            total += np.prod(weights) * data[indices[::-1]]
    return total


def random_points(kind, sampler):
    """Quarters of a texel, edges included. A layer, or a normalised coordinate, stays clear of where it rounds."""
    points = np.random.default_rng(sampler.flags).integers(-8, 32, (32, 4)) / 4
    spatial = len(SHAPES[kind]) - kind.endswith("array")
    points[:, 0 if sampler.normalized else spatial :] += 0.125
    if sampler.normalized:
        points[:, :spatial] /= SHAPES[kind][::-1][:spatial]
    return points.astype(np.float32)


@pytest.mark.parametrize("kind", ["1d", "2d", "3d", "1d_array", "2d_array"])
def test_sampling(device, kind):
    """Each sampler as an argument and as a literal, with float and integer texels and coordinates."""
    lanes = LANES[len(SHAPES[kind])]
    literals = [f"constant sampler_t s{index} = {sampler.flags};" for index, sampler in enumerate(SAMPLERS)]
    cases = [f"case {index}: READ(s{index}); break;" for index in range(len(SAMPLERS))]
    source = f"""
    {" ".join(literals)}
    #define READ(s) \\
        *out++ = read_imagef(real, s, at.{lanes}); \\
        *out++ = nearest ? convert_float4(read_imagei(whole, s, at.{lanes})) : 0; \\
        *out++ = nearest && !normalized ? read_imagef(real, s, convert_int4_rtn(at).{lanes}) : 0
    #define KERNEL(name, choice) kernel void name(global float4 *out, global float4 *points, image{kind}_t real, \\
        image{kind}_t whole, int nearest, int normalized, choice) {{ \\
        float4 at = points[get_global_id(0)]; \\
        out += 3 * get_global_id(0);
    KERNEL(given, sampler_t sampler) READ(sampler); }}
    KERNEL(literal, int index) switch (index) {{ {" ".join(cases)} }} }}"""
    images = [random_image(kind, np.float32), random_image(kind, np.int16, seed=1)]
    for kernel in ("given", "literal"):
        # Apart, as the validation layer takes a sampler in set 1 for the one at the same binding in set 0.
        program = device.build(compile_cl(source), entry=kernel)
        for index, sampler in enumerate(SAMPLERS):
            points, nearest = random_points(kind, sampler), sampler.filter == "nearest"
            args = [np.zeros((32, 3, 4), np.float32), points, *images, *np.int32([nearest, sampler.normalized])]
            results = program.run(kernel, [*args, sampler if kernel == "given" else np.int32(index)], 32, 8)[0]
            expected = [
                [
                    sample(images[0], sampler, point),
                    sample(images[1], sampler, point) * nearest,
                    sample(images[0], sampler, np.floor(point)) * (nearest and not sampler.normalized),
                ]
                for point in points
            ]
            assert_allclose(
                results,
                expected,
                atol=0 if nearest else FILTER_ERROR * len(SHAPES[kind]),
                err_msg=f"{kernel} {sampler}",
            )


@pytest.mark.parametrize("kind", SHAPES)
def test_reads_writes_and_queries(device, kind):
    shape, arrayed = SHAPES[kind][::-1], kind.endswith("array")
    lanes = LANES[len(shape)]
    queries = ["width", "height", "depth"][: len(shape) - arrayed] + ["array_size"] * arrayed
    queries += ["channel_order", "channel_data_type"]
    calls = [f"*sizes++ = get_image_{query}({image});" for image in ("fi", "uo") for query in queries]
    source = f"""
    #define PAIR(x) write_only image{kind}_t x##o, read_only image{kind}_t x##i
    kernel void k(PAIR(f), PAIR(i), PAIR(u), global int *sizes) {{
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imagef(fo, at.{lanes}, read_imagef(fi, at.{lanes}).wzyx);
        write_imagei(io, at.{lanes}, read_imagei(ii, at.{lanes}) / 2);
        write_imageui(uo, at.{lanes}, read_imageui(ui, at.{lanes}) + 100);
        {" ".join(calls)}
    }}"""
    inputs = [random_image(kind, np.float32), random_image(kind, np.int8), random_image(kind, np.uint8, channels=1)]
    args = [each for image in inputs for each in (image._replace(data=np.zeros_like(image.data)), image)]
    run = device.run(compile_cl(source, std="CL2.0"), "k", [*args, np.zeros(len(calls), np.int32)], shape)
    assert_array_equal(run[0], inputs[0].data[..., ::-1])
    assert_array_equal(run[2], np.trunc(inputs[1].data / 2))
    assert_array_equal(run[4], inputs[2].data + 100)
    assert list(run[6]) == [*shape, 0x10B5, 0x10DE, *shape, 0x10B0, 0x10DA]


def test_depth_half_and_read_write_images():
    source = """
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    constant sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    kernel void k(read_write image2d_t both, read_only image2d_depth_t deep, write_only image2d_depth_t deeper) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageh(both, at, read_imageh(both, at) + (half)read_imagef(deep, s, at));
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        write_imagef(deeper, at, read_imagef(both, at).y + read_imagef(deep, at) + get_image_dim(both).y);
    }"""
    both, deep = random_image("2d", np.float16), random_image("2d", np.float32, 1)._replace(order="DEPTH")
    program = VULKAN.build(compile_cl(source, std="CL2.0"))
    run = program.run("k", [both, deep, deep._replace(data=np.zeros_like(deep.data))], (7, 3))
    assert_array_equal(run[0], both.data + deep.data)
    assert_array_equal(run[2], both.data[..., 1:2] + 2 * deep.data + 3)
    assert "Coherent" in disassemble(program.code)


def test_mipmaps():
    source = """
    constant sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    kernel void k(global float *out, image2d_t in) {
        int level = get_global_id(0);
        float step = (1 << level) / 4.0f;
        out[level] = read_imagef(in, s, (float2)(0.3f), (float)level).x;
        out[level + 3] = read_imagef(in, s, (float2)(0.3f), (float2)(step, 0), (float2)(0, step)).x;
        out[6] = get_image_num_mip_levels(in);
    }"""
    first, *rest = [np.full((size, size, 1), 10 * size, np.float32) for size in (4, 2, 1)]
    args = [np.zeros(7, np.float32), Image(first, mipmaps=tuple(rest))]
    assert list(VULKAN.run(compile_cl(source, std="CL2.0"), "k", args, 3)[0]) == [40, 20, 10, 40, 20, 10, 3]


# What an optimiser makes of reads that differ only in their image or sampler.
CHOSEN = """
target triple = "spir64-unknown-unknown"
define spir_kernel void @k(ptr addrspace(1) %out, IMAGE %a, IMAGE %b, SAMPLER %given) {
entry:
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %odd = trunc i64 %id to i1
  %literal = call spir_func SAMPLER @__translate_sampler_initializer(i32 18)
  %sampler = select i1 %odd, SAMPLER %literal, SAMPLER %given
  br label %loop
loop:
  %n = phi i64 [0, %entry], [%next, %loop]
  %image = phi IMAGE [%a, %entry], [%other, %loop]
  %other = phi IMAGE [%b, %entry], [%image, %loop]
  %next = add i64 %n, 2
  %more = icmp ule i64 %next, %id
  br i1 %more, label %loop, label %done
done:
  %texel = call spir_func <4 x float>
    @_Z11read_imagef14ocl_image1d_ro11ocl_sampleri(IMAGE %image, SAMPLER %sampler, i32 9)
  %place = getelementptr <4 x float>, ptr addrspace(1) %out, i64 %id
  store <4 x float> %texel, ptr addrspace(1) %place
  ret void
}
declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func SAMPLER @__translate_sampler_initializer(i32)
declare spir_func <4 x float> @_Z11read_imagef14ocl_image1d_ro11ocl_sampleri(IMAGE, SAMPLER, i32)
""".replace("IMAGE", 'target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0)').replace("SAMPLER", 'target("spirv.Sampler")')


def test_images_and_samplers_chosen_at_run_time():
    a, b = random_image("1d", np.float32), random_image("1d", np.float32, seed=1)
    out = VULKAN.run(CHOSEN, "k", [np.ones((6, 4), np.float32), a, b, Sampler(addressing="clamp")], 6, 2)[0]
    assert_array_equal(out[1::2], [a.data[-1], b.data[-1], a.data[-1]])
    assert not out[::2].any()


def test_an_image_read_as_two_types_is_bound_twice():
    source = """
    kernel void k(global float4 *out, image2d_t in) {
        bool whole = get_image_channel_data_type(in) == CLK_UNSIGNED_INT8;
        *out = whole ? convert_float4(read_imageui(in, (int2)0)) : read_imagef(in, (int2)0);
    }"""
    result = VULKAN.translate(compile_cl(source))
    hidden = {place["name"]: place for place in result.layout["kernels"][0]["implicit_args"]}
    assert {name: (place["ordinal"], place["kind"]) for name, place in hidden.items()} == {
        "channel_data_type": (1, "value"),
        "image": (1, "sampled_image"),
    }
    assert disassemble(result.binary).count("OpTypeImage") == 2


def test_images_that_are_only_measured_or_unused():
    source = "kernel void k(global int4 *out, image3d_t in, write_only image2d_t unused) { *out = get_image_dim(in); }"
    args = [np.ones(4, np.int32), random_image("3d", np.float32), random_image("2d", np.int32)]
    assert list(VULKAN.run(compile_cl(source), "k", args)[0]) == [7, 3, 5, 0]


def test_multisampled_images_are_fetched_by_sample():
    source = """
    #pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
    kernel void k(global float *out, image2d_array_msaa_t in) {
        *out = read_imagef(in, (int4)1, get_image_num_samples(in) - 1).x + get_image_array_size(in);
    }"""
    text = disassemble(VULKAN.translate(compile_cl(source, std="CL2.0")).binary)
    assert re.search(r"OpImageFetch .* Sample %", text) and "OpImageQuerySamples" in text


def test_opengl_takes_images_without_samplers():
    source = "kernel void k(write_only image2d_t o, image2d_t i) { write_imagef(o, 0, read_imagef(i, (int2)1)); }"
    layout = VULKAN.translate(compile_cl(source), target_env="opengl4.6").layout
    assert [place["kind"] for place in layout["kernels"][0]["args"]] == ["storage_image"] * 2


@pytest.mark.parametrize(
    ("target", "source", "message"),
    [
        ("opengl4.6", "kernel void k(image2d_t i, sampler_t s) {}", "has no samplers"),
        (
            "vulkan1.3",
            "kernel void k(write_only image2d_t o, int level) { write_imagef(o, (int2)0, level, (float4)1); }",
            "only one mipmap level",
        ),
    ],
)
def test_refusals(target, source, message):
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(compile_cl(source, std="CL2.0"), target_env=target)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u1", "u2", "u4"])
def test_integer_writes_saturate(device, dtype):
    source = """
    kernel void u(write_only image2d_t image, uint4 v) { write_imageui(image, (int2)(0), v); }
    kernel void i(write_only image2d_t image, int4 v) { write_imagei(image, (int2)(0), v); }"""
    values = np.array([300, -70000, 2**31 - 1, 5]).astype(f"{dtype[0]}4")
    texel = device.run(compile_cl(source), dtype[0], [Image(np.zeros((1, 1, 4), dtype)), values.tobytes()])[0]
    assert_array_equal(texel.ravel(), values.astype("i8").clip(np.iinfo(dtype).min, np.iinfo(dtype).max))


def test_the_module_saturates_by_the_channel_type_that_the_host_passes():
    """A driver may clamp unasked, so the image here is wider than the module is told."""
    source = "kernel void k(write_only image2d_t image, int4 v) { write_imagei(image, (int2)(0), v); }"
    result = VULKAN.translate(compile_cl(source))
    kernel = result.layout["kernels"][0]
    (channel,) = kernel.pop("implicit_args")
    assert channel["name"] == "channel_data_type"
    kernel["args"].append(channel | {"ordinal": 2})
    args = [Image(np.zeros((1, 1, 4), "i4")), np.int32([300, -300, 127, -128]).tobytes(), np.uint32(0x10D7)]
    assert VULKAN.load(result.binary, result.layout).run("k", args)[0].ravel().tolist() == [127, -128, 127, -128]


def decorations(source, **options):
    """Of each variable that has a name, and the layout's features."""
    result = VULKAN.translate(compile_cl(source, std="CL2.0"), **options)
    found = {}
    for name, decoration in re.findall(r"OpDecorate %(\w+) (Non\w+|Aliased)", disassemble(result.binary)):
        found.setdefault(name, set()).add(decoration)
    return found, result.layout["features"]


def test_two_arguments_may_be_one_image():
    source = """
    kernel void k(read_write image2d_t a, read_write image2d_t b, global float4 *out) {
      write_imagef(a, (int2)(0), (float4)(1));
      atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
      *out = read_imagef(b, (int2)(0));
    }"""
    assert decorations(source)[0] == {"a": {"Aliased", "NonReadable"}, "b": {"Aliased"}}
    assert decorations(source, workarounds="-non-writable")[0]["b"] == {"Aliased", "NonWritable"}
    image = Image(np.zeros((1, 1, 4), "f4"))
    assert VULKAN.run(compile_cl(source, std="CL2.0"), "k", [image, image, np.zeros(4, "f4")])[2].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("access", "body", "expected", "features"),
    [
        ("read_write", "write_imagef(image, (int2)(0), *out)", {"NonReadable"}, ["Write"]),
        ("read_write", "*out = read_imagef(image, (int2)(0))", {"NonWritable"}, ["Read"]),
        ("write_only", "*out = get_image_width(image)", {"NonReadable", "NonWritable"}, []),
    ],
)
def test_an_image_rules_out_each_access_whose_feature_is_not_listed(access, body, expected, features):
    found, listed = decorations(
        f"kernel void k({access} image2d_t image, global float4 *out) {{ {body}; }}", target_env="vulkan1.2"
    )
    assert found["image"] == expected
    assert listed == [f"shaderStorageImage{name}WithoutFormat" for name in features]
