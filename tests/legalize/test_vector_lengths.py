"""Vectors of every length, their bitcasts, and the operations that SPIR-V defines more narrowly than LLVM."""

import operator
import random

import numpy as np
from sheet import Sheet, from_bits, lanewise, like, shape, signed, to_bits


def test_lanewise_operations(api):
    sheet = Sheet()
    for count in (1, 5, 7, 8, 16, 19, 32):
        ints, floats, shorts, bools = (f"<{count} x {lane}>" for lane in ("i32", "float", "i16", "i1"))
        sheet.add(ints, [ints, ints], f"%r = mul {ints} %a, %b", lanewise(operator.mul))
        sheet.add(floats, [shorts], f"%r = sitofp {shorts} %a to {floats}", lanewise(lambda x: signed(x, 16)))
        sheet.add(bools, [floats, floats], f"%r = fcmp olt {floats} %a, %b", lanewise(operator.lt))
        sheet.call(floats, "fabs", [floats], lanewise(abs))
        body = f"%r = select {bools} %a, {shorts} %b, {shorts} splat (i16 7)"
        sheet.add(shorts, [bools, shorts], body, lanewise(lambda chosen, x: x if chosen else 7))
        body = f"%r = select i1 %a, {shorts} %b, {shorts} zeroinitializer"
        sheet.add(shorts, ["i1", shorts], body, lambda chosen, xs: [x * chosen for x in xs])
    sheet.verify(api)


def test_lanes_and_shuffles(api):
    sheet, rng = Sheet(), random.Random(2)

    def replaced(xs, new, at):
        return [*xs[:at], new, *xs[at + 1 :]] if at < len(xs) else None

    for type in ("<1 x i32>", "<3 x i32>", "<4 x i1>", "<5 x i16>", "<8 x i64>", "<3 x i7>", "<19 x i8>"):
        lane, _, count = shape(type)
        for index in ("i1", "i5", "i64"):
            near = lambda *values, n=count: (*values[:-1], values[-1] % (n + 1))  # noqa: E731
            body = f"%r = extractelement {type} %a, {index} %b"
            sheet.add(lane, [type, index], body, lambda xs, at: xs[at] if at < len(xs) else None, near)
            sheet.add(type, [type, lane, index], f"%r = insertelement {type} %a, {lane} %b, {index} %c", replaced, near)
        for at in (count - 1, count):
            body = f"%r = insertelement {type} %a, {lane} %b, i32 {at}"
            sheet.add(type, [type, lane], body, lambda xs, new, at=at: replaced(xs, new, at))
        for length in (1, 4, 6, 16):
            mask = [rng.randrange(-1, 2 * count) for _ in range(length)]
            spelled = ", ".join(f"i32 {at if at >= 0 else 'poison'}" for at in mask)
            body = f"%r = shufflevector {type} %a, {type} %b, <{length} x i32> <{spelled}>"
            sheet.add(f"<{length} x {lane}>", [type, type], body, lambda x, y, m=mask: [[*x, *y, None][at] for at in m])
    sheet.verify(api)


BUILT = """
%x = insertelement <4 x i32> <i32 poison, i32 6, i32 7, i32 8>, i32 %a, i64 0
%y = insertelement <4 x i32> %x, i32 %b, i64 2
%z = insertelement <4 x i32> %y, i32 %b, i64 0
%s = shufflevector <4 x i32> %x, <4 x i32> poison, <4 x i32> zeroinitializer
%sum = add <4 x i32> %y, %z
%r = mul <4 x i32> %sum, %s"""


def test_vectors_are_built_in_one_step(api):
    sheet = Sheet()
    sheet.add("<4 x i32>", ["i32", "i32"], BUILT, lambda x, y: [(x + y) * x, 12 * x, 2 * y * x, 16 * x])
    sheet.verify(api)
    assembly = api.translate(sheet.ir()).assembly()
    assert "OpCompositeInsert" not in assembly and "OpVectorShuffle" not in assembly


def test_bitcasts(api):
    sheet = Sheet()
    for types in (
        ("i1", "<1 x i1>"),
        ("i4", "<4 x i1>", "<2 x i2>"),
        ("half", "<16 x i1>", "<2 x i8>"),
        ("i24", "<3 x i8>", "<8 x i3>"),
        ("i64", "<8 x i8>", "<64 x i1>", "<1 x i64>", "<2 x i32>"),
        ("i96", "<3 x i32>", "<6 x i16>", "<2 x i48>"),
        ("<2 x i128>", "<32 x i8>", "<8 x float>", "<4 x i64>"),
    ):
        for source in types:
            for result in (type for type in types if type != source):
                reference = lambda x, source=source, result=result: from_bits(result, to_bits(source, x))  # noqa: E731
                sheet.add(result, [source], f"%r = bitcast {source} %a to {result}", reference)
    sheet.verify(api)


