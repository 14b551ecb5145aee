"""Gives each generic pointer its named address space, wherever that can be known.

A pointer's *origins* are a set of bits: the spaces that it may point into, and the parameters that it may come from.
They are found once for each function, callees first. Then each internal function gets a version for each combination
of spaces that it is called with, up to a limit, so the work is linear in the module's size.

Two guesses are tried, and kept if the whole module bears them out: that the constants which only generic pointers
reach can live in the constant space, and that every pointer in memory is a global one.
"""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder, rewrite
from ..ir.calls import CallGraph, callee_of
from ..ir.constants import Address, Aggregate, Null, Undef, addresses_in, i32
from ..ir.copying import copy_function
from ..ir.dead_code import remove_dead_code
from ..ir.types import (
    CONSTANT,
    FUNCTION,
    GENERIC,
    GLOBAL,
    HAS_GENERIC,
    HAS_POINTER,
    LOCAL,
    Type,
    array,
    pointer,
    struct,
    vector,
)
from ..ir.values import Block, Function, Instruction, Module, Value, Variable, resolve_operands

# Bit n stands for address space n. That of CONSTANT is for the constants that might move there.
_MOVABLE: Final = 1 << CONSTANT
_UNKNOWN: Final = 1 << GENERIC
_FROM_MEMORY: Final = 1 << 5
_FIRST_PARAMETER: Final = 6
# A pointer with no origin is null, for which any space will do.
_SPACES: Final = {0: GLOBAL, **{1 << space: space for space in (FUNCTION, GLOBAL, CONSTANT, LOCAL)}}

_MAX_VERSIONS: Final = 8
# The least constant memory that an OpenCL device has.
_MAX_CONSTANT_BYTES: Final = 1 << 16

# Their result points where their pointer operands do.
_CARRIERS: Final = frozenset({
    "getelementptr", "phi", "select", "freeze", "bitcast", "llvm.ptrmask", "llvm.launder.invariant.group",
    "llvm.strip.invariant.group",
})  # fmt: skip
# They put a pointer into memory, an aggregate or an integer, or take one out.
_CONTAINERS: Final = frozenset({
    "load", "store", "atomicload", "atomicstore", "atomicrmw", "cmpxchg", "ptrtoint", "inttoptr", "construct",
    "extractvalue", "insertvalue", "extractelement", "insertelement",
})  # fmt: skip
_QUERIES: Final = frozenset({"addrspacecast", "OpGenericCastToPtrExplicit", "OpGenericPtrMemSemantics"})
_READERS: Final = (
    "load", "atomicload", "ocl.printf", "ocl.vload", "llvm.lifetime.", "llvm.invariant.", "llvm.prefetch",
    "llvm.objectsize",
)  # fmt: skip
_FENCES: Final = {LOCAL: 0x100, GLOBAL: 0x200, FUNCTION: 0x200}

_FLAT: Final = pointer(GENERIC)

# The spaces of a function's generic parameters, as origins.
_Key = tuple[int, ...]


def _takes_any_space(op: str, position: int) -> bool:
    if op in ("store", "atomicstore"):
        return position == 1
    if op.startswith(("atomic", "cmpxchg", "OpAtomic")):
        return position == 0
    return op.startswith((*_READERS, "ocl.", "llvm.mem"))


def _only_reads(op: str, position: int) -> bool:
    return op.startswith(_READERS) or (position == 1 and op.startswith(("llvm.memcpy", "llvm.memmove")))


def _substitute(origins: int, arguments: _Key) -> int:
    """`origins` with these for the function's generic parameters."""
    result = origins & ((1 << _FIRST_PARAMETER) - 1)
    if origins >> _FIRST_PARAMETER:
        for index, argument in enumerate(arguments):
            if origins >> (_FIRST_PARAMETER + index) & 1:
                result |= argument
    return result


