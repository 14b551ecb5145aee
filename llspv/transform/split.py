"""Splits a local variable that is only accessed at constant offsets into one variable for each *cell*.

A cell is a run of bytes that one scalar or vector access covers, with the narrower accesses inside it. Copies, fills
and accesses to whole aggregates become scalar accesses first, so a variable that has any is split a round later.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from ..ir.builder import DROP, Builder, Rule, rewrite
from ..ir.constants import Scalar, Undef, from_bits, i32, zero
from ..ir.dead_code import fold_extractvalue, known_member, remove_dead_code
from ..ir.offsets import constant_offset
from ..ir.ops import POINTER_STEPS
from ..ir.types import I8, Type, integer, lanes
from ..ir.values import VOLATILE, Function, Instruction, Value

LIFETIMES: Final = frozenset({"llvm.lifetime.start", "llvm.lifetime.end"})
_FILLS: Final = frozenset({"llvm.memset", "llvm.memset.inline"})
_TRANSFERS: Final = _FILLS | {"llvm.memcpy", "llvm.memcpy.inline", "llvm.memmove"}
# A transfer of more scalars is better left to the driver.
_MOST_PIECES: Final = 64

# An offset, and the scalar or vector there.
Piece = tuple[int, Type]


class _Slot:
    """One alloca."""

    def __init__(self, alloca: Instruction, size: int) -> None:
        self.alloca = alloca
        self.size = size
        # Whether it must stay as it is: its address is used other than to access known bytes.
        self.stays = bool(alloca.decorations)
        # At each offset, the types that are loaded and stored there.
        self.accesses: dict[int, list[Type]] = {}
        # Each transfer or access to an aggregate, with its offset and length.
        self.transfers: list[tuple[Instruction, int, int]] = []
        # Each cell's offset, and its new alloca.
        self.starts: list[int] = []
        self.cells: list[Instruction] = []


class _Address:
    def __init__(self, slot: _Slot, offset: int) -> None:
        self.slot = slot
        self.offset = offset


def split_variables(function: Function) -> bool:
    """Gives whether anything changed."""
    splitter = _Splitter(function)
    splitter.survey()
    if not splitter.plan():
        return False
    rewrite(function, splitter.rules())
    remove_dead_code(function)
    return True


def _is_aggregate(type: Type) -> bool:
    return type.kind == "struct" or type.kind == "array"


def _is_number(type: Type) -> bool:
    """Whether its bits are all its bytes, so that it can stand for any bytes."""
    return (type.scalar.is_int or type.scalar.is_float) and type.bits in (8, 16, 32, 64)


def _leaf_count(type: Type) -> int:
    if type.kind == "struct":
        return sum([_leaf_count(field) for field in type.fields])
    return max(type.count, 1) * _leaf_count(type.element) if type.kind == "array" else 1


def _alignment(align: int, offset: int) -> int:
    return min(align or 1, offset & -offset) if offset else align or 1


class _Splitter:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.layout = function.module.layout
        self.slots: list[_Slot] = []
        self.addresses: dict[Value, _Address] = {}
        # What each transfer is to be made of, from its own start.
        self.pieces: dict[Instruction, list[Piece]] = {}

    # Which bytes are accessed

    def survey(self) -> None:
        phis: list[Instruction] = []
        for block in self.function.blocks:
            for instruction in block.instructions:
                if instruction.op == "alloca":
                    self.slots.append(_Slot(instruction, self.layout.size(instruction.source)))
                    self.addresses[instruction] = _Address(self.slots[-1], 0)
                elif instruction.op == "phi":
                    phis.append(instruction)
                else:
                    self._note(instruction)
        for phi in phis:
            self._note(phi)

    def _note(self, user: Instruction) -> None:
        for position, operand in enumerate(user.operands):
            address = self.addresses.get(operand) if operand.type.is_pointer else None
            if address is not None and not address.slot.stays:
                address.slot.stays = not self._follow(user, position, address.slot, address.offset)

    def _follow(self, user: Instruction, position: int, slot: _Slot, offset: int) -> bool:
        op = user.op
        if user.type.is_pointer and op in POINTER_STEPS:
            step = constant_offset(self.layout, user)
            self.addresses[user] = _Address(slot, offset + (step or 0))
            return step is not None
        if op == "load" or (op == "store" and position == 1):
            type = user.type if op == "load" else user.operands[0].type
            length = self.layout.store_size(type)
            if _is_aggregate(type):
                slot.transfers.append((user, offset, length))
            elif type not in slot.accesses.setdefault(offset, []):
                slot.accesses[offset].append(type)
        elif op in _TRANSFERS:
            count, is_volatile = user.operands[2], user.operands[3] if len(user.operands) > 3 else i32(0)
            if not isinstance(count, Scalar) or not isinstance(is_volatile, Scalar) or is_volatile.bits:
                return False
            length = count.bits
            slot.transfers.append((user, offset, length))
        else:
            return op in LIFETIMES
        return not user.flags & VOLATILE and 0 <= offset <= slot.size - length

    # What to make of them

    def plan(self) -> bool:
        is_worthwhile = False
        for slot in self.slots:
            cells = None if slot.stays else self._cells(slot)
            if cells is None:
                slot.stays = True
            elif slot.transfers:
                slot.stays = True
                is_worthwhile |= self._plan_transfers(slot, cells)
            else:
                is_worthwhile = True
                for offset, type in cells:
                    slot.starts.append(offset)
                    slot.cells.append(Instruction("alloca", slot.alloca.type, []))
                    slot.cells[-1].source, slot.cells[-1].align = type, self.layout.align(type)
        return is_worthwhile

    def _cells(self, slot: _Slot) -> list[Piece] | None:
        """None if two accesses overlap, and one is not some lanes of the other."""
        cells: list[Piece] = []
        start, end = 0, 0
        for offset in sorted(slot.accesses):
            types = slot.accesses[offset]
            if offset >= end:
                # An integer keeps any bits, which a float may not.
                ranks = [(self.layout.store_size(type), type.scalar.is_int) for type in types]
                cells.append((offset, types[ranks.index(max(ranks))]))
                start, end = offset, offset + self.layout.store_size(cells[-1][1])
            cell = cells[-1][1]
            for type in types:
                if type is cell and offset == start:
                    continue
                if not (_is_number(type) and _is_number(cell)) or offset + self.layout.store_size(type) > end:
                    return None
                if (end - start) * 8 % type.bits or (offset - start) * 8 % type.bits:
                    return None
        return cells

    def _plan_transfers(self, slot: _Slot, cells: list[Piece]) -> bool:
        planned: dict[Instruction, list[Piece]] = {}
        starts = [offset for offset, _ in cells]
        for user, offset, length in slot.transfers:
            pieces: list[Piece] | None = None
            if user.op in _TRANSFERS:
                pieces = self._pieces(slot, starts, cells, offset, offset + length)
            elif _leaf_count(user.type if user.op == "load" else user.operands[0].type) <= _MOST_PIECES:
                pieces = []
            if pieces is None or (user.op in _FILLS and not _can_fill(user.operands[1], pieces)):
                return False
            planned[user] = pieces
        self.pieces.update(planned)
        return True

    def _pieces(self, slot: _Slot, starts: list[int], cells: list[Piece], first: int, end: int) -> list[Piece] | None:
        """By cells, then by the declared type. Padding is covered too: it may be another member of a union."""
        pieces: list[Piece] = []
        at = first
        while at < end and len(pieces) < _MOST_PIECES:
            index = bisect_right(starts, at)
            room = min([end, *starts[index : index + 1]]) - at
            is_cell = index > 0 and starts[index - 1] == at
            type = cells[index - 1][1] if is_cell else self._declared_at(slot.alloca.source, at)
            is_whole = type is not None and (_is_number(type) or type.is_pointer or type.kind == "handle")
            if type is None or not is_whole or self.layout.store_size(type) > room:
                type = integer(32 if at % 4 == 0 and room >= 4 else 16 if at % 2 == 0 and room >= 2 else 8)
            pieces.append((at - first, type))
            at += self.layout.store_size(type)
        return pieces if at >= end else None

    def _declared_at(self, type: Type, offset: int) -> Type | None:
        """The scalar or vector that starts there. An array of bytes says nothing of what it holds."""
        while _is_aggregate(type):
            if not self.layout.size(type) or type.element is I8:
                return None
            is_struct = type.kind == "struct"
            index = self.layout.member_at(type, offset) if is_struct else offset // self.layout.size(type.element)
            type, offset = type.member(index), offset - self.layout.offset(type, index)
        return None if offset else type

    # Rewriting

    def rules(self) -> dict[str, Rule]:
        rules: dict[str, Rule] = {"alloca": self._alloca, "load": self._load, "store": self._store}
        rules["extractvalue"] = fold_extractvalue
        return rules | dict.fromkeys(_TRANSFERS, self._transfer) | dict.fromkeys(LIFETIMES, self._lifetime)

    def _split_address(self, pointer: Value) -> _Address | None:
        address = self.addresses.get(pointer)
        return None if address is None or address.slot.stays else address

    def _alloca(self, b: Builder, alloca: Instruction) -> None:
        """The old one goes with the dead code."""
        for cell in self.addresses[alloca].slot.cells:
            b.keep(cell)

    def _lifetime(self, b: Builder, marker: Instruction) -> Value | None:
        return None if self._split_address(marker.operands[-1]) is None else DROP

    def _load(self, b: Builder, load: Instruction) -> Value | None:
        if load in self.pieces:
            return self._load_members(b, load.type, load.operands[0], 0, load.align)
        address = self._split_address(load.operands[0])
        if address is None:
            return None
        cell, lane = _cell_at(address, load.type)
        value = b.load(cell.source, cell)
        if value.type is load.type:
            return value
        view = b.bitcast(value, _view(cell.source, load.type))
        if view.type is load.type:
            return view
        if load.type.is_vector:
            return b.shuffle(view, view, list(range(lane, lane + load.type.count)))
        return b.extract(view, lane)

    def _store(self, b: Builder, store: Instruction) -> Value | None:
        value, pointer = store.operands
        if store in self.pieces:
            self._store_members(b, value, pointer, 0, store.align)
            return DROP
        address = self._split_address(pointer)
        if address is None:
            return None
        cell, lane = _cell_at(address, value.type)
        if value.type is not cell.source:
            view = _view(cell.source, value.type)
            if view is not value.type:
                parts, value = b.split(value), b.bitcast(b.load(cell.source, cell), view)
                for index, part in enumerate(parts):
                    value = b.emit("insertelement", view, value, part, i32(lane + index))
            value = b.bitcast(value, cell.source)
        b.store(value, cell)
        return DROP

    def _load_members(self, b: Builder, type: Type, pointer: Value, offset: int, align: int) -> Value:
        if not _is_aggregate(type):
            return b.load(type, b.byte_pointer(pointer, offset), _alignment(align, offset))
        starts = [offset + self.layout.offset(type, index) for index in range(type.count)]
        members = [self._load_members(b, type.member(at), pointer, start, align) for at, start in enumerate(starts)]
        return b.construct(type, members) if members else Undef(type)

    def _store_members(self, b: Builder, value: Value, pointer: Value, offset: int, align: int) -> None:
        if not _is_aggregate(value.type):
            b.store(value, b.byte_pointer(pointer, offset), _alignment(align, offset))
            return
        for index in range(value.type.count):
            member = known_member(value, index) or b.extract(value, index)
            self._store_members(b, member, pointer, offset + self.layout.offset(value.type, index), align)

    def _transfer(self, b: Builder, transfer: Instruction) -> Value | None:
        pieces = self.pieces.get(transfer)
        if pieces is None:
            return None
        destination, source = transfer.operands[:2]
        # All loads come first, since the two may overlap.
        if transfer.op in _FILLS:
            values = [_filled(type, source) for _, type in pieces]
        else:
            values = [self._load_members(b, type, source, offset, transfer.numbers[1]) for offset, type in pieces]
        for index, value in enumerate(values):
            self._store_members(b, value, destination, pieces[index][0], transfer.numbers[0])
        return DROP


def _cell_at(address: _Address, type: Type) -> tuple[Instruction, int]:
    """The cell that an access of that type is in, and the lane of its view at which the access starts."""
    index = bisect_right(address.slot.starts, address.offset) - 1
    return address.slot.cells[index], (address.offset - address.slot.starts[index]) * 8 // (type.bits or 8)


def _view(cell: Type, access: Type) -> Type:
    """The cell as lanes like the access's."""
    count = cell.bits * cell.count // access.bits
    return access if count == access.count else lanes(access.scalar, count)


def _can_fill(byte: Value, pieces: list[Piece]) -> bool:
    return isinstance(byte, Scalar) and (byte.bits == 0 or all(_is_number(type) for _, type in pieces))


def _filled(type: Type, byte: Value) -> Value:
    assert isinstance(byte, Scalar)
    return from_bits(type, byte.bits * 0x0101010101010101) if byte.bits else zero(type)
