"""The maths, integer, common, geometric and relational functions, and the shuffles."""

from __future__ import annotations

from typing import Final

from ..ir.types import BOOL, I8, I32, Type, floating, integer, vector
from ..ir.values import Value
from .bits import integer_dot
from .call import Call, Row, rows
from .demangle import Signature


def _splat_operands(call: Call) -> None:
    """OpenCL C lets some operands be scalars beside vectors; OpenCL.std does not."""
    call.become(call.op, [call.builder.splat(operand, call.type) for operand in call.operands])


def _with_float_output(call: Call) -> None:
    call.become(call.op, call.operands, call.type)


def _with_int_output(call: Call) -> None:
    call.become(call.op, call.operands, call.type.with_scalar(I32))


def _dot(call: Call) -> Value | None:
    if call.type.is_int:
        return integer_dot(call)
    call.become("OpDot" if call.operands[0].type.is_vector else "fmul", call.operands)
    return None


def _compare(call: Call) -> Value:
    return call.widen(call.builder.compare(call.op, call.operands[0], call.operands[1]))


def _classify(call: Call) -> Value:
    return call.widen(call.builder.emit(call.op, call.type.with_scalar(BOOL), call.operands[0]))


def _test_sign_bits(call: Call) -> Value:
    signs = call.builder.compare("slt", call.operands[0], 0)
    return call.widen(call.builder.emit(call.op, BOOL, signs) if signs.type.is_vector else signs)


def is_overload(signature: Signature) -> bool:
    """Whether OpenCL C has the function for these vectors. A user may well declare `cross` for a float2."""
    name, types = signature.name, [parameter.type for parameter in signature.parameters]
    counts = {type.count for type in types if type.is_vector}
    if name == "cross":
        return counts in ({3}, {4})
    if name == "dot" and signature.shape == "ii":
        return types == [vector(I8, 4)] * 2
    return name.startswith("shuffle") or (len(counts) <= 1 and not (name in _GEOMETRIC and counts & {8, 16}))


def result_type(name: str, types: list[Type]) -> Type:
    """Of the function of OpenCL.std with that name in OpenCL C, given its operands' types."""
    shape = types[-1] if name.startswith("shuffle") else max(types, key=lambda type: type.count)
    lane = types[0].scalar
    if name == "nan":
        lane = floating(max(lane.bits, 16))
    elif name in ("ilogb", "upsample"):
        lane = I32 if name == "ilogb" else integer(2 * lane.bits)
    return lane if name.endswith(("length", "distance")) else shape.with_scalar(lane)


_GEOMETRIC: Final = ("dot", "length", "distance", "normalize", "fast_length", "fast_distance", "fast_normalize")
_APPROXIMATE: Final = "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan"
_BY_SIGN: Final = "- ocl.s_{} ocl.u_{}"

ROWS: Final[dict[str, Row]] = {
    **rows(
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erfc erf exp exp2 exp10 expm1 "
        "fabs floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma "
        "trunc degrees radians sign length normalize fast_length fast_normalize",
        "f",
        "ocl.{}",
    ),
    **rows(" ".join([f"half_{name} native_{name}" for name in _APPROXIMATE.split()]), "f", "ocl.{}"),
    **rows(
        "atan2 atan2pi copysign fdim fmod hypot maxmag minmag nextafter pow powr remainder half_divide half_powr "
        "native_divide native_powr cross distance fast_distance",
        "ff",
        "ocl.{}",
    ),
    **rows("fma mad", "fff", "ocl.{}"),
    **rows("fmax fmin step", "ff", "ocl.{}", _splat_operands),
    **rows("mix smoothstep", "fff", "ocl.{}", _splat_operands),
    **rows("ldexp pown rootn", "fi", "ocl.{}", _splat_operands),
    **rows("fract modf sincos", "fp", "ocl.{}", _with_float_output),
    **rows("frexp lgamma_r", "fp", "ocl.{}", _with_int_output),
    "remquo": Row("ffp", "ocl.remquo", _with_int_output),
    **rows("max min", "ff ii", "ocl.f{}_common ocl.s_{} ocl.u_{}", _splat_operands),
    "clamp": Row("fff iii", "ocl.fclamp ocl.s_clamp ocl.u_clamp", _splat_operands),
    **rows("nan clz ctz popcount", "i", "ocl.{}"),
    **rows("abs", "i", _BY_SIGN),
    **rows("abs_diff add_sat sub_sat hadd rhadd mul_hi mul24 upsample", "ii", _BY_SIGN),
    **rows("mad_hi mad_sat mad24", "iii", _BY_SIGN),
    "rotate": Row("ii", "ocl.rotate"),
    "dot": Row("ff ii", expand=_dot),
    "select": Row("nni", "ocl.select"),
    "bitselect": Row("nnn", "ocl.bitselect"),
    "shuffle": Row("ni", "ocl.shuffle"),
    "shuffle2": Row("nni", "ocl.shuffle2"),
    "isequal": Row("ff", "oeq", _compare),
    "isnotequal": Row("ff", "une", _compare),
    "isgreater": Row("ff", "ogt", _compare),
    "isgreaterequal": Row("ff", "oge", _compare),
    "isless": Row("ff", "olt", _compare),
    "islessequal": Row("ff", "ole", _compare),
    "islessgreater": Row("ff", "one", _compare),
    "isordered": Row("ff", "ord", _compare),
    "isunordered": Row("ff", "uno", _compare),
    "isfinite": Row("f", "OpIsFinite", _classify),
    "isinf": Row("f", "OpIsInf", _classify),
    "isnan": Row("f", "OpIsNan", _classify),
    "isnormal": Row("f", "OpIsNormal", _classify),
    "signbit": Row("f", "OpSignBitSet", _classify),
    "any": Row("i", "OpAny", _test_sign_bits),
    "all": Row("i", "OpAll", _test_sign_bits),
}
