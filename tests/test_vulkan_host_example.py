"""The example host, run as its docstring says."""

import subprocess
import sys

from support import FIXTURES, ROOT, driver_variables


def test_it_sums_each_work_group(tmp_path):
    module = tmp_path / "reduce.spv"
    translate = ["-m", "llspv", FIXTURES / "kernels/reduce.ll", "--target-env", "vulkan1.3", "--reflect", "-o", module]
    subprocess.run([sys.executable, *translate], check=True)
    host = [sys.executable, ROOT / "examples/vulkan_host/host.py", module, f"{module}.json"]
    # The validation layer would write to standard output too.
    printed = subprocess.check_output(host, env=driver_variables("lavapipe"), text=True)
    assert printed.split() == [str(sum(range(start, start + 64))) for start in range(0, 256, 64)]
