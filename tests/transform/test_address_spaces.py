"""Generic pointers get their named spaces, and the values stay the same."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import compile_cl, disassemble

import llspv


def text_of(ir, **options):
    return disassemble(llspv.translate(ir, **options).binary)


def compiled(source, level="O0", clang=19):
    return compile_cl(source, clang=clang, level=level, std="CL2.0")


def test_an_atomic_on_a_generic_pointer_to_a_buffer(any_device):
    ir = """target triple = "spir64"
    define spir_kernel void @k(ptr addrspace(1) %out) {
      %generic = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)
      %p = getelementptr inbounds i32, ptr addrspace(4) %generic, i64 1
      %old = atomicrmw add ptr addrspace(4) %p, i32 1 monotonic
      ret void
    }"""
    assert "Generic" not in text_of(ir)
    assert_array_equal(any_device.run(ir, "k", [np.zeros(2, np.int32)], 16, 8)[0], [0, 16])


HELPERS = """
#define KEPT static __attribute__((noinline))
KEPT int *find(int *p, int *end, int wanted) { for (; p != end; p++) if (*p == wanted) return p; return 0; }
KEPT int place(int *p, int wanted) { int *at = find(p, p + 4, wanted); return at ? at - p : -1; }
KEPT void count(atomic_int *p) { atomic_fetch_add(p, 1); }
KEPT int space(int *p) { return (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0); }
KEPT int same(int *a, int *b) { return a == b; }
"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_spaces_pass_through_phis_selects_calls_and_results(device, level):
    source = """kernel void k(global int *out, global int *in) {
      local int shared[4]; int own[4];
      for (int i = 0; i < 4; i++) shared[i] = in[3 - i], own[i] = in[i] + 1;
      int *either = in[0] ? in : out;
      out[0] = place(in, 6), out[1] = place(shared, 6), out[2] = place(own, 6), out[3] = place(either, 99);
      count((atomic_int *)out + 4), count((atomic_int *)shared), out[5] = shared[0];
      out[6] = space(in), out[7] = space(shared), out[8] = space(own);
      out[9] = same(in, own) + 2 * same(shared, shared) + 4 * same(find(own, own, 0), find(in, in, 0)); }"""
    ir = compiled(HELPERS + source, level)
    assert "Generic" not in text_of(ir)
    run = device.run(ir, "k", [np.zeros(10, np.int32), np.array([5, 6, 7, 8], np.int32)])
    assert_array_equal(run[0], [1, 2, 0, -1, 1, 9, 1, 2, 4, 6])


def test_a_pointer_into_either_of_two_spaces_stays_generic(device):
    source = """kernel void k(global int *out, global int *in) {
      int own[4] = {9, 8, 7, 6}, i = get_global_id(0), *volatile kept = i ? own : in, *either = i ? (int *)in : own;
      out[2 * i] = place(either, 6) + 10 * (int)((size_t)(either + 1) - (size_t)(i ? (int *)in : own));
      out[2 * i + 1] = place(kept, 6) + 10 * same(kept, own); }"""
    ir = compiled(HELPERS + source.replace("i ? own : in", "i ? own : (int *)in"))
    assert "Generic" in text_of(ir)
    run = device.run(ir, "k", [np.zeros(4, np.int32), np.array([5, 6, 7, 8], np.int32)], 2, 2)
    assert_array_equal(run[0], [43, 1, 41, 13])


def test_a_function_has_a_bounded_number_of_versions(device):
    choices = list(itertools.product(["in", "shared", "own"], repeat=3))
    calls = "".join(f"*out++ = *largest({', '.join(choice)});" for choice in choices)
    source = f"""static int *largest(int *a, int *b, int *c) {{ return *b > *c ? a + 1 : a; }}
    kernel void k(global int *out, global int *in) {{
      local int shared[2]; shared[0] = 2, shared[1] = 20; int own[2] = {{3, 30}}; {calls} }}"""
    ir, first = compiled(source), {"in": 1, "shared": 2, "own": 3}
    assert text_of(ir).count("OpFunction ") == 1 + 8 + 1
    run = device.run(ir, "k", [np.zeros(27, np.int32), np.array([1, 10], np.int32)])
    assert_array_equal(run[0], [first[a] * (10 if first[b] > first[c] else 1) for a, b, c in choices])


def test_exported_and_recursive_functions_keep_their_signatures(opencl):
    source = """int exported(int *p) { return *p; }
    static int total(int *p, int n) { return n ? *p + total(p + 1, n - 1) : 0; }
    kernel void k(global int *p) { p[0] = exported(p + 1) + total(p, 3); }"""
    ir = compiled(source)
    assert text_of(ir).count("OpFunctionParameter %_ptr_Generic") == 2
    assert text_of(ir, exports="none").count("OpFunctionParameter %_ptr_Generic") == 1
    assert opencl.run(ir, "k", [np.array([1, 20, 300], np.int32)])[0][0] == 341


@pytest.mark.parametrize(("pointer", "space"), [("table", "UniformConstant"), ("*p ? table : p", "CrossWorkgroup")])
def test_a_constant_moves_unless_it_meets_other_memory(device, pointer, space):
    source = f"""static const global int values[] = {{4, 5, 6}};
    static int at(const int *row, int i) {{ return row[i]; }}
    kernel void k(global int *out) {{
      const int *table = (const int *)&values, *p = out; *out = at({pointer}, *p); }}"""
    ir = compiled(source)
    assert [line.split()[4] for line in text_of(ir).splitlines() if "%values = " in line] == [space]
    assert device.run(ir, "k", [np.array([2], np.int32)])[0][0] == 6


def test_a_long_chain_of_calls_gets_one_version_for_each_space():
    count = 300
    chain = "".join(f"static int f{n}(int *p) {{ return f{n - 1}(p) + f{n - 1}(p + 1); }}" for n in range(1, count))
    source = f"static int f0(int *p) {{ return *p; }} {chain}"
    source += f"kernel void k(global int *a, local int *b) {{ *a = f{count - 1}(a) + f{count - 1}(b); }}"
    text = text_of(compiled(source))
    assert "Generic" not in text and text.count("OpFunction ") == 2 * count + 1


def test_a_pointer_from_arithmetic_on_a_private_address_is_not_taken_for_global(device):
    source = """kernel void k(global int *p) {
      int own[4] = {4, 5, 6, 7}; int *at = (int *)((size_t)own + 4 * *p); *p = *at; }"""
    assert device.run(compiled(source), "k", [np.array([2], np.int32)])[0][0] == 6
