"""Intrinsics that speak to an optimiser or a debugger, and compute little or nothing."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import Constant, Undef, constant, known_bits
from ..ir.types import ODD_INTEGER, ODD_VECTOR, VOID
from ..ir.values import Instruction, Value
from ..target import Target

_DROPPED: Final = (
    "assume", "codeview.annotation", "dbg.assign", "dbg.declare", "dbg.label", "dbg.value", "debugtrap", "donothing",
    "experimental.noalias.scope.decl", "fake.use", "invariant.end", "invariant.start", "lifetime.end", "lifetime.start",
    "pcmarker", "prefetch", "pseudoprobe", "sideeffect", "stackrestore", "stacksave", "var.annotation",
)  # fmt: skip
_IDENTITIES: Final = (
    "annotation", "arithmetic.fence", "expect", "expect.with.probability", "launder.invariant.group",
    "preserve.static.offset", "ptr.annotation", "ssa.copy", "strip.invariant.group", "threadlocal.address",
)  # fmt: skip
_CONSTANTS: Final = {
    "allow.runtime.check": 1,
    "allow.ubsan.check": 1,
    "experimental.widenable.condition": 1,
    **{f"allow.sanitize.{name}": 0 for name in ("address", "hwaddress", "memory", "thread")},
    "get.rounding": 1,  # to nearest
    # LLVM defines these as 0 on a target with no such counter.
    "readcyclecounter": 0,
    "readsteadycounter": 0,
}


def _drop(b: Builder, instruction: Instruction) -> Value:
    return DROP if instruction.type is VOID else Undef(instruction.type)


def _identity(b: Builder, instruction: Instruction) -> Value:
    return instruction.operands[0]


def _constant(number: int, b: Builder, instruction: Instruction) -> Value:
    return constant(instruction.type, number)


def _is_constant(b: Builder, instruction: Instruction) -> Value:
    return constant(instruction.type, isinstance(instruction.operands[0], Constant))


def _unknown_object_size(b: Builder, instruction: Instruction) -> Value:
    wants_minimum = known_bits(instruction.operands[1])
    return constant(instruction.type, 0 if wants_minimum else -1)


def _assume(b: Builder, instruction: Instruction) -> Value:
    return b.spirv("OpAssumeTrueKHR", VOID, instruction.operands[0])


def _expect(b: Builder, instruction: Instruction) -> Value:
    value, expected = instruction.operands[:2]
    if value.type.traits & (ODD_INTEGER | ODD_VECTOR):
        return value
    return b.spirv("OpExpectKHR", value.type, value, expected)


_RULES: Final[dict[str, Rule]] = {
    **{f"llvm.{name}": _drop for name in _DROPPED},
    **{f"llvm.{name}": _identity for name in _IDENTITIES},
    **{f"llvm.{name}": partial(_constant, number) for name, number in _CONSTANTS.items()},
    "llvm.is.constant": _is_constant,
    "llvm.objectsize": _unknown_object_size,
}


def hint_rules(target: Target) -> dict[str, Rule]:
    if target.allows("SPV_KHR_expect_assume"):
        return _RULES | {"llvm.assume": _assume, "llvm.expect": _expect, "llvm.expect.with.probability": _expect}
    return _RULES
