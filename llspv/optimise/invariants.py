"""Computes before a loop what is the same in each iteration.

LLVM has done that for what it saw, but flattening, unrolling and the expansions of built-ins leave more.
"""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.cfg import rename_predecessors
from ..ir.values import Block, Function, Instruction, Value
from .costs import may_run_early
from .loops import Loop


def hoist_invariants(function: Function, loop: Loop) -> bool:
    """Gives whether anything moved, to a new block. What an iteration may branch round stays, as it may be rare."""
    if len(loop.entries) != 1:
        return False
    varying: set[Value] = set(loop.instructions())
    position = {block: index for index, block in enumerate(loop.blocks)}
    hoisted: list[Instruction] = []
    # The furthest block that an edge from an earlier one leads to.
    reach = 0
    for index, block in enumerate(loop.blocks):
        if reach == index:
            for instruction in block.instructions:
                if varying.isdisjoint(instruction.operands) and may_run_early(instruction):
                    varying.remove(instruction)
                    hoisted.append(instruction)
            block.instructions = [each for each in block.instructions if each in varying]
        reach = max([reach, *[position.get(target, 0) for target in block.successors]])
    if not hoisted:
        return False
    before, branch = Block(), loop.entries[0].instructions[-1]
    before.instructions = hoisted
    Builder(function, before).jump(loop.header)
    branch.blocks = [before if target is loop.header else target for target in branch.blocks]
    rename_predecessors([loop.header], {loop.entries[0]: before})
    return True
