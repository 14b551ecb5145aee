"""Calls through pointers, for targets that have none. A function's address becomes a number, and such a call a switch
over the functions of its signature whose address is taken. Any other number traps.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, rewrite
from ..ir.calls import callee_of
from ..ir.cfg import instructions_of
from ..ir.constants import Address, Aggregate, Null, Scalar, Undef, constant
from ..ir.dead_code import remove_dead_code
from ..ir.offsets import constant_offset
from ..ir.ops import POINTER_CASTS, POINTER_STEPS
from ..ir.types import HAS_POINTER, I32, VOID, Type
from ..ir.values import Block, Function, Instruction, Module, Value

# C++ keeps a flag in the low bit of a pointer to a member function, so the numbers are aligned as code is.
_SPACING: Final = 16
# How the Itanium C++ ABI starts a virtual table's name.
_VIRTUAL_TABLE: Final = "_ZTV"
_ANY_SLOT: Final = -1
_ONE_MODULE: Final = "translate the two with --link; or on OpenCL pass --spirv-ext=+SPV_INTEL_function_pointers"


def devirtualise(module: Module) -> bool:
    """Gives whether any function got a number."""
    devirtualiser = _Devirtualiser(module)
    devirtualiser.run()
    return bool(devirtualiser.numbers)


def keep_numbers_inside(module: Module) -> None:
    """A number means nothing to another module. Once built-ins are resolved, what is only declared lies in one."""
    for function in module.definitions():
        for call in instructions_of(function, "call"):
            callee = callee_of(call)
            if not callee.blocks and callee.traits & HAS_POINTER:
                message = f"'{callee.name}' is in another module, and may be given or give a function pointer"
                raise Unsupported(message, _ONE_MODULE, call, function)


def _is_numbered(value: Value | None) -> bool:
    """A block's functions keep their addresses for `enqueue_kernel`; clang calls them only by name."""
    return isinstance(value, Function) and "_block_invoke" not in value.name


def _signature(result: Type, values: list[Value]) -> tuple[Type, ...]:
    return (result, *[value.type for value in values])


def _uncast(value: Value) -> Value:
    while isinstance(value, Instruction) and value.op in POINTER_CASTS and value.operands[0].type.is_pointer:
        value = value.operands[0]
    return value


def _address_points(module: Module) -> dict[Value, set[int]]:
    """For each virtual table that is only addressed at constant offsets, those offsets: objects hold one of them."""
    points: dict[Value, set[int]] = {
        each: set() for each in module.variables.values() if each.name.startswith(_VIRTUAL_TABLE)
    }
    pending: list[Value | None] = [variable.initializer for variable in module.variables.values()] if points else []
    while pending:
        value = pending.pop()
        if isinstance(value, Aggregate):
            pending += value.elements
        elif isinstance(value, Address) and value.base in points:
            points[value.base].add(value.offset)
    places = {table: (table, 0) for table in points}
    for function in module.definitions() if points else []:
        for block in function.blocks:
            for instruction in block.instructions:
                for table, offset in [places[operand] for operand in instruction.operands if operand in places]:
                    step = constant_offset(module.layout, instruction) if instruction.op in POINTER_STEPS else None
                    if step is not None:
                        places[instruction] = (table, offset + step)
                    elif offset and instruction.op != "getelementptr" and table in points:
                        points[table].add(offset)
                    else:
                        # No object points to a table's start, so the offset is added where it cannot be seen.
                        points.pop(table, None)
    return points


