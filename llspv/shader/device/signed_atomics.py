"""Gives signed atomic minima and maxima memory of a signed type.

SPIR-V goes by the instruction. GLSL and HLSL, to which SPIRV-Cross converts a module, go by the type of the memory.
"""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder, rewrite
from ...ir.cfg import instructions_of
from ...ir.constants import zero
from ...ir.values import Instruction, Module, Value, Variable
from ...legalize.words.retyping import signed_type
from ..memory.atomics import by_exchange

_SIGNED: Final = ("OpAtomicSMin", "OpAtomicSMax")
_UNSIGNED: Final = ("OpAtomicUMin", "OpAtomicUMax")


def _root(address: Value) -> Value:
    """The variable that it points into, or the conversion that gave a device address."""
    while isinstance(address, Instruction) and address.op == "OpAccessChain":
        address = address.operands[0]
    return address


def _roots(module: Module, ops: tuple[str, ...]) -> set[Value]:
    atomics = [each for function in module.definitions() for op in ops for each in instructions_of(function, op)]
    return {_root(atomic.operands[0]) for atomic in atomics if not atomic.type.signed}


def sign_atomics(module: Module) -> None:
    signed = _roots(module, _SIGNED)
    if not signed:
        return
    mixed = signed & _roots(module, _UNSIGNED)
    # An image's format settles the type of its texels.
    signed = {
        root for root in signed - mixed if not (isinstance(root, Instruction) and root.op == "OpImageTexelPointer")
    }
    for root in signed:
        root.type = signed_type(root.type)
        if isinstance(root, Variable):
            root.content = signed_type(root.content)

    def retype(builder: Builder, instruction: Instruction) -> Value | None:
        op, operands = instruction.op, instruction.operands
        root = _root(operands[op == "store"])
        if root in mixed and op in _SIGNED:
            # The memory has unsigned minima or maxima too.
            return by_exchange(builder, instruction, instruction.type, operands[0], zero(instruction.type))
        if root not in signed:
            return None
        if op == "OpAccessChain":
            instruction.type = signed_type(instruction.type)
            return None
        # The values come before the pointer of a store, and after the scope and semantics of an atomic.
        values = [0] if op == "store" else range(4 if op == "OpAtomicCompareExchange" else 3, len(operands))
        for index in values:
            operands[index] = builder.bitcast(operands[index], signed_type(operands[index].type))
        return builder.bitcast(
            builder.keep(instruction.like(signed_type(instruction.type), operands)), instruction.type
        )

    for function in module.definitions():
        accesses = [op for op in function.ops if op in ("load", "store", "OpAccessChain") or op.startswith("OpAtomic")]
        rewrite(function, dict.fromkeys(accesses, retype))
