"""Every construct of LLVM's language is translated or refused by name."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import disassemble, validate

import llspv


def kernel(body, top="", arguments="ptr addrspace(1) %out", tail=""):
    return f'target triple = "spir64"\n{top}\ndefine spir_kernel void @k({arguments}) {tail} {{\n{body}\n}}\n'


def stores(type):
    return kernel(f"store {type} %x, ptr addrspace(1) %out\nret void", arguments=f"ptr addrspace(1) %out, {type} %x")


PERSONALITY = "declare i32 @personality(...)\ndeclare void @f()"
REFUSED = {
    'inline assembly "mov %0, @x # !1 %"': kernel('call void asm sideeffect "mov %0, @x # !1 %", ""()\nret void'),
    "module-level inline assembly": kernel("ret void", 'module asm "nop"'),
    "'callbr'": kernel('callbr void asm "", "!i"() to label %a [label %b]\na: ret void\nb: ret void'),
    "'indirectbr'": kernel("indirectbr ptr %p, [label %a]\na: ret void", arguments="ptr %p"),
    "computed goto is not supported, and 'blockaddress'": kernel(
        "store ptr blockaddress(@k, %a), ptr addrspace(1) %out\nbr label %a\na: ret void"
    ),
    "'invoke'": kernel(
        "invoke void @f() to label %a unwind label %b\na: ret void\nb: %l = landingpad i32 cleanup\nresume i32 %l",
        PERSONALITY,
        tail="personality ptr @personality",
    ),
    "function pointer": kernel("%f = load ptr, ptr addrspace(1) %out\ncall void %f()\nret void"),
    "variadic functions": kernel("call void (...) @v(i32 1)\nret void", "define void @v(...) { ret void }"),
    "'v' is called but not defined": kernel("call void (...) @v(i32 1)\nret void", "declare void @v(...)"),
    "'va_arg'": kernel("%v = va_arg ptr %p, i32\nret void", arguments="ptr %p"),
    "operand bundle 'deopt'": kernel('call void @f() [ "deopt"(i32 1) ]\nret void', "declare void @f()"),
    "other types than it is declared": kernel("call void @f(i32 1)\nret void", "declare void @f(float)"),
    "scalable vectors": stores("<vscale x 4 x i32>"),
    "'fp128'": stores("fp128"),
    "'x86_fp80'": stores("x86_fp80"),
    "'ppc_fp128'": stores("ppc_fp128"),
    "'i8388608' is wider": stores("i8388608"),
    "100000 lanes": stores("<100000 x i8>"),
    "'aarch64.svcount'": kernel("ret void", arguments='target("aarch64.svcount") %x'),
    "'spirv.NoSuchThing'": kernel("ret void", arguments='target("spirv.NoSuchThing") %x'),
    "address space 77": kernel("ret void", arguments="ptr addrspace(77) %x"),
    "outside the private address space": kernel(
        "%a = alloca i32, addrspace(1)\nstore volatile i32 1, ptr addrspace(1) %a\nret void"
    ),
    "'ifunc'": kernel("call void @i()\nret void", "@i = ifunc void (), ptr @r\ndefine ptr @r() { ret ptr null }"),
    "llvm.coro.id": kernel("%t = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)\nret void"),
    "llvm.nvvm.read.ptx.sreg.tid.x": kernel("%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\nret void"),
    "'x86_64-unknown-linux-gnu'": 'target triple = "x86_64-unknown-linux-gnu"',
    "data layout has 'E'": 'target datalayout = "E"',
    "data layout has 'i64:32'": 'target datalayout = "e-i64:32"',
    "'xor' of an address": "@a = addrspace(1) global i64 xor (i64 ptrtoint (ptr addrspace(1) @a to i64), i64 1)",
    "in 'a': a global variable's initialiser leads back": "@a = addrspace(1) global ptr addrspace(1) @a",
    "must be UTF-8": r'define spir_kernel void @"caf\E9"() { ret void }',
    "nests more than": stores("[1 x " * 200 + "i8" + "]" * 200),
    "outlive an iteration": kernel(
        """entry: br label %loop
        loop: %last = phi ptr [ null, %entry ], [ %slot, %loop ]
        %slot = alloca ptr
        store ptr %last, ptr %slot
        br label %loop"""
    ),
}


@pytest.mark.parametrize("construct", REFUSED)
def test_refused_by_name(construct):
    with pytest.raises(llspv.TranslationError) as caught:
        llspv.translate(REFUSED[construct], name="in.ll")
    (diagnostic,) = caught.value.diagnostics
    assert construct in diagnostic.message
    assert diagnostic.file == "in.ll"
    assert diagnostic.notes


def test_refusal_quotes_function_and_instruction():
    with pytest.raises(llspv.TranslationError) as caught:
        llspv.translate(REFUSED["'va_arg'"], name="in.ll")
    assert str(caught.value).splitlines() == [
        "in.ll: error: in kernel 'k': 'va_arg': variadic functions are not supported",
        "  note: at: %v = va_arg ptr %p, i32",
        "  note: pass a fixed list of arguments",
    ]


def test_an_indirect_call_shaped_like_a_direct_one_is_refused():
    llspv.translate(kernel("call void @f()\nret void", "declare void @f()"))
    with pytest.raises(llspv.TranslationError, match="function pointer"):
        llspv.translate(REFUSED["function pointer"])


def test_what_nothing_reaches_is_not_read():
    unused = "declare fp128 @wide(fp128)\ndefine internal void @dead() {\ncall void @dead()\nret void }"
    assert "dead" not in disassemble(llspv.translate(kernel("ret void", unused)).binary)


AWKWARD_NAMES = r"""
target triple = "spir64"
%"struct a = type { @b }" = type { i32, <{ i8, i32 }> }
%0 = type { i32, i32 }
$"co}m" = comdat any
@"te\22xt, align 64 !dbg !0" = internal addrspace(2) constant [24 x i8] c"\0A}\0Adefine @k(%x) ; \\ !1\00", section "a"
@0 = private addrspace(2) constant %0 { i32 11, i32 13 }
@"caf\E9" = internal addrspace(2) constant %"struct a = type { @b }" { i32 5, <{ i8, i32 }> <{ i8 1, i32 7 }> }
@alias = internal alias i32, getelementptr (i8, ptr addrspace(2) @0, i64 4)

