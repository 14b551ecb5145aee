"""Program-scope variables in the private and the generic address space."""

import numpy as np
import pytest
from sheet import HEADER
from support import run_tool

import llspv

NAMES = """
@zero = private addrspace(S) constant [5 x i8] c"zero\\00"
@one = private addrspace(S) constant [4 x i8] c"one\\00"
@names = addrspace(S) constant <{ i8, [2 x ptr addrspace(S)] }> <{ i8 undef, [2 x ptr addrspace(S)] [
  ptr addrspace(S) @zero, ptr addrspace(S) getelementptr (i8, ptr addrspace(S) @one, i64 1)] }>
@empty = internal addrspace(S) constant { i8 } undef

define spir_func ptr addrspace(S) @name(i64 %i) noinline {
  %slot = getelementptr <{ i8, [2 x ptr addrspace(S)] }>, ptr addrspace(S) @names, i64 0, i32 1, i64 %i
  %name = load ptr addrspace(S), ptr addrspace(S) %slot, align 1
  %unused = load volatile i8, ptr addrspace(S) @empty
  ret ptr addrspace(S) %name
}
define internal spir_func ptr addrspace(S) @by_parity(i64 %i) noinline {
  %odd = and i64 %i, 1
  %name = call spir_func ptr addrspace(S) @name(i64 %odd)
  ret ptr addrspace(S) %name
}
define spir_kernel void @test(ptr addrspace(1) %out) {
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %name = call spir_func ptr addrspace(S) @by_parity(i64 %i)
  %first = load i8, ptr addrspace(S) %name
  %same = icmp eq ptr addrspace(S) %name, @zero
  %at = getelementptr [2 x i8], ptr addrspace(1) %out, i64 %i
  store i8 %first, ptr addrspace(1) %at
  %after = getelementptr i8, ptr addrspace(1) %at, i64 1
  %mark = select i1 %same, i8 61, i8 33
  store i8 %mark, ptr addrspace(1) %after
  ret void
}"""


@pytest.mark.parametrize("space", [0, 4])
def test_a_constant_points_to_another_and_keeps_its_address(api, space):
    ir = HEADER + NAMES.replace("(S)", f"({space})")
    assert api.run(ir, "test", [np.zeros(8, np.uint8)], 4)[0].tobytes() == b"z=n!z=n!"


def test_private_constants_may_point_to_each_other(opencl):
    ir = f"""{HEADER}
    @a = internal constant {{ ptr, i32 }} {{ ptr @b, i32 5 }}
    @b = internal constant {{ ptr, i32 }} {{ ptr @a, i32 7 }}
    @shared = internal addrspace(1) global ptr addrspace(4) addrspacecast (ptr @c to ptr addrspace(4))
    @c = internal constant i32 9
    !opencl.ocl.version = !{{!0}}
    !0 = !{{i32 2, i32 0}}
    define spir_kernel void @test(ptr addrspace(1) %out) {{
      %b = load volatile ptr, ptr @a
      %a = load ptr, ptr %b
      %at = getelementptr i8, ptr %a, i64 8
      %five = load i32, ptr %at
      %c = load ptr addrspace(4), ptr addrspace(1) @shared
      %nine = load i32, ptr addrspace(4) %c
      %product = mul i32 %five, %nine
      store i32 %product, ptr addrspace(1) %out
      ret void
    }}"""
    assert opencl.run(ir, "test", [np.zeros(1, np.int32)])[0][0] == 45


def test_an_empty_cpp_constant(opencl):
    source = b"struct Tag {}; constexpr Tag tag{}; int use(const Tag &); int f() { return use(tag); }"
    ir = run_tool("clang-19", "-xc++", "-target", "spir64", "-O0", "-S", "-emit-llvm", "-o-", "-", stdin=source)
    assert b"undef" in ir and "OpUndef" not in opencl.translate(ir).assembly()


def test_a_shared_variable_cannot_hold_a_private_address():
    ir = f"{HEADER}@c = internal constant i32 9\n@shared = addrspace(1) global ptr @c"
    with pytest.raises(llspv.TranslationError, match="points to 'c' in the private address space"):
        llspv.translate(ir)


def test_a_private_variable_that_nothing_writes_is_a_constant(opencl):
    ir = f"""{HEADER}@initial = private global [2 x i32] [i32 3, i32 4]
    !opencl.ocl.version = !{{!0}}
    !0 = !{{i32 1, i32 2}}
    define spir_kernel void @test(ptr addrspace(1) %out) {{
      %second = getelementptr i32, ptr @initial, i64 1
      call void @llvm.memcpy(ptr addrspace(1) %out, ptr %second, i64 4, i1 false)
      ret void
    }}"""
    assert opencl.run(ir, "test", [np.zeros(1, np.int32)])[0][0] == 4
    with pytest.raises(llspv.TranslationError, match="'initial' is in the private address space"):
        llspv.translate(ir.replace("ret void", "store i32 0, ptr %second ret void"))


def test_a_private_address_never_leaves_its_module(opencl):
    ir = HEADER + NAMES.replace("(S)", "(0)")
    assert '"name" Export' not in opencl.translate(ir).assembly()
    with pytest.raises(llspv.TranslationError, match="in function 'name': an exported function returns the address"):
        llspv.translate(ir[: ir.index("define spir_kernel")])
