"""convert_*, and the vector and half-precision loads and stores."""

from __future__ import annotations

from typing import Final

from ..ir.constants import Literal
from ..ir.types import F16, Decoration
from ..ir.values import Value
from .call import Call, Row

# In the order of SPIR-V's FPRoundingMode.
ROUNDING_MODES: Final = ("rte", "rtz", "rtp", "rtn")
SATURATED: Final[Decoration] = ("SaturatedConversion",)

_TYPES: Final = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double")
LENGTHS: Final = ("", "2", "3", "4", "8", "16")


def convert(call: Call, from_signed: bool, to_signed: bool, saturate: bool, rounding: str) -> Value | None:
    value, result = call.operands[0], call.type
    from_float, to_float = value.type.scalar.is_float, result.scalar.is_float
    if not from_float and not to_float:
        return _convert_integer(call, from_signed, to_signed, saturate)
    if not from_float:
        op = "sitofp" if from_signed else "uitofp"
    elif not to_float:
        op = "fptosi" if to_signed else "fptoui"
        rounding = "" if rounding == "rtz" else rounding
        if saturate:
            call.instruction.decorations += (SATURATED,)
    elif result.bits < value.type.bits:
        op = "fptrunc"
    else:
        return call.builder.resize(value, result.scalar)
    if rounding:
        call.instruction.decorations += (("FPRoundingMode", rounding.upper()),)
    call.become(op, [value])
    return None


def _convert_integer(call: Call, from_signed: bool, to_signed: bool, saturate: bool) -> Value | None:
    value = call.operands[0]
    spare_bits = call.type.bits - value.type.bits
    fits = spare_bits >= 0 if from_signed == to_signed else to_signed and spare_bits > 0
    if fits or not saturate:
        return call.builder.resize(value, call.type.scalar, from_signed)
    if from_signed == to_signed:
        call.instruction.decorations += (SATURATED,)
        call.become("OpSConvert" if to_signed else "trunc", [value])
    else:
        call.become("OpSatConvertSToU" if from_signed else "OpSatConvertUToS", [value])
    return None


def _convert(call: Call) -> Value | None:
    return convert(call, call.is_signed(), not call.name.startswith("convert_u"), "_sat" in call.name, call.op)


def _load(call: Call) -> None:
    length: list[Value] = [Literal(call.type.count)] if call.type.is_vector else []
    call.become(call.op, [*call.operands, *length], F16 if "half" in call.op else call.type.scalar)


def _store(call: Call) -> None:
    mode: list[Value] = [Literal(ROUNDING_MODES.index(call.name[-3:]))] if call.op.endswith("_r") else []
    call.become(call.op, [*call.operands, *mode], F16 if "half" in call.op else call.operands[0].type.scalar)


def _rows() -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for rounding in ("", *ROUNDING_MODES):
        mode, conversion = rounding and f"_{rounding}", Row("n", rounding, _convert)
        for length in LENGTHS:
            for type in _TYPES:
                rows[f"convert_{type}{length}{mode}"] = rows[f"convert_{type}{length}_sat{mode}"] = conversion
            for stem in ("_half", "a_half"):
                # One half is aligned as it is, so the aligned instructions exist for vectors alone.
                form = f"{stem}n" if length else "_half"
                rows[f"vstore{stem}{length}{mode}"] = Row("fip", f"ocl.vstore{form}{rounding and '_r'}", _store)
                rows[f"vload{stem}{length}"] = Row("ip", f"ocl.vload{form}", _load)
    for length in LENGTHS[1:]:
        rows[f"vload{length}"], rows[f"vstore{length}"] = (
            Row("ip", "ocl.vloadn", _load),
            Row("nip", "ocl.vstoren", _store),
        )
    return rows


ROWS: Final[dict[str, Row]] = _rows()
