"""Spells what convergence tokens ask for as control flow.

In `for (;;) { if (c) { WaveActiveSum(x); break; } }` the sum belongs to an iteration, although it cannot reach the
next one. A branch back to the header that is never taken makes it part of the loop for every later pass.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import DROP, Builder, Rule, rewrite
from ..ir.cfg import order_blocks
from ..ir.constants import Undef, constant
from ..ir.types import BOOL
from ..ir.values import Block, Function, Instruction, Value

# The reader puts this after each call that names a token, with the token as its operand.
_USE: Final = "llvm.convergence.use"
_LOOP: Final = "llvm.experimental.convergence.loop"
_TOKENS: Final = frozenset({_LOOP, "llvm.experimental.convergence.entry", "llvm.experimental.convergence.anchor"})


def follow_tokens(function: Function) -> None:
    """Afterwards no token is left."""
    if _TOKENS.isdisjoint(function.ops):
        return
    homes: dict[Value, Block] = {
        each: block for block in function.blocks for each in block.instructions if each.op == _LOOP
    }
    loops = _natural_loops(function.blocks, set(homes.values()))
    # The last use of each loop's token in each block outside that loop, with the loop's header.
    headers: dict[Instruction, Block] = {}
    for block in function.blocks:
        for token, use in {each.operands[0]: each for each in block.instructions if each.op == _USE}.items():
            if homes.get(token) in loops and block not in loops[homes[token]]:
                headers[use] = homes[token]
    added: list[tuple[Block, Block]] = []

    def drop(b: Builder, instruction: Instruction) -> Value:
        if instruction in headers:
            added.append((b.block, headers[instruction]))
            rest = Block()
            b.branch(constant(BOOL, 1), rest, headers[instruction])
            b.start(rest)
        return DROP

    rules: dict[str, Rule] = dict.fromkeys(_TOKENS | {_USE}, drop)
    rewrite(function, rules)
    function.ops.difference_update(rules)
    for source, header in added:
        for phi in header.phis():
            phi.operands.append(Undef(phi.type))
            phi.blocks.append(source)
    order_blocks(function)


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
