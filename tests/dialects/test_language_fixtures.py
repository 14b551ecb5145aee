"""The programs in fixtures/languages. tools/test-languages makes the IR of Rust and Zig again, at every level."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compilers import VENDORS, compile_ir
from numpy.testing import assert_allclose, assert_array_equal
from support import FIXTURES, ROOT, disassemble, driver_variables, validate

import llspv
from llspv.source.recipes import language_of

FOLDER = FIXTURES / "languages"
EXAMPLES = ROOT / "examples/languages"
FRESH = os.environ.get("LLSPV_LANGUAGES_IR")
RUST_AND_ZIG = sorted(Path(FRESH).glob("*.ll") if FRESH else [*FOLDER.glob("*.rs.ll"), *FOLDER.glob("*.zig.ll")])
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


def check_example(device, ir):
    arguments = [np.zeros(8, np.float32), np.arange(8, dtype=np.float32) ** 2, np.float32(10)]
    assert_allclose(device.run(ir, "scale", arguments, 8, 4)[0], 10 * np.arange(8), rtol=1e-6)


@pytest.mark.parametrize("path", RUST_AND_ZIG, ids=lambda path: path.stem)
def test_rust_and_zig(any_device, path):
    if path.name.startswith("scale."):
        check_example(any_device, path.read_text())
    else:
        check(any_device, path.read_text(), path.name)


@pytest.mark.parametrize("name", ["scale.c", "scale.cpp", "scale.cu", "scale.hip"])
def test_the_manuals_examples(opencl, name, tmp_path):
    check_example(opencl, compile_ir((EXAMPLES / name).read_text(), language_of(name)))
    output = tmp_path / "scale.spv"
    flags = ["--target-env", "vulkan1.3", "--reflect", "-o", output]
    subprocess.run([sys.executable, "-m", "llspv", EXAMPLES / name, *flags], cwd=ROOT, check=True)
    command = [sys.executable, EXAMPLES / "run.py", output]
    printed = subprocess.check_output(command, env=driver_variables("lavapipe"), text=True)
    assert printed == "0 10 20 30 40 50 60 70\n"


def test_the_manual_shows_the_examples_as_they_are():
    page = (ROOT / "docs/languages.md").read_text()
    for example in EXAMPLES.glob("scale.*"):
        assert example.read_text().partition("\n")[2] in page, example.name


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("language", VENDORS)
def test_an_ordinary_kernel_needs_only_opencl_1_2(language, level):
    source = (FOLDER / "flat_pointers.cu").read_text()
    source += "__constant__ int table[] = {1, 2, 3}; __global__ void look_up(int *p) { *p = table[*p]; }"
    result = llspv.translate(compile_ir(source, language, level), target_env="opencl1.2")
    validate(result)
    variables = [line.split()[4] for line in disassemble(result.binary).splitlines() if "OpVariable" in line]
    assert "CrossWorkgroup" not in variables and "UniformConstant" in variables
