"""Puts what only a Kernel module may say in the form that a shader says it."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import rewrite_module
from ...ir.cfg import instructions_of
from ...ir.dead_code import remove_dead_code
from ...ir.types import HAS_HANDLE
from ...ir.values import Function, Module
from ...layout import Layout
from ...spirv import grammar
from ...target import OPENGL, Target
from ..spec_ids import SpecIds
from . import memory_model
from .entry_points import drop_kernel_annotations
from .groups import Groups
from .images import Images
from .printing import Printing
from .samplers import LiteralSamplers
from .workitems import WorkItems

_NO_PIPES: Final = ("pipes exist only on OpenCL", "pass the packets through a buffer, or use --target-env opencl")
_NO_ENQUEUE: Final = (
    "device-side enqueue exists only on OpenCL",
    "launch the kernel from the host, or use --target-env opencl",
)
# By capability, and by the type of an argument.
_REFUSED: Final = {
    **dict.fromkeys(("Pipes", "PipeStorage", "spirv.Pipe"), _NO_PIPES),
    **dict.fromkeys(("DeviceEnqueue", "SubgroupDispatch", "spirv.Queue", "spirv.DeviceEvent"), _NO_ENQUEUE),
}


def _refuse_what_needs_opencl(function: Function) -> None:
    for op in sorted([op for op in function.ops if op.startswith("Op")]):
        for capability in _REFUSED.keys() & grammar.instruction(op).capabilities:
            for instruction in instructions_of(function, op):
                raise Unsupported(*_REFUSED[capability], instruction, function)
    for argument in function.arguments:
        if argument.type.name in _REFUSED:
            raise Unsupported(*_REFUSED[argument.type.name], function=function)


def expand_kernel_operations(module: Module, target: Target, layout: Layout) -> None:
    kernels = [function for function in module.entry_points() if function.execution_model == "Kernel"]
    if not kernels:
        rewrite_module(module, memory_model.RULES)
        return
    for function in module.definitions():
        _refuse_what_needs_opencl(function)
    spec_ids = SpecIds(module, layout)
    work_items = WorkItems(module, kernels, spec_ids)
    printers = [function for function in module.definitions() if "ocl.printf" in function.ops]
    rules = memory_model.RULES | work_items.rules() | Groups(work_items).rules()
    rules["OpMemoryBarrier"] = memory_model.sequential_fence
    if printers:
        rules["ocl.printf"] = Printing(module, layout, spec_ids).expand
    rewrite_module(module, rules)
    work_items.finish()
    if target.api == OPENGL:
        # `glSpecializeShader` fails for a listed id that the module lacks.
        module.pinned += spec_ids.constants.values()

    literals = LiteralSamplers(module, layout)
    described = {kernel["name"]: kernel for kernel in layout["kernels"]}
    for function in module.definitions():
        if function.traits & HAS_HANDLE:
            Images(function, target, described.get(function.name), literals).expand()
    for function in printers:
        # The `fpext` of an argument would demand Float64.
        remove_dead_code(function)
    drop_kernel_annotations(module, kernels, layout)
