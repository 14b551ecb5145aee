"""Starts a read of an image before the branches that precede it, so that it overlaps them and the reads before them.

    a = read(p); if (...) {...} b = read(q);    ->    a = read(p); b = read(q); if (...) {...}

A read moves only past branches that always lead to it, so no invocation reads more than it did. A kernel cannot write
an image that it samples or fetches from, so nothing in between matters.
"""

from __future__ import annotations

from typing import Final

from ..ir.types import HAS_HANDLE
from ..ir.values import Block, Function, Instruction, Value
from .costs import may_run_early

READS: Final = frozenset({"OpImageSampleExplicitLod", "OpImageFetch"})
# Each read that is under way holds four registers.
MOST_READS: Final = 4
_MOST_BLOCKS: Final = 32
_MOST_MOVED: Final = 48


def start_reads_early(function: Function) -> None:
    """The blocks must be reachable, and in reverse post-order."""
    blocks = function.blocks
    nodes = {block: node for node, block in enumerate(blocks)}
    sources: list[list[int]] = [[] for _ in blocks]
    for node, block in enumerate(blocks):
        for target in block.successors:
            sources[nodes[target]].append(node)
    for node in range(len(blocks) - 1, 0, -1):
        if any(each.op in READS for each in blocks[node].instructions):
            start = _start_of_branches(node, sources, blocks, nodes)
            if start is not None:
                _move_reads(blocks[start : node + 1])


def _start_of_branches(end: int, sources: list[list[int]], blocks: list[Block], nodes: dict[Block, int]) -> int | None:
    """The nearest block before `end` from which every path leads to it, and which every path to it passes."""
    earliest = end
    for node in range(end, max(end - _MOST_BLOCKS, -1), -1):
        targets = [nodes[target] for target in blocks[node].successors]
        if node < end and not (targets and node < min(targets) and max(targets) <= end):
            return None
        if node == earliest < end:
            return node
        if max(sources[node]) >= node:
            return None
        earliest = min(earliest, min(sources[node]))
    return None


def _move_reads(region: list[Block]) -> None:
    """From its last block to its first, with the instructions that give their operands."""
    first, last = region[0], region[-1]
    own: set[Value] = set(last.instructions)
    between: set[Value] = {each for block in region[1:-1] for each in block.instructions}
    moved: set[Value] = set()
    count = 0
    for read in last.instructions:
        if read.op in READS and count < MOST_READS:
            needed = _needed(read, own, between, moved)
            moved |= needed
            count += bool(needed)
    first.instructions[-1:-1] = [each for each in last.instructions if each in moved]
    last.instructions = [each for each in last.instructions if each not in moved]


def _needed(read: Instruction, own: set[Value], between: set[Value], moved: set[Value]) -> set[Value]:
    """`read` and what must move with it; nothing if some of that cannot."""
    needed: set[Value] = {read}
    pending = read.operands.copy()
    while pending:
        value = pending.pop()
        if value in between or len(needed) > _MOST_MOVED:
            return set()
        if isinstance(value, Instruction) and value in own and value not in needed and value not in moved:
            # Each read has an OpSampledImage and a load of the sampler to itself.
            if not may_run_early(value) and not (
                value.type.traits & HAS_HANDLE and value.op in ("OpSampledImage", "load")
            ):
                return set()
            needed.add(value)
            pending += value.operands
    return needed
