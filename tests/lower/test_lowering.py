"""Decls, interfaces, versions, linkage and the format's limits."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import compile_cl, disassemble, validate

import llspv

TWO_KERNELS = """
constant int FIRST[2] = {1, 2};
constant int SECOND[2] = {3, 4};
__attribute__((noinline)) static int deep(void) { return SECOND[get_local_id(0)]; }
__attribute__((noinline)) static int shallow(void) { return deep() + 1; }
kernel void a(global int *p) { *p = FIRST[get_global_id(0)]; }
kernel void b(global int *p) { *p = shallow(); }
"""


def listing(ir, **options):
    result = llspv.translate(ir, **options)
    validate(result)
    return disassemble(result.binary)


def interfaces(text):
    return {name: set(rest.split()) for name, rest in re.findall(r'OpEntryPoint \w+ %\w+ "(\w+)"(.*)', text)}


def test_interfaces_hold_only_inputs_before_1_4():
    text = listing(compile_cl(TWO_KERNELS))
    assert interfaces(text) == {"a": {"%gl_GlobalInvocationID"}, "b": {"%gl_LocalInvocationID"}}


def test_interfaces_hold_every_reached_global_from_1_4():
    needs_1_4 = """
    declare i1 @_Z16__spirv_PtrEqualPU3AS1iS0_(ptr addrspace(1), ptr addrspace(1))
    define i1 @same(ptr addrspace(1) %p) {
      %same = call i1 @_Z16__spirv_PtrEqualPU3AS1iS0_(ptr addrspace(1) %p, ptr addrspace(1) %p)
      ret i1 %same
    }"""
    ir = compile_cl(TWO_KERNELS) + needs_1_4
    assert interfaces(listing(ir)) == {
        "a": {"%gl_GlobalInvocationID", "%FIRST"},
        "b": {"%gl_LocalInvocationID", "%SECOND"},
    }
    with pytest.raises(llspv.TranslationError, match=r"needs SPIR-V 1\.4(.|\n)*--spirv-max-version 1\.4"):
        llspv.translate(ir, spirv_max_version="1.3")


@pytest.mark.parametrize("clang", [19, 22])
def test_entry_keeps_only_what_it_reaches(clang):
    text = listing(compile_cl(TWO_KERNELS, clang), entry="b")
    assert list(interfaces(text)) == ["b"]
    assert "SECOND" in text
    assert "FIRST" not in text
    assert "Linkage" not in text
    with pytest.raises(llspv.TranslationError, match="no entry point 'c'\n  note: choose from: a, b"):
        llspv.translate(compile_cl(TWO_KERNELS, clang), entry=["c"])


@pytest.mark.parametrize("environment", ["opencl", "opencl1.2", "opencl2.0", "opencl2.1", "opencl2.2", "opencl3.0"])
def test_a_hint_never_raises_the_version(environment):
    ir = compile_cl(
        "kernel void k(global int *p) {\n#pragma unroll 4\nfor (int i = 0; i < p[0]; i++) p[i] += i; }", level="O0"
    )
    result = llspv.translate(ir, target_env=environment)
    validate(result)
    assert result.binary[4:8] == bytes([0, 0, 1, 0])
    assert "Unroll" in disassemble(result.binary)


def test_no_wrap_decorations_are_opt_in():
    ir = compile_cl("kernel void k(global int *p) { p[0] += p[1]; }")
    assert "NoSignedWrap" not in listing(ir)
    assert "NoSignedWrap" in listing(ir, spirv_ext="+SPV_KHR_no_integer_wrap_decoration")


def test_opencl_1_2_has_no_generic_pointers():
    ir = compile_cl("int f(int *p) { return *p; }", std="CL2.0")
    with pytest.raises(llspv.TranslationError, match=r"opencl1\.2 has no generic address space"):
        llspv.translate(ir, target_env="opencl1.2")


def test_contraction_is_forbidden_where_any_callee_forbids_it():
    source = """
    __attribute__((noinline)) static float sum(float a, float b) { return a + b; }
    kernel void strict(global float *p) { p[0] = sum(p[1], p[2]); }
    kernel void fused(global float *p) { p[0] = p[1] * p[2] + p[3]; }"""
    assert re.findall(r"%(\w+) ContractionOff", listing(compile_cl(source))) == ["strict"]
    assert "ContractionOff" not in listing(compile_cl(source), fp_contract="fast")


def test_kernel_attributes_become_modes():
    source = """
    __attribute__((reqd_work_group_size(4, 2, 1), work_group_size_hint(8, 1, 1), vec_type_hint(float4)))
    kernel void k(volatile global int *restrict p, char c) { *p = c; }"""
    text = listing(compile_cl(source), kernel_arg_strings=True)
    for expected in (
        "LocalSize 4 2 1",
        "LocalSizeHint 8 1 1",
        f"VecTypeHint {0x40005}",
        "%p Volatile",
        "NoAlias",
        "Sext",
    ):
        assert expected in text
    assert 'OpString "kernel_arg_type.k.int*,char,"' in text


def test_ordinary_code_needs_no_pointer_casts():
    source = """
    typedef struct { int id; float weight[3]; } Item;
    kernel void k(global Item *items, global float4 *out) {
      global Item *item = items + get_global_id(0);
      out[get_global_id(0) + 1] = item->weight[2] + item->weight[0];
    }"""
    assert "OpBitcast" not in listing(compile_cl(source, 22), entry="k")


def test_clang_22_twins_share_one_body():
    text = listing(compile_cl("kernel void k(global int *p) { p[0] *= p[1]; }", 22))
    assert text.count("OpIMul") == 1
    assert '"__clang_ocl_kern_imp_k" Export' in text


def test_a_table_longer_than_an_instruction(device):
    count = 100_000
    values = np.arange(count, dtype=np.uint32) * 7 % 1009
    ir = f"""
    @table = internal addrspace(2) constant [{count} x i32] [{", ".join(f"i32 {value}" for value in values)}]
    define spir_kernel void @k(ptr addrspace(1) %p) {{
      %id = call spir_func i64 @_Z13get_global_idj(i32 0)
      %at = getelementptr i32, ptr addrspace(1) %p, i64 %id
      %index = load i32, ptr addrspace(1) %at
      %entry = getelementptr [{count} x i32], ptr addrspace(2) @table, i32 0, i32 %index
      %value = load i32, ptr addrspace(2) %entry
      store i32 %value, ptr addrspace(1) %at
      ret void
    }}
    declare spir_func i64 @_Z13get_global_idj(i32)"""
    indices = np.array([0, 32_767, 32_768, 65_536, count - 1], np.uint32)
    assert_array_equal(device.run(ir, "k", [indices], len(indices))[0], values[indices])


@pytest.mark.parametrize("environment", ["opencl", "vulkan1.3"])
def test_long_chains_of_calls_and_globals_need_no_recursion(environment):
    depth = 1500
    lines = [f"define internal i32 @f{n}() {{\n%r = call i32 @f{n + 1}()\nret i32 %r }}" for n in range(depth)]
    lines += [f"@g{n} = internal addrspace(2) constant ptr addrspace(2) @g{n + 1}" for n in range(depth)]
    lines += [f"define internal i32 @f{depth}() {{ ret i32 1 }}", f"@g{depth} = internal addrspace(2) constant i64 5"]
    lines.append("""define spir_kernel void @k(ptr addrspace(1) %p) {
        %r = call i32 @f0()
        %g = load ptr addrspace(2), ptr addrspace(2) @g0
        %null = icmp eq ptr addrspace(2) %g, null
        %s = select i1 %null, i32 0, i32 %r
        store i32 %s, ptr addrspace(1) %p
        ret void }""")
    assert llspv.translate("\n".join(lines), target_env=environment).assembly().count("OpFunctionEnd") == depth + 2


def test_too_many_parameters():
    arguments = ", ".join(f"i32 %a{n}" for n in range(256))
    with pytest.raises(llspv.TranslationError, match="more than SPIR-V's 255 parameters"):
        llspv.translate(f"define spir_kernel void @k({arguments}) {{ ret void }}")


def test_each_stage_can_be_dumped():
    for stage in llspv.options.STAGES:
        dumps = []
        llspv.translate(compile_cl(TWO_KERNELS), target_env="vulkan1.3", dump_after=stage, on_dump=dumps.append)
        (dump,) = dumps
        assert "@shallow" in dump
        assert ("call @_Z13get_global_idj" in dump) == (stage == "read")


@pytest.mark.parametrize("length", [1500, 70_000])
def test_a_long_kernel_name_is_kept(opencl, length):
    name = "k" * length
    assert (
        opencl.run(compile_cl(f"kernel void {name}(global int *p) {{ *p = 3; }}"), name, [np.zeros(1, np.int32)])[0]
        == 3
    )


def test_llvms_largest_alignment(device):
    """LLVM gives it to an access through null."""
    ir = """target triple = "spir64"
    define spir_kernel void @test(ptr addrspace(1) %p, i32 %never) {
      %taken = icmp ne i32 %never, 0
      br i1 %taken, label %null, label %end
    null:
      %x = load i32, ptr addrspace(1) null, align 4294967296
      call void @llvm.memcpy(ptr addrspace(1) align 4294967296 null,
                             ptr addrspace(1) align 4294967296 %p, i64 8, i1 false)
      br label %end
    end:
      %y = phi i32 [5, %0], [%x, %null]
      store i32 %y, ptr addrspace(1) %p
      ret void
    }"""
    assert device.run(ir, "test", [np.zeros(2, np.int32), np.int32(0)])[0][0] == 5


def test_an_import_beside_a_kernel_gets_a_warning():
    declarations = """inline int helper(int x) { return x; }
    global void *malloc(size_t); int __attribute__((overloadable)) sin(int, int); extern constant int table[2];"""
    body = "void k(global int *p) { *p = helper(*p) + helper(sin(1, 2)) + table[*p] + !malloc(4); }"
    warnings = [str(each) for each in llspv.translate(compile_cl(f"{declarations} kernel {body}", level="O0")).warnings]
    causes = {
        "helper": "`static inline`",
        "_Z3sinii": "none has these parameters",
        "malloc": "no heap",
        "table": "--link",
    }
    assert len(warnings) == len(causes)
    for (name, cause), warning in zip(causes.items(), warnings, strict=True):
        assert f"'{name}'" in warning and cause in warning
    assert not llspv.translate(compile_cl(declarations + body, level="O0")).warnings


@pytest.mark.parametrize(
    ("name", "declaration", "call", "cause"),
    [
        ("calloc", "ptr @calloc(i64, i64)", "ptr @calloc(i64 1, i64 4)", "no heap"),
        ("sprintf", "i32 @sprintf(ptr, ...)", "i32 (ptr, ...) @sprintf(ptr %a)", "only printf"),
        ("_setjmp", "i32 @_setjmp(ptr)", "i32 @_setjmp(ptr %a)", "return a status"),
    ],
)
def test_a_shader_names_an_undefined_function_and_its_cause(name, declaration, call, cause):
    ir = f"""declare {declaration}
    define spir_kernel void @k() {{
      %a = alloca i64
      %r = call {call}
      store volatile {call.split()[0]} %r, ptr %a
      ret void
    }}"""
    with pytest.raises(llspv.TranslationError, match=rf"(?s)'{name}' is called but not defined.*{cause}"):
        llspv.translate(ir, target_env="vulkan1.3")


def test_an_export_that_can_trap_is_not_called_a_kernel():
    source = """void missing(void); void check(int x) { if (x) __builtin_trap(); missing(); }
    kernel void k(global int *p) { check(*p); }"""
    (warning,) = llspv.translate(compile_cl(source, level="O0")).warnings
    assert "in function 'check'" in str(warning)


@pytest.mark.parametrize(
    ("environment", "clang"), [("opencl", 14), ("opencl", 22), ("vulkan1.3", 19), ("opengl4.6", 19)]
)
def test_the_layout_tells_how_each_argument_is_declared(environment, clang):
    source = """typedef struct { int a, b; } Pair;
    kernel void k(global const float4 *restrict a, constant int *b, local volatile uint *c,
                  Pair d, write_only image2d_t e) {}"""
    (kernel,) = llspv.translate(compile_cl(source, clang), target_env=environment).layout["kernels"]
    keys = ("type_name", "address_space", "access_qualifier", "type_qualifiers")
    assert [[argument[key] for key in keys] for argument in kernel["args"]] == [
        ["float4*", "global", "none", ["restrict", "const"]],
        ["int*", "constant", "none", ["const"]],
        ["uint*", "local", "none", ["volatile"]],
        ["Pair", "private", "none", []],
        ["image2d_t", "global", "write_only", []],
    ]
