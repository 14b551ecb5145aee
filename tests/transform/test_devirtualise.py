"""Function pointers and virtual calls on every target, and recursion on OpenCL."""

import numpy as np
import pytest
from support import compile_cl, run_tool

import llspv

POINTERS = """
typedef __attribute__((address_space(1))) int word;
int up(int x) { return x + 1; }
int triple(int x) { return x * 3; }
void put(word *p, int x) { *p = x; }
void put_negated(word *p, int x) { *p = -x; }
typedef struct { int (*step)(int); int times; } Rule;
static const Rule rules[] = {{up, 2}, {triple, 2}, {0, 1}};
__attribute__((noinline)) static int apply(int (*f)(int), int x) { return f(x); }
[[clang::device_kernel]] void k(word *out) {
    for (int i = 0; i < 4; i++) {
        int x = i + 4;
        Rule rule = rules[out[i] % 3];
        void (*volatile write)(word *, int) = rule.step == triple ? put_negated : put;
        for (int n = 0; n < rule.times; n++) x = apply(rule.step, x);
        write(out + i, x);
    }
}"""
IN_OPENCL_C = """
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
int up(int x) { return x + 1; }
int triple(int x) { return x * 3; }
__attribute__((noinline)) static int apply(int (*f)(int), int x) { return f(x); }
kernel void k(global int *o) { int i = get_global_id(0); o[i] = apply(i & 1 ? up : triple, i); }"""
CLASSES = """
using word = __attribute__((address_space(1))) int;
struct Shape {
    virtual int side() const = 0;
    // One virtual function calls another of its own signature, which is no recursion.
    virtual int area() const { return side() * side(); }
};
struct Named { virtual int code() const { return 1000; } };
struct Square : Shape { int n; int side() const override { return n; } };
struct Strip : Named, Shape {
    int n;
    int side() const override { return 2 * n; }
    int code() const override { return 2000 + n; }
};
__attribute__((noinline)) static int measure(const Shape &shape) { return shape.area(); }
__attribute__((noinline)) static int name(const Named &named) { return named.code(); }
extern "C" [[clang::device_kernel]] void k(word *out) {
    for (int i = 0; i < 4; i++) {
        Square square; Strip strip; Named named;
        square.n = strip.n = i + 1;
        out[i] = measure(i & 1 ? static_cast<Shape &>(square) : strip) + name(i & 2 ? named : strip);
    }
}"""


def compile_for_spirv(source, level, *flags):
    return run_tool(
        "clang-22", *flags, "-target", "spirv64", f"-{level}", "-S", "-emit-llvm", "-o", "-", "-", stdin=source.encode()
    )


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (19, "O2"), (22, "O0")])
def test_a_choice_of_functions(any_device, clang, level):
    assert list(any_device.run(compile_cl(IN_OPENCL_C, clang, level, "CL3.0"), "k", [np.zeros(4, np.int32)], 4)[0]) == [
        0,
        2,
        6,
        4,
    ]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_function_pointers_in_memory(device, level):
    out = device.run(compile_for_spirv(POINTERS, level, "-x", "c", "-std=c23"), "k", [np.int32([3, 1, 2, 0])])[0]
    # The call through null traps.
    assert list(out) == [6, -45, 2, 0]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_virtual_calls(device, level):
    ir = compile_for_spirv(CLASSES, level, "-x", "c++", "-fno-rtti", "-fno-exceptions")
    assert list(device.run(ir, "k", [np.zeros(4, np.int32)])[0]) == [2005, 2006, 1036, 1016]


def test_a_library_that_calls_its_callers_functions_is_refused():
    with pytest.raises(llspv.TranslationError, match=r"can only come from another module(.|\n)*--link"):
        llspv.translate("define i32 @apply(ptr %f) { %r = call i32 %f() ret i32 %r }")


def test_a_function_pointer_may_not_leave_its_module():
    ir = """declare void @elsewhere(ptr)
    define internal void @callback() { ret void }
    define spir_kernel void @k() { call void @elsewhere(ptr @callback) ret void }"""
    with pytest.raises(llspv.TranslationError, match=r"'elsewhere' is in another module(.|\n)*--link"):
        llspv.translate(ir)
    assert "FunctionPointer" in llspv.translate(ir, spirv_ext="+SPV_INTEL_function_pointers").assembly()


RECURSIVE = """
int is_odd(int n);
int is_even(int n) { if (n < 0) __builtin_trap(); return n ? is_odd(n - 1) : 1; }
int is_odd(int n) { return n ? is_even(n - 1) : 0; }
int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
kernel void k(global int *p) { int i = get_global_id(0); p[i] = 100 * is_even(p[i]) + fibonacci(p[i]); }"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_recursion_is_valid_on_opencl(opencl, level):
    """Neither driver here builds recursion that it cannot turn into a loop."""
    assert opencl.translate(compile_cl(RECURSIVE, level=level)).assembly().count("OpFunctionCall %") >= 2


def test_tail_recursion_runs(opencl):
    source = (
        "int gcd(int a, int b) { return b ? gcd(b, a % b) : a; } kernel void k(global int *p) { *p = gcd(*p, 18); }"
    )
    assert opencl.run(compile_cl(source, level="O0"), "k", [np.int32([12])])[0][0] == 6


def test_recursion_is_refused_in_a_shader():
    with pytest.raises(llspv.TranslationError, match=r"recursion into '\w+' is not supported in a shader"):
        llspv.translate(compile_cl(RECURSIVE), target_env="vulkan1.3")


def test_recursion_that_is_only_apparent_is_explained():
    source = """int (*volatile hook)(int); int inner(int x) { return x + 1; } int outer(int x) { return hook(x); }
    [[clang::device_kernel]] void k(int *p) { int (*volatile start)(int) = outer; hook = inner; *p = start(*p); }"""
    with pytest.raises(llspv.TranslationError, match=r"(?s)recursion into 'outer'.*give it other parameters"):
        llspv.translate_source(source, language="c", target_env="vulkan1.3")


def test_pointers_to_members_in_an_initialiser(opencl):
    source = """struct A { int v; int up() { return v + 1; } int triple() { return v * 3; } };
    int (A::*members[])() = {&A::up, &A::triple};
    extern "C" [[clang::device_kernel]] void k(int *p) {
      A a{5};
      for (int i = 0; i < 2; i++) p[i] = (a.*members[p[i]])();
    }"""
    ir = run_tool("clang-22", "-xc++", "--target=spirv64", "-S", "-emit-llvm", "-o-", "-", stdin=source.encode())
    assert opencl.run(ir, "k", [np.int32([1, 0])])[0].tolist() == [15, 6]
