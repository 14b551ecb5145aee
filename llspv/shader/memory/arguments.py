"""A kernel's arguments as descriptors, push constants and specialised arrays. `docs/vulkan.md` has the ABI."""

from __future__ import annotations

from typing import Final

from ...ir.builder import Builder
from ...ir.constants import i32
from ...ir.datalayout import round_up
from ...ir.types import CONSTANT, I32, I64, Decoration, Type, lanes
from ...ir.values import Argument, Value, Variable
from ...layout import ARGUMENT_SET, ArgumentLayout, KernelLayout
from ...legalize.memory import repeat
from ...target import Target
from .access import Place, load, store
from .declarations import Declarations
from .objects import BUFFER, BY_VALUE, Object
from .offsets import Indexer, Offset
from .storage import PushStorage, Storage, UniformStorage
from .survey import Survey
from .units import WORD

# All that Vulkan guarantees.
PUSH_CONSTANT_BYTES: Final = 128
# Values are read as words, so wider alignment would only waste push constants.
_MAX_VALUE_ALIGNMENT: Final = 16
_VALUES_NAME: Final = "values"


def _descriptor(binding: int) -> list[Decoration]:
    return [("DescriptorSet", ARGUMENT_SET), ("Binding", binding)]


def _symbol_name(entry: ArgumentLayout) -> str:
    """Without a name of its own, a variable can serve the same binding of other kernels."""
    return "" if entry["name"] == f"arg{entry['ordinal']}" else entry["name"]


def _may_overlap(object: Object) -> bool:
    """Constant memory does not change while a kernel runs, so no written buffer overlaps it."""
    return object.used and object.is_aliasable and object.space != CONSTANT


class Arguments:
    def __init__(self, survey: Survey, target: Target, declarations: Declarations) -> None:
        self.survey = survey
        self.target = target
        self.declarations = declarations
        self.layout = declarations.layout
        self.binding_count = 0
        self._objects = {object.source: object for object in survey.objects}
        self.handles: dict[Value, Variable] = {}
        # Each by-value argument and device address, with its entry, and the storage that holds them all.
        self._values: list[tuple[Argument, ArgumentLayout]] = []
        self._value_bytes = 0
        self._storage = Storage()

    def declare(self, described: KernelLayout, local_ids: list[int], coherent: bool) -> None:
        """Fill in the layout file's entries, and give every argument's object its storage."""
        entries = [*described["args"], *described.get("implicit_args", [])]
        overlapping = [object for object in self.survey.objects if _may_overlap(object)]
        aliased = len(overlapping) > 1 and any(object.written for object in overlapping)
        free_ids = iter(local_ids)
        for argument, entry in zip(self.survey.function.arguments, entries, strict=True):
            object = self._objects.get(argument)
            if argument.type.kind == "handle":
                decorations = (*self._bind(entry), *argument.decorations)
                resources = self.declarations.resources
                self.handles[argument] = resources.variable(CONSTANT, argument.type, _symbol_name(entry), decorations)
            elif object is None or object.kind == BY_VALUE:
                self._place_value(argument, entry)
            elif object.kind == BUFFER:
                self._declare_buffer(object, entry, aliased and _may_overlap(object), coherent)
            else:
                entry["spec_id"] = next(free_ids)
                entry["element_size"] = self.declarations.workgroup(object, _symbol_name(entry), entry["spec_id"])
        if self._values:
            self._storage = self._value_storage()
            self._storage.max_alignment = _MAX_VALUE_ALIGNMENT

    def _bind(self, entry: ArgumentLayout) -> list[Decoration]:
        entry["set"], entry["binding"] = ARGUMENT_SET, self.binding_count
        self.binding_count += 1
        return _descriptor(entry["binding"])

    def _declare_buffer(self, object: Object, entry: ArgumentLayout, aliased: bool, coherent: bool) -> None:
        decorations = self._bind(entry)
        if aliased:
            decorations.append(("Aliased",))
        self.declarations.buffer(object, _symbol_name(entry), decorations, coherent and (aliased or object.written))

    def _place_value(self, argument: Argument, entry: ArgumentLayout) -> None:
        type = self._value_type(argument)
        alignment = self.layout.align(type)
        if "byval" in argument.attributes:
            alignment = max(alignment, argument.align, WORD)
        elif argument.type.is_pointer:
            entry["kind"] = "address"
        entry["offset"] = round_up(self._value_bytes, min(alignment, _MAX_VALUE_ALIGNMENT))
        entry["size"] = self.layout.size(type)
        self._value_bytes = entry["offset"] + entry["size"]
        self._values.append((argument, entry))

    def _value_type(self, argument: Argument) -> Type:
        if "byval" in argument.attributes:
            return argument.pointee
        return I64 if argument.type.is_pointer else argument.type

    def _value_storage(self) -> Storage:
        resources = self.declarations.resources
        if self.target.push_constants and self._value_bytes <= PUSH_CONSTANT_BYTES:
            return PushStorage(resources, _VALUES_NAME, self._value_bytes)
        for _, entry in self._values:
            entry["set"], entry["binding"] = ARGUMENT_SET, self.binding_count
        decorations = _descriptor(self.binding_count)
        self.binding_count += 1
        if not self.target.push_constants:
            return UniformStorage(resources, _VALUES_NAME, self._value_bytes, tuple(decorations))
        storage = self.declarations.new_buffer(_VALUES_NAME, [*decorations, ("NonWritable",)])
        storage.words_only = True
        return storage

    def receive(self, b: Builder, indexer: Indexer) -> None:
        """At the kernel's start: read the values."""
        # Taking words from one load is the shorter code, and drivers read only those that are used.
        words = self._storage.load_all(b) if isinstance(self._storage, PushStorage) else None
        for argument, entry in self._values:
            start = entry["offset"]
            place = Place(indexer, self._storage, Offset(None, 0, start), False, None)
            if "byval" in argument.attributes:
                self._receive_aggregate(b, self._objects[argument], place)
                continue
            type = self._value_type(argument)
            count, rest = divmod(type.bits * type.count, 32)
            if words is not None and 0 < count <= 4 and rest == 0:
                parts = [b.extract(words, start // WORD + index) for index in range(count)]
                value = b.bitcast(b.construct(lanes(I32, count), parts), type)
            else:
                value = load(b, place, type, min(self.layout.align(type), _MAX_VALUE_ALIGNMENT))
            if argument.type.is_pointer:
                self.survey.pointers[argument].address = value
            else:
                value.name = argument.name
                argument.replacement = value

    def _receive_aggregate(self, b: Builder, object: Object, source: Place) -> None:
        """It is read in place, unless it changes, or is indexed: push constants allow only a uniform index."""
        start = source.offset.constant
        if not object.written and not (object.indexed and isinstance(self._storage, PushStorage)):
            self.declarations.places[object] = (self._storage, start)
            return
        object.copy_granule = min(object.copy_granule or WORD, WORD)
        object.size = round_up(object.size, WORD)
        own = self.declarations.on_stack(b, object)

        def copy(index: Value) -> None:
            word = load(b, Place(source.indexer, self._storage, Offset(index, WORD, start), False, None), I32, WORD)
            store(b, Place(source.indexer, own, Offset(index, WORD, 0), False, None), word, WORD)

        repeat(b, i32(object.size // WORD), copy)
