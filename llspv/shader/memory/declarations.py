"""Gives each object its storage, with the decorations that Vulkan's memory model asks for."""

from __future__ import annotations

from ...ir import scopes
from ...ir.builder import Builder
from ...ir.datalayout import round_up
from ...ir.types import FUNCTION, I8, I16, I32, LOCAL, PRIVATE, Type, array, pointer
from ...ir.values import Instruction, Module, Variable
from ...layout import MODULE_SET, Layout, next_module_binding
from ...target import Target
from ..features import TYPE_FEATURES
from .access import NoStorage, Storage
from .addresses import Addresses
from .objects import OWN, PROGRAM, RESOURCE, WORKGROUP, Object
from .program_data import ProgramData, constant_from
from .storage import ALIASED, COHERENT, NON_WRITABLE, ArrayStorage, BufferStorage, Descriptor, Resources, array_of
from .units import WORD, narrowest_store, natural_units, preferred, single_unit


class Declarations:
    def __init__(self, module: Module, target: Target) -> None:
        self.module = module
        self.target = target
        self.layout = module.layout
        self.resources = Resources(module, target)
        # Each object's storage, and where in it the object starts.
        self.places: dict[Object, tuple[Storage, int]] = {}
        self._buffers: list[BufferStorage] = []

    def place(self, object: Object) -> tuple[Storage, int]:
        return self.places.get(object) or (NoStorage(), 0)

    def new_buffer(self, descriptor: Descriptor) -> BufferStorage:
        self._buffers.append(BufferStorage(self.resources, descriptor))
        return self._buffers[-1]

    def buffer(self, object: Object, descriptor: Descriptor, coherent: bool) -> BufferStorage:
        decorations, resources = descriptor.decorations, self.resources
        # NVIDIA's driver takes NonWritable memory for constant, even if it is Aliased.
        if not object.written and not (ALIASED in decorations and self.target.works_round("non-writable")):
            decorations.append(NON_WRITABLE)
        if coherent or object.volatile:
            decorations.append(COHERENT)
        storage = self.new_buffer(descriptor)
        if object.written and not (resources.allows(I8) and resources.allows(I16)):
            storage.scope = scopes.DEVICE
        by_size: dict[int, list[Type]] = {}
        plain = [unit if resources.allows(unit) else I32 for unit, _ in natural_units(self.layout, object)]
        for unit in [*object.atomics, *plain, *([I32] if object.copy_granule else [])]:
            by_size.setdefault(self.layout.store_size(unit), []).append(unit)
        storage.units = {size: preferred(units) for size, units in by_size.items()}
        storage.smallest_unit = min([self.layout.size(units[0]) for units in by_size.values()], default=WORD)
        if not resources.has_views:
            object.copy_granule = object.copy_granule or object.fill_granule
            unit = single_unit(self.layout, object)
            storage.only_unit = unit if resources.allows(unit) else I32
        self.places[object] = (storage, 0)
        return storage

    def workgroup(self, object: Object, name: str, spec_id: int = -1) -> int:
        """With a `spec_id`, the host gives the number of elements. Gives their size."""
        unit = single_unit(self.layout, object)
        if unit.bits < 32 and TYPE_FEATURES[unit.scalar] in self.target.lacks:
            # Widened later, each element would take a word of this scarce memory.
            unit = I32
        content = array(unit, 1, spec_id=spec_id) if spec_id >= 0 else array_of(self.layout, unit, object.size)
        storage = self._array(object, self.resources.add(Variable(pointer(LOCAL, content), name, content)), unit)
        if 8 * narrowest_store(self.layout, object) < unit.bits or len(object.atomics) > 1:
            storage.scope = scopes.WORKGROUP
        return self.layout.size(unit)

    def on_stack(self, b: Builder, object: Object) -> Storage:
        unit = single_unit(self.layout, object)
        declared, content = object.content, array_of(self.layout, unit, object.size)
        if declared.spec_id >= 0:
            row = array_of(self.layout, unit, self.layout.size(declared.element))
            content = array(row, declared.count, spec_id=declared.spec_id)
        alloca = Instruction("alloca", pointer(FUNCTION, content), [])
        alloca.name = object.source.name if object.source is not None else ""
        return self._array(object, b.keep(alloca), unit)

    def _array(self, object: Object, variable: Instruction | Variable, unit: Type) -> Storage:
        if isinstance(object.source, (Instruction, Variable)):
            variable.location = object.source.location
        storage = ArrayStorage(variable, unit, self.layout.size(unit))
        self.places[object] = (storage, 0)
        return storage

    def program_scope(self, data: ProgramData, addresses: Addresses, layout: Layout, coherent: bool) -> None:
        variables = self.module.variables
        self.module.variables = {name: variable for name, variable in variables.items() if variable not in data.places}
        for object in data.objects:
            name = object.source.name if object.source is not None else "llspv.data"
            if object.kind == PROGRAM and object.used:
                self._module_buffer(object, name, data.initial_bytes(object, addresses.number), layout, coherent)
            elif object.kind == RESOURCE and object.used and object.source is not None:
                self.buffer(object, Descriptor(name, list(object.source.decorations)), coherent and object.written)
            elif object.kind == WORKGROUP and object.used:
                self.workgroup(object, name)
            elif object.kind == OWN and object.read:
                self._private(object, name, data.initial_bytes(object, addresses.number))

    def _module_buffer(self, object: Object, name: str, data: bytes | None, layout: Layout, coherent: bool) -> None:
        binding, size = next_module_binding(layout), max(round_up(object.size, WORD), WORD)
        text = (data or b"").rstrip(b"\0").hex()
        buffers = layout.setdefault("module_buffers", [])
        buffers.append({"set": MODULE_SET, "binding": binding, "size": size, "data": text})
        descriptor = Descriptor(name, [("DescriptorSet", MODULE_SET), ("Binding", binding)])
        self.buffer(object, descriptor, coherent and object.written)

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
