"""Describes what stands outside functions' bodies: units, functions, scopes, inlined calls and variables.

Bodies only reserve ids. All is written after the last of them, each entity after those that it names.
"""

from __future__ import annotations

from typing import Final

from ..ir.values import Function, Variable
from . import encoding
from .encoding import Encoder, flag_bits
from .expressions import parse_expression
from .nodes import Node
from .places import Place
from .shapes import holds
from .sources import Sources
from .types import Steps, Types, is_composite, namespace_of

_VERSION: Final = 0x10000
_DWARF_VERSION: Final = 5
# SPIR-V's SourceLanguage, by how DWARF's name for it starts. Drivers take OpenCL_CPP for any C++.
_LANGUAGES: Final = {"DW_LANG_C_plus_plus": 4, "DW_LANG_HIP": 4, "DW_LANG_OpenCL": 3, "DW_LANG_C": 3}
_HLSL: Final = 5
_BLOCKS: Final = ("DILexicalBlock", "DILexicalBlockFile", "DINamespace")
_SCOPES: Final = frozenset(["DISubprogram", "DICompileUnit", *_BLOCKS])


class Entities:
    def __init__(self, encoder: Encoder, units: list[Node]) -> None:
        self.encoder = encoder
        self.units = units
        self.sources = Sources(encoder)
        # The function that each subprogram describes, unless it was only inlined.
        self.functions: dict[Node, Function] = {}
        self._reserved: dict[Node, int] = {}
        # The id, scope, line and outer call of each inlined call.
        self._calls: list[tuple[int, Node, int, int]] = []
        self._pending: list[Node] = []
        self._written: dict[Node, int] = {}
        self._storage: dict[Node, Variable] = {}

    def id(self, node: Node) -> int:
        """Of a subprogram, a block or a local variable."""
        found = self._reserved.get(node)
        if found is None:
            found = self._reserved[node] = self.encoder.output.new_id()
            self._pending.append(node)
        return found

    def inlined_at(self, scope: Node, line: int, outer: int) -> int:
        self.id(scope)
        self._calls.append((self.encoder.output.new_id(), scope, line, outer))
        return self._calls[-1][0]

    def write(self, globals: list[Node]) -> None:
        encoder, decls = self.encoder, self.encoder.decls
        for variable in decls.variables:
            if isinstance(variable.location, Place) and self._describes(variable.location.scope, variable):
                self._storage[variable.location.scope] = variable
        types = Types(encoder, self.sources)
        for node in [*self.units, *globals]:
            self._run(types, self._steps(types, node), node)
        for node in self._pending:
            if node not in self._written:
                self._run(types, self._steps(types, node), node)
        while types.unwritten:
            self._run(types, types.unwritten.pop(), None)
        for result, scope, line, outer in self._calls:
            operands = [encoder.literal(line), self._written[scope], *([outer] if outer else [])]
            encoder.write(encoding.INLINED_AT, operands, result)
        for node, function in self.functions.items():
            if function.execution_model and encoder.nonsemantic:
                unit = node.link("unit") or self.units[0]
                strings = [encoder.string(unit.text("producer")), encoder.string("")]
                encoder.write(encoding.ENTRY_POINT, [self._written[node], self._written[unit], *strings])
        variables = [decls.variable(variable) for variable in self._storage.values()]
        encoder.output.keep_words(self.sources.words() + encoder.words, variables)

    def _describes(self, node: Node, variable: Variable) -> bool:
        """Whether the variable holds the source's as it is."""
        source = node.link("var")
        if source is None or parse_expression(node.field("expr")) != ((), None):
            return False
        return not self.encoder.decls.target.shader or holds(variable.content, source.link("type"))

    def _run(self, types: Types, steps: Steps, node: Node | None) -> None:
        """Types nest without limit, so this keeps a stack of its own."""
        stack = [(steps, node)]
        unfinished = {node}
        answer = 0
        while stack:
            steps, node = stack[-1]
            try:
                needed = (steps.send(answer) if answer else next(steps)) or self.units[0]
            except StopIteration as stop:
                answer = stop.value
                if node is not None:
                    self._written[node] = answer
                stack.pop()
                continue
            answer = self._written.get(needed, 0)
            if not answer and needed in unfinished:
                unit = self._written[self.units[0]]
                answer = unit if needed.kind in _BLOCKS else types.opaque(needed, unit)
            elif not answer:
                unfinished.add(needed)
                stack.append((self._steps(types, needed), needed))

    def _steps(self, types: Types, node: Node) -> Steps:
        if node.kind == "DICompileUnit":
            return self._unit(node)
        if node.kind == "DISubprogram":
            return self._function(types, node)
        if node.kind in _BLOCKS:
            return self._block(types, node)
        if node.kind == "DILocalVariable":
            return self._local(types, node)
        return self._global(types, node) if node.kind == "DIGlobalVariableExpression" else types.describe(node)

    def _unit(self, node: Node) -> Steps:
        yield from ()
        encoder, name = self.encoder, node.field("language")
        language = next((number for start, number in _LANGUAGES.items() if name.startswith(start)), 0)
        if any("hlsl.shader" in function.attributes for function in self.functions.values()):
            language = _HLSL
        versions = [encoder.literal(_VERSION), encoder.literal(_DWARF_VERSION)]
        return encoder.write(
            encoding.COMPILATION_UNIT, [*versions, self.sources.of(node).id, encoder.literal(language)]
        )

    def _function(self, types: Types, node: Node) -> Steps:
        encoder, scope = self.encoder, node.scope()
        parent = yield scope if is_composite(scope) else namespace_of(node) or node.link("unit")
        signature = yield from types.signature(node.link("type"))
        head = [encoder.string(node.name()), signature, *types.position(node), parent]
        head.append(encoder.string(node.text("linkageName")))
        flags = flag_bits(node)
        operands = [*head, encoder.literal(flags), encoder.literal(node.number("scopeLine"))]
        if not encoder.nonsemantic:
            function = self.functions.get(node)
            operands.append(encoder.decls.function(function).id if function else encoder.intern(encoding.NONE, []))
        if is_composite(scope):
            declaration = [*head, encoder.literal(flags & ~encoding.IS_DEFINITION)]
            operands.append(encoder.write(encoding.FUNCTION_DECLARATION, declaration))
        # A variable that never has a value must still hide an outer one of its name.
        for variable in [*node.items("retainedNodes"), *node.variables]:
            if variable is not None and variable.kind == "DILocalVariable":
                self.id(variable)
        return encoder.write(encoding.FUNCTION, operands, self.id(node))

    def _block(self, types: Types, node: Node) -> Steps:
        """A block with a name is a namespace."""
        is_namespace = node.kind == "DINamespace"
        parent = yield namespace_of(node) if is_namespace else node.scope()
        name = [self.encoder.string(node.name())] if is_namespace else []
        source, _, column = types.position(node)
        # llvm-spirv takes the id of a block's column for the column, which LLVM then refuses without a line.
        line = self.encoder.literal(node.number("line") or 1)
        return self.encoder.write(encoding.LEXICAL_BLOCK, [source, line, column, parent, *name], self.id(node))

    def _local(self, types: Types, node: Node) -> Steps:
        encoder = self.encoder
        type = yield from types.linked(node, "type")
        parent = yield node.scope()
        operands = [encoder.string(node.name()), type, *types.position(node), parent]
        operands.append(encoder.literal(flag_bits(node)))
        if node.number("arg"):
            operands.append(encoder.literal(node.number("arg")))
        return encoder.write(encoding.LOCAL_VARIABLE, operands, self.id(node))

    def _global(self, types: Types, expression: Node) -> Steps:
        encoder, node = self.encoder, expression.link("var") or expression
        scope, variable = node.scope(), self._storage.get(expression)
        type = yield from types.linked(node, "type")
        parent = yield scope if scope is not None and scope.kind in _SCOPES else None
        operands = [encoder.string(node.name()), type, *types.position(node), parent]
        operands.append(encoder.string(node.text("linkageName")))
        operands.append(encoder.intern(encoding.NONE, []) if variable is None else encoder.decls.variable(variable))
        flags = encoding.IS_DEFINITION | (encoding.IS_LOCAL if node.field("isLocal") == "true" else 0)
        return encoder.write(encoding.GLOBAL_VARIABLE, [*operands, encoder.literal(flags)])
