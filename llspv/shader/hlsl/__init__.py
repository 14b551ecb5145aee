"""Shaders in the conventions of clang's HLSL front end: intrinsics, resources, inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable

from ...diagnostics import Unsupported
from ...ir.builder import rewrite_module
from ...ir.values import Module
from ...layout import Layout
from ...target import Target
from ..memory import MemoryLowering
from ..spec_ids import spec_constant_ids
from . import intrinsics, textures
from .discard import expand_discards
from .handles import HandlePointers, use_rules
from .interface import Interface
from .resources import Resources
from .stages import Stage


def adapt_hlsl(module: Module, target: Target, layout: Layout) -> Callable[[], None]:
    """Gives the step that lowers the shaders' pointers, which runs once their types are legal."""
    rewrite_module(module, intrinsics.RULES | textures.RULES)
    stages = [Stage(entry, target) for entry in module.entry_points() if entry.execution_model != "Kernel"]
    _drop_kernels(module, layout)
    interface = Interface(module, target, [stage.workgroup_size for stage in stages])
    resources = Resources(module, target)
    roots = list(dict.fromkeys((interface.roots | resources.roots).values()))
    bound = HandlePointers(module, interface.roots | resources.roots).convert()

    def lower() -> None:
        memory = MemoryLowering(module, target, layout, bound)
        for root in roots:
            root.owner.read |= root.read
        resources.assign_bindings()
        for root in roots:
            if root.used:
                root.declare(memory.declarations, bool(memory.synchronising))
        layout["shaders"] = [stage.finish(roots, memory.used_by(stage.entry), layout) for stage in stages]
        memory.rewrite(use_rules)
        expand_discards(module, target, stages)
        # The IR does not keep their names.
        for number in spec_constant_ids(module):
            layout.setdefault("spec_constants", {})[f"constant_{number}"] = number

    return lower


def _drop_kernels(module: Module, layout: Layout) -> None:
    """A library lists its global constructors and destructors, but clang has each entry point run them itself."""
    for entry in module.entry_points():
        if entry.execution_model == "Kernel":
            if not entry.name.startswith("_GLOBAL__"):
                raise Unsupported("the module holds both kernels and shaders", "translate each apart, with --entry")
            del module.functions[entry.name]
    layout["kernels"] = []
