"""Program-scope variables in the address spaces where SPIR-V has none: the generic one, and OpenCL's private one.

A generic variable is a global one. A private constant is copied by each function through which the module is entered.
That function lends its callees a table of the copies, so a constant keeps one address, which outlives every call.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder
from ..ir.calls import CallGraph, callee_of, separate_faces
from ..ir.constants import Address, Aggregate, Null, addresses_in, constant, zero
from ..ir.ops import POINTER_STEPS
from ..ir.types import CONSTANT, FUNCTION, GENERIC, GLOBAL, HAS_POINTER, I8, VOID, array, pointer
from ..ir.values import Block, Function, Instruction, Module, Value, Variable

_MOVE: Final = "put it in the global address space, addrspace(1)"
# The operand that these only read through.
_READ_OPERANDS: Final = {"load": 0, "OpCopyMemorySized": 1}


def move_generic_variables(module: Module) -> None:
    moved = {variable for variable in module.variables.values() if variable.type.space == GENERIC}
    for variable in moved:
        variable.type = pointer(GLOBAL)
    for function in module.definitions():
        b = Builder(function, Block())
        used = [variable for variable in _symbols(function) if variable in moved]
        _start_with(b, {variable: b.cast("addrspacecast", variable, pointer(GENERIC)) for variable in used})


def copy_private_constants(module: Module) -> None:
    _find_unwritten(module)
    _point_to_global_twins(module)
    _withhold_escaping(module)
    _PrivateCopies(module).run()
    module.variables = {name: each for name, each in module.variables.items() if not _is_private(each)}


def _is_private(value: Value | None) -> bool:
    return isinstance(value, Variable) and value.type.space == FUNCTION


def _instructions(function: Function) -> Iterator[Instruction]:
    for block in function.blocks:
        yield from block.instructions


def _symbols(function: Function) -> dict[Value, Instruction]:
    """The variables and functions that are operands, each with a user."""
    return {
        operand: instruction
        for instruction in _instructions(function)
        for operand in instruction.operands
        if isinstance(operand, (Variable, Function))
    }


def _start_with(b: Builder, stand_ins: dict[Value, Value]) -> None:
    """Put what `b` wrote before the function's body, in which `stand_ins` then replace their keys."""
    for instruction in _instructions(b.function):
        instruction.operands = [stand_ins.get(operand, operand) for operand in instruction.operands]
    b.function.blocks[0].instructions[:0] = b.block.instructions


def _constant_data(variable: Variable, at: object = None, function: Function | None = None) -> Value:
    if not variable.is_constant or variable.initializer is None:
        raise Unsupported(f"the variable '{variable.name}' is in the private address space", _MOVE, at, function)
    return variable.initializer


def _find_unwritten(module: Module) -> None:
    """Old clangs leave the initial value of a local array unmarked, though it is only ever copied from."""
    exposed: set[Value | None] = {
        at.base for each in module.variables.values() for at in addresses_in(each.initializer)
    }
    origins: dict[Value, Variable] = {
        each: each for each in module.variables.values() if _is_private(each) and not each.is_constant
    }
    for function in module.definitions() if origins else []:
        for instruction in _instructions(function):
            if instruction.op in POINTER_STEPS and instruction.operands[0] in origins:
                origins[instruction] = origins[instruction.operands[0]]
        for instruction in _instructions(function):
            read = 0 if instruction in origins else _READ_OPERANDS.get(instruction.op)
            exposed.update([origins.get(each) for at, each in enumerate(instruction.operands) if at != read])
    for variable in origins.values():
        variable.is_constant = variable.linkage == "internal" and variable not in exposed


def _point_to_global_twins(module: Module) -> None:
    """No work-item's copy can be in the initialiser of a shared variable, but a generic pointer may name a global."""
    twins: dict[Variable, Variable] = {}
    holders = [variable for variable in module.variables.values() if not _is_private(variable)]

    def redirect(value: Value, holder: Variable) -> Value:
        if isinstance(value, Aggregate) and addresses_in(value):
            return Aggregate(value.type, [redirect(element, holder) for element in value.elements])
        if not (isinstance(value, Address) and isinstance(value.base, Variable) and _is_private(value.base)):
            return value
        base = value.base
        if value.type.is_pointer and value.type.space != GENERIC:
            raise Unsupported(f"the initialiser points to '{base.name}' in the private address space", _MOVE, holder)
        if base not in twins:
            twin = Variable(pointer(GLOBAL), f"{base.name}.global", base.content, _constant_data(base, holder))
            twin.is_constant, twin.align = True, base.align
            twins[base] = module.add_variable(twin)
            holders.append(twin)
        return Address(value.type, twins[base], value.offset)

    for holder in holders:
        if holder.initializer is not None:
            holder.initializer = redirect(holder.initializer, holder)


def _withhold_escaping(module: Module) -> None:
    """Called from another module, a function that returns a constant's address would return that of a dead copy."""
    returning: set[Function | None] = set()
    for function in CallGraph(module).callees_first():
        derived: set[Value] = set()
        for instruction in _instructions(function) if function.result.traits & HAS_POINTER else ():
            carries = instruction.op == "ret" or instruction.type.traits & HAS_POINTER
            is_given = any(_is_private(operand) or operand in derived for operand in instruction.operands)
            if instruction.callee in returning or (carries and is_given):
                derived.add(instruction)
                if instruction.op == "ret":
                    returning.add(function)
        if function in returning and function.linkage == "external":
            if not module.entry_points():
                remedy = "join this module to its kernels with --link, or put the constant in addrspace(2)"
                raise Unsupported(
                    "an exported function returns the address of a private constant", remedy, None, function
                )
            function.linkage = "internal"


