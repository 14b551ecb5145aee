"""The expressions that NVIDIA's driver miscompiles in their plain form, on the values that show it."""

import numpy as np
import pytest
from columns import assert_same, run_expressions, sample_integers
from support import compile_cl, disassemble

pytestmark = pytest.mark.parametrize("level", ["O0", "O2"])


def check(device, operands, wanted, level, lanes=1):
    """`wanted` maps each expression to its scalar type and its values."""
    results = run_expressions(device, operands, {text: type for text, (type, _) in wanted.items()}, lanes, level=level)
    for text, (_, values) in wanted.items():
        assert_same(results[text], values, text, operands.values())


def test_swapping_two_bytes(lavapipe, level):
    x = sample_integers(np.uint16, 32)
    swaps = ["x << 8 | x >> 8", "x >> 8 ^ x << 8", "(x & 255) << 8 | (x & 0xFF00) >> 8"]
    swaps += ["rotate(x, (ushort)8)", "(short)x << 8 | ((short)x >> 8 & 255)"]
    for text in swaps:
        check(lavapipe, {"x": x}, {text: ("ushort", x.byteswap())}, level)
    check(lavapipe, {"x": x}, {"x << 8 | x >> 8": ("ushort", x.byteswap())}, level, lanes=4)


def test_bytes_that_overlap_are_not_added(lavapipe, level):
    x = sample_integers(np.uint32, 32)
    wanted = {
        "x << 8 | x >> 8": ("uint", x << 8 | x >> 8),
        "x << 8 | (x & 0xFF00FF)": ("uint", x << 8 | x & 0xFF00FF),
        "x << 8 ^ (int)x >> 24": ("uint", x << 8 ^ (x.view("i4") >> 24).view("u4")),
    }
    check(lavapipe, {"x": x}, wanted, level)


def test_negating_the_least_narrow_lane(lavapipe, level):
    x = np.array([0x80008000, 0x80808080, 1, 0xFFFF7FFF], np.uint32)
    shorts, chars = x.view("i2"), x.view("i1")
    wanted = {
        "convert_int2(-as_short2(x)).y": ("int", -shorts[1::2]),
        "convert_int4((char4)(1, 2, 0, 3) - as_char4(x)).z": ("int", -chars[2::4]),
        "convert_int4((char4)(1, (char)x, 0, 3) - as_char4(x)).z": ("int", -chars[2::4]),
        "(short)-as_short2(x).x < 5": ("int", -shorts[::2] < 5),
        "convert_int4(as_char4(x) * (char4)(2, 1, -1, 3)).z": ("int", -chars[2::4]),
        "convert_int4(as_char4(x) * (char4)(2, 1, -1, 3)).w": ("int", chars[3::4] * np.int8(3)),
        "convert_int2(convert_short2(-convert_int2(as_short2(x)))).y": ("int", -shorts[1::2]),
    }
    for text, value in wanted.items():
        check(lavapipe, {"x": x}, {text: value}, level)


def test_magnitude_of_the_least_int(lavapipe, level):
    x = sample_integers(np.int32, 16)
    check(lavapipe, {"x": x}, {"(float)abs(x)": ("float", abs(x.astype("i8")))}, level)


def test_low_word_of_a_converted_float(lavapipe, level):
    x = np.array([3, 7.9e9, 5e12, 1e19], np.float32)
    wanted = {"(uint)(ulong)x": ("uint", x.astype("u8")), "(ulong)(x / 2) >> 1": ("ulong", (x / 2).astype("u8") >> 1)}
    check(lavapipe, {"x": x}, wanted, level)


def test_rounding_through_half(lavapipe, level):
    x = np.array([0.1, 1000.7, -0.0, np.inf, np.nan, 1e-6, -2049, 1 / 3], np.float32)
    check(lavapipe, {"x": x}, {"(float)(half)x": ("float", x.astype("f2"))}, level)
    check(lavapipe, {"x": x}, {"convert_float4(convert_half4(x).wzyx).wzyx": ("float", x.astype("f2"))}, level, lanes=4)


@pytest.mark.parametrize(
    ("workaround", "statement", "plain"),
    [
        ("byte-swaps", "u[0] = (u[1] & 255) << 8 | u[2] >> 24", "OpBitwiseOr"),
        ("narrow-signs", "u[0] = abs((int)u[1])", "SAbs"),
        ("narrow-signs", "u[0] = as_uint(as_char4(u[1]) * (char4)(-1, 2, 3, 5))", "OpConstant %uchar 255"),
        ("conversions", "*(global ulong *)u = as_float(u[2])", None),
    ],
)
def test_a_workaround_can_be_switched_off(lavapipe, level, workaround, statement, plain):
    ir = compile_cl(f"kernel void k(global uint *u) {{ {statement}; }}", level=level)
    results = [lavapipe.translate(ir, workarounds=sign + workaround) for sign in "+-"]
    guarded, unguarded = (disassemble(result.binary) for result in results)
    assert (plain in unguarded and plain not in guarded) if plain else ("UMin" in guarded and "UMin" not in unguarded)
    words = np.array([0, 0x80FF8081, 0x4F123456, 0], "u4")
    first, second = (lavapipe.load(result.binary, result.layout).run("k", [words])[0] for result in results)
    assert_same(first, second, statement)
