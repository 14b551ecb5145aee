"""SPIR-V-friendly IR: `__spirv_*` calls and variables."""

import re
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, Image, Sampler, compile_cl, disassemble, driver_variables, validate

import llspv

CALLS = """
target triple = "spir64"
%pair = type { i32, i32 }
declare i32 @_Z17__spirv_ocl_s_maxii(i32, i32)
declare <2 x i32> @_Z26__spirv_ocl_vloadn_Rint2mPU3AS1Kii(i64, ptr addrspace(1), i32)
declare float @__spirv_ocl_frexp(float, ptr)
declare i8 @__spirv_ConvertFToU_Ruchar_sat_rtp(float)
declare i8 @__spirv_SatConvertSToU_Ruchar(i32)
declare <4 x i8> @_Z13__spirv_IsNanIDv4_aDv4_fET_T0_(<4 x float>)
declare i1 @__spirv_Any(<4 x i8>)
declare void @_Z17__spirv_IAddCarryii(ptr sret(%pair), i32, i32)
declare %pair @__spirv_UMulExtended(i32, i32)
declare i32 @__spirv_Select(i1, i32, i32)
declare i32 @__spirv_AtomicIAdd(ptr addrspace(1), i32, i32, i32)
declare void @__spirv_ControlBarrier(i32, i32, i32)
declare i32 @__spirv_GroupIAdd(i32, i32, i32)
declare i32 @__spirv_Load(ptr addrspace(1), i32, i32)
declare void @__spirv_Store(ptr addrspace(1), i32)
declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
declare <2 x i32> @__spirv_SpecConstantComposite(i32, i32)

define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in, float %x) {
  %slot = alloca %pair
  %loaded = call <2 x i32> @_Z26__spirv_ocl_vloadn_Rint2mPU3AS1Kii(i64 1, ptr addrspace(1) %in, i32 2)
  %a = extractelement <2 x i32> %loaded, i32 0
  %b = extractelement <2 x i32> %loaded, i32 1
  %r0 = call i32 @_Z17__spirv_ocl_s_maxii(i32 %a, i32 %b)
  call float @__spirv_ocl_frexp(float %x, ptr %slot)
  %r1 = load i32, ptr %slot
  %up = call i8 @__spirv_ConvertFToU_Ruchar_sat_rtp(float %x)
  %r2 = zext i8 %up to i32
  %clamped = call i8 @__spirv_SatConvertSToU_Ruchar(i32 %a)
  %r3 = zext i8 %clamped to i32
  %lanes = insertelement <4 x float> <float 0.0, float 0x7FF8000000000000, float 1.0, float 0.0>, float %x, i32 0
  %nans = call <4 x i8> @_Z13__spirv_IsNanIDv4_aDv4_fET_T0_(<4 x float> %lanes)
  %r4 = bitcast <4 x i8> %nans to i32
  %any = call i1 @__spirv_Any(<4 x i8> %nans)
  %r5 = call i32 @__spirv_Select(i1 %any, i32 %b, i32 %a)
  call void @_Z17__spirv_IAddCarryii(ptr sret(%pair) %slot, i32 %a, i32 %b)
  %carry = getelementptr %pair, ptr %slot, i32 0, i32 1
  %r6 = load i32, ptr %carry
  %product = call %pair @__spirv_UMulExtended(i32 %a, i32 %b)
  %r7 = extractvalue %pair %product, 1
  call i32 @__spirv_AtomicIAdd(ptr addrspace(1) %in, i32 1, i32 0, i32 5)
  call void @__spirv_ControlBarrier(i32 2, i32 2, i32 528)
  %r8 = call i32 @__spirv_Load(ptr addrspace(1) %in, i32 3, i32 4)
  %r9 = call i32 @__spirv_GroupIAdd(i32 2, i32 0, i32 %b)
  %special = call i32 @_Z20__spirv_SpecConstantii(i32 77, i32 42)
  %both = call <2 x i32> @__spirv_SpecConstantComposite(i32 1, i32 %special)
  %r10 = extractelement <2 x i32> %both, i32 %r6
  STORES
  ret void
}"""


def stores(count, type="i32"):
    return "\n".join(
        f"%at{i} = getelementptr {type}, ptr addrspace(1) %out, i32 {i}\nstore {type} %r{i}, ptr addrspace(1) %at{i}"
        for i in range(count)
    )


def test_instructions(device):
    ir = CALLS.replace("STORES", stores(11) + "\ncall void @__spirv_Store(ptr addrspace(1) %at3, i32 %r3)")
    args = [np.full(11, -1, np.int32), np.int32([0, 0, -3, 7]), np.float32(9.25)]
    assert list(device.run(ir, "test", args, 2, 2)[0]) == [7, 4, 10, 0, 0xFF00, 7, 1, 6, 10, 14, 42]
    assembly = disassemble(device.translate(ir).binary)
    assert "SpecId 77" in assembly
    assert "OpSpecConstantComposite" in assembly


