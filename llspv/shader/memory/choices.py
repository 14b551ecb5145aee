"""A kernel's images and samplers that a phi or select chooses. A shader may not do that, so each use chooses."""

from __future__ import annotations

from collections.abc import Callable

from ...diagnostics import Unsupported
from ...ir.builder import Builder
from ...ir.constants import Constant, i32
from ...ir.types import I32
from ...ir.values import Function, Value
from .flow import Flow, switch_on_tag
from .objects import RESOURCE, Object
from .pointer_facts import Pointer


class Choices:
    """Turns each such phi and select into one of tags."""

    def __init__(self, function: Function) -> None:
        merges = [
            each
            for block in function.blocks
            for each in block.instructions
            if each.type.name in ("spirv.Image", "spirv.Sampler") and each.op in ("phi", "select", "freeze")
        ]
        self._merged: dict[Value, Pointer] = {merge: Pointer() for merge in merges}
        flow = Flow()
        objects: dict[Value, Object] = {}
        for merge in merges:
            for position, operand in enumerate(merge.operands):
                if operand in self._merged:
                    flow.connect(self._merged[operand], self._merged[merge])
                elif operand.type is merge.type:
                    object = objects.setdefault(operand, Object(RESOURCE, operand))
                    object.tag = object.tag or len(objects)
                    flow.add(self._merged[merge], () if isinstance(operand, Constant) else (object,))
                    merge.operands[position] = i32(object.tag)
            merge.type = I32
        flow.propagate()

    def each(self, b: Builder, handle: Value, use: Callable[[Value], Value]) -> Value:
        """`use` of the image or sampler that `handle` stands for."""
        merged = self._merged.get(handle)
        if isinstance(handle, Constant) or (merged is not None and not merged.objects):
            raise Unsupported("an image or sampler is used before it has a value", "initialise it")
        if merged is None:
            return use(handle)
        return switch_on_tag(b, handle, list(merged.objects), lambda object: use(object.source or handle))
