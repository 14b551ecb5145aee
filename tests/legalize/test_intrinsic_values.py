"""The intrinsics give the values that LLVM's language reference defines."""

import math
import operator
from functools import reduce

import numpy as np
import pytest
from sheet import FLOATS, Sheet, lanewise, like, shape, signed, to_bits

OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def add_signed_or_unsigned(sheet, type, sign):
    width = shape(type)[1]
    view = (lambda x: signed(x, width)) if sign == "s" else int
    low, high = (-(1 << width - 1), (1 << width - 1) - 1) if sign == "s" else (0, (1 << width) - 1)
    flags, pair, scale = like(type, "i1"), [type, type], width // 2

    def on(function):
        return lanewise(lambda x, y: function(view(x), view(y)))

    def held(number):
        return min(max(number, low), high)

    sheet.call(type, f"{sign}min", pair, on(min))
    sheet.call(type, f"{sign}max", pair, on(max))
    sheet.call(like(type, "i2"), f"{sign}cmp", pair, on(lambda x, y: (x > y) - (x < y)))
    for name, op in OPERATORS.items():
        call = f"%p = call {{{type}, {flags}}} @llvm.{sign}{name}.with.overflow({type} %a, {type} %b)\n"
        sheet.add(type, pair, f"{call}%r = extractvalue {{{type}, {flags}}} %p, 0", on(op))
        wraps = on(lambda x, y, op=op: held(op(x, y)) != op(x, y))
        sheet.add(flags, pair, f"{call}%r = extractvalue {{{type}, {flags}}} %p, 1", wraps)
        if name != "mul":
            sheet.call(type, f"{sign}{name}.sat", pair, on(lambda x, y, op=op: held(op(x, y))))
    shifted = lanewise(lambda x, y: held(view(x) << y))
    sheet.call(type, f"{sign}shl.sat", pair, shifted, prepare=lambda x, y: (x, lanewise(lambda n: n % width)(y)))
    if width in (8, 33):
        nonzero = lambda x, y: (x, lanewise(lambda n: n or 1)(y))  # noqa: E731
        product = on(lambda x, y: x * y >> scale if held(x * y >> scale) == x * y >> scale else None)
        sheet.call(type, f"{sign}mul.fix", pair, product, f", i32 {scale}")
        sheet.call(type, f"{sign}mul.fix.sat", pair, on(lambda x, y: held(x * y >> scale)), f", i32 {scale}")
        sheet.call(
            type, f"{sign}div.fix.sat", pair, on(lambda x, y: held((x << scale) // y)), f", i32 {scale}", nonzero
        )


def add_bit_operations(sheet, type):
    width = shape(type)[1]

    def left(x, y, n):
        return (x << width | y) << n % width >> width

    sheet.call(type, "abs", [type], lanewise(lambda x: abs(signed(x, width))), ", i1 false")
    sheet.call(type, "ctpop", [type], lanewise(int.bit_count))
    sheet.call(type, "ctlz", [type], lanewise(lambda x: width - x.bit_length()), ", i1 false")
    sheet.call(type, "cttz", [type], lanewise(lambda x: (x & -x).bit_length() - 1 if x else width), ", i1 false")
    sheet.call(type, "bitreverse", [type], lanewise(lambda x: int(f"{x:0{width}b}"[::-1], 2)))
    sheet.call(type, "fshl", [type] * 3, lanewise(left))
    sheet.call(type, "fshr", [type] * 3, lanewise(lambda x, y, n: (x << width | y) >> n % width))
    body = f"%r = call {type} @llvm.fshr({type} %a, {type} %a, {type} %b)"
    sheet.add(type, [type] * 2, body, lanewise(lambda x, n: (x << width | x) >> n % width))
    if width % 16 == 0:
        sheet.call(type, "bswap", [type], lanewise(lambda x: int.from_bytes(x.to_bytes(width // 8, "big"), "little")))
    if type in ("i8", "i48"):
        sheet.call(type, "fshl", [type] * 2, lambda x, y: left(x, y, 11), f", {type} 11")
        sheet.call(
            type, "clmul", [type] * 2, lambda x, y: reduce(operator.xor, [x * (y & 1 << n) for n in range(width)])
        )


@pytest.mark.parametrize("types", [("i8", "i32", "i64", "<3 x i16>"), ("i1", "i5", "i33", "i48", "i80")])
def test_integer_intrinsics(api, types):
    sheet = Sheet()
    for type in types:
        add_signed_or_unsigned(sheet, type, "s")
        add_signed_or_unsigned(sheet, type, "u")
        add_bit_operations(sheet, type)
    sheet.verify(api)


def extreme(pick, ignore_nan):
    def reference(x, y):
        numbers = [value for value in (x, y) if not np.isnan(value)]
        if len(numbers) < (1 if ignore_nan else 2):
            return np.nan
        return pick(numbers, key=lambda value: (value, not np.signbit(value)))

    return reference


def saturated(x, low, high):
    return 0 if np.isnan(x) else int(min(max(float(x), low), high))


def float_class(lane, x):
    if np.isnan(x):
        return 1 if to_bits(lane, x) >> (np.finfo(x).nmant - 1) & 1 else 0
    rank = 3 if np.isinf(x) else 2 if abs(x) >= np.finfo(x).tiny else 1 if x else 0
    return 5 - rank if np.signbit(x) else 6 + rank


def member(type, second, name, index):
    return f"%p = call {{{type}, {second}}} @llvm.{name}({type} %a)\n%r = extractvalue {{{type}, {second}}} %p, {index}"


def test_float_intrinsics(api):
    sheet = Sheet()
    for type in ("float", "double", "<5 x float>"):
        lane, ints = shape(type)[0], like(type, "i32")
        for name, pick in (("minimum", min), ("maximum", max)):
            sheet.call(type, name, [type, type], lanewise(extreme(pick, False)))
            sheet.call(type, f"{name}num", [type, type], lanewise(extreme(pick, True)))
        for name, function in {"floor": np.floor, "roundeven": np.rint, "canonicalize": np.positive}.items():
            sheet.call(type, name, [type], lanewise(function))
        sheet.add(type, [type, type], f"%r = frem {type} %a, %b", lanewise(np.fmod))
        sheet.call(ints, "lrint", [type], lanewise(lambda x: int(np.rint(x)) if abs(x) < 2**30 else None))
        sheet.add(type, [type], member(type, ints, "frexp", 0), lanewise(lambda x: np.frexp(x)[0]))
        sheet.add(
            ints, [type], member(type, ints, "frexp", 1), lanewise(lambda x: np.frexp(x)[1] if np.isfinite(x) else None)
        )
        for index in (0, 1):
            sheet.add(type, [type], member(type, type, "modf", index), lanewise(lambda x, at=index: np.modf(x)[at]))
        doubled = lanewise(lambda x, n, f=FLOATS[lane]: np.ldexp(f(x), min(n, 5000)))
        sheet.call(
            type, "ldexp", [type, like(type, "i64")], doubled, prepare=lambda x, n: (x, lanewise(lambda m: m >> 1)(n))
        )
    sheet.call("i64", "llround", ["float"], lambda x: int(float(x) + math.copysign(0.5, x)) if abs(x) < 2**40 else None)
    sheet.add("float", ["i2"], "%r = call float @llvm.powi(float -2.0, i2 %a)", lambda n: (-2.0) ** signed(n, 2))
    for name in ("sincos", "sincospi"):
        for index in (0, 1):
            sheet.add("float", ["float"], member("float", "float", name, index), lambda x, y=index: y, lambda x: (0.0,))
    sheet.add("i16", ["half"], "%f = fpext half %a to float\n%r = call i16 @llvm.convert.to.fp16(float %f)",
              lambda x: None if np.isnan(x) else to_bits("half", x))  # fmt: skip
    sheet.verify(api)


def test_saturating_conversions_and_classes(api):
    sheet = Sheet()
    for lane in FLOATS:
        for width in (1, 8, 32, 33, 64, 128):
            half = 1 << width - 1
            sheet.call(f"i{width}", "fptosi.sat", [lane], lambda x, n=half: saturated(x, -n, n - 1))
            sheet.call(f"i{width}", "fptoui.sat", [lane], lambda x, n=half: saturated(x, 0, 2 * n - 1))
        bits = f"i{shape(lane)[1]}"
        for mask in (0, 1, 2, 3, 0x10, 0x60, 0x90, 0x1F8, 0x204, 0x2AA, 0x3C0, 0x3FF):
            body = f"%f = bitcast {bits} %a to {lane}\n%r = call i1 @llvm.is.fpclass({lane} %f, i32 {mask})"

            def reference(x, lane=lane, mask=mask):
                return mask >> float_class(lane, np.frombuffer(x.to_bytes(8, "little"), FLOATS[lane])[0]) & 1

            sheet.add("i1", [bits], body, reference)
    sheet.verify(api)


def test_constrained_operations(api):
    sheet, name, strict = Sheet(), "experimental.constrained", ', metadata !"fpexcept.strict"'
    nearest = f', metadata !"round.tonearest"{strict}'
    sheet.call("double", f"{name}.fadd", ["double", "double"], operator.add, nearest)
    sheet.call("double", f"{name}.sqrt", ["double"], np.sqrt, nearest)
    sheet.call("float", f"{name}.ceil", ["float"], np.ceil, strict)
    sheet.call("i1", f"{name}.fcmps", ["float", "float"], operator.le, f', metadata !"ole"{strict}')

    def downward(x):
        near = np.float32(x)
        return np.nextafter(near, np.float32(-np.inf)) if float(near) > x else near

    sheet.call("float", f"{name}.uitofp", ["i32"], downward, f', metadata !"round.downward"{strict}')
    sheet.call("float", "fptrunc.round", ["double"], downward, ', metadata !"round.downward"')
    sheet.verify(api)


def test_vector_intrinsics(api):
    sheet = Sheet()
    six, three, mask = "<6 x i16>", "<3 x i16>", "<6 x i1>"
    reductions = {"add": operator.add, "mul": operator.mul, "and": operator.and_, "xor": operator.xor, "umin": min}
    for name, op in reductions.items():
        sheet.call("i16", f"vector.reduce.{name}", [six], lambda xs, op=op: reduce(op, xs))
        sheet.call("i1", f"vector.reduce.{name}", ["<4 x i1>"], lambda xs, op=op: reduce(op, xs))
    sheet.call("i16", "vector.reduce.smax", [six], lambda xs: max(signed(x, 16) for x in xs))
    sheet.call("float", "vector.reduce.fadd", ["float", "<4 x float>"], lambda x, xs: reduce(operator.add, xs, x))
    sheet.call("float", "vector.reduce.fminimum", ["<3 x float>"], lambda xs: reduce(extreme(min, False), xs))
    sheet.call(six, "vector.reverse", [six], lambda xs: xs[::-1])
    sheet.call(three, "vector.extract", [six], lambda xs: xs[3:], ", i64 3")
    sheet.call(six, "vector.insert", [six, three], lambda xs, ys: xs[:3] + ys, ", i64 3")
    sheet.call(six, "vector.splice.left", [six, six], lambda xs, ys: (xs + ys)[2:8], ", i32 2")
    sheet.call(six, "vector.splice.right", [six, six], lambda xs, ys: (xs + ys)[4:10], ", i32 2")
    sheet.call(
        six, "vector.interleave2", [three, three], lambda xs, ys: [v for pair in zip(xs, ys, strict=True) for v in pair]
    )
    body = f"%p = call {{{three}, {three}}} @llvm.vector.deinterleave2({six} %a)\n"
    body += f"%r = extractvalue {{{three}, {three}}} %p, 1"
    sheet.add(three, [six], body, lambda xs: xs[1::2])
    sheet.call(six, "stepvector", [], lambda: list(range(6)))
    sheet.call(
        mask, "get.active.lane.mask", ["i8", "i8"], lambda base, n: [base + at < n for at in range(6)] if n else None
    )
    sheet.call("i32", "experimental.cttz.elts", [mask], lambda xs: [*xs, 1].index(1), ", i1 false")

    def active(xs, flags):
        return [x for x, flag in zip(xs, flags, strict=True) if flag]

    sheet.call(six, "experimental.vector.compress", [six, mask, six], lambda x, m, y: active(x, m) + y[sum(m) :])
    sheet.call(
        "i16", "experimental.vector.extract.last.active", [six, mask, "i16"], lambda x, m, y: [y, *active(x, m)][-1]
    )
    sheet.call(
        mask, "experimental.vector.match", [six, three, mask], lambda x, y, m: [x[at] in y and m[at] for at in range(6)]
    )
    sheet.call(six, "matrix.transpose", [six], lambda xs: [xs[at] for at in (0, 2, 4, 1, 3, 5)], ", i32 2, i32 3")

    def product(xs, ys):
        return list((np.reshape(xs, (2, 3), order="F") @ np.reshape(ys, (3, 2), order="F")).flatten("F"))

    sheet.call("<4 x i16>", "matrix.multiply", [six, six], product, ", i32 2, i32 3, i32 2")
    body = f"%p = call {three} @llvm.vector.partial.reduce.add({three} %a, {six} %b)\n"
    sheet.add("i16", [three, six], f"{body}%r = call i16 @llvm.vector.reduce.add({three} %p)", lambda x, y: sum(x + y))
    sheet.verify(api)
