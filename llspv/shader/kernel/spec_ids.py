"""The specialisation constants through which a host describes a launch."""

from __future__ import annotations

from typing import Final

from ...ir.constants import Scalar, SpecConstant
from ...ir.types import I32
from ...ir.values import Value
from ...layout import Layout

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


class SpecIds:
    """Hands out the specialisation constants that the layout file names, around the ids that the source took."""

    def __init__(self, layout: Layout, taken: list[int]) -> None:
        self.listed = layout.setdefault("spec_constants", {})
        self.constants: dict[str, Value] = {}
        self.taken = {*taken, *_USUAL_IDS.values()}
        self.ids = {name: number for name, number in _USUAL_IDS.items() if number not in taken}

    def constant(self, name: str, default: int) -> Value:
        if name not in self.ids:
            self.ids[name] = next(number for number in range(9, 10 + len(self.taken)) if number not in self.taken)
            self.taken.add(self.ids[name])
        self.listed[name] = self.ids[name]
        return self.constants.setdefault(name, SpecConstant(self.ids[name], Scalar(I32, default)))