class _Flow:
    """The origins of one function's generic pointers. `flows` has the callees whose signatures may change."""

    def __init__(self, function: Function, is_fixed: bool, flows: dict[Function, _Flow], movable: set[Value]) -> None:
        self.function = function
        self.is_fixed = is_fixed
        self.flows = flows
        self.movable = movable
        self.parameters = [argument for argument in function.arguments if argument.type is _FLAT]
        self.origins: dict[Value, int] = {each: 1 << (_FIRST_PARAMETER + at) for at, each in enumerate(self.parameters)}
        self.calls: list[Instruction] = []
        self.result = 0
        # The pointers that go into containers, and those that must not be constant ones.
        self.contained = 0
        self.writable = 0
        # The origins of each pointer, and of each comparison that needs its two in one space.
        self.combinations: set[int] = set()
        self.needs_generic = False
        instructions = [each for block in function.blocks for each in block.instructions]
        self._propagate([each for each in instructions if each.type is _FLAT])
        for instruction in instructions:
            self._note_uses(instruction)
        self.combinations.update([*self.origins.values(), self.result])

    def of(self, value: Value) -> int:
        return self.origins.get(value, 0 if isinstance(value, (Null, Undef)) else _UNKNOWN)

    def arguments_of(self, call: Instruction) -> _Key:
        return tuple([self.of(operand) for operand in call.operands if operand.type is _FLAT])

    def callee(self, call: Instruction) -> _Flow | None:
        flow = self.flows.get(callee_of(call)) if call.op == "call" else None
        return None if flow is None or flow.is_fixed else flow

    def _propagate(self, pointers: list[Instruction]) -> None:
        users: dict[Value, list[Instruction]] = {}
        for instruction in pointers:
            self.origins[instruction] = 0
            for operand in instruction.operands:
                users.setdefault(operand, []).append(instruction)
        # Each round looks again, once, at the users of what grew. Origins only grow, and have few bits.
        while pointers:
            again: dict[Instruction, None] = {}
            for instruction in pointers:
                again.pop(instruction, None)
                origins = self._computed(instruction)
                if origins != self.origins[instruction]:
                    self.origins[instruction] = origins
                    again.update(dict.fromkeys(users.get(instruction, [])))
            pointers = list(again)

    def _computed(self, instruction: Instruction) -> int:
        op, operands = instruction.op, instruction.operands
        if op == "addrspacecast":
            space = operands[0].type.space
            if operands[0] in self.movable:
                return _MOVABLE
            return 1 << space if space in (FUNCTION, GLOBAL, LOCAL) else _UNKNOWN
        if op in _CONTAINERS or (op == "getelementptr" and isinstance(operands[0], Null)):
            return _FROM_MEMORY
        arguments = self.arguments_of(instruction)
        if op in _CARRIERS and arguments:
            return _substitute(((1 << len(arguments)) - 1) << _FIRST_PARAMETER, arguments)
        callee = self.callee(instruction)
        return _UNKNOWN if callee is None else _substitute(callee.result, arguments)

    def _note_uses(self, instruction: Instruction) -> None:
        op, operands = instruction.op, instruction.operands
        if self.callee(instruction) is not None:
            self.calls.append(instruction)
            return
        if op in _CARRIERS and instruction.type is _FLAT:
            return
        for position, operand in enumerate(operands):
            if operand.type is not _FLAT:
                continue
            origins = self.of(operand)
            self.combinations.add(origins)
            if op == "ret" and not self.is_fixed:
                self.result |= origins
            elif op == "icmp":
                if instruction.detail not in ("eq", "ne"):
                    self.combinations.add(self.of(operands[0]) | self.of(operands[1]))
            elif not _only_reads(op, position):
                self.writable |= origins
                if op not in _QUERIES and not _takes_any_space(op, position):
                    self.contained |= origins
                    self.needs_generic |= op not in _CONTAINERS


