"""Chooses between one return and many."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.types import VOID
from ..ir.values import Block, Function, Instruction, Value


def arrange_returns(function: Function, joins_aggregates: bool) -> bool:
    """Returns whether any edge changed."""
    if joins_aggregates and function.result.kind in ("struct", "array"):
        # A phi that is made here, not by the driver, can be split into its leaves.
        return join_returns(function, [block for block in function.blocks if block.instructions[-1].op == "ret"])
    return _split_returns(function)


def join_returns(function: Function, blocks: list[Block]) -> bool:
    if len(blocks) < 2:
        return False
    results = [operand for block in blocks for operand in block.instructions.pop().operands]
    last = Block()
    for block in blocks:
        Builder(function, block).jump(last)
    builder = Builder(function, last)
    builder.ret(*([builder.phi(results, blocks)] if results else []))
    return True


def _split_returns(function: Function) -> bool:
    """Return on the spot instead of branching to a shared block that only returns, which no construct can leave for."""
    results: dict[Block, dict[Block, Value]] = {}
    for block in function.blocks:
        last = block.instructions[-1]
        if last.op in ("ret", "unreachable") and (len(block.instructions) == 1 or block.instructions[-2].op == "phi"):
            result = last.operands[0] if last.operands else None
            results[block] = {}
            if isinstance(result, Instruction) and result in block.instructions:
                results[block] = dict(zip(result.blocks, result.operands, strict=True))
    sources: dict[Block, list[Block]] = {block: [] for block in results}
    for block in function.blocks:
        for target in block.successors:
            if target in sources and block not in sources[target][-1:]:
                sources[target].append(block)
    copies: dict[Block, dict[Block, Block]] = {}
    for target, blocks in sources.items():
        last = target.instructions[-1]
        for block in blocks if len(blocks) > 1 else []:
            copy = copies.setdefault(block, {})[target] = Block()
            copy.instructions.append(last.like(VOID, [results[target].get(block, value) for value in last.operands]))
    for block, replaced in copies.items():
        branch = block.instructions[-1]
        if len(branch.blocks) == 1:
            block.instructions[-1] = replaced[branch.blocks[0]].instructions[0]
        else:
            branch.blocks = [replaced.get(target, target) for target in branch.blocks]
    return bool(copies)
