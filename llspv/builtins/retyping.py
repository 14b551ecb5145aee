"""Spreads handle types from the values known to have them, along copies, calls, returns and local variables."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder
from ..ir.constants import Null, Scalar, Undef
from ..ir.ops import POINTER_STEPS
from ..ir.types import HAS_HANDLE, Type, array
from ..ir.values import Argument, Block, Function, Instruction, Module, Value
from .handle_types import SAMPLER
from .images import literal_sampler

# The operations whose result is one of their operands, with the first operand that it may be.
_COPIES: Final = {"phi": 0, "freeze": 0, "bitcast": 0, "select": 1}


def _leaf(type: Type) -> Type:
    while type.kind == "array":
        type = type.element
    return type


def _with_leaf(type: Type, leaf: Type) -> Type:
    counts: list[int] = []
    while type.kind == "array":
        counts.append(type.count)
        type = type.element
    for count in reversed(counts):
        leaf = array(leaf, count)
    return leaf


def _is_copy(instruction: Instruction) -> bool:
    return instruction.op in _COPIES and instruction.operands[-1].type is instruction.type


def _can_change(value: Value) -> bool:
    """Whether `value` takes whatever type it is given. Constants are shared, and an address stays one."""
    if isinstance(value, Instruction):
        return value.op in ("call", "load") or _is_copy(value)
    return isinstance(value, Argument)


class _Flow:
    """Joins the values that must have one type. A function stands for its result, an alloca for its content."""

    def __init__(self, module: Module, spellings: set[Type]) -> None:
        self.spellings = spellings
        self.neighbours: dict[Value, list[Value]] = {}
        # For each address within an alloca of possible handles, that alloca.
        self.variables: dict[Value, Instruction] = {}
        # For each instruction, the operands that must have the type of some node.
        self.uses: dict[Instruction, dict[int, Value]] = {}
        for function in module.definitions():
            for block in function.blocks:
                for instruction in block.instructions:
                    self._visit(instruction, function)

    def _visit(self, instruction: Instruction, function: Function) -> None:
        op, operands = instruction.op, instruction.operands
        if op in POINTER_STEPS and operands[0] in self.variables:
            self.variables[instruction] = self.variables[operands[0]]
        elif op == "alloca" and _leaf(instruction.source) in self.spellings:
            self.variables[instruction] = instruction
        elif op == "load" and operands[0] in self.variables and instruction.type in self.spellings:
            self._join(instruction, self.variables[operands[0]])
        elif op == "store" and operands[1] in self.variables:
            self._use(instruction, 0, self.variables[operands[1]])
        elif op == "ret" and operands:
            self._use(instruction, 0, function)
        elif op == "call" and instruction.callee is not None:
            for index, argument in enumerate(instruction.callee.arguments):
                self._use(instruction, index, argument)
            if instruction.type in self.spellings:
                self._join(instruction, instruction.callee)
        elif _is_copy(instruction):
            for index in range(_COPIES[op], len(operands)):
                self._use(instruction, index, instruction)

    def _use(self, instruction: Instruction, index: int, node: Value) -> None:
        operand = instruction.operands[index]
        if operand.type in self.spellings:
            self.uses.setdefault(instruction, {})[index] = node
            if _can_change(operand):
                self._join(operand, node)

    def _join(self, first: Value, second: Value) -> None:
        self.neighbours.setdefault(first, []).append(second)
        self.neighbours.setdefault(second, []).append(first)

    def spread(self, seeds: dict[Value, Type]) -> dict[Value, Type]:
        types = dict(seeds)
        queue = list(seeds)
        for node in queue:
            for neighbour in self.neighbours.get(node, []):
                if neighbour not in types:
                    types[neighbour] = types[node]
                    queue.append(neighbour)
        return types


def retype(module: Module, seeds: dict[Value, Type]) -> None:
    flow = _Flow(module, {seed.result if isinstance(seed, Function) else seed.type for seed in seeds})
    types = flow.spread(seeds)
    former: dict[Value, Type] = {}
    for node, type in types.items():
        if isinstance(node, Function):
            node.result, node.result_attributes = type, frozenset()
        elif node not in flow.variables:
            former[node], node.type = node.type, type
            if isinstance(node, Argument):
                node.attributes, node.align = frozenset(), 0
    for address, variable in flow.variables.items():
        if variable in types and isinstance(address, Instruction) and _leaf(address.source) in flow.spellings:
            address.source = _with_leaf(address.source, types[variable])
    for function in module.definitions():
        _repair(function, flow, types, former)


def _repair(function: Function, flow: _Flow, types: dict[Value, Type], former: dict[Value, Type]) -> None:
    """Convert the operands that did not change with their users, such as null, and those that changed alone."""
    before: dict[Instruction, list[Instruction]] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            uses = flow.uses.get(instruction, {})
            for index, operand in enumerate(instruction.operands):
                wanted = types.get(uses[index]) if index in uses else None
                if wanted is None and (instruction.op, index) != ("store", 0):
                    wanted = former.get(operand)
                if wanted is not None and wanted is not operand.type:
                    place = instruction.blocks[index].instructions[-1] if instruction.op == "phi" else instruction
                    builder = Builder(function, Block())
                    instruction.operands[index] = _convert(builder, operand, wanted)
                    before.setdefault(place, []).extend(builder.block.instructions)
            if instruction in types:
                if instruction.op == "bitcast":
                    instruction.op = "freeze"
                function.note(instruction)
    if any(argument in types for argument in function.arguments):
        function.traits |= HAS_HANDLE
    if before:
        for block in function.blocks:
            block.instructions = [new for old in block.instructions for new in (*before.get(old, []), old)]


def _convert(builder: Builder, value: Value, type: Type) -> Value:
    if isinstance(value, Null):
        return Null(type)
    if isinstance(value, Undef):
        return Undef(type)
    if isinstance(value, Scalar) and type is SAMPLER:
        return literal_sampler(builder, value.bits)
    if value.type.is_int or type.is_int:
        raise Unsupported(
            "a sampler is computed or used as an integer",
            "use a constant sampler or a kernel argument",
            value,
            builder.function,
        )
    # No instruction converts between a handle and a pointer, but memory holds either.
    slot = builder.alloca(value.type)
    builder.store(value, slot)
    return builder.load(type, slot)
