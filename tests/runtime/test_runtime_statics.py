"""C++'s static locals, global destructors and the run-time support of its virtual tables."""

import networkx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES, run_tool, validate
from support.drivers import driver

import llspv


def compile_cpp(source, level="O2", *flags):
    arguments = ("-x", "clcpp", "--target=spir64", "-cl-std=CLC++2021", f"-{level}", "-fthreadsafe-statics", *flags)
    return run_tool("clang-22", *arguments, "-S", "-emit-llvm", "-o-", "-", stdin=source.encode())


RACE = """
int slowly(global int *runs) {
  int sum = atomic_inc(runs); for (volatile int i = 0; i < 1000; i++) sum += i; return sum; }
int inner(global int *runs) { static int value = slowly(runs + 1); return value; }
int outer(global int *runs) { static int value = slowly(runs) + inner(runs); return value; }
kernel void k(global int *out, global int *runs) { out[get_global_id(0)] = outer(runs) + outer(runs) + inner(runs); }"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_racing_work_items_initialise_a_static_once(device, level):
    program = device.build(compile_cpp(RACE, level))
    for runs in ([1, 1], [0, 0]):
        run = program.run("k", [np.zeros(512, np.int32), np.zeros(2, np.int32)], 512, 64)
        assert_array_equal(run[1], runs)
        assert_array_equal(run[0], 5 * 499500)


def test_the_initialiser_lies_inside_the_loop_in_which_the_others_wait():
    """Otherwise work-items in lockstep would wait for one that cannot run until they stop."""
    source = "kernel void k(global int *p) { static int value = p[0] * 12345; p[1] = value; }"
    dumps = []
    llspv.translate(compile_cpp(source), target_env="vulkan1.3", dump_after="builtins", on_dump=dumps.append)
    graph, holders, block = networkx.DiGraph(), {}, None
    for line in dumps[0].splitlines():
        if line.endswith(":"):
            block = line[:-1].lstrip("%")
        elif line.strip().startswith("br "):
            graph.add_edges_from((block, word.strip("%,[]")) for word in line.split()[1:])
        holders |= {word: block for word in ("12345", "OpAtomicCompareExchange") if word in line}
    assert networkx.has_path(graph, holders["12345"], holders["OpAtomicCompareExchange"])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_invocation_of_a_shader_has_its_own_static(level):
    source = """RWStructuredBuffer<int> O;
    int next(int start) { static int count = start; return count++; }
    [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { next(O[i]); O[i] = next(0); }"""
    flags = ("-x", "hlsl", "--target=spirv-unknown-vulkan1.3-compute", f"-I{FIXTURES / 'shaders'}", level)
    result = llspv.translate(run_tool("clang-22", *flags, "-S", "-emit-llvm", "-o-", "-", stdin=source.encode()))
    validate(result)
    job = "dispatch", ((result.binary, result.layout), 1, {"O": np.array([4, 9], np.int32)}, None)
    assert_array_equal(driver("lavapipe", "shaders").run(job)[0]["O"], [5, 10])


DESTRUCTORS = """
volatile int seed = 1, trail;
struct Digit { int v; Digit() : v(seed++) {} ~Digit() { trail = trail * 10 + v; } };
namespace n {
  template <class T> struct Twice { T v; Twice() : v(seed++) {} ~Twice() { trail = trail * 10 + 2 * v; } }; }
struct Mark { ~Mark() { trail = trail * 10 + 9; } };
Digit a, b; n::Twice<int> c; Digit row[2];
kernel void touch(global int *o) { if (*o) { static Mark mark; } }
kernel void read(global int *o) { *o = trail; }"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_destructors_run_in_a_kernel_last_first(device, level):
    program = device.build(compile_cpp(DESTRUCTORS, level))
    names = {kernel["name"][:14]: kernel["name"] for kernel in program.layout["kernels"]}
    assert names["_GLOBAL__sub_D"] == names["_GLOBAL__sub_I"].replace("_I_", "_D_")
    program.run(names["_GLOBAL__sub_I"], [])
    program.run("touch", [np.ones(1, np.int32)])
    program.run(names["_GLOBAL__sub_D"], [])
    assert program.run("read", [np.zeros(1, np.int32)])[0][0] == 954621


LIFECYCLE = """
volatile int trail;
int note(int digit) { return trail = trail * 10 + digit; }
template <class T> struct Holder { static int value; };
template <class T> int Holder<T>::value = note(3);
template struct Holder<int>;
[[gnu::constructor(300)]] void second() { note(2); }
[[gnu::constructor(200)]] void first() { note(1); }
[[gnu::destructor(200)]] void last() { note(7); }
[[gnu::destructor(300)]] void last_but_one() { note(6); }
extern "C" [[clang::device_kernel]] void read(int *o) { *o = trail; }"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("objects", "trail"), [("", 12367), ("struct C { C() { note(4); } ~C() { note(5); } } c;", 1234567)]
)
def test_all_constructors_share_one_kernel_and_all_destructors_another(device, level, objects, trail, tmp_path):
    path = tmp_path / "my file.cpp"
    path.write_text(LIFECYCLE + objects)
    program = device.build(run_tool("clang-22", "--target=spirv64", level, "-S", "-emit-llvm", "-o-", path))
    names = ["_GLOBAL__sub_I_my_file.cpp", "_GLOBAL__sub_D_my_file.cpp"]
    assert {kernel["name"] for kernel in program.layout["kernels"]} == {*names, "read"}
    for name in names:
        program.run(name, [])
    assert program.run("read", [np.zeros(1, np.int32)])[0][0] == trail


@pytest.mark.parametrize(
    ("declarations", "flags", "message"),
    [("static C a;", [], "which object"), ("C a;", ["-fno-use-cxa-atexit"], "deleted the body")],
)
def test_a_destructor_that_clang_has_lost_is_refused(declarations, flags, message):
    source = f"volatile int seed; struct C {{ int v; C() : v(seed) {{}} ~C() {{ seed = v; }} }}; {declarations}"
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(compile_cpp(source + "kernel void k() {}", "O2", *flags))


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_classes_with_type_information_and_pure_or_deleting_members(device, level):
    source = """
    struct Base { int base = 3; virtual int f() const = 0; virtual ~Base() {} };
    struct Left : virtual Base { int f() const override { return base + 10; } };
    struct Both : Left { int own = 500; int f() const override { return base + own; } };
    __attribute__((noinline)) static int call(const Base &object) { return object.f(); }
    extern "C" [[clang::device_kernel]] void k(__attribute__((address_space(1))) int *out) {
      Left left; Both both; out[0] = call(left); out[1] = call(both); }"""
    arguments = ("-x", "c++", "--target=spirv64", "-fno-exceptions", f"-{level}", "-S", "-emit-llvm", "-o-", "-")
    ir = run_tool("clang-22", *arguments, stdin=source.encode())
    assert b"_ZTVN10__cxxabiv1" in ir and b"_ZdlPv" in ir
    assert_array_equal(device.run(ir, "k", [np.zeros(2, np.int32)])[0], [13, 503])


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_virtual_base_in_cpp_for_opencl(device, level):
    source = """struct B { int a; B(int x) : a(x) {} }; struct D : virtual B { int d; D(int x) : B(x), d(x * 2) {} };
    kernel void k(global int *o) { D d(o[0]); B *b = &d; o[0] = b->a + d.d; }"""
    assert device.run(compile_cpp(source, level), "k", [np.array([3], np.int32)])[0][0] == 9
