"""Memory intrinsics, masked access, and memory or kernel arguments of types that SPIR-V lacks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sheet import HEADER, Sheet

import llspv

GLOBAL = "ptr addrspace(1)"
BYTES = "<48 x i8>"


def in_place(sheet, arguments, body, change):
    """`body` changes the 48 bytes at %at0, and `change` a list of them."""

    def reference(data, *values):
        data = data.copy()
        change(data, *values)
        return data

    sheet.add(BYTES, [BYTES, *arguments], f"{body}\n%r = load {BYTES}, {GLOBAL} %at0, align 8", reference)


def add_copy(sheet, name, unit, length, far):
    """Offsets and the length are in units; with `far`, the source is out of the destination's reach."""
    body = f"""
    %t = zext i2 %b to i64
    %near = zext i2 %c to i64
    %s = add i64 %near, {far}
    %n = zext i3 %d to i32
    %bytes = mul i32 %n, {unit}
    %to = getelementptr [{unit} x i8], {GLOBAL} %at0, i64 %t
    %from = getelementptr [{unit} x i8], {GLOBAL} %at0, i64 %s
    call void @llvm.{name}({GLOBAL} align {unit} %to, {GLOBAL} align {unit} %from,
        i32 {length}, i1 {str(unit == 2).lower()})"""

    def change(data, to, start, count):
        size = count * unit if length == "%bytes" else length
        data[to * unit : to * unit + size] = data[(start + far) * unit : (start + far) * unit + size]

    in_place(sheet, ["i2", "i2", "i3"], body, change)


def test_copies_and_fills(device):
    sheet = Sheet()
    for unit, length in ((1, "%bytes"), (2, "%bytes"), (4, "%bytes"), (1, 0), (1, 7), (1, 40), (4, 36)):
        add_copy(sheet, "memmove", unit, length, 0)
    for name, unit, length in (
        ("memcpy", 1, "%bytes"),
        ("memcpy", 2, "%bytes"),
        ("memcpy", 2, 0),
        ("memcpy.inline", 1, 5),
    ):
        add_copy(sheet, name, unit, length, 12)
    for name, align, length in (("memset", 1, "%n"), ("memset", 8, 0), ("memset", 8, 21), ("memset.inline", 8, 40)):

        def fill(data, byte, count, length=length):
            size = count if length == "%n" else length
            data[:size] = [byte] * size

        body = "%n = zext i5 %c to i64\n"
        body += f"call void @llvm.{name}({GLOBAL} align {align} %at0, i8 %b, i64 {length}, i1 false)"
        in_place(sheet, ["i8", "i5"], body, fill)

    def fill_words(data, byte, count):
        data[: 8 * count + 2] = [byte] * (8 * count + 2)

    body = "%n = zext i2 %c to i64\n%words = shl i64 %n, 3\n%bytes = add i64 %words, 2\n"
    body += f"call void @llvm.memset({GLOBAL} align 8 %at0, i8 %b, i64 %bytes, i1 false)"
    in_place(sheet, ["i8", "i2"], body, fill_words)

    def pattern(data, value, count):
        data[: 2 * count] = [value & 0xFF, value >> 8] * count

    body = (
        f"%n = zext i4 %c to i64\ncall void @llvm.experimental.memset.pattern({GLOBAL} %at0, i16 %b, i64 %n, i1 false)"
    )
    in_place(sheet, ["i16", "i4"], body, pattern)
    sheet.verify(device)


def test_masked_access_and_pointer_vectors(device):
    sheet = Sheet()
    five, mask, pointers = "<5 x i8>", "<5 x i1>", f"<5 x {GLOBAL}>"
    spread = f"%i = zext <5 x i5> %d to <5 x i32>\n%p = getelementptr i8, {GLOBAL} %at0, <5 x i32> %i\n"
    # LLVM allows the last pair only on private memory.
    spread += f"%private = alloca {BYTES}\nstore {BYTES} %a, ptr %private\n"
    write_back = f"\n%changed = load {BYTES}, ptr %private\nstore {BYTES} %changed, {GLOBAL} %at0, align 8"
    for load, store, address, places in (
        ("load", "store", f"{GLOBAL} align 8 %at0", lambda flags, indices: range(5)),
        ("gather", "scatter", f"{pointers} align 1 %p", lambda flags, indices: indices),
        ("expandload", "compressstore", "ptr %private", lambda flags, indices: [sum(flags[:at]) for at in range(5)]),
    ):

        def loaded(data, flags, others, indices, places=places):
            return [data[place] if flags[at] else others[at] for at, place in enumerate(places(flags, indices))]

        def stored(data, flags, values, indices, places=places):
            for at, place in enumerate(places(flags, indices)):
                data[place] = values[at] if flags[at] else data[place]

        arguments = [mask, five, "<5 x i5>"]
        sheet.add(
            five,
            [BYTES, *arguments],
            f"{spread}%r = call {five} @llvm.masked.{load}({address}, {mask} %b, {five} %c)",
            loaded,
        )
        body = f"{spread}call void @llvm.masked.{store}({five} %c, {address}, {mask} %b)"
        in_place(sheet, arguments, body + write_back * ("private" in address), stored)

    def count(data, flags, amount, indices):
        for flag, place in zip(flags, indices, strict=True):
            data[place] += flag * amount

    body = f"{spread}call void @llvm.experimental.vector.histogram.add({pointers} %p, i8 %c, {mask} %b)"
    in_place(sheet, [mask, "i8", "<5 x i5>"], body, count)

    def move(data, indices):
        data[0], data[1], data[9], data[10] = data[0], data[1], data[5], data[6]

    body = f"""{spread.replace("%d", "%b")}
    %m = call <4 x i8> @llvm.matrix.column.major.load(ptr %private, i64 5, i1 false, i32 2, i32 2)
    call void @llvm.matrix.column.major.store(<4 x i8> %m, ptr %private, i64 9, i1 false, i32 2, i32 2){write_back}"""
    in_place(sheet, ["<5 x i5>"], body, move)
    body = f"""%i = zext i5 %b to i64
    %p = getelementptr i8, {GLOBAL} %at0, i64 %i
    %q = call {GLOBAL} @llvm.ptrmask({GLOBAL} %p, i64 -8)
    %r = load i8, {GLOBAL} %q"""
    sheet.add("i8", [BYTES, "i5"], body, lambda data, at: data[at & -8])
    sheet.verify(device)


