"""Removes what expansions leave unused."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.constants import member_of
from ..ir.values import VOLATILE, Function, Instruction, Value

_PURE: Final = frozenset({
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor",
    "fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "icmp", "fcmp", "select", "phi", "freeze",
    "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "bitcast", "ptrtoint", "inttoptr", "addrspacecast", "getelementptr", "alloca", "builtin",
    "extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue", "construct",
    "OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpCopyObject", "OpIsNan", "OpIsInf", "OpAny",
    "OpAll", "OpDot", "OpBitCount", "OpBitReverse", "OpUMulExtended", "OpSMulExtended", "OpIAddCarry", "OpISubBorrow",
})  # fmt: skip


def is_pure(instruction: Instruction) -> bool:
    """Whether the instruction does nothing but give its result."""
    op = instruction.op
    if op in _PURE:
        return True
    if op == "load":
        return not instruction.flags & VOLATILE
    return op.startswith(("ocl.", "glsl.")) and not any(operand.type.is_pointer for operand in instruction.operands)


def remove_dead_code(function: Function) -> None:
    """Drop each pure instruction that no effect depends on, cycles of phis included. Replacements must be applied."""
    pending: list[Instruction] = []
    for block in function.blocks:
        for instruction in block.instructions:
            if not is_pure(instruction):
                instruction.marked = True
                pending.append(instruction)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Instruction) and not operand.marked:
                operand.marked = True
                pending.append(operand)
    for block in function.blocks:
        block.instructions = [instruction for instruction in block.instructions if instruction.marked]
        for instruction in block.instructions:
            instruction.marked = False


def fold_extractvalue(b: Builder, instruction: Instruction) -> Value | None:
    """A rule that takes a member straight from the `construct` or constant that holds it."""
    aggregate = instruction.operands[0]
    if len(instruction.numbers) != 1:
        return None
    if isinstance(aggregate, Instruction) and aggregate.op == "construct":
        return aggregate.operands[instruction.numbers[0]]
    return member_of(aggregate, instruction.numbers[0])
