"""The run-time functions give what the host's C library gives."""

import ctypes
import ctypes.util
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT, compile_cl, disassemble, run_tool

import llspv
from llspv.runtime.maths import LIBM

LIBC, HOST_LIBM = (ctypes.CDLL(ctypes.util.find_library(name)) for name in "cm")
PRELUDE = """
#define GLOBAL __attribute__((address_space(1)))
#define KERNEL [[clang::device_kernel]] void
#define ID __builtin_spirv_global_invocation_id(0)
"""


def compile_c(source, *flags):
    arguments = ["-x", "c", "-std=gnu23", "--target=spirv64", "-nostdlibinc", "-isystem", ROOT / "llspv/include/c"]
    return run_tool(
        "clang-22", *arguments, "-O1", *flags, "-S", "-emit-llvm", "-o-", "-", stdin=(PRELUDE + source).encode()
    )


def imports(result):
    return [line.split('"')[1] for line in disassemble(result.binary).splitlines() if line.endswith(" Import")]


WORDS = [b"", b"a", b"ab", b"abab", b"ba\xff", b"b", b"abc"]
SEARCHES = {
    **{"strlen": "a", "strnlen": "an", "strcmp": "ab", "strncmp": "abn", "memcmp": "abn", "strspn": "ab"},
    **{"strcspn": "ab", "strchr": "ac", "strrchr": "ac", "memchr": "acn", "strstr": "ab", "strpbrk": "ab"},
}
FINDERS = ("strchr", "strrchr", "memchr", "strstr", "strpbrk")
COPIES = {
    **{"strcpy": "db", "stpcpy": "db", "strncpy": "dbn", "strcat": "db", "strncat": "dbn"},
    **{"memcpy": "dbn", "memmove": "den", "memset": "dcn"},
}