class _Plan:
    """The versions of each function that are needed, if movable constants and pointers in memory have these origins."""

    def __init__(self, flows: dict[Function, _Flow], constants: int, memory: int) -> None:
        self.constants = constants
        self.memory = memory
        self.versions: dict[_Flow, list[_Key]] = {}
        self.keeps_generic = False
        self.constants_move = True
        self.memory_is_global = True
        self._pending: list[tuple[_Flow, _Key]] = []
        for flow in flows.values():
            if flow.is_fixed or not flow.parameters:
                self.version(flow, (_UNKNOWN,) * len(flow.parameters))
        while self._pending:
            self._visit(*self._pending.pop())

    def settled(self, origins: int, key: _Key) -> int:
        """The spaces alone."""
        origins = _substitute(origins, key)
        guessed = (self.constants if origins & _MOVABLE else 0) | (self.memory if origins & _FROM_MEMORY else 0)
        return origins & ~(_MOVABLE | _FROM_MEMORY) | guessed

    def space(self, origins: int, key: _Key) -> int:
        return _SPACES.get(self.settled(origins, key), GENERIC)

    def called(self, flow: _Flow, key: _Key, call: Instruction) -> tuple[_Flow, _Key]:
        callee, spaces = flow.flows[callee_of(call)], [self.settled(each, key) for each in flow.arguments_of(call)]
        return callee, self.version(callee, tuple([each if each in _SPACES else _UNKNOWN for each in spaces]))

    def version(self, flow: _Flow, key: _Key) -> _Key:
        keys = self.versions.setdefault(flow, [])
        if key not in keys and len(keys) >= _MAX_VERSIONS:
            self.constants_move &= _MOVABLE not in key
            key = (_UNKNOWN,) * len(key)
        if key not in keys:
            keys.append(key)
            self._pending.append((flow, key))
        return key

    def _visit(self, flow: _Flow, key: _Key) -> None:
        mixed = [each for origins in flow.combinations if (each := self.settled(origins, key)) not in _SPACES]
        self.keeps_generic |= bool(mixed) or flow.needs_generic
        self.constants_move &= not any(each & _MOVABLE for each in [*mixed, self.settled(flow.writable, key)])
        self.memory_is_global &= self.settled(flow.contained, key) in (0, 1 << GLOBAL)
        for call in flow.calls:
            self.called(flow, key, call)


class _Version:
    """One function's body, for one combination of its parameters' spaces."""

    def __init__(self, plan: _Plan, flow: _Flow, key: _Key, function: Function) -> None:
        self.plan = plan
        self.flow = flow
        self.key = key
        self.function = function
        self.b = Builder(function, Block())
        # Pairs of an instruction and the one that `flow` knows it by.
        self.pairs = [
            list(zip(block.instructions, original.instructions, strict=True))
            for block, original in zip(function.blocks, flow.function.blocks, strict=True)
        ]
        self.callees = {call: plan.called(flow, key, call) for call in flow.calls}
        self.flat = {
            each: [operand.type is _FLAT for operand in each.operands] for row in self.pairs for each, _ in row
        }

    def _pointer(self, origins: int) -> Type:
        return pointer(self.plan.space(origins, self.key))

    def set_signature(self) -> None:
        function, flow = self.function, self.flow
        if not flow.is_fixed:
            for argument, original in zip(function.arguments, flow.function.arguments, strict=True):
                if original in flow.origins:
                    argument.type = self._pointer(flow.origins[original])
            if function.result is _FLAT:
                function.result = self._pointer(flow.result)

    def rewrite(self, functions: dict[tuple[_Flow, _Key], Function]) -> None:
        for row in self.pairs:
            for instruction, original in row:
                if original in self.callees:
                    instruction.callee = functions[self.callees[original]]
                    instruction.type = instruction.callee.result
                elif original in self.flow.origins:
                    instruction.type = self._pointer(self.flow.origins[original])
                    if instruction.op == "addrspacecast" and instruction.type is not _FLAT:
                        instruction.replacement = instruction.operands[0]
        phis: list[Instruction] = []
        for block in self.function.blocks:
            self.b.block = block
            instructions, block.instructions = block.instructions, []
            for instruction in instructions:
                if instruction.op == "phi":
                    phis.append(instruction)
                elif instruction.replacement is None and True in self.flat[instruction]:
                    resolve_operands(instruction)
                    self.b.location = instruction.location
                    instruction.replacement = self._adapt(instruction)
                if instruction.replacement is None:
                    block.instructions.append(instruction)
        self.function.apply_replacements()
        for phi in phis:
            for index, source in enumerate(phi.blocks if True in self.flat[phi] else []):
                self.b.block, last = source, source.instructions.pop()
                phi.operands[index] = self._converted(phi.operands[index], phi.type)
                source.instructions.append(last)
        _summarise(self.function)

    def _converted(self, value: Value, type: Type) -> Value:
        if value.type is type:
            return value
        if isinstance(value, (Null, Undef)) or _FLAT not in (value.type, type):
            # A pointer is cast from one named space to another only if it is null, or on a path that never runs.
            return Null(type)
        return self.b.cast("addrspacecast", value, type)

    def _adapt(self, instruction: Instruction) -> Value | None:
        """Give it operands that suit it, or give what replaces it."""
        op, operands = instruction.op, instruction.operands
        if op == "icmp":
            return self._compare(instruction)
        if op in _QUERIES and operands[0].type is not _FLAT:
            if op == "OpGenericPtrMemSemantics":
                return i32(_FENCES[operands[0].type.space])
            return self._converted(operands[0], instruction.type)
        for position, operand in enumerate(operands):
            if not self.flat[instruction][position] or op in _QUERIES or _takes_any_space(op, position):
                continue
            # A pointer's number may be its named form's only if it cannot meet that of a generic pointer.
            if op == "ptrtoint" and not self.plan.keeps_generic and not isinstance(operand, (Null, Undef)):
                continue
            wanted = pointer(GLOBAL) if self.plan.memory == 1 << GLOBAL else _FLAT
            if op in _CARRIERS and instruction.type.is_pointer and instruction.type.element is _FLAT.element:
                wanted = instruction.type
            elif op == "ret":
                wanted = self.function.result
            elif op == "call" and position < len(callee_of(instruction).arguments):
                wanted = callee_of(instruction).arguments[position].type
            operands[position] = self._converted(operand, wanted)
        return None

    def _compare(self, instruction: Instruction) -> Value | None:
        b, operands = self.b, instruction.operands
        types = {operand.type for operand in operands if not isinstance(operand, (Null, Undef))}
        # No generic pointer can lead to a constant that has moved.
        are_apart = len(types) == 2 and (_FLAT not in types or pointer(CONSTANT) in types)
        if are_apart and instruction.detail in ("eq", "ne"):
            # Pointers into different spaces are equal only if both are null.
            left, right = [b.compare(instruction.detail, operand, Null(operand.type)) for operand in operands]
            return b.and_(left, right) if instruction.detail == "eq" else b.or_(left, right)
        common = types.pop() if len(types) == 1 else _FLAT if types else pointer(GLOBAL)
        instruction.operands = [self._converted(operand, common) for operand in operands]
        return None


