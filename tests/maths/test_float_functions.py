"""Float functions with several results, vector operands or loose bounds, and what the expansions ask of a device."""

import math
from fractions import Fraction

import accuracy
import numpy as np
import pytest
from columns import ENABLE_HALF, FLOATS, assert_same, run_expressions
from numpy.testing import assert_allclose
from support import compile_cl, disassemble

SHAPES = [("half", 1), ("float", 1), ("double", 1), ("half", 3), ("float", 8), ("double", 2)]
MASKS = {"half": "short", "float": "int", "double": "long"}


def pairs(type):
    """Every pair of some special values, and random ones. None is a subnormal that lavapipe would flush."""
    x, y = (column[:480] for column in accuracy.sample("fmod", type, 240))
    tiny = 0 if type == "half" else np.finfo(x.dtype).tiny * 2.0**60
    return (np.where(np.abs(column) < tiny, np.copysign(0, column), column) for column in (x, y))


def quotient_bits(x, y):
    if not math.isfinite(x) or not math.isfinite(y) or y == 0:
        return 0
    quotient = round(Fraction(x) / Fraction(y))
    return (abs(quotient) % 128) * (1 if quotient > 0 else -1)


def gamma_sign(x):
    return 0 if x <= 0 and x == np.floor(x) else -1 if x < 0 and math.floor(x) % 2 else 1


@pytest.mark.parametrize(("type", "lanes"), SHAPES)
@np.errstate(all="ignore")
def test_exact_functions(lavapipe, type, lanes):
    x, y = pairs(type)
    info, width, finite = np.finfo(x.dtype), "" if lanes == 1 else lanes, np.isfinite(x)
    truth, mask = (1, "int") if lanes == 1 else (-1, MASKS[type])
    at_end = (x == 0) | np.isinf(x)
    bits = [column.view(f"u{x.itemsize}") for column in (x, y, -y)]
    cases = {
        "fract(x, &f)": (type, np.where(at_end, np.copysign(0, x), np.minimum(x - np.floor(x), 1 - info.epsneg))),
        "(fract(x, &f), f)": (type, np.floor(x)),
        "modf(x, &f)": (type, np.modf(x)[0]),
        "(modf(x, &f), f)": (type, np.trunc(x)),
        "frexp(x, &k)": (type, np.frexp(x)[0]),
        "(frexp(x, &k), k)": ("int", np.where(finite, np.frexp(x)[1], 0)),
        "ilogb(x)": ("int", np.where(x == 0, -(2**31), np.where(finite, np.frexp(x)[1] - 1, 2**31 - 1))),
        "(remquo(x, y, &k), k)": ("int", list(map(quotient_bits, x.tolist(), y.tolist()))),
        "(lgamma_r(x, &k), k)": ("int", list(map(gamma_sign, x.tolist()))),
        "nextafter(x, y)": (type, np.where(x == y, y, np.nextafter(x, y))),
        "step(x, y)": (type, ~(y < x)),
        "bitselect(x, -x, y)": (type, (bits[0] ^ (bits[1] & (bits[1] ^ bits[2]))).view(x.dtype)),
        f"nan(as_u{MASKS[type]}{width}(x))": (type, np.full_like(x, np.nan)),
        "isfinite(x)": (mask, truth * finite),
        "isnormal(x)": (mask, truth * (finite & (np.abs(x) >= info.tiny))),
        "signbit(x)": (mask, truth * np.signbit(x)),
    }
    types = {text: result for text, (result, _) in cases.items()}
    results = run_expressions(lavapipe, {"x": x, "y": y}, types, lanes, f"{type}{width} f; int{width} k;")
    for text, (_, want) in cases.items():
        assert_same(results[text], want, text, [x, y])


