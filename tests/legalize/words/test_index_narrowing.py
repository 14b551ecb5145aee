"""64-bit index arithmetic runs without Int64, and gives exactly the 64-bit results."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, Local, compile_cl, oracle

import llspv

VULKAN = Device("vulkan")
MASK = (1 << 64) - 1
WORDS = [0, 1, 2, 7, 31, 32, 33, 63, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF, 0x01000001, 0x9E3779B9]


def signed(number, bits=64):
    number &= (1 << bits) - 1
    return number - (1 << bits) if number >> (bits - 1) else number


def quotient(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def to_float(number):
    """Rounded once: numpy converts a 64-bit integer directly."""
    return int(np.array(number, np.int64 if number < 0 else np.uint64).astype(np.float32).view(np.uint32))


# The instructions that give %r from %x and %y (%d is a safe divisor, %s a safe shift), and the same in Python.
OPERATIONS = {
    "add i64 %x, %y": lambda x, y: x + y,
    "sub i64 %x, %y": lambda x, y: x - y,
    "mul i64 %x, %y": lambda x, y: x * y,
    "mul i64 %x, 12": lambda x, y: x * 12,
    "mul i64 %x, 4294967296": lambda x, y: x << 32,
    "and i64 %x, %y": lambda x, y: x & y,
    "and i64 %x, 17179869180": lambda x, y: x & 17179869180,
    "or i64 %x, %y": lambda x, y: x | y,
    "xor i64 %x, %y": lambda x, y: x ^ y,
    "shl i64 %x, %s": lambda x, y: x << (y & 63),
    "lshr i64 %x, %s": lambda x, y: x >> (y & 63),
    "ashr i64 %x, %s": lambda x, y: signed(x) >> (y & 63),
    **{f"shl i64 %x, {n}": lambda x, y, n=n: x << n for n in (3, 32, 40)},
    **{f"lshr i64 %x, {n}": lambda x, y, n=n: x >> n for n in (3, 32, 40)},
    **{f"ashr i64 %x, {n}": lambda x, y, n=n: signed(x) >> n for n in (3, 32, 40)},
    "udiv i64 %x, %d": lambda x, y: x // (y or 3),
    "urem i64 %x, %d": lambda x, y: x % (y or 3),
    "sdiv i64 %x, %e": lambda x, y: quotient(signed(x), 3 if y in (0, MASK) else signed(y)),
    "srem i64 %x, %e": lambda x, y: x - (e := 3 if y in (0, MASK) else signed(y)) * quotient(signed(x), e),
    "call i64 @llvm.umin.i64(i64 %x, i64 %y)": min,
    "call i64 @llvm.smax.i64(i64 %x, i64 %y)": lambda x, y: max(signed(x), signed(y)),
    "call i64 @llvm.abs.i64(i64 %x, i1 false)": lambda x, y: abs(signed(x)),
    "call i64 @twice(i64 %x, i64 4294967297)": lambda x, y: 2 * x + 4294967297,
    "icmp eq i64 %x, %y;zext i1 %t to i64": lambda x, y: x == y,
    "icmp ult i64 %x, %y;sext i1 %t to i64": lambda x, y: -(x < y),
    "icmp uge i64 %x, 2147483648;zext i1 %t to i64": lambda x, y: x >= 1 << 31,
    "icmp sle i64 %x, %y;select i1 %t, i64 %x, i64 %y": lambda x, y: min(signed(x), signed(y)),
    "icmp sgt i64 %x, -2;zext i1 %t to i64": lambda x, y: signed(x) > -2,
    "uitofp i64 %x to float;bitcast float %t to i32;zext i32 %t to i64": lambda x, y: to_float(x),
    "sitofp i64 %x to float;bitcast float %t to i32;zext i32 %t to i64": lambda x, y: to_float(signed(x)),
    "ashr i64 %x, 1;sitofp i64 %t to float;fptosi float %t to i64": lambda x, y: int(
        np.array(signed(x) >> 1, np.int64).astype(np.float32)
    ),
    "call i64 @cases(i64 %x)": lambda x, y: {0: 10, 7: 20, MASK: 30}.get(x, 40),
}
# How an operand is made from two words, and its value.
SHAPES = {
    "zext i32 %low to i64": lambda low, high: low,
    "sext i32 %low to i64": lambda low, high: signed(low, 32) & MASK,
    "bitcast <2 x i32> %both to i64": lambda low, high: high << 32 | low,
}
HELPERS = """
target triple = "spir64-unknown-unknown"
declare i64 @_Z13get_global_idj(i32)
define internal i64 @twice(i64 %x, i64 %more) noinline {
  %double = shl i64 %x, 1
  %sum = add i64 %double, %more
  ret i64 %sum
}
define internal i64 @cases(i64 %x) noinline {
  switch i64 %x, label %other [ i64 0, label %a  i64 7, label %b  i64 -1, label %c ]
a:
  ret i64 10
b:
  ret i64 20
c:
  ret i64 30
other:
  ret i64 40
}
"""


def operand(name, shape, row):
    return f"""
  %{name}.at = getelementptr [2 x <2 x i32>], ptr addrspace(1) %in, i64 %id, i64 {row}
  %{name}.both = load <2 x i32>, ptr addrspace(1) %{name}.at
  %{name}.low = extractelement <2 x i32> %{name}.both, i32 0
  %{name} = {shape.replace("%", f"%{name}.")}"""


def all_operations(x_shape, y_shape):
    lines = [operand("x", x_shape, 0), operand("y", y_shape, 1)]
    lines += ["%s = and i64 %y, 63", "%zero = icmp eq i64 %y, 0", "%d = select i1 %zero, i64 3, i64 %y"]
    lines += ["%minus = icmp eq i64 %y, -1", "%e = select i1 %minus, i64 3, i64 %d"]
    for number, steps in enumerate(OPERATIONS):
        last = ""
        for count, step in enumerate(steps.split(";")):
            lines.append(f"%r{number}.{count} = {step.replace('%t', last)}")
            last = f"%r{number}.{count}"
        lines += [
            f"%words{number} = bitcast i64 {last} to <2 x i32>",
            f"%to{number} = getelementptr [{len(OPERATIONS)} x i64], ptr addrspace(1) %out, i64 %id, i64 {number}",
            f"store <2 x i32> %words{number}, ptr addrspace(1) %to{number}",
        ]
    head = "define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in) {"
    return "\n".join([HELPERS, head, "%id = call i64 @_Z13get_global_idj(i32 0)", *lines, "ret void", "}"])


@pytest.mark.parametrize(("x_shape", "y_shape"), [(0, 0), (0, 1), (1, 1), (2, 2), (1, 2)])
def test_every_operation_is_exact_on_words(x_shape, y_shape):
    (x_text, x_value), (y_text, y_value) = [list(SHAPES.items())[shape] for shape in (x_shape, y_shape)]
    random = np.random.default_rng(1)
    rows = [(x, random.choice(WORDS), y, random.choice(WORDS)) for x, y in itertools.product(WORDS * 2, WORDS)]
    inputs = np.array(rows, np.uint32)
    program = VULKAN.build(all_operations(x_text, y_text))
    assert program.layout["features"] == []
    found = program.run("test", [np.zeros((len(rows), len(OPERATIONS)), np.uint64), inputs], len(rows))[0]
    pairs = [(x_value(*map(int, row[:2])), y_value(*map(int, row[2:]))) for row in inputs]
    for column, (text, operation) in enumerate(OPERATIONS.items()):
        assert found[:, column].tolist() == [int(operation(x, y)) & MASK for x, y in pairs], text


def test_a_constant_selector_keeps_its_high_word():
    ir = """
    target triple = "spir64-unknown-unknown"
    declare i64 @_Z13get_global_idj(i32)
    define spir_kernel void @test(ptr addrspace(1) %out) {
      %id = call i64 @_Z13get_global_idj(i32 0)
      %next = add i64 %id, 1
      %at = getelementptr i32, ptr addrspace(1) %out, i64 %next
      switch i64 110173748483, label %done [ i64 110173748483, label %matched ]
    matched:
      store i32 1, ptr addrspace(1) %at
      br label %done
    done:
      ret void
    }"""
    assert VULKAN.run(ir, "test", [np.zeros(2, np.int32)])[0].tolist() == [0, 1]


INDEXED = """
float at(size_t i, size_t n) { return (float)i / n; }
kernel void test(global float *out, global const float *in, int n, ulong wide) {
  size_t id = get_global_id(0), seen[3] = {id, id + 1, id * 2};
  if (id >= n) return;
  int narrow = id + 1;
  float sum = in[narrow] + in[id * 3 / 2] + in[id % n] + in[id / n + seen[id % 3]] + at(id, 4);
  for (size_t i = id; i < n; i += get_global_size(0) / 4) sum += in[i];
  for (size_t step = get_local_size(0) / 2; step; step >>= 1) sum += in[min(id + step, (size_t)n)];
  for (const global float *p = in + n; p > in + id; p -= 5) sum += *p * (p - in);
  // These differ only beyond 32 bits.
  if (id + wide < 100) sum = -1;
  if (id - 3 < 100) sum += 1000;
  if ((id << 31) * 4 > 0) sum += 2000;
  out[id] = sum;
}
"""


@pytest.mark.parametrize(("clang", "level"), [(22, "O2"), (22, "O0"), (14, "O2")])
def test_a_float_kernel_needs_no_feature(vulkan, clang, level):
    args = [np.zeros(16, np.float32), np.arange(64, dtype=np.float32), np.int32(14), np.uint64(1 << 32)]
    program = vulkan.build(compile_cl(INDEXED, clang=clang, level=level))
    assert set(program.layout["features"]) <= {"bufferDeviceAddress"}
    assert_array_equal(program.run("test", args, 16, 8)[0], oracle(INDEXED).run("test", args, 16, 8)[0])


@pytest.mark.parametrize(
    "body", ["((global ulong *)out)[0] += 1;", "out[0] = (out[1] * 0x9E3779B97F4A7C15ul) >> 40;"], ids=["data", "hash"]
)
def test_real_64_bit_arithmetic_stays_native(body):
    result = VULKAN.translate(compile_cl(f"kernel void test(global uint *out) {{ {body} }}"))
    assert result.layout["features"] == ["shaderInt64"]


EVERYTHING = """
typedef struct { int tag; ulong2 pair; long rest; } Record;
__attribute__((noinline)) Record pack(ulong2 pair, long rest) { return (Record){3, pair.yx, rest}; }
__attribute__((noinline)) ulong3 spread(ulong x) { return (ulong3)(x, ~x, x * 0x9E3779B97F4A7C15ul); }
kernel void test(global ulong *out, global const ulong *in, ulong given, local ulong2 *shared) {
  int id = get_local_id(0);
  ulong x = in[id], y = in[7 - id] ^ given;
  global ulong *row = out + 16 * id;
  shared[id] = (ulong2)(x, y);
  barrier(CLK_LOCAL_MEM_FENCE);
  ulong2 walked = shared[id ^ 1];
  for (int i = 0; i < id; i++) walked = walked.yx * 3 + (walked >> 7);
  Record record = pack(walked, -x);
  ulong3 three = spread(y);
  three[x % 3] += 1;
  vstore2(record.pair, 0, row);
  row[2] = record.rest + record.tag + three[y % 3];
  row[3] = mul_hi(x, y), row[4] = mul_hi((long)x, (long)y);
  row[5] = as_ulong(as_double(x >> 3 | 1ul << 61) * 2);
  vstore2(as_ulong2(as_uint4(walked).wzyx), 3, row);
  row[8] = clz(x) + 100 * popcount(y), row[9] = rotate(x, y), row[10] = add_sat((long)x, (long)y);
  row[11] = x / (y >> 40 | 1);
  switch (x) { case 0x100000000ul: row[12] = in[1]; break; case 0: row[13] = 2; break; case -1ul: row[14] = 3; }
}
"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_a_device_without_64_bit_integers_gets_words_for_all(vulkan, level):
    numbers = np.array([0, 1 << 32, MASK, *np.random.default_rng(2).integers(0, MASK, 5, np.uint64)], np.uint64)
    args = [np.zeros((8, 16), np.uint64), numbers, np.uint64(0x8000000100000003), Local(128)]
    program = vulkan.build(compile_cl(EVERYTHING, level=level), lacks="shaderInt64")
    assert "shaderInt64" not in program.layout["features"]
    assert_array_equal(program.run("test", args, 8, 8)[0], oracle(EVERYTHING).run("test", args, 8, 8)[0])


def test_what_has_no_form_in_words_is_refused_by_name():
    with pytest.raises(llspv.TranslationError, match="shaderInt64"):
        VULKAN.translate(compile_cl("kernel void f(global long *p) { atom_add(p, 1l); }"), lacks="shaderInt64")


def test_a_64_bit_specialisation_constant_keeps_its_value():
    source = """long __attribute__((overloadable)) __spirv_SpecConstant(int, long);
    kernel void f(global int *p) { p[get_global_id(0) + __spirv_SpecConstant(20, 2l)] = 1; }"""
    assert VULKAN.run(compile_cl(source), "f", [np.zeros(4, np.int32)])[0].tolist() == [0, 0, 1, 0]
