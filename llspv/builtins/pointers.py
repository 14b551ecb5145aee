"""printf, and the functions that ask where a generic pointer points."""

from __future__ import annotations

from typing import Final

from ..ir.constants import Literal, Null, i32
from ..ir.types import CONSTANT, FUNCTION, GENERIC, GLOBAL, I8, I32, LOCAL, pointer
from ..ir.values import Value, Variable
from .call import Call, Row, underlying

_STORAGE_CLASSES: Final = {"__to_global": 5, "__to_local": 4, "__to_private": 7}
_FENCES: Final = {LOCAL: 1, GLOBAL: 2, FUNCTION: 2}


def _constant_copy(call: Call, address: Value) -> Value | None:
    """The same string in the constant address space, if `address` is that of a string literal."""
    literal = underlying(address)
    if literal.type.space == CONSTANT:
        return literal
    if not (isinstance(literal, Variable) and literal.is_constant and literal.initializer is not None):
        return None
    module, name = call.builder.module, f"{literal.name}.constant"
    if name not in module.variables:
        copy = module.add_variable(Variable(pointer(CONSTANT), name, literal.content, literal.initializer))
        copy.is_constant = True
    return module.variables[name]


def printf(call: Call) -> None:
    """OpenCL reads the format, and the strings for %s, from the constant address space."""
    operands = [(_constant_copy(call, value) or value) if value.type.is_pointer else value for value in call.operands]
    if operands[0].type.space != CONSTANT:
        extension = "SPV_EXT_relaxed_printf_string_address_space"
        call.target.require(extension, "a 'printf' format outside the constant address space")
        call.builder.module.extensions.add(extension)
    call.become("ocl.printf", operands, I8)


def _to_named_space(call: Call) -> Value | None:
    origin = underlying(call.operands[0])
    if origin.type.space != GENERIC:
        return origin if origin.type is call.type else Null(call.type)
    call.require_opencl_2("the generic address space")
    call.become("OpGenericCastToPtrExplicit", [call.operands[0], Literal(_STORAGE_CLASSES[call.name])], I8)
    return None


def _get_fence(call: Call) -> Value:
    known = _FENCES.get(underlying(call.operands[0]).type.space)
    if known is not None:
        return i32(known)
    call.require_opencl_2("the generic address space")
    semantics = call.builder.emit("OpGenericPtrMemSemantics", I32, call.operands[0], source=I8)
    return call.builder.lshr(semantics, 8)


ROWS: Final[dict[str, Row]] = {
    **{name: Row("p", expand=_to_named_space) for name in _STORAGE_CLASSES},
    "get_fence": Row("p", expand=_get_fence),
    "printf": Row("p*", expand=printf),
}
