"""Walks and edits of a function's blocks that several passes share."""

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


def rename_predecessors(blocks: list[Block], renamed: dict[Block, Block]) -> None:
    """Update the phis, after the branches that ended some blocks have moved to others."""
    for block in blocks if renamed else []:
        for phi in block.phis():
            phi.blocks = [renamed.get(source, source) for source in phi.blocks]


def join_straight_lines(function: Function) -> None:
    """Append each block that only a jump leads to to the block of that jump. The blocks must be reachable."""
    edges: dict[Block, int] = {}
    for block in function.blocks:
        for successor in block.successors:
            edges[successor] = edges.get(successor, 0) + 1
    moved: dict[Block, Block] = {}
    has_replacements = False
    for block in function.blocks:
        while block not in moved and len(block.successors) == 1 and edges[block.successors[0]] == 1:
            following = block.instructions.pop().blocks[0]
            for instruction in following.instructions:
                if instruction.op == "phi":
                    instruction.replacement, has_replacements = instruction.operands[0], True
                else:
                    block.instructions.append(instruction)
            following.instructions = []
            moved[following] = block
    if moved:
        function.blocks = [block for block in function.blocks if block not in moved]
        rename_predecessors(function.blocks, moved)
    if has_replacements:
        function.apply_replacements()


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