def _summarise(function: Function) -> None:
    function.ops, function.traits = set(), function.result.traits
    for argument in function.arguments:
        function.traits |= argument.type.traits | argument.pointee.traits
    for block in function.blocks:
        for instruction in block.instructions:
            function.note(instruction)


def _undo_round_trip(b: Builder, cast: Instruction) -> Value | None:
    """clang makes a generic pointer of a kernel's argument by way of an integer, and passes integers as pointers."""
    inner = cast.operands[0]
    if not isinstance(inner, Instruction) or {inner.op, cast.op} != {"ptrtoint", "inttoptr"}:
        return None
    origin = inner.operands[0]
    if cast.type is _FLAT and inner.type is b.layout.size_type and origin.type.space != CONSTANT:
        return b.cast("addrspacecast", origin, _FLAT)
    return b.resize(origin, cast.type) if inner.type is _FLAT and origin.type is b.layout.size_type else None


def name_address_spaces(module: Module) -> None:
    for function in module.definitions():
        if function.traits & HAS_GENERIC:
            rewrite(function, {"ptrtoint": _undo_round_trip, "inttoptr": _undo_round_trip})
            remove_dead_code(function)
    addresses = [address for variable in module.variables.values() for address in addresses_in(variable.initializer)]
    # The symbols that are used other than by a call, or a cast to the generic space.
    taken: set[Value] = {address.base for address in addresses if address.base is not None}
    cast: set[Value] = set()
    is_closed = not any(address.base and address.base.type.space != GLOBAL for address in addresses)
    for function in module.definitions():
        for block in function.blocks:
            for each in block.instructions:
                symbols = cast if each.op == "addrspacecast" and each.type is _FLAT else taken
                symbols.update([operand for operand in each.operands if isinstance(operand, (Function, Variable))])
                is_closed &= each.op != "callindirect" and (each.op != "call" or bool(callee_of(each).blocks))
    shared = [each for each in [*module.definitions(), *module.variables.values()] if each.linkage == "external"]
    exported = {each for each in shared if not (isinstance(each, Function) and each.execution_model)}
    movable = _movable_constants(module, cast - taken - exported)

    graph = CallGraph(module)
    order = graph.callees_first()
    fixed = {*taken, *exported, *module.entry_points(), *[callee_of(call) for call, _ in graph.recursive]}
    flows: dict[Function, _Flow] = {}
    for function in order:
        if function.traits & HAS_GENERIC:
            flows[function] = _Flow(function, function in fixed, flows, set(movable))
    plan = _best_plan(flows, bool(movable), is_closed and not exported)
    for variable in movable if plan.constants == _MOVABLE else []:
        variable.type = pointer(CONSTANT)
    _apply(module, flows, plan)
    if plan.memory == 1 << GLOBAL:
        renumber_spaces(module, {GENERIC: GLOBAL})