define linkonce_odr i32 @"f(x) #1 call spir_kernel "(ptr addrspace(2) %"p, i32 %q", i32) "a) #9"="{" comdat($"co}m") {
  %"[" = load i32, ptr addrspace(2) %"p, i32 %q", align 1
  %2 = add i32 %"[", %0
  ret i32 %2
}

define spir_kernel void @"k-1.$"(ptr addrspace(1) %-out) {
"entry: ; preds":
  br label %"]"
later:
  store i32 %"\FF\0A", ptr addrspace(1) %-out
  %b = load i8, ptr addrspace(2) getelementptr (i8, ptr addrspace(2) @"te\22xt, align 64 !dbg !0", i64 19)
  %wide = zext i8 %b to i32
  %second = getelementptr i32, ptr addrspace(1) %-out, i64 1
  store i32 %wide, ptr addrspace(1) %second
  ret void
"]":
  %base = load i32, ptr addrspace(2) @alias
  %p = getelementptr %"struct a = type { @b }", ptr addrspace(2) @"caf\E9", i64 0, i32 1, i32 1
  %"\FF\0A" = call i32 @"f(x) #1 call spir_kernel "(ptr addrspace(2) %p, i32 %base)
  switch i32 %base, label %"]]" [ i32 13, label %later  i32 14, label %"]]" ]
"]]":
  ret void
}
"""


def test_names_and_strings_that_look_like_code(device):
    assert_array_equal(device.run(AWKWARD_NAMES, "k-1.$", [np.zeros(2, np.int32)])[0], [20, ord("\\")])


FLOAT_BITS = {
    "float": ("i32", {"0x7FF0000020000000": 0x7F800001, "0xFFF8000000000000": 0xFFC00000, "-0.0": 0x80000000}),
    "double": ("i64", {"0x7FF0000000000001": 0x7FF0000000000001, "1.5": 0x3FF8000000000000, "0x1": 1}),
    "half": ("i16", {"0xH7C01": 0x7C01, "1.0": 0x3C00}),
}


@pytest.mark.parametrize("type", FLOAT_BITS)
def test_float_literals_keep_their_bits(opencl, type):
    integer, literals = FLOAT_BITS[type]
    table = f"[{len(literals)} x {type}]"
    top = f"@t = internal addrspace(2) constant {table} [{', '.join(f'{type} {text}' for text in literals)}]"
    size = len(literals) * int(integer[1:]) // 8
    body = f"call void @llvm.memcpy(ptr addrspace(1) %out, ptr addrspace(2) @t, i64 {size}, i1 false)\nret void"
    out = opencl.run(kernel(body, top), "k", [np.zeros(len(literals), f"uint{integer[1:]}")])[0]
    assert list(out) == list(literals.values())


def test_ir_with_no_triple_is_spir64():
    result = llspv.translate("define spir_kernel void @k() { ret void }")
    validate(result)
    assert "Physical64" in disassemble(result.binary)


def test_a_shape_seen_in_one_module_does_not_bind_the_next(opencl):
    def module(struct):
        body = "%p = getelementptr %S, ptr addrspace(1) %out, i64 1\nstore i32 1, ptr addrspace(1) %p\nret void"
        return kernel(body, f"%S = type {struct}")

    for struct, index in (("{ i32 }", 1), ("{ i32, i32, i32 }", 3)):
        assert opencl.run(module(struct), "k", [np.zeros(4, np.int32)])[0].argmax() == index


def test_a_parameter_seen_in_one_module_does_not_bind_the_next():
    for struct, size in (("{ i32 }", 4), ("{ i32, { i32, i32 } }", 12)):
        ir = kernel("ret void", f"%S = type {struct}", "ptr byval(%S) %s, { i8, <{ i8, i8 }> } %pair, i32 %last")
        arguments = llspv.translate(ir, target_env="vulkan1.3").layout["kernels"][0]["args"]
        assert [(each["name"], each["size"]) for each in arguments] == [("s", size), ("pair", 3), ("last", 4)]


def test_numbered_values_beside_named_ones_and_blocks(opencl):
    steps = [f"br label %{2 * n}\n{2 * n}:\n%{2 * n + 1} = add i32 %{2 * n - 1}, %step" for n in range(1, 1200)]
    start = "%step = add i32 1, 2\n%1 = load i32, ptr addrspace(1) %out"
    body = "\n".join([start, *steps, "store i32 %2399, ptr addrspace(1) %out\nret void"])
    assert opencl.run(kernel(body), "k", [np.array([5], np.int32)])[0][0] == 5 + 3 * 1199
