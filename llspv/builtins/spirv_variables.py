"""SPIR-V-friendly IR's built-in variables: the globals `__spirv_BuiltInX`, and the functions of the same names."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.constants import constant, i32, known_bits
from ..ir.ops import POINTER_STEPS
from ..ir.types import I32, OUTPUT, Type, integer, vector
from ..ir.values import Function, Instruction, Module, Value, Variable
from ..spirv import grammar
from ..target import Target
from .call import Call
from .workitem import DIMENSIONED, LINEAR

_PREFIX: Final = "__spirv_BuiltIn"
_FOUR_LANES: Final = ("FragCoord", "Position", "SubgroupEq", "SubgroupGe", "SubgroupGt", "SubgroupLe", "SubgroupLt")


def _read(builder: Builder, target: Target, name: str, type: Type) -> Value:
    """The variable as `type`. OpenCL fixes the width of those that hold a size_t, whatever the IR declares."""
    if target.shader or not type.scalar.is_int or not (name in DIMENSIONED or name in LINEAR):
        return builder.emit("builtin", type, detail=name)
    return builder.resize(builder.emit("builtin", type.with_scalar(builder.layout.size_type), detail=name), type.scalar)


def _lane(builder: Builder, value: Value, index: Value) -> Value:
    known = known_bits(index)
    if not value.type.is_vector:
        return value
    if known is not None and known >= value.type.count:  # the padding after three lanes
        return constant(value.type.element, 0)
    return builder.emit("extractelement", value.type.element, value, index)


def read_builtin(call: Call) -> Value:
    """`__spirv_BuiltInX()`, or one lane as `__spirv_BuiltInX(i)` or `__spirv_X_y()`."""
    axis = [i32("xyz".index(call.name[-1]))] if call.name.endswith(("_x", "_y", "_z")) else []
    indices = [*call.operands, *axis]
    if not indices:
        return _read(call.builder, call.target, call.op, call.type)
    type = vector(call.type, 4 if call.op.startswith(_FOUR_LANES) else 3)
    return _lane(call.builder, _read(call.builder, call.target, call.op, type), indices[0])


class _Reads:
    """Turns one function's loads from the variables into `builtin` operations."""

    def __init__(self, names: dict[Variable, str], target: Target) -> None:
        self.names = names
        self.target = target
        # Each address within a variable, with its offset in bytes.
        self.places: dict[Value, tuple[Variable, Value]] = {variable: (variable, i32(0)) for variable in names}

    def run(self, function: Function) -> None:
        steps = dict.fromkeys(POINTER_STEPS, self._follow)
        rewrite(function, {**steps, "load": self._load})
        for block in function.blocks:
            block.instructions = [instruction for instruction in block.instructions if instruction not in self.places]
            for instruction in block.instructions:
                for operand in instruction.operands:
                    if operand in self.places:
                        raise Unsupported(
                            f"'{self.places[operand][0].name}' is written, or its address is kept",
                            "load the built-in variable, and pass its value",
                            instruction,
                            function,
                        )

    def _follow(self, builder: Builder, instruction: Instruction) -> None:
        if instruction.operands[0] not in self.places:
            return
        variable, offset = self.places[instruction.operands[0]]
        type = instruction.source
        for depth, index in enumerate(instruction.operands[1:]):
            if depth and type.kind == "struct":
                member = known_bits(index) or 0
                offset, type = builder.add(offset, builder.layout.offset(type, member)), type.fields[member]
            else:
                type = type.element if depth else type
                step = builder.mul(builder.resize(index, I32, signed=True), builder.layout.size(type))
                offset = builder.add(offset, step)
        self.places[instruction] = (variable, offset)

    def _load(self, builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.operands[0] not in self.places:
            return None
        variable, offset = self.places[instruction.operands[0]]
        type, lane = instruction.type, variable.content.scalar
        value = _read(builder, self.target, self.names[variable], variable.content)
        if type is value.type:
            return value
        if not 0 < type.bits <= lane.bits:
            raise Unsupported(f"'{variable.name}' is loaded as {type}", f"load it as {variable.content} or {lane}")
        offsets = [builder.add(offset, index * builder.layout.size(type.scalar)) for index in range(type.count)]
        return builder.construct(type, [_part(builder, value, at, type.scalar) for at in offsets])


def _part(builder: Builder, value: Value, offset: Value, type: Type) -> Value:
    """The scalar that lies `offset` bytes into `value`, within one lane."""
    size = builder.layout.size(value.type.scalar)
    lane = _lane(builder, value, builder.lshr(offset, size.bit_length() - 1))
    if lane.type.bits > type.bits:
        word = builder.bitcast(lane, integer(lane.type.bits))
        shift = builder.resize(builder.shl(builder.and_(offset, size - 1), 3), word.type)
        lane = builder.resize(builder.lshr(word, shift), integer(type.bits))
    return builder.bitcast(lane, type)


def resolve_variables(module: Module, target: Target) -> None:
    """Outputs and arrays stay variables, with a BuiltIn decoration."""
    names: dict[Variable, str] = {}
    for variable in list(module.variables.values()):
        if not variable.name.startswith(_PREFIX):
            continue
        entry = grammar.find("BuiltIn", variable.name.removeprefix(_PREFIX))
        if entry is None:
            raise Unsupported(
                f"'{variable.name}' names no SPIR-V built-in variable", "check the spelling against the specification"
            )
        if variable.type.space == OUTPUT or variable.content.kind in ("array", "struct"):
            variable.decorations += (("BuiltIn", entry.name),)
            variable.linkage = "internal"
        else:
            names[variable] = entry.name
            del module.variables[variable.name]
    for function in module.definitions():
        _Reads(names, target).run(function)
