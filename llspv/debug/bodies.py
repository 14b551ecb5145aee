"""Writes scopes, lines and the values of variables between a function's instructions.

At each instruction, on every path to it, a variable was last given the value that the instruction's place has for it,
or was said to be unknown.
"""

from __future__ import annotations

from collections import Counter
from typing import Final

from ..ir.cfg import reverse_postorder
from ..ir.constants import Aggregate, Null, Scalar, Undef
from ..ir.dominators import Dominators
from ..ir.types import BOOL, F16, I32, Type
from ..ir.values import Argument, Block, Function, Instruction, Location, Value, resolve
from ..lower import opcodes
from ..lower.body import BodyWriter
from ..lower.decls import Decls
from . import encoding
from .entities import Entities
from .expressions import FRAGMENT
from .nodes import Node
from .places import NOTHING_KNOWN, Expression, Frame, Local, Piece, Place, State, differences
from .shapes import holds, indexes

_OP_NO_LINE: Final = 317
# The structuriser copies a return to each branch that leads to it, and each copy may have to restate every variable.
_MOST_RETURNS_IN_ONE_PLACE: Final = 16


class _Shown:
    """How a state's value is written."""

    def __init__(self, value: Value, path: list[int]) -> None:
        self.value = value
        self.path = path


class DescribingWriter(BodyWriter):
    def __init__(self, decls: Decls, function: Function, entities: Entities) -> None:
        super().__init__(decls, function)
        self.entities = entities
        self.encoder = entities.encoder
        home = function.location
        self.subprogram = home.scope if isinstance(home, Place) else None
        # A subprogram describes one function, so a further copy of that function has twins of its scopes.
        self.twins: dict[Node, Node] = {}
        self.frames: dict[Frame | None, int] = {None: 0}
        self.tree = Dominators(reverse_postorder(function))
        # Each instruction's block, as a node of the tree, and its number in the function.
        self.positions: dict[Value, tuple[int, int]] = {}
        # By node: the state at its end, and whether any of its instructions has a place.
        self.ends: list[State] = []
        self.has_places: list[bool] = []
        # The variables that a debugger reads from memory, and the addresses of their pieces.
        self.in_memory: set[Local] = set()
        self.declarations: list[tuple[State, Value]] = []
        self.shown: dict[State, _Shown | None] = {}
        # What has been written so far in this block.
        self.block: Block | None = None
        self.olds: list[State] = []
        self.scope: tuple[Node, Frame | None] | None = None
        self.line: tuple[int, int, int] | None = None
        if isinstance(home, Place):
            self._survey(home)

    def _survey(self, home: Place) -> None:
        if home.scope in self.entities.functions:
            self.twins[home.scope] = home.scope.twin(None)
        self.entities.functions[self._own(home.scope, None)] = self.function
        for argument in self.function.arguments:
            self._note_residents(argument, [each for each in home.residents or [] if each.value is argument])
        returns: Counter[Location | None] = Counter()
        for block, node in self.tree.nodes.items():
            last: Place | None = None
            if not block.successors:
                ending = block.instructions[-1]
                returns[ending.location] += 1
                if returns[ending.location] > _MOST_RETURNS_IN_ONE_PLACE:
                    ending.location = None
            for instruction in block.instructions:
                self.positions[instruction] = (node, len(self.positions))
                location = instruction.location
                if instruction.op == "alloca" and isinstance(location, Place) and location.function() is home.scope:
                    self._note_residents(instruction, location.residents or [])
                last = self._place(instruction) or last
            self.has_places.append(last is not None)
            self.ends.append(last.state if last else self.ends[self.tree.parent[node]] if node else NOTHING_KNOWN)

    def _note_residents(self, address: Value, residents: list[State]) -> None:
        for resident in residents:
            piece = resident.piece
            assert piece is not None
            is_plain = piece.is_whole and not resident.expression
            if not self.shader or (is_plain and holds(address.type.element, piece.local.node.link("type"))):
                self.in_memory.add(piece.local)
                self.declarations.append((resident, address))

    def _place(self, instruction: Instruction) -> Place | None:
        """Nothing may stand between phis, and an `alloca` is written elsewhere."""
        place = instruction.location
        if not isinstance(place, Place) or instruction.op == "phi" or instruction.op == "alloca":
            return None
        return place if place.function() is self.subprogram else None

    def describe(self, block: Block, instruction: Instruction) -> None:
        subprogram, node = self.subprogram, self.tree.nodes.get(block, -1)
        if subprogram is None:
            super().describe(block, instruction)
        if subprogram is None or instruction.op == "phi":
            return
        if block is not self.block:
            self._enter(block, node, subprogram)
        place = self._place(instruction)
        if place is not None and node >= 0:
            if len(self.olds) != 1 or self.olds[0] is not place.state:
                self._restate(place.state, instruction)
            self._set_scope(place.scope, place.frame)
            self._set_line(place)
        elif self.scope is None and instruction.op in ("call", "callindirect"):
            # LLVM, in a driver, refuses a call that has no scope.
            self._set_scope(subprogram, None)

    def _enter(self, block: Block, node: int, subprogram: Node) -> None:
        self.block, self.scope, self.line = block, None, None
        if node == 0:
            self.olds = [NOTHING_KNOWN]
            if self.encoder.nonsemantic:
                self._write(encoding.FUNCTION_DEFINITION, [self._id(subprogram, None), self.decl.id])
            self._declare()
        elif node > 0:
            self.olds = list(dict.fromkeys([self.ends[source] for source in self.tree.predecessors[node]]))
            if not self.has_places[node]:
                self._restate(self.ends[node], None)
                self._leave_scope()

    # Variables

    def _declare(self) -> None:
        for resident, address in self.declarations:
            assert resident.piece is not None
            self._write_variable(encoding.DECLARE, resident.piece, self.id(address), resident.expression, [])
        self._leave_scope()

    def _restate(self, state: State, at: Instruction | None) -> None:
        """With no instruction to stand before, what differs becomes unknown."""
        known: list[tuple[Piece, State, _Shown]] = []
        for piece, difference in reversed(differences(self.olds, state).items()):
            if piece.local in self.in_memory:
                continue
            new = difference.new
            shown = None if new is None or at is None else self._show(new)
            if new is not None and shown is not None and at is not None and self._is_at_hand(shown.value, at):
                known.append((piece, new, shown))
                continue
            olds = [self._show(old) for old in difference.olds]
            for old in {tuple(each.path): each for each in olds if each is not None}.values():
                unknown = self.id(Undef(old.value.type if self.shader else I32))
                self._write_variable(encoding.VALUE, piece, unknown, (), old.path)
        # These come last, since a piece that is unknown may overlap them.
        for piece, new, shown in known:
            self._write_variable(encoding.VALUE, piece, self.id(shown.value), new.expression, shown.path)
        self.olds = [state]

    def _show(self, state: State) -> _Shown | None:
        """None if its value did not survive, or cannot be written."""
        if state not in self.shown:
            piece, value = state.piece, None if state.value is None else resolve(state.value)
            path: list[int] | None = None
            if piece is not None and value is not None and self._exists(value) and _is_same(value.type, state.type):
                if not self.shader:
                    path = []
                elif not state.expression:
                    path = indexes(piece.local.node.link("type"), piece.offset, value.type)
            self.shown[state] = None if value is None or path is None else _Shown(value, path)
        return self.shown[state]

    def _exists(self, value: Value) -> bool:
        if isinstance(value, Instruction):
            return value in self.positions
        if isinstance(value, Argument):
            return value in self.function.arguments
        if not isinstance(value, (Scalar, Null, Aggregate)):
            return False
        # A constant may not make the module need another capability.
        type = value.type
        is_basic = type.count <= 4 and (type.bits == 32 or type.scalar is BOOL)
        return is_basic or (type in self.decls.types.ids and type.scalar is not F16)

    def _is_at_hand(self, value: Value, at: Instruction) -> bool:
        if not isinstance(value, Instruction):
            return True
        (home, number), (node, here) = self.positions[value], self.positions[at]
        return number < here if home == node else self.tree.dominates(home, node)

    def _write_variable(self, opcode: int, piece: Piece, value: int, expression: Expression, path: list[int]) -> None:
        local, encoder = piece.local, self.encoder
        if not (piece.is_whole or self.shader):
            expression = (*expression, (FRAGMENT, piece.offset, piece.size))
        # The scope says which inlined call the variable belongs to.
        self._set_scope(local.node.scope() or local.node, local.frame)
        operands = [self._id(local.node, local.frame), value, encoder.expression(expression)]
        self._write(opcode, operands + [encoder.constant(index) for index in path])

    # Scopes and lines

    def _write(self, opcode: int, operands: list[int]) -> None:
        self.words.extend(self.encoder.instruction(opcode, operands, self.output.new_id()))

    def _set_scope(self, scope: Node, frame: Frame | None) -> None:
        if self.scope is None or self.scope[0] is not scope or self.scope[1] is not frame:
            self.scope = (scope, frame)
            self._write(encoding.SCOPE, [self._id(scope, frame), *([self._frame(frame)] if frame else [])])

    def _leave_scope(self) -> None:
        if self.scope is not None:
            self.scope = None
            self._write(encoding.NO_SCOPE, [])

    def _set_line(self, place: Place) -> None:
        """OpLine is written for both sets, since drivers' messages go by it."""
        source, encoder = self.entities.sources.of(place.scope), self.encoder
        line = (source.id, place.line, place.column) if place.line else None
        if line == self.line:
            return
        self.line = line
        if line is None:
            self.without_result(_OP_NO_LINE, [])
            if encoder.nonsemantic:
                self._write(encoding.NO_LINE, [])
            return
        self.without_result(opcodes.LINE, [self.decls.string(place.file), place.line, place.column])
        if encoder.nonsemantic:
            source.note(place.line, place.column)
            row, column = encoder.constant(place.line), encoder.constant(place.column)
            self._write(encoding.LINE, [source.id, row, row, column, column])

    def _id(self, node: Node, frame: Frame | None) -> int:
        return self.entities.id(self._own(node, frame))

    def _own(self, node: Node, frame: Frame | None) -> Node:
        if frame is not None or not self.twins:
            return node
        path: list[Node] = []
        outer: Node | None = node
        while outer is not None and outer not in self.twins:
            path.append(outer)
            outer = outer.scope()
        for inner in reversed(path):
            self.twins[inner] = inner.twin(self.twins.get(inner.scope() or inner))
        return self.twins[node]

    def _frame(self, frame: Frame) -> int:
        path: list[Frame] = []
        outer: Frame | None = frame
        while outer is not None and outer not in self.frames:
            path.append(outer)
            outer = outer.parent
        for each in reversed(path):
            scope = self._own(each.scope, each.parent)
            self.frames[each] = self.entities.inlined_at(scope, each.line, self.frames[each.parent])
        return self.frames[frame]


def _is_same(type: Type, original: Type) -> bool:
    """Lowering gives pointers their pointees."""
    if type.is_pointer:
        return original.is_pointer and type.space == original.space
    return type is original and (type.scalar.is_int or type.scalar.is_float)
