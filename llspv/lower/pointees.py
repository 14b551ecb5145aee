"""Gives every pointer of a Kernel module a pointee: that of its definition, with a cast where a use needs another.

A pointer in memory, in an aggregate or across a module's boundary stays opaque, which is lowered as bytes.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from ..caches import CACHES
from ..diagnostics import Unsupported
from ..ir import types
from ..ir.constants import Null, Scalar, Undef, from_bits, i32
from ..ir.types import I8, VOID, Type, pointer
from ..ir.values import Argument, Function, Instruction, Module, Symbol, Value, resolve

_C_TYPES: Final = {
    **{"char": I8, "bool": I8, "short": types.I16, "int": types.I32, "long": types.I64},
    **{"half": types.F16, "float": types.F32, "double": types.F64},
}
_C_POINTER: Final = re.compile(r"u?([a-z]+)(?:(\d+)| __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*")
_pointees: Final[dict[str, Type]] = CACHES.table()


def type_symbols(module: Module) -> None:
    for variable in module.variables.values():
        variable.type = _pointer_to(variable.type.space, variable.content)
    for function in module.functions.values():
        if any(argument.type.is_pointer for argument in function.arguments):
            _type_arguments(function)


def assign_pointees(function: Function) -> None:
    """Follows `type_symbols`."""
    if function.traits & types.HAS_POINTER:
        _PointeeAssigner(function).run()


def _pointer_to(space: int, pointee: Type) -> Type:
    """Bytes and opaque are one type here, as they are one in the output."""
    return pointer(space, VOID if pointee is I8 else pointee)


def _pointee(value: Value) -> Type:
    return I8 if value.type.element is VOID else value.type.element


def _type_arguments(function: Function) -> None:
    """Other modules must arrive at the same signature for a function that they link with, without seeing its body."""
    linked = not function.execution_model and function.linkage != "internal"
    declared = function.metadata.get("kernel_arg_base_type")
    accessed: dict[Value, Type] | None = None
    for index, argument in enumerate(function.arguments):
        if not argument.type.is_pointer or argument.type.element is not VOID:
            continue
        pointee = argument.pointee
        if pointee is VOID and not linked:
            pointee = _declared_pointee(str(declared[index])) if index < len(declared) else VOID
            if pointee is VOID:
                accessed = _first_accesses(function) if accessed is None else accessed
                pointee = accessed.get(argument, VOID)
        argument.type = _pointer_to(argument.type.space, pointee)


def _declared_pointee(spelling: str) -> Type:
    if spelling not in _pointees:
        _pointees[spelling] = _parse_pointee(spelling)
    return _pointees[spelling]


def _parse_pointee(spelling: str) -> Type:
    found = _C_POINTER.fullmatch(spelling)
    if found is None or found[1] not in _C_TYPES:
        return VOID
    lanes = int(found[2] or found[3] or 1)
    return types.lanes(_C_TYPES[found[1]], lanes) if lanes in (1, 2, 3, 4, 8, 16) else VOID


def _first_accesses(function: Function) -> dict[Value, Type]:
    accessed: dict[Value, Type] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.op == "load":
                accessed.setdefault(instruction.operands[0], instruction.type)
            elif instruction.op == "store":
                accessed.setdefault(instruction.operands[1], instruction.operands[0].type)
            elif instruction.source is not VOID and instruction.source is not I8 and instruction.operands:
                accessed.setdefault(instruction.operands[0], instruction.source)
    return accessed


class _PointeeAssigner:
    """Blocks come after their dominators, so every operand but a phi's has its type by the time it is used."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.layout = function.module.layout
        self.emitted: list[Instruction] = []
        # Casts of arguments and variables go to the function's start and serve all of it; others serve one block.
        self.prologue: list[Instruction] = []
        self.function_casts: dict[tuple[Value, Type], Value] = {}
        self.block_casts: dict[tuple[Value, Type], Value] = {}
        # Pointers that an earlier pass cast to the type that their user needs.
        self.fixed: set[Value] = set()
        self.phis: list[Instruction] = []

    def run(self) -> None:
        for block in self.function.blocks:
            self.start([])
            instructions, block.instructions = block.instructions, self.emitted
            for instruction in instructions:
                concerned = instruction.type.is_pointer
                for operand in instruction.operands:
                    concerned = concerned or operand.type.is_pointer
                if concerned:
                    self.visit(instruction)
                if instruction.replacement is None:
                    self.emitted.append(instruction)
        for phi in self.phis:
            for index, source in enumerate(phi.blocks):
                terminator = source.instructions.pop()
                self.start(source.instructions)
                phi.operands[index] = self.cast(resolve(phi.operands[index]), phi.type)
                source.instructions.append(terminator)
        if self.prologue:
            self.function.blocks[0].instructions[:0] = self.prologue

    def start(self, emitted: list[Instruction]) -> None:
        self.emitted = emitted
        self.block_casts.clear()

    def visit(self, instruction: Instruction) -> None:
        try:
            if instruction.op != "phi":
                instruction.operands = [resolve(operand) for operand in instruction.operands]
            rule = _RULES.get(instruction.op)
            if rule is None:
                self.other(instruction)
            else:
                rule(self, instruction)
        except Unsupported as error:
            error.locate(instruction, self.function)
            raise

    def emit(self, op: str, type: Type, operand: Value) -> Instruction:
        self.emitted.append(Instruction(op, type, [operand]))
        return self.emitted[-1]

    def cast(self, value: Value, type: Type) -> Value:
        if value.type is type or not value.type.is_pointer:
            return value
        if isinstance(value, (Null, Undef)):
            return Null(type) if isinstance(value, Null) else Undef(type)
        invariant = isinstance(value, (Argument, Symbol))
        casts = self.function_casts if invariant else self.block_casts
        found = casts.get((value, type))
        if found is None:
            found = casts[value, type] = made = Instruction("bitcast", type, [value])
            (self.prologue if invariant else self.emitted).append(made)
        return found

    def pointing_to(self, value: Value, pointee: Type) -> Value:
        return self.cast(value, _pointer_to(value.type.space, pointee))

    def opaque(self, value: Value) -> Value:
        return self.pointing_to(value, VOID) if value.type.is_pointer else value

    def alloca(self, instruction: Instruction) -> None:
        instruction.type = _pointer_to(types.FUNCTION, instruction.source)

    def load(self, instruction: Instruction) -> None:
        instruction.operands[0] = self.pointing_to(instruction.operands[0], instruction.type)

    def store(self, instruction: Instruction) -> None:
        value = self.opaque(instruction.operands[0])
        instruction.operands = [value, self.pointing_to(instruction.operands[1], value.type)]

    def element_pointer(self, instruction: Instruction) -> None:
        operands = instruction.operands
        if len(operands) == 1:
            instruction.replacement = operands[0]
            return
        offset = operands[1]
        if instruction.source is I8 and len(operands) == 2 and isinstance(offset, Scalar):
            self.follow_pointee(instruction, offset)
        operands[0] = self.pointing_to(operands[0], instruction.source)
        reached = instruction.source
        for index in operands[2:]:
            reached = reached.member(index.bits if isinstance(index, Scalar) else 0)
        instruction.type = _pointer_to(instruction.type.space, reached)

    def follow_pointee(self, instruction: Instruction, offset: Scalar) -> None:
        """LLVM writes constant offsets in bytes. Where one lands on a member of the pointee, no cast is needed."""
        type = source = _pointee(instruction.operands[0])
        size = self.layout.size(source)
        if size == 0 or source.traits & types.HAS_HANDLE:
            return
        whole, rest = divmod(offset.signed, size)
        indices: list[Value] = [from_bits(offset.type, whole)]
        while type.kind in ("struct", "array") and type.count > 0:
            if type.kind == "array":
                index = min(rest // max(self.layout.size(type.element), 1), type.count - 1)
            else:
                index = self.layout.member_at(type, rest)
            rest -= self.layout.offset(type, index)
            indices.append(i32(index))
            type = type.member(index)
        # From a negative element on, an in-bounds chain would pass through an address that is not.
        if rest == 0 and (whole >= 0 or len(indices) == 1):
            instruction.source = source
            instruction.operands[1:] = indices

    def bitcast(self, instruction: Instruction) -> None:
        if instruction.type.element is VOID:
            instruction.replacement = instruction.operands[0]
        else:
            instruction.type = _pointer_to(instruction.type.space, instruction.type.element)
            self.fixed.add(instruction)

    def address_space_cast(self, instruction: Instruction) -> None:
        source = instruction.operands[0]
        instruction.type = _pointer_to(instruction.type.space, source.type.element)
        spaces = {source.type.space, instruction.type.space}
        if types.GENERIC in spaces and spaces & {types.FUNCTION, types.GLOBAL, types.LOCAL}:
            instruction.op = "OpPtrCastToGeneric" if instruction.type.space == types.GENERIC else "OpGenericCastToPtr"
            if isinstance(source, Function):
                instruction.operands[0] = self.emit("freeze", source.type, source)
        else:
            instruction.op = "inttoptr"
            instruction.operands[0] = self.emit("ptrtoint", self.layout.size_type, source)

    def compare(self, instruction: Instruction) -> None:
        """OpPtrEqual needs SPIR-V 1.4, and nothing orders pointers."""
        size_type = self.layout.size_type
        instruction.operands = [self.emit("ptrtoint", size_type, operand) for operand in instruction.operands]

    def select(self, instruction: Instruction) -> None:
        """A `select`, or a `freeze`: the result has the type of the values."""
        start = len(instruction.operands) // 2
        self.adopt_type(instruction, instruction.operands[start:])
        instruction.operands[start:] = [self.cast(value, instruction.type) for value in instruction.operands[start:]]

    def phi(self, instruction: Instruction) -> None:
        self.adopt_type(instruction, [resolve(value) for value in instruction.operands])
        self.phis.append(instruction)

    def adopt_type(self, instruction: Instruction, values: list[Value]) -> None:
        instruction.type = next((value.type for value in values if value.type.element is not VOID), instruction.type)

    def call(self, instruction: Instruction) -> None:
        assert instruction.callee is not None
        for index, parameter in enumerate(instruction.callee.arguments):
            instruction.operands[index] = self.cast(instruction.operands[index], parameter.type)

    def keep(self, instruction: Instruction) -> None:
        """Any pointee will do."""

    def other(self, instruction: Instruction) -> None:
        """In an instruction of the grammar, pointers point to `source`; in any other they are opaque."""
        pointee = instruction.source
        if instruction.op.startswith(("Op", "ocl.")) and pointee is VOID:
            pointees = [_pointee(operand) for operand in instruction.operands if operand.type.is_pointer]
            pointee = pointees[0] if pointees else VOID
        for index, operand in enumerate(instruction.operands):
            if operand.type.is_pointer and operand not in self.fixed and not isinstance(operand, Function):
                instruction.operands[index] = self.pointing_to(operand, pointee)
        if instruction.type.is_pointer and instruction.type.element is VOID:
            instruction.type = _pointer_to(instruction.type.space, pointee)


_RULES: Final[dict[str, Callable[[_PointeeAssigner, Instruction], None]]] = {
    "alloca": _PointeeAssigner.alloca,
    "allocate": _PointeeAssigner.alloca,
    "load": _PointeeAssigner.load,
    "store": _PointeeAssigner.store,
    "getelementptr": _PointeeAssigner.element_pointer,
    "bitcast": _PointeeAssigner.bitcast,
    "addrspacecast": _PointeeAssigner.address_space_cast,
    "icmp": _PointeeAssigner.compare,
    "select": _PointeeAssigner.select,
    "freeze": _PointeeAssigner.select,
    "phi": _PointeeAssigner.phi,
    "call": _PointeeAssigner.call,
    "ptrtoint": _PointeeAssigner.keep,
    "inttoptr": _PointeeAssigner.keep,
}
