"""Passes sets from operands to results, and chooses a member at run time. A set is an integer with a bit for each."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from ...ir.builder import Builder
from ...ir.values import Instruction, Value


class Flow:
    def __init__(self, instructions: list[Instruction]) -> None:
        self.sets: dict[Value, int] = {}
        self._pending = deque(instructions)
        self._queued = set(instructions)
        self._users: dict[Value, list[Instruction]] = {}
        for instruction in instructions:
            for operand in instruction.operands:
                self._users.setdefault(operand, []).append(instruction)

    def add(self, value: Value, bits: int) -> None:
        if bits & ~self.sets.get(value, 0):
            self.sets[value] = self.sets.get(value, 0) | bits
            self.revisit(self._users.get(value, []))

    def revisit(self, instructions: list[Instruction]) -> None:
        self._pending += [each for each in instructions if each not in self._queued]
        self._queued.update(instructions)

    def solve(self, result: Callable[[Instruction, list[int]], int]) -> None:
        """Until nothing changes. `result` gives an instruction's set from those of its operands."""
        while self._pending:
            instruction = self._pending.popleft()
            self._queued.discard(instruction)
            self.add(instruction, result(instruction, [self.sets.get(each, 0) for each in instruction.operands]))


def members(bits: int) -> Iterator[int]:
    """The numbers of the bits that are set, from the lowest."""
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def switch_on_tag(b: Builder, tag: Value, cases: dict[int, Callable[[], Value]]) -> Value:
    """The case that has the tag, or else the first."""
    default = cases.pop(next(iter(cases)))
    if len(cases) == 1:
        number, other = cases.popitem()
        return b.choose(b.compare("eq", tag, number), other, default)
    return b.switch(tag, cases, default) if cases else default()
