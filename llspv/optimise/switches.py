"""Turns a switch into a balanced tree of two-way branches.

Mesa makes an OpSwitch into one `if` for each case, so that every invocation tests every case. The tree has one edge to
each target, and so takes about log2(targets) tests and adds no join.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.cfg import rename_predecessors
from ..ir.constants import i32
from ..ir.types import I32
from ..ir.values import Block, Function, Instruction, Value

# A larger switch is left to the driver, which may have a jump table.
MOST_CASES: Final = 256

# The values that lead to a target, in increasing order.
Case = tuple[list[int], Block]


def branch_on_switches(function: Function) -> None:
    switches = [block for block in function.blocks if block.instructions[-1].op == "switch"]
    # For each target: the block that now leads to it in place of each switch.
    sources: dict[Block, dict[Block, Block]] = {}
    for block in switches:
        switch = block.instructions[-1]
        if _suits(switch):
            block.instructions.pop()
            for target, source in _Tree(Builder(function, block), switch).sources.items():
                sources.setdefault(target, {})[block] = source
    for target, renamed in sources.items():
        rename_predecessors([target], renamed)


def _suits(switch: Instruction) -> bool:
    return len(set(switch.blocks)) > 2 and len(switch.numbers) <= MOST_CASES and switch.operands[0].type.bits <= 32


class _Tree:
    def __init__(self, builder: Builder, switch: Instruction) -> None:
        self.builder = builder
        builder.location = switch.location
        self.selector = builder.resize(switch.operands[0], I32)
        self.sources: dict[Block, Block] = {}
        default = switch.blocks[0]
        values: dict[Block, list[int]] = {}
        for value, index in sorted([(value, index) for index, value in enumerate(switch.numbers)]):
            if switch.blocks[index + 1] is not default:
                values.setdefault(switch.blocks[index + 1], []).append(value)
        cases = [(found, target) for target, found in values.items()]
        if default.instructions[0].op == "unreachable":
            self._split(cases)
        else:
            self._branch(self._is_among(_values(cases), []), cases, [([], default)])

    def _split(self, cases: list[Case]) -> None:
        """The selector is known to be one of these cases' values."""
        low, high = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        self._branch(self._is_among(_values(low), _values(high)), low, high)

    def _branch(self, condition: Value, chosen: list[Case], others: list[Case]) -> None:
        sides = [chosen, others]
        targets = [side[0][1] if len(side) == 1 else Block() for side in sides]
        self.builder.branch(condition, targets[0], targets[1])
        source = self.builder.block
        for side, target in zip(sides, targets, strict=True):
            if len(side) == 1:
                self.sources[target] = source
            else:
                self.builder.start(target)
                self._split(side)

    def _is_among(self, values: list[int], others: list[int]) -> Value:
        """Whether the selector has one of `values`. If there are `others`, it has one of those otherwise."""
        builder, first, span = self.builder, values[0], values[-1] - values[0] + 1
        if others and values[-1] < others[0]:
            return builder.compare("ult", self.selector, others[0])
        if span == 1:
            return builder.compare("eq", self.selector, first)
        if 32 < span != len(values):
            half = len(values) // 2
            return builder.or_(self._is_among(values[:half], []), self._is_among(values[half:], []))
        offset = builder.sub(self.selector, first)
        in_range = builder.compare("ule", offset, span - 1)
        if span == len(values):
            return in_range
        # A shift by 32 or more is undefined.
        mask = builder.lshr(i32(sum([1 << (value - first) for value in values])), builder.and_(offset, 31))
        return builder.and_(in_range, builder.compare("ne", builder.and_(mask, 1), 0))


def _values(cases: list[Case]) -> list[int]:
    return sorted([value for values, _ in cases for value in values])
