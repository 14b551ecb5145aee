"""OpenGL has no 8- or 16-bit integers. Each becomes a 32-bit one whose upper bits are zero, in variables too."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, rewrite
from ...ir.constants import Aggregate, Constant, Scalar, SpecConstant, Undef, constant, zero
from ...ir.types import I32, Type, array, pointer, struct
from ...ir.values import Function, Instruction, Module, Value
from .bitcasts import is_narrow, is_troublesome, mask, reinterpret
from .signs import SIGNED, is_signed

# These may set bits above the width.
_WRAPPING: Final = SIGNED | {"add", "sub", "mul", "shl", "trunc"}
_RESIZES: Final = frozenset({"trunc", "zext", "sext"})
# Of the "OpX" and "glsl.X" instructions, these give the same number at any width.
_ANY_WIDTH: Final = SIGNED | {"OpAccessChain", "glsl.UClamp", "glsl.UMax", "glsl.UMin"}


def _signed(b: Builder, value: Value, type: Type) -> Value:
    return b.ashr(b.shl(value, 32 - type.bits), 32 - type.bits) if is_narrow(type) else value


class _Promotion:
    def __init__(self) -> None:
        self.types: dict[Type, Type] = {}
        # The former types of the result and the first operand, of each instruction that may need mending.
        self.former: dict[Instruction, tuple[Type, Type]] = {}

    def type(self, type: Type) -> Type:
        if type not in self.types:
            self.types[type] = self._promoted(type)
        return self.types[type]

    def _promoted(self, type: Type) -> Type:
        if type.is_pointer:
            return pointer(type.space, self.type(type.element))
        if type.kind == "array":
            return array(self.type(type.element), type.count, type.decorations, type.spec_id)
        if type.kind == "struct":
            fields = tuple([self.type(field) for field in type.fields])
            return struct(fields, type.packed, type.decorations, type.member_decorations)
        return type.with_scalar(I32) if is_narrow(type) else type

    def value(self, value: Value) -> Value:
        """Constants are shared, so they are replaced. Other values change in place."""
        type = self.type(value.type)
        if type is value.type or not isinstance(value, Constant):
            return value
        if isinstance(value, SpecConstant):
            return SpecConstant(value.spec_id, Scalar(type, value.default.bits))
        if isinstance(value, Aggregate):
            return Aggregate(type, [self.value(element) for element in value.elements])
        if isinstance(value, Scalar):
            return constant(type, value.bits)
        return Undef(type) if isinstance(value, Undef) else zero(type)

    def run(self, function: Function) -> None:
        instructions = [instruction for block in function.blocks for instruction in block.instructions]
        self.former = {
            each: (each.type, each.operands[0].type)
            for each in instructions
            if each.operands and (is_narrow(each.type) or is_narrow(each.operands[0].type) or is_troublesome(each))
        }
        function.result = self.type(function.result)
        for argument in function.arguments:
            argument.type = self.type(argument.type)
        for instruction in instructions:
            instruction.type, instruction.source = self.type(instruction.type), self.type(instruction.source)
            instruction.operands = [self.value(operand) for operand in instruction.operands]
        rewrite(function, {instruction.op: self._mend for instruction in self.former})

    def _mend(self, b: Builder, instruction: Instruction) -> Value | None:
        if instruction not in self.former:
            return None
        (result, source), op, operands = self.former[instruction], instruction.op, instruction.operands
        if op == "bitcast":
            return b.construct(instruction.type, reinterpret(b, operands[0], source, result))
        if op.startswith(("Op", "glsl.")) and op not in _ANY_WIDTH:
            raise Unsupported(f"OpenGL has no '{op}' on 8- or 16-bit integers", "use 32-bit integers")
        signed = is_signed(instruction)
        if not signed and op not in _WRAPPING and op != "zext":
            return None
        if signed:
            operands = [_signed(b, operand, source) for operand in operands]
        if op in _RESIZES:
            return mask(b, b.resize(operands[0], instruction.type.scalar, signed), result if op != "zext" else I32)
        wide = instruction.like(instruction.type, operands)
        wide.flags = 0
        return mask(b, b.keep(wide), result)


def promote_narrow_integers(module: Module) -> None:
    """Buffers are made of words already."""
    promotion = _Promotion()
    for variable in module.variables.values():
        variable.type, variable.content = promotion.type(variable.type), promotion.type(variable.content)
        if variable.initializer is not None:
            variable.initializer = promotion.value(variable.initializer)
    for function in module.definitions():
        promotion.run(function)
