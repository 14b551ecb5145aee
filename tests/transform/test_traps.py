"""A trap ends its work-item, from any depth."""

import re

import numpy as np
import pytest
from support import Device, compile_cl

import llspv

SOURCE = """
#define KEPT __attribute__((noinline))
KEPT __attribute__((noreturn)) void die(global int *flag) { *flag = 1; __builtin_trap(); }
KEPT int checked(int x) { if (x == 5) __builtin_trap(); return x + 1; }
KEPT float2 deeper(int x) { int sum = 0; for (int i = 0; i < 2; i++) sum += checked(x + 10 * i); return sum; }
KEPT void guard(global int *flag, int i, int n) { if (i >= n) die(flag); }
kernel void inner(volatile global int *out, global int *flag, int n) {
    int i = get_global_id(0);
    out[i] = -1;
    if (i == 2) __builtin_trap();
    guard(flag, i, n);
    out[i] = deeper(i).y;
}
kernel void outer(global int *out, global int *flag, int n) { inner(out, flag, n); out[get_global_id(0)] += 100; }
"""


def check(device, clang, level):
    program = device.build(compile_cl(SOURCE, clang, level))
    for kernel, more in (("inner", 0), ("outer", 100)):
        run = program.run(kernel, [np.zeros(8, np.int32), np.zeros(1, np.int32), np.int32(7)], 8, 8)
        assert list(run[0]) == [-1 if i in (2, 5, 7) else 2 * i + 12 + more for i in range(8)]
        assert run[1][0] == 1


@pytest.mark.parametrize(("clang", "level"), [(15, "O0"), (19, "O2"), (22, "O2")])
def test_nothing_runs_after_a_trap(any_device, clang, level):
    check(any_device, clang, level)


def test_on_pocl_too():
    check(Device("pocl"), 19, "O2")


def test_a_barrier_that_no_work_item_reaches(any_device):
    source = """
    __attribute__((noinline)) void check(int group) { if (group == 1) __builtin_trap(); }
    kernel void k(global int *out) {
        local int first;
        check(get_group_id(0));
        if (get_local_id(0) == 0) first = get_global_id(0) + 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = first;
    }"""
    assert list(any_device.run(compile_cl(source), "k", [np.zeros(6, np.int32)], 6, 2)[0]) == [1, 1, 0, 0, 5, 5]


def test_a_library_is_told_that_its_callers_go_on():
    (warning,) = llspv.translate(compile_cl("int f(int x) { if (!x) __builtin_trap(); return 9 / x; }")).warnings
    assert "in function 'f': a trap returns from this function" in warning.message
    assert "--link" in warning.notes[-1]


def test_an_export_keeps_its_signature():
    listing = llspv.translate(compile_cl(SOURCE)).assembly()
    export = re.search(r'(%\S+) LinkageAttributes "checked" Export', listing)[1]
    assert listing.partition(f"{export} = OpFunction")[2].partition("OpLabel")[0].count("OpFunctionParameter") == 1
