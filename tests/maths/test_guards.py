"""NaNs and infinities are decided by instructions that must respect them."""

import itertools
import re

import numpy as np
import pytest
from columns import FLOATS, assert_same, run_expressions
from support import compile_cl, disassemble

SOURCE = """
kernel void k(global float *o, float x, float y) {
  o[0] = isfinite(y); o[1] = fmin(x, y); o[2] = fabs(x) == INFINITY; o[3] = clamp(x, 0.0f, y); o[4] = isnormal(x);
}"""


def extended(result):
    return re.findall(r"OpExtInst \S+ \S+ (\w+)", disassemble(result.binary))


def test_no_extended_instruction_decides(lavapipe):
    result = lavapipe.translate(compile_cl(SOURCE))
    assert extended(result) == []
    assert "lost" not in result.layout


def test_a_number_is_held_to_a_positive_bound_as_an_integer(lavapipe):
    source = "kernel void k(global float *o) { o[0] = clamp(o[0], 0.0f, 1.0f); o[1] = clamp(o[1], -2.0f, -1.0f); }"
    assert extended(lavapipe.translate(compile_cl(source))) == ["SMin"]


def test_float_controls2_binds_the_extended_instructions(lavapipe):
    result = lavapipe.translate(compile_cl(SOURCE), target_env="vulkan1.4")
    assert {"NMin", "NClamp", "FAbs"} == set(extended(result))
    assert disassemble(result.binary).count("FPFastMathMode None") == len(extended(result))
    assert "shaderFloatControls2" in result.layout["features"]


def test_fast_math_needs_no_guard(lavapipe):
    assert "NMin" in extended(lavapipe.translate(compile_cl(SOURCE, flags=("-cl-fast-relaxed-math",))))


@pytest.mark.parametrize("type", FLOATS)
@pytest.mark.parametrize("has", ["", "shaderFloatControls2"])
def test_special_values(lavapipe, type, has):
    values = [np.nan, -np.nan, np.inf, -np.inf, -16, -4, 0.25, 16]
    x, y = np.array(list(itertools.product(values, repeat=2)), FLOATS[type]).T.copy()
    x[x == 0.25] = -0.0
    with np.errstate(all="ignore"):
        expected = {
            "fmin(x, y)": np.fmin(x, y),
            "fmax(x, y)": np.fmax(x, y),
            f"fmax(fmin(x, ({type})2), ({type})-1)": np.fmax(np.fmin(x, 2), -1),
            f"clamp(x, ({type})-1, ({type})1)": np.fmin(np.fmax(x, -1), 1),
            f"clamp(x, ({type})0, ({type})1)": np.fmin(np.fmax(abs(x) * (x > 0), 0), 1),
            f"clamp(x, ({type})-8, ({type})-2)": np.fmin(np.fmax(x, -8), -2),
            f"fmax(fmin(x, ({type})8), ({type})0.5)": np.fmax(np.fmin(x, 8), 0.5),
            "fabs(x)": abs(x),
            "sqrt(x)": np.sqrt(x),
            "rsqrt(x)": 1 / np.sqrt(x),
            "isfinite(x)": np.isfinite(x),
        }
    results = run_expressions(lavapipe, {"x": x, "y": y}, dict.fromkeys(expected, type), options={"has": has})
    for text, values in expected.items():
        assert_same(results[text], values, text, [x, y])