def _movable_constants(module: Module, candidates: set[Value]) -> list[Variable]:
    found: list[Variable] = []
    room = _MAX_CONSTANT_BYTES
    for variable in module.variables.values():
        if variable in candidates and variable.is_constant and variable.type.space == GLOBAL:
            size = module.layout.size(variable.content)
            if variable.initializer is not None and size <= room:
                found.append(variable)
                room -= size
    return found


def _best_plan(flows: dict[Function, _Flow], has_constants: bool, is_closed: bool) -> _Plan:
    for memory in [1 << GLOBAL, _UNKNOWN] if is_closed else [_UNKNOWN]:
        for constants in [_MOVABLE, 1 << GLOBAL] if has_constants else [1 << GLOBAL]:
            plan = _Plan(flows, constants, memory)
            if plan.constants_move and (memory == _UNKNOWN or (plan.memory_is_global and not plan.keeps_generic)):
                return plan
    raise AssertionError("the last plan guesses nothing")


def _apply(module: Module, flows: dict[Function, _Flow], plan: _Plan) -> None:
    versions: list[_Version] = []
    for function, flow in flows.items():
        keys = plan.versions.get(flow, [])
        if not keys:
            del module.functions[function.name]
        elif not flow.is_fixed and (flow.parameters or function.result is _FLAT):
            # Another module's copy of a `linkonce` function would have another signature.
            function.linkage = "internal"
        # The original comes last, since the copies are read through it.
        for number, key in reversed(list(enumerate(keys))):
            body = function
            if number:
                body = copy_function(function, f"{function.name}.llspv.{number}")
                body.attributes, body.result_attributes = function.attributes, function.result_attributes
                module.functions[body.name] = body
            versions.append(_Version(plan, flow, key, body))
    for version in versions:
        version.set_signature()
    functions = {(version.flow, version.key): version.function for version in versions}
    for version in versions:
        version.rewrite(functions)


class _Renumbering:
    def __init__(self, spaces: dict[int, int]) -> None:
        self.spaces = spaces
        self.types: dict[Type, Type] = {}

    def type(self, type: Type) -> Type:
        if not type.traits & HAS_POINTER:
            return type
        if type not in self.types:
            if type.is_pointer:
                self.types[type] = pointer(self.spaces.get(type.space, type.space), self.type(type.element))
            elif type.kind == "struct":
                self.types[type] = struct(tuple([self.type(field) for field in type.fields]), type.packed)
            else:
                self.types[type] = (vector if type.is_vector else array)(self.type(type.element), type.count)
        return self.types[type]

    def constant(self, value: Value) -> Value:
        if not value.type.traits & HAS_POINTER:
            return value
        if isinstance(value, Aggregate):
            return Aggregate(self.type(value.type), [self.constant(element) for element in value.elements])
        if isinstance(value, Address):
            return Address(self.type(value.type), value.base, value.offset)
        if isinstance(value, (Null, Undef)):
            return (Null if isinstance(value, Null) else Undef)(self.type(value.type))
        return value


def renumber_spaces(module: Module, spaces: dict[int, int]) -> None:
    """Change the address spaces of all pointers but the addresses of functions, and drop the casts that this voids."""
    new = _Renumbering(spaces)
    for type, name in list(module.type_names.items()):
        module.type_names.setdefault(new.type(type), name)
    for variable in module.variables.values():
        variable.type, variable.content = new.type(variable.type), new.type(variable.content)
        if variable.initializer is not None:
            variable.initializer = new.constant(variable.initializer)
    for function in module.functions.values():
        function.result = new.type(function.result)
        for argument in function.arguments:
            argument.type, argument.pointee = new.type(argument.type), new.type(argument.pointee)
        instructions = [each for block in function.blocks for each in block.instructions]
        for each in instructions:
            each.type, each.source = new.type(each.type), new.type(each.source)
            each.operands = [new.constant(operand) for operand in each.operands]
        for each in instructions:
            if each.op == "addrspacecast" and each.type is each.operands[0].type:
                each.replacement = each.operands[0]
        for block in function.blocks:
            block.instructions = [each for each in block.instructions if each.replacement is None]
        function.apply_replacements()
        _summarise(function)