class _Devirtualiser:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.numbers: dict[Function, int] = {}
        # By signature and then by slot, the functions that a pointer may hold. A function that only virtual tables
        # hold is under its distances from where objects point into those; any other is under `_ANY_SLOT`.
        self.targets: dict[tuple[Type, ...], dict[int, list[Function]]] = {}

    def run(self) -> None:
        points = _address_points(self.module)
        for variable in self.module.variables.values():
            if variable.initializer is not None:
                variable.initializer = self._numbered(variable.initializer, 0, points.get(variable))
        for function in self.module.definitions():
            rewrite(function, {"callindirect": _call_by_name})
            self._number_operands(function)
        for function in self.module.definitions():
            if "callindirect" in function.ops:
                rewrite(function, {"callindirect": self._switch})
                function.ops.discard("callindirect")
                remove_dead_code(function)

    def _number(self, function: Function, slots: list[int]) -> int:
        by_slot = self.targets.setdefault(_signature(function.result, list(function.arguments)), {})
        for slot in slots:
            by_slot.setdefault(slot, []).append(function)
        return self.numbers.setdefault(function, _SPACING * (len(self.numbers) + 1))

    def _numbered(self, value: Value, position: int, points: set[int] | None) -> Value:
        """`value` lies at `position` in its variable, which is a virtual table if there are `points`."""
        if isinstance(value, Address) and isinstance(value.base, Function) and _is_numbered(value.base):
            slots = (
                [_ANY_SLOT] if points is None else [position - point for point in sorted(points) if point <= position]
            )
            number = self._number(value.base, slots) + value.offset
            return Address(value.type, None, number) if value.type.is_pointer else constant(value.type, number)
        if not isinstance(value, Aggregate) or all(isinstance(element, Scalar) for element in value.elements):
            return value
        starts = [position + self.module.layout.offset(value.type, index) for index in range(value.type.count)]
        return Aggregate(
            value.type, [self._numbered(each, starts[at], points) for at, each in enumerate(value.elements)]
        )

    def _number_operands(self, function: Function) -> None:
        b = Builder(function, Block())
        pointers: dict[Value, Value] = {}
        for block in function.blocks:
            for instruction in block.instructions:
                # A SPIR-V instruction may take a function itself, as OpEnqueueKernel does.
                if instruction.callee is not None and "__spirv_" in instruction.callee.name:
                    continue
                for index, operand in enumerate(instruction.operands):
                    if isinstance(operand, Function) and _is_numbered(operand):
                        if operand not in pointers:
                            number = constant(b.layout.size_type, self._number(operand, [_ANY_SLOT]))
                            pointers[operand] = b.cast("inttoptr", number, operand.type)
                        instruction.operands[index] = pointers[operand]
        function.blocks[0].instructions[:0] = b.block.instructions

    def _switch(self, b: Builder, call: Instruction) -> Value:
        if not self.numbers or not self.module.entry_points():
            message = "a function pointer is called, which can only come from another module"
            raise Unsupported(message, _ONE_MODULE)
        pointer, *arguments = call.operands
        by_slot = self.targets.get(_signature(call.type, arguments), {})
        slot = self._slot_of(_uncast(pointer))
        groups = list(by_slot.values()) if slot == _ANY_SLOT else [by_slot.get(slot, []), by_slot.get(_ANY_SLOT, [])]
        cases: dict[int, Callable[[], Value]] = {
            self.numbers[callee]: partial(b.call, callee, *arguments) for group in groups for callee in group
        }
        number = b.cast("ptrtoint", pointer, I32)
        return b.switch(number, cases, partial(_trap, b, call.type))

    def _slot_of(self, pointer: Value) -> int:
        """A virtual call loads its function at a constant offset from a pointer that it has loaded from the object."""
        if not isinstance(pointer, Instruction) or pointer.op != "load":
            return _ANY_SLOT
        table, offset = _uncast(pointer.operands[0]), 0
        if isinstance(table, Instruction) and table.op == "getelementptr":
            step = constant_offset(self.module.layout, table)
            table, offset = _uncast(table.operands[0]), -1 if step is None else step
        return offset if isinstance(table, Instruction) and table.op == "load" and offset >= 0 else _ANY_SLOT


def _call_by_name(b: Builder, call: Instruction) -> Value | None:
    callee, arguments = _uncast(call.operands[0]), call.operands[1:]
    if isinstance(callee, (Null, Undef)):
        return _trap(b, call.type)
    if not isinstance(callee, Function):
        return None
    if _signature(callee.result, list(callee.arguments)) != _signature(call.type, arguments):
        message = f"'{callee.name}' is called with other types than it is declared with"
        raise Unsupported(message, "declare it the same way everywhere")
    return b.call(callee, *arguments)


def _trap(b: Builder, type: Type) -> Value:
    b.emit("llvm.trap", VOID)
    return DROP if type is VOID else Undef(type)
