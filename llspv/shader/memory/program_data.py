"""Program-scope variables: which object each lives in, and the bytes that it starts with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ...diagnostics import Unsupported
from ...ir.constants import Address, Aggregate, Null, Scalar, Undef, zero
from ...ir.datalayout import DataLayout, round_up
from ...ir.types import CONSTANT, FUNCTION, GLOBAL, LOCAL, STORAGE_BUFFER, Type
from ...ir.values import Module, Symbol, Value, Variable
from ...legalize.words.stored_pointers import is_opaque
from .objects import OWN, PROGRAM, RESOURCE, WORKGROUP, Object

# A larger constant table goes in the module's buffer, since drivers may give each invocation a copy of a Private one.
KERNEL_TABLE_BYTES: Final = 1024
# A shader's host expects no module buffer, so its tables stay Private while one instruction can hold them.
SHADER_TABLE_BYTES: Final = 65000


class Image:
    """The initial bytes of a variable or object, and where addresses go in them."""

    def __init__(self, size: int) -> None:
        self.data = bytearray(size)
        self.addresses: list[tuple[int, Address]] = []
        self.defined = False

    def write(self, layout: DataLayout, value: Value, start: int, variable: Variable) -> None:
        if isinstance(value, Undef):
            return
        self.defined = True
        type = value.type
        if isinstance(value, Scalar):
            size = layout.store_size(type)
            self.data[start : start + size] = value.bits.to_bytes(size, "little")
        elif isinstance(value, Address):
            self.addresses.append((start, value))
        elif isinstance(value, Aggregate):
            self._write_members(layout, value, start, variable)
        elif not isinstance(value, Null):
            message = f"the initialiser of '{variable.name}' holds a specialisation constant"
            raise Unsupported(message, "store the value at run time", variable)

    def _write_members(self, layout: DataLayout, value: Aggregate, start: int, variable: Variable) -> None:
        type = value.type
        if type.kind != "struct":
            size = layout.size(type.element)
            numbers = [item.bits.to_bytes(size, "little") for item in value.elements if isinstance(item, Scalar)]
            if len(numbers) == type.count:
                self.data[start : start + size * type.count] = b"".join(numbers)
                return
        for index, element in enumerate(value.elements):
            self.write(layout, element, start + layout.offset(type, index), variable)

    def append(self, other: Image, alignment: int) -> int:
        """Add `other` at the end, and give where it starts."""
        start = round_up(len(self.data), alignment)
        self.data += bytes(start - len(self.data)) + other.data
        self.addresses += [(start + position, address) for position, address in other.addresses]
        self.defined = True
        return start


def constant_from(layout: DataLayout, type: Type, data: bytes) -> Value:
    """The scalar, vector or array of `type` that has these bytes in memory."""
    if not any(data):
        return zero(type)
    if type.is_int or type.is_float:
        return Scalar(type, int.from_bytes(data, "little"))
    step = layout.size(type.element)
    starts = range(0, step * type.count, step)
    return Aggregate(type, [constant_from(layout, type.element, data[start : start + step]) for start in starts])


class ProgramData:
    def __init__(self, module: Module, to_join: set[Value], bound: dict[Variable, Object]) -> None:
        """The constants among `to_join` are to share an object. The variables in `bound` have theirs already."""
        self.layout = module.layout
        # The object of each variable, and where in it the variable starts.
        self.places: dict[Variable, tuple[Object, int]] = {key: (object, 0) for key, object in bound.items()}
        self.images: dict[Object, Image] = {}
        self.objects: list[Object] = list(dict.fromkeys(bound.values()))
        # Each variable whose initialiser holds an address, with the symbol that the address is in.
        self.links: list[tuple[Variable, Symbol]] = []
        has_kernel = any(function.execution_model == "Kernel" for function in module.functions.values())
        self._table_bytes = KERNEL_TABLE_BYTES if has_kernel else SHADER_TABLE_BYTES
        unplaced = [each for each in module.variables.values() if is_opaque(each.type) and each not in bound]
        self._place_all(unplaced, to_join)

    def _place_all(self, variables: list[Variable], to_join: set[Value]) -> None:
        images = {variable: self._image(variable) for variable in variables if _has_image(variable)}
        self.links = [(each, at.base) for each, image in images.items() for _, at in image.addresses if at.base]
        targets = {target for _, target in self.links}
        # Constants that tables point to share one too, so that a pointer from a table needs no switch.
        joined = {variable for variable in images if variable in targets or variable in to_join}
        pooled = [variable for variable in images if variable in joined and is_constant(variable)]
        if sum([len(images[variable].data) for variable in pooled]) <= self._table_bytes:
            self._join(Object(OWN, space=CONSTANT), pooled, images)
        in_buffer = [
            variable
            for variable, image in images.items()
            if variable not in self.places and self._needs_buffer(variable, len(image.data), variable in joined)
        ]
        self._join(Object(PROGRAM), in_buffer, images)
        for variable in variables:
            if variable not in self.places:
                self._place_alone(variable, images.get(variable))
        for variable in variables:
            if variable in targets and variable in self.places:
                self.places[variable][0].exposed = True

    def _needs_buffer(self, variable: Variable, size: int, is_joined: bool) -> bool:
        if is_constant(variable):
            return is_joined or size > self._table_bytes
        return variable.type.space == GLOBAL

    def _image(self, variable: Variable) -> Image:
        image = Image(self.layout.size(variable.content))
        if variable.initializer is not None:
            image.write(self.layout, variable.initializer, 0, variable)
        return image

    def _join(self, object: Object, variables: list[Variable], images: dict[Variable, Image]) -> None:
        if not variables:
            return
        whole = self.images[object] = Image(0)
        for variable in variables:
            alignment = joined_alignment(self.layout, variable.content, variable.align)
            self.places[variable] = (object, whole.append(images[variable], alignment))
        object.size = len(whole.data)
        self.objects.append(object)

    def _place_alone(self, variable: Variable, image: Image | None) -> None:
        space = variable.type.space
        if image is not None:
            object = Object(OWN, variable, variable.content, GLOBAL if space == GLOBAL else FUNCTION)
            self.images[object] = image
        elif space == LOCAL:
            if variable.initializer is not None and any(self._image(variable).data):
                message = f"the local variable '{variable.name}' has an initialiser"
                raise Unsupported(message, "store the value at run time", variable)
            object = Object(WORKGROUP, variable, variable.content, LOCAL)
        elif space == STORAGE_BUFFER:
            # An earlier pass has given it a binding, as that for printf does.
            object = Object(RESOURCE, variable, variable.content)
        else:
            return
        object.size = self.layout.size(variable.content)
        self.places[variable] = (object, 0)
        self.objects.append(object)

    def place(self, symbol: Value) -> tuple[Object, int]:
        found = self.places.get(symbol) if isinstance(symbol, Variable) else None
        if found is not None:
            return found
        if isinstance(symbol, Variable):
            message = f"the variable '{symbol.name}' is declared but not defined"
            raise Unsupported(message, "pass the file that defines it too, with --link")
        raise Unsupported(f"the address of '{symbol.name}' is taken", "call the function directly")

    def initial_bytes(self, object: Object, number: Callable[[Object, int], int]) -> bytes | None:
        """`number` gives the address of a place in an object."""
        image = self.images.get(object)
        if image is None or not image.defined:
            return None
        for start, address in image.addresses:
            bits = address.offset
            if address.base is not None:
                target, origin = self.place(address.base)
                bits = number(target, origin + address.offset)
            size = self.layout.store_size(address.type)
            image.data[start : start + size] = (bits % (1 << 8 * size)).to_bytes(size, "little")
        return bytes(image.data)


def joined_alignment(layout: DataLayout, type: Type, stated: int) -> int:
    """Of a variable that shares an object. On a CPU a packed one is aligned generously, and programs count on that."""
    return max(stated, layout.align(type), min(1 << layout.size(type).bit_length() >> 1, 16))


def is_constant(variable: Variable) -> bool:
    return variable.is_constant or variable.type.space == CONSTANT


def _has_image(variable: Variable) -> bool:
    if variable.type.space in (LOCAL, STORAGE_BUFFER):
        return False
    if variable.initializer is not None:
        return True
    return variable.linkage != "external"
