"""Input and Output variables: built-ins, and those with a location."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, rewrite_module
from ...ir.constants import Aggregate, constant, zero
from ...ir.types import BOOL, HAS_INT64, I32, INPUT, OUTPUT, VOID, Decoration, Type, pointer
from ...ir.values import Instruction, Module, Value, Variable
from ...layout import InterfaceVariable
from ...target import OPENGL, Target
from ..memory.declarations import Declarations
from .roots import Root, literal, parameters
from .typed import InterfaceStorage

_BOOLEANS: Final = ("FrontFacing", "HelperInvocation", "FullyCoveredEXT")
_INTERPOLATION: Final = ("Flat", "NoPerspective", "Centroid", "Sample")
_ON_OPENGL: Final = {"VertexIndex": "VertexId", "InstanceIndex": "InstanceId"}
_ON_VULKAN: Final = {"VertexId": "VertexIndex", "InstanceId": "InstanceIndex"}


def _scalars(type: Type) -> list[Type]:
    if type.kind == "struct":
        return [scalar for field in type.fields for scalar in _scalars(field)]
    return _scalars(type.element) if type.kind == "array" else [type.scalar]


def _components(type: Type, first: int) -> list[range]:
    """The 32-bit components that `type` takes in each location, from its first on."""
    if type.kind == "struct":
        return [part for field in type.fields for part in _components(field, 0)]
    if type.kind == "array":
        return _components(type.element, first) * type.count
    end = first + type.count * (2 if type.bits == 64 else 1)
    return [range(first, end)] if end <= 4 else [range(first, 4), range(end - 4)]


class InterfaceRoot(Root):
    def __init__(self, name: str, space: int, content: Type, decorations: tuple[Decoration, ...], builtin: str) -> None:
        super().__init__(name, VOID)
        self.builtin = builtin
        self.is_input = space == INPUT
        content = BOOL if builtin in _BOOLEANS else content
        self.variable = Variable(pointer(space, content), name, content)
        self.variable.decorations = (*decorations, ("BuiltIn", builtin)) if builtin else decorations
        self.location = literal(decorations, "Location")
        self._has_interpolation = any(each[0] in _INTERPOLATION for each in decorations)
        self._interpolated: bool | None = None

    def has(self, decoration: str) -> bool:
        return parameters(self.variable.decorations, decoration) is not None

    def set_interpolated(self, interpolated: bool) -> None:
        """A fragment input of integers or doubles must be Flat. A vertex input or fragment output may say nothing."""
        variable = self.variable
        exact = any(
            (scalar.is_int and scalar is not BOOL) or scalar.bits == 64 for scalar in _scalars(variable.content)
        )
        if self._interpolated not in (None, interpolated) and (exact or self._has_interpolation):
            raise Unsupported(f"'{self.name}' is an input of two stages", "translate each apart, with --entry")
        self._interpolated = interpolated
        if not interpolated:
            variable.decorations = tuple([each for each in variable.decorations if each[0] not in _INTERPOLATION])
        elif exact and not self.has("PerVertexKHR"):
            variable.decorations = (*[each for each in variable.decorations if each[0] != "Flat"], ("Flat",))

    def move_to(self, location: int) -> None:
        others = [each for each in self.variable.decorations if each[0] != "Location"]
        self.location, self.variable.decorations = location, (("Location", location), *others)

    def slots(self, per_vertex: bool) -> list[tuple[int, int, int]]:
        """The location, the component and the blend index of each part. `per_vertex` data has an outer array."""
        content, decorations = self.variable.content, self.variable.decorations
        if self.location is None:
            return []
        if per_vertex and content.kind != "array":
            raise Unsupported(f"'{self.name}' is given for each vertex, but is no array", "make it an array")
        parts = _components(content.element if per_vertex else content, literal(decorations, "Component") or 0)
        index = literal(decorations, "Index") or 0
        return [(self.location + step, component, index) for step, part in enumerate(parts) for component in part]

    def describe(self) -> InterfaceVariable:
        described: InterfaceVariable = {"name": self.name, "type": repr(self.variable.content)}
        if self.location is not None:
            described["location"] = self.location
        if self.builtin:
            described["builtin"] = self.builtin
        return described

    def declare(self, declarations: Declarations, coherent: bool) -> None:
        content = self.variable.content
        if self.is_input:
            self.refuse_writes("input")
        if bool(self.builtin) == (self.location is not None):
            raise Unsupported(
                f"'{self.name}' needs either a Location or a BuiltIn", "give it one in !spirv.Decorations"
            )
        unfit = content.traits & ~HAS_INT64 or any(scalar.bits == 8 for scalar in _scalars(content))
        if unfit and self.builtin not in _BOOLEANS:
            raise Unsupported(
                f"'{self.name}' has the type {content}, which no input or output can have",
                "use 16-, 32- or 64-bit numbers, and vectors of up to four",
            )
        declarations.places[self] = (InterfaceStorage(declarations.resources.add(self.variable)), 0)


class Interface:
    """`sizes` are the work-group sizes of the module's entry points."""

    def __init__(self, module: Module, target: Target, sizes: list[tuple[int, ...]]) -> None:
        self.module = module
        self.roots: dict[Value, Root] = {}
        self._sizes = sizes
        self._renamed = _ON_OPENGL if target.api == OPENGL else _ON_VULKAN
        # An entry point may have only one variable for each built-in.
        self._builtins: dict[tuple[int, str], Variable] = {}
        for variable in module.variables.values():
            if variable.type.space in (INPUT, OUTPUT):
                self._add(variable)
        rewrite_module(module, {"builtin": self._read_builtin})

    def _add(self, variable: Variable) -> None:
        decorations = variable.decorations
        key = parameters(decorations, "BuiltIn")
        builtin = str(key[0]) if key else ""
        if builtin == "WorkgroupSize":
            # In a shader only a constant may be this built-in.
            variable.initializer, variable.is_constant = self._workgroup_size(variable.content), True
            return
        builtin = self._renamed.get(builtin, builtin)
        first = self._builtins.setdefault((variable.type.space, builtin), variable) if builtin else variable
        if first is variable:
            others = tuple([each for each in decorations if each[0] != "BuiltIn"])
            root = InterfaceRoot(variable.name, variable.type.space, variable.content, others, builtin)
            self.roots[variable] = root
        else:
            self.roots[variable] = self.roots[first]

    def _read_builtin(self, b: Builder, instruction: Instruction) -> Value:
        """Those that only kernels have follow from the work-group size. A shader's integers have 32 bits."""
        name, type = instruction.detail, instruction.type
        if name == "GlobalOffset":
            return zero(type)
        if name in ("WorkgroupSize", "EnqueuedWorkgroupSize"):
            return self._workgroup_size(type)
        if name == "GlobalSize":
            return b.mul(b.emit("builtin", type, detail="NumWorkgroups"), self._workgroup_size(type))
        name = "SubgroupSize" if name == "SubgroupMaxSize" else self._renamed.get(name, name)
        content = type.with_scalar(I32) if type.scalar.is_int else type
        if (INPUT, name) not in self._builtins:
            variable = self.module.add_variable(Variable(pointer(INPUT), name, content))
            variable.decorations = (("BuiltIn", name),)
            self._add(variable)
        return b.resize(b.load(content, self._builtins[INPUT, name]), type.scalar)

    def _workgroup_size(self, type: Type) -> Value:
        if len(set(self._sizes)) != 1 or len(self._sizes[0]) != type.count:
            raise Unsupported("the work-group size is read, but the module has no one size", "pick one with --entry")
        return Aggregate(type, [constant(type.element, size) for size in self._sizes[0]])
