"""Follows addresses through numbers and memory, to say which variables an `inttoptr` or a loaded handle may be in.

A variable holds only what is stored in it. This runs before any are joined, so it tells each from all the others.
"""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Final

from ...ir.constants import Constant, known_bits
from ...ir.datalayout import DataLayout
from ...ir.offsets import constant_offset
from ...ir.ops import POINTER_STEPS
from ...ir.types import HAS_POINTER, I64, VOID, Type
from ...ir.values import Instruction, Module, Value, Variable
from ...legalize.words.stored_pointers import HOLDS_ADDRESS, is_opaque
from .flow import Flow, members
from .objects import RESOURCE, Object
from .pointer_facts import COMPARISONS, COPIES
from .program_data import ProgramData

# The lowest bits of a value's set; each variable has one after them. The value may be an address from outside;
FOREIGN: Final = 1
# it may depend on what the host passed;
INPUT: Final = 2
# it may owe nothing to a pointer. Added to an address such a number is an offset; chosen instead of one, it is not.
_PLAIN: Final = 4
_FLAG_COUNT: Final = 3


class StoredAddresses:
    def __init__(self, module: Module, data: ProgramData, own: list[Object], reach_device: bool) -> None:
        """`own` has the objects of all arguments and allocas. With `reach_device`, any load may give an address."""
        self._layout = module.layout
        self._any_load = FOREIGN if reach_device else 0
        instructions = [each for owner in module.definitions() for at in owner.blocks for each in at.instructions]
        self._flow = flow = Flow(instructions)
        variables: dict[Value, Object] = {variable: object for variable, (object, _) in data.places.items()}
        variables.update({object.source: object for object in own if object.source is not None})
        self._variables = list(variables.items())
        # The variables whose addresses become numbers, and the addresses in each variable, by the number of its bit.
        self._exposed = FOREIGN | INPUT
        self._contents = [0] * (_FLAG_COUNT + len(variables))
        # The variables that hold any address; that hold the host's bytes as they came; and that hold an INPUT.
        self._holding = 0
        self._raw = self._with_input = FOREIGN
        for number, (variable, object) in enumerate(self._variables, _FLAG_COUNT):
            flow.sets[variable] = 1 << number
            self._raw |= object.from_host << number
            # A handle is "loaded" from an array of descriptors too.
            self._hold(1 << number, (object.kind == RESOURCE) << number)
        for holder, target in data.links:
            self._exposed |= flow.sets.get(target, 0)
            self._hold(flow.sets[holder], flow.sets.get(target, 0))
        for argument in [argument for entry in module.entry_points() for argument in entry.arguments]:
            flow.sets.setdefault(argument, FOREIGN if argument.type.is_pointer else INPUT | _PLAIN)
        readers = [each for each in instructions if each.op in COPIES or each.op.startswith(("load", "OpAtomic"))]
        while True:
            before = (self._raw, self._with_input, self._contents.copy())
            self._loaded: dict[int, int] = {}
            flow.solve(self._result)
            if before == (self._raw, self._with_input, self._contents):
                break
            flow.revisit(readers)

    def set_of(self, value: Instruction) -> int:
        """Of an `inttoptr`, or of the load of a handle."""
        return self._flow.sets.get(value, 0) & (self._exposed if value.op == "inttoptr" else -1)

    def variables_in(self, bits: int) -> list[tuple[Value, Object]]:
        """Each with the object that it had at first."""
        return [self._variables[number] for number in members(bits >> _FLAG_COUNT)]

    def _result(self, instruction: Instruction, sets: list[int]) -> int:
        op, operands = instruction.op, instruction.operands
        if op == "store":
            value = operands[0]
            # LLVM makes a short copy a load and a store.
            is_copy = isinstance(value, Instruction) and value.op == "load" and value.type is I64
            self._write(operands[1], sets[0], self._layout.store_size(value.type), is_copy)
        elif op in COPIES:
            self._write(operands[0], self._read(sets[1]), known_bits(operands[2]), True)
        elif op == "load":
            found = self._read(sets[0])
            return found | FOREIGN if found & _PLAIN and instruction.detail == HOLDS_ADDRESS else found
        elif op.startswith("OpAtomic"):
            self._write(operands[0], reduce(or_, sets[1:]), None, False)
            return self._read(sets[0])
        elif op == "inttoptr":
            return sets[0] | FOREIGN if sets[0] & _PLAIN else sets[0]
        elif op == "ptrtoint":
            self._exposed |= sets[0]
            return sets[0]
        elif op in POINTER_STEPS or (operands and is_opaque(instruction.type) and op not in ("phi", "select")):
            return sets[0]
        elif op != "alloca":
            return self._computed(instruction, sets)
        return 0

    def _computed(self, instruction: Instruction, sets: list[int]) -> int:
        op, operands = instruction.op, instruction.operands
        if op in COMPARISONS or op == "fcmp":
            return _PLAIN
        if op in ("phi", "select"):
            return reduce(or_, sets[op == "select" :])
        if instruction.callee is not None:
            for parameter, bits in zip(instruction.callee.arguments, sets, strict=False):
                self._flow.add(parameter, bits)
        is_plain = all(bits & _PLAIN or isinstance(each, Constant) for each, bits in zip(operands, sets, strict=True))
        return reduce(or_, sets, 0) & ~_PLAIN | (_PLAIN if is_plain else 0)

    def _read(self, variables: int) -> int:
        if variables not in self._loaded:
            held = [self._contents[number] for number in members(variables & self._holding)]
            flags = INPUT | _PLAIN if variables & self._raw else INPUT if variables & self._with_input else 0
            self._loaded[variables] = reduce(or_, held, flags | self._any_load)
        return self._loaded[variables]

    def _hold(self, variables: int, addresses: int) -> None:
        for number in members(variables if addresses else 0):
            self._contents[number] |= addresses
            self._holding |= 1 << number

    def _write(self, address: Value, bits: int, size: int | None, is_copy: bool) -> None:
        variables = self._flow.sets.get(address, 0) & ~(INPUT | _PLAIN)
        self._hold(variables, bits & ~(INPUT | _PLAIN))
        if bits & INPUT and not _spares_pointers(self._layout, address, size):
            self._with_input |= variables
            self._raw |= variables if is_copy and bits & _PLAIN else 0


def _spares_pointers(layout: DataLayout, address: Value, size: int | None) -> bool:
    """Whether the variable's type says where its pointers are, and these bytes are elsewhere."""
    start = 0
    while isinstance(address, Instruction) and address.op in POINTER_STEPS:
        step = constant_offset(layout, address)
        if step is None:
            return False
        address, start = address.operands[0], start + step
    type = address.content if isinstance(address, Variable) else VOID
    if isinstance(address, Instruction) and address.op == "alloca":
        type = address.source
    return size is not None and type.traits & HAS_POINTER != 0 and not _has_pointer(layout, type, start, start + size)


def _has_pointer(layout: DataLayout, type: Type, start: int, end: int) -> bool:
    if not type.traits & HAS_POINTER or end <= 0 or start >= layout.size(type):
        return False
    fields = [(field, layout.offset(type, index)) for index, field in enumerate(type.fields)]
    return not fields or any(_has_pointer(layout, field, start - offset, end - offset) for field, offset in fields)
