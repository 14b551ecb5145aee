"""Which objects each pointer may be in: an inclusion analysis that ignores the order of instructions.

Pointers in memory are numbers by now. A number is followed back to the `ptrtoint`s that it comes from; one that came
through the module's own memory may be the address of any exposed object.
"""

from __future__ import annotations

from typing import Final

from ...diagnostics import Unsupported
from ...ir.constants import Constant
from ...ir.ops import POINTER_CASTS, PURE_OPS, TERMINATORS
from ...ir.types import FUNCTION, GENERIC, HAS_POINTER, LOCAL
from ...ir.values import Argument, Function, Instruction, Module, Symbol, Value
from ...legalize.access import alignment_at
from ...legalize.words.stored_pointers import (
    HOLDS_ADDRESS,
    convert_stored_pointers,
    is_handle,
    is_opaque,
    stores_pointer,
    was_stored,
)
from ...target import Target
from .flow import Flow
from .foreign import keeps_buffer_address, mark_copies_from_host, may_store_number_as_pointer, numbers_from_outside
from .joined_objects import limit_candidates
from .objects import BUFFER, BY_VALUE, DEVICE, MAX_ALIGNMENT, NULL, NUMBER, OWN, UNKNOWN, WORKGROUP, Object
from .pointer_facts import BARRIERS, CHECKED_CAST, TEXEL_POINTER, FunctionFacts, Pointer, measure
from .program_data import ProgramData
from .stored_handles import follow_stored_handles

# These have a pointer operand only if their result holds one.
_PLAIN: Final = (PURE_OPS | TERMINATORS) - {"icmp", "ptrtoint"}


def _concerned(function: Function) -> list[Instruction]:
    ops = function.ops - _PLAIN
    return [
        instruction
        for block in function.blocks
        for instruction in block.instructions
        if instruction.op in ops or instruction.type.traits & HAS_POINTER
    ]


def _parameter(argument: Argument) -> Pointer:
    pointer = Pointer()
    pointer.space, pointer.varies = argument.type.space, True
    return pointer