def test_float_predicates_that_spirv_lacks(api):
    sheet = Sheet()
    for type in ("float", "<3 x double>"):
        for predicate, reference in {
            "true": lambda x, y: 1,
            "false": lambda x, y: 0,
            "ord": lambda x, y: not np.isnan([x, y]).any(),
            "uno": lambda x, y: np.isnan([x, y]).any(),
        }.items():
            sheet.add(like(type, "i1"), [type, type], f"%r = fcmp {predicate} {type} %a, %b", lanewise(reference))
    sheet.verify(api)


AGGREGATE_SELECT = """
%x = insertvalue {i1, [N x <2 x i32>]} zeroinitializer, <2 x i32> %b, 1, 1
%y = insertvalue {i1, [N x <2 x i32>]} poison, <2 x i32> %c, 1, 1
%z = select i1 %a, {i1, [N x <2 x i32>]} %x, {i1, [N x <2 x i32>]} %y
%r = extractvalue {i1, [N x <2 x i32>]} %z, 1, 1"""


def test_selects_in_the_first_version_of_spirv(api):
    sheet = Sheet()
    arguments = ["i1", "<2 x i32>", "<2 x i32>"]
    bodies = [AGGREGATE_SELECT.replace("N", count) for count in ("2", "40")]
    for body in (*bodies, "%r = select i1 %a, <2 x i32> %b, <2 x i32> %c"):
        sheet.add("<2 x i32>", arguments, body, lambda chosen, x, y: x if chosen else y)
    sheet.verify(api, spirv_max_version="1.3" if api.is_vulkan else "1.0")


FROZEN_PHI = """
br i1 %a, label %defined, label %join
defined:
br label %join
join:
%x = phi i32 [%b, %defined], [undef, %entry]"""


def test_every_use_of_a_frozen_value_sees_the_same_one(api):
    sheet = Sheet()
    for source in (
        "%x = add i32 poison, %b",
        "%x = shl i32 %b, 40",
        "%x = lshr i32 %c, %b",
        "%x = extractelement <2 x i32> <i32 1, i32 undef>, i1 %a",
        "%x = extractelement <2 x i32> <i32 1, i32 2>, i32 5",
        FROZEN_PHI,
    ):
        body = f"{source}\n%f = freeze i32 %x\n%sum = add i32 %f, %c\n%r = sub i32 %sum, %f"
        sheet.add("i32", ["i1", "i32", "i32"], body, lambda chosen, x, y: y)
    for type in ("i100", "<5 x i32>", "i1"):
        body = f"%f = freeze {type} poison\n%g = freeze {type} %a\n%sum = add {type} %f, %g\n%r = sub {type} %sum, %f"
        sheet.add(type, [type], body, lambda x: x)
    sheet.verify(api)
    assert "OpUndef" not in api.translate(sheet.ir()).assembly()


PAIR = "{i32, [2 x <5 x i16>]}"
CARRIED = f"""
%first = insertvalue {PAIR} zeroinitializer, i32 %a, 0
br label %loop
loop:
%x = phi {PAIR} [%first, %entry], [%y, %loop]
%y = phi {PAIR} [zeroinitializer, %entry], [%next, %loop]
%left = extractvalue {PAIR} %x, 0
%old = extractvalue {PAIR} %y, 1, 1
%r = add <5 x i16> %old, %b
%halved = lshr i32 %left, 9
%half = insertvalue {PAIR} %x, i32 %halved, 0
%next = insertvalue {PAIR} %half, <5 x i16> %r, 1, 1
%again = icmp ne i32 %left, 0
br i1 %again, label %loop, label %done
done:"""


def test_aggregates_cross_blocks_a_leaf_at_a_time(opencl):
    sheet = Sheet()
    sheet.add("<5 x i16>", ["i32", "<5 x i16>"], CARRIED, lambda x, ys: [y * (2 if x else 1) for y in ys])
    sheet.verify(opencl)
    assert "OpTypeStruct" not in opencl.translate(sheet.ir()).assembly()
