"""clang's own offload targets: HIP and CUDA for SPIR-V, AMD's flavour of it, and OpenMP."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES, ROOT, run_tool
from test_language_fixtures import check

import llspv

FOLDER = FIXTURES / "languages"
TOOLCHAINS = {
    "hip": ("-x", "hip", "--offload=spirv64", "-nogpuinc", "-nogpulib"),
    "cuda": ("-x", "cuda", "--offload=spirv64", "-nocudainc", "-nocudalib"),
    "amd": ("-x", "hip", "--offload-arch=amdgcnspirv", "-nogpuinc", "-nogpulib"),
}


@pytest.mark.parametrize(("name", "level"), [("flat_pointers.cu", "-O0"), ("shared_memory.cu", "-O2")])
@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_hip_and_cuda_for_spirv(device, toolchain, name, level):
    header = ("--cuda-device-only", "-include", ROOT / "llspv/include/llspv_gpu.h")
    ir = run_tool("clang-22", *TOOLCHAINS[toolchain], *header, level, "-S", "-emit-llvm", "-o-", FOLDER / name)
    check(device, ir, name)


@pytest.mark.parametrize("name", ["shared_memory.hipspv.ll", "shared_memory.amdspv.ll"])
def test_checked_in_ir(device, name):
    check(device, (FOLDER / name).read_text(), name)


@functools.cache
def compile_openmp(source, level):
    flags = ("-fopenmp", "-fopenmp-targets=spirv64-intel", "-nogpulib", "--offload-device-only", level)
    return run_tool("clang-22", *flags, "-S", "-emit-llvm", "-o-", source)


def launch(program, function, *arguments):
    """Four teams of four threads. The first argument is the launch's environment, which nothing reads."""
    (name,) = [kernel["name"] for kernel in program.layout["kernels"] if f"_{function}_l" in kernel["name"]]
    return program.run(name, [np.zeros(1, np.int32), *arguments], 16, 4)


def numbers(count):
    return np.arange(count, dtype=np.int32)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_openmp_regions(device, level):
    program, i = device.build(compile_openmp(FOLDER / "regions.c", level)), numbers(37)
    run = launch(program, "spread", np.int64(37), numbers(74))
    assert_array_equal(run[2], [*(3 * i), *(10 * (i // 4 % 4) + i % 4)])
    run = launch(program, "one_team", np.int64(37), numbers(37), numbers(1))
    assert_array_equal([*run[2], *run[3]], [*(i + 1), 36])
    assert_array_equal(launch(program, "sequential", numbers(37), np.int64(37))[1][:3], [1, 666, 2])
    assert launch(program, "reduce", np.int64(37), np.array([5], np.int32), numbers(37))[2][0] == 671
    assert_array_equal(launch(program, "constructs", np.zeros(16, np.int32))[1], [3, 1, 7, 11] * 3 + [0] * 4)


def test_checked_in_openmp(device):
    program = device.build((FOLDER / "parallel_for.openmp.ll").read_text())
    assert_array_equal(launch(program, "twice", np.int64(21), numbers(21))[2], 2 * numbers(21))


def test_openmp_tasks_are_refused_by_name(tmp_path):
    source = tmp_path / "task.c"
    source.write_text("void f(int *a) {\n#pragma omp target map(a[0:1])\n#pragma omp task\n*a = 1; }")
    with pytest.raises(llspv.TranslationError, match="OpenMP's '__kmpc_omp_task"):
        llspv.translate(compile_openmp(source, "-O0"))
