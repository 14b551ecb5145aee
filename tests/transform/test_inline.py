"""Inlining for shaders, which nothing but the code that runs may decide."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import compile_cl, oracle

import llspv

CALLS = """
typedef struct { int a[4]; } Table;
int pick(Table t, int i) { t.a[i & 3] += 100; return t.a[1]; }
int search(global const int *p, int *steps) {
    int scratch[2] = {0, 0};
    for (int i = 0; i < 8; i++) { scratch[p[i] & 1]++; ++*steps; if (p[i] > 5) return scratch[0]; }
    return -1;
}
global const int *later(global const int *p, int *q) { return *q & 1 ? p + 1 : p + 2; }
kernel void k(global int *out, global const int *in) {
    Table t = {{1, 2, 3, 4}};
    int steps = 0;
    for (int i = 0; i < 4; i++) out[i] = pick(t, in[i]) + t.a[1] + search(later(in + i, &steps), &steps);
    out[4] = steps;
}"""


@pytest.mark.parametrize(("clang", "level"), [(15, "O0"), (22, "O0"), (19, "O1")])
def test_values(vulkan, clang, level):
    arguments = [np.zeros(5, np.int32), np.arange(16, dtype=np.int32)]
    ir = compile_cl(CALLS, clang, level, flags=("-fno-inline",))
    assert_array_equal(vulkan.run(ir, "k", arguments)[0], oracle(CALLS).run("k", arguments)[0])


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_store_through_a_program_scope_pointer_deep_in_the_calls(device, level):
    source = """
    global uint fallback = 42;
    uint *global current = &fallback;
    __attribute__((noinline)) void poke(uint v) { *current = v; }
    __attribute__((noinline)) void set(uint v) { poke(v + 1); }
    __attribute__((noinline)) void set_twice(uint v) { set(v); set(2 * v); }
    kernel void k(global uint *out) { uint mine = 1; current = &mine; set_twice(3); out[0] = mine; out[1] = fallback; }
    """
    assert list(device.run(compile_cl(source, 19, level, "CL2.0"), "k", [np.zeros(2, np.uint32)])[0]) == [7, 42]


def test_a_long_chain_of_calls_is_inlined_once():
    def size(depth):
        steps = [f"void f{n + 1}(global int *p, int *q) {{ int t = *q + p[{n}]; f{n}(p, &t); }}" for n in range(depth)]
        last = f"kernel void k(global int *p) {{ int z = 0; f{depth}(p, &z); }}"
        ir = compile_cl("\n".join(["void f0(global int *p, int *q) { *p = *q; }", *steps, last]), level="O0")
        return len(llspv.translate(ir, target_env="vulkan1.3", strip=True).binary)

    assert size(1500) < 11 * size(150)


STIR = """
#define R(x) x = x * p[x & 7] + (x >> 3);
#define R8(x) R(x) R(x) R(x) R(x) R(x) R(x) R(x) R(x)
__attribute__((noinline)) static uint stir(global const uint *p, uint x) { R8(x) R8(x) return x; }
kernel void k(global uint *o, global const uint *p) {
    uint parts[2] = {stir(p, o[1]), stir(p, o[3])};
    for (int i = 0; i < o[7]; i++) o[4] += stir(p, parts[i & 1]);
}"""
UNCALLED = """
ulong unused(global int *p, sampler_t image2d_t_sampler) { printf("%d", *p); return (ulong)p; }
uint caller(global const uint *p) { if (!p) __builtin_trap(); return *p; }"""


@pytest.mark.parametrize("target", ["opencl", "vulkan1.3"])
@pytest.mark.parametrize(("clang", "level"), [(14, "O2"), (19, "O0"), (22, "O2")])
def test_a_name_an_uncalled_function_and_debug_information_change_no_code(target, clang, level):
    def code(ir, **options):
        return llspv.translate(ir, target_env=target, strip=True, exports="none", **options).binary

    def operations(ir, **options):
        """Debug information takes ids and constants of its own, so this compares the rest."""
        listing = llspv.translate(ir, target_env=target, **options).assembly().partition(" OpFunction ")[2]
        lines = [line for line in listing.splitlines() if not re.search(r"Op(No)?Line| Debug\w+", line)]
        return [re.sub(r"%\S+", "%", line).split() for line in lines]

    ir = compile_cl(STIR, clang, level)
    plain = code(ir)
    assert code(ir.replace('source_filename = "-"', 'source_filename = "printf downsampler inttoptr.cl"')) == plain
    assert code(compile_cl(STIR + UNCALLED, clang, level)) == plain
    assert code(compile_cl(STIR, clang, level, flags=("-g",))) == plain
    assert operations(compile_cl(STIR, clang, level, flags=("-g",)), debug=True) == operations(ir)
