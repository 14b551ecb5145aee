"""Where each generic pointer of a function may point, and what its uses ask of it.

A pointer's *origins* are a set of bits: the spaces that it may point into, and the parameters that it may come from.
"""

from __future__ import annotations

from typing import Final

from ...ir.calls import callee_of
from ...ir.constants import Null, Undef
from ...ir.types import (
    CONSTANT,
    FUNCTION,
    GENERIC,
    GLOBAL,
    LOCAL,
    pointer,
)
from ...ir.values import Function, Instruction, Value

# Bit n stands for address space n. That of CONSTANT is for the constants that might move there.
MOVABLE: Final = 1 << CONSTANT
UNKNOWN: Final = 1 << GENERIC
FROM_MEMORY: Final = 1 << 5
_FIRST_PARAMETER: Final = 6

# Their result points where their pointer operands do.
CARRIERS: Final = frozenset({
    "getelementptr", "phi", "select", "freeze", "bitcast", "llvm.ptrmask", "llvm.launder.invariant.group",
    "llvm.strip.invariant.group",
})  # fmt: skip
# They put a pointer into memory, an aggregate or an integer, or take one out.
_CONTAINERS: Final = frozenset({
    "load", "store", "atomicload", "atomicstore", "atomicrmw", "cmpxchg", "ptrtoint", "inttoptr", "construct",
    "extractvalue", "insertvalue", "extractelement", "insertelement",
})  # fmt: skip
QUERIES: Final = frozenset({"addrspacecast", "OpGenericCastToPtrExplicit", "OpGenericPtrMemSemantics"})
_READERS: Final = (
    "load", "atomicload", "ocl.printf", "ocl.vload", "llvm.lifetime.", "llvm.invariant.", "llvm.prefetch",
    "llvm.objectsize",
)  # fmt: skip

FLAT: Final = pointer(GENERIC)

# The spaces of a function's generic parameters, as origins.
Key = tuple[int, ...]


def takes_any_space(op: str, position: int) -> bool:
    if op in ("store", "atomicstore"):
        return position == 1
    if op.startswith(("atomic", "cmpxchg", "OpAtomic")):
        return position == 0
    return op.startswith(_READERS) or op.startswith(("ocl.", "llvm.mem"))


def _only_reads(op: str, position: int) -> bool:
    return op.startswith(_READERS) or (position == 1 and op.startswith(("llvm.memcpy", "llvm.memmove")))


def substitute(origins: int, arguments: Key) -> int:
    """`origins` with these for the function's generic parameters."""
    result = origins & ((1 << _FIRST_PARAMETER) - 1)
    if origins >> _FIRST_PARAMETER:
        for index, argument in enumerate(arguments):
            if origins >> (_FIRST_PARAMETER + index) & 1:
                result |= argument
    return result


class Flow:
    """The origins of one function's generic pointers. `flows` has the callees whose signatures may change."""

    def __init__(self, function: Function, is_fixed: bool, flows: dict[Function, Flow], movable: set[Value]) -> None:
        self.function = function
        self.is_fixed = is_fixed
        self.flows = flows
        self.movable = movable
        self.parameters = [argument for argument in function.arguments if argument.type is FLAT]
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
        self._propagate([each for each in instructions if each.type is FLAT])
        for instruction in instructions:
            self._note_uses(instruction)
        self.combinations.update([*self.origins.values(), self.result])

    def of(self, value: Value) -> int:
        return self.origins.get(value, 0 if isinstance(value, (Null, Undef)) else UNKNOWN)

    def arguments_of(self, call: Instruction) -> Key:
        return tuple([self.of(operand) for operand in call.operands if operand.type is FLAT])

    def callee(self, call: Instruction) -> Flow | None:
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
                return MOVABLE
            return 1 << space if space in (FUNCTION, GLOBAL, LOCAL) else UNKNOWN
        if op in _CONTAINERS or (op == "getelementptr" and isinstance(operands[0], Null)):
            return FROM_MEMORY
        arguments = self.arguments_of(instruction)
        if op in CARRIERS and arguments:
            return substitute(((1 << len(arguments)) - 1) << _FIRST_PARAMETER, arguments)
        callee = self.callee(instruction)
        return UNKNOWN if callee is None else substitute(callee.result, arguments)

    def _note_uses(self, instruction: Instruction) -> None:
        op, operands = instruction.op, instruction.operands
        if self.callee(instruction) is not None:
            self.calls.append(instruction)
            return
        if op in CARRIERS and instruction.type is FLAT:
            return
        for position, operand in enumerate(operands):
            if operand.type is not FLAT:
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
                if op not in QUERIES and not takes_any_space(op, position):
                    self.contained |= origins
                    self.needs_generic |= op not in _CONTAINERS
