"""A target is a row of data, and so is each workaround."""

import re

import numpy as np
import pytest
from support import FIXTURES, ROOT, Device, validate

import llspv
from llspv.target import ENVIRONMENTS, OPENCL, VULKAN, Target
from llspv.workarounds import WORKAROUNDS

SAXPY = (FIXTURES / "kernels/saxpy.ll").read_text()
ROWS = {
    # A Vulkan with no optional extensions and no shared functions, under a name that says nothing.
    "vulkan": Target(
        "handheld", VULKAN, (1, 1), (1, 3), (1, 3), shader=True, descriptor_sets=True, push_constants=True
    ),
    "opencl": Target("embedded", OPENCL, (1, 2), (1, 0), (1, 0), scoped_memory=False),
}


@pytest.mark.parametrize("api", ROWS)
def test_adding_a_target_takes_one_row(api, monkeypatch):
    row = ROWS[api]
    monkeypatch.setitem(ENVIRONMENTS, row.name, row)
    result = llspv.translate(SAXPY, target_env=row.name)
    known = "{}{}.{}".format(api, *row.api_version)
    validate(result, known)
    assert result.layout["target_env"] == row.name
    x, y = np.arange(8, dtype=np.float32), np.ones(8, np.float32)
    run = (
        Device(api).load(result.binary, result.layout | {"target_env": known}).run("saxpy", [y, x, np.float32(3)], 8, 8)
    )
    assert list(run[0]) == list(3 * x + y)


def test_no_pass_decides_by_a_targets_name():
    deciding = re.compile(r"target\.name(?:\.\w+\(| [=!]=| in )")
    assert [path.name for path in (ROOT / "llspv").rglob("*.py") if deciding.search(path.read_text())] == []


@pytest.mark.parametrize("name", WORKAROUNDS)
def test_a_workaround_has_a_switch_and_a_test(name):
    assert any(f'works_round("{name}")' in path.read_text() for path in (ROOT / "llspv").rglob("*.py"))
    assert name in (ROOT / "tests" / WORKAROUNDS[name].test).read_text()


def test_an_unknown_workaround_is_refused():
    with pytest.raises(llspv.OptionError, match="'-unroll' names no workaround"):
        llspv.translate(SAXPY, workarounds="-unroll")