VARIABLES = """
target triple = "spir64"
@__spirv_BuiltInGlobalSize = external addrspace(1) constant <3 x i64>
@__spirv_BuiltInGlobalOffset = external addrspace(1) constant <3 x i32>
@__spirv_BuiltInWorkDim = external addrspace(7) constant i32
declare i32 @_Z28__spirv_BuiltInNumWorkgroupsi(i32)
declare i32 @_Z23__spirv_WorkgroupSize_yv()

define spir_kernel void @test(ptr addrspace(1) %out, i32 %one) {
  %generic = addrspacecast ptr addrspace(1) @__spirv_BuiltInGlobalSize to ptr addrspace(4)
  %chosen = getelementptr <3 x i64>, ptr addrspace(4) %generic, i32 0, i32 %one
  %wide = load i64, ptr addrspace(4) %chosen
  %r0 = trunc i64 %wide to i32
  %r1 = load i32, ptr addrspace(1) @__spirv_BuiltInGlobalSize
  %r2 = load i32, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @__spirv_BuiltInGlobalSize, i64 12)
  %offsets = load <4 x i32>, ptr addrspace(1) @__spirv_BuiltInGlobalOffset
  %r3 = extractelement <4 x i32> %offsets, i32 1
  %r4 = load i32, ptr addrspace(7) @__spirv_BuiltInWorkDim
  %r5 = call i32 @_Z28__spirv_BuiltInNumWorkgroupsi(i32 %one)
  %r6 = call i32 @_Z23__spirv_WorkgroupSize_yv()
  STORES
  ret void
}"""


def test_builtin_variables(device):
    args = [np.full(7, -1, np.int32), np.int32(1)]
    run = device.run(VARIABLES.replace("STORES", stores(7)), "test", args, (4, 15), (2, 3), (8, 9))
    assert list(run[0]) == [15, 4, 0, 9, 2, 5, 3]


def test_image_instructions(device):
    image = 'target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)'
    both, sampler = image.replace("Image", "SampledImage"), 'target("spirv.Sampler")'
    ir = f"""target triple = "spir64"
    declare {both} @__spirv_SampledImage({image}, {sampler})
    declare <4 x i32> @__spirv_ImageSampleExplicitLod_Ruint4({both}, <2 x i32>, i32, float)
    define spir_kernel void @test(ptr addrspace(1) %out, {image} %image, {sampler} %sampler) {{
      %both = call {both} @__spirv_SampledImage({image} %image, {sampler} %sampler)
      %texel = call <4 x i32> @__spirv_ImageSampleExplicitLod_Ruint4(
        {both} %both, <2 x i32> <i32 5, i32 0>, i32 2, float 0.0)
      store <4 x i32> %texel, ptr addrspace(1) %out
      ret void
    }}"""
    args = [np.zeros(4, np.uint32), Image(np.uint8([[[0, 0, 0, 0], [1, 127, 128, 255]]])), Sampler()]
    assert list(device.run(ir, "test", args)[0]) == [1, 127, 128, 255]


def test_enqueue_instructions_get_typed_operands(opencl):
    ir = """target triple = "spir64"
    %range = type { i32, [3 x i64], [3 x i64], [3 x i64] }
    declare target("spirv.Queue") @__spirv_GetDefaultQueue()
    declare void @__spirv_BuildNDRange_2D(ptr sret(%range), ptr, ptr, ptr)
    declare i32 @__spirv_EnqueueKernel(
      target("spirv.Queue"), i32, ptr, i32, ptr addrspace(4), ptr addrspace(4), ptr, ptr addrspace(4), i32, i32)
    define spir_kernel void @child(ptr addrspace(4) %block) { ret void }
    define spir_kernel void @test() {
      %sizes = alloca [2 x i64]
      %range = alloca %range
      call void @__spirv_BuildNDRange_2D(ptr sret(%range) %range, ptr %sizes, ptr %sizes, ptr %sizes)
      %queue = call target("spirv.Queue") @__spirv_GetDefaultQueue()
      call i32 @__spirv_EnqueueKernel(target("spirv.Queue") %queue, i32 0, ptr %range, i32 0, ptr addrspace(4) null,
        ptr addrspace(4) null, ptr @child, ptr addrspace(4) null, i32 0, i32 8)
      ret void
    }"""
    assembly = disassemble(opencl.translate(ir).binary)
    assert len(re.findall(r"OpLoad %_arr_ulong_\w+_2 ", assembly)) == 3
    events = re.search(r"OpEnqueueKernel %uint %queue %uint_0 %\w+ %uint_0 (%\w+) %\w+ %child ", assembly)[1]
    assert re.search(rf"{events} = Op\w+ %_ptr_Generic_DeviceEvent", assembly)


