"""Atomic instructions: each operation's value, contention on narrow values, scopes and orders."""

import operator
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sheet import HEADER, Sheet, shape, signed

import llspv

GLOBAL = "ptr addrspace(1)"


def integer_operations(width):
    return {
        "xchg": lambda old, x: x,
        "add": operator.add,
        "sub": operator.sub,
        "and": operator.and_,
        "nand": lambda old, x: ~(old & x),
        "or": operator.or_,
        "xor": operator.xor,
        "max": lambda old, x: max(signed(old, width), signed(x, width)),
        "min": lambda old, x: min(signed(old, width), signed(x, width)),
        "umax": max,
        "umin": min,
        "uinc_wrap": lambda old, x: 0 if old >= x else old + 1,
        "udec_wrap": lambda old, x: x if old == 0 or old > x else old - 1,
        "usub_cond": lambda old, x: old - x if old >= x else old,
        "usub_sat": lambda old, x: max(old - x, 0),
    }


def unless_zeros(function):
    return lambda old, x: function(old, x) if old or x else None


FLOAT_OPERATIONS = {
    "xchg": lambda old, x: x,
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmax": unless_zeros(np.fmax),
    "fmin": unless_zeros(np.fmin),
    "fmaximum": unless_zeros(np.maximum),
    "fminimum": unless_zeros(np.minimum),
}


def add_update(sheet, type, instruction, reference, arguments=1):
    """`instruction` changes lane 1 at %p, between two neighbours, and defines %old. Lane 3 reports that."""
    four = f"<4 x {type}>"
    body = f"""%p = getelementptr {type}, {GLOBAL} %at0, i64 1
    {instruction}
    %now = load volatile {four}, {GLOBAL} %at0, align 8
    %r = insertelement {four} %now, {type} %old, i32 3"""
    sheet.add(four, [four] + [type] * arguments, body, lambda v, *xs: [v[0], reference(v[1], *xs), v[2], v[1]])


def test_every_operation(api):
    sheet = Sheet()
    for type in ("i8", "i32", "i64", "half", "float", "double"):
        width = shape(type)[1]
        align = f"align {width // 8}"
        for name, reference in (integer_operations(width) if type[0] == "i" else FLOAT_OPERATIONS).items():
            add_update(sheet, type, f"%old = atomicrmw {name} {GLOBAL} %p, {type} %b monotonic", reference)
        access = f"%old = load atomic {type}, {GLOBAL} %p acquire, {align}\n"
        access += f"store atomic {type} %b, {GLOBAL} %p release, {align}"
        add_update(sheet, type, access, lambda old, x: x)
        if type[0] == "i":
            exchange = f"""%pair = cmpxchg {GLOBAL} %p, {type} %b, {type} %c release acquire
            %seen = extractvalue {{{type}, i1}} %pair, 0
            %won = extractvalue {{{type}, i1}} %pair, 1
            %old = select i1 %won, {type} %b, {type} %seen"""
            add_update(sheet, type, exchange, lambda old, expected, new: new if old == expected else old, 2)
    private = """%p = alloca i16
    store atomic i16 %a, ptr %p seq_cst, align 2
    %x = atomicrmw add ptr %p, i16 %b seq_cst
    %y = cmpxchg ptr %p, i16 0, i16 9 seq_cst seq_cst
    %r = load atomic i16, ptr %p seq_cst, align 2"""
    sheet.add("i16", ["i16", "i16"], private, lambda x, y: (x + y) % 65536 or 9)
    sheet.verify(api)


def kernel(body):
    return f"{HEADER}define spir_kernel void @test({GLOBAL} %p, {GLOBAL} %q) {{\n{body}\nret void\n}}"


CONTENDED = kernel(f"""
%id = call spir_func i64 @_Z13get_global_idj(i32 0)
%which = urem i64 %id, 7
%byte = getelementptr i8, {GLOBAL} %p, i64 %which
%a = atomicrmw add {GLOBAL} %byte, i8 1 seq_cst
%b = atomicrmw fsub {GLOBAL} %q, float 0.5 monotonic""")


def test_no_update_is_lost_under_contention(device):
    run = device.run(CONTENDED, "test", [np.zeros(8, np.uint8), np.zeros(1, np.float32)], 7 * 304, 8)
    assert_array_equal(run[0], [304 % 256] * 7 + [0])
    assert run[1][0] == -7 * 152


def test_pointers_are_exchanged(opencl):
    ir = kernel(f"""
    %first = atomicrmw xchg {GLOBAL} %p, {GLOBAL} %q monotonic
    %pair = cmpxchg {GLOBAL} %p, {GLOBAL} %q, {GLOBAL} null monotonic monotonic
    %back = extractvalue {{{GLOBAL}, i1}} %pair, 0
    store i32 5, {GLOBAL} %back""")
    run = opencl.run(ir, "test", [np.ones(1, np.uint64), np.zeros(1, np.int32)])
    assert (run[0][0], run[1][0]) == (0, 5)


@pytest.mark.parametrize(
    ("operation", "op", "extensions"),
    [
        ("fadd ptr addrspace(1) %p, float", "OpAtomicFAddEXT", "+SPV_EXT_shader_atomic_float_add"),
        ("fsub ptr addrspace(1) %p, half", "OpAtomicFAddEXT", "+all"),
        ("fmin ptr addrspace(1) %p, double", "OpAtomicFMinEXT", "+SPV_EXT_shader_atomic_float_min_max"),
    ],
)
def test_float_extensions_are_used_only_if_allowed(opencl, operation, op, extensions):
    ir = kernel(f"%old = atomicrmw {operation} 1.0 monotonic")
    allowed, plain = opencl.translate(ir, spirv_ext=extensions).assembly(), opencl.translate(ir).assembly()
    assert op in allowed and "OpAtomicCompareExchange" not in allowed
    assert "OpExtension" not in plain and "OpAtomicCompareExchange" in plain


def constant_operands(assembly, op):
    """For each `op`, the values of its operands that are constants."""
    values = dict(re.findall(r"(%\w+) = OpConstant %\w+ (\d+)", assembly))
    lines = re.findall(rf"{op} (.*)", assembly)
    return [[int(values[word]) for word in line.split() if word in values] for line in lines]


def test_scopes_and_orders(opencl):
    ir = kernel(f"""
    %a = atomicrmw add {GLOBAL} %p, i32 9 syncscope("workgroup") release
    %b = cmpxchg {GLOBAL} %p, i32 7, i32 8 syncscope("device") monotonic acquire""")
    assembly = opencl.translate(ir).assembly()
    assert constant_operands(assembly, "OpAtomicIAdd") == [[2, 0x304, 9]]
    assert constant_operands(assembly, "OpAtomicCompareExchange") == [[1, 0x302, 0x302, 8, 7]]
    old = opencl.translate(ir, target_env="opencl1.2").assembly()
    assert constant_operands(old, "OpAtomicIAdd") == [[1, 0, 9]]
    assert constant_operands(old, "OpMemoryBarrier") == [[2, 0x310]] * 4


def test_128_bits_are_refused():
    with pytest.raises(llspv.TranslationError, match="atomic operation on i128 is wider than 64 bits"):
        llspv.translate(kernel(f"%a = atomicrmw add {GLOBAL} %p, i128 1 monotonic"))
