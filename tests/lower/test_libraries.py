"""Modules without kernels, which spirv-link joins with their callers; C++ for OpenCL, and blocks."""

import numpy as np
import pytest
from support import Image, compile_cl, run_tool, validate

DECLARATIONS = """
typedef struct { float scale; int bias; } Settings;
extern constant int table[4];
float4 shade(read_only image2d_t image, int x, Settings settings);
void accumulate(global int *total, const int *values, int count);
"""
LIBRARY = """
constant int table[4] = {1, 10, 100, 1000};
float4 shade(read_only image2d_t image, int x, Settings settings) {
    return read_imagef(image, (int2)(x, 0)) * settings.scale + settings.bias;
}
void accumulate(global int *total, const int *values, int count) {
    for (int i = 0; i < count; i++) atomic_add(total, values[i] * table[i]);
}"""
CALLER = """kernel void test(global float4 *out, global int *total, read_only image2d_t image) {
    int i = get_global_id(0), values[3] = {1, i, table[0]};
    out[i] = shade(image, i, (Settings){2, table[i]});
    accumulate(total, values, 3);
}"""


@pytest.mark.parametrize(("library_clang", "caller_clang", "level"), [(22, 22, "O2"), (14, 19, "O0")])
def test_a_library_links_with_its_caller(opencl, tmp_path, library_clang, caller_clang, level):
    for name, source, clang in (("library", LIBRARY, library_clang), ("caller", CALLER, caller_clang)):
        (tmp_path / name).write_bytes(opencl.translate(compile_cl(DECLARATIONS + source, clang, level)).binary)
    run_tool(
        "spirv-link", "--use-highest-version", tmp_path / "library", tmp_path / "caller", "-o", tmp_path / "linked"
    )
    linked = (tmp_path / "linked").read_bytes()
    validate(linked)
    texels = np.arange(8, dtype=np.float32).reshape(1, 2, 4)
    run = opencl.load(linked).run("test", [np.zeros((2, 4), np.float32), np.zeros(1, np.int32), Image(texels)], 2)
    np.testing.assert_array_equal(run[0], texels[0] * 2 + [[1], [10]])
    assert run[1][0] == 212


CLASSES = """
namespace geometry { float length(float x) { return -x; } }
template <typename T> struct Largest {
    T value;
    Largest(T first);
    Largest &operator<<(const T &next) { value = max(value, next); return *this; }
};
template <typename T> Largest<T>::Largest(T first) : value(first) {}
struct Counter { int count; Counter(); int next() { return ++count; } };
Counter::Counter() : count(40) {}
kernel void test(global float *out, float x) {
    Counter counter;
    auto twice = [&](auto y) { return y + y; };
    out[0] = (Largest<float>(1) << x << 2).value;
    out[1] = (Largest<uint>(1) << (uint)-x).value > 0;
    out[2] = twice(counter.next()) + geometry::length(x) + length(x);
}"""


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (22, "O0"), (19, "O2")])
def test_cpp_for_opencl(device, clang, level):
    ir = compile_cl(CLASSES, clang, level, "CLC++")
    assert list(device.run(ir, "test", [np.zeros(3, np.float32), np.float32(-3)])[0]) == [2, 1, 88]


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (22, "O2")])
def test_blocks_and_program_scope_variables(device, clang, level):
    source = """global int launches = 10;
    int (^const twice)(int) = ^(int x) { return 2 * x; };
    kernel void test(global int *out, int n) {
        int (^add)(int) = ^(int x) { out[1] = ++launches; return x + n; };
        out[0] = add(1) + twice(n); }"""
    program = device.build(compile_cl(source, clang, level, "CL2.0"))
    runs = [list(program.run("test", [np.zeros(2, np.int32), np.int32(3)])[0]) for _ in range(2)]
    assert runs == [[10, 11], [10, 12]]
