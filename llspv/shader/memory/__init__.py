"""Logical addressing: every pointer becomes an object and an offset. `docs/pointers.md` is the overview."""

from __future__ import annotations

from collections.abc import Callable

from ...ir.builder import Rule
from ...ir.calls import CallGraph
from ...ir.datalayout import round_up
from ...ir.values import Function, Instruction, Module, Value, Variable
from ...layout import MODULE_SET, Layout
from ...legalize.words import narrow_indices
from ...target import Target
from ..spec_ids import SpecIds
from .addresses import Addresses
from .arguments import Arguments
from .calls import SharedCalls, reached_from
from .declarations import Declarations
from .duplicate_functions import merge_duplicates
from .joined_objects import join_allocas
from .lowering import FunctionLowering
from .objects import WORKGROUP, Object
from .overlaps import Orders, refuse_overlap_tests
from .pointer_facts import FunctionFacts
from .points_to import PointsTo
from .program_data import ProgramData
from .specialisation import specialise
from .storage import DeviceStorage
from .stored_addresses import StoredAddresses
from .units import WORD
from .usage import orders_buffers, record_usage
from .values import PointerValues

# Gives the rules for operations on pointers that only some modules have.
MoreRules = Callable[[FunctionFacts, PointerValues], dict[str, Rule]]


def lower_memory(module: Module, target: Target, layout: Layout) -> None:
    MemoryLowering(module, target, layout, {}).rewrite(lambda facts, values: {})


class MemoryLowering:
    """Making one analyses the module. `bound` has the objects that the caller gives a storage before `rewrite`."""

    def __init__(self, module: Module, target: Target, layout: Layout, bound: dict[Variable, Object]) -> None:
        self.module = module
        self.target = target
        self.layout = layout
        self.shared = specialise(module) if target.shares_functions else []
        self.analysis = self._analyse(bound)
        for facts in self.analysis.functions:
            record_usage(facts)
            refuse_overlap_tests(facts)
        self.graph = CallGraph(module)
        # The functions that order buffer accesses between invocations, themselves or in a callee.
        ordering = [facts.function for facts in self.analysis.functions if orders_buffers(facts)]
        self.synchronising = set(self.graph.reaching(ordering))
        self.addresses = Addresses(self.analysis)
        self.declarations = Declarations(module, target)
        self.declarations.program_scope(self.analysis.data, self.addresses, layout, bool(ordering))
        self._facts = {facts.function: facts for facts in self.analysis.functions}

    def _analyse(self, bound: dict[Variable, Object]) -> PointsTo:
        joined: set[Value] = set()
        stored: StoredAddresses | None = None
        while True:
            analysis = PointsTo(self.module, self.target, ProgramData(self.module, joined, bound), self.shared)
            stored = analysis.solve(stored)
            if not analysis.to_join:
                return analysis
            joined |= analysis.to_join
            for facts in analysis.functions:
                sources = [object.source for object in facts.objects if object.source in analysis.to_join]
                if sources:
                    join_allocas(facts.function, [source for source in sources if isinstance(source, Instruction)])

    def used_by(self, entry: Function) -> set[Object]:
        """The objects that an entry point accesses, at any depth."""
        return {object for each in reached_from(entry) if each in self._facts for object in self._facts[each].used}

    def rewrite(self, more_rules: MoreRules) -> None:
        module, target, analysis, declarations = self.module, self.target, self.analysis, self.declarations
        calls = SharedCalls(self.shared, analysis.parameters)
        kernels = self._declare_arguments()
        for facts in analysis.functions:
            function = facts.function
            coherent = function in self.synchronising if function.execution_model else bool(self.synchronising)
            device = DeviceStorage(declarations.resources, coherent or analysis.device.volatile)
            values = PointerValues(facts, self.addresses, declarations, device)
            FunctionLowering(facts, values, kernels.get(function), calls).run(more_rules(facts, values))
        for kernel in kernels:
            kernel.execution_model, kernel.arguments = "GLCompute", []
        declarations.finish()
        merge_duplicates(module, self.shared)
        narrow_indices(module, "shaderInt64" in target.lacks)
        if kernels and not target.descriptor_sets:
            self._follow_arguments(max([arguments.binding_count for arguments in kernels.values()]))

    def _declare_arguments(self) -> dict[Function, Arguments]:
        described = {kernel["name"]: kernel for kernel in self.layout["kernels"]}
        spec_ids = SpecIds(self.module, self.layout)
        orders = Orders(self.analysis.functions, self.graph.callees_first(), self.declarations.resources.has_views)
        kernels: dict[Function, Arguments] = {}
        for facts in self.analysis.functions:
            kernel = facts.function
            if kernel.execution_model == "Kernel":
                kernels[kernel] = Arguments(facts, self.declarations, self.addresses, spec_ids)
                kernels[kernel].declare(described[kernel.name], orders, kernel in self.synchronising)
                sizes = [round_up(each.size, WORD) for each in self.used_by(kernel) if each.kind == WORKGROUP]
                described[kernel.name]["local_memory_size"] = sum(sizes)
        return kernels

    def _follow_arguments(self, first: int) -> None:
        """Without descriptor sets, the module's own bindings come after those of every kernel's arguments."""
        for variable in self.module.variables.values():
            if ("DescriptorSet", MODULE_SET) in variable.decorations:
                variable.decorations = tuple(
                    [(each[0], int(each[1]) + first) if each[0] == "Binding" else each for each in variable.decorations]
                )
        for buffer in self.layout.get("module_buffers", []):
            buffer["binding"] += first
        for sampler in self.layout.get("literal_samplers", []):
            sampler["binding"] += first
        if "printf" in self.layout:
            self.layout["printf"]["binding"] += first
