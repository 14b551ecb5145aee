"""Walks over blocks and calls that several passes share."""

from __future__ import annotations

from .values import Block, Function, Instruction


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each after its dominators."""
    order: list[Block] = []
    # None stands for leaving a block. The last successor is entered first, so that a true arm comes out first.
    pending: list[Block | None] = [function.blocks[0]]
    path: list[Block] = []
    while pending:
        block = pending.pop()
        if block is None:
            order.append(path.pop())
        elif not block.marked:
            block.marked = True
            path.append(block)
            pending.append(None)
            for successor in block.successors:
                if not successor.marked:
                    pending.append(successor)
    for left in order:
        left.marked = False
    order.reverse()
    return order


def order_blocks(function: Function) -> None:
    """Put the blocks in reverse post-order, dropping unreachable ones, and list each phi's predecessors once."""
    function.blocks = reverse_postorder(function)
    if "phi" not in function.ops:
        return
    for block in function.blocks:
        block.marked = True
    for block in function.blocks:
        first = block.instructions[0]
        if first.op == "phi" and not _marked_and_distinct(first.blocks):
            for phi in block.phis():
                incoming = {source: phi.operands[index] for index, source in enumerate(phi.blocks) if source.marked}
                phi.blocks, phi.operands = list(incoming), list(incoming.values())
    for block in function.blocks:
        block.marked = False


def _marked_and_distinct(blocks: list[Block]) -> bool:
    count = 0
    while count < len(blocks) and blocks[count].marked:
        blocks[count].marked = False
        count += 1
    for index in range(count):
        blocks[index].marked = True
    return count == len(blocks)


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
