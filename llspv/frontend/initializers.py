"""Folds the constant expressions of an initialiser to plain data and addresses."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.constants import Address, Aggregate, Null, Scalar, from_bits
from ..ir.datalayout import DataLayout
from ..ir.values import Instruction, Symbol, Value


def fold_initializer(value: Value, layout: DataLayout) -> Value:
    if isinstance(value, Aggregate):
        if all(isinstance(element, Scalar) for element in value.elements):
            return value
        return Aggregate(value.type, [fold_initializer(element, layout) for element in value.elements])
    if not isinstance(value, (Symbol, Instruction)):
        return value
    base, offset = _evaluate(value, layout)
    if base is None and value.type.is_int:
        return from_bits(value.type, offset)
    return Null(value.type) if base is None and offset == 0 else Address(value.type, base, offset)


def _evaluate(value: Value, layout: DataLayout) -> tuple[Symbol | None, int]:
    """A symbol, if any, plus a number."""
    if isinstance(value, Symbol):
        return value, 0
    if isinstance(value, Scalar) and value.type.is_int:
        return None, value.signed
    if isinstance(value, Null) and value.type.is_pointer:
        return None, 0
    if isinstance(value, Instruction) and not value.type.is_vector:
        base, offset = _evaluate(value.operands[0], layout)
        rest = [_evaluate(operand, layout) for operand in value.operands[1:]]
        if value.op in ("addrspacecast", "bitcast", "ptrtoint", "inttoptr", "trunc"):
            from_bits_count, to_bits_count = layout.bits(value.operands[0].type), layout.bits(value.type)
            if base is None:
                return None, offset & ((1 << min(from_bits_count, to_bits_count)) - 1)
            if from_bits_count == to_bits_count and not value.type.is_float:
                return base, offset
        elif value.op == "sub" and rest[0][0] in (base, None):
            return (None if rest[0][0] else base), offset - rest[0][1]
        elif value.op == "add" and (base is None or rest[0][0] is None):
            return base or rest[0][0], offset + rest[0][1]
        elif value.op == "getelementptr" and not any(index[0] for index in rest):
            type = value.source
            offset += rest[0][1] * layout.size(type) if rest else 0
            for _, index in rest[1:]:
                offset += layout.offset(type, index)
                type = type.member(index)
            return base, offset
    what = f"'{value.op}' of an address" if isinstance(value, Instruction) else "an undefined address"
    raise Unsupported(f"{what} in an initialiser is not supported", "compute the value in a kernel")
