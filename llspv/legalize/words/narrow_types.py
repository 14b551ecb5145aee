"""For a device without 8- or 16-bit types. Each such value becomes a 32-bit integer whose upper bits are zero."""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.builder import Builder, rewrite
from ...ir.constants import Aggregate, Constant, Scalar, SpecConstant, Undef, constant, zero
from ...ir.types import FUNCTION, I32, LOCAL, PRIVATE, Type
from ...ir.values import Function, Instruction, Module, Value
from .bitcasts import mask, reinterpret
from .retyping import with_scalars
from .signs import SIGNED, is_signed

# These may set bits above the width.
_WRAPPING: Final = SIGNED | {"add", "sub", "mul", "shl", "trunc", "OpGroupNonUniformIAdd", "OpGroupNonUniformIMul"}
# An exclusive scan starts from their identity, which is another at 32 bits.
_FROM_ONES: Final = frozenset({"OpGroupNonUniformUMin", "OpGroupNonUniformBitwiseAnd"})
_SIGNED_EXTREMA: Final = frozenset({"OpGroupNonUniformSMin", "OpGroupNonUniformSMax"})
_RESIZES: Final = frozenset({"trunc", "zext", "sext"})
# Of the "OpX" and "glsl.X" instructions, these and the sub-group operations can be done at a greater width.
_ANY_WIDTH: Final = SIGNED | {"OpAccessChain", "glsl.UClamp", "glsl.UMax", "glsl.UMin"}


def _signed(b: Builder, value: Value, type: Type) -> Value:
    spare = value.type.bits - type.bits
    return b.ashr(b.shl(value, spare), spare)


def _signed_extreme(b: Builder, instruction: Instruction, type: Type) -> Value:
    """At the top of its word, a number keeps its order, and the identity has the right bits."""
    scope, kind, value, *rest = instruction.operands
    spare = value.type.bits - type.bits
    return b.lshr(b.keep(instruction.like(value.type, [scope, kind, b.shl(value, spare), *rest])), spare)


class _Promotion:
    def __init__(self, lacking: dict[Type, str], splits_bitcasts: bool) -> None:
        self.lacking = lacking
        # NVIDIA's OpenGL driver has only the bitcasts that keep a lane's 32 bits together.
        self.splits_bitcasts = splits_bitcasts
        self.types: dict[Type, Type] = {}
        # The former types of the result and the first operand, of each instruction that may need mending.
        self.former: dict[Instruction, tuple[Type, Type]] = {}

    def type(self, type: Type) -> Type:
        if type not in self.types:
            self.types[type] = with_scalars(type, lambda scalar: I32 if scalar in self.lacking else scalar)
        return self.types[type]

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

    def _is_affected(self, instruction: Instruction) -> bool:
        result, source = instruction.type, instruction.operands[0].type
        if result.scalar in self.lacking or source.scalar in self.lacking:
            return True
        return self.splits_bitcasts and instruction.op == "bitcast" and (result.bits, source.bits) != (32, 32)

    def run(self, function: Function) -> None:
        instructions = [instruction for block in function.blocks for instruction in block.instructions]
        self.former = {
            each: (each.type, each.operands[0].type)
            for each in instructions
            if each.operands and self._is_affected(each)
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
            return reinterpret(b, operands[0], source, result, instruction.type)
        if op in _SIGNED_EXTREMA:
            return _signed_extreme(b, instruction, result)
        if op.startswith(("Op", "glsl.")) and op not in _ANY_WIDTH and not op.startswith("OpGroupNonUniform"):
            feature = self.lacking[result.scalar if result.scalar in self.lacking else source.scalar]
            raise Unsupported(f"'{op}' needs {feature}, which the device lacks", "convert to 32-bit integers first")
        signed = is_signed(instruction)
        if not (signed or op in _WRAPPING or op in _FROM_ONES or op == "zext"):
            return None
        if signed and source.scalar in self.lacking:
            operands = [_signed(b, operand, source) for operand in operands]
        if op in _RESIZES:
            resized = b.resize(operands[0], instruction.type.scalar, signed)
            return resized if op == "zext" else mask(b, resized, result)
        wide = instruction.like(instruction.type, operands)
        wide.flags = 0
        return mask(b, b.keep(wide), result)


def promote_narrow_types(module: Module, lacking: dict[Type, str], splits_bitcasts: bool) -> None:
    """`lacking` has the feature that each type would need. What a host or another stage sees cannot change."""
    promotion = _Promotion(lacking, splits_bitcasts)
    for variable in module.variables.values():
        promoted = promotion.type(variable.type)
        if promoted is not variable.type and variable.type.space not in (FUNCTION, LOCAL, PRIVATE):
            message = "a shader's interface holds an 8- or 16-bit type, which the device lacks"
            raise Unsupported(message, "declare it with a 32-bit type", variable)
        variable.type, variable.content = promoted, promotion.type(variable.content)
        if variable.initializer is not None:
            variable.initializer = promotion.value(variable.initializer)
    for function in module.definitions():
        promotion.run(function)
