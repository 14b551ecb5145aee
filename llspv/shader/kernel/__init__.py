"""Puts what only a Kernel module may say in the form that a shader says it."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, Rule, rewrite_module
from ...ir.dead_code import remove_dead_code
from ...ir.types import HAS_HANDLE
from ...ir.values import Instruction, Module, Value
from ...layout import Layout
from ...target import OPENGL, Target
from . import memory_model
from .entry_points import drop_kernel_annotations
from .events import erase_events
from .groups import Groups
from .images import Images
from .printing import Printing
from .samplers import LiteralSamplers
from .uses import SpecIds, Uses
from .workitems import WorkItems

_PIPES: Final = (
    "OpReadPipe OpWritePipe OpReservedReadPipe OpReservedWritePipe OpReserveReadPipePackets OpReserveWritePipePackets "
    "OpCommitReadPipe OpCommitWritePipe OpIsValidReserveId OpGetNumPipePackets OpGetMaxPipePackets "
    "OpGroupReserveReadPipePackets OpGroupReserveWritePipePackets OpGroupCommitReadPipe OpGroupCommitWritePipe "
    "OpCreatePipeFromPipeStorage"
)
_ENQUEUE: Final = (
    "OpEnqueueMarker OpEnqueueKernel OpGetKernelNDrangeSubGroupCount OpGetKernelNDrangeMaxSubGroupSize "
    "OpGetKernelWorkGroupSize OpGetKernelPreferredWorkGroupSizeMultiple OpRetainEvent OpReleaseEvent OpCreateUserEvent "
    "OpIsValidEvent OpSetUserEventStatus OpCaptureEventProfilingInfo OpGetDefaultQueue OpBuildNDRange "
    "OpGetKernelLocalSizeForSubgroupCount OpGetKernelMaxNumSubgroups"
)
_NO_PIPES: Final = ("pipes exist only on OpenCL", "pass the packets through a buffer, or use --target-env opencl")
_NO_ENQUEUE: Final = (
    "device-side enqueue exists only on OpenCL",
    "launch the kernel from the host, or use --target-env opencl",
)
_REFUSED_OPS: Final = dict.fromkeys(_PIPES.split(), _NO_PIPES) | dict.fromkeys(_ENQUEUE.split(), _NO_ENQUEUE)
_REFUSED_HANDLES: Final = {"spirv.Pipe": _NO_PIPES, "spirv.Queue": _NO_ENQUEUE, "spirv.DeviceEvent": _NO_ENQUEUE}


def _refuse(_: Builder, instruction: Instruction) -> Value:
    raise Unsupported(*_REFUSED_OPS[instruction.op])


def expand_kernel_operations(module: Module, target: Target, layout: Layout) -> None:
    kernels = [function for function in module.entry_points() if function.execution_model == "Kernel"]
    if not kernels:
        rewrite_module(module, memory_model.RULES)
        return
    refusals: dict[str, Rule] = dict.fromkeys(_REFUSED_OPS, _refuse)
    rewrite_module(module, refusals)
    for kernel in kernels:
        for argument in kernel.arguments:
            if argument.type.name in _REFUSED_HANDLES:
                raise Unsupported(*_REFUSED_HANDLES[argument.type.name], function=kernel)

    uses = Uses(module)
    spec_ids = SpecIds(layout, uses.spec_ids)
    work_items = WorkItems(module, kernels, uses.whole_builtins, spec_ids)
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
        if function.traits & HAS_HANDLE or any(argument.type.traits & HAS_HANDLE for argument in function.arguments):
            erase_events(function)
            Images(function, target, described.get(function.name), literals).expand()
    for function in printers:
        # The `fpext` of an argument would demand Float64.
        remove_dead_code(function)
    drop_kernel_annotations(module, kernels, layout)
