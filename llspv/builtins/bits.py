"""cl_khr_extended_bit_ops and cl_khr_integer_dot_product: an instruction where its extension is allowed."""

from __future__ import annotations

from functools import reduce
from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Literal, constant
from ..ir.types import I8, I32, vector
from ..ir.values import Value
from .call import Call, Row

_PACKED_4X8: Final = 0


def _field(call: Call, index: int) -> Value:
    """An offset or a count, in each lane of the result's type."""
    return call.builder.splat(call.builder.resize(call.operands[index], call.type.scalar), call.type)


def _wrapped(builder: Builder, amount: Value) -> Value:
    """A shift by the full width is undefined. That arises only for an empty field, whose callers ignore the result."""
    return builder.and_(amount, amount.type.bits - 1)


def _has_bit_instructions(call: Call) -> bool:
    if not call.can_use("SPV_KHR_bit_instructions"):
        return False
    call.need("BitInstructions")
    call.become(call.op, call.operands)
    return True


def _insert(call: Call) -> Value | None:
    if _has_bit_instructions(call):
        return None
    builder, (base, field) = call.builder, call.operands[:2]
    offset, count = _wrapped(builder, _field(call, 2)), _field(call, 3)
    ones = builder.lshr(constant(call.type, -1), _wrapped(builder, builder.sub(call.type.bits, count)))
    changed = builder.and_(builder.xor(base, builder.shl(field, offset)), builder.shl(ones, offset))
    return builder.select(builder.compare("eq", count, 0), base, builder.xor(base, changed))


def _extract(call: Call) -> Value | None:
    if _has_bit_instructions(call):
        return None
    builder, offset, count = call.builder, _field(call, 1), _field(call, 2)
    unused = builder.sub(call.type.bits, count)
    at_top = builder.shl(call.operands[0], _wrapped(builder, builder.sub(unused, offset)))
    field = builder.binary("ashr" if call.op == "OpBitFieldSExtract" else "lshr", at_top, _wrapped(builder, unused))
    return builder.select(builder.compare("eq", count, 0), 0, field)


def _reverse(call: Call) -> None:
    call.become("llvm.bitreverse", call.operands)


def integer_dot(call: Call) -> Value:
    packed = "packed" in call.name
    signs = [call.name.split("_")[-2][index] == "s" if packed else call.is_signed(index) for index in (0, 1)]
    if not call.can_use("SPV_KHR_integer_dot_product"):
        return _expand_dot(call, signs)
    call.need("DotProduct", "DotProductInput4x8BitPacked" if packed else "DotProductInput4x8Bit")
    first, second, *accumulator = call.operands
    if signs[1] and not signs[0]:
        first, second = second, first
    op = "OpSDot" if all(signs) else "OpSUDot" if any(signs) else "OpUDot"
    layout = [Literal(_PACKED_4X8)] if packed else []
    return call.builder.emit(op + "AccSat" if accumulator else op, call.type, first, second, *accumulator, *layout)


def _expand_dot(call: Call, signs: list[bool]) -> Value:
    builder = call.builder
    first, second = [_widened_bytes(builder, call.operands[index], signs[index]) for index in (0, 1)]
    total = reduce(builder.add, builder.split(builder.mul(first, second)))
    if len(call.operands) == 2:
        return total
    return builder.emit("ocl.s_add_sat" if any(signs) else "ocl.u_add_sat", I32, total, call.operands[2])


def _widened_bytes(builder: Builder, value: Value, signed: bool) -> Value:
    return builder.resize(value if value.type.is_vector else builder.bitcast(value, vector(I8, 4)), I32, signed)


_PACKED: Final = ("uu_uint", "ss_int", "us_int", "su_int")

ROWS: Final[dict[str, Row]] = {
    "bitfield_insert": Row("iiii", "OpBitFieldInsert", _insert),
    "bitfield_extract_signed": Row("iii", "OpBitFieldSExtract", _extract),
    "bitfield_extract_unsigned": Row("iii", "OpBitFieldUExtract", _extract),
    "bit_reverse": Row("i", expand=_reverse),
    "dot_acc_sat": Row("iii", expand=integer_dot),
    **{f"dot_4x8packed_{types}": Row("ii", expand=integer_dot) for types in _PACKED},
    **{f"dot_acc_sat_4x8packed_{types}": Row("iii", expand=integer_dot) for types in _PACKED},
}
