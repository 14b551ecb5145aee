"""Wave operations see the lanes that their convergence tokens name."""

import numpy as np
import pytest
from shading import compile_hlsl, dispatch, translate
from support import FIXTURES

import llspv


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_wave_operation_before_a_break_stays_in_its_iteration(level):
    result = translate(compile_hlsl((FIXTURES / "control-flow/wave_loop.hlsl").read_text(), level=level))
    assert list(dispatch(result, {"values": np.array([7, 3, 7, 7], np.uint32)})["values"]) == [403, 411, 403, 403]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_maximal_reconvergence_is_asked_for_or_refused(level):
    source = (FIXTURES / "control-flow/wave_loop.hlsl").read_text()
    ir = compile_hlsl(source, level=level, flags=("-Xclang", "-fspv-enable-maximal-reconvergence"))
    result = translate(ir, spirv_ext="+SPV_KHR_maximal_reconvergence")
    assert "MaximallyReconvergesKHR" in result.assembly()
    assert list(dispatch(result, {"values": np.array([7, 3, 7, 7], np.uint32)})["values"]) == [403, 411, 403, 403]
    with pytest.raises(llspv.TranslationError, match="maximal reconvergence needs SPV_KHR_maximal_reconvergence"):
        translate(ir, spirv_ext="-SPV_KHR_maximal_reconvergence")
