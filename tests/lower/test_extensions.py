"""Extensions that add types, terminators, decorations, function pointers and arrays of run-time size."""

import re

import numpy as np
import pytest
from support import Image, compile_cl, disassemble

import llspv

TRIPLE = 'target triple = "spir64"\n'
GLOBAL = "ptr addrspace(1)"


def refused_without(ir, extension, **options):
    with pytest.raises(llspv.TranslationError, match=rf"--spirv-ext=\+{extension}"):
        llspv.translate(ir, **options)


def matrix(lane, use):
    return f'target("spirv.CooperativeMatrixKHR", {lane}, 3, 8, 16, {use})'


def matrices(lane):
    a, b, c = matrix(lane, 0), matrix(lane, 1), matrix("float", 2)
    return f"""{TRIPLE}
    declare {a} @__spirv_CooperativeMatrixLoadKHR_Ra({GLOBAL}, i32, i64, i32)
    declare {b} @__spirv_CooperativeMatrixLoadKHR_Rb({GLOBAL}, i32, i64)
    declare {c} @__spirv_CompositeConstruct(float)
    declare {c} @__spirv_CooperativeMatrixMulAddKHR({a}, {b}, {c}, i32)
    declare i32 @__spirv_CooperativeMatrixLengthKHR({c})
    declare ptr @__spirv_AccessChain(ptr, i32)
    declare void @__spirv_CooperativeMatrixStoreKHR({GLOBAL}, {c}, i32, i32)
    define spir_kernel void @k({GLOBAL} %in, {GLOBAL} %out) {{
      %slot = alloca {c}
      %a = call {a} @__spirv_CooperativeMatrixLoadKHR_Ra({GLOBAL} %in, i32 0, i64 16, i32 1)
      %b = call {b} @__spirv_CooperativeMatrixLoadKHR_Rb({GLOBAL} %in, i32 1, i64 16)
      %zero = call {c} @__spirv_CompositeConstruct(float 0.0)
      %c = call {c} @__spirv_CooperativeMatrixMulAddKHR({a} %a, {b} %b, {c} %zero, i32 0)
      store {c} %c, ptr %slot
      %length = call i32 @__spirv_CooperativeMatrixLengthKHR({c} %c)
      %last = sub i32 %length, 1
      %element = call ptr @__spirv_AccessChain(ptr %slot, i32 %last)
      store float 1.0, ptr %element
      %d = load {c}, ptr %slot
      call void @__spirv_CooperativeMatrixStoreKHR({GLOBAL} %out, {c} %d, i32 0, i32 16)
      ret void
    }}""".replace("8, 16, 1", "16, 16, 1")


@pytest.mark.parametrize("lane", ["half", "bfloat"])
def test_cooperative_matrices(opencl, lane):
    text = disassemble(opencl.translate(matrices(lane), spirv_ext="+all").binary)
    assert "OpTypeCooperativeMatrixKHR %float %uint_3 %uint_8 %uint_16 %uint_2" in text
    assert ("BFloat16CooperativeMatrixKHR" in text) == (lane == "bfloat")
    refused_without(matrices(lane), "SPV_KHR_cooperative_matrix", spirv_ext="+SPV_KHR_bfloat16")
    with pytest.raises(llspv.TranslationError, match="has for OpenCL only"):
        llspv.translate(matrices(lane), target_env="vulkan1.3", spirv_ext="+all")


def test_abort_ends_its_block(opencl):
    ir = f"""{TRIPLE}declare void @_Z16__spirv_AbortKHRIiEvT_(i32)
    define spir_kernel void @k({GLOBAL} %p, i32 %code) {{
      call void @_Z16__spirv_AbortKHRIiEvT_(i32 %code)
      store i32 1, {GLOBAL} %p
      ret void
    }}"""
    text = disassemble(opencl.translate(ir, spirv_ext="+SPV_KHR_abort").binary)
    assert "OpAbortKHR %uint %code" in text and "OpStore" not in text
    refused_without(ir, "SPV_KHR_abort")


def test_images_of_64_bits(opencl):
    image = 'target("spirv.Image", i64, 1, 0, 0, 0, 2, 40, 2)'
    ir = f"""{TRIPLE}declare <4 x i64> @__spirv_ImageRead_Rulong4({image}, <2 x i32>)
    define <4 x i64> @f({image} %image) {{
      %texel = call <4 x i64> @__spirv_ImageRead_Rulong4({image} %image, <2 x i32> zeroinitializer)
      ret <4 x i64> %texel
    }}"""
    assert "Int64ImageEXT" in opencl.translate(ir, spirv_ext="+SPV_EXT_shader_image_int64").assembly()
    refused_without(ir, "SPV_EXT_shader_image_int64")


