"""C's printf means what it means in C, although OpenCL's has other lengths and takes only a literal."""

import numpy as np
import pytest
from compilers import compile_ir
from support import run_tool

import llspv


def kernel(body):
    return f"#include <stdio.h>\n[[clang::device_kernel]] void k(int n) {{ {body} }}"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_calls_that_differ_in_their_formats(device, level):
    body = r"""if (n > 5) printf("large %d\n", n); else printf("small %d\n", n + 1);
    printf(n & 1 ? "odd %s %lld\n" : "even %s %lld\n", "text", -(1ll << 40) * n);"""
    printed = device.run(compile_ir(kernel(body), "c", level), "k", [np.int32(3)]).printed
    assert printed == "small 4\nodd text -3298534883328\n"


def test_lengths_become_opencls():
    ir = compile_ir(kernel(r'printf("%lld %zu %hhd %lf\n", 1ll, sizeof n, n, 0.5);'), "c")
    (call,) = llspv.translate(ir, target_env="vulkan1.3").layout["printf"]["calls"]
    assert call["format"] == "%ld %lu %hhd %f\n"


def test_a_width_from_an_argument_is_refused():
    with pytest.raises(llspv.TranslationError, match="width or precision"):
        llspv.translate(compile_ir(kernel(r'printf("%*d\n", n, 1);'), "c"))


def test_the_remedy_for_amds_buffered_form_works(device):
    source = rb"""int printf(const char *, ...);
    [[clang::amdgpu_kernel]] void k(int n) { printf("%d %s %lld\n", n, "text", 5ll); }"""
    command = ("clang-22", "-xc", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-S", "-emit-llvm", "-o-", "-")
    with pytest.raises(llspv.TranslationError, match=r"(?s)buffered printf.*-fno-builtin-printf"):
        device.translate(run_tool(*command, stdin=source))
    ir = run_tool(*command, "-fno-builtin-printf", stdin=source)
    assert device.run(ir, "k", [np.int32(3)]).printed == "3 text 5\n"
