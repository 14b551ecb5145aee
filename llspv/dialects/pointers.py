"""A dialect's address spaces and ways of passing arguments, as SPIR has them.

Flat pointers become generic ones. What SPIR must define in a named space is defined there, and cast where it is used.
"""

from __future__ import annotations

import re
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.calls import CallGraph, separate_faces
from ..ir.constants import constant
from ..ir.types import BOOL, FUNCTION, GENERIC, GLOBAL, HAS_POINTER, VOID, Type, pointer, struct
from ..ir.values import Argument, Block, Function, Instruction, Module, Value
from ..transform.address_spaces.renumbering import renumber_spaces

_BY_VALUE: Final = frozenset({"byval", "byref"})
_FLAT: Final = pointer(GENERIC)


def _spaces_in(type: Type) -> set[int]:
    if type.is_pointer or not type.traits & HAS_POINTER:
        return {type.space} if type.is_pointer else set()
    return {space for member in type.fields or (type.element,) for space in _spaces_in(member)}


def map_spaces(module: Module, spaces: dict[int, int], code_space: int) -> None:
    for function in module.definitions():
        for value in [*function.arguments, *[each for block in function.blocks for each in block.instructions]]:
            if value.type.is_pointer and value.type.space not in spaces:
                message = f"the target's address space {value.type.space} is not supported"
                raise Unsupported(message, "use plain pointers", value, function)
    renumber_spaces(module, spaces)
    for function in module.functions.values():
        function.type = pointer(code_space)
    for function in module.definitions() if module.has_function_addresses else []:
        function.traits |= function.type.traits


def define_in_named_spaces(module: Module) -> None:
    # A kernel's arguments change, so one that is also called keeps its body apart.
    graph = CallGraph(module)
    separate_faces(module, [kernel for kernel in module.entry_points() if graph.callers[kernel]])
    moved: set[Value] = set()
    for variable in module.variables.values():
        if variable.type is _FLAT:
            variable.type = pointer(GLOBAL)
            moved.add(variable)
    for function in module.definitions():
        _define_in_function(function, moved)


def _define_in_function(function: Function, moved: set[Value]) -> None:
    b = Builder(function, Block())
    casts: dict[Value, Value] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            for index, operand in enumerate(instruction.operands):
                if operand in moved:
                    if operand not in casts:
                        casts[operand] = b.cast("addrspacecast", operand, _FLAT)
                    instruction.operands[index] = casts[operand]
            function.note(instruction)
    receive = _kernel_argument if function.execution_model else _function_argument
    function.arguments = [receive(b, argument) for argument in function.arguments]
    function.blocks[0].instructions[:0] = b.block.instructions
    function.apply_replacements()
    rewrite(function, {"alloca": _private, "allocate": _private})


def _private(b: Builder, alloca: Instruction) -> Value | None:
    if alloca.type is not _FLAT:
        return None
    return b.cast("addrspacecast", b.keep(alloca.like(pointer(FUNCTION), alloca.operands)), _FLAT)


def _kernel_argument(b: Builder, old: Argument) -> Argument:
    """A pointer is a buffer. A struct, however it is passed, is a private copy of what the host gave."""
    new = old.copy()
    new.name = re.sub(r"\.coerce$", "", old.name)
    is_aggregate = old.type.kind in ("struct", "array")
    if is_aggregate or not _BY_VALUE.isdisjoint(old.attributes):
        content = old.type if is_aggregate else old.pointee
        new.type, new.attributes = pointer(FUNCTION), frozenset({"byval"})
        new.pointee = content if content.kind == "struct" else struct((content,))
        new.align = max(old.align, b.layout.align(content))
    elif old.type is _FLAT:
        new.type = pointer(GLOBAL)
    b.function.traits |= new.type.traits | new.pointee.traits
    old.replacement = b.load(old.type, new) if is_aggregate else b.cast("addrspacecast", new, old.type)
    return new


def _function_argument(b: Builder, old: Argument) -> Argument:
    """SPIR-V's ByVal and Sret are for private pointers, so a function that takes a flat one makes its own copy."""
    if old.pointee is VOID or old.type is not _FLAT:
        return old
    new = old.replacement = Argument(_FLAT, old.name)
    if "byval" in old.attributes:
        align = old.align or b.layout.align(old.pointee)
        copy = b.emit("alloca", pointer(FUNCTION), source=old.pointee, align=align)
        size = constant(b.layout.size_type, b.layout.size(old.pointee))
        b.emit("llvm.memcpy", VOID, copy, new, size, constant(BOOL, 0), numbers=(align, align, 0, 0))
        old.replacement = b.cast("addrspacecast", copy, _FLAT)
    return new


def refuse_short_pointers(module: Module, spaces: dict[int, int], data_layout: str) -> None:
    """Where the IR leaves 32 bits for a local or private pointer, a device's pointer does not fit."""
    short = {spaces[int(space)] for space in re.findall(r"-p([35]):32", data_layout) if int(space) in spaces}
    for function in module.definitions() if short else []:
        for block in function.blocks:
            for each in block.instructions:
                type = each.operands[0].type if each.op == "store" else each.type
                if each.op in ("load", "store", "inttoptr") and not short.isdisjoint(_spaces_in(type)):
                    message = "a 32-bit pointer to local or private memory is kept in memory or made from an integer"
                    raise Unsupported(message, "cast it to a flat pointer first", each, function)
