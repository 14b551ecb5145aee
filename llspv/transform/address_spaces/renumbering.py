"""Changes one address space for another throughout a module."""

from __future__ import annotations

from ...ir.constants import Address, Aggregate, Null, Undef
from ...ir.types import (
    HAS_POINTER,
    Type,
    array,
    pointer,
    struct,
    vector,
)
from ...ir.values import Function, Module, Value


def summarise(function: Function) -> None:
    function.ops, function.traits = set(), function.result.traits
    for argument in function.arguments:
        function.traits |= argument.type.traits | argument.pointee.traits
    for block in function.blocks:
        for instruction in block.instructions:
            function.note(instruction)


class _Renumbering:
    def __init__(self, spaces: dict[int, int]) -> None:
        self.spaces = spaces
        self.types: dict[Type, Type] = {}

    def type(self, type: Type) -> Type:
        if not type.traits & HAS_POINTER:
            return type
        if type not in self.types:
            if type.is_pointer:
                self.types[type] = pointer(self.spaces.get(type.space, type.space), self.type(type.element))
            elif type.kind == "struct":
                self.types[type] = struct(tuple([self.type(field) for field in type.fields]), type.packed)
            else:
                self.types[type] = (vector if type.is_vector else array)(self.type(type.element), type.count)
        return self.types[type]

    def constant(self, value: Value) -> Value:
        if not value.type.traits & HAS_POINTER:
            return value
        if isinstance(value, Aggregate):
            return Aggregate(self.type(value.type), [self.constant(element) for element in value.elements])
        if isinstance(value, Address):
            return Address(self.type(value.type), value.base, value.offset)
        if isinstance(value, (Null, Undef)):
            return (Null if isinstance(value, Null) else Undef)(self.type(value.type))
        return value


def renumber_spaces(module: Module, spaces: dict[int, int]) -> None:
    """Change the address spaces of all pointers but the addresses of functions, and drop the casts that this voids."""
    new = _Renumbering(spaces)
    for type, name in list(module.type_names.items()):
        module.type_names.setdefault(new.type(type), name)
    for variable in module.variables.values():
        variable.type, variable.content = new.type(variable.type), new.type(variable.content)
        if variable.initializer is not None:
            variable.initializer = new.constant(variable.initializer)
    for function in module.functions.values():
        function.result = new.type(function.result)
        for argument in function.arguments:
            argument.type, argument.pointee = new.type(argument.type), new.type(argument.pointee)
        instructions = [each for block in function.blocks for each in block.instructions]
        for each in instructions:
            each.type, each.source = new.type(each.type), new.type(each.source)
            each.operands = [new.constant(operand) for operand in each.operands]
        for each in instructions:
            if each.op == "addrspacecast" and each.type is each.operands[0].type:
                each.replacement = each.operands[0]
        for block in function.blocks:
            block.instructions = [each for each in block.instructions if each.replacement is None]
        function.apply_replacements()
        summarise(function)
