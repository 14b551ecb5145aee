"""Finds the innermost loops that have one way in and one edge back."""

from __future__ import annotations

from ..ir.values import Block, Function, Instruction


class Loop:
    """`blocks` are in reverse post-order, so the header is first and the *latch*, which branches back to it, last."""

    def __init__(self, blocks: list[Block], entries: list[Block]) -> None:
        self.blocks = blocks
        # The blocks outside that branch to the header.
        self.entries = entries
        self.header = blocks[0]
        self.latch = blocks[-1]
        members = set(blocks)
        self.exits = [(block, target) for block in blocks for target in block.successors if target not in members]

    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]


def innermost_loops(function: Function) -> list[Loop]:
    """The function's blocks must be reachable, and in reverse post-order."""
    blocks = function.blocks
    nodes = {block: node for node, block in enumerate(blocks)}
    sources: list[list[int]] = [[] for _ in blocks]
    latches: dict[int, list[int]] = {}
    for node, block in enumerate(blocks):
        for successor in block.successors:
            target = nodes[successor]
            if target > node:
                sources[target].append(node)
            else:
                latches.setdefault(target, []).append(node)
    # A walk stops at a block that another has passed: that loop or this one is nested or tangled.
    passed = set(latches)
    loops: list[Loop] = []
    for header in sorted(latches, reverse=True):
        members, pending = {header}, latches[header].copy()
        while pending and len(latches[header]) == 1:
            node = pending[-1]
            if node not in members and (node < header or node in passed):
                break
            pending.pop()
            if node not in members:
                members.add(node)
                passed.add(node)
                pending += sources[node]
        if not pending:
            loops.append(Loop([blocks[node] for node in sorted(members)], [blocks[node] for node in sources[header]]))
    return loops[::-1]
