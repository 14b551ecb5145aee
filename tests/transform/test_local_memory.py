"""Local variables with an initial value, and local arrays whose size the host gives."""

import numpy as np
import pytest
from support import Local

import llspv

HEAD = """
target triple = "spir64"
!opencl.ocl.version = !{!0}
!0 = !{i32 2, i32 0}
declare i64 @_Z20get_global_linear_idv()
declare i64 @_Z19get_local_linear_idv()
declare void @_Z7barrierj(i32) convergent
"""
INITIALISED = """
@count = internal addrspace(3) global i32 0
@zeros = internal addrspace(3) global [5 x [7 x i32]] zeroinitializer
%Pair = type { i16, i32 }
@pairs = internal addrspace(3) global [2 x %Pair] [%Pair { i16 1, i32 200 }, %Pair { i16 3, i32 400 }]
define i32 @bump(i64 %at) noinline {
  %p = getelementptr i32, ptr addrspace(3) @zeros, i64 %at
  %old = atomicrmw add ptr addrspace(3) %p, i32 1000 monotonic
  ret i32 %old
}
define spir_kernel void @k(ptr addrspace(1) %out) {
  %local = call i64 @_Z19get_local_linear_idv()
  %at = sub i64 34, %local
  %zero = call i32 @bump(i64 %at)
  %1 = atomicrmw add ptr addrspace(3) @count, i32 1 monotonic
  %member = getelementptr %Pair, ptr addrspace(3) @pairs, i64 1, i32 1
  %2 = atomicrmw add ptr addrspace(3) %member, i32 10 monotonic
  call void @_Z7barrierj(i32 1)
  %total = load i32, ptr addrspace(3) @count
  %tens = load i32, ptr addrspace(3) %member
  %3 = add i32 %total, %tens
  %sum = add i32 %3, %zero
  %i = call i64 @_Z20get_global_linear_idv()
  %p = getelementptr i32, ptr addrspace(1) %out, i64 %i
  store i32 %sum, ptr addrspace(1) %p
  ret void
}"""
UNSIZED = """
@pool = external addrspace(3) global [0 x i32], align 4
@alias = external addrspace(3) global [0 x float], align 4
define i32 @peek(i64 %at) noinline {
  %p = getelementptr i32, ptr addrspace(3) @alias, i64 %at
  %value = load i32, ptr addrspace(3) %p
  ret i32 %value
}
define spir_kernel void @k(ptr addrspace(1) %out) {
  %i = call i64 @_Z19get_local_linear_idv()
  %mine = getelementptr i32, ptr addrspace(3) @pool, i64 %i
  %narrow = trunc i64 %i to i32
  store i32 %narrow, ptr addrspace(3) %mine
  call void @_Z7barrierj(i32 1)
  %mirror = sub i64 7, %i
  %value = call i32 @peek(i64 %mirror)
  %p = getelementptr i32, ptr addrspace(1) %out, i64 %i
  store i32 %value, ptr addrspace(1) %p
  ret void
}
define spir_kernel void @without(ptr addrspace(1) %out) { ret void }"""


@pytest.mark.parametrize(("size", "group"), [((64,), (8,)), ((8, 8), (4, 2))])
def test_each_group_starts_with_the_initial_values(any_device, size, group):
    out = any_device.run(HEAD + INITIALISED, "k", [np.zeros(64, np.int32)], size, group)[0]
    assert set(out) == {400 + 8 * 11}


def test_an_unsized_array_is_the_last_argument(any_device):
    result = any_device.translate(HEAD + UNSIZED)
    arguments = [[each["kind"] for each in kernel["args"][1:]] for kernel in result.layout["kernels"]]
    assert arguments == [["local"], []]
    run = any_device.load(result.binary, result.layout).run("k", [np.zeros(8, np.int32), Local(32)], 8, 8)
    assert list(run[0]) == [7, 6, 5, 4, 3, 2, 1, 0]


def test_a_library_cannot_set_local_memory_up():
    (warning,) = llspv.translate(HEAD + INITIALISED.partition("define spir_kernel")[0]).warnings
    assert "drivers ignore the initial value" in warning.message
    with pytest.raises(llspv.TranslationError, match=r"is set up by a kernel, and this module has none(.|\n)*--link"):
        llspv.translate(HEAD + UNSIZED.partition("define spir_kernel")[0])
