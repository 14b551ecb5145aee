"""`freeze`, which SPIR-V lacks. Each use of an OpUndef, or of what is computed from it, may see another value.

So whatever a frozen value is computed from is made well defined, and the `freeze` then has nothing left to do.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder, Rule, rewrite
from ..ir.cfg import instructions_of
from ..ir.constants import Aggregate, Undef, known_bits, zero
from ..ir.values import DISJOINT, EXACT, NNEG, NO_INFS, NO_NANS, NSW, NUW, Function, Instruction, Value

_POISON_FLAGS: Final = NSW | NUW | EXACT | DISJOINT | NNEG | NO_NANS | NO_INFS
_SHIFTS: Final = ("shl", "lshr", "ashr")


def remove_freezes(function: Function) -> None:
    pending = instructions_of(function, "freeze")
    seen = set(pending)
    rules: dict[str, Rule] = {"freeze": _operand}
    while pending:
        instruction = pending.pop()
        instruction.flags &= ~_POISON_FLAGS
        instruction.operands = [_defined(operand) for operand in instruction.operands]
        if instruction.op == "shufflevector":
            instruction.numbers = tuple([max(index, 0) for index in instruction.numbers])
        elif instruction.op in _SHIFTS and not _has_valid_amount(instruction):
            rules[instruction.op] = partial(_mask_amount, seen)
        for operand in instruction.operands:
            if isinstance(operand, Instruction) and operand.op != "load" and operand not in seen:
                seen.add(operand)
                pending.append(operand)
    rewrite(function, rules)


def _defined(value: Value) -> Value:
    if isinstance(value, Aggregate):
        return Aggregate(value.type, [_defined(element) for element in value.elements])
    return zero(value.type) if isinstance(value, Undef) and value.type.kind != "handle" else value


def _has_valid_amount(shift: Instruction) -> bool:
    amount = known_bits(shift.operands[1])
    return amount is not None and amount < shift.type.bits


def _mask_amount(frozen: set[Instruction], b: Builder, shift: Instruction) -> None:
    if shift in frozen and not _has_valid_amount(shift):
        shift.operands[1] = b.and_(shift.operands[1], shift.type.bits - 1)


def _operand(b: Builder, freeze: Instruction) -> Value:
    return freeze.operands[0]