@pytest.mark.parametrize(("type", "lanes"), SHAPES[3:])
def test_common_functions_and_paired_results(lavapipe, type, lanes):
    x, y = np.random.default_rng(3).uniform(0.25, 2, (2, 48)).astype(FLOATS[type])
    a, b, T = x.astype(float), y.astype(float), f"({type}{lanes})"
    share = np.clip(a - 0.5, 0, 1)
    cases = {
        "sincos(x, &f)": np.sin(a),
        "(sincos(x, &f), f)": np.cos(a),
        "remquo(x, y, &k)": list(map(math.remainder, a, b)),
        "mad(x, y, x)": a * b + a,
        f"mix(x, y, {T}0.25f)": a + (b - a) / 4,
        f"smoothstep({T}0.5f, {T}1.5f, x)": share * share * (3 - 2 * share),
        f"clamp(x, {T}0.5f, {T}1.5f)": np.clip(a, 0.5, 1.5),
        "max(x, y) - min(x, y)": np.abs(a - b),
        f"pow(-x, {T}2)": a * a,
        f"pown(-x, (int{lanes})7)": -(a**7),
    }
    prologue = f"{type}{lanes} f; int{lanes} k;"
    results = run_expressions(lavapipe, {"x": x, "y": y}, dict.fromkeys(cases, type), lanes, prologue)
    for text, want in cases.items():
        assert_allclose(results[text], want, rtol=4 * np.finfo(x.dtype).eps, atol=np.finfo(x.dtype).eps, err_msg=text)


@pytest.mark.parametrize(("type", "lanes"), [("half", 2), ("float", 1), ("float", 3), ("double", 4)])
def test_geometric_functions_neither_overflow_nor_underflow(lavapipe, type, lanes):
    info, random, T = np.finfo(FLOATS[type]), np.random.default_rng(4), f"({type}{'' if lanes == 1 else lanes})"
    exponents = np.linspace(info.minexp + 3, info.maxexp - 3, 64).astype(int)[:, None]
    directions = (random.uniform(0.5, 1, (64, lanes)) * random.choice([-1, 1], (64, lanes))).astype(info.dtype)
    x = np.ldexp(directions, exponents)
    norm = np.linalg.norm(directions.astype(float), axis=1, keepdims=True)
    length = np.broadcast_to(np.ldexp(norm, exponents), x.shape)
    cases = {f"{T}length(x)": length, f"{T}distance(x, -x)": 2 * length, "normalize(x)": directions / norm}
    results = run_expressions(lavapipe, {"x": x.ravel()}, dict.fromkeys(cases, type), lanes)
    for text, want in cases.items():
        assert_allclose(results[text], want.ravel(), rtol=3 * info.eps, err_msg=text)


def test_normalize_of_special_vectors(lavapipe):
    x = np.array([0, -0.0, np.inf, -3, -np.inf, np.inf, np.nan, 1], "f4")
    result = run_expressions(lavapipe, {"x": x}, {"normalize(x)": "float"}, 2)["normalize(x)"]
    assert_allclose(result, [0, -0.0, 1, -0.0, -(0.5**0.5), 0.5**0.5, np.nan, np.nan], rtol=3e-7)
    assert_same(result[:4], [0, -0.0, 1, -0.0], "normalize")


@pytest.mark.parametrize("lanes", [3, 4])
def test_products_and_fast_geometric_functions(lavapipe, lanes):
    x, y = np.random.default_rng(5).uniform(-2, 2, (2, 8, lanes)).astype("f4")
    x[0] = 0
    length = np.linalg.norm(x, axis=1, keepdims=True)
    cases = {
        "cross(x, y)": np.pad(np.cross(x[:, :3], y[:, :3]), ((0, 0), (0, lanes - 3))),
        f"(float{lanes})dot(x, y)": (x * y).sum(axis=1, keepdims=True),
        f"(float{lanes})fast_length(x)": length,
        f"(float{lanes})fast_distance(x, y)": np.linalg.norm(x - y, axis=1, keepdims=True),
        "fast_normalize(x)": x / np.where(length == 0, 1, length),
    }
    results = run_expressions(lavapipe, {"x": x.ravel(), "y": y.ravel()}, dict.fromkeys(cases, "float"), lanes)
    for text, want in cases.items():
        assert_allclose(results[text], np.broadcast_to(want, x.shape).ravel(), atol=2e-6, err_msg=text)


APPROXIMATE = {
    **{
        f"{name}(x)": accuracy.FUNCTIONS[name].plain
        for name in ["cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan"]
    },
    "powr(x, 1.5f)": lambda x: x**1.5,
}


@pytest.mark.parametrize("prefix", ["native_", "half_"])
def test_native_and_half_functions(lavapipe, prefix):
    x = np.linspace(0.1, 1.4, 64, dtype="f4")
    cases = APPROXIMATE | {"recip(x)": np.reciprocal, "divide(3.0f, x)": lambda x: 3 / x}
    results = run_expressions(lavapipe, {"x": x}, {prefix + text: "float" for text in cases})
    for text, reference in cases.items():
        assert_allclose(results[prefix + text], reference(x.astype(float)), rtol=1e-3, err_msg=text)


