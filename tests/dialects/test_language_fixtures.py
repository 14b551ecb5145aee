"""The programs in fixtures/languages. tools/test-languages makes the IR of Rust and Zig again, at every level."""

import numpy as np
import pytest
from compilers import VENDORS, compile_ir
from numpy.testing import assert_array_equal
from support import FIXTURES, disassemble, validate

import llspv

FOLDER = FIXTURES / "languages"
SOURCES = [("strings.c", "c"), ("virtual_calls.cpp", "c++")]
SOURCES += [(name, language) for name in ("flat_pointers.cu", "shared_memory.cu") for language in VENDORS]


def check(device, ir, name):
    inputs = np.arange(256, dtype=np.uint32) * np.uint32(2654435761)
    expected = [int(word, 16) for word in (FOLDER / f"{name.partition('.')[0]}.expected").read_text().split()]
    assert_array_equal(device.run(ir, "test", [np.zeros(256, np.uint32), inputs], 16, 8)[0], expected)


def compiled(name, language, *flags):
    return compile_ir((FOLDER / name).read_text(), language, *["-std=c23"] * (language == "c"), *flags)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("name", "language"), SOURCES)
def test_source(device, name, language, level):
    check(device, compiled(name, language, level), name)


@pytest.mark.parametrize("name", ["iterators.rs.ll", "checked.zig.ll"])
def test_rust_and_zig(any_device, name):
    check(any_device, (FOLDER / name).read_text(), name)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("language", VENDORS)
def test_an_ordinary_kernel_needs_only_opencl_1_2(language, level):
    source = (FOLDER / "flat_pointers.cu").read_text()
    source += "__constant__ int table[] = {1, 2, 3}; __global__ void look_up(int *p) { *p = table[*p]; }"
    result = llspv.translate(compile_ir(source, language, level), target_env="opencl1.2")
    validate(result)
    variables = [line.split()[4] for line in disassemble(result.binary).splitlines() if "OpVariable" in line]
    assert "CrossWorkgroup" not in variables and "UniformConstant" in variables
