"""One program through every clang, level and pointer width, as text and as bitcode."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import CLANGS, compile_cl, disassemble, validate

import llspv

SOURCE = """
typedef struct { int scale; short shift[3]; } Rule;
constant int TABLE[4] = {3, 1, 4, 1};
static Rule doubled(Rule rule) { rule.scale *= 2; return rule; }
static void apply(global int *at, const Rule *rule, int i) { *at = *at * rule->scale + rule->shift[i % 3]; }
__attribute__((noinline)) kernel void inner(global int *data, int i) { data[i] += TABLE[i & 3]; }
kernel void outer(global int *data, Rule rule) {
  int i = get_global_id(0);
  Rule own = doubled(rule);
  apply(data + i, &own, i);
  inner(data, i);
  data[i] += (long)(int)(size_t)TABLE & 3;
}
"""
RULE = np.array((5, (7, 8, 9)), np.dtype([("scale", "i4"), ("shift", "3i2")], align=True)).tobytes()
EXPECTED = [10 * i + (7, 8, 9)[i % 3] + (3, 1, 4, 1)[i & 3] for i in range(8)]


@pytest.mark.parametrize("level", ["O0", "O2"])
@pytest.mark.parametrize("clang", CLANGS)
def test_values(device, clang, level):
    ir = compile_cl(SOURCE, clang, level, flags=("-g",), bitcode=level == "O2")
    assert_array_equal(device.run(ir, "outer", [np.arange(8, dtype=np.int32), RULE], 8)[0], EXPECTED)


@pytest.mark.parametrize("clang", CLANGS)
def test_every_level_and_width_is_valid(clang):
    for level, triple, flags in (
        ("O0", "spir", ()),
        ("O1", "spirv32", ("-g",)),
        ("O3", "spirv64", ()),
        ("Os", "spir", ()),
    ):
        for bitcode in (False, True):
            result = llspv.translate(compile_cl(SOURCE, clang, level, flags=flags, triple=triple, bitcode=bitcode))
            validate(result)
            assert [kernel["name"] for kernel in result.layout["kernels"]] == ["inner", "outer"]
            assert f"Physical{64 if '64' in triple else 32}" in result.assembly()


def test_lines_are_kept_only_on_request():
    ir = compile_cl(SOURCE, 22, flags=("-g",))
    with_lines = llspv.translate(ir, debug=True)
    validate(with_lines)
    listing = disassemble(with_lines.binary)
    assert 'OpString "<stdin>"' in listing
    assert "OpSource OpenCL_C 102000 %" in listing
    assert {line.split()[2] for line in listing.splitlines() if "OpLine" in line} >= {"5", "6", "10"}
    assert "OpLine" not in disassemble(llspv.translate(ir).binary)
    assert "OpName" not in disassemble(llspv.translate(ir, strip=True).binary)


def test_a_name_that_looks_like_a_debug_field_moves_no_line():
    ir = compile_cl("kernel void k(global int *p) {\n*p = 1;\n}", 22, flags=("-g",))
    awkward = ir.replace('DISubprogram(name: "k"', 'DISubprogram(name: "f(line: x, file: y, var: z"')
    assert awkward != ir
    assert llspv.translate(awkward, debug="lines").binary == llspv.translate(ir, debug="lines").binary


def test_an_error_points_at_the_source_line():
    source = "int f(int);\nint g(int n) {\n  return f(n) + 1;\n}\nint f(int n) { return n ? g(n - 1) : 0; }"
    source += "\nkernel void k(global int *p) { *p = g(*p); }"
    with pytest.raises(llspv.TranslationError) as caught:
        llspv.translate(compile_cl(source, 22, "O0", flags=("-g",)), target_env="vulkan1.3")
    assert str(caught.value).startswith("<stdin>:5:27: error: in function 'f': recursion into 'g'")


CPP = """
struct Counter { int n; Counter(int start) __global : n(start) {} };
struct Box { int v; Box(int x); int twice() const; };
Box::Box(int x) : v(x) {}
int Box::twice() const { return 2 * v; }
template <typename T> __attribute__((noinline)) T square(T x) { return x * x; }
int seven() { return get_global_size(0) + 6; }
Counter counter(seven());
kernel void k(global int *out) { Box box(out[0]); out[0] = square(box.twice()) + counter.n; }
"""


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (19, "O2"), (22, "O0")])
def test_cpp_for_opencl(device, clang, level):
    result = device.translate(compile_cl(CPP, clang, level, std="clc++"))
    (constructor,) = [kernel["name"] for kernel in result.layout["kernels"] if kernel["name"] != "k"]
    program = device.load(result.binary, result.layout)
    program.run(constructor, [])
    assert program.run("k", [np.array([3], np.int32)])[0][0] == 36 + 7
