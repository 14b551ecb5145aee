"""Private arrays whose length is no constant: `allocate`, with `llvm.stacksave` and `llvm.stackrestore`."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.cfg import instructions_of
from ..ir.constants import Scalar, SpecConstant
from ..ir.types import I8, VOID, array
from ..ir.values import Function, Instruction, Value
from ..target import Target

_EXTENSION: Final = "SPV_INTEL_variable_length_array"


def size_allocations(function: Function, target: Target) -> None:
    """Afterwards an `allocate` is left only on OpenCL, and its length is a specialisation constant."""
    rewrite(function, {"allocate": partial(_allocate, target)})
    if instructions_of(function, "OpVariableLengthArrayINTEL"):
        rewrite(function, {"llvm.stacksave": _save, "llvm.stackrestore": _restore})


def _allocate(target: Target, b: Builder, instruction: Instruction) -> Value | None:
    length = instruction.operands[0]
    while isinstance(length, Instruction) and length.op in ("zext", "sext"):
        length = length.operands[0]
    element, align = instruction.source, instruction.align
    if isinstance(length, Scalar):
        return b.emit("alloca", instruction.type, source=array(element, length.bits), align=align)
    if isinstance(length, SpecConstant) and length.default.signed > 0:
        if target.shader:
            sized = array(element, length.default.bits, spec_id=length.spec_id)
            return b.emit("alloca", instruction.type, source=sized, align=align)
        instruction.operands[0] = length
        return None
    if target.shader or not target.allows(_EXTENSION):
        ways = "give it a constant length, or a specialisation constant with a positive default"
        remedy = ways if target.shader else f"pass --spirv-ext=+{_EXTENSION}, or {ways}"
        raise Unsupported("the length of a private array is known only at run time", remedy)
    variable = Instruction("OpVariableLengthArrayINTEL", instruction.type, instruction.operands)
    variable.source, variable.decorations = element, (("Alignment", align or b.layout.align(element)),)
    return b.insert(variable)


def _save(b: Builder, instruction: Instruction) -> Value:
    return b.spirv("OpSaveMemoryINTEL", instruction.type, source=I8)


def _restore(b: Builder, instruction: Instruction) -> Value:
    return b.spirv("OpRestoreMemoryINTEL", VOID, instruction.operands[0], source=I8)
