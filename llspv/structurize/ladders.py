"""The workaround "long-ladders". A ladder is a run of tests that each leave early for the same place.

Mesa nests what follows each such exit, unless it leaves a real loop, and its CPU drivers hold only 80 levels. So a long
ladder is put in a loop that runs once: each exit gets a branch back, which is never taken.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ..ir.builder import Builder
from ..ir.cfg import order_blocks, rename_predecessors
from ..ir.constants import constant
from ..ir.dominators import Dominators
from ..ir.types import BOOL, I32, vector
from ..ir.values import Block, Function
from .returns import join_returns

# This leaves room for the levels of the code itself, and of its callers.
MOST_RUNGS: Final = 24


def loop_long_ladders(function: Function) -> None:
    """For a compute shader. The blocks are in order, and stay so."""
    edges = Counter([target for block in function.blocks for target in block.successors])
    if max([sum([not block.successors for block in function.blocks]), *edges.values()]) <= MOST_RUNGS:
        return
    blocks, tree = function.blocks.copy(), Dominators(function.blocks)
    loops = _innermost_loops(tree)
    returning = [node for node, block in enumerate(blocks) if block.instructions[-1].op == "ret"]
    outside = [blocks[node] for node in returning if not loops[tree.parent[node]]]
    if len(outside) > MOST_RUNGS:
        join_returns(function, outside)
        order_blocks(function)
        blocks, tree = function.blocks.copy(), Dominators(function.blocks)
        loops = _innermost_loops(tree)
    depths = [0] * len(blocks)
    for node in range(1, len(blocks)):
        depths[node] = depths[tree.parent[node]] + 1
    # Where the branch that ended a block now is.
    moved: dict[Block, Block] = {}
    for join, predecessors in enumerate(tree.predecessors):
        top = tree.parent[join]
        if len(predecessors) <= MOST_RUNGS or loops[top] != loops[join]:
            continue
        tests = {node: node if len(blocks[node].successors) > 1 else tree.parent[node] for node in predecessors}
        exits = [node for node in predecessors if node < join and loops[tests[node]] == loops[join]]
        # The arms of a switch, or of a tree of tests, are as many but do not nest.
        if len(exits) > MOST_RUNGS and max([depths[node] for node in exits]) - depths[top] > MOST_RUNGS:
            if blocks[top] not in moved:
                moved[blocks[top]] = _move_branch(function, blocks[top])
            sources = [moved.get(blocks[node], blocks[node]) for node in exits]
            _add_branches_back(function, sources, blocks[join], moved[blocks[top]])
    if moved:
        order_blocks(function)


def _innermost_loops(tree: Dominators) -> list[int]:
    """The header of each node's innermost loop; 0 for none."""
    loops = [0] * len(tree.parent)
    for header in range(len(loops) - 1, 0, -1):
        pending = [node for node in tree.predecessors[header] if tree.dominates(header, node)]
        seen = {header} if pending else set()
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                # An inner loop is passed in one step, by its header.
                pending += tree.predecessors[node] if loops[node] in (0, node) else [loops[node]]
        for node in seen:
            loops[node] = loops[node] or header
    return loops


def _move_branch(function: Function, block: Block) -> Block:
    """To a new block that follows it."""
    header = Block()
    header.instructions.append(block.instructions.pop())
    Builder(function, block).jump(header)
    rename_predecessors(header.successors, {block: header})
    return header


def _add_branches_back(function: Function, sources: list[Block], join: Block, header: Block) -> None:
    rungs = {source: Block() for source in sources}
    for source, rung in rungs.items():
        branch = source.instructions[-1]
        branch.blocks = [rung if target is join else target for target in branch.blocks]
        b = Builder(function, rung)
        if source is sources[-1]:
            # Mesa undoes a loop whose end it can see through, and it does not know that a dispatch has work-groups.
            groups = b.emit("builtin", vector(I32, 3), detail="NumWorkgroups")
            b.branch(b.compare("ne", b.extract(groups, 0), 0), join, header)
        else:
            b.branch(constant(BOOL, 1), join, header)
    rename_predecessors([join], rungs)
