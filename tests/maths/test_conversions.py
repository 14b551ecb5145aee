"""Saturating and rounding conversions on Vulkan, against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from columns import DTYPES, FLOATS, INTEGERS, assert_same, run_expressions, sample_integers, wrapped
from support import compile_cl

MODES = {"rte": round, "rtz": math.trunc, "rtp": math.ceil, "rtn": math.floor}


def to_float(number, dtype, mode):
    """An int or float, rounded to `dtype`."""
    if number == 0 or not math.isfinite(number):
        return float(number)
    info = np.finfo(dtype)
    exponent = (abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]) - 1
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    size = abs(MODES[mode](Fraction(number) / unit) * unit)
    if size > float(info.max):
        size = math.inf if mode in ("rte", "rtp" if number > 0 else "rtn") else info.max
    return math.copysign(size, number)


def to_integer(number, dtype, mode):
    info = np.iinfo(dtype)
    return 0 if math.isnan(number) else MODES[mode](min(max(number, info.min), info.max))


def sample_floats(dtype, count=480):
    """Ties, limits and their neighbours, then numbers over the ranges of every narrower type. None is subnormal."""
    random = np.random.default_rng(1)
    limits = [2.0**place for place in (7, 8, 15, 16, 31, 32, 63, 64, 128, -14, -24, -25, -126)]
    with np.errstate(over="ignore"):
        edges = np.array([*limits, 0.5, 1.5, 2.5, 127.5, 255.5, 65504, 65520, 2049, 2051, 2**24 + 1, 3 * 2**-25], dtype)
        edges = np.concatenate([edges, np.nextafter(edges, dtype(0)), np.nextafter(edges, dtype(np.inf))])
        exponents = np.where(
            random.random(count) < 0.7, random.integers(-27, 20, count), random.integers(-120, 130, count)
        )
        drawn = np.ldexp(random.uniform(-2, 2, count), exponents).astype(dtype)
    numbers = np.concatenate([np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype), edges, -edges, drawn])[:count]
    # lavapipe flushes subnormal floats and doubles.
    return (
        numbers
        if dtype is np.float16
        else np.where(np.abs(numbers) < np.finfo("f4").tiny, np.copysign(0, numbers), numbers)
    )


def check(device, column, cases, lanes):
    """`cases` maps a conversion's type and suffix to what it makes of a Python number."""
    width = "" if lanes == 1 else lanes
    texts = {f"convert_{type}{width}{suffix}(x)": (type, reference) for (type, suffix), reference in cases.items()}
    results = run_expressions(device, {"x": column}, {text: type for text, (type, _) in texts.items()}, lanes)
    for text, (type, reference) in texts.items():
        want = [reference(number) for number in column.tolist()]
        assert_same(results[text], wrapped(want, np.uint64) if type in INTEGERS else want, text, [column])


def rounding(to, types, prefix=""):
    return {
        (type, f"{prefix}_{mode}"): lambda number, type=type, mode=mode: to(number, DTYPES[type], mode)
        for type in types
        for mode in MODES
    }


@pytest.mark.parametrize(("type", "lanes"), [*((type, 1) for type in INTEGERS), ("int", 3)])
def test_from_integers(lavapipe, type, lanes):
    cases = {key: case for key, case in rounding(to_integer, INTEGERS, "_sat").items() if key[1] == "_sat_rtz"}
    check(lavapipe, sample_integers(INTEGERS[type], 240), cases | rounding(to_float, FLOATS), lanes)


@pytest.mark.parametrize(("type", "lanes"), [("half", 1), ("float", 1), ("double", 1), ("float", 2)])
def test_from_floats(lavapipe, type, lanes):
    cases = rounding(to_integer, INTEGERS, "_sat") | rounding(to_float, FLOATS)
    check(lavapipe, sample_floats(FLOATS[type]), cases, lanes)


def test_rounding_without_saturation(lavapipe):
    check(lavapipe, np.arange(-40, 40, dtype="f4") / 4, rounding(to_integer, ("char", "int", "long")), 8)


def test_doubles_round_to_subnormal_floats(lavapipe):
    numbers = np.ldexp(np.random.default_rng(2).uniform(-2, 2, 64), np.arange(-180, -116))
    cases = rounding(to_float, ["float"])
    del cases["float", "_rte"]
    check(lavapipe, numbers, cases, 1)


def test_narrowing_and_widening_again_rounds(lavapipe):
    x = np.array([0.1, 1 / 3, 1000.7, -2049.0])
    expressions = {"(double)(float)x": "double", "(double)(half)x": "double", "(float)(half)y": "float"}
    results = run_expressions(lavapipe, {"x": x, "y": x.astype("f4")}, expressions)
    for text, narrow in zip(expressions, ("f4", "f2", "f2"), strict=True):
        assert_same(results[text], x.astype(narrow), text, [x])


HALF_STORAGE = """
kernel void load(global float *out, global const half *in) {
  int i = get_global_id(0), n = get_global_size(0);
  vstore4(vload_half4(i, in), i, out);
  vstore4(vloada_half4(i, in), n + i, out);
  vstore4((float4)(vloada_half3(i, in), vload_half(4 * i + 3, in)), 2 * n + i, out);
}
#define STORE(TYPE) \\
  kernel void store_##TYPE(global half *out, global const TYPE *in) { \\
    int i = get_global_id(0), n = get_global_size(0); \\
    TYPE##4 x = vload4(i, in); \\
    vstore_half4(x, i, out); \\
    vstorea_half3_rtz(x.xyz, n + i, out); \\
    vstore_half_rtz(x.w, 4 * (n + i) + 3, out); \\
    vstorea_half4_rtp(x, 2 * n + i, out); \\
    vstore_half3_rtn(x.yzw, 0, out + 4 * (3 * n + i) + 1); \\
    vstore_half_rtn(x.x, 4 * (3 * n + i), out); \\
  }
STORE(float)
STORE(double)
"""


@pytest.fixture(scope="module")
def half_storage(lavapipe):
    return lavapipe.build(compile_cl(HALF_STORAGE))


def test_every_half_loads(half_storage):
    halves = np.arange(2**16, dtype="u2").view("f2")
    loaded = half_storage.run("load", [np.zeros(3 * 2**16, "f4"), halves], 2**14, 64)[0]
    assert_same(loaded, np.tile(halves, 3), "vload_half")


@pytest.mark.parametrize("type", ["float", "double"])
def test_halves_are_stored_with_each_rounding(half_storage, type):
    numbers = sample_floats(FLOATS[type])
    stored = half_storage.run(f"store_{type}", [np.zeros(4 * len(numbers), "f2"), numbers], len(numbers) // 4)[0]
    for mode, row in zip(MODES, stored.reshape(4, -1), strict=True):
        assert_same(row, [to_float(number, np.float16, mode) for number in numbers.tolist()], mode, [numbers])
