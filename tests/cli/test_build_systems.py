"""The examples and the CMake package, with the real tools."""

import json
import os
from pathlib import Path

import pytest
from command_support import code_blocks, copy_examples, edit, kernel_ir, spawn, succeed, times, write_kernel
from support import ROOT, driver_variables, tool, validate
from support.tools import environment

import llspv


@pytest.fixture
def opencl_sdk(tmp_path, monkeypatch):
    """Shows the C compiler and CMake only OpenCL's part of PoCL's environment; gives the variables to run a host."""
    for folder, name in (("include", "CL"), ("lib", "libOpenCL.so")):
        (tmp_path / "sdk" / folder).mkdir(parents=True)
        (tmp_path / "sdk" / folder / name).symlink_to(environment("pocl") / folder / name)
    monkeypatch.setenv("C_INCLUDE_PATH", f"{tmp_path}/sdk/include")
    monkeypatch.setenv("LDFLAGS", f"-L{tmp_path}/sdk/lib -Wl,-rpath,{environment('pocl')}/lib")
    monkeypatch.setenv("CMAKE_PREFIX_PATH", f"{tmp_path}/sdk")
    monkeypatch.setenv("OCL_ICD_VENDORS", driver_variables("pocl")["OCL_ICD_VENDORS"])


@pytest.mark.parametrize(
    ("section", "generator", "folder"),
    [
        ("CMake", "Ninja", "build/cmake/kernels_spv"),
        ("CMake", "Unix Makefiles", "build/cmake/kernels_spv"),
        ("Meson", "", "build/meson"),
        ("Make", "", "examples/make/build"),
    ],
)
def test_example(opencl_sdk, monkeypatch, section, generator, folder):
    for name in (section.lower(), "ninja", "cc", "clang-19"):
        tool(name)
    monkeypatch.setenv("CMAKE_GENERATOR", generator)
    copy_examples()
    *_, build, host = lines = code_blocks("build-systems.md")[section].splitlines()
    assert succeed("sh", "-ec", "\n".join(lines)).endswith("\n13 16 19 22\n")
    products = [f"{folder}/scale.spv.h", f"{folder}/offset.spv.h", host]
    before = times(*products)
    succeed("sh", "-ec", build)
    assert times(*products) == before
    edit("examples/common/factor.h", "#define FACTOR 5\n")
    assert succeed("sh", "-ec", f"{build}\n{host}").endswith("\n15 20 25 30\n")
    assert [new != old for new, old in zip(times(*products), before, strict=True)] == [True, False, True]


def test_the_manual_quotes_the_example():
    example = (ROOT / "examples/cmake/CMakeLists.txt").read_text().splitlines()
    assert set(code_blocks("build-systems.md", "cmake")["CMake"].splitlines()) <= set(example)


PROJECT = r"""
cmake_minimum_required(VERSION 3.20)
project(odd NONE)
find_package(llspv 0.1 REQUIRED)
add_custom_command(OUTPUT made.ll COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_SOURCE_DIR}/seed.ll" made.ll
                   DEPENDS seed.ll VERBATIM)
llspv_add_kernels(kernels REFLECT TARGET_ENV vulkan1.2 OUTPUT_DIRECTORY "out put"
                  SOURCES "my kernel.cl" "plain.ll;made.ll" INCLUDE_DIRECTORIES "in clude"
                  DEFINITIONS [[TEXT="$(touch x) `y` \"'"]] "STATEMENT=int z = 1\;"
                  $<$<BOOL:0>:NONE> $<$<BOOL:1>:ONE=1$<SEMICOLON>TWO=2> "HALF=2>>1"
                  OPTIONS -O1 $<$<BOOL:${STRIP}>:--strip>)
set_source_files_properties("my kernel.cl" PROPERTIES COMPILE_DEFINITIONS "OWN=1;ALSO=$<BOOL:1>")
file(WRITE "${CMAKE_BINARY_DIR}/outputs" "${kernels_OUTPUTS}")
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_package_rebuilds_only_what_changed(generator, monkeypatch):
    def build():
        """The stems of the modules that were written."""
        before = {path: times(path) for path in Path("the build/out put").glob("*.spv")}
        succeed("cmake", "--build", "the build")
        return sorted(path.stem for path in Path("the build/out put").glob("*.spv") if times(path) != before.get(path))

    for name in ("cmake", "ninja", "make", "clang-19"):
        tool(name)
    monkeypatch.setenv("LLSPV_SERVER", "1")
    os.makedirs("the source/in clude")
    Path("the source/CMakeLists.txt").write_text(PROJECT)
    Path("the source/in clude/a b.h").write_text("#define N 1\n")
    Path("the source/my kernel.cl").write_text(
        '#include "a b.h"\n_Static_assert(sizeof TEXT + ONE + TWO + (HALF) + OWN + ALSO == 24, "");\n'
        "kernel void k(global int *p) { STATEMENT *p = z + N; }"
    )
    write_kernel("the source/plain.ll")
    write_kernel("the source/seed.ll", 2)
    package = succeed("llspv", "--cmake-dir").strip()
    succeed("cmake", "-S", "the source", "-B", "the build", "-G", generator, f"-Dllspv_DIR={package}")
    assert build() == ["made", "my kernel", "plain"]
    outputs = [Path(path) for path in Path("the build/outputs").read_text().split(";")]
    validate(outputs[0].read_bytes(), "vulkan1.2")
    assert json.loads(outputs[1].read_text())["target_env"] == "vulkan1.2"
    assert outputs[4].read_bytes() == llspv.translate(kernel_ir(2), target_env="vulkan1.2").binary
    assert build() == []
    edit("the source/in clude/a b.h")
    assert build() == []
    edit("the source/in clude/a b.h", "#define N 2\n")
    assert build() == ["my kernel"]
    Path("the source/a b.h").write_text("#define N 3\n")
    assert build() == ["my kernel"]
    edit("the source/seed.ll", kernel_ir(3))
    assert build() == ["made"]
    outputs[2].unlink()
    assert build() == ["plain"]
    edit("the source/plain.ll", "nonsense")
    assert spawn("cmake", "--build", "the build").status != 0
    assert spawn("cmake", "--build", "the build").status != 0
    edit("the source/plain.ll", kernel_ir(4))
    assert build() == ["plain"]
    succeed("cmake", "the build", "-DSTRIP=ON")
    assert build() == ["made", "my kernel", "plain"]
    assert build() == []
