"""LLVM's debug metadata. A node is parsed when something first follows a link to it."""

from __future__ import annotations

import re
from typing import Final

from ..frontend.metadata import field_of
from ..frontend.syntax import unquote

_ITEM: Final = re.compile(r"!\d+|null")
_TRANSPARENT: Final = frozenset(
    [f"DW_TAG_{name}" for name in ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")]
)
# LLVM accepts a typedef of itself.
_MOST_ALIASES: Final = 256


class Nodes:
    """`lines[n]` is the line of node `!n`."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._parsed: dict[str, Node] = {}

    def get(self, reference: str) -> Node | None:
        """None for anything but a reference to a node."""
        found = self._parsed.get(reference)
        if found is None and reference.startswith("!") and (number := reference[1:]).isdigit():
            line = self.lines[int(number)]
            start = line.index("!", 1) + 1
            kind = "" if line[start] == "{" else line[start : line.find("(")]
            found = self._parsed[reference] = Node(self, kind, line if kind else "")
        return found

    def release(self) -> None:
        """Break the cycles among the nodes, so that reference counts free them without the collector."""
        for node in self._parsed.values():
            node.release()
        self._parsed = {}

    def items(self, line: str) -> list[Node | None]:
        """The nodes of a line such as `!3 = !{!4, null}`."""
        return [self.get(item) for item in _ITEM.findall(line, line.index("="))]


class Node:
    """`kind` is such as "DISubprogram", and `line` has its fields."""

    def __init__(self, nodes: Nodes, kind: str, line: str) -> None:
        self.nodes = nodes
        self.kind = kind
        self.line = line
        self.tag = self.field("tag")
        # Of a struct without a name: that of its first typedef.
        self.adopted_name = ""
        # Of a subprogram: the variables that its records name.
        self.variables: dict[Node, None] = {}
        self._scope: Node | None = None
        self._function: Node | None = self if kind == "DISubprogram" else None

    def release(self) -> None:
        self.variables.clear()
        self._function = self._scope = None

    def field(self, name: str) -> str:
        return field_of(self.line, name)

    def name(self) -> str:
        return self.text("name") or self.adopted_name

    def link(self, name: str) -> Node | None:
        return self.nodes.get(self.field(name))

    def items(self, name: str) -> list[Node | None]:
        reference = self.field(name)
        return self.nodes.items(self.nodes.lines[int(reference[1:])]) if reference[1:].isdigit() else []

    def number(self, name: str) -> int:
        """0 if it is absent, or known only at run time."""
        text = self.field(name)
        return int(text) if text.lstrip("-").isdigit() else 0

    def text(self, name: str) -> str:
        return unquote(self.field(name))

    def flags(self) -> list[str]:
        return f"{self.field('flags')} | {self.field('spFlags')}".split(" | ")

    def scope(self) -> Node | None:
        if self._scope is None:
            self._scope = self.link("scope")
        return self._scope

    def twin(self, scope: Node | None) -> Node:
        """Another node that says the same, in `scope` if that is given."""
        twin = Node(self.nodes, self.kind, self.line)
        twin._scope = scope
        return twin

    def function(self) -> Node | None:
        """The subprogram that a local scope or variable is in."""
        path: list[Node] = []
        node: Node | None = self
        while node is not None and node._function is None:
            path.append(node)
            node = node.scope()
        for inner in path:
            inner._function = None if node is None else node._function
        return self._function


def bare(type: Node | None) -> Node | None:
    """The type without its typedefs and qualifiers."""
    for _ in range(_MOST_ALIASES):
        if type is None or type.tag not in _TRANSPARENT:
            return type
        type = type.link("baseType")
    return None


def size_in_bits(type: Node | None) -> int:
    found = bare(type)
    return 0 if found is None else found.number("size")


def dimensions(array: Node) -> list[int]:
    """With 0 for a length that is not constant."""
    return [max(each.number("count"), 0) for each in array.items("elements") if each is not None]


def members(composite: Node) -> list[Node]:
    """The fields and base classes that lie at a fixed whole byte. Neither set can say where the others are."""
    return [
        each
        for each in composite.items("elements")
        if each is not None
        and each.tag in ("DW_TAG_member", "DW_TAG_inheritance")
        and not any(flag in ("DIFlagStaticMember", "DIFlagBitField", "DIFlagVirtual") for flag in each.flags())
    ]
