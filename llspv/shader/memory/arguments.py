"""A kernel's arguments as descriptors, push constants and specialised arrays. `docs/vulkan.md` has the ABI."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import Scalar, SpecConstant, i32
from ...ir.datalayout import round_up
from ...ir.types import CONSTANT, I32, I64, Type
from ...ir.values import Argument, Value, Variable
from ...layout import ARGUMENT_SET, ArgumentLayout, KernelLayout
from ...legalize.memory import repeat
from ...target import OPENGL
from ..spec_ids import SpecIds
from .access import Place, Storage, load, store
from .addresses import MARGIN, Addresses
from .declarations import Declarations
from .objects import BUFFER, BY_VALUE, Object
from .offsets import START, Indexer, Offset
from .overlaps import Orders
from .pointer_facts import FunctionFacts
from .storage import ALIASED, NON_WRITABLE, Descriptor, PushStorage, UniformStorage
from .units import WORD

# All that Vulkan guarantees.
PUSH_CONSTANT_BYTES: Final = 128
# Values are read as words, so wider alignment would only waste push constants.
_MAX_VALUE_ALIGNMENT: Final = 16
_VALUES_NAME: Final = "values"
# As in clspv. The ids for null come after all that clspv's hosts may set unasked.
_FIRST_LOCAL_ID: Final = 3
_FIRST_NULL_ID: Final = 100
# What LLVM's attributes promise of the accesses through an argument.
_PROMISED_ACCESS: Final = {"readnone": "none", "readonly": "read", "writeonly": "write"}


def _symbol_name(entry: ArgumentLayout) -> str:
    """Without a name of its own, a variable can serve the same binding of other kernels."""
    return "" if entry["name"] == f"arg{entry['ordinal']}" else entry["name"]


def _may_overlap(object: Object) -> bool:
    """Constant memory does not change while a kernel runs, so no written buffer overlaps it."""
    return object.used and object.is_aliasable and object.space != CONSTANT


class Arguments:
    def __init__(self, facts: FunctionFacts, declarations: Declarations, addresses: Addresses, ids: SpecIds) -> None:
        self.facts = facts
        self.declarations = declarations
        self.layout = declarations.layout
        self.binding_count = 0
        self.handles: dict[Value, Variable] = {}
        self._addresses = addresses
        self._ids = ids
        self._objects = {object.source: object for object in facts.objects}
        # For each buffer that may be null, the constant that says so.
        self._nulls: dict[Value, Value] = {}
        # Each by-value argument and device address, with its entry, and the storage that holds them all.
        self._values: list[tuple[Argument, ArgumentLayout]] = []
        self._value_bytes = 0
        self._storage = Storage()

    def declare(self, described: KernelLayout, orders: Orders, coherent: bool) -> None:
        """Fill in the layout file's entries, and give every argument's object its storage."""
        entries = [*described["args"], *described.get("implicit_args", [])]
        overlapping = [object for object in self.facts.objects if _may_overlap(object)]
        aliased = len(overlapping) > 1 and any(object.written for object in overlapping)
        aliased = aliased and not orders.ends_with_its_only_write(self.facts)
        for argument, entry in zip(self.facts.function.arguments, entries, strict=True):
            object = self._objects.get(argument)
            if argument.type.kind == "handle":
                decorations = (*self._bind(entry).decorations, *argument.decorations)
                resources = self.declarations.resources
                self.handles[argument] = resources.variable(CONSTANT, argument.type, _symbol_name(entry), decorations)
            elif object is None or object.kind == BY_VALUE:
                self._place_value(argument, entry)
            elif object.kind == BUFFER:
                self._declare_buffer(object, entry, aliased and _may_overlap(object), coherent)
                if object.is_nullable:
                    entry["null_spec_id"] = self._ids.take(_FIRST_NULL_ID)
                    self._nulls[argument] = SpecConstant(entry["null_spec_id"], Scalar(I32, 0))
            else:
                # No two kernels share one, so that sizing the memory of one leaves that of the others small.
                entry["spec_id"] = self._ids.take(_FIRST_LOCAL_ID)
                entry["element_size"] = self.declarations.workgroup(object, _symbol_name(entry), entry["spec_id"])
        # `glSpecializeShader` fails for an id that the module lacks, as it would that of an unused argument.
        is_opengl = self.declarations.target.api == OPENGL
        sizes = [SpecConstant(entry["spec_id"], Scalar(I32, 1)) for entry in entries if "spec_id" in entry]
        self.declarations.module.pinned += [*self._nulls.values(), *(sizes if is_opengl else [])]
        if self._values:
            self._storage = self._value_storage()
            self._storage.max_alignment = _MAX_VALUE_ALIGNMENT

    def _bind(self, entry: ArgumentLayout) -> Descriptor:
        entry["set"], entry["binding"] = ARGUMENT_SET, self.binding_count
        return self._next_descriptor(_symbol_name(entry))

    def _next_descriptor(self, name: str) -> Descriptor:
        self.binding_count += 1
        return Descriptor(name, [("DescriptorSet", ARGUMENT_SET), ("Binding", self.binding_count - 1)])

    def _declare_buffer(self, object: Object, entry: ArgumentLayout, aliased: bool, coherent: bool) -> None:
        descriptor = self._bind(entry)
        entry["access"] = object.access
        if object.exposed or object.ordered:
            entry["max_size"] = self._addresses.max_size if object.exposed else 15 * MARGIN
        if aliased:
            descriptor.decorations.append(ALIASED)
        self.declarations.buffer(object, descriptor, coherent and (aliased or object.written))

    def _place_value(self, argument: Argument, entry: ArgumentLayout) -> None:
        type = self._value_type(argument)
        alignment = self.layout.align(type)
        if "byval" in argument.attributes:
            alignment = max(alignment, argument.align, WORD)
        elif argument.type.is_pointer:
            promised = [access for name, access in _PROMISED_ACCESS.items() if name in argument.attributes]
            entry["kind"], entry["access"] = "address", promised[0] if promised else "read_write"
        elif type.is_int or type.is_float:
            entry["type"] = type.kind
        entry["offset"] = round_up(self._value_bytes, min(alignment, _MAX_VALUE_ALIGNMENT))
        entry["size"] = self.layout.size(type)
        self._value_bytes = entry["offset"] + entry["size"]
        self._values.append((argument, entry))

    def _value_type(self, argument: Argument) -> Type:
        if "byval" in argument.attributes:
            return argument.pointee
        return I64 if argument.type.is_pointer else argument.type

    def _value_storage(self) -> Storage:
        resources, target = self.declarations.resources, self.declarations.target
        if target.push_constants and self._value_bytes <= PUSH_CONSTANT_BYTES:
            return PushStorage(resources, _VALUES_NAME, self._value_bytes)
        for _, entry in self._values:
            entry["set"], entry["binding"] = ARGUMENT_SET, self.binding_count
        descriptor = self._next_descriptor(_VALUES_NAME)
        if not target.push_constants:
            return UniformStorage(resources, descriptor, self._value_bytes)
        descriptor.decorations.append(NON_WRITABLE)
        storage = self.declarations.new_buffer(descriptor)
        # Words need no optional feature.
        storage.only_unit = I32
        return storage

    def receive(self, b: Builder, indexer: Indexer) -> None:
        """At the kernel's start: read the values, and see which buffers are null."""
        for buffer, is_null in self._nulls.items():
            pointer = self.facts.pointers[buffer]
            pointer.tag = b.select(b.compare("eq", is_null, 0), pointer.tag, 0)
        for argument, entry in self._values:
            place = Place(indexer, self._storage, START.plus(entry["offset"]))
            if "byval" in argument.attributes:
                self._receive_aggregate(b, self._objects[argument], place)
                continue
            type = self._value_type(argument)
            value = load(b, place, type, min(self.layout.align(type), _MAX_VALUE_ALIGNMENT))
            if argument.type.is_pointer:
                self.facts.pointers[argument].address = value
            else:
                value.name = argument.name
                argument.replacement = value

    def _receive_aggregate(self, b: Builder, object: Object, source: Place) -> None:
        """It is read in place, unless the kernel changes it."""
        start = source.offset.constant
        if not object.written:
            self.declarations.places[object] = (self._storage, start)
            return
        object.copy_granule = min(object.copy_granule or WORD, WORD)
        object.size = round_up(object.size, WORD)
        own = self.declarations.on_stack(b, object)

        def copy(index: Value) -> None:
            word = load(b, source.moved(self._storage, Offset(index, WORD, start)), I32, WORD)
            store(b, source.moved(own, Offset(index, WORD, 0)), word, WORD)

        repeat(b, i32(object.size // WORD), copy)
