"""Structured kernels on real drivers, which run work-items in lockstep and so show where they fail to meet."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES, compile_cl

SEARCH = (FIXTURES / "control-flow/search.ll").read_text()

# As LLVM leaves `for (3 rounds) { do x += 5; while (x % 7); exchange x through local memory; }`.
FOLDED_LOOPS = """target triple = "spir64"
@shared = internal addrspace(3) global [32 x i32] undef
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32) convergent
define spir_kernel void @rounds(ptr addrspace(1) %out) {
entry:
  %id = call spir_func i64 @_Z12get_local_idj(i32 0)
  %first = trunc i64 %id to i32
  %mine = getelementptr i32, ptr addrspace(3) @shared, i64 %id
  %other = xor i64 %id, 21
  %theirs = getelementptr i32, ptr addrspace(3) @shared, i64 %other
  br label %header
header:
  %x = phi i32 [ %first, %entry ], [ %next, %header ], [ %taken, %exchange ]
  %round = phi i32 [ 0, %entry ], [ %round, %header ], [ %following, %exchange ]
  %next = add i32 %x, 5
  %low = urem i32 %next, 7
  %again = icmp ne i32 %low, 0
  br i1 %again, label %header, label %exchange
exchange:
  store i32 %next, ptr addrspace(3) %mine
  call spir_func void @_Z7barrierj(i32 1)
  %loaded = load i32, ptr addrspace(3) %theirs
  call spir_func void @_Z7barrierj(i32 1)
  %taken = add i32 %loaded, %first
  %following = add i32 %round, 1
  %more = icmp ult i32 %following, 3
  br i1 %more, label %header, label %done
done:
  %result = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %taken, ptr addrspace(1) %result
  ret void
}"""


def test_a_loop_with_two_entries(device):
    words = np.array([0, 0, 5, 0, 0, 1, 2, 3, 0], np.uint32)
    assert list(device.run(SEARCH, "search", [np.zeros(8, np.uint64), words], 8, 8)[0]) == [0, 2, 1, 1, 0, 3, 2, 1]


def test_a_barrier_after_a_divergent_cycle_with_the_same_header(device):
    ids = x = np.arange(32)
    for _ in range(3):
        x = np.array([next(value for value in range(start + 5, start + 40, 5) if value % 7 == 0) for start in x])
        x = x[ids ^ 21] + ids
    assert_array_equal(device.run(FOLDED_LOOPS, "rounds", [np.zeros(32, np.uint32)], 32, 32)[0], x)


def test_loop_hints_reach_the_module(device):
    source = """kernel void k(global int *out, int n) {
        __attribute__((opencl_unroll_hint(1))) for (int i = 0; i < n; i++) { if (out[i] > 3) continue; out[i] = i; }
    }"""
    listing = device.translate(compile_cl(source), workarounds="-dont-unroll").assembly()
    merges = [line for line in listing.splitlines() if "OpLoopMerge" in line]
    assert [line.split()[-1] for line in merges] == ["DontUnroll"]


@pytest.mark.parametrize(("ending", "level"), [("return 0", "O2"), ("__builtin_trap()", "O0")])
def test_a_hundred_early_exits(any_device, ending, level):
    steps = "".join(f"if (in[0] + i == {n}) {ending}; out[i]++;" for n in range(100))
    source = f"""
    __attribute__((noinline)) int count(volatile global int *out, global int *in, int i) {{ {steps} return 1; }}
    kernel void k(volatile global int *out, global int *in) {{
        int i = get_global_id(0);
        {steps.replace("return 0", "return")}
        if (i & 1) out[i] = -count(out, in, i);
    }}"""
    ir = compile_cl(source, level=level)
    out = any_device.run(ir, "k", [np.zeros(8, np.int32), np.int32([96])], 8, 8)[0]
    assert list(out) == [96, 97, 98, 99, 100, -1, 100, -1]
    assert "OpLoopMerge" not in any_device.translate(ir, workarounds="-long-ladders").assembly()
