"""What flags and options allow of the source's arithmetic, and what they do not."""

import re

import accuracy
import numpy as np
import pytest
from columns import ENABLE_HALF, FLOATS, assert_same, run_expressions
from model import Model
from support import compile_cl, disassemble, run_tool

import llspv
from llspv.ir.values import LOOSE
from llspv.maths.hardware import APPROXIMATIONS, ON_REQUEST

FAST = ("-cl-fast-relaxed-math",)
ROUNDED = ("-cl-fp32-correctly-rounded-divide-sqrt",)


def arithmetic(device, body, flags=(), clang=19, **options):
    """The float instructions of a kernel. A `!` marks NoContraction."""
    source = f"kernel void k(global float *o, float x, float y, float z, float4 v) {{ {body}; }}"
    text = disassemble(device.translate(compile_cl(source, clang, flags=flags), **options).binary)
    strict = set(re.findall(r"OpDecorate (%\w+) NoContraction", text))
    found = re.findall(r"(%\w+) = Op(?:ExtInst \S+ \S+ |(?=F[A-Z][a-z]+ |Fma|Dot))(\w+)", text)
    return [name + "!" * (result in strict) for result, name in found]


def test_contract_does_not_reassociate(any_device):
    source = """
    #pragma clang fp contract(fast)
    kernel void k(global float *o, float x, float one) {
      o[0] = (x + 12582912.0f) - 12582912.0f;
      o[1] = (x * one + 12582912.0f) - 12582912.0f;
      o[2] = mad(-12582912.0f, one, mad(x, one, 12582912.0f));
      float sum = 1e8f + x;
      o[3] = (sum - 1e8f) - x;
    }"""
    out = any_device.run(compile_cl(source), "k", [np.zeros(4, "f4"), np.float32(2.6), np.float32(1)])[0]
    assert_same(out, [3, 3, 3, -2.6], "sums")


def test_the_default_product_and_sum_is_one_strict_fma(lavapipe):
    assert arithmetic(lavapipe, "*o = x * y + z") == ["Fma!"]


def test_contract_fuses_a_product_that_nothing_else_uses(lavapipe):
    flags = ("-ffp-contract=fast",)
    assert arithmetic(lavapipe, "float p = x * y; *o = p + z", flags) == ["Fma!"]
    assert arithmetic(lavapipe, "float p = x * y; o[0] = p + z; o[1] = p", flags) == ["FMul!", "FAdd!"]
    operands = {name: np.array([value], "f4") for name, value in zip("xyz", (3, 5, 100), strict=True)}
    for text, value in {"x * y - z": -85, "z - x * y": 85, "x * y - z * x": -285, "z + x * y": 115}.items():
        assert run_expressions(lavapipe, operands, {text: "float"}, flags=flags)[text] == value


def test_mad_enable_fuses_and_takes_the_devices_fma(lavapipe):
    flags = ("-cl-mad-enable",)
    assert arithmetic(lavapipe, "*o = fma(x, y, z)", flags) == ["Fma!"]
    assert arithmetic(lavapipe, "float p = x * y; *o = p + z", flags) == ["Fma!"]


@pytest.mark.parametrize("clang", [14, 22])
def test_fast_math_leaves_the_driver_free(lavapipe, clang):
    assert sorted(arithmetic(lavapipe, "*o = fma(x, y, z) / sqrt(x + y)", FAST, clang)) == [
        "FAdd",
        "FDiv",
        "Fma",
        "Sqrt",
    ]
    assert arithmetic(lavapipe, "*o = normalize(v).x", FAST, clang) == ["Dot", "InverseSqrt", "FMul"]
    assert "!" not in "".join(
        arithmetic(lavapipe, "*o = mix(x, y, z) + degrees(x) + exp10(y) + pow(x, z)", FAST, clang)
    )


