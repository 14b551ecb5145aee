"""Debug records that only optimised IR has."""

import pytest
from readings import back_to_llvm
from stepping import Debugger
from support import compile_cl, validate

import llspv

MODULE = """target triple = "spir64"
define spir_kernel void @k(ptr addrspace(1) %o) !dbg !3 {{
  %x = load volatile i32, ptr addrspace(1) %o, !dbg !8
  %odd = trunc i32 %x to i5
  %slot = alloca i32, !DIAssignID !12
    #dbg_value(i32 1, !6, !DIExpression(), !8)
  store volatile i32 0, ptr addrspace(1) %o, !dbg !8
    {record}
  store volatile i32 %x, ptr addrspace(1) %o, !dbg !8
  %later = add i32 %x, 1
  ret void, !dbg !8
}}
@unused = internal addrspace(1) global double 0.0
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.cl", directory: ".")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{{null}})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "v", scope: !3, file: !1, line: 2, type: !5)
!7 = !DILocalVariable(name: "pair", scope: !3, file: !1, line: 2, type: !9)
!8 = !DILocation(line: 2, column: 1, scope: !3)
!9 = !DICompositeType(tag: DW_TAG_array_type, baseType: !5, size: 64, elements: !{{!DISubrange(count: 2)}})
!12 = distinct !DIAssignID()
"""
IN_SPACE = "DW_OP_lit0, DW_OP_swap, DW_OP_xderef"
SUM = "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value"


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.3"])
@pytest.mark.parametrize(
    ("record", "known"),
    [
        ("#dbg_value(i32 %x, !6, !DIExpression(), !8)", {("v", 0): 77}),
        (f"#dbg_value(i32 %x, !6, !DIExpression({IN_SPACE}, DW_OP_stack_value), !8)", {("v", 0): 77}),
        ("#dbg_value(i32 %x, !7, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !8)", {("v", 0): 1, ("pair", 1): 77}),
        ("#dbg_value(i32 poison, !6, !DIExpression(), !8)", {}),
        ("#dbg_value(i5 %odd, !6, !DIExpression(), !8)", {}),
        ("#dbg_value(i32 %later, !6, !DIExpression(), !8)", {}),
        ("#dbg_value(ptr addrspace(1) @unused, !6, !DIExpression(), !8)", {}),
        ("#dbg_value(i32 %x, !6, !DIExpression(DW_OP_not, DW_OP_stack_value), !8)", {}),
        (f"#dbg_value(!DIArgList(i32 %x, i32 %x), !6, !DIExpression({SUM}), !8)", {}),
        ("#dbg_assign(i32 %x, !6, !DIExpression(), !12, ptr %slot, !DIExpression(), !8)", {}),
    ],
)
def test_a_record_gives_its_value_or_ends_the_old_one(record, known, target_env):
    ir = MODULE.format(record=record)
    result = llspv.translate(ir, target_env=target_env, debug=True, exports="none")
    validate(result)
    assert Debugger(result.binary, 77).stops[-1] == (2, known)


def test_two_functions_from_one_subprogram_each_have_their_own():
    source = """kernel void inner(global int *o) { int x = o[1]; { int y = x * 2; o[0] = y; } }
kernel void outer(global int *o) { inner(o); }"""
    result = llspv.translate(compile_cl(source, level="O0", flags=("-g",)), debug=True)
    validate(result)
    ir = back_to_llvm(result.binary)
    assert ir.count('distinct !DISubprogram(name: "inner"') == 2 and "#dbg_value" in ir
