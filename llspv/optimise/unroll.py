"""Replaces a short loop of constant length by a copy of its body for each iteration.

Drivers then overlap the iterations' loads, share what they compute alike, and keep the arrays that they index in
registers. The Unroll hint is not enough: Mesa cannot count the iterations of most loops as LLVM leaves them.
"""

from __future__ import annotations

from typing import Final

from ..ir.cfg import join_straight_lines, order_blocks
from ..ir.dead_code import remove_dead_code
from ..ir.values import Block, Function, Location, Value
from .costs import Costs
from .folding import fold
from .invariants import hoist_invariants
from .loops import Loop, innermost_loops
from .trips import count_trips

MOST_TRIPS: Final = 32
# Of all the copies together, by `Costs`: about 10 KiB of machine code, a third of a small instruction cache.
MOST_COST: Final = 1600
# What unrolling may add to one function, which bounds the time that it and the later passes take.
MOST_GROWTH: Final = 8000


def unroll_loops(function: Function, costs: Costs) -> None:
    """A loop becomes innermost once its inner loops are unrolled, so this works in rounds."""
    allowance = MOST_GROWTH
    while True:
        before, has_hoisted = allowance, False
        for loop in innermost_loops(function):
            has_hoisted |= hoist_invariants(function, loop)
            trips = _trips_to_unroll(loop, costs, allowance)
            if trips:
                allowance -= trips * len(loop.instructions())
                _unroll(loop, trips)
        if has_hoisted or allowance < before:
            order_blocks(function)
            join_straight_lines(function)
        if allowance == before:
            return
        remove_dead_code(function)


def _trips_to_unroll(loop: Loop, costs: Costs, allowance: int) -> int:
    """0 if the loop is to stay. `#pragma unroll 1` forbids unrolling, and `#pragma unroll N` limits it."""
    hints = loop.header.loop_hints or {}
    if "llvm.loop.unroll.disable" in hints:
        return 0
    limit = min(hints.get("llvm.loop.unroll.count", MOST_TRIPS), MOST_TRIPS, allowance // len(loop.instructions()))
    trips = count_trips(loop, limit)
    return trips if trips and trips * costs.of(loop.instructions()) <= MOST_COST else 0


def _unroll(loop: Loop, trips: int) -> None:
    """The loop's own blocks become the last iteration, so what follows the loop stays as it is."""
    (exiting, after), header, phis = loop.exits[0], loop.header, loop.header.phis()
    branch = exiting.instructions[-1]
    branch.operands, branch.blocks = [], [target for target in branch.blocks if target is not after]
    following = [phi.operands[phi.blocks.index(loop.latch)] for phi in phis]
    for phi in phis:
        del phi.operands[phi.blocks.index(loop.latch)]
        phi.blocks = [source for source in phi.blocks if source is not loop.latch]
    header.loop_hints = None
    for _ in range(trips - 1):
        blocks, values = _copy(loop)
        for source in phis[0].blocks:
            entry = source.instructions[-1]
            entry.blocks = [blocks[header] if target is header else target for target in entry.blocks]
        for phi, value in zip(phis, following, strict=True):
            phi.operands, phi.blocks = [values.get(value, value)], [blocks[loop.latch]]
    branch.blocks = [after]


def _copy(loop: Loop) -> tuple[dict[Block, Block], dict[Value, Value]]:
    """One iteration, which starts as the header does now, and ends by jumping to the header."""
    blocks = {block: Block() for block in loop.blocks}
    values: dict[Value, Value] = {}
    for block, new_block in blocks.items():
        for instruction in block.instructions:
            is_phi = instruction.op == "phi"
            operands = [values.get(operand, operand) for operand in instruction.operands]
            known = operands[0] if is_phi and len(operands) == 1 else fold(instruction, operands)
            if known is not None:
                values[instruction] = known
                continue
            new = values[instruction] = instruction.like(instruction.type, operands)
            if new.blocks:
                new.blocks = [
                    each if each is loop.header and not is_phi else blocks.get(each, each) for each in new.blocks
                ]
            at = new.location
            # Full debug information names the original's values, so a copy keeps only the line.
            new.location = at and Location(at.file, at.line, at.column)
            new_block.instructions.append(new)
    return blocks, values
