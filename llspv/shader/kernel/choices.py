"""Images and samplers that a phi or select chooses. A shader may not do that, so the choice is made at each use."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Constant, i32
from ...ir.types import I32
from ...ir.values import Function, Instruction, Value

_MERGES: Final = ("phi", "select", "freeze")
_CHOOSABLE: Final = ("spirv.Image", "spirv.Sampler")


class Choices:
    """Turns each such phi and select into one of integer tags."""

    def __init__(self, function: Function) -> None:
        self.tags: dict[Value, int] = {}
        self.inputs: dict[Value, list[Value]] = {}
        self.found: dict[Value, list[Value]] = {}
        merges = [
            instruction
            for block in function.blocks
            for instruction in block.instructions
            if instruction.type.name in _CHOOSABLE and instruction.op in _MERGES
        ]
        for merge in merges:
            self.inputs[merge] = [operand for operand in merge.operands if operand.type is merge.type]
        for merge in merges:
            merge.type = I32
        for merge in merges:
            self._tag_operands(merge)

    def _tag_operands(self, merge: Instruction) -> None:
        for index, operand in enumerate(merge.operands):
            if operand.type.kind == "handle":
                merge.operands[index] = i32(self.tags.setdefault(operand, len(self.tags)))

    def _candidates(self, merge: Value) -> list[Value]:
        if merge not in self.found:
            seen, reached = {merge}, [merge]
            for value in reached:
                fresh = [each for each in dict.fromkeys(self.inputs.get(value, [])) if each not in seen]
                seen.update(fresh)
                reached += fresh
            self.found[merge] = [each for each in reached if each in self.tags and not isinstance(each, Constant)]
        return self.found[merge]

    def each(self, builder: Builder, handle: Value, use: Callable[[Value], Value]) -> Value:
        """`use` of the image or sampler that `handle` stands for."""
        candidates = self._candidates(handle) if handle in self.inputs else [handle]
        if not candidates or isinstance(candidates[0], Constant):
            raise Unsupported("an image or sampler is used before it has a value", "initialise it")
        first, *others = candidates
        if not others:
            return use(first)
        cases: dict[int, Callable[[], Value]] = {self.tags[other]: partial(use, other) for other in others}
        return builder.switch(handle, cases, partial(use, first))
