"""Lowers a module: its entry points and exports, then whatever they reach."""

from __future__ import annotations

from typing import Final

from .. import spirv
from ..diagnostics import Unsupported
from ..ir.types import VOID
from ..ir.values import Function, Module
from ..options import Options
from ..spirv.errors import CycleError
from ..target import Target
from .body import BodyWriter
from .decls import Decls, is_export, utf8_name
from .errors import explain
from .imports import unresolved_imports
from .kernels import argument_strings
from .pointees import assign_pointees, type_symbols
from .tables import split_long_tables

_OPENCL_C: Final = 3


class Describer:
    """Writes what only a debugger needs. This one writes nothing beyond lines; `debug/` has the other."""

    def body_writer(self, decls: Decls, function: Function) -> BodyWriter:
        return BodyWriter(decls, function)

    def finish(self, decls: Decls) -> None:
        """Follows the last body."""


def lower_module(
    module: Module, target: Target, options: Options, describer: Describer | None = None
) -> tuple[spirv.Module, bytes]:
    output = spirv.Module(target.min_version, target.max_version, target.allows)
    try:
        decls = Decls(module, output, target, options)
        _ModuleWriter(decls, describer or Describer()).write()
        return output, output.to_bytes()
    except CycleError as cycle:
        variable = next(each for each, result in decls.variables.items() if result in cycle.ids)
        raise Unsupported(cycle.message, "start that pointer as null, and set it in a kernel", variable) from None
    except spirv.BuildError as error:
        raise explain(error, target) from None


class _ModuleWriter:
    def __init__(self, decls: Decls, describer: Describer) -> None:
        self.decls = decls
        self.describer = describer
        self.module = decls.module
        self.output = decls.output
        self.target = decls.target
        self.options = decls.options
        # Functions in which contraction could change a result.
        self.strict: set[Function] = set()
        self.callers: dict[Function, list[Function]] = {}

    def write(self) -> None:
        module, output, decls = self.module, self.output, self.decls
        if self.target.shader:
            output.memory_model("PhysicalStorageBuffer64" if self.target.buffer_addresses else "Logical", "GLSL450")
        else:
            output.memory_model(f"Physical{module.layout.pointer_bits}", "OpenCL")
            split_long_tables(module)
            type_symbols(module)
        for capability in sorted(module.capabilities):
            output.require_capability(capability)
        for extension in sorted(module.extensions):
            output.require_extension(extension)
        for value in module.pinned:
            decls.constant(value)
        entry_points = module.entry_points()
        if self.target.shader and not entry_points:
            raise Unsupported(
                f"a {self.target.name} module needs an entry point",
                "join it with its kernels: pass all files, and --link",
            )
        for function in entry_points:
            self.entry_point(function)
        if not self.target.shader:
            self.exports()
        while decls.pending_bodies or decls.pending_initializers:
            self.pending()
        if not self.target.shader:
            self.contraction(entry_points)
            if entry_points:
                module.warnings += unresolved_imports(decls.first_calls, list(decls.variables))
            for kernel in entry_points if self.options.kernel_arg_strings else []:
                for text in argument_strings(kernel):
                    decls.string(text)
        self.debug_information()
        self.describer.finish(decls)

    def entry_point(self, function: Function) -> None:
        try:
            if function.result is not VOID:
                raise Unsupported("an entry point returns a value", "write the result through a pointer")
            result = self.decls.function(function).id
            self.output.entry_point(function.execution_model, result, utf8_name(function))
            for mode in dict.fromkeys(function.execution_modes):
                self.output.execution_mode(result, *self.decls.with_ids("ExecutionMode", mode))
        except spirv.BuildError as refusal:
            raise explain(refusal, self.target, None, function) from None
        except Unsupported as error:
            error.locate(None, function)
            raise

    def exports(self) -> None:
        for function in self.module.definitions():
            if is_export(function, self.options):
                self.decls.function(function)
        for variable in self.module.variables.values():
            if variable.initializer is not None and is_export(variable, self.options):
                self.decls.variable(variable)

    def pending(self) -> None:
        decls = self.decls
        while decls.pending_bodies:
            bodies, decls.pending_bodies = decls.pending_bodies, []
            for function in bodies:
                # One function goes through all three steps while it is in the processor's cache.
                if not self.target.shader:
                    assign_pointees(function)
                writer = self.describer.body_writer(decls, function)
                writer.write()
                function.release_body()
                for callee in writer.callees:
                    self.callers.setdefault(callee, []).append(function)
                if writer.has_strict_sum:
                    self.strict.add(function)
        while decls.pending_initializers:
            variable = decls.pending_initializers.pop()
            try:
                decls.initialize(variable)
            except Unsupported as error:
                error.locate(variable, None)
                raise

    def contraction(self, kernels: list[Function]) -> None:
        """ContractionOff holds for a whole kernel, so it spreads to callers, also from imports, which are unknown."""
        work = [function for function in self.decls.functions if function in self.strict or not function.blocks]
        while work:
            self.strict.add(work[-1])
            work += self.callers.pop(work.pop(), [])
        mode = self.options.fp_contract
        for kernel in kernels:
            stated = any(listed[0] == "ContractionOff" for listed in kernel.execution_modes)
            if not stated and (mode == "off" or (mode == "on" and kernel in self.strict)):
                self.output.execution_mode(self.decls.function(kernel).id, "ContractionOff")

    def debug_information(self) -> None:
        for type, name in self.module.type_names.items():
            if type in self.decls.types.ids:
                self.decls.name(self.decls.types.ids[type], name)
        files = [function.location.file for function in self.decls.functions if function.location is not None]
        file = [self.decls.string(name) for name in files[:1]] if self.options.debug else []
        language, version = self.source_language()
        if file or (language and not self.target.shader):
            self.output.emit("OpSource", language, version, *file)

    def source_language(self) -> tuple[int, int]:
        """SPIR-V's number for it, and its version. OpenCL runtimes choose their built-in library by these."""
        if stated := _number_pair(self.module, "spirv.Source"):
            return stated[0], stated[1]
        if version := _number_pair(self.module, "opencl.ocl.version"):
            return _OPENCL_C, version[0] * 100_000 + version[1] * 1000
        return 0, 0


def _number_pair(module: Module, name: str) -> list[int]:
    """From the first node of that name: linked modules each bring their own."""
    nodes = [node for node in module.metadata.get(name) if isinstance(node, tuple)]
    numbers = [number for number in (nodes[0] if nodes else ()) if isinstance(number, int)]
    return numbers if len(numbers) == 2 else []