def test_half_functions_keep_their_bound_beside_zeros(lavapipe):
    """8192 ulp, for angles up to 2**16."""
    angles = (np.arange(1, 41000, 321) * (np.pi / 2)).astype("f4")
    near_one = (1 + np.arange(-64, 64) * 2.0**-23).astype("f4")
    cases = {f"half_{name}(x)": getattr(np, name)(angles.astype(float)) for name in ("sin", "cos", "tan")}
    cases |= {f"half_{name}(y)": getattr(np, name)(near_one.astype(float)) for name in ("log", "log2", "log10")}
    cases["half_powr(y, 4e6f)"] = near_one.astype(float) ** 4e6
    results = run_expressions(lavapipe, {"x": angles, "y": near_one}, dict.fromkeys(cases, "float"))
    for text, want in cases.items():
        assert_allclose(results[text], want, rtol=2**-11, err_msg=text)


def test_fast_math_values(lavapipe):
    x = np.linspace(0.1, 0.9, 64, dtype="f4")
    names = ("acos", "asin", "atan", "cosh")
    cases = APPROXIMATE | {f"{name}(x)": accuracy.FUNCTIONS[name].plain for name in names}
    cases |= {
        "atan2(x, -1.0f)": lambda x: np.arctan2(x, -1),
        "pow(-x, (float)(i % 5 - 1))": lambda x: (-x) ** (np.arange(64) % 5 - 1),
        "pown(-x, i % 5 - 1)": lambda x: (-x) ** (np.arange(64) % 5 - 1),
        "sincos(x, &f) + f": lambda x: np.sin(x) + np.cos(x),
    }
    expressions = dict.fromkeys(cases, "float")
    results = run_expressions(lavapipe, {"x": x}, expressions, 1, "float f;", flags=("-cl-fast-relaxed-math",))
    for text, reference in cases.items():
        assert_allclose(results[text], reference(x.astype(float)), rtol=2e-3, err_msg=text)


def assembly(device, type, expression, flags=(), **options):
    source = f"{ENABLE_HALF}kernel void k(global {type} *p) {{ {type} x = p[0], y = p[1]; p[0] = {expression}; }}"
    return disassemble(device.translate(compile_cl(source, flags=flags, triple="spir"), **options).binary)


def test_only_fast_math_takes_the_hardware_instruction(lavapipe):
    fast = ("-cl-fast-relaxed-math",)
    assert " Sin " not in assembly(lavapipe, "float", "sin(x)")
    assert " Sin " in assembly(lavapipe, "float", "native_sin(x)")
    assert " Sin " in assembly(lavapipe, "float", "sin(x)", fast)
    assert " Sin " not in assembly(lavapipe, "double", "sin(x)", fast)
    assert "OpFunctionCall" in assembly(lavapipe, "double", "sqrt(x) / y")
    assert "OpFunctionCall" not in assembly(lavapipe, "double", "sqrt(x) / y", fast)


def test_fma_takes_its_extension(lavapipe):
    assert "OpFmaKHR" in assembly(lavapipe, "float", "fma(x, y, x)", spirv_ext="+SPV_KHR_fma")


@pytest.mark.parametrize(("type", "own"), [("half", ["Float16"]), ("float", []), ("double", ["Float64"])])
def test_no_function_needs_a_wider_type(lavapipe, type, own):
    operands = {"f": "x", "ff": "x, y", "fff": "x, y, x", "fi": "x, (int)y"}
    calls = [f"{name}({operands[row.operands]})" for name, row in accuracy.FUNCTIONS.items() if name != "divide"]
    text = assembly(lavapipe, type, " + ".join([*calls, "nextafter(x, y)", "bitselect(x, y, -x)", "x / y"]))
    assert [name for name in ("Int8", "Int64", "Float16", "Float64") if f"OpCapability {name}\n" in text] == own


def test_half_storage_needs_no_half_arithmetic(lavapipe):
    text = assembly(lavapipe, "float", "(vstore_half_rtz(x, 9, (global half *)p), vload_half(5, (global half *)p))")
    assert "Float16" not in text
