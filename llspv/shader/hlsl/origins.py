"""Which roots each handle and pointer may come from, as a set of bits. The analysis ignores the order of execution."""

from __future__ import annotations

from typing import Final

from ...ir.types import FUNCTION, HAS_HANDLE, PRIVATE, Type
from ...ir.values import Instruction, Module, Value, Variable
from .places import Root

COPIES: Final = ("bitcast", "addrspacecast", "freeze", "OpCopyObject")
POINTER_TO: Final = ("llvm.spv.resource.getpointer", "llvm.spv.resource.getbasepointer")
_DERIVED: Final = frozenset(COPIES + POINTER_TO) | {"getelementptr", "phi", "select"}


def _holder(address: Value) -> Value | None:
    """The variable or alloca that `address` points into, if that is plain."""
    while isinstance(address, Instruction) and (address.op == "getelementptr" or address.op in COPIES):
        address = address.operands[0]
    is_object = isinstance(address, Variable) or (isinstance(address, Instruction) and address.op == "alloca")
    return address if is_object else None


class Origins:
    def __init__(self, module: Module, seeds: dict[Value, Root]) -> None:
        self._roots = {value: 1 << root.number for value, root in seeds.items()}
        self._by_type: dict[Type, int] = {}
        for root in seeds.values():
            self._by_type[root.type] = self._by_type.get(root.type, 0) | 1 << root.number
        # The handles that each object may hold; under None, those that any object may.
        self._held: dict[Value | None, int] = {}
        self.handle_loads: list[Instruction] = []
        flows = self._collect(module)
        while sum([self._propagate(instruction) for instruction in flows]):
            pass

    def of(self, value: Value) -> int:
        return self._roots.get(value, 0)

    def _collect(self, module: Module) -> list[Instruction]:
        flows: list[Instruction] = []
        for function in module.definitions():
            for block in function.blocks:
                for instruction in block.instructions:
                    op, type = instruction.op, instruction.type
                    if op in ("llvm.memcpy", "llvm.memmove"):
                        self._note_copy(instruction)
                    elif op == "load" and type.kind == "handle":
                        self.handle_loads.append(instruction)
                        flows.append(instruction)
                    elif (op == "store" and instruction.operands[0].type.kind == "handle") or (
                        op in _DERIVED and type.kind in ("pointer", "handle")
                    ):
                        flows.append(instruction)
        return flows

    def _note_copy(self, copy: Instruction) -> None:
        source = _holder(copy.operands[1])
        if isinstance(source, Variable):
            may_copy_handles = source.content.traits & HAS_HANDLE
        else:
            may_copy_handles = source.source.traits & HAS_HANDLE if isinstance(source, Instruction) else HAS_HANDLE
        if may_copy_handles and copy.operands[1].type.space in (FUNCTION, PRIVATE):
            self._held[_holder(copy.operands[0])] = -1

    def _propagate(self, instruction: Instruction) -> bool:
        """Whether anything grew."""
        operands = instruction.operands
        if instruction.op == "store":
            holder = _holder(operands[1])
            old = self._held.get(holder, 0)
            self._held[holder] = old | self.of(operands[0])
            return self._held[holder] != old
        roots = old = self.of(instruction)
        for operand in operands:
            roots |= self.of(operand)
        if instruction.op == "load" and not self.of(operands[0]):
            holder = _holder(operands[0])
            held = -1 if holder is None else self._held.get(holder, 0) | self._held.get(None, 0)
            roots |= held & self._by_type.get(instruction.type, 0)
        self._roots[instruction] = roots
        return roots != old
