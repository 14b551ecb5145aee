"""Shaders in the conventions of clang's HLSL front end: intrinsics, resources, inputs and outputs."""

from __future__ import annotations

from ...diagnostics import Unsupported
from ...ir.builder import rewrite_module
from ...ir.values import Module
from ...layout import Layout
from ...target import Target
from . import intrinsics, textures
from .discard import expand_discards
from .interface import Interface
from .resources import Resources
from .stages import Stage, list_spec_constants
from .tracing import Tracer


def adapt_hlsl(module: Module, target: Target, layout: Layout) -> None:
    """Afterwards buffers are plain variables, while images, samplers, inputs and outputs have typed pointers."""
    rewrite_module(module, intrinsics.RULES | textures.RULES)
    entries = module.entry_points()
    stages = [Stage(entry, target) for entry in entries if entry.execution_model != "Kernel"]
    if not stages:
        return
    if len(stages) < len(entries):
        raise Unsupported("the module holds both kernels and shaders", "translate each kind apart, with --entry")
    expand_discards(module, target, stages)
    interface = Interface(module, target, [stage.workgroup_size for stage in stages])
    resources = Resources(module, target)
    used = Tracer(module, interface.roots | resources.roots).run()
    resources.bind()
    layout["shaders"] = [stage.finish(used, layout) for stage in stages]
    list_spec_constants(module, layout)
