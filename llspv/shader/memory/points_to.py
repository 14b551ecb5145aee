"""Which objects each pointer may be in: an inclusion analysis that ignores the order of instructions.

Pointers in memory are numbers by now. A number is followed back to the `ptrtoint`s that it comes from; one that came
through the module's own memory may be the address of any exposed object.
"""

from __future__ import annotations

from collections import deque
from typing import Final

from ...diagnostics import Unsupported
from ...ir.constants import Constant
from ...ir.types import FUNCTION, GENERIC, HAS_POINTER, LOCAL
from ...ir.values import Argument, Function, Instruction, Module, Symbol, Value
from ...legalize.access import alignment_at
from ...target import Target
from .crowds import thin_out
from .foreign import keeps_buffer_address, mark_copies_from_host, numbers_from_outside
from .objects import BUFFER, BY_VALUE, DEVICE, MAX_ALIGNMENT, NULL, NUMBER, OWN, UNKNOWN, WORKGROUP, Object
from .program_data import ProgramData
from .stored_pointers import HOLDS_ADDRESS, convert_stored_pointers, is_opaque, stores_pointer
from .survey import BARRIERS, CASTS, CHECKED_CAST, Pointer, Survey, measure

# These have a pointer operand only if their result holds one.
_PLAIN: Final = frozenset({
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub",
    "fmul", "fdiv", "fneg", "fcmp", "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp",
    "bitcast", "select", "phi", "freeze", "extractelement", "insertelement", "shufflevector", "extractvalue",
    "insertvalue", "construct", "br", "switch", "ret", "builtin",
})  # fmt: skip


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


