"""The benchmark command runs, and its inputs translate to valid modules. Nothing here checks a time."""

import re
import subprocess
import sys

import pytest
from support import ROOT, Device, compile_cl, driver_variables, tool

sys.path.insert(0, str(ROOT))
from benchmarks import kernels, shapes


@pytest.mark.parametrize("name", ["opencl", "vulkan"])
def test_the_inputs_are_valid(name):
    project = compile_cl("\n".join(map(kernels.source, range(3))))
    for ir in (project, *(shape(20) for shape, _ in shapes.SHAPES.values())):
        assert "OpEntryPoint" in Device(name).translate(ir).assembly()


def test_the_command_reports_each_chosen_row():
    options = [
        "--files=1",
        "--seconds=0",
        f"--clang={tool('clang-19')}",
        "--llvm-spirv=absent",
        f"--llc={tool('llc-22')}",
    ]
    command = [sys.executable, "-m", "benchmarks", *options, "project", "scale/table/opencl"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
    assert report[0].startswith("Peers: llc.")
    assert re.fullmatch(r"project +llspv [\d.]+ s, llc [\d.]+ s: [\d.]+x as fast as the faster peer", report[1])
    assert re.match(r"scale/table/opencl +195 to 1950: time", report[2])


@pytest.mark.parametrize(("api", "driver"), [("vulkan", "lavapipe"), ("opencl", "intel")])
def test_the_cuda_benchmark_checks_its_product_and_reports(api, driver):
    command = [sys.executable, "-m", "benchmarks.cuda", api, "--tiles=2", "--turns=1"]
    report = subprocess.check_output(command, cwd=ROOT, env=driver_variables(driver), text=True)
    assert re.match(rf"{api}: CUDA [\d.]+ ms, OpenCL C [\d.]+ ms: [\d.]+ times as long", report)
