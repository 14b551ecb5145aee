"""Saturating and rounding conversions, whose decorations shaders lack."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.expr import Expr, map_lanes, select
from ..ir.types import F16, F32, Type
from ..ir.values import Instruction, Value
from .floats import FORMATS, INF, at_most, format_of, from_words, is_nan, power_of_two
from .integers import absolute, bit_length, clamp, maximum, minimum, value_range
from .narrowing import rounds_outwards, to_half_bits, truncated_float_bits
from .routine import call_shared, widened

_MODES: Final = ("RTE", "RTZ", "RTP", "RTN")
_TO_WHOLE: Final = {"RTE": "glsl.RoundEven", "RTP": "glsl.Ceil", "RTN": "glsl.Floor"}


def rounding_mode(mode: int | str) -> str:
    return mode if isinstance(mode, str) else _MODES[mode]


def _saturate(x: Expr, scalar: Type, from_signed: bool, to_signed: bool) -> Expr:
    (least, greatest), (low, high) = value_range(x.type, from_signed), value_range(scalar, to_signed)
    if low > least and high < greatest:
        x = clamp(x, low, high, from_signed)
    elif low > least:
        x = maximum(x, low, from_signed)
    elif high < greatest:
        x = minimum(x, high, from_signed)
    return x.resize(scalar, from_signed)


def _float_to_int(x: Expr, scalar: Type, signed: bool, saturated: bool, mode: str) -> Expr:
    op = "fptosi" if signed else "fptoui"
    if mode in _TO_WHOLE:
        x = x.apply(_TO_WHOLE[mode])
    if not saturated:
        return x.cast(op, scalar)
    x = widened(x)
    form = format_of(x)
    low, high = value_range(scalar, signed)
    # The greatest float that converts: `high` without the bits that a float cannot hold.
    spare = max(high.bit_length() - form.precision, 0)
    top = min(high >> spare << spare, int(form.largest))
    result = x.apply("glsl.NClamp", max(float(low), -form.largest), float(top)).cast(op, scalar)
    if top != high:
        result = select(x > float(top), high, result)
    return select(is_nan(x), 0, result) if signed else result


def _int_to_float_directed(n: Expr, scalar: Type, signed: bool, mode: str) -> Expr:
    """Only exact steps: the bits that fit are converted, and one unit of the last is added if the mode says so."""
    form = FORMATS[scalar.bits]
    magnitude = absolute(n, signed)
    dropped = maximum(bit_length(magnitude) - form.precision, 0, True)
    kept = magnitude & n.constant(-1) << dropped.resize(n.type)
    inner = kept.cast("uitofp", F32 if scalar is F16 else scalar)
    negative = n < 0 if signed else n.eq(0).constant(0)
    outwards = rounds_outwards(negative, mode)
    result = select(outwards & kept.ne(magnitude), inner + power_of_two(dropped, inner), inner)
    if scalar is F16:
        result = select(outwards & (result > form.largest), INF, at_most(result, form.largest))
    return select(negative, -result, result).resize(scalar)


def _int_to_float(n: Expr, scalar: Type, signed: bool, mode: str) -> Expr:
    if mode in ("", "RTE") or n.type.bits <= FORMATS[scalar.bits].precision:
        return n.cast("sitofp" if signed else "uitofp", scalar)
    name = f"{'signed' if signed else 'unsigned'}_to_{scalar}_{mode.lower()}"

    def convert(lane: Expr) -> Expr:
        return call_shared(name, lambda value: _int_to_float_directed(value, scalar, signed, mode), lane)

    return map_lanes(convert, n)


def _double_to_float_directed(x: Expr, mode: str) -> Expr:
    bits, lost = truncated_float_bits(x)
    return select(lost & rounds_outwards(bits < 0, mode), bits + 1, bits).bitcast(F32)


def _float_to_float(x: Expr, scalar: Type, mode: str) -> Expr:
    if scalar is F16 and mode and x.type.bits > 16:
        return map_lanes(lambda lane: from_words([to_half_bits(lane, mode)], F16), x)
    if mode in ("", "RTE") or scalar.bits >= x.type.bits:
        return x.resize(scalar)
    name = f"to_float_{mode.lower()}"
    return map_lanes(lambda lane: call_shared(name, lambda value: _double_to_float_directed(value, mode), lane), x)


def _convert(builder: Builder, instruction: Instruction) -> Value | None:
    saturated, mode = instruction.op.startswith("OpSat"), ""
    for decoration in instruction.decorations:
        saturated = saturated or decoration[0] == "SaturatedConversion"
        if decoration[0] == "FPRoundingMode":
            mode = rounding_mode(decoration[1])
    x, scalar = Expr(builder, instruction.operands[0]), instruction.type.scalar
    from_signed, to_signed = _SIGNEDNESS[instruction.op]
    if x.type.scalar.is_float:
        if scalar.is_float:
            return _float_to_float(x, scalar, mode).value
        return _float_to_int(x, scalar, to_signed, saturated, mode).value
    if scalar.is_float:
        return _int_to_float(x, scalar, from_signed, mode).value
    return (_saturate(x, scalar, from_signed, to_signed) if saturated else x.resize(scalar, from_signed)).value


def _if_decorated(builder: Builder, instruction: Instruction) -> Value | None:
    return _convert(builder, instruction) if instruction.decorations else None


# Whether the operand and the result are signed integers.
_SIGNEDNESS: Final = {
    **dict.fromkeys(("trunc", "zext", "uitofp", "fptoui", "fptrunc", "fpext"), (False, False)),
    **dict.fromkeys(("OpUConvert", "OpConvertUToF", "OpConvertFToU", "OpFConvert"), (False, False)),
    **dict.fromkeys(("sext", "sitofp", "fptosi", "OpSConvert", "OpConvertSToF", "OpConvertFToS"), (True, True)),
    "OpSatConvertSToU": (True, False),
    "OpSatConvertUToS": (False, True),
}

RULES: Final[dict[str, Rule]] = {op: _convert if op.startswith("Op") else _if_decorated for op in _SIGNEDNESS}
