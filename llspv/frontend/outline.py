"""Cuts a printed module into its top-level entities, without parsing them."""

from __future__ import annotations

import re
from typing import Final

from ..caches import CACHES
from .syntax import NAME, unquote

# clang 22 emits each kernel twice: as itself, and under this prefix for other kernels to call.
TWIN_PREFIX: Final = "__clang_ocl_kern_imp_"

_DEFINED_NAME: Final = re.compile(f"([%@]{NAME})")
_ATTRIBUTE: Final = re.compile(r'("[^"]*")(?:=("[^"]*"))?|(\w+)(?:\([^)]*\))?')
_attributes: Final[dict[str, dict[str, str]]] = CACHES.table()


class Outline:
    """Entities are keyed by their printed name, such as `@"a b"`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.text = data.decode("latin-1")
        self.header: dict[str, str] = {}
        self.types: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        self.functions: dict[str, str] = {}
        # Where each body starts and ends in `text`.
        self.bodies: dict[str, tuple[int, int]] = {}
        self.attribute_groups: dict[str, str] = {}
        self.named_nodes: dict[str, str] = {}
        self.node_lines: list[str] = []
        self._scan()

    def without_definitions(self) -> Outline:
        """Its `bodies` and `variables` are empty. All else is shared with this one."""
        view = Outline(b"")
        view.data, view.text, view.header, view.types = self.data, self.text, self.header, self.types
        view.functions, view.attribute_groups = self.functions, self.attribute_groups
        view.named_nodes, view.node_lines = self.named_nodes, self.node_lines
        return view

    def _scan(self) -> None:
        text = self.text
        start = 0
        while start < len(text):
            end = text.index("\n", start)
            line = text[start:end]
            if line.startswith("de"):
                first, last = symbol_span(line)
                name = line[first:last]
                self.functions[name] = line
                if line.startswith("define"):
                    self.bodies[name] = end + 1, self._body_end(end)
                    end = self.bodies[name][1] + 2
            elif line.startswith("!0 = "):
                self.node_lines = text[start:].split("\n")
                return
            elif line and not line.startswith(";"):
                self._note(line)
            start = end + 1

    def _body_end(self, start: int) -> int:
        # A search for one character is several times faster than one for "\n}".
        brace = self.text.index("}", start)
        while self.text[brace - 1] != "\n":
            brace = self.text.index("}", brace + 1)
        return brace - 1

    def _note(self, line: str) -> None:
        if line[0] in "%@":
            match = _DEFINED_NAME.match(line)
            assert match is not None
            name = match[1]
            (self.types if line[0] == "%" else self.variables)[name] = line[len(name) + 3 :]
            return
        key, _, rest = line.partition(" = ")
        if key.startswith("attributes "):
            self.attribute_groups[key.removeprefix("attributes ")] = rest
        elif key.startswith("!"):
            self.named_nodes[key[1:]] = line
        elif key.startswith("module asm"):
            self.header["module asm"] = line
        elif rest.startswith('"'):
            self.header[key] = unquote(rest)

    def attributes(self, group: str) -> dict[str, str]:
        """Functions with the same attributes share one dictionary."""
        text = self.attribute_groups.get(group, "")
        found = _attributes.get(text)
        if found is None:
            pairs: list[tuple[str, str, str]] = _ATTRIBUTE.findall(text)
            found = _attributes[text] = {word or unquote(key): unquote(value) for key, value, word in pairs}
        return found


def is_kernel(line: str) -> bool:
    """Whether a function has the convention spir_kernel, ptx_kernel or amdgpu_kernel."""
    return "_kernel " in line[: line.index("@")].partition('"')[0].partition("%")[0]


def is_import(line: str) -> bool:
    """Whether a variable is defined elsewhere."""
    return line.startswith(("external ", "extern_weak "))


def symbol_span(line: str) -> tuple[int, int]:
    """Where a function's name starts and ends in its line. A quoted type name before it may hold an @."""
    start = line.index("@")
    while line.count('"', 0, start) % 2:
        start = line.index("@", line.index('"', start))
    return start, line.index('"', start + 2) + 1 if line[start + 1] == '"' else line.index("(", start)
