"""The operations that take integers, which are unsigned types throughout, for signed."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, Rule
from ...ir.values import Instruction, Value
from .retyping import signed_type

# These take or give signed numbers. So does an `icmp` with a signed predicate.
SIGNED: Final = frozenset({
    "ashr", "sdiv", "srem", "sext", "sitofp", "fptosi", "glsl.SAbs", "glsl.SClamp", "glsl.SMax", "glsl.SMin",
    "glsl.FindSMsb", "OpSMulExtended", "OpBitFieldSExtract",
})  # fmt: skip


def is_signed(instruction: Instruction) -> bool:
    return instruction.op in SIGNED or (instruction.op == "icmp" and instruction.detail[0] == "s")


def _on_signed_types(b: Builder, instruction: Instruction) -> Value | None:
    if not is_signed(instruction):
        return None
    type = instruction.type
    operands = [b.bitcast(operand, signed_type(operand.type)) for operand in instruction.operands]
    result = b.keep(instruction.like(signed_type(type), operands))
    if type.kind == "struct":
        return b.construct(type, [b.bitcast(member, type.fields[0]) for member in b.split(result)])
    return b.bitcast(result, type)


# For NVIDIA's OpenGL driver, which goes by the type and not by the instruction.
SIGN_RULES: Final[dict[str, Rule]] = dict.fromkeys([*SIGNED, "icmp"], _on_signed_types)