class _PrivateCopies:
    def __init__(self, module: Module) -> None:
        self.module = module
        # The constants that each function names itself.
        self.named: dict[Function, list[Variable]] = {}
        # Each constant's bytes in constant memory, and the offset of each private address that is still to be set.
        self.images: dict[Variable, tuple[Variable, list[tuple[int, Address]]]] = {}

    def run(self) -> None:
        module = self.module
        taken: set[Value | None] = {
            at.base for each in module.variables.values() for at in addresses_in(each.initializer)
        }
        for function in module.definitions():
            for symbol, user in _symbols(function).items():
                taken.add(symbol)
                if isinstance(symbol, Variable) and _is_private(symbol):
                    _constant_data(symbol, user, function)
                    self.named.setdefault(function, []).append(symbol)
        graph = CallGraph(module)
        # A function that is called through a pointer cannot be given a table.
        borrowers = [each for each in graph.reaching(self.named) if graph.callers[each] and each not in taken]
        separate_faces(module, [each for each in borrowers if each.linkage != "internal"])
        graph = CallGraph(module)
        slots: dict[Variable, int] = {}
        for function in borrowers:
            for variable in self.named.get(function, []):
                slots.setdefault(variable, len(slots))
        borrowing = set(borrowers)
        owners = [each for each in graph.reaching(self.named) if each not in borrowing]
        tables = {owner: self._own(owner, self._named_below(owner, graph, borrowing), slots) for owner in owners}
        graph.pass_down(tables, borrowers, pointer(FUNCTION), "%constants")
        for function in borrowers:
            b = Builder(function, Block())
            places = {
                each: b.element_pointer(each.type, tables[function], slots[each])
                for each in self.named.get(function, [])
            }
            _start_with(b, {variable: b.load(variable.type, place) for variable, place in places.items()})

    def _named_below(self, owner: Function, graph: CallGraph, borrowing: set[Function]) -> list[Variable]:
        reached, seen = [owner], {owner}
        for function in reached:
            for callee in map(callee_of, graph.calls[function]):
                if callee in borrowing and callee not in seen:
                    seen.add(callee)
                    reached.append(callee)
        return list(dict.fromkeys([variable for function in reached for variable in self.named.get(function, [])]))

    def _own(self, function: Function, variables: list[Variable], slots: dict[Variable, int]) -> Value:
        """Copy `variables` at the function's start. Gives the table for its callees."""
        b = Builder(function, Block())
        copies = self._copy(b, variables)
        lent = [variable for variable in variables if variable in slots]
        table = b.alloca(array(pointer(FUNCTION), len(slots))) if lent else Null(pointer(FUNCTION))
        for variable in lent:
            b.store(copies[variable], b.element_pointer(variable.type, table, slots[variable]))
        _start_with(b, copies)
        return table

    def _copy(self, b: Builder, variables: list[Variable]) -> dict[Value, Value]:
        """Copies of `variables`, and of the constants that they point to."""
        copies: dict[Value, Value] = {}
        pending = variables.copy()
        links: list[tuple[Variable, int, Address]] = []
        for variable in pending:
            if variable not in copies:
                image, addresses = self._image(variable)
                align = max(variable.align, b.layout.align(variable.content))
                copy = copies[variable] = b.emit("alloca", variable.type, source=variable.content, align=align)
                size = constant(b.layout.size_type, b.layout.size(variable.content))
                b.spirv("OpCopyMemorySized", VOID, copy, image, size, source=I8)
                links += [(variable, offset, address) for offset, address in addresses]
                pending += [address.base for _, address in addresses if isinstance(address.base, Variable)]
        for variable, offset, address in links:
            assert address.base is not None
            target = b.byte_pointer(copies[address.base], address.offset)
            value = b.cast("addrspacecast" if address.type.is_pointer else "ptrtoint", target, address.type)
            b.store(value, b.byte_pointer(copies[variable], offset), align=1)
        return copies

    def _image(self, variable: Variable) -> tuple[Variable, list[tuple[int, Address]]]:
        addresses: list[tuple[int, Address]] = []

        def blank(value: Value, offset: int) -> Value:
            if isinstance(value, Address) and _is_private(value.base):
                addresses.append((offset, value))
                return zero(value.type)
            if not (isinstance(value, Aggregate) and addresses_in(value)):
                return value
            starts = [offset + self.module.layout.offset(value.type, at) for at in range(len(value.elements))]
            return Aggregate(value.type, [blank(each, at) for each, at in zip(value.elements, starts, strict=True)])

        if variable not in self.images:
            data = blank(_constant_data(variable, variable), 0)
            image = Variable(pointer(CONSTANT), f"{variable.name}.data", variable.content, data)
            image.is_constant = True
            self.images[variable] = (self.module.add_variable(image), addresses)
        return self.images[variable]
