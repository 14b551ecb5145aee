"""Spells what convergence tokens ask for as control flow.

In `for (;;) { if (c) { WaveActiveSum(x); break; } }` the sum belongs to an iteration, although it cannot reach the
next one. A branch back to the header that is never taken makes it part of the loop for every later pass.
"""

from __future__ import annotations

import re

from ..ir.builder import Builder
from ..ir.cfg import reverse_postorder
from ..ir.constants import Undef, constant
from ..ir.types import BOOL
from ..ir.values import Block, Function

_DEFINITION = r"  (%.*) = [\w ]*call [\w ]*token @llvm\.experimental\.convergence\.loop"
_USE = r'"convergencectrl"\(token (%.*?)\) \]'


class Tokens:
    def __init__(self) -> None:
        self.homes: dict[str, Block] = {}
        # By block and token: how many instructions there are up to the token's last use.
        self.uses: dict[Block, dict[str, int]] = {}

    def note(self, line: str, block: Block) -> None:
        """`line` has just been read into `block`."""
        if definition := re.match(_DEFINITION, line):
            self.homes[definition[1]] = block
        if use := re.search(_USE, line):
            self.uses.setdefault(block, {})[use[1]] = len(block.instructions)

    def extend_loops(self, function: Function) -> None:
        order = reverse_postorder(function)
        loops = _natural_loops(order, set(self.homes.values()))
        for block in order:
            ends = sorted([(count, token) for token, count in self.uses.get(block, {}).items() if token in self.homes])
            for count, token in reversed(ends):
                header = self.homes[token]
                if header in loops and block not in loops[header]:
                    _branch_back(function, block, count, header)


def _natural_loops(order: list[Block], headers: set[Block]) -> dict[Block, set[Block]]:
    rank = {block: index for index, block in enumerate(order)}
    sources: dict[Block, list[Block]] = {block: [] for block in rank}
    for block in rank:
        for target in block.successors:
            sources[target].append(block)
    loops: dict[Block, set[Block]] = {}
    for header in [block for block in rank if block in headers]:
        work = [source for source in sources[header] if rank[source] >= rank[header]]
        while work:
            block = work.pop()
            members = loops.setdefault(header, {header})
            if block not in members:
                members.add(block)
                work += sources[block]
    return loops


def _branch_back(function: Function, block: Block, count: int, header: Block) -> None:
    """Split `block` after that many instructions."""
    rest = Block()
    rest.instructions, block.instructions = block.instructions[count:], block.instructions[:count]
    builder = Builder(function, block)
    builder.branch(constant(BOOL, 1), rest, header)
    builder.start(rest)
    for target in rest.successors:
        for phi in target.phis():
            phi.blocks = [rest if source is block else source for source in phi.blocks]
    for phi in header.phis():
        phi.operands.append(Undef(phi.type))
        phi.blocks.append(block)
