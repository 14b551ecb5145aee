"""Reads locations as places, and a body's debug records: the lines such as `#dbg_value(i32 %x, !5, ...)`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from ..diagnostics import Unsupported
from ..frontend.bodies import ModuleScope
from ..frontend.metadata import NodeTable, field_of
from ..frontend.syntax import NAME, Parser, tokenize
from ..ir.constants import Constant
from ..ir.values import Function, Instruction, Location, Value
from .expressions import DEREFERENCE, parse_expression
from .nodes import Node, Nodes
from .places import Frame, Local, Place, State
from .slots import Slots
from .states import Assignments, give_states

_RECORD: Final = re.compile(r" *#dbg_(\w+)\((.*?), (!\d+), (!DIExpression\([^)]*\)), (?:.*, )?(!\d+)\)")
_LOCAL_NAME: Final = re.compile(f" (%{NAME})$")


class DebugTable(NodeTable):
    def __init__(self, reader: ModuleScope) -> None:
        super().__init__(reader.outline.node_lines, reader)
        self.reads_records = True
        self.debug_nodes = Nodes(self.lines)
        self.unit_line = reader.outline.named_nodes["llvm.dbg.cu"]
        # The descriptions of the global variables that were read.
        self.globals: list[Node] = []
        # Each may hold an instruction whose place holds it in turn.
        self._states: list[State] = []
        self._frames: dict[str, Frame] = {}
        self._constants: dict[str, Value | None] = {}

    def release(self) -> None:
        self.debug_nodes.release()
        for state in self._states:
            state.value = None

    def units(self) -> list[Node]:
        return [unit for unit in self.debug_nodes.items(self.unit_line) if unit is not None]

    def read_location(self, reference: str) -> Location | None:
        text = self.line(reference)
        if text.find("!DILocation(", 0, text.find("(") + 1) >= 0:
            scope, call = field_of(text, "scope"), field_of(text, "inlinedAt")
            line, column = int(field_of(text, "line")), int(field_of(text, "column") or "0")
            return Place(self.file(scope), line, column, self._node(scope), self._frame(call) if call else None)
        node = self._node(reference)
        if node.field("var"):
            self.globals.append(node)
            reference = node.field("var")
        return Place(self.file(reference), self._node(reference).number("line"), 0, node, None)

    def _node(self, reference: str) -> Node:
        node = self.debug_nodes.get(reference)
        assert node is not None
        return node

    def _frame(self, reference: str) -> Frame:
        path: list[str] = []
        outer = reference
        while outer and outer not in self._frames:
            path.append(outer)
            outer = self._node(outer).field("inlinedAt")
        for each in reversed(path):
            call = self._node(each)
            parent = self._frames.get(call.field("inlinedAt"))
            self._frames[each] = Frame(self._node(call.field("scope")), call.number("line"), parent)
        return self._frames[reference]

    def read_records(
        self, function: Function, records: list[tuple[Instruction, str]], find: Callable[[str], Value]
    ) -> None:
        home = function.location = function.location or self._adopted(function)
        if not isinstance(home, Place):
            return
        assignments = Assignments()
        slots: Slots | None = None
        locals: dict[tuple[Node, Frame | None], Local] = {}
        for following, text in records:
            record = _RECORD.match(text)
            place = None if record is None else self.location(record[5])
            if record is None or not isinstance(place, Place) or place.function() is not home.scope:
                continue
            node, value = self._node(record[3]), self._value(record[2], find)
            local = locals.get((node, place.frame))
            if local is None:
                local = locals[node, place.frame] = Local(node, place.frame)
                (node.function() or home.scope).variables[node] = None
            expression, fragment = parse_expression(record[4])
            offset, size = fragment or (0, assignments.size(local))
            piece = assignments.piece(local, offset, size)
            if expression is None or value is None:
                state = State(piece)
            elif record[1] == "declare":
                slots = slots or Slots(function, assignments)
                root = slots.root(value)
                if root is not None:
                    _house(root, State(piece, root, expression), place, home)
                    if not expression:
                        slots.settle(root, piece)
                    continue
                state = State(piece, value, (*expression, DEREFERENCE))
            else:
                state = State(piece, value, expression)
            if record[1] not in ("value", "declare"):
                # `#dbg_assign` leaves it to LLVM's back end to work out where memory is ahead of the records.
                assignments.unreliable.add(local)
            assignments.add(following, state)
        if slots is not None:
            slots.note_accesses()
        for states in assignments.before.values():
            self._states += states
        if assignments.before:
            give_states(function, assignments)

    def _adopted(self, function: Function) -> Place | None:
        """clang inlines an HLSL shader into an entry point that has no subprogram. That gets the shader's."""
        for block in reversed(function.blocks):
            for instruction in reversed(block.instructions):
                place = instruction.location
                if isinstance(place, Place) and (subprogram := place.function()) is not None:
                    return Place(place.file, subprogram.number("line"), 0, subprogram, None)
        return None

    def _value(self, text: str, find: Callable[[str], Value]) -> Value | None:
        """It must not make the reader read anything more, so a constant that names a symbol is unknown."""
        if text.startswith("!"):
            return None
        name = _LOCAL_NAME.search(text)
        if name is not None:
            return find(name[1])
        if text not in self._constants:
            try:
                value = None if "@" in text or "%" in text else Parser(tokenize(text), self.scope).typed_constant()
            except Unsupported:
                value = None
            self._constants[text] = value if isinstance(value, Constant) else None
        return self._constants[text]


def _house(root: Value, resident: State, declaration: Place, home: Place) -> None:
    """Record on an `alloca`, or on the function of an argument, that the variable lives there."""
    place = home
    if isinstance(root, Instruction):
        location = root.location
        if isinstance(location, Place) and location.residents is not None:
            place = location
        else:
            place = root.location = declaration.moved(declaration.frame, declaration.state)
    place.residents = [*(place.residents or []), resident]