# Offsets 0, 8, 16, 16, 32, 48 and 49; the size is 64.
RECORD = "{i1, i33, [0 x i32], <5 x i16>, i128, <4 x i1>, [2 x i1]}"
TABLE = f"""
@table = addrspace(2) constant [2 x {RECORD}] [{RECORD} zeroinitializer, {RECORD} {{
  i1 true, i33 -2, [0 x i32] zeroinitializer, <5 x i16> <i16 1, i16 2, i16 3, i16 4, i16 5>, i128 {(7 << 100) + 9},
  <4 x i1> <i1 false, i1 true, i1 true, i1 false>, [2 x i1] [i1 false, i1 true]}}]
"""
FIELDS = (
    ("i1", "0", 0, 1),
    ("i33", "1", 8, -2),
    ("<5 x i16>", "3", 16, [1, 2, 3, 4, 5]),
    ("i128", "4", 32, (7 << 100) + 9),
    ("<4 x i1>", "5", 48, [0, 1, 1, 0]),
    ("i1", "6, 1", 50, 1),
)


def test_stand_ins_keep_every_offset(device):
    sheet = Sheet(TABLE)
    for type, path, offset, value in FIELDS:

        def reference(second, value=value):
            return value if second else [0] * len(value) if isinstance(value, list) else 0

        indices = ", ".join(f"i32 {index}" for index in path.split(", "))
        row = f"%i = zext i1 %a to i3\n%row = getelementptr {RECORD}, ptr addrspace(2) @table, i3 %i\n"
        for pointer in (
            f"i8, ptr addrspace(2) %row, i64 {offset}",
            f"{RECORD}, ptr addrspace(2) %row, i1 0, {indices}",
        ):
            sheet.add(
                type, ["i1"], f"{row}%p = getelementptr {pointer}\n%r = load {type}, ptr addrspace(2) %p", reference
            )
        whole = f"{row}%all = load {RECORD}, ptr addrspace(2) %row\n"
        sheet.add(type, ["i1"], f"{whole}%r = extractvalue {RECORD} %all, {path}", reference)
        copy = (
            f"%slot = alloca {RECORD}\nstore {RECORD} %all, ptr %slot\n%p = getelementptr i8, ptr %slot, i64 {offset}"
        )
        sheet.add(type, ["i1"], f"{whole}{copy}\n%r = load {type}, ptr %p", reference)
    sheet.verify(device)


def test_a_short_type_cannot_ask_for_endless_code(opencl):
    def copy(type):
        body = f"%x = load {type}, {GLOBAL} %p\n%y = select i1 %c, {type} %x, {type} zeroinitializer"
        return f"{HEADER}define void @f({GLOBAL} %p, i1 %c) {{\n{body}\nstore {type} %y, {GLOBAL} %p\nret void\n}}"

    with pytest.raises(llspv.TranslationError, match="3600000000 bytes is over the limit"):
        llspv.translate(copy("[60000 x [60000 x i1]]"))
    for type in ("[60000 x [60000 x [0 x i8]]]", "[8 x " * 9 + "i8" + "]" * 9):
        assert len(opencl.translate(copy(type)).binary) < 2000


ARGUMENTS = "i1 %flag, i24 %short, i128 %long, <8 x float> %eight, <5 x i16> %five"
KERNELS = f"""{HEADER}
define spir_kernel void @inner({GLOBAL} %out, {ARGUMENTS}) {{
  %a = zext i1 %flag to i32
  %b = sext i24 %short to i32
  %top = lshr i128 %long, 96
  %c = trunc i128 %top to i32
  %last = extractelement <8 x float> %eight, i32 7
  %d = fptosi float %last to i32
  %fifth = extractelement <5 x i16> %five, i32 4
  %e = zext i16 %fifth to i32
  %v0 = insertelement <5 x i32> poison, i32 %a, i32 0
  %v1 = insertelement <5 x i32> %v0, i32 %b, i32 1
  %v2 = insertelement <5 x i32> %v1, i32 %c, i32 2
  %v3 = insertelement <5 x i32> %v2, i32 %d, i32 3
  %v4 = insertelement <5 x i32> %v3, i32 %e, i32 4
  store <5 x i32> %v4, {GLOBAL} %out, align 4
  ret void
}}
define spir_kernel void @outer({GLOBAL} %out, {ARGUMENTS}) {{
  call spir_kernel void @inner({GLOBAL} %out, {ARGUMENTS})
  ret void
}}"""


@pytest.mark.parametrize("kernel", ["inner", "outer"])
def test_kernel_arguments_keep_their_size(api, kernel):
    values = [np.uint8(1), np.uint32(0xFFFFFE), np.uint32([1, 2, 3, 4]), np.float32(range(8)), np.uint16(range(10, 18))]
    run = api.run(KERNELS, kernel, [np.zeros(6, np.int32), *(value.tobytes() for value in values)])
    assert_array_equal(run[0], [1, -2, 4, 7, 14, 0])
