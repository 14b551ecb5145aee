"""A kernel's images and samplers that a phi or select chooses. A shader may not do that, so each use chooses."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from operator import or_

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Constant, i32
from ...ir.types import I32
from ...ir.values import Instruction, Value
from .flow import Flow, members, switch_on_tag


class Choices:
    """Turns each such phi and select into one of tags."""

    def __init__(self, instructions: list[Instruction]) -> None:
        merges = [each for each in instructions if each.op in ("phi", "select", "freeze")]
        merges = [each for each in merges if each.type.name in ("spirv.Image", "spirv.Sampler")]
        self._flow = Flow(merges)
        tags: dict[Value, int] = {}
        for merge in merges:
            merge.type = I32
        for merge in merges:
            for position, operand in enumerate(merge.operands):
                if operand.type.kind == "handle":
                    tag = tags.setdefault(operand, len(tags) + 1)
                    merge.operands[position] = i32(tag)
                    self._flow.add(merge, 0 if isinstance(operand, Constant) else 1 << tag)
        self._flow.solve(lambda merge, sets: reduce(or_, sets))
        self._handles = list(tags)

    def each(self, b: Builder, handle: Value, use: Callable[[Value], Value]) -> Value:
        """`use` of the image or sampler that `handle` stands for."""
        tags = self._flow.sets.get(handle, 0)
        if isinstance(handle, Constant) or (handle.type is I32 and not tags):
            raise Unsupported("an image or sampler is used before it has a value", "initialise it")
        if not tags:
            return use(handle)
        return switch_on_tag(b, handle, {tag: partial(use, self._handles[tag - 1]) for tag in members(tags)})