def test_a_terminator_ends_its_block():
    ir = """target triple = "spirv-unknown-vulkan1.3-pixel"
    @__spirv_BuiltInFragCoord = external addrspace(7) constant <4 x float>
    @__spirv_BuiltInFragDepth = external addrspace(8) global float
    declare void @__spirv_Kill()
    define void @main() "hlsl.shader"="pixel" {
    entry:
      %x = load float, ptr addrspace(7) @__spirv_BuiltInFragCoord
      %outside = fcmp ogt float %x, 8.0
      br i1 %outside, label %discard, label %done
    discard:
      call void @__spirv_Kill()
      %never = fadd float %x, 3.0
      br label %done
    done:
      %depth = phi float [ %never, %discard ], [ 0.5, %entry ]
      store float %depth, ptr addrspace(8) @__spirv_BuiltInFragDepth
      ret void
    }"""
    result = llspv.translate(ir)
    validate(result)
    assembly = disassemble(result.binary)
    assert re.search(r"OpKill\n.* = OpLabel", assembly)
    assert "OpFAdd" not in assembly
    assert "BuiltIn FragDepth" in assembly


def calling(declaration, arguments=""):
    return f"""target triple = "spir64"
    declare {declaration}
    define spir_kernel void @test(i32 %n, ptr addrspace(1) %p) {{
      call {declaration.partition("(")[0]}({arguments})
      ret void
    }}"""


@pytest.mark.parametrize(
    ("declaration", "arguments", "message"),
    [
        ("void @__spirv_Teleport()", "", "'__spirv_Teleport' names no SPIR-V instruction"),
        ("void @__spirv_Branch(i32)", "i32 1", "that a call can stand for"),
        ("i32 @__spirv_IAdd(i32)", "i32 1", "do not fit OpIAdd"),
        ("i32 @__spirv_Not(i32, i32)", "i32 1, i32 2", "do not fit OpNot"),
        ("void @__spirv_IAdd(i32, i32)", "i32 1, i32 2", "without the result"),
        ("i32 @__spirv_GroupIAdd(i32, i32, i32)", "i32 2, i32 %n, i32 1", "GroupOperation operand .* not a constant"),
        ("i32 @__spirv_GroupIAdd(i32, i32, i32)", "i32 2, i32 99, i32 1", "99 is no GroupOperation"),
        ("i32 @__spirv_SpecConstant(i32, i32)", "i32 1, i32 %n", "a constant scalar"),
        ("float @__spirv_glsl_FSign(float)", "float 1.0", "opencl has no GLSL.std.450"),
        ("void @__spirv_Kill()", "", "OpKill needs the Shader capability"),
        ("float @_Z3sinDv2_f(double)", "double 1.0", "other types than the built-in 'sin'"),
        ("float @_Z3sind(double)", "double 1.0", "other types than the built-in 'sin'"),
        ("void @get_global_id(i32)", "i32 0", "other types than the built-in 'get_global_id'"),
        ("i32 @_Z3maxiS7_(i32, i32)", "i32 1, i32 2", "the built-in 'max' .* is not supported"),
        ("i32 @_Z7amd_bfejjj(i32, i32, i32)", "i32 1, i32 2, i32 3", "in kernel 'test': the built-in 'amd_bfe'"),
        ("i64 @_Z17clock_read_devicev()", "", r"--spirv-ext=\+SPV_KHR_shader_clock"),
        ("i32 @printf(ptr addrspace(1))", "ptr addrspace(1) %p", "SPV_EXT_relaxed_printf_string_address_space"),
        ("i32 @_Z30sub_group_clustered_reduce_addij(i32, i32)", "i32 1, i32 %n", "cluster size .* not a constant"),
    ],
)
def test_refusals(declaration, arguments, message):
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(calling(declaration, arguments))


def test_a_users_own_functions_stay_imports():
    source = """typedef struct { float re, im; } complex;
    __attribute__((overloadable)) float length(complex), dot(complex *, complex *), sin(float, float), blend(float);
    __attribute__((overloadable)) float cross(float2, float2);
    __attribute__((overloadable)) int dot(int2, int2);
    int atomic_counter(int), __helper(void);
    kernel void test(global float *out, complex z) {
        *out = length(z) + dot(&z, &z) + sin(z.re, z.im) + blend(z.re)
            + atomic_counter(1) + __helper() + cos(z.re) + cross((float2)1, (float2)2) + dot((int2)1, (int2)2); }"""
    result = llspv.translate(compile_cl(source))
    validate(result)
    assert len(re.findall(r"LinkageAttributes \S+ Import", disassemble(result.binary))) == 8


def test_the_llvmlite_example_runs(opencl):
    variables = driver_variables(opencl.driver_name) | {"PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, ROOT / "examples/llvmlite_ir/polynomial.py"], env=variables)
    assert printed.decode().endswith("[1.0, 0.0, 3.0, 10.0, 21.0, 36.0]\n")
