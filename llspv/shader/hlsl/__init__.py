"""Shaders in the conventions of clang's HLSL front end: intrinsics, resources, inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...diagnostics import Unsupported
from ...ir.builder import rewrite_module
from ...ir.values import Module
from ...layout import Layout
from ...target import Target
from ..memory import lower_memory
from . import intrinsics, textures
from .discard import expand_discards
from .interface import Interface
from .resources import Resources
from .stages import Stage, list_spec_constants
from .tracing import Tracer


def adapt_hlsl(module: Module, target: Target, layout: Layout) -> Callable[[], None]:
    """Gives the step that lowers the shaders' pointers, which runs once their types are legal."""
    rewrite_module(module, intrinsics.RULES | textures.RULES)
    stages = [Stage(entry, target) for entry in module.entry_points() if entry.execution_model != "Kernel"]
    _drop_kernels(module, layout)
    interface = Interface(module, target, [stage.workgroup_size for stage in stages])
    resources = Resources(module, target)
    used = Tracer(module, interface.roots | resources.roots).run()
    resources.bind()
    expand_discards(module, target, stages)
    layout["shaders"] = [stage.finish(used, layout) for stage in stages]
    list_spec_constants(module, layout)
    return partial(lower_memory, module, target, layout)


def _drop_kernels(module: Module, layout: Layout) -> None:
    """A library lists its global constructors and destructors, but clang has each entry point run them itself."""
    for entry in module.entry_points():
        if entry.execution_model == "Kernel":
            if not entry.name.startswith("_GLOBAL__"):
                raise Unsupported("the module holds both kernels and shaders", "translate each apart, with --entry")
            del module.functions[entry.name]
    layout["kernels"] = []
