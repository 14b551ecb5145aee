"""Hands out the ids of specialisation constants, around those that the source took."""

from __future__ import annotations

from typing import Final

from ..ir.constants import Aggregate, Scalar, SpecConstant
from ..ir.types import I32
from ..ir.values import Instruction, Module, Value
from ..layout import Layout

# The ids that hosts written for clspv expect; 3 goes to the first local argument.
_USUAL_IDS: Final = {
    "workgroup_size_x": 0,
    "workgroup_size_y": 1,
    "workgroup_size_z": 2,
    "work_dim": 4,
    "global_offset_x": 5,
    "global_offset_y": 6,
    "global_offset_z": 7,
    "printf_buffer_size": 8,
}
_FIRST_OTHER_ID: Final = 9


def spec_constant_ids(module: Module) -> list[int]:
    """Those that the module's instructions use."""
    instructions = [each for function in module.definitions() for at in function.blocks for each in at.instructions]
    lengths = [each.source.spec_id for each in instructions if each.source.spec_id >= 0]
    values = [value for each in instructions for value in each.operands if not isinstance(value, Instruction)]
    for value in values:
        if isinstance(value, Aggregate):
            values += value.elements
    return list(dict.fromkeys([value.spec_id for value in values if isinstance(value, SpecConstant)] + lengths))


class SpecIds:
    def __init__(self, module: Module, layout: Layout) -> None:
        self.constants: dict[str, Value] = {}
        self._module = module
        self._layout = layout
        self._taken: set[int] = set()
        self._next: dict[int, int] = {}

    def take(self, first: int, or_from: int = 0) -> int:
        """An id that nothing else has: `first`, or else the next free one. The search starts at `or_from` at least."""
        if not self._taken:
            self._taken = {*self._layout.get("spec_constants", {}).values(), *spec_constant_ids(self._module)}
        number = self._next.get(first, first)
        while number in self._taken:
            number = max(number + 1, or_from)
        self._taken.add(number)
        self._next[first] = number
        return number

    def constant(self, name: str, default: int) -> Value:
        """The one that the layout file lists under this name."""
        if name not in self.constants:
            number = self.take(_USUAL_IDS.get(name, _FIRST_OTHER_ID), _FIRST_OTHER_ID)
            self._layout.setdefault("spec_constants", {})[name] = number
            self.constants[name] = SpecConstant(number, Scalar(I32, default))
        return self.constants[name]
