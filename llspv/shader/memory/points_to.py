"""Which objects each pointer may be in: an inclusion analysis that ignores the order of instructions.

Pointers in memory are numbers by now, and `stored_addresses.py` follows those.
"""

from __future__ import annotations

from collections import deque
from typing import Final

from ...diagnostics import Unsupported, undefined_call
from ...ir.constants import Constant
from ...ir.ops import POINTER_CASTS, POINTER_STEPS, PURE_OPS, TERMINATORS
from ...ir.types import FUNCTION, GENERIC, HAS_POINTER, LOCAL
from ...ir.values import Argument, Function, Instruction, Module, Symbol, Value, Variable, resolve
from ...legalize.access import alignment_at
from ...legalize.words.stored_pointers import convert_stored_pointers, is_handle, is_opaque, stores_pointer, was_stored
from ...target import Target
from .joined_objects import limit_candidates
from .objects import BUFFER, BY_VALUE, DEVICE, MAX_ALIGNMENT, NULL, NUMBER, OWN, UNKNOWN, WORKGROUP, Object
from .pointer_facts import BARRIERS, CHECKED_CAST, TEXEL_POINTER, FunctionFacts, Pointer, measure
from .program_data import ProgramData
from .stored_addresses import FOREIGN, INPUT, StoredAddresses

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


