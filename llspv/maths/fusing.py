"""LLVM's `contract` lets a product fuse with a sum, and nothing else.

A shader cannot say that: without NoContraction a driver may also reassociate. So the fusing is done here.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, rewrite
from ..ir.cfg import instructions_of
from ..ir.values import CONTRACT, REASSOCIATE, Function, Instruction, Value

_SUMS: Final = ("fadd", "fsub")


def allows_mad(function: Function) -> bool:
    """Whether it was compiled with `-cl-mad-enable`, which the fast-math options imply."""
    return function.attributes.get("less-precise-fpmad") == "true"


def _used_once(function: Function, values: set[Value]) -> set[Value]:
    seen: set[Value] = set()
    shared: set[Value] = set()
    for block in function.blocks:
        for instruction in block.instructions:
            for operand in instruction.operands:
                if operand in values:
                    (shared if operand in seen else seen).add(operand)
    return seen - shared


def fuse_products(function: Function) -> None:
    if function.ops.isdisjoint(_SUMS):
        return
    implied = CONTRACT if allows_mad(function) else 0

    def only_contracts(instruction: Instruction) -> bool:
        return (instruction.flags | implied) & (CONTRACT | REASSOCIATE) == CONTRACT

    candidates: set[Value] = {each for each in instructions_of(function, "fmul") if only_contracts(each)}
    if not candidates:
        return
    products = _used_once(function, candidates)
    fused: set[Value] = set()

    def fuse(builder: Builder, total: Instruction) -> Value | None:
        left, right = total.operands
        product, addend = (left, right) if left in products else (right, left)
        if not (product in products and isinstance(product, Instruction) and only_contracts(total)):
            return None
        operands = [*product.operands, addend]
        if total.op == "fsub":
            negated = 2 if product is left else 0
            operands[negated] = builder.emit("fneg", total.type, operands[negated])
        fused.add(product)
        return builder.emit("ocl.mad", total.type, *operands, flags=total.flags & product.flags)

    rewrite(function, dict.fromkeys(_SUMS, fuse))
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each not in fused]
