"""An `alloca` in a loop gives new memory on each iteration, while SPIR-V has one variable for all of them."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.cfg import instructions_of
from ..ir.ops import POINTER_STEPS
from ..ir.types import FUNCTION, GENERIC, HAS_GENERIC, pointer
from ..ir.values import Block, Function, Instruction, Value

_DERIVING: Final = POINTER_STEPS | {"select", "phi"}
_ESCAPING: Final = frozenset(["ptrtoint", "insertvalue", "insertelement", "construct"])


def check_allocas(function: Function) -> None:
    if function.traits & HAS_GENERIC:
        rewrite(function, {"alloca": _make_private})
    allocas = instructions_of(function, "alloca")
    for alloca in allocas:
        if alloca.type.space != FUNCTION:
            message = "an 'alloca' outside the private address space is not supported"
            raise Unsupported(message, "allocate in address space 0, and cast the address", alloca, function)
    # Nothing branches to the first block, which is where front ends put nearly all of them.
    if allocas and allocas[-1] not in function.blocks[0].instructions:
        _refuse_across_iterations(function)


def _make_private(b: Builder, alloca: Instruction) -> Value | None:
    if alloca.type.space != GENERIC:
        return None
    return b.cast("addrspacecast", b.keep(alloca.like(pointer(FUNCTION), [])), alloca.type)


def _refuse_across_iterations(function: Function) -> None:
    """One variable does as well unless the address itself can be carried into the next iteration."""
    origins: dict[Value, Instruction] = {}
    for block in _blocks_in_cycles(function.blocks):
        origins.update({each: each for each in block.instructions if each.op == "alloca"})
    if not origins:
        return
    # Values that go round to a phi, or to where their uses cannot be followed.
    seen: set[Value] = set()
    carried: list[Value] = []
    for block in function.blocks:
        for instruction in block.instructions:
            operands = instruction.operands
            if instruction.op == "phi":
                carried += [operand for operand in operands if operand not in seen]
            elif instruction.op in _ESCAPING or instruction.op in ("store", "atomicstore"):
                carried += operands if instruction.op in _ESCAPING else operands[:1]
            for operand in operands if instruction.op in _DERIVING else []:
                if operand in origins:
                    origins[instruction] = origins[operand]
            seen.add(instruction)
    for value in carried:
        if value in origins:
            message = "the address of an 'alloca' in a loop may outlive an iteration"
            raise Unsupported(message, "allocate before the loop", origins[value], function)


def _blocks_in_cycles(blocks: list[Block]) -> list[Block]:
    """In reverse post-order, at least those: the blocks from an edge's target to its source, for each edge back."""
    position = {block: index for index, block in enumerate(blocks)}
    found: list[Block] = []
    reach = len(blocks)
    for block in reversed(blocks):
        reach = min([reach, *[position[successor] for successor in block.successors]])
        if reach <= position[block]:
            found.append(block)
    return found
