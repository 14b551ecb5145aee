"""Each operation alone in a function, where nothing else can be what sets off the pass that it needs."""

import numpy as np
import pytest
from sheet import HEADER, Sheet, lanewise, like, shape

from llspv.legalize import floats

INTEGERS = ("i1", "i8", "i32", "i33", "i128", "<3 x i1>", "<5 x i16>", "<8 x i64>")
FLOATS = ("half", "float", "<5 x float>", "<8 x double>")
INTEGER_OPS = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor"
INTRINSICS = {
    "": "ctpop bitreverse",
    ", i1 false": "abs ctlz cttz",
    ", T %b": "smin umax sadd.sat usub.sat sshl.sat",
    ", T %b, T %b": "fshl fshr",
}
TWO_FLOATS = ("atan2", "pow", "copysign", "maxnum", "minnum", "minimum", "maximumnum")


def on_any(type):
    yield type, type, "freeze T %a"
    yield type, type, "select i1 %c, T %a, T %b"
    if shape(type)[2]:
        yield type, shape(type)[0], "extractelement T %a, i1 %c"
        yield type, like("<2 x i1>", shape(type)[0]), "shufflevector T %a, T %b, <2 x i32> <i32 4, i32 0>"


def on_integers():
    for type in INTEGERS:
        yield from on_any(type)
        for op in INTEGER_OPS.split():
            yield type, type, f"{op} T %a, %b"
        yield type, like(type, "i1"), "icmp slt T %a, %b"
        for op, lane in (("sitofp", "float"), ("uitofp", "float"), ("sext", "i130"), ("zext", "i130")):
            yield type, like(type, lane), f"{op} T %a to R"
        for rest, names in INTRINSICS.items() if shape(type)[1] in (8, 33) else ():
            for name in names.split():
                yield type, type, f"call T @llvm.{name}(T %a{rest})"


def on_floats():
    for type in (*FLOATS, "bfloat"):
        lanes = type.replace("bfloat", "half")
        yield from on_any(type) if type in FLOATS else ()
        yield type, type, "fneg T %a"
        for op in ("fadd", "fsub", "fmul", "fdiv", "frem"):
            yield type, type, f"{op} T %a, %b"
        for predicate in ("olt", "uno", "true"):
            yield type, like(lanes, "i1"), f"fcmp {predicate} T %a, %b"
        for op, lane in (("fptosi", "i1"), ("fptoui", "i33"), ("fptosi", "i8")):
            yield type, like(lanes, lane), f"{op} T %a to R"
    for name in [op.removeprefix("llvm.") for op in floats.RENAMES if op != "frem"] + ["minimum", "maximumnum"]:
        count = 3 if name.startswith("fm") else 2 if name in TWO_FLOATS else 1
        yield "float", "float", f"call T @llvm.{name}({', '.join(['T %a'] * count)})"


@pytest.mark.parametrize("operations", [on_integers, on_floats])
def test_each_operation_translates_alone(api, operations):
    functions, calls = [], []
    for number, (type, result, text) in enumerate(operations()):
        body = text.replace("T", type).replace("R", result)
        functions.append(
            f"define {result} @f{number}({type} %a, {type} %b, i1 %c) noinline {{ %r = {body} ret {result} %r }}"
        )
        calls.append(f"""define spir_kernel void @k{number}(ptr addrspace(1) %p) {{
          %x = load {type}, ptr addrspace(1) %p
          %r = call {result} @f{number}({type} %x, {type} %x, i1 true)
          store {result} %r, ptr addrspace(1) %p
          ret void }}""")
    result = api.translate("\n".join([HEADER, *functions, *calls]))
    assert len(result.layout["kernels"]) == len(functions) > 100 and not result.warnings


def test_a_lone_frem(api):
    ir = f"""{HEADER}define spir_kernel void @test(ptr addrspace(1) %p, float %a) {{
      %r = frem float %a, 2.0
      store float %r, ptr addrspace(1) %p
      ret void }}"""
    assert api.run(ir, "test", [np.zeros(1, np.float32), np.float32(-7.5)])[0][0] == -1.5


def test_vectors_of_one_lane(api):
    sheet = Sheet()
    pair = "{ <1 x i64>, <1 x i1> }"
    product = f"%p = call {pair} @llvm.umul.with.overflow(<1 x i64> %a, <1 x i64> %b)\n%r = extractvalue {pair} %p, 1"
    sheet.add("<1 x i1>", ["<1 x i64>"] * 2, product, lanewise(lambda x, y: x * y >> 64 != 0))
    sheet.call("<1 x double>", "round", ["<1 x double>"], lanewise(lambda x: np.trunc(x + np.copysign(0.5, x))))
    sheet.verify(api)
