"""Every operation is expanded, for every shader environment and vector length."""

from importlib import import_module

import numpy as np
import pytest
from accuracy import FUNCTIONS
from columns import assert_same
from support import compile_cl

import llspv
from llspv import maths
from llspv.spirv import grammar


def test_every_opencl_instruction_has_a_rule():
    rules = set(maths._RULES).union(*(import_module(family, "llspv.maths").RULES for family in maths._FAMILIES))
    assert set(grammar.names("ocl.")) - rules == {"ocl.printf"}


@pytest.mark.parametrize(("environment", "type"), [("vulkan1.1", "double2"), ("opengl4.6", "float8")])
def test_older_environments(lavapipe, environment, type):
    operands = {"f": "x", "ff": "x, y", "fff": "x, y, x", "fi": f"x, convert_int{type[-1]}_sat(y)"}
    calls = [f"{name}({operands[row.operands]})" for name, row in FUNCTIONS.items() if name != "divide"]
    source = f"kernel void k(global {type} *p) {{ {type} x = p[0], y = p[1]; p[0] = {' + '.join(calls)}; }}"
    result = lavapipe.translate(compile_cl(source, clang=14, level="O0"), target_env=environment)
    assert "OpenCL.std" not in result.assembly()


def test_the_fma_extension_takes_long_vectors(lavapipe):
    ir = compile_cl("kernel void k(global float8 *p) { p[0] = fma(p[1], p[2], p[3]); }")
    assert lavapipe.translate(ir, spirv_ext="+SPV_KHR_fma").assembly().count("OpFmaKHR") == 2


def test_native_functions_of_doubles_are_refused():
    declaration = "double __attribute__((overloadable)) native_sin(double);"
    ir = compile_cl(declaration + "kernel void k(global double *p) { *p = native_sin(*p); }")
    with pytest.raises(llspv.TranslationError, match="'native_sin' is not defined for double"):
        llspv.translate(ir, target_env="vulkan1.3")


SPIRV_CALLS = """
target triple = "spir64"
declare spir_func float @_Z11__spirv_DotDv8_fS_(<8 x float>, <8 x float>)
declare spir_func i8 @_Z29__spirv_SatConvertSToU_Ruchari(i32)
declare spir_func i16 @_Z29__spirv_SatConvertUToS_Rshortj(i32)
define spir_kernel void @test(ptr addrspace(1) %floats, ptr addrspace(1) %out, i32 %n) {
  %x = load <8 x float>, ptr addrspace(1) %floats
  %dot = call spir_func float @_Z11__spirv_DotDv8_fS_(<8 x float> %x, <8 x float> %x)
  %up = fptosi float %dot to i32, !spirv.Decorations !{!{i32 39, i32 2}}
  %held = fptosi float %dot to i8, !spirv.Decorations !{!{i32 28}}
  %byte = call spir_func i8 @_Z29__spirv_SatConvertSToU_Ruchari(i32 %n)
  %short = call spir_func i16 @_Z29__spirv_SatConvertUToS_Rshortj(i32 %n)
  %lane1 = sext i8 %held to i32
  %lane2 = zext i8 %byte to i32
  %lane3 = sext i16 %short to i32
  %v0 = insertelement <4 x i32> poison, i32 %up, i32 0
  %v1 = insertelement <4 x i32> %v0, i32 %lane1, i32 1
  %v2 = insertelement <4 x i32> %v1, i32 %lane2, i32 2
  %v3 = insertelement <4 x i32> %v2, i32 %lane3, i32 3
  store <4 x i32> %v3, ptr addrspace(1) %out
  ret void
}
"""


def test_spirv_calls_and_numbered_decorations(lavapipe):
    program = lavapipe.build(SPIRV_CALLS)
    floats = np.array([0.5, 1, 2, 3, 4, 5, 6, 7], "f4")
    for number, byte, short in ((-1, 0, 32767), (300, 255, 300)):
        out = program.run("test", [floats, np.zeros(4, "i4"), np.int32(number)])[1]
        assert_same(out, [141, 127, byte, short], "conversions")
