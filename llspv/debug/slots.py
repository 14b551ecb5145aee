"""Follows the variables that live in a *slot*: an `alloca`, or the memory that an argument points to.

A debugger reads a slot that stays in memory for itself. But most are promoted, so each store and load is also noted
here, beforehand, as the variable's value from there on.
"""

from __future__ import annotations

from typing import Final

from ..ir.constants import Scalar
from ..ir.offsets import constant_offset
from ..ir.ops import POINTER_STEPS, PURE_OPS
from ..ir.values import Function, Instruction, Value
from ..transform.split import LIFETIMES
from .places import Piece, State
from .states import Assignments

_TRANSFERS: Final = ("llvm.memcpy", "llvm.memmove", "llvm.memset")


class _Slot:
    def __init__(self, root: Value) -> None:
        # The pieces that start at its first byte.
        self.residents: list[Piece] = []
        # Whether it may be written through a pointer that is not known to be its own.
        self.escapes = not isinstance(root, Instruction)


class _Address:
    def __init__(self, slot: _Slot, root: Value, offset: int) -> None:
        self.slot = slot
        self.root = root
        self.offset = offset


class Slots:
    def __init__(self, function: Function, assignments: Assignments) -> None:
        self.function = function
        self.layout = function.module.layout
        self.assignments = assignments
        self.addresses: dict[Value, _Address] = {}
        # The pieces of escaping slots that have a value. It holds until anything might write, or the block ends.
        self.fleeting: dict[Piece, None] = {}
        for argument in function.arguments:
            if argument.type.is_pointer:
                self.addresses[argument] = _Address(_Slot(argument), argument, 0)
        phis: list[Instruction] = []
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.op == "alloca":
                    self.addresses[instruction] = _Address(_Slot(instruction), instruction, 0)
                elif instruction.op == "phi":
                    phis.append(instruction)
                else:
                    self._survey(instruction)
        for phi in phis:
            self._survey(phi)

    def _survey(self, user: Instruction) -> None:
        op = user.op
        for position, operand in enumerate(user.operands):
            address = self.addresses.get(operand)
            if address is None or op == "load" or (op == "store" and position == 1) or op in LIFETIMES:
                continue
            step = constant_offset(self.layout, user) if op in POINTER_STEPS and user.type.is_pointer else None
            if step is not None:
                self.addresses[user] = _Address(address.slot, address.root, address.offset + step)
            elif not (op.startswith(_TRANSFERS) and isinstance(user.operands[2], Scalar)):
                address.slot.escapes = True

    def root(self, pointer: Value) -> Value | None:
        """The slot whose start this points to."""
        address = self.addresses.get(pointer)
        return None if address is None or address.offset else address.root

    def settle(self, root: Value, piece: Piece) -> None:
        self.addresses[root].slot.residents.append(piece)

    def note_accesses(self) -> None:
        for block in self.function.blocks:
            instructions = block.instructions
            for index in range(len(instructions) - 1):
                self._note(instructions[index], instructions[index + 1])
            self._forget(instructions[-1])

    def _note(self, instruction: Instruction, following: Instruction) -> None:
        op, operands = instruction.op, instruction.operands
        if op == "load":
            self._access(operands[0], self.layout.store_size(instruction.type), instruction, following, False)
        elif op not in PURE_OPS and op not in LIFETIMES:
            pointer = operands[1] if op == "store" else operands[0] if op.startswith(_TRANSFERS) else None
            address = None if pointer is None else self.addresses.get(pointer)
            length = operands[2] if op.startswith(_TRANSFERS) else None
            # What an argument points to may be another argument's too.
            if address is None or not isinstance(address.root, Instruction) or length is not None:
                self._forget(instruction)
            if pointer is not None and length is None:
                self._access(pointer, self.layout.store_size(operands[0].type), operands[0], following, True)
            elif pointer is not None and isinstance(length, Scalar):
                self._access(pointer, length.bits, None, following, True)

    def _access(self, pointer: Value, length: int, value: Value | None, following: Instruction, writes: bool) -> None:
        address = self.addresses.get(pointer)
        if address is None:
            return
        for resident in address.slot.residents:
            first, end = max(8 * address.offset, 0), min(8 * (address.offset + length), resident.size)
            fits = end - first == 8 * length and value is not None and value.type.kind not in ("struct", "array")
            if first >= end or not (writes or fits):
                continue
            piece = self.assignments.piece(resident.local, resident.offset + first, end - first)
            if address.slot.escapes and not writes and piece in self.fleeting:
                continue
            state = State(piece, value if fits else None)
            self.assignments.add(following, state)
            if address.slot.escapes:
                self.fleeting[piece] = None
            elif not writes:
                self.assignments.sightings.add(state)

    def _forget(self, following: Instruction) -> None:
        for piece in self.fleeting:
            self.assignments.add(following, State(piece))
        self.fleeting.clear()
