"""Logical addressing: every pointer becomes an object and an offset, and kernels get a shader's interface."""

from __future__ import annotations

from ...ir.values import Function, Instruction, Module, Value
from ...layout import MODULE_SET, KernelLayout, Layout
from ...legalize.words import narrow_indices
from ...target import Target
from ..features import list_operation_features
from ..kernel.uses import Uses
from .addresses import Addresses
from .arguments import Arguments
from .calls import SharedCalls
from .crowds import join_allocas
from .declarations import Declarations
from .lowering import FunctionLowering
from .points_to import PointsTo
from .program_data import ProgramData
from .specialisation import specialise
from .storage import DeviceStorage
from .twins import merge_twins
from .usage import record_usage, synchronising_functions
from .values import PointerValues

_FIRST_LOCAL_ID = 3


def lower_memory(module: Module, target: Target, layout: Layout) -> None:
    shared = specialise(module) if target.shares_functions else []
    analysis = _analyse(module, target, shared)
    calls = SharedCalls(shared, analysis.parameters)
    for survey in analysis.surveys:
        record_usage(survey)
    synchronising = synchronising_functions(module, analysis.surveys)
    addresses = Addresses(analysis)
    declarations = Declarations(module, target)
    declarations.program_scope(analysis.data, addresses, layout, bool(synchronising))

    described = {kernel["name"]: kernel for kernel in layout["kernels"]}
    local_ids = _local_spec_ids(module, layout)
    binding_count = 0
    for survey in analysis.surveys:
        function, arguments = survey.function, None
        coherent = function in synchronising if function.execution_model else bool(synchronising)
        if function.execution_model == "Kernel":
            arguments = Arguments(survey, target, declarations)
            arguments.declare(described[function.name], local_ids, coherent)
            binding_count = max(binding_count, arguments.binding_count)
        device = DeviceStorage(declarations.resources, coherent or analysis.device.volatile)
        FunctionLowering(survey, PointerValues(survey, addresses, declarations, device), arguments, calls).run()
        if arguments is not None:
            function.execution_model, function.arguments = "GLCompute", []
    declarations.finish()
    merge_twins(module, shared)
    narrow_indices(module)
    list_operation_features(module, layout)
    if described and not target.descriptor_sets:
        _follow_arguments(module, layout, binding_count)


def _analyse(module: Module, target: Target, shared: list[Function]) -> PointsTo:
    joined: set[Value] = set()
    while True:
        analysis = PointsTo(module, target, ProgramData(module, joined), shared)
        if not analysis.crowded:
            return analysis
        joined |= analysis.crowded
        for survey in analysis.surveys:
            sources = [object.source for object in survey.objects if object.source in analysis.crowded]
            if sources:
                join_allocas(survey.function, [source for source in sources if isinstance(source, Instruction)])


def _local_count(kernel: KernelLayout) -> int:
    return sum([argument["kind"] == "local" for argument in kernel["args"]])


def _local_spec_ids(module: Module, layout: Layout) -> list[int]:
    """The ids for the lengths of each kernel's local arguments, in order."""
    needed = max([_local_count(kernel) for kernel in layout["kernels"]], default=0)
    taken = {*layout.get("spec_constants", {}).values(), *Uses(module).spec_ids} if needed else set()
    return [number for number in range(_FIRST_LOCAL_ID, _FIRST_LOCAL_ID + needed + len(taken)) if number not in taken][
        :needed
    ]


def _follow_arguments(module: Module, layout: Layout, first: int) -> None:
    """Without descriptor sets, the module's own bindings come after those of every kernel's arguments."""
    for variable in module.variables.values():
        if ("DescriptorSet", MODULE_SET) in variable.decorations:
            variable.decorations = tuple(
                [("Binding", int(each[1]) + first) if each[0] == "Binding" else each for each in variable.decorations]
            )
    for buffer in layout.get("module_buffers", []):
        buffer["binding"] += first
    for sampler in layout.get("literal_samplers", []):
        sampler["binding"] += first
    if "printf" in layout:
        layout["printf"]["binding"] += first
