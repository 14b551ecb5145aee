"""Every operation is expanded, for every shader environment and vector length."""

from importlib import import_module

import numpy as np
import pytest
from accuracy import FUNCTIONS
from columns import assert_same
from support import compile_cl

import llspv
from llspv import maths
from llspv.ir.builder import helper_function
from llspv.ir.types import F16, F32, F64, I32
from llspv.ir.values import Module
from llspv.spirv import grammar
from llspv.target import ENVIRONMENTS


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


def alone(op, type, operands):
    """What is left of a function that holds one operation."""
    module = Module("spir64", 64)

    def body(builder, arguments):
        return builder.emit(op, type, *arguments)

    helper_function(module, "k", type, operands, body).execution_model = "Kernel"
    maths.expand_maths(module, ENVIRONMENTS["vulkan1.3"])
    return {each.op for function in module.definitions() for block in function.blocks for each in block.instructions}


@pytest.mark.parametrize("type", [F16, F32, F64], ids=str)
def test_each_float_function_alone(type):
    for name, row in FUNCTIONS.items():
        operands = [I32 if letter == "i" else type for letter in row.operands]
        left = alone("fdiv" if name == "divide" else f"ocl.{name}", type, operands)
        assert not [op for op in left if op.startswith("ocl.")], name


# One call of each built-in that the table above lacks.
OTHER_CALLS = """
abs(i) abs(u) abs_diff(i,i) abs_diff(u,u) add_sat(i,i) add_sat(u,u) sub_sat(i,i) sub_sat(u,u) hadd(i,i) hadd(u,u)
rhadd(i,i) rhadd(u,u) clamp(i,i,i) clamp(u,u,u) clamp(f,f,f) max(i,i) max(u,u) max(f,f) min(i,i) min(u,u) min(f,f)
clz(i) ctz(i) popcount(i) rotate(i,i) mul24(i,i) mul24(u,u) mad24(i,i,i) mad24(u,u,u) mul_hi(i,i) mul_hi(u,u)
mad_hi(i,i,i) mad_hi(u,u,u) mad_sat(i,i,i) mad_sat(u,u,u) upsample(i,u) upsample(u,u) mad(f,f,f) mix(f,f,f) step(f,f)
smoothstep(f,f,f) nan(u) ilogb(f) nextafter(f,f) fract(f,p) modf(f,p) sincos(f,p) frexp(f,q) lgamma_r(f,q) remquo(f,f,q)
cross(v,v).x dot(v,v) distance(v,v) length(v) normalize(v).x fast_distance(v,v) fast_length(v) fast_normalize(v).x
isfinite(f) isinf(f) isnan(f) isnormal(f) signbit(f) isordered(f,f) select(f,f,i) bitselect(f,f,f) any(as_int4(v))
all(as_int4(v)) shuffle(v,as_uint4(v)).x shuffle2(v,v,as_uint4(v)).x vload4(u,p).x vload_half(u,h) vload_half4(u,h).x
vloada_half4(u,h).x (vstore4(v,u,p),0) (vstore_half(f,u,h),0) (vstore_half4(v,u,h),0) (vstorea_half4(v,u,h),0)
(vstore_half_rtz(f,u,h),0) (vstore_half4_rtp(v,u,h),0) (vstorea_half4_rtn(v,u,h),0) (prefetch(p,u),0)
convert_char_sat(i) convert_int_rte(f) convert_float_rtz(i) convert_uint_sat(i) native_divide(f,f) half_divide(f,f)
native_powr(f,f) half_powr(f,f) get_work_dim() get_global_id(u) get_global_size(u) get_global_offset(u) get_local_id(u)
get_local_size(u) get_group_id(u) get_num_groups(u) get_enqueued_local_size(u) get_global_linear_id()
get_local_linear_id() get_sub_group_size() get_max_sub_group_size() get_num_sub_groups() get_sub_group_id()
get_sub_group_local_id() sub_group_any(i) sub_group_all(i) sub_group_broadcast(i,u) sub_group_reduce_add(f)
sub_group_scan_inclusive_max(i) work_group_any(i) work_group_all(i) work_group_broadcast(f,u) work_group_reduce_min(f)
work_group_scan_exclusive_add(i) atomic_inc(q) atomic_min(q,i) atomic_xchg(p,f) atomic_cmpxchg(q,i,i) (barrier(u),0)
(mem_fence(u),0) (sub_group_barrier(u),0)
"""
APPROXIMATE = ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "recip", "rsqrt", "sin", "sqrt", "tan"]


def test_each_other_built_in_alone(lavapipe):
    calls = OTHER_CALLS.split() + [f"{prefix}_{name}(f)" for prefix in ("native", "half") for name in APPROXIMATE]
    parameters = "global float *p, global int *q, global half *h, float4 v, float f, int i, uint u"
    kernels = [f"kernel void k{n}({parameters}) {{ *p = {call}; }}" for n, call in enumerate(calls)]
    result = lavapipe.translate(compile_cl("\n".join(kernels), std="CL2.0"))
    assert len(result.layout["kernels"]) == len(calls)
    assert "OpenCL.std" not in result.assembly()