class PointsTo(Flow):
    def __init__(self, module: Module, target: Target, data: ProgramData, shared: list[Function]) -> None:
        super().__init__()
        self.module = module
        self.target = target
        self.data = data
        self.null, self.number, self.unknown = Object(NULL), Object(NUMBER), Object(UNKNOWN)
        self.device = Object(DEVICE)
        self.functions: list[FunctionFacts] = []
        # Of shared functions. Like a phi, each is whatever the calls pass.
        self.parameters = {
            argument: _parameter(argument) for each in shared for argument in each.arguments if is_opaque(argument.type)
        }
        self._shared = set(shared)
        self._numbers_reach_device = target.buffer_addresses and module.layout.pointer_bits == 64
        # While one function's numbers are followed: the function, and the objects whose addresses it may have.
        self._current: FunctionFacts | None = None
        self._exposed: tuple[Object, ...] = ()
        self._loads_handles = False
        for function in module.definitions():
            is_concerned = function.traits & HAS_POINTER or function.execution_model or function in self._shared
            if is_concerned or not function.ops.isdisjoint(BARRIERS):
                self.functions.append(self._gather(function))
        self.propagate()
        if self._loads_handles:
            follow_stored_handles(self, self.functions)
        for facts in self.functions:
            for cast in facts.to_numbers:
                for object in facts.pointers[cast.operands[0]].objects:
                    object.exposed = True
        exposed = tuple([object for object in data.objects if object.exposed])
        keepers = [facts for facts in self.functions if keeps_buffer_address(facts)]
        for facts in self.functions:
            if facts.from_numbers:
                data.buffer.holds_foreign = keepers not in ([], [facts])
                self._follow_numbers(facts, exposed)

    # The graph

    def _gather(self, function: Function) -> FunctionFacts:
        facts = FunctionFacts(function)
        instructions = _concerned(function)
        if any(stores_pointer(instruction) for instruction in instructions):
            convert_stored_pointers(function)
            instructions = _concerned(function)
        for argument in function.arguments:
            if argument in self.parameters:
                facts.pointers[argument] = self.parameters[argument]
            elif is_opaque(argument.type):
                self._node(facts, argument)
        for instruction in instructions:
            try:
                if is_opaque(instruction.type):
                    self._define(facts, instruction)
                else:
                    self._use(facts, instruction)
            except Unsupported as error:
                error.locate(instruction, function)
                raise
        return facts

    def _node(self, facts: FunctionFacts, value: Value) -> Pointer:
        pointer = facts.pointers.get(value)
        if pointer is not None:
            return pointer
        pointer = facts.pointers[value] = Pointer()
        if isinstance(value, Instruction):
            return pointer
        if isinstance(value, Argument):
            object = self._argument_object(facts, value)
            if object is self.device:
                # The host may pass any address inside a buffer.
                pointer.granule = min(value.align or 1, MAX_ALIGNMENT)
        elif isinstance(value, Symbol):
            object, pointer.constant = self.data.place(value)
            pointer.granule = alignment_at(MAX_ALIGNMENT, pointer.constant)
        else:
            object = self.null
        facts.roots.append(pointer)
        self.add(pointer, (object,))
        return pointer

    def _argument_object(self, facts: FunctionFacts, argument: Argument) -> Object:
        if facts.function.execution_model != "Kernel":
            message = f"'{facts.function.name}' takes a pointer, and is not a kernel"
            raise Unsupported(message, "call it from a kernel, and let it be inlined", None, facts.function)
        if "byval" in argument.attributes:
            object = Object(BY_VALUE, argument, argument.pointee, FUNCTION)
            object.size = self.module.layout.size(argument.pointee)
        elif argument.type.space == LOCAL:
            object = Object(WORKGROUP, argument, space=LOCAL)
        elif self.target.buffer_addresses:
            return self.device
        else:
            object = Object(BUFFER, argument, space=argument.type.space)
            object.is_aliasable = "noalias" not in argument.attributes and not self.target.assume_restrict
        facts.objects.append(object)
        return object

    def _define(self, facts: FunctionFacts, instruction: Instruction) -> None:
        op, pointer = instruction.op, self._node(facts, instruction)
        sources = instruction.operands[:1]
        if op == "getelementptr":
            measure(self.module, instruction, pointer)
        elif op in ("phi", "select"):
            sources = instruction.operands if op == "phi" else instruction.operands[1:]
            pointer.varies = True
        elif op in POINTER_CASTS:
            # Only a cast from a generic pointer says anything of the object.
            pointer.space = instruction.type.space if sources[0].type.space == GENERIC else GENERIC
            pointer.is_start = is_handle(sources[0].type) and not is_handle(instruction.type)
        elif op == TEXEL_POINTER and is_handle(sources[0].type):
            pointer.is_start = True
        elif op == "load" and is_handle(instruction.type):
            pointer.space, pointer.granule = instruction.type.space, self.module.layout.size(instruction.type)
            self._loads_handles = True
            self._use(facts, instruction)
            return
        elif op == CHECKED_CAST:
            pointer.space = instruction.type.space
            self.add(pointer, (self.null,))
        elif op == "alloca":
            object = Object(OWN, instruction, instruction.source, FUNCTION)
            # With a specialisation constant for its length, its size is not known.
            object.size = self.module.layout.size(instruction.source) if instruction.source.spec_id < 0 else 0
            facts.objects.append(object)
            self.add(pointer, (object,))
            return
        elif op == "inttoptr":
            pointer.space, pointer.granule, pointer.varies = instruction.type.space, 1, True
            facts.from_numbers.append(instruction)
            return
        else:
            raise Unsupported(f"'{op}' gives a pointer, which a shader cannot hold", "use an index instead")
        for source in sources:
            if not is_opaque(source.type):
                raise Unsupported("the address of a built-in variable is taken", "copy it to a local variable")
            self._node(facts, source).users.append(pointer)

    def _use(self, facts: FunctionFacts, instruction: Instruction) -> None:
        found = instruction.op in BARRIERS
        for operand in instruction.operands:
            if is_opaque(operand.type):
                self._node(facts, operand)
                found = True
        if instruction.callee is not None and instruction.callee in self._shared:
            for parameter, operand in zip(instruction.callee.arguments, instruction.operands, strict=True):
                if parameter in self.parameters:
                    facts.pointers[operand].users.append(self.parameters[parameter])
        if found:
            facts.uses.append(instruction)
            if instruction.op == "ptrtoint":
                facts.to_numbers.append(instruction)

    # Numbers

    def _follow_numbers(self, facts: FunctionFacts, shared: tuple[Object, ...]) -> None:
        self._current = facts
        self._exposed = limit_candidates(shared + tuple([each for each in facts.objects if each.exposed]), self.to_join)
        numbers: dict[Value, Pointer] = {}
        for cast in facts.from_numbers:
            self._trace(facts, numbers, cast.operands[0]).users.append(facts.pointers[cast])
        self.propagate()
        self._admit_unknown(facts, list(numbers))
        copiers = [each for each in self.functions if each is facts or not each.function.execution_model]
        while not self._numbers_reach_device and (
            self._expose_unknown(facts) or any(map(mark_copies_from_host, copiers))
        ):
            for pointer in facts.pointers.values():
                if pointer.readers is not None:
                    self.enqueue(pointer)
            self._admit_unknown(facts, list(numbers))
        if self.target.buffer_addresses and not self._numbers_reach_device and not self.to_join:
            self._refuse_short_addresses(facts)

    def _admit_unknown(self, facts: FunctionFacts, numbers: list[Value]) -> None:
        """Any number may be null. One that need not come from a pointer at all may be any address."""
        outside = numbers_from_outside(facts, numbers)
        stores_only_pointers = not self._numbers_reach_device and not may_store_number_as_pointer(facts)
        for cast in facts.from_numbers:
            pointer, number = facts.pointers[cast], cast.operands[0]
            is_unknown = number in outside or not (pointer.objects or isinstance(number, Constant))
            if stores_only_pointers and number not in outside and was_stored(cast):
                # Only the module wrote it, so what is no object's address is null.
                self.add(pointer, (self.null,))
                continue
            if self._numbers_reach_device:
                if is_unknown or not pointer.objects:
                    self.add(pointer, (self.device,))
                is_unknown = not (pointer.objects or isinstance(number, Constant))
            self.add(pointer, (self.unknown if is_unknown else self.number,))
        self.propagate()

    def _refuse_short_addresses(self, facts: FunctionFacts) -> None:
        for cast in facts.from_numbers:
            if self.device.exposed or self.unknown in facts.pointers[cast].objects:
                message = "a pointer comes from memory or from an integer, and 32 bits cannot hold a device address"
                raise Unsupported(message, "compile for spir64", cast, facts.function)

    def _expose_unknown(self, facts: FunctionFacts) -> bool:
        """An address from outside may itself be stored and loaded again. Gives whether that is news."""
        if self.unknown in self._exposed:
            return False
        if any(self.unknown in facts.pointers[cast.operands[0]].objects for cast in facts.to_numbers):
            self._exposed += (self.unknown,)
        return self.unknown in self._exposed

    def _trace(self, facts: FunctionFacts, numbers: dict[Value, Pointer], start: Value) -> Pointer:
        """Add the nodes of `start` and of all that it is computed from."""
        pending = [] if start in numbers else [start]
        numbers.setdefault(start, Pointer())
        while pending:
            value = pending.pop()
            node = numbers[value]
            if not isinstance(value, Instruction) or value.op in ("icmp", "fcmp"):
                continue
            for operand in value.operands:
                if is_opaque(operand.type):
                    self._trace_pointer(facts, value, node, facts.pointers[operand])
                elif isinstance(operand, Instruction):
                    if operand not in numbers:
                        numbers[operand] = Pointer()
                        pending.append(operand)
                    self.connect(numbers[operand], node)
        return numbers[start]

    def _trace_pointer(self, facts: FunctionFacts, user: Instruction, node: Pointer, pointer: Pointer) -> None:
        if user.op == "ptrtoint":
            pointer.users.append(node)
        else:
            facts.pointers[user] = node
            if pointer.readers is None:
                pointer.readers = []
            pointer.readers.append(user)
        self.enqueue(pointer)

    def follow_readers(self, pointer: Pointer) -> None:
        assert self._current is not None
        for load in pointer.readers or []:
            self._read(pointer, load, self._current.pointers[load])

    def _read(self, pointer: Pointer, load: Instruction, node: Pointer) -> None:
        """Let in the objects whose addresses `load` may find."""
        for object in pointer.objects:
            if self._numbers_reach_device:
                self.add(node, (self.device, *self._exposed))
                continue
            if object.has_memory and not object.from_host:
                self.add(node, self._exposed)
            if load.detail == HOLDS_ADDRESS and object.holds_foreign:
                self.add(node, (self.unknown,))
