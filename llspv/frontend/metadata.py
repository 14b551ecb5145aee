"""Metadata nodes and debug locations, parsed only when asked for: with -g they are most of the text."""

from __future__ import annotations

import os
from collections.abc import Callable

from ..diagnostics import Unsupported
from ..ir.constants import Scalar
from ..ir.values import Function, Instruction, Location, Metadata, Value
from ..options import MAX_NESTING
from .syntax import Parser, Scope, tokenize, unquote


class NodeTable:
    """`lines[n]` is the line of node `!n`. It reads source lines; the table in `debug/` reads all the rest too."""

    def __init__(self, lines: list[str], scope: Scope) -> None:
        self.lines = lines
        self.scope = scope
        self.reads_records = False
        self._nodes: dict[str, tuple[object, ...]] = {}
        self._locations: dict[str, Location | None] = {}
        self._files: dict[str, str] = {}

    def node(self, reference: str, depth: int = 0) -> tuple[object, ...]:
        """A node's operands. A debug node is empty, as is a node's mention of itself."""
        found = self._nodes.get(reference)
        if found is None:
            self._nodes[reference] = ()
            found = self._nodes[reference] = self.operands(self.line(reference), depth)
        return found

    def operands(self, line: str, depth: int = 0) -> tuple[object, ...]:
        text = line[line.index(" = ") + 3 :].removeprefix("distinct ")
        if not text.startswith("!{"):
            return ()
        if depth > MAX_NESTING:
            raise Unsupported(f"metadata nests more than {MAX_NESTING} deep", "flatten it")
        # Every kernel has several nodes of plain strings.
        strings = text[4:-2].split('", !"')
        if text.startswith('!{!"') and text.endswith('"}') and text.count('"') == 2 * len(strings) and "\\" not in text:
            return tuple(strings)
        parser = Parser(tokenize(text, 2), self.scope)
        operands: list[object] = []
        while not parser.accept("}"):
            token = parser.peek()
            if token.startswith("!") or token == "null":
                parser.at += 1
                parser.skip_group()
                is_node = token[1:].isdigit()
                operands.append(
                    self.node(token, depth + 1) if is_node else unquote(token[1:]) if '"' in token else None
                )
            else:
                value = parser.typed_constant()
                operands.append(value.bits if isinstance(value, Scalar) and value.type.is_int else value)
            parser.accept(",")
        return tuple(operands)

    def allowed_error(self, reference: str) -> float:
        """In ulp, by an `!fpmath` node."""
        bound = self.node(reference)[0]
        return bound.real if isinstance(bound, Scalar) else 0.0

    def loop_hints(self, reference: str) -> dict[str, int]:
        hints: dict[str, int] = {}
        for hint in self.node(reference):
            if isinstance(hint, tuple) and hint and isinstance(hint[0], str) and hint[0] != "llvm.loop.mustprogress":
                hints[hint[0]] = hint[1] if len(hint) > 1 and isinstance(hint[1], int) else 1
        return hints

    def location(self, reference: str) -> Location | None:
        """Of a DILocation, a DISubprogram or a DIGlobalVariableExpression."""
        if reference not in self._locations:
            self._locations[reference] = self.read_location(reference)
        return self._locations[reference]

    def read_location(self, reference: str) -> Location | None:
        text = self.line(reference)
        if variable := field_of(text, "var"):
            return self.read_location(variable)
        line = int(field_of(text, "line") or "0")
        scope = reference if field_of(text, "file") else field_of(text, "scope")
        if not line or not scope.startswith("!"):
            return None
        return Location(self.file(scope), line, int(field_of(text, "column") or "0"))

    def read_records(
        self, function: Function, records: list[tuple[Instruction, str]], find: Callable[[str], Value]
    ) -> None:
        """Take a body's debug records, each with the instruction that follows it. `find` gives a local by its name."""

    def release(self) -> None:
        """Break any cycles among what it has read."""

    def line(self, reference: str) -> str:
        return self.lines[int(reference[1:])]

    def file(self, scope: str) -> str:
        found = self._files.get(scope)
        if found is None:
            file = field_of(self.line(scope), "file")
            name = unquote(field_of(self.line(file), "filename")) if file.startswith("!") else ""
            found = self._files[scope] = name and os.path.normpath(name)
        return found


def field_of(line: str, name: str) -> str:
    """The value of a field such as "line" in a debug node; empty if it has none."""
    # No string is open at `outside`.
    outside, at = 0, line.find(name)
    while at >= 0:
        start = at + len(name)
        if line.count('"', outside, at) % 2:
            start = line.index('"', at) + 1
        elif ord(line[start]) == ord(":") and line[at - 1] in "( ":
            return _value_at(line, start + 2)
        outside, at = start, line.find(name, start)
    return ""


def _value_at(line: str, start: int) -> str:
    if ord(line[start]) == ord('"'):
        return line[start : line.index('"', start + 1) + 1]
    # An absent comma gives -1, which is the closing parenthesis.
    value = line[start : line.find(",", start)]
    return line[start : line.index(")", start) + 1] if value.startswith("!DIExpression(") else value


class Attachments(Metadata):
    """The nodes attached to a function or variable."""

    def __init__(self, table: NodeTable, references: dict[str, str]) -> None:
        self.table = table
        self.references = references

    def get(self, name: str) -> tuple[object, ...]:
        reference = self.references.get(name)
        return () if reference is None else self.table.node(reference)


class NamedMetadata(Metadata):
    def __init__(self, table: NodeTable, lines: dict[str, str]) -> None:
        self.table = table
        self.lines = lines

    def get(self, name: str) -> tuple[object, ...]:
        line = self.lines.get(name)
        return () if line is None else self.table.operands(line)
