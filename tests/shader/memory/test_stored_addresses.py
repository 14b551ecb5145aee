"""A variable holds only the addresses that are stored in it, whatever its neighbours hold."""

import numpy as np
import pytest
from support import Device, Local, compile_cl, disassemble

import llspv

VULKAN = Device("vulkan")


def test_a_null_pointer_beside_a_number_from_the_host(vulkan):
    source = """global long number; global char flag, *volatile global never_set;
    kernel void test(global long *io) { *(volatile global long *)&number = io[0]; io[1] = never_set != &flag; }"""
    assert vulkan.run(compile_cl(source, std="CL2.0"), "test", [np.array([77, 0])])[0].tolist() == [77, 1]


def untyped_variables(last):
    """As Rust writes them. `%words` has the host's bytes, and shares an object with five others."""
    cells = "".join(
        f"""%cell{n} = alloca [8 x i8], align 8
        store i64 {10 + n}, ptr %cell{n}
        %slot{n} = getelementptr ptr, ptr %table, i64 {n}
        store ptr %cell{n}, ptr %slot{n}
        """
        for n in range(5)
    )
    return f"""target triple = "spir64"
    define spir_kernel void @test(ptr addrspace(1) %io, i64 %i) {{
      %words = alloca [16 x i8], align 8
      %table = alloca [48 x i8], align 8
      %holder = alloca [8 x i8], align 8
      call void @llvm.memcpy.p0.p1.i64(ptr align 8 %words, ptr addrspace(1) align 8 %io, i64 16, i1 false)
      {cells}
      %slot5 = getelementptr ptr, ptr %table, i64 5
      store ptr %words, ptr %slot5
      store volatile ptr %table, ptr %holder
      %rows = load volatile ptr, ptr %holder
      %row = getelementptr ptr, ptr %rows, i64 %i
      %chosen = load ptr, ptr %row
      {last}
      store i64 %value, ptr addrspace(1) %io
      ret void
    }}"""


def test_untyped_variables_beside_a_copy_of_the_input(vulkan):
    program = vulkan.build(untyped_variables("%value = load i64, ptr %chosen"))
    found = [program.run("test", [np.array([99, 0]), np.int64(i)])[0][0] for i in range(6)]
    assert found == [10, 11, 12, 13, 14, 99]


def test_a_pointer_in_that_copy_is_the_hosts():
    with pytest.raises(llspv.TranslationError, match="the host or another kernel supplied"):
        VULKAN.translate(untyped_variables("%p = load ptr, ptr %chosen\n%value = load i64, ptr %p"))


@pytest.mark.parametrize("write", ["kept[at].number = address", "kept[at].halves[0] = address"])
def test_the_hosts_number_is_refused_beside_other_stored_addresses(write):
    source = f"""kernel void f(global int *out, ulong address, int at) {{
      global int *rows[2] = {{out, out + 1}};
      union {{ ulong number; uint halves[2]; global int *pointer; }} kept[2] = {{}};
      {write};
      *rows[at] = *kept[1].pointer;
    }}"""
    with pytest.raises(llspv.TranslationError, match="the host or another kernel supplied"):
        VULKAN.translate(compile_cl(source, level="O0"))


def test_a_packed_variable_is_aligned_as_on_a_cpu(vulkan):
    ir = """target triple = "spir64"
    @first = internal addrspace(1) global i32 1
    @packed = internal addrspace(1) global <{ i32, i32, i64 }> <{ i32 2, i32 3, i64 4 }>, align 1
    define spir_kernel void @test(ptr addrspace(1) %out) {
      store volatile i64 -1, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @packed, i64 8), align 8
      %first = load volatile i32, ptr addrspace(1) @first
      %all = load volatile <4 x i32>, ptr addrspace(1) @packed, align 1
      %found = insertelement <4 x i32> %all, i32 %first, i32 0
      store <4 x i32> %found, ptr addrspace(1) %out
      ret void
    }"""
    assert vulkan.run(ir, "test", [np.zeros(4, np.int32)])[0].tolist() == [1, 3, -1, -1]


def test_each_local_argument_has_its_own_constant(vulkan):
    body = "int i = get_local_id(0); own[i] = i; barrier(CLK_LOCAL_MEM_FENCE); out[i] = *(local int *)&own[3 - i];"
    source = "".join(
        f"kernel void k{type}(global int *out, local {type} *own) {{ {body} }}" for type in ("int", "int4")
    )
    program = vulkan.build(compile_cl(source))
    assert [kernel["args"][1]["spec_id"] for kernel in program.layout["kernels"]] == [3, 4]
    for name, size in (("kint", 16), ("kint4", 64)):
        assert program.run(name, [np.zeros(4, np.int32), Local(size)], 4, 4)[0].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize(("choices", "count"), [(300, 300), (5000, 2)])
def test_a_long_chain_of_choices_among_images(choices, count):
    images = "".join(f", %image %i{n}" for n in range(count))
    steps = "".join(f"%s{n + 1} = select i1 %c, %image %s{n}, %image %i{n % count}\n" for n in range(choices))
    ir = f"""target triple = "spir64"
    %image = type target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)
    declare i32 @_Z15get_image_width14ocl_image2d_ro(%image)
    define spir_kernel void @k(ptr addrspace(1) %out, i32 %n, %image %s0{images}) {{
      %c = icmp ne i32 %n, 0
      {steps}
      %width = call i32 @_Z15get_image_width14ocl_image2d_ro(%image %s{choices})
      store i32 %width, ptr addrspace(1) %out
      ret void
    }}"""
    assert disassemble(VULKAN.translate(ir).binary).count("OpImageQuerySizeLod") == count + 1


def test_a_table_of_addresses_as_short_integers(vulkan):
    ir = """target triple = "spir"
    @a = internal addrspace(1) global i32 5
    @b = internal addrspace(1) global i32 6
    @table = internal addrspace(1) global [2 x i32]
      [i32 ptrtoint (ptr addrspace(1) @a to i32), i32 ptrtoint (ptr addrspace(1) @b to i32)]
    define spir_kernel void @test(ptr addrspace(1) %out, i32 %i) {
      %entry = getelementptr i32, ptr addrspace(1) @table, i32 %i
      %number = load i32, ptr addrspace(1) %entry
      %p = inttoptr i32 %number to ptr addrspace(1)
      %value = load i32, ptr addrspace(1) %p
      store i32 %value, ptr addrspace(1) %out
      ret void
    }"""
    assert vulkan.run(ir, "test", [np.zeros(1, np.int32), np.int32(1)])[0].tolist() == [6]
