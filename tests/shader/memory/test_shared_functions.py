"""Large functions that take buffers or images stay functions on Vulkan, where that is sure to be right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import CLANGS, Device, Image, Local, Sampler, compile_cl, disassemble

import llspv

VULKAN = Device("vulkan")
HEADER = """
#define HELPER __attribute__((noinline))
#define FOUR(F, n) F(n) F(n + 1) F(n + 2) F(n + 3)
#define SIXTEEN(F) FOUR(F, 0) FOUR(F, 4) FOUR(F, 8) FOUR(F, 12)
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
"""
WEIGHTS = np.arange(1, 17)


def weigh(space="global", extra=""):
    return f"""
    #define TERM(n) sum += p[n] * (n + 1); if (sum == INT_MIN) return 0;
    HELPER int weigh({space} const int *p) {{ int sum = 0; {extra} SIXTEEN(TERM) return sum; }}"""


def blur(parameters="", sampler="nearest", read="read_imagef", extra="0"):
    return f"""
    #define TAP(n) sum += {read}(image, {sampler}, (int2)(n, y)).x * (n + 1);
    HELPER float blur(read_only image2d_t image, int y {parameters}) {{
        float sum = {extra}; SIXTEEN(TAP) return sum;
    }}"""


def compiled(source, **settings):
    return compile_cl(HEADER + source, **settings)


def functions(ir, **options):
    return disassemble(VULKAN.translate(ir, **options).binary).count("= OpFunction ")


def numbers(seed, count=64):
    return np.random.default_rng(seed).integers(-100, 100, count).astype(np.int32)


def picture(seed, dtype=np.float32):
    return Image(numbers(seed, 2 * 16 * 4).reshape(2, 16, 4).astype(dtype), "2d")


@pytest.mark.parametrize("clang", CLANGS)
def test_one_body_serves_every_offset_into_a_buffer(device, clang):
    source = """kernel void k(global int *out, global const int *a, int at) {
        out[0] = weigh(a); out[1] = weigh(a + 3); out[2] = weigh(a + at) - weigh(a + 2 * at);
    }"""
    ir, a = compiled(weigh() + source, clang=clang), numbers(0)
    expected = [a[:16] @ WEIGHTS, a[3:19] @ WEIGHTS, (a[7:23] - a[14:30]) @ WEIGHTS]
    assert_array_equal(device.run(ir, "k", [np.zeros(3, np.int32), a, np.int32(7)])[0], expected)
    assert functions(ir) == 2


def test_each_buffer_gets_a_body_and_a_chosen_one_a_tag():
    source = """kernel void k(global int *out, global const int *a, global const int *b) {
        int id = get_global_id(0);
        out[id] = weigh(a + 1) + 2 * weigh(b + 2) + 3 * weigh(id ? a + 3 : b + 4);
    }"""
    a, b = numbers(0), numbers(1)
    run = VULKAN.run(compiled(weigh() + source), "k", [np.zeros(2, np.int32), a, b], 2)
    assert_array_equal(run[0], [(a[1:17] + 2 * b[2:18] + 3 * last) @ WEIGHTS for last in (b[4:20], a[3:19])])


def test_kernels_share_a_body_only_if_they_bind_alike():
    source = """
    kernel void first(global int *out, global const int *a) { out[0] = weigh(a); }
    kernel void second(global int *out, global const int *a) { out[0] = -weigh(a); }
    kernel void third(global const int *a, global int *out) { out[0] = 2 * weigh(a); }"""
    ir, a, out = compiled(weigh() + source), numbers(0), np.zeros(1, np.int32)
    program, total = VULKAN.build(ir), a[:16] @ WEIGHTS
    assert program.run("first", [out, a])[0][0] == total
    assert program.run("second", [out, a])[0][0] == -total
    assert program.run("third", [a, out])[1][0] == 2 * total
    assert functions(ir) == 3 + 2


def test_constant_tables_and_arguments_are_passed():
    source = """constant int table[20] = {5, 4, 3, 2, 1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 9, 8, 7, 6, 5, 4};
    kernel void k(global int *out, constant int *a, int at) { out[0] = weigh(table + at); out[1] = weigh(a + at); }"""
    table, a = np.array([5, 4, 3, 2, 1, *[9, 8, 7, 6, 5, 4, 3, 2, 1] * 2]), numbers(0)
    run = VULKAN.run(compiled(weigh("constant") + source), "k", [np.zeros(2, np.int32), a, np.int32(2)])
    assert_array_equal(run[0], [table[2:18] @ WEIGHTS, a[2:18] @ WEIGHTS])


def test_a_shared_function_may_hold_a_barrier():
    source = """kernel void k(global int *out, local int *scratch) {
        int id = get_local_id(0);
        scratch[id] = out[id];
        int first = weigh(scratch + id % 8);
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[id] = first;
        out[id] = weigh(scratch + id % 4);
    }"""
    ir, a = compiled(weigh("local", "barrier(CLK_LOCAL_MEM_FENCE);") + source), numbers(0, 32)
    first = np.array([a[at % 8 :][:16] @ WEIGHTS for at in range(32)])
    run = VULKAN.run(ir, "k", [a, Local(128)], 32, 32)
    assert_array_equal(run[0], [first[at % 4 :][:16] @ WEIGHTS for at in range(32)])
    assert functions(ir) == 2


def test_a_tree_of_calls_gives_linear_output():
    def tree(depth):
        levels = [f"HELPER void f{n}(global int *p) {{ f{n - 1}(p); f{n - 1}(p + 1); }}" for n in range(1, depth + 1)]
        leaf = "HELPER void f0(global int *p) { ++*p; }"
        return compiled("\n".join([leaf, *levels, f"kernel void k(global int *p) {{ f{depth}(p); }}"]))

    pascal = [1, 7, 21, 35, 35, 21, 7, 1]
    assert_array_equal(VULKAN.run(tree(7), "k", [np.zeros(8, np.int32)])[0], pascal)
    small, large = (len(VULKAN.translate(tree(depth)).binary) for depth in (20, 200))
    assert large < 12 * small
    with pytest.raises(
        llspv.TranslationError, match=r"in function 'f2\d': inlining would give over 10,000,000 instructions"
    ):
        VULKAN.translate(tree(200), pointers="addresses")


def test_shuffled_buffers_get_a_bounded_number_of_bodies():
    names = "abcdef"
    parameters = ", ".join(f"global int *{name}" for name in names)
    levels = [f"HELPER void f0({parameters}) {{ *a += weigh(b + 1) + *c - *d + *e - *f; }}"]
    for n in range(1, 13):
        levels.append(f"HELPER void f{n}({parameters}) {{ f{n - 1}(b, a, c, d, e, f); f{n - 1}(b, c, d, e, f, a); }}")
    kernel = f"kernel void k({parameters}) {{ f12({', '.join(names)}); }}"
    assert 20 < functions(compiled("\n".join([weigh(), *levels, kernel]))) < 100


TWO_IMAGES = """kernel void k(global float *out, read_only image2d_t a, read_only image2d_t b, sampler_t given) {
    out[0] = blur(a, 0 %s); out[1] = blur(b, 1 %s);
}"""
NEAREST = Sampler(False, "clamp_to_edge", "nearest")


def check_images(ir, dtype=np.float32, extra=0):
    a, b = picture(0, dtype), picture(1, dtype)
    run = VULKAN.run(ir, "k", [np.zeros(2, np.float32), a, b, NEAREST])
    assert_allclose(run[0], [a.data[0, :, 0] @ WEIGHTS + extra, b.data[1, :, 0] @ WEIGHTS + extra])


@pytest.mark.parametrize("clang", CLANGS)
def test_one_body_serves_several_images(clang):
    ir = compiled(blur(extra="get_image_width(image)") + TWO_IMAGES % ("", ""), clang=clang)
    check_images(ir, extra=16)
    assert functions(ir) == 2


def test_an_image_function_is_inlined_if_it_needs_its_kernel():
    with_sampler = compiled(blur(", sampler_t sampler", "sampler") + TWO_IMAGES % (", given", ", nearest"))
    check_images(with_sampler)
    with_integers = compiled(blur(read="read_imagei") + TWO_IMAGES % ("", ""))
    check_images(with_integers, np.int32)
    with_order = compiled(blur(extra="get_image_channel_order(image) == CLK_RGBA") + TWO_IMAGES % ("", ""))
    check_images(with_order, extra=1)
    assert [functions(ir) for ir in (with_sampler, with_integers, with_order)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("extra", "count"),
    [
        ("if (!p) return 0;", 2),
        ("if (p[20] > 100) __builtin_trap();", 2),
        ("for (global const int *q = p; q < p + p[20] - 100; q++) sum += *q;", 2),
        ("int own[2] = {0, 0}; sum = (p[20] > 100 ? (const int *)p : own)[p[21] & 1];", 2),
        ("sum = (size_t)p & 3;", 1),
    ],
)
def test_a_buffer_function_is_inlined_only_if_it_needs_its_kernel(extra, count):
    source = "kernel void k(global int *out, global const int *a) { out[0] = weigh(a) + weigh(a + 1); }"
    ir, a = compiled(weigh(extra=extra) + source, std="CL2.0"), numbers(0)
    assert VULKAN.run(ir, "k", [np.zeros(1, np.int32), a])[0][0] == (a[:16] + a[1:17]) @ WEIGHTS
    assert functions(ir) == count


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_shared_function_may_get_a_pointer_from_memory_or_null(level):
    source = """kernel void k(global int *out, global const int *a, global const int *b, global const int *none) {
        global const int *rows[] = {a, b + 1, none};
        out[1] = weigh(rows[out[0]]), out[2] = weigh(rows[out[0] + 1]), out[3] = weigh(rows[out[0] + 2]);
    }"""
    ir, a, b = compiled(weigh(extra="if (!p) return -1;") + source, level=level), numbers(0), numbers(1)
    found = VULKAN.run(ir, "k", [np.zeros(4, np.int32), a, b, None])[0]
    assert (found.tolist(), functions(ir) > 1) == ([0, a[:16] @ WEIGHTS, b[1:17] @ WEIGHTS, -1], True)


@pytest.mark.parametrize("options", [{"pointers": "addresses"}, {"target_env": "opengl4.6"}])
def test_other_pointer_models_inline(options):
    source = "kernel void k(global int *out, global const int *a) { out[0] = weigh(a) + weigh(a + 1); }"
    assert functions(compiled(weigh() + source), **options) == 1


def test_a_long_chain_of_calls_that_pass_pointers():
    levels = [f"HELPER void f{n}(global int *p) {{ *p += {n}; f{n - 1}(p + 1); }}" for n in range(1, 1200)]
    source = "\n".join(["HELPER void f0(global int *p) {}", *levels, "kernel void k(global int *p) { f1199(p); }"])
    assert functions(compiled(source, level="O0")) == 1