class PointsTo:
    def __init__(self, module: Module, target: Target, data: ProgramData, shared: list[Function]) -> None:
        self.module = module
        self.target = target
        self.data = data
        self.null, self.number, self.unknown = Object(NULL), Object(NUMBER), Object(UNKNOWN)
        self.device = Object(DEVICE)
        self.surveys: list[Survey] = []
        # Of shared functions. Like a phi, each is whatever the calls pass.
        self.parameters = {
            argument: _parameter(argument) for each in shared for argument in each.arguments if is_opaque(argument.type)
        }
        self._shared = set(shared)
        # Allocas and constants that too many pointers mix. If there are any, the results are incomplete.
        self.crowded: set[Value] = set()
        self._numbers_reach_device = target.buffer_addresses and module.layout.pointer_bits == 64
        self._queue: deque[Pointer] = deque()
        # While one function's numbers are followed: the function, and the objects whose addresses it may have.
        self._current: Survey | None = None
        self._exposed: tuple[Object, ...] = ()
        for function in module.definitions():
            is_concerned = function.traits & HAS_POINTER or function.execution_model or function in self._shared
            if is_concerned or not function.ops.isdisjoint(BARRIERS):
                self.surveys.append(self._survey(function))
        self._propagate()
        for survey in self.surveys:
            for cast in survey.to_numbers:
                for object in survey.pointers[cast.operands[0]].objects:
                    object.exposed = True
        exposed = tuple([object for object in data.objects if object.exposed])
        keepers = [survey for survey in self.surveys if keeps_buffer_address(survey)]
        for survey in self.surveys:
            if survey.from_numbers:
                data.buffer.holds_foreign = keepers not in ([], [survey])
                self._follow_numbers(survey, exposed)

    # The graph

    def _survey(self, function: Function) -> Survey:
        survey = Survey(function)
        instructions = _concerned(function)
        if any(stores_pointer(instruction) for instruction in instructions):
            convert_stored_pointers(function)
            instructions = _concerned(function)
        for argument in function.arguments:
            if argument in self.parameters:
                survey.pointers[argument] = self.parameters[argument]
            elif is_opaque(argument.type):
                self._node(survey, argument)
        for instruction in instructions:
            try:
                if is_opaque(instruction.type):
                    self._define(survey, instruction)
                else:
                    self._use(survey, instruction)
            except Unsupported as error:
                error.locate(instruction, function)
                raise
        return survey

    def _node(self, survey: Survey, value: Value) -> Pointer:
        pointer = survey.pointers.get(value)
        if pointer is not None:
            return pointer
        pointer = survey.pointers[value] = Pointer()
        if isinstance(value, Instruction):
            return pointer
        if isinstance(value, Argument):
            object = self._argument_object(survey, value)
            if object is self.device:
                # The host may pass any address inside a buffer.
                pointer.granule = min(value.align or 1, MAX_ALIGNMENT)
        elif isinstance(value, Symbol):
            object, pointer.constant = self.data.place(value)
            pointer.granule = alignment_at(MAX_ALIGNMENT, pointer.constant)
        else:
            object = self.null
        survey.roots.append(pointer)
        self._add(pointer, (object,))
        return pointer

    def _argument_object(self, survey: Survey, argument: Argument) -> Object:
        if survey.function.execution_model != "Kernel":
            message = f"'{survey.function.name}' takes a pointer, and is not a kernel"
            raise Unsupported(message, "call it from a kernel, and let it be inlined", None, survey.function)
        if "byval" in argument.attributes:
            object = Object(BY_VALUE, argument, argument.pointee, FUNCTION)
            object.size = self.module.layout.size(argument.pointee)
        elif argument.type.space == LOCAL:
            object = Object(WORKGROUP, argument, space=LOCAL)
        elif self.target.buffer_addresses:
            return self.device
        else:
            object = Object(BUFFER, argument, space=argument.type.space)
        survey.objects.append(object)
        return object

    def _define(self, survey: Survey, instruction: Instruction) -> None:
        op, pointer = instruction.op, self._node(survey, instruction)
        sources = instruction.operands[:1]
        if op == "getelementptr":
            measure(self.module, instruction, pointer)
        elif op in ("phi", "select"):
            sources = instruction.operands if op == "phi" else instruction.operands[1:]
            pointer.varies = True
        elif op in CASTS:
            # Only a cast from a generic pointer says anything of the object.
            pointer.space = instruction.type.space if sources[0].type.space == GENERIC else GENERIC
        elif op == CHECKED_CAST:
            pointer.space = instruction.type.space
            self._add(pointer, (self.null,))
        elif op == "alloca":
            object = Object(OWN, instruction, instruction.source, FUNCTION)
            object.size = self.module.layout.size(instruction.source)
            survey.objects.append(object)
            self._add(pointer, (object,))
            return
        elif op == "inttoptr":
            pointer.space, pointer.granule, pointer.varies = instruction.type.space, 1, True
            survey.from_numbers.append(instruction)
            return
        else:
            raise Unsupported(f"'{op}' gives a pointer, which a shader cannot hold", "use an index instead")
        for source in sources:
            if not is_opaque(source.type):
                raise Unsupported("the address of an interface variable is taken", "copy it to a local variable")
            self._node(survey, source).users.append(pointer)

    def _use(self, survey: Survey, instruction: Instruction) -> None:
        found = instruction.op in BARRIERS
        for operand in instruction.operands:
            if is_opaque(operand.type):
                self._node(survey, operand)
                found = True
        if instruction.callee is not None and instruction.callee in self._shared:
            for parameter, operand in zip(instruction.callee.arguments, instruction.operands, strict=True):
                if parameter in self.parameters:
                    survey.pointers[operand].users.append(self.parameters[parameter])
        if found:
            survey.uses.append(instruction)
            if instruction.op == "ptrtoint":
                survey.to_numbers.append(instruction)

    # Solving it

    def _add(self, pointer: Pointer, objects: tuple[Object, ...]) -> None:
        if pointer.space != GENERIC:
            objects = tuple([object for object in objects if object.fits(pointer.space)])
        if pointer.objects and objects is not pointer.objects:
            known = set(pointer.objects)
            objects = pointer.objects + tuple([object for object in objects if object not in known])
        objects = thin_out(objects, self.crowded)
        if len(objects) > len(pointer.objects):
            pointer.objects = objects
            self._enqueue(pointer)

    def _enqueue(self, pointer: Pointer) -> None:
        if not pointer.queued:
            pointer.queued = True
            self._queue.append(pointer)

    def _propagate(self) -> None:
        while self._queue:
            pointer = self._queue.popleft()
            pointer.queued = False
            for user in pointer.users:
                self._add(user, pointer.objects)
                if pointer.granule < user.granule or pointer.varies > user.varies or pointer.wraps > user.wraps:
                    user.granule = min(user.granule, pointer.granule)
                    user.varies |= pointer.varies
                    user.wraps |= pointer.wraps
                    self._enqueue(user)
            if pointer.readers is not None:
                for load in pointer.readers:
                    self._read(pointer, load)

    # Numbers

    def _follow_numbers(self, survey: Survey, shared: tuple[Object, ...]) -> None:
        self._current = survey
        self._exposed = thin_out(shared + tuple([each for each in survey.objects if each.exposed]), self.crowded)
        numbers: dict[Value, Pointer] = {}
        for cast in survey.from_numbers:
            self._trace(survey, numbers, cast.operands[0]).users.append(survey.pointers[cast])
        self._propagate()
        self._admit_unknown(survey, list(numbers))
        while not self._numbers_reach_device and (self._expose_unknown(survey) or mark_copies_from_host(survey)):
            for pointer in survey.pointers.values():
                if pointer.readers is not None:
                    self._enqueue(pointer)
            self._admit_unknown(survey, list(numbers))
        if self.target.buffer_addresses and not self._numbers_reach_device and not self.crowded:
            self._refuse_short_addresses(survey)

    def _admit_unknown(self, survey: Survey, numbers: list[Value]) -> None:
        """Any number may be null. One that need not come from a pointer at all may be any address."""
        outside = numbers_from_outside(survey, numbers)
        for cast in survey.from_numbers:
            pointer, number = survey.pointers[cast], cast.operands[0]
            is_unknown = number in outside or not (pointer.objects or isinstance(number, Constant))
            if self._numbers_reach_device:
                if is_unknown or not pointer.objects:
                    self._add(pointer, (self.device,))
                is_unknown = not (pointer.objects or isinstance(number, Constant))
            self._add(pointer, (self.unknown if is_unknown else self.number,))
        self._propagate()

    def _refuse_short_addresses(self, survey: Survey) -> None:
        for cast in survey.from_numbers:
            if self.device.exposed or self.unknown in survey.pointers[cast].objects:
                message = "a pointer comes from memory or from an integer, and 32 bits cannot hold a device address"
                raise Unsupported(message, "compile for spir64", cast, survey.function)

    def _expose_unknown(self, survey: Survey) -> bool:
        """An address from outside may itself be stored and loaded again. Gives whether that is news."""
        if self.unknown in self._exposed:
            return False
        if any(self.unknown in survey.pointers[cast.operands[0]].objects for cast in survey.to_numbers):
            self._exposed += (self.unknown,)
        return self.unknown in self._exposed

    def _trace(self, survey: Survey, numbers: dict[Value, Pointer], start: Value) -> Pointer:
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
                    self._trace_pointer(survey, value, node, survey.pointers[operand])
                elif isinstance(operand, Instruction):
                    if operand not in numbers:
                        numbers[operand] = Pointer()
                        pending.append(operand)
                    numbers[operand].users.append(node)
                    self._enqueue(numbers[operand])
        return numbers[start]

    def _trace_pointer(self, survey: Survey, user: Instruction, node: Pointer, pointer: Pointer) -> None:
        if user.op == "ptrtoint":
            pointer.users.append(node)
        else:
            survey.pointers[user] = node
            if pointer.readers is None:
                pointer.readers = []
            pointer.readers.append(user)
        self._enqueue(pointer)

    def _read(self, pointer: Pointer, load: Instruction) -> None:
        """Let in the objects whose addresses `load` may find."""
        assert self._current is not None
        node = self._current.pointers[load]
        for object in pointer.objects:
            if self._numbers_reach_device:
                self._add(node, (self.device, *self._exposed))
                continue
            if object.has_memory and not object.from_host:
                self._add(node, self._exposed)
            if load.detail == HOLDS_ADDRESS and object.holds_foreign:
                self._add(node, (self.unknown,))
