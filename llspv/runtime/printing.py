"""`puts` and `putchar`, which LLVM makes of simple calls to `printf`, are turned back into them."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Aggregate, constant
from ..ir.types import CONSTANT, I8, I32, array, pointer
from ..ir.values import Argument, Function, Instruction, Value, Variable
from .routine import Routine


def call_printf(b: Builder, format: bytes | Value, arguments: list[Value]) -> Value:
    """A call to the built-in, which knows what each target wants of its strings."""
    module = b.module
    printf = module.functions.get("printf")
    if printf is None:
        printf = module.functions["printf"] = Function(module, "printf", I32, [Argument(pointer(CONSTANT))])
        printf.linkage, printf.variadic = "external", True
    if isinstance(format, bytes):
        text = Aggregate(array(I8, len(format) + 1), [constant(I8, byte) for byte in format + b"\0"])
        format = module.add_variable(Variable(pointer(CONSTANT), "llspv.format", text.type, text))
        format.is_constant = True
    return b.call(printf, b.cast("addrspacecast", format, printf.arguments[0].type), *arguments)


def _puts(b: Builder, call: Instruction) -> Value:
    return b.resize(call_printf(b, b"%s\n", call.operands), call.type, signed=True)


def _putchar(b: Builder, call: Instruction) -> Value:
    call_printf(b, b"%c", call.operands)
    return b.resize(b.and_(call.operands[0], 0xFF), call.type)


ROUTINES: Final[dict[str, Routine]] = {"puts": Routine("ip", _puts), "putchar": Routine("ii", _putchar)}