def test_an_unknown_handle_is_refused():
    with pytest.raises(llspv.TranslationError, match=r"no type 'spirv\.Teapot'"):
        llspv.translate('define void @f(target("spirv.Teapot") %x) { ret void }')


def test_texels_state_their_sign_on_request(opencl):
    source = """kernel void test(read_only image2d_t in, write_only image2d_t out) {
        const sampler_t nearest = CLK_FILTER_NEAREST;
        write_imagei(out, (int2)(0), -as_int4(read_imageui(in, (int2)(0)) + read_imageui(in, nearest, (int2)(0)))); }"""
    ir = compile_cl(source)
    text = disassemble(opencl.translate(ir, marks_texel_signs=True).binary)
    assert re.findall(r"\S*Extend", text) == ["ZeroExtend", "Lod|ZeroExtend", "SignExtend"]
    assert "Extend" not in opencl.translate(ir, marks_texel_signs=True, spirv_max_version="1.3").assembly()
    images = [Image(np.full((1, 1, 4), 200, np.uint8)), Image(np.zeros((1, 1, 4), np.int16))]
    assert opencl.run(ir, "test", images, marks_texel_signs=True)[1].tolist() == [[[-400] * 4]]


def test_optnone_keeps_a_required_sub_group_size(opencl):
    source = """__attribute__((intel_reqd_sub_group_size(8)))
    kernel void test(global int *out) { out[get_global_id(0)] = get_max_sub_group_size(); }"""
    ir = compile_cl(source, 22, "O0", "CL2.0")
    assert "OptNone" not in opencl.translate(ir).assembly()
    program = opencl.build(ir, spirv_ext="+SPV_INTEL_optnone")
    assert "DontInline|OptNone" in disassemble(program.code)
    program.build_options += " -cl-opt-disable"
    assert set(program.run("test", [np.zeros(16, np.int32)], 16, 16)[0]) == {8}


POINTERS = f"""{TRIPLE}%pair = type {{ i64, i64, i64 }}
@table = internal addrspace(1) constant [2 x ptr addrspace(4)] [
  ptr addrspace(4) addrspacecast (ptr @first to ptr addrspace(4)),
  ptr addrspace(4) addrspacecast (ptr @last to ptr addrspace(4))]
declare i64 @_Z13get_global_idj(i32)
define internal spir_func i64 @first(ptr byval(%pair) %p, i8 signext %n) {{
  %x = load i64, ptr %p
  store i64 0, ptr %p
  %wide = sext i8 %n to i64
  %r = add i64 %x, %wide
  ret i64 %r
}}
define internal spir_func i64 @last(ptr byval(%pair) %p, i8 signext %n) {{
  %at = getelementptr i64, ptr %p, i64 2
  %x = load i64, ptr %at
  ret i64 %x
}}
define internal spir_func i64 @twice(i64 %x) {{ %r = shl i64 %x, 1 ret i64 %r }}
define internal spir_func i64 @same(i64 %x) {{ ret i64 %x }}
define spir_kernel void @test({GLOBAL} %out) {{
  %i = call i64 @_Z13get_global_idj(i32 0)
  %p = alloca %pair
  store %pair {{ i64 10, i64 20, i64 30 }}, ptr %p
  %odd = and i64 %i, 1
  %slot = getelementptr ptr addrspace(4), {GLOBAL} @table, i64 %odd
  %generic = load ptr addrspace(4), {GLOBAL} %slot
  %f = addrspacecast ptr addrspace(4) %generic to ptr
  %x = call spir_func i64 %f(ptr byval(%pair) %p, i8 signext -1)
  %kept = load i64, ptr %p
  %sum = add i64 %x, %kept
  %low = icmp ult i64 %i, 2
  %g = select i1 %low, ptr @same, ptr @twice
  %y = call spir_func i64 %g(i64 %sum)
  %at = getelementptr i64, {GLOBAL} %out, i64 %i
  store i64 %y, {GLOBAL} %at
  ret void
}}"""