class PointsTo:
    def __init__(self, module: Module, target: Target, data: ProgramData, shared: list[Function]) -> None:
        self.module = module
        self.target = target
        self.data = data
        self.null, self.number, self.unknown = Object(NULL), Object(NUMBER), Object(UNKNOWN)
        self.device = Object(DEVICE)
        self.functions: list[FunctionFacts] = []
        # Of shared functions. Like a phi, each is whatever the calls pass.
        arguments = [argument for function in shared for argument in function.arguments if is_opaque(argument.type)]
        self.parameters = {argument: Pointer(argument.type.space) for argument in arguments}
        self._shared = set(shared)
        self._numbers_reach_device = target.buffer_addresses and module.layout.pointer_bits == 64
        # Allocas and constants that too many pointers mix. If there are any, the results are incomplete.
        self.to_join: set[Value] = set()
        self._queue: deque[Pointer] = deque()
        for function in module.definitions():
            is_concerned = function.traits & HAS_POINTER or function.execution_model or function in self._shared
            if is_concerned or not function.ops.isdisjoint(BARRIERS):
                self.functions.append(self._gather(function))

    def solve(self, stored: StoredAddresses | None) -> StoredAddresses | None:
        """`stored` is what an earlier analysis of the module gave, before objects were joined."""
        self._propagate()
        for facts in self.functions:
            if facts.from_numbers:
                own = [] if stored else [object for each in self.functions for object in each.objects]
                stored = stored or StoredAddresses(self.module, self.data, own, self._numbers_reach_device)
                self._admit_stored(facts, stored)
        self._propagate()
        for facts in self.functions:
            for cast in facts.to_numbers:
                for object in facts.pointers[cast.operands[0]].objects:
                    object.exposed = True
        return stored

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
        pointer.start = value
        if isinstance(value, Instruction):
            if value.op != "alloca":
                return pointer
            object = Object(OWN, value, value.source, FUNCTION)
            # With a specialisation constant for its length, its size is not known.
            object.size = self.module.layout.size(value.source) if value.source.spec_id < 0 else 0
            facts.objects.append(object)
        elif isinstance(value, Argument):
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
        self._add(pointer, (object,))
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
        elif op in POINTER_CASTS:
            # Only a cast from a generic pointer says anything of the object.
            pointer.space = instruction.type.space if sources[0].type.space == GENERIC else GENERIC
            pointer.is_start = is_handle(sources[0].type) and not is_handle(instruction.type)
        elif op == TEXEL_POINTER and is_handle(sources[0].type):
            pointer.is_start = True
        elif op == "load" and is_handle(instruction.type):
            pointer.space, pointer.granule = instruction.type.space, self.module.layout.size(instruction.type)
            facts.from_numbers.append(instruction)
            self._use(facts, instruction)
            return
        elif op == CHECKED_CAST:
            pointer.space = instruction.type.space
            self._add(pointer, (self.null,))
        elif op == "alloca":
            return
        elif op == "inttoptr":
            pointer.space, pointer.granule = instruction.type.space, 1
            facts.from_numbers.append(instruction)
            return
        elif op == "call" and instruction.callee is not None and not instruction.callee.blocks:
            raise undefined_call(instruction.callee.name, instruction.callee.variadic)
        else:
            raise Unsupported(f"'{op}' gives a pointer, which a shader cannot hold", "use an index instead")
        for source in sources:
            if not is_opaque(source.type):
                raise Unsupported("the address of a built-in variable is taken", "copy it to a local variable")
            self._node(facts, source).users.append(pointer)
        if op in POINTER_STEPS:
            pointer.start = facts.pointers[sources[0]].start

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

    # The solution

    def _add(self, pointer: Pointer, objects: tuple[Object, ...]) -> None:
        if pointer.space != GENERIC:
            objects = tuple([object for object in objects if object.fits(pointer.space)])
        if pointer.objects and objects is not pointer.objects:
            objects = tuple(dict.fromkeys(pointer.objects + objects))
        objects = limit_candidates(objects, self.to_join)
        if len(objects) > len(pointer.objects):
            pointer.objects = objects
            self._enqueue(pointer)

    def _enqueue(self, pointer: Pointer) -> None:
        if not pointer.queued:
            pointer.queued = True
            self._queue.append(pointer)

    def _propagate(self) -> None:
        """Pass what is known of each pointer on to its `users`, until nothing changes."""
        while self._queue:
            pointer = self._queue.popleft()
            pointer.queued = False
            for user in pointer.users:
                self._add(user, pointer.objects)
                if (pointer.granule < user.granule or pointer.wraps > user.wraps) and not user.is_start:
                    user.granule = min(user.granule, pointer.granule)
                    user.wraps |= pointer.wraps
                    self._enqueue(user)

    def _admit_stored(self, facts: FunctionFacts, stored: StoredAddresses) -> None:
        known: dict[int, tuple[Object, ...]] = {}
        for cast in facts.from_numbers:
            bits = stored.set_of(cast)
            if bits not in known:
                found = [each for pair in stored.variables_in(bits) for each in self._objects_now(facts, *pair)]
                known[bits] = tuple(dict.fromkeys(found))
            self._add(facts.pointers[cast], known[bits])
            if cast.op == "inttoptr":
                self._admit_unknown(facts, cast, bits)

    def _objects_now(self, facts: FunctionFacts, variable: Value, object: Object) -> tuple[Object, ...]:
        if isinstance(variable, Variable):
            return (self.data.place(variable)[0],)
        pointer = facts.pointers.get(resolve(variable))
        if pointer is None:
            # Another kernel left it in a global variable. Only a buffer outlives that kernel.
            return (self.unknown,) if object.kind == BUFFER else ()
        return pointer.objects

    def _admit_unknown(self, facts: FunctionFacts, cast: Instruction, bits: int) -> None:
        """Any number may be null. One that need not come from a pointer at all may be any address."""
        pointer, is_constant = facts.pointers[cast], isinstance(cast.operands[0], Constant)
        # If only the module wrote it, what is no object's address is null.
        may_be_null = was_stored(cast) and not self._numbers_reach_device
        if self._numbers_reach_device and (bits & FOREIGN or not pointer.objects):
            self._add(pointer, (self.device,))
            bits = 0
        if bits & FOREIGN or not (pointer.objects or is_constant or (may_be_null and not bits & INPUT)):
            if self.target.buffer_addresses and not self._numbers_reach_device:
                message = "a pointer comes from memory or from an integer, and 32 bits cannot hold a device address"
                raise Unsupported(message, "compile for spir64", cast, facts.function)
            self._add(pointer, (self.unknown,))
        else:
            self._add(pointer, (self.null if may_be_null else self.number,))
