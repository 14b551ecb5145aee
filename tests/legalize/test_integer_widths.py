"""Integers of every width give LLVM's values."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from sheet import FLOATS, Sheet, lanewise, like, shape, signed

ORDERS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
PREDICATES = ["eq", "ne", *(sign + order for sign in "us" for order in ("lt", "le", "gt", "ge"))]


def add_operations(sheet, type):
    width = shape(type)[1]

    def s(value):
        return signed(value, width)

    def divisors(xs, ys):
        return xs, lanewise(lambda x, y: 1 if y == 0 or (s(y) == -1 and s(x) == -(1 << width - 1)) else y)(xs, ys)

    def amounts(xs, ys):
        return xs, lanewise(lambda y: y % width)(ys)

    operations = {
        "add": (operator.add, None),
        "sub": (operator.sub, None),
        "mul": (operator.mul, None),
        "and": (operator.and_, None),
        "or": (operator.or_, None),
        "xor": (operator.xor, None),
        "shl": (operator.lshift, amounts),
        "lshr": (operator.rshift, amounts),
        "ashr": (lambda x, y: s(x) >> y, amounts),
        "udiv": (operator.floordiv, divisors),
        "urem": (operator.mod, divisors),
        "sdiv": (lambda x, y: int(Fraction(s(x), s(y))), divisors),
        "srem": (lambda x, y: s(x) - s(y) * int(Fraction(s(x), s(y))), divisors),
    }
    for op, (reference, prepare) in operations.items():
        # Widening shows any bit that is left above the width.
        body = f"%v = {op} {type} %a, %b\n%r = zext {type} %v to {like(type, f'i{width + 3}')}"
        wrapped = lanewise(lambda x, y, reference=reference: reference(x, y) % (1 << width))
        sheet.add(like(type, f"i{width + 3}"), [type, type], body, wrapped, prepare)
    for predicate in PREDICATES:
        order, view = ORDERS[predicate[-2:]], s if predicate[0] == "s" else int
        reference = lanewise(lambda x, y, order=order, view=view: order(view(x), view(y)))
        sheet.add(like(type, "i1"), [type, type], f"%r = icmp {predicate} {type} %a, %b", reference)


@pytest.mark.parametrize("types", [("i1", "i2", "i24", "i32", "i33", "<3 x i1>", "<2 x i33>"), ("i65", "i128", "i200")])
def test_arithmetic_and_comparisons(api, types):
    sheet = Sheet()
    for type in types:
        add_operations(sheet, type)
    sheet.verify(api)


def test_constant_operands(api):
    sheet = Sheet()
    for amount in (0, 1, 31, 32, 33, 64, 99):
        sheet.add("i100", ["i100"], f"%r = shl i100 %a, {amount}", lambda x, n=amount: x << n)
        sheet.add("i100", ["i100"], f"%r = lshr i100 %a, {amount}", lambda x, n=amount: x >> n)
        sheet.add("i100", ["i100"], f"%r = ashr i100 %a, {amount}", lambda x, n=amount: signed(x, 100) >> n)
    for number in (10, 1 << 70, (1 << 255) + 19):
        sheet.add("i256", ["i256"], f"%r = udiv i256 %a, {number}", lambda x, n=number: x // n)
        sheet.add("i256", ["i256"], f"%r = urem i256 %a, {number}", lambda x, n=number: x % n)
        sheet.add("i256", ["i256"], f"%r = mul i256 {number}, %a", lambda x, n=number: x * n)
    sheet.verify(api)


def test_resizing(api):
    sheet = Sheet()
    widths = (1, 5, 8, 17, 32, 40, 64, 70, 128)
    for low in widths:
        for high in (width for width in widths if width > low):
            sheet.add(f"i{low}", [f"i{high}"], f"%r = trunc i{high} %a to i{low}", int)
            sheet.add(f"i{high}", [f"i{low}"], f"%r = zext i{low} %a to i{high}", int)
            sheet.add(f"i{high}", [f"i{low}"], f"%r = sext i{low} %a to i{high}", lambda x, n=low: signed(x, n))
    sheet.verify(api)


def rounded(number, lane):
    """To nearest, once: float() alone would round twice."""
    spare = max(abs(number).bit_length() - np.finfo(FLOATS[lane]).nmant - 1, 0)
    return FLOATS[lane](float(round(Fraction(number, 1 << spare)) << spare))


def test_float_conversions(api):
    sheet = Sheet()
    for width in (1, 7, 33, 65, 128, 200):
        for lane in FLOATS:
            type, half = f"i{width}", 1 << width - 1

            def truncated(x, low, high):
                return int(x) if np.isfinite(x) and low <= int(x) < high else None

            sheet.add(lane, [type], f"%r = uitofp {type} %a to {lane}", lambda x, f=lane: rounded(x, f))
            sheet.add(
                lane, [type], f"%r = sitofp {type} %a to {lane}", lambda x, f=lane, n=width: rounded(signed(x, n), f)
            )
            sheet.add(type, [lane], f"%r = fptoui {lane} %a to {type}", lambda x, n=half: truncated(x, 0, 2 * n))
            sheet.add(type, [lane], f"%r = fptosi {lane} %a to {type}", lambda x, n=half: truncated(x, -n, n))
    sheet.verify(api)


FUNCTIONS = """
define internal spir_func {i128, [2 x i3]} @pair(i128 %x, i3 %y) noinline {
  %p = insertvalue {i128, [2 x i3]} {i128 0, [2 x i3] [i3 -1, i3 2]}, i128 %x, 0
  %q = insertvalue {i128, [2 x i3]} %p, i3 %y, 1, 1
  ret {i128, [2 x i3]} %q
}
define internal spir_func i72 @triple(i72 %x) noinline {
  %y = mul i72 %x, 3
  ret i72 %y
}
"""
CALLS = """
%p = call spir_func {i128, [2 x i3]} @pair(i128 %a, i3 %b)
%x = extractvalue {i128, [2 x i3]} %p, 0
%y = extractvalue {i128, [2 x i3]} %p, 1, 0
%z = extractvalue {i128, [2 x i3]} %p, 1, 1
%sum = add i3 %y, %z
%wide = zext i3 %sum to i128
%r = xor i128 %x, %wide"""
SWAPPING_LOOP = """
br label %loop
loop:
%x = phi i72 [%a, %entry], [%y, %loop]
%y = phi i72 [%b, %entry], [%r, %loop]
%n = phi i3 [0, %entry], [%next, %loop]
%t = call spir_func i72 @triple(i72 %x)
%r = add i72 %t, %y
%next = add i3 %n, 1
%again = icmp ne i3 %next, 0
br i1 %again, label %loop, label %done
done:"""
SWITCH = """
switch TYPE %a, label %done [TYPE 0, label %zero  TYPE -1, label %ones]
zero:
br label %done
ones:
br label %done
done:
%r = phi i5 [3, %entry], [-2, %zero], [7, %ones]"""


def swapping_loop(x, y):
    for _ in range(8):
        x, y = y, 3 * x + y
    return y


def test_calls_phis_and_switches(api):
    sheet = Sheet(FUNCTIONS)
    sheet.add("i128", ["i128", "i3"], CALLS, lambda x, y: x ^ (y - 1) % 8)
    sheet.add("i72", ["i72", "i72"], SWAPPING_LOOP, swapping_loop)
    for width in (1, 2, 33, 128):
        targets = {0: -2, (1 << width) - 1: 7}
        sheet.add("i5", [f"i{width}"], SWITCH.replace("TYPE", f"i{width}"), lambda x, t=targets: t.get(x, 3))
        body = f"%r = select i1 %a, i{width} %b, i{width} -1"
        sheet.add(f"i{width}", ["i1", f"i{width}"], body, lambda chosen, x: x if chosen else -1)
    sheet.verify(api)
