"""Program-scope variables: which object each lives in, and the bytes that it starts with."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ...diagnostics import Unsupported
from ...ir.constants import Address, Aggregate, Scalar, Undef, zero
from ...ir.datalayout import DataLayout, round_up
from ...ir.types import CONSTANT, FUNCTION, GLOBAL, LOCAL, STORAGE_BUFFER, Type
from ...ir.values import Module, Symbol, Value, Variable
from ...legalize.words.stored_pointers import is_opaque
from .objects import OWN, PROGRAM, RESOURCE, WORKGROUP, Object

# A larger constant table goes in the module's buffer, since drivers may give each invocation a copy of a Private one.
KERNEL_TABLE_BYTES: Final = 1024
# A shader's host expects no module buffer, so its tables stay Private while one instruction can hold them.
SHADER_TABLE_BYTES: Final = 65000


def _write(layout: DataLayout, data: bytearray, start: int, value: Value, number: Callable[[Address], int]) -> None:
    """`number` gives the bits of an address. What is null or undefined stays zero."""
    if isinstance(value, (Scalar, Address)):
        size, bits = layout.store_size(value.type), value.bits if isinstance(value, Scalar) else number(value)
        data[start : start + size] = (bits % (1 << 8 * size)).to_bytes(size, "little")
    elif isinstance(value, Aggregate):
        step = 0 if value.type.kind == "struct" else layout.size(value.type.element)
        numbers = [each.bits.to_bytes(step, "little") for each in value.elements if step and isinstance(each, Scalar)]
        if len(numbers) == value.type.count:
            data[start : start + step * len(numbers)] = b"".join(numbers)
            return
        for index, element in enumerate(value.elements):
            _write(layout, data, start + layout.offset(value.type, index), element, number)


def _targets(value: Value | None) -> list[Symbol]:
    """What an initialiser holds addresses in, as pointers or as integers of any width."""
    if isinstance(value, Aggregate):
        return [target for each in value.elements if not isinstance(each, Scalar) for target in _targets(each)]
    return [value.base] if isinstance(value, Address) and value.base is not None else []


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
        self._members: dict[Object, list[Variable]] = {}
        self.objects: list[Object] = list(dict.fromkeys(bound.values()))
        has_kernel = any(function.execution_model == "Kernel" for function in module.functions.values())
        self._table_bytes = KERNEL_TABLE_BYTES if has_kernel else SHADER_TABLE_BYTES
        unplaced = [each for each in module.variables.values() if is_opaque(each.type) and each not in bound]
        # Each variable whose initialiser holds an address, with the symbol that the address is in.
        self.links = [(variable, target) for variable in unplaced for target in _targets(variable.initializer)]
        targets = {target for _, target in self.links}
        # Constants that tables point to share an object too, so that a pointer from a table needs no switch.
        self._place_all(unplaced, to_join | targets)
        for variable in targets.intersection(self.places):
            self.place(variable)[0].exposed = True

    def _place_all(self, variables: list[Variable], to_join: set[Value]) -> None:
        filled = [variable for variable in variables if _is_filled(variable)]
        pooled = [variable for variable in filled if variable in to_join and is_constant(variable)]
        if sum([self.layout.size(variable.content) for variable in pooled]) <= self._table_bytes:
            self._join(Object(OWN, space=CONSTANT), pooled)
        rest = [variable for variable in filled if variable not in self.places]
        self._join(Object(PROGRAM), [variable for variable in rest if self._needs_buffer(variable, to_join)])
        for variable in variables:
            if variable not in self.places:
                self._place_alone(variable)

    def _needs_buffer(self, variable: Variable, to_join: set[Value]) -> bool:
        if is_constant(variable):
            return variable in to_join or self.layout.size(variable.content) > self._table_bytes
        return variable.type.space == GLOBAL

    def _join(self, object: Object, variables: list[Variable]) -> None:
        for variable in variables:
            start = round_up(object.size, joined_alignment(self.layout, variable.content, variable.align))
            self.places[variable], object.size = (object, start), start + self.layout.size(variable.content)
        if variables:
            self.objects.append(object)
            self._members[object] = variables

    def _place_alone(self, variable: Variable) -> None:
        space, content = variable.type.space, variable.content
        if _is_filled(variable):
            self._join(Object(OWN, variable, content, GLOBAL if space == GLOBAL else FUNCTION), [variable])
        elif space == LOCAL:
            self._join(Object(WORKGROUP, variable, content, LOCAL), [variable])
            if any(self.initial_bytes(self.objects[-1], lambda object, offset: 1) or b""):
                message = f"the local variable '{variable.name}' has an initialiser"
                raise Unsupported(message, "store the value at run time", variable)
        elif space == STORAGE_BUFFER:
            # An earlier pass has given it a binding, as that for printf does.
            self._join(Object(RESOURCE, variable, content), [variable])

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

        def bits(address: Address) -> int:
            if address.base is None:
                return address.offset
            target, origin = self.place(address.base)
            return number(target, origin + address.offset)

        data: bytearray | None = None
        for variable in self._members[object]:
            if variable.initializer is not None and not isinstance(variable.initializer, Undef):
                data = data or bytearray(object.size)
                _write(self.layout, data, self.places[variable][1], variable.initializer, bits)
        return None if data is None else bytes(data)


def joined_alignment(layout: DataLayout, type: Type, stated: int) -> int:
    """Of a variable that shares an object. On a CPU a packed one is aligned generously, and programs count on that."""
    return max(stated, layout.align(type), min(1 << layout.size(type).bit_length() >> 1, 16))


def is_constant(variable: Variable) -> bool:
    return variable.is_constant or variable.type.space == CONSTANT


def _is_filled(variable: Variable) -> bool:
    """Whether the module says what it starts with."""
    is_defined = variable.initializer is not None or variable.linkage != "external"
    return is_defined and variable.type.space not in (LOCAL, STORAGE_BUFFER)
