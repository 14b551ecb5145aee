"""Literal samplers, which a shader must have the host create."""

from __future__ import annotations

from typing import Final

from ...ir.types import CONSTANT, handle, pointer
from ...ir.values import Module, Variable
from ...layout import MODULE_SET, Layout, next_module_binding

SAMPLER: Final = handle("spirv.Sampler")
# In the order of SPIR-V's Sampler Addressing Mode.
_ADDRESSING: Final = ("none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat")


class LiteralSamplers:
    def __init__(self, module: Module, layout: Layout) -> None:
        self.module = module
        self.layout = layout
        self.variables: dict[tuple[str, bool, bool, bool], Variable] = {}

    def variable(self, addressing: int, normalized: bool, linear: bool, integer: bool) -> Variable:
        """What OpenCL leaves undefined and Vulkan forbids becomes the nearest thing that Vulkan allows."""
        known = addressing < (len(_ADDRESSING) if normalized else _ADDRESSING.index("repeat"))
        key = (_ADDRESSING[addressing] if known else "clamp_to_edge", normalized, linear and not integer, integer)
        if key not in self.variables:
            binding = next_module_binding(self.layout)
            self.layout.setdefault("literal_samplers", []).append(
                {
                    "set": MODULE_SET,
                    "binding": binding,
                    "normalized": normalized,
                    "addressing": key[0],
                    "filter": "linear" if key[2] else "nearest",
                    "integer": integer,
                }
            )
            variable = Variable(pointer(CONSTANT, SAMPLER), f"llspv.sampler.{binding}", SAMPLER)
            variable.decorations = (("DescriptorSet", MODULE_SET), ("Binding", binding))
            self.variables[key] = self.module.add_variable(variable)
        return self.variables[key]
