"""IR that Intel's DPC++ made of fixtures/toolchains/kernels.cpp, translated with the extensions that it allows."""

import numpy as np
import pytest
from support import FIXTURES

import llspv

EXTENSIONS = "+SPV_INTEL_subgroups,+SPV_INTEL_optnone,+SPV_KHR_expect_assume,+SPV_KHR_linkonce_odr"
# DPC++ allows only its own, older form of this, which spirv-val does not know.
HOST_ACCESS = "+SPV_INTEL_global_variable_host_access"
ITEMS = np.arange(16)
EXPECTED = {
    "Atomics.O2": [120, 15],
    "Scan.O2": ITEMS.cumsum(),
    "Shuffle.O2": (ITEMS ^ 1) + 8,
    "Spaces.O0": [9],
    "Divide.O0": [38],
}


def read(name):
    return (FIXTURES / f"toolchains/{name}.ll").read_text()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sycl_kernel_runs(opencl, name):
    if opencl.driver_name == "pocl":
        pytest.xfail("PoCL lacks Intel's extensions")
    result = opencl.translate(read(name), spirv_ext=[EXTENSIONS, HOST_ACCESS])
    assert not result.warnings and "OpSource OpenCL_CPP 100000" in result.assembly()
    assert ("OptNone" in result.assembly()) == name.endswith("O0")
    items = 1 if name.endswith("O0") else len(ITEMS)
    run = opencl.load(result.binary).run(result.layout["kernels"][0]["name"], [np.zeros(16, np.int32)], items, items)
    assert list(run[0][: len(EXPECTED[name])]) == list(EXPECTED[name])


def test_a_device_global_is_named_for_the_host(opencl):
    ir = read("Atomics.O2")
    assert 'HostAccessINTEL WriteINTEL "_Z8launches"' in opencl.translate(ir, spirv_ext=HOST_ACCESS).assembly()
    early = llspv.translate(ir, spirv_ext="+SPV_INTEL_global_variable_decorations").assembly()
    assert 'EarlyHostAccessINTEL 2 "_Z8launches"' in early