def test_the_user_may_say_that_the_device_fuses(lavapipe):
    assert len(arithmetic(lavapipe, "*o = fma(x, y, z)")) > 20
    assert arithmetic(lavapipe, "*o = fma(x, y, z)", native="fma") == ["Fma!"]
    assert arithmetic(lavapipe, "*o = fma(x, y, z)", has="shaderFmaFloat32") == ["FmaKHR!"]
    assert "FmaKHR!" not in arithmetic(lavapipe, "*o = fma(x, y, z)", has="shaderFmaFloat64")


def test_only_the_named_built_ins_are_native(lavapipe):
    assert arithmetic(lavapipe, "*o = fmin(sin(x), y) / z", native="sin,fmin,divide") == ["Sin", "NMin", "FDiv!"]
    found = arithmetic(lavapipe, "*o = sin(x) + cos(y) + erf(z)", native="sin,erf")
    assert "Sin" in found and "Cos" not in found


@pytest.mark.parametrize(("type", "tolerance"), [("half", 2e-2), ("float", 1e-3), ("double", 1e-12)])
def test_native_built_ins_are_near_the_true_values(lavapipe, type, tolerance):
    names = {op.removeprefix("ocl.") for op in APPROXIMATIONS | ON_REQUEST} & set(accuracy.FUNCTIONS)
    x, y = np.array([[0.3, 0.7, 0.85, 0.125], [0.6, 0.2, 1.75, 0.9]], accuracy.FLOATS[type])
    columns = {"x": x, "y": y, "k": np.array([2, 3, -2, 1], "i4"), "above": x + 1}
    arguments = {"f": ["x"], "ff": ["x", "y"], "fff": ["x", "y", "x"], "fi": ["x", "k"]}
    calls = {name: ["above"] if name == "acosh" else arguments[accuracy.FUNCTIONS[name].operands] for name in names}
    texts = {name: f"{name}({', '.join(calls[name])})" for name in sorted(names)}
    results = run_expressions(lavapipe, columns, dict.fromkeys(texts.values(), type), options={"native": "all"})
    for name, text in texts.items():
        rows = zip(*(columns[each].tolist() for each in calls[name]), strict=True)
        expected = [accuracy.FUNCTIONS[name].plain(*row) for row in rows]
        np.testing.assert_allclose(results[text], expected, tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("type", ["half3", "float8", "double16"])
def test_native_built_ins_take_any_vector(lavapipe, type):
    lanes = type.lstrip("abdefhlotu")
    arguments = {"f": "x", "ff": "x, y", "fff": "x, y, x", "fi": f"x, convert_int{lanes}(y)"}
    names = {op.removeprefix("ocl.") for op in APPROXIMATIONS | ON_REQUEST} & set(accuracy.FUNCTIONS)
    calls = " + ".join(f"{name}({arguments[accuracy.FUNCTIONS[name].operands]})" for name in sorted(names))
    source = f"{ENABLE_HALF}kernel void k(global {type} *p) {{ {type} x = p[0], y = p[1]; p[0] = {calls}; }}"
    assert "OpFRem" in disassemble(lavapipe.translate(compile_cl(source), native="all").binary)


def test_a_fast_normalize_keeps_a_zero_vector(lavapipe):
    x = np.array([0, 0, 3, 4], "f4")
    out = run_expressions(lavapipe, {"x": x}, {"normalize(x)": "float"}, lanes=2, flags=FAST)["normalize(x)"]
    np.testing.assert_allclose(out, [0, 0, 0.6, 0.8], 1e-5)


def test_great_divisors():
    x, y = np.array([[3e38, 1e30, np.inf, -2e38, 1], [3e38, -(2.0**127), 3e38, 9e37, 3]], "f4")
    np.testing.assert_allclose(Model().evaluate("divide", "float", [x, y], LOOSE), x / y, 3e-7)


@pytest.mark.parametrize("body", ["*o = x / 3", "*o = 1 / x", "*o = x / as_int(y)"])
def test_a_division_that_cannot_go_wrong_is_not_scaled(lavapipe, body):
    assert arithmetic(lavapipe, body) == ["FDiv!"]


@pytest.mark.parametrize(("name", "exact"), [("divide", np.divide), ("sqrt", np.sqrt)])
def test_correct_rounding_on_a_loose_device(name, exact):
    operands = accuracy.sample(name, "float", 60_000)
    beside = np.concatenate([1 - np.arange(1, 40) * 2.0**-24, 1 + np.arange(1, 40) * 2.0**-23]).astype("f4")
    operands = [
        np.concatenate(pair) for pair in zip(operands, [np.repeat(beside, 78), np.tile(beside, 78)], strict=False)
    ]
    with np.errstate(all="ignore"):
        assert_same(Model().evaluate(name, "float", operands), exact(*operands), name, operands)


def test_the_flag_asks_for_correct_rounding(lavapipe):
    random = np.random.default_rng(0)
    x, y = np.ldexp(random.uniform(1, 2, (2, 256)), random.integers(-60, 60, (2, 256))).astype("f4")
    results = run_expressions(lavapipe, {"x": x, "y": -y}, {"x / y": "float", "sqrt(x)": "float"}, 4, flags=ROUNDED)
    assert_same(results["x / y"], x / -y, "x / y")
    assert_same(results["sqrt(x)"], np.sqrt(x), "sqrt")
    for body in ("*o = x / y", "*o = sqrt(x)"):
        assert "RoundEven" in arithmetic(lavapipe, body, ROUNDED)
        assert "RoundEven" not in arithmetic(lavapipe, body)


def test_halves_are_divided_exactly(lavapipe):
    ir = compile_cl(ENABLE_HALF + "kernel void k(global half *p) { p[0] = p[1] / p[2]; }")
    assert "llspv_divide_float" in disassemble(lavapipe.translate(ir).binary)


def test_a_division_that_lost_its_metadata_follows_the_others_of_opencl_c(lavapipe):
    ir = compile_cl("kernel void k(global float *p) { p[0] = p[1] / p[2]; p[3] = p[4] / p[5]; }")
    ir = re.sub(r", !fpmath !\d+", "", ir, count=1)
    assert "llspv_divide" not in disassemble(lavapipe.translate(ir).binary)
    other_language = re.sub(r"!opencl.ocl.version = .*", "", ir)
    assert disassemble(lavapipe.translate(other_language).binary).count("OpFunctionCall") == 1


@pytest.mark.parametrize("type", ["half", "float", "double"])
def test_a_sine_and_a_cosine_of_one_angle_reduce_it_once(lavapipe, type):
    source = f"kernel void k(global {type}2 *p) {{ {type}2 x = p[get_global_id(0)]; p[get_global_id(0)] = BODY; }}"
    results = {}
    for body in ("sin(x)", "cos(x)", "sin(x) - cos(x)"):
        ir = compile_cl(ENABLE_HALF + source.replace("BODY", body))
        results[body] = lavapipe.run(ir, "k", [np.array([0.5, -3, 100, 6e4, -0.0, np.inf], FLOATS[type])], 3)[0]
    result = lavapipe.translate(ir)
    assert len(re.findall(r"OpFunctionCall \S+ %llspv_reduce_angle", disassemble(result.binary))) == 2
    assert "llspv_sin_" not in disassemble(result.binary)
    assert_same(results["sin(x) - cos(x)"], results["sin(x)"] - results["cos(x)"], "difference")


def test_a_linked_function_keeps_its_correctly_rounded_division(lavapipe, tmp_path):
    source = "kernel void NAME(global float *p) { p[0] = p[1] / p[2]; }"
    loose, exact = compile_cl(source.replace("NAME", "a")), compile_cl(source.replace("NAME", "b"), flags=ROUNDED)
    (tmp_path / "a.ll").write_text(loose)
    (tmp_path / "b.ll").write_text(exact)
    # A linker that is called as a library leaves the first file's name on its result.
    by_llvm = run_tool("llvm-link-22", "-S", tmp_path / "a.ll", tmp_path / "b.ll").replace(b'"llvm-link"', b'"a.cl"')
    for result in (lavapipe.translate(by_llvm), llspv.link([("a", loose), ("b", exact)], target_env="vulkan1.3")):
        assert len(re.findall(r"OpFunctionCall \S+ %llspv_divide", disassemble(result.binary))) == 1