@pytest.mark.parametrize("code_section", [False, True])
def test_function_pointers(opencl, code_section):
    result = opencl.translate(POINTERS, spirv_ext="+SPV_INTEL_function_pointers", code_section_pointers=code_section)
    assert result.assembly().count("OpFunctionPointerCallINTEL") == 2
    assert ("CodeSectionINTEL" in result.assembly()) == code_section
    if opencl.driver_name == "pocl":
        pytest.xfail("PoCL has no function pointers")
    program = opencl.load(result.binary)
    # Intel's vectoriser crashes on an indirect call that passes a private address, whoever translated it.
    program.build_options = "-cl-opt-disable"
    assert list(program.run("test", [np.zeros(4, np.int64)], 4)[0]) == [19, 40, 38, 80]


def squares(length):
    """Fills an array of that length twice, and gives its last element."""
    return f"""{TRIPLE}declare i32 @_Z20__spirv_SpecConstantii(i32, i32)
    define spir_kernel void @test({GLOBAL} %out, i32 %given) {{
      %special = call i32 @_Z20__spirv_SpecConstantii(i32 20, i32 4)
      br label %round
    round:
      %turn = phi i32 [0, %0], [1, %filled]
      %stack = call ptr @llvm.stacksave()
      %count = zext i32 {length} to i64
      %array = alloca i32, i64 %count
      br label %fill
    fill:
      %i = phi i32 [0, %round], [%next, %fill]
      %at = getelementptr i32, ptr %array, i32 %i
      %square = mul i32 %i, %i
      store volatile i32 %square, ptr %at
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, {length}
      br i1 %more, label %fill, label %filled
    filled:
      %last = load volatile i32, ptr %at
      store i32 %last, {GLOBAL} %out
      call void @llvm.stackrestore(ptr %stack)
      %again = icmp eq i32 %turn, 0
      br i1 %again, label %round, label %end
    end:
      ret void
    }}"""


def test_an_array_sized_by_a_specialisation_constant(device):
    program, arguments = device.build(squares("%special")), [np.zeros(1, np.int32), np.int32(0)]
    assert program.run("test", arguments)[0][0] == 9
    if not device.is_vulkan:
        assert re.search(r"(%\w+) = OpSpecConstant (?s:.*)OpTypeArray %uint \1\b", disassemble(program.code))


def test_an_array_sized_at_run_time(opencl):
    ir, extension = squares("%given"), "SPV_INTEL_variable_length_array"
    refused_without(ir, extension)
    with pytest.raises(llspv.TranslationError, match="known only at run time"):
        llspv.translate(ir, target_env="vulkan1.3", spirv_ext="+all")
    result = opencl.translate(ir, spirv_ext=f"+{extension}")
    assert "OpRestoreMemoryINTEL" in result.assembly()
    if opencl.driver_name == "pocl":
        pytest.xfail("PoCL has no arrays of run-time size")
    assert opencl.load(result.binary).run("test", [np.zeros(1, np.int32), np.int32(100)])[0][0] == 99 * 99


def test_fmuladd_is_split_on_request(opencl):
    ir = compile_cl("kernel void test(global float *p) { p[0] = p[0] * p[1] + p[2]; }")
    text = opencl.translate(ir, splits_fmuladd=True).assembly()
    assert "OpFMul" in text and "mad" not in text and "ContractionOff" not in text
    assert opencl.run(ir, "test", [np.float32([2, 3, 4])], splits_fmuladd=True)[0][0] == 10


def test_a_stated_accuracy_is_passed_on_or_refused(opencl):
    ir = f"""{TRIPLE}declare void @llvm.fpbuiltin.sincos.f32(float, ptr, ptr)
    declare float @llvm.fpbuiltin.exp2.f32(float)
    define spir_kernel void @test({GLOBAL} %out, float %x) {{
      %sine = alloca float
      %cosine = alloca float
      call void @llvm.fpbuiltin.sincos.f32(float %x, ptr %sine, ptr %cosine) "fpbuiltin-max-error"="4.0"
      %one = load float, ptr %cosine
      %two = call float @llvm.fpbuiltin.exp2.f32(float %one) "fpbuiltin-max-error"="3.0"
      store float %two, {GLOBAL} %out
      ret void
    }}"""
    assert opencl.run(ir, "test", [np.zeros(1, np.float32), np.float32(0)])[0][0] == pytest.approx(2)
    tight = ir.replace('"3.0"', '"0.5"')
    refused_without(tight, "SPV_INTEL_fp_max_error")
    text = disassemble(opencl.translate(tight, spirv_ext="+SPV_INTEL_fp_max_error").binary)
    assert re.findall(r"FPMaxErrorDecorationINTEL (\S+)", text) == ["4", "4", "0.5"]