def test_string_functions_agree_with_the_hosts(any_device):
    lines = []
    for name, letters in SEARCHES.items():
        call = f"{name}({', '.join(letters)})"
        sign = f"({call} > 0) - ({call} < 0)" if "cmp" in name else call
        lines.append(f"*out++ = {f'{call} ? (char *){call} - a : -1' if name in FINDERS else sign};")
    for name, letters in COPIES.items():
        lines.append("for (int i = 0; i < 16; i++) d[i] = i < 8 ? a[i] : 7;")
        lines.append(f"*out++ = (char *){name}({', '.join(letters)}) - d;")
        lines.append("for (int i = 0; i < 16; i++) *out++ = (unsigned char)d[i];")
    source = """#include <string.h>
    KERNEL k(GLOBAL int *all, GLOBAL char *texts, GLOBAL int *limits, int width) {
      GLOBAL int *out = all + ID * width;
      char *a = (char *)texts + ID * 16, *b = a + 8, c = *b, d[16], *e = d + 1; size_t n = limits[ID];"""
    cases = list(itertools.product(WORDS, WORDS, (0, 1, 3, 6)))
    expected = []
    for left, right, limit in cases:
        a, b = ctypes.create_string_buffer(left, 8), ctypes.create_string_buffer(right, 8)
        values = {"a": a, "b": b, "c": b.raw[0], "n": ctypes.c_size_t(limit)}
        for name, letters in (SEARCHES | COPIES).items():
            d = ctypes.create_string_buffer(a.raw + b"\7" * 8, 16)
            values |= {"d": d, "e": ctypes.byref(d, 1)}
            function = getattr(LIBC, name)
            function.restype = ctypes.c_int if "cmp" in name else ctypes.c_long
            result = function(*[values[letter] for letter in letters])
            if name in COPIES:
                expected += [result - ctypes.addressof(d), *d.raw]
            elif name in FINDERS:
                expected.append(result - ctypes.addressof(a) if result else -1)
            else:
                expected.append(np.sign(result) if "cmp" in name else result)
    texts = np.array([case[:2] for case in cases], "S8").view(np.uint8).ravel()
    limits, width = np.array([case[2] for case in cases], np.int32), np.int32(len(expected) // len(cases))
    ir = compile_c(source + "\n".join(lines) + "}", "-ffreestanding")
    run = any_device.run(ir, "k", [np.zeros(len(expected), np.int32), texts, limits, width], len(cases), 4)
    assert_array_equal(run[0], expected)


@pytest.mark.parametrize(("suffix", "c_type"), [("f", ctypes.c_float), ("", ctypes.c_double)])
def test_libm_agrees_with_the_hosts(device, suffix, c_type):
    real = "float" if suffix else "double"
    spelled = {"f": real, "i": "int", "p": "int *"}
    declarations, lines, expected = [], [], []
    for name, (prototype, _) in LIBM.items():
        function = getattr(HOST_LIBM, name + suffix, None)
        if function is None or name in ("nan", "sincos", "modf", "scalbln"):
            continue
        result = "long" if prototype[0] == "i" and name != "ilogb" else spelled[prototype[0]]
        function.restype = {"long": ctypes.c_long, "int": ctypes.c_int}.get(result, c_type)
        first, second = (1.75 if name == "acosh" else 0.625), ctypes.c_int()
        pool = [{"f": c_type(number), "i": 3, "p": ctypes.byref(second)} for number in (first, 0.25, 2)]
        expected += [function(*[pool[at][letter] for at, letter in enumerate(prototype[1:])]), second.value]
        words = [
            {"f": f"x[{3 if at == 0 and first > 1 else at}]", "i": "n", "p": "&second"}[letter]
            for at, letter in enumerate(prototype[1:])
        ]
        declarations.append(f"{result} {name}{suffix}({', '.join(spelled[letter] for letter in prototype[1:])});")
        lines.append(f"second = 0; *out++ = {name}{suffix}({', '.join(words)}); *out++ = second;")
    declarations.append(f"void sincos{suffix}({real}, {real} *, {real} *); {real} modf{suffix}({real}, {real} *);")
    lines.append(f"{real} s, c; sincos{suffix}(x[0], &s, &c); *out++ = s; *out++ = c;")
    lines.append(f"*out++ = modf{suffix}(x[3], &s); *out++ = s;")
    expected += [math.sin(0.625), math.cos(0.625), 0.75, 1]
    source = "".join(declarations) + f"KERNEL k(GLOBAL {real} *out, GLOBAL {real} *x, int n) {{ int second;"
    source += "".join(lines) + "}"
    arguments = [np.zeros(len(expected), c_type), np.array([0.625, 0.25, 2, 1.75], c_type), np.int32(3)]
    assert len(expected) > 100
    run = device.run(compile_c(source, "-ffreestanding"), "k", arguments)
    assert_allclose(run[0], expected, rtol=16 * np.finfo(c_type).eps)


INF, NAN = math.inf, math.nan
# Two numbers, their product and their quotient. An infinity is any number with an infinite part.
COMPLEX_CASES = [
    (1 + 2j, 3 + 4j, -5 + 10j, 0.44 + 0.08j),
    (complex(INF, INF), 1, INF, INF),
    (complex(INF, NAN), 2 + 3j, INF, INF),
    (2 + 3j, complex(NAN, -INF), INF, 0),
    (1 + 1j, 0, 0, INF),
    (complex(INF, 0), 0, NAN, INF),
    (complex(NAN, NAN), 1, NAN, NAN),
    (complex(INF, 0), complex(INF, 0), INF, NAN),
    (600 + 600j, 600 + 600j, None, 1),
]


@pytest.mark.parametrize(
    ("real", "type", "target"),
    [
        ("float", np.float32, "spirv64"),
        ("double", np.float64, "nvptx64"),
        ("float", np.float32, "amdgcn-amd-amdhsa"),
        ("_Float16", np.float16, "amdgcn-amd-amdhsa"),
    ],
)
def test_complex_products_and_quotients(device, real, type, target):
    huge = float(np.finfo(type).max) / 4
    cases = [*COMPLEX_CASES, (complex(huge, huge), complex(huge, -huge), None, 1j)]
    source = f"""#include <gpuintrin.h>
    KERNEL k(GLOBAL _Complex {real} *all) {{
      GLOBAL _Complex {real} *p = all + 2 * __gpu_thread_id(0);
      _Complex {real} a = p[0], b = p[1]; p[0] = a * b; p[1] = a / b; }}"""
    ir = compile_c(source, f"--target={target}", "-nogpulib")
    assert b"c3(" in ir
    inputs = np.array([case[:2] for case in cases], np.complex128).view(np.float64).astype(type).ravel()
    found = device.run(ir, "k", [inputs], len(cases), len(cases))[0].astype(np.float64).view(np.complex128)
    for value, wanted in zip(found, [each for case in cases for each in case[2:]], strict=True):
        if wanted is INF or wanted is NAN:
            assert np.isinf(value) if wanted is INF else np.isnan(value) and not np.isinf(value), found
        elif wanted is not None:
            assert value == pytest.approx(wanted, rel=4 * float(np.finfo(type).eps)), found


def test_puts_and_putchar_print(device):
    ir = compile_cl('kernel void k(void) { __builtin_printf("hi there\\n"); __builtin_printf("!"); }', clang=22)
    assert "@puts" in ir and "@putchar" in ir
    assert device.run(ir, "k", []).printed == "hi there\n!"


def test_old_clangs_atomic_library_calls(any_device):
    source = """kernel void k(global int *p) {
      int expected = 5, i = get_global_id(0);
      __atomic_fetch_add(p, i, __ATOMIC_RELAXED); __atomic_fetch_max(p + 1, -i, __ATOMIC_RELAXED);
      if (!__atomic_compare_exchange_n(p + 2, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        __atomic_fetch_add(p + 3, expected, __ATOMIC_RELAXED);
      __atomic_store_n(p + 4, __atomic_load_n(p + 5, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE); }"""
    ir = compile_cl(source, clang=14)
    assert "@__atomic_fetch_add_4" in ir
    run = any_device.run(ir, "k", [np.array([0, -9, 5, 0, 0, 7], np.int32)], 8, 4)
    assert_array_equal(run[0], [28, 0, 9, 63, 7, 7])


def test_abort_and_a_failed_assertion_end_the_work_item(any_device):
    source = """#include <assert.h>
    #include <stdlib.h>
    [[noreturn]] void __assert_fail(const char *, const char *, unsigned, const char *);
    __attribute__((noinline)) static void check(int i) {
      assert(i != 1); if (i == 2) abort(); if (i == 3) __assert_fail("", "", 0, ""); }
    KERNEL k(GLOBAL int *out) { check(ID); out[ID] = 1; }"""
    assert_array_equal(any_device.run(compile_c(source), "k", [np.zeros(5, np.int32)], 5, 1)[0], [1, 0, 0, 0, 1])


def test_a_panic_is_a_trap_only_where_nothing_can_be_linked(vulkan):
    ir = compile_c("[[noreturn]] void panic(int); KERNEL k(GLOBAL int *out) { if (ID == 1) panic(7); out[ID] = 1; }")
    assert_array_equal(vulkan.run(ir, "k", [np.zeros(3, np.int32)], 3, 1)[0], [1, 0, 1])
    assert imports(llspv.translate(ir, target_env="opencl")) == ["panic"]


def test_a_modules_own_definition_wins(device):
    source = (
        "__attribute__((noinline)) float erff(float x) { return x + 40; } KERNEL k(GLOBAL float *p) { *p = erff(*p); }"
    )
    assert device.run(compile_c(source, "-ffreestanding"), "k", [np.array([2], np.float32)])[0][0] == 42


@pytest.mark.parametrize(
    ("source", "flags", "imported"),
    [
        ("float erff(float); KERNEL k(GLOBAL float *p) { *p = erff(*p); }", [], []),
        ("float erff(float); KERNEL k(GLOBAL float *p) { *p = erff(*p); }", ["-fno-builtin-erff"], ["erff"]),
        ("int erff(int); KERNEL k(GLOBAL int *p) { *p = erff(*p); }", ["-ffreestanding"], ["erff"]),
        ("float erff(float); float f(float x, _Complex float *z) { *z /= z[1]; return erff(x); }", [], ["erff"]),
    ],
    ids=["kernel", "switched off", "other prototype", "library"],
)
def test_what_stays_an_import(opencl, source, flags, imported):
    assert imports(opencl.translate(compile_c(source, *flags))) == imported
