"""Walks over blocks and calls that several passes share."""

from __future__ import annotations

from .values import Block, Function, Instruction


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each after its dominators."""
    entry = function.blocks[0]
    order: list[Block] = []
    entry.marked = True
    path = [entry]
    # Last successor first, so that a branch's true arm comes out first.
    remaining = [len(entry.successors)]
    while path:
        if remaining[-1] == 0:
            remaining.pop()
            order.append(path.pop())
            continue
        remaining[-1] -= 1
        successor = path[-1].successors[remaining[-1]]
        if not successor.marked:
            successor.marked = True
            path.append(successor)
            remaining.append(len(successor.successors))
    for block in order:
        block.marked = False
    order.reverse()
    return order


def order_blocks(function: Function) -> None:
    """Put the blocks in reverse post-order, dropping unreachable ones, and list each phi's predecessors once."""
    function.blocks = reverse_postorder(function)
    if "phi" not in function.ops:
        return
    reachable = set(function.blocks)
    for block in function.blocks:
        phis = block.phis()
        if not phis:
            continue
        sources = set(phis[0].blocks)
        if len(sources) == len(phis[0].blocks) and sources <= reachable:
            continue
        for phi in phis:
            incoming = {source: phi.operands[index] for index, source in enumerate(phi.blocks) if source in reachable}
            phi.blocks, phi.operands = list(incoming), list(incoming.values())


def instructions_of(function: Function, op: str) -> list[Instruction]:
    if op not in function.ops:
        return []
    return [instruction for block in function.blocks for instruction in block.instructions if instruction.op == op]


def callees(function: Function) -> list[Function]:
    """The functions that `function` calls, once each, in order of first call."""
    found: dict[Function, None] = {}
    for call in instructions_of(function, "call"):
        assert call.callee is not None
        found[call.callee] = None
    return list(found)
