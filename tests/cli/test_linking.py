"""`--link`."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import compile_cl, validate

HEADER = "inline int shared(int x) { return x + 1; }\n"
LIBRARY = """#include "shared.h"
constant int stride = 10;
static int own(void) { return 100; }
int mine(void) { return shared(get_global_id(0)) + own(); }
"""
MAIN = """#include "shared.h"
extern constant int stride;
int mine(void); int from_ir(void);
static int own(void) { return 1000; }
kernel void k(global int *o) { o[get_global_id(0)] = shared(mine()) * stride + own() + from_ir(); }
"""


@pytest.fixture(autouse=True)
def _inputs():
    for name, text in {"shared.h": HEADER, "library.cl": LIBRARY, "main.cl": MAIN}.items():
        Path(name).write_text(text)
    Path("other.bc").write_bytes(compile_cl("int from_ir(void) { return 5; }", clang=14, bitcode=True))


@pytest.mark.parametrize("flags", [[], ["-O0", "-g"]])
def test_a_linked_module_runs(cli, device, flags, monkeypatch):
    # A driver that starts here outlives this test's own folder.
    monkeypatch.setenv("XDG_RUNTIME_DIR", tempfile.gettempdir())
    inputs = ["library.cl", "main.cl", "other.bc"]
    target = [f"--{name.replace('_', '-')}={value}" for name, value in device.options.items()]
    assert cli("--link", *inputs, "-o", "k.spv", "--reflect", "-MMD", *target, *flags) == (0, b"", "")
    module, layout = Path("k.spv").read_bytes(), json.loads(Path("k.spv.json").read_text())
    validate(module, layout["target_env"])
    found = device.load(module, layout).run("k", [np.zeros(2, np.int32)], 2)[0]
    assert found.tolist() == [2025, 2035]
    assert Path("k.d").read_text().replace("\\", "").split() == ["k.spv:", *inputs, "shared.h"]


def test_what_cannot_be_linked(cli):
    Path("again.cl").write_text("int mine(void) { return 0; }")
    Path("bad.ll").write_text("define nonsense")
    for inputs, message in [
        (["library.cl", "main.cl", "again.cl"], "k.spv: error: 'mine' is defined in 'library.cl' and 'again.cl'"),
        (["main.cl", "--with=-m32", "library.cl"], "cannot link 'main.cl' for spir64 and 'library.cl' for spir\n"),
        (["main.cl", "bad.ll"], "bad.ll:1:8: error"),
    ]:
        ran = cli("--link", *inputs, "-o", "k.spv")
        assert (ran.status, message in ran.err, Path("k.spv").exists()) == (1, True, False), ran.err
