"""Gives each object its storage, with the decorations that Vulkan's memory model asks for."""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.datalayout import round_up
from ...ir.types import (
    FUNCTION,
    I8,
    I16,
    I32,
    LOCAL,
    PRIVATE,
    PUSH_CONSTANT,
    UNIFORM,
    Decoration,
    Type,
    array,
    pointer,
)
from ...ir.values import Instruction, Module, Value, Variable
from ...layout import MODULE_SET, Layout, next_module_binding
from ...target import Target
from .addresses import Addresses
from .objects import PROGRAM, RESOURCE, WORKGROUP, Object
from .program_data import ProgramData, constant_from
from .storage import (
    DEVICE_SCOPE,
    WORKGROUP_SCOPE,
    ArrayStorage,
    BufferStorage,
    PushStorage,
    Resources,
    Storage,
    UniformStorage,
    array_of,
)
from .units import WORD, narrowest_store, natural_units, preferred, single_unit


class Declarations:
    def __init__(self, module: Module, target: Target) -> None:
        self.module = module
        self.layout = module.layout
        self.resources = Resources(module, target)
        # Each object's storage, and where in it the object starts.
        self.places: dict[Object, tuple[Storage, int]] = {}
        self._buffers: list[BufferStorage] = []

    def new_buffer(self, name: str, decorations: list[Decoration]) -> BufferStorage:
        self._buffers.append(BufferStorage(self.resources, name, decorations))
        return self._buffers[-1]

    def buffer(self, object: Object, name: str, decorations: list[Decoration], coherent: bool) -> None:
        # NVIDIA's driver takes NonWritable memory for constant, even if it is Aliased.
        if not object.written and ("Aliased",) not in decorations:
            decorations.append(("NonWritable",))
        if coherent or object.volatile:
            decorations.append(("Coherent",))
        storage = self.new_buffer(name, decorations)
        if object.written and not (self.resources.allows(I8) and self.resources.allows(I16)):
            storage.scope = DEVICE_SCOPE
        by_size: dict[int, list[Type]] = {}
        plain = [unit if self.resources.allows(unit) else I32 for unit, _ in natural_units(self.layout, object)]
        for unit in [*object.atomics, *plain, *([I32] if object.copy_granule else [])]:
            by_size.setdefault(self.layout.store_size(unit), []).append(unit)
        storage.units = {size: preferred(units) for size, units in by_size.items()}
        storage.smallest_unit = min([self.layout.size(units[0]) for units in by_size.values()], default=WORD)
        if not self.resources.has_views:
            object.copy_granule = object.copy_granule or object.fill_granule
            unit = single_unit(self.layout, object)
            storage.only_unit = unit if self.resources.allows(unit) else I32
        self.places[object] = (storage, 0)

    def workgroup(self, object: Object, name: str, spec_id: int = -1) -> int:
        """With a `spec_id`, the host gives the number of elements. Gives their size."""
        unit = single_unit(self.layout, object)
        content = array(unit, 1, spec_id=spec_id) if spec_id >= 0 else array_of(self.layout, unit, object.size)
        storage = self._array(object, self.resources.add(Variable(pointer(LOCAL, content), name, content)), unit)
        if 8 * narrowest_store(self.layout, object) < unit.bits or len(object.atomics) > 1:
            storage.scope = WORKGROUP_SCOPE
        return self.layout.size(unit)

    def on_stack(self, b: Builder, object: Object) -> Storage:
        unit = single_unit(self.layout, object)
        alloca = Instruction("alloca", pointer(FUNCTION, array_of(self.layout, unit, object.size)), [])
        alloca.name = object.source.name if object.source is not None else ""
        return self._array(object, b.keep(alloca), unit)

    def _array(self, object: Object, variable: Value, unit: Type) -> Storage:
        storage = ArrayStorage(variable, unit, self.layout.size(unit))
        self.places[object] = (storage, 0)
        return storage

    def program_scope(self, data: ProgramData, addresses: Addresses, layout: Layout, coherent: bool) -> None:
        for variable in data.places:
            del self.module.variables[variable.name]
        for object in data.objects:
            if not object.used:
                continue
            name = object.source.name if object.source is not None else "llspv.data"
            if object.kind == PROGRAM:
                self._module_buffer(object, name, data.initial_bytes(object, addresses.number), layout, coherent)
            elif object.kind == RESOURCE:
                self._resource(object, name, coherent)
            elif object.kind == WORKGROUP:
                self.workgroup(object, name)
            else:
                self._private(object, name, data.initial_bytes(object, addresses.number))

    def _module_buffer(self, object: Object, name: str, data: bytes | None, layout: Layout, coherent: bool) -> None:
        binding, size = next_module_binding(layout), max(round_up(object.size, WORD), WORD)
        text = (data or b"").rstrip(b"\0").hex()
        buffers = layout.setdefault("module_buffers", [])
        buffers.append({"set": MODULE_SET, "binding": binding, "size": size, "data": text})
        self.buffer(object, name, [("DescriptorSet", MODULE_SET), ("Binding", binding)], coherent and object.written)

    def _resource(self, object: Object, name: str, coherent: bool) -> None:
        assert object.source is not None
        space, decorations = object.source.type.space, object.source.decorations
        if space == PUSH_CONSTANT:
            self.places[object] = (PushStorage(self.resources, name, object.size), 0)
        elif space == UNIFORM:
            self.places[object] = (UniformStorage(self.resources, name, object.size, decorations), 0)
        else:
            self.buffer(object, name, list(decorations), coherent and object.written)

    def _private(self, object: Object, name: str, data: bytes | None) -> None:
        unit = single_unit(self.layout, object)
        content = array_of(self.layout, unit, object.size)
        variable = Variable(pointer(PRIVATE, content), name, content)
        if data is not None:
            variable.initializer = constant_from(self.layout, content, data.ljust(self.layout.size(content), b"\0"))
        self._array(object, self.resources.add(variable), unit)

    def finish(self) -> None:
        for storage in self._buffers:
            storage.declare()
