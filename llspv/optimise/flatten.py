"""Replaces a branch round a little arithmetic by doing the arithmetic and selecting the result.

Invocations that disagree run both arms anyway, a branch costs several instructions of its own, and drivers move and
share code only within a block. LLVM leaves such branches, since it has no costs for a SPIR target.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ..ir.builder import Builder
from ..ir.cfg import join_straight_lines, order_blocks
from ..ir.constants import Undef
from ..ir.values import Block, Function, Instruction, Value
from .costs import cost_of, may_run_early

# Of both arms together.
MOST_COST: Final = 20
# Each branch that goes must search the phis of its join.
_MOST_EDGES: Final = 64


def flatten_branches(function: Function) -> None:
    """The blocks must be reachable, and in reverse post-order. They stay so."""
    edges = Counter([target for block in function.blocks for target in block.successors])
    changed = False
    # Inner branches go first, so that an arm which held one is a straight line by its turn.
    for block in reversed(function.blocks):
        branch = block.instructions[-1]
        if branch.op == "br" and branch.operands:
            changed |= _flatten(Builder(function, block), branch, edges)
    if changed:
        order_blocks(function)
        join_straight_lines(function)
        function.apply_replacements()


class _Arm:
    """The straight line of blocks that only one edge of a branch leads to. It may be empty."""

    def __init__(self, source: Block, target: Block, edges: Counter[Block]) -> None:
        self.instructions: list[Instruction] = []
        self.last = source
        self.cost = 0
        while edges[target] == 1 and len(target.successors) == 1 and self.cost <= MOST_COST:
            body = target.instructions[:-1]
            self.instructions += body
            for each in body:
                self.cost += cost_of(each) if each.op == "phi" or may_run_early(each) else MOST_COST + 1
            self.last, target = target, target.successors[0]
        self.join = target


def _flatten(builder: Builder, branch: Instruction, edges: Counter[Block]) -> bool:
    block = builder.block
    first, second = [_Arm(block, target, edges) for target in branch.blocks]
    join = first.join
    if second.join is not join or first.last is second.last or first.cost + second.cost > MOST_COST:
        return False
    phis = join.phis()
    if edges[join] > _MOST_EDGES or not all(phi.type.scalar.is_int or phi.type.scalar.is_float for phi in phis):
        return False
    block.instructions.pop()
    builder.location = branch.location
    for instruction in first.instructions + second.instructions:
        if instruction.op == "phi":
            instruction.replacement = instruction.operands[0]
        else:
            block.instructions.append(instruction)
    for phi in phis:
        incoming = dict(zip(phi.blocks, phi.operands, strict=True))
        incoming[block] = _select(builder, branch.operands[0], incoming.pop(first.last), incoming.pop(second.last))
        phi.blocks, phi.operands = list(incoming), list(incoming.values())
    builder.jump(join)
    edges[join] -= 1
    return True


def _select(builder: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
    if if_true is if_false or isinstance(if_false, Undef):
        return if_true
    return if_false if isinstance(if_true, Undef) else builder.select(condition, if_true, if_false)
