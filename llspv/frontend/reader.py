"""Reads a printed module into `ir`: the entry points and exports, then whatever they reach."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from ..caches import CACHES
from ..diagnostics import Unsupported
from ..ir import types
from ..ir.calls import forward_calls
from ..ir.types import Type
from ..ir.values import Argument, Function, Module, Symbol, Value, Variable
from .annotations import annotate, decorations_of, hlsl_execution_model, spelled
from .bodies import BodyReader, Callee, ModuleScope
from .heads import Head, linkage_of
from .initializers import fold_initializer
from .lifecycle import gather, listed_functions
from .metadata import Attachments, NamedMetadata, NodeTable
from .outline import TWIN_PREFIX, Outline, is_import, is_kernel
from .shape_cache import ShapeCache
from .syntax import Parser, Scope, starts_type, tokenize, unquote
from .triples import integer_alignment, is_offload, pointer_bits

_TYPE_SUFFIXES: Final = re.compile(r"\.(?:tspirv\.|sl?_|(?:nxv\d+|[va]\d+)*(?:[ifp]\d+|bf16|ppcf128|isVoid)(?:\.|$)).*")
_operations: Final[dict[str, str]] = CACHES.table()


def _operation(intrinsic: str) -> str:
    """Its name without type suffixes, and without the mark that `newer_text.py` gave it."""
    found = _operations.get(intrinsic)
    if found is None:
        found = _operations[intrinsic] = _TYPE_SUFFIXES.sub("", intrinsic).replace("llvm.newer.", "llvm.")
    return found


def _is_exported(line: str) -> bool:
    return linkage_of(line.split(" ", 2)[:2]) == "external"


class Reader(ModuleScope):
    def __init__(self, outline: Outline, with_locations: bool, on_body: Callable[[Function], None]) -> None:
        """`on_body` gets each function as soon as its body is read."""
        super().__init__(outline, with_locations)
        self.on_body = on_body
        triple = outline.header.get("target triple", "")
        data_layout = outline.header.get("target datalayout", "")
        self.module = Module(triple, pointer_bits(triple, data_layout), integer_alignment(data_layout))
        self.module.layout.packs_vectors = "-v96:32-" in data_layout
        self.module.metadata = NamedMetadata(self.nodes, outline.named_nodes)
        self._types: dict[str, Type] = {}
        self._symbols: dict[str, Value] = {}
        self._callees: dict[Value, Callee] = {}
        self._callees_by_token: dict[str, Callee | None] = {}
        # Bodies and initialisers wait here, so that a chain of references never deepens the stack.
        self._unread_bodies: list[tuple[Function, str]] = []
        self._unread_initializers: list[tuple[Variable, Parser]] = []
        self._shares_twins = False

    def read(self, entries: list[str], exports: bool) -> Module:
        """`entries` names the entry points to keep; if empty all are kept, and with `exports` all external symbols."""
        outline = self.outline
        if "module asm" in outline.header:
            raise Unsupported("module-level inline assembly is not supported", "remove it")
        models = {token: self._execution_model(outline.functions[token]) for token in outline.bodies}
        found = [unquote(token[1:]) for token, model in models.items() if model]
        # A vendor's module with kernels is a whole program, whose unused helpers may hold the vendor's assembly.
        exports = self._shares_twins = exports and not entries and not (found and is_offload(self.module.triple))
        for token, model in models.items():
            is_wanted = not entries or unquote(token[1:]) in entries
            if is_wanted if model else exports and _is_exported(outline.functions[token]):
                self._symbol(token)
        for name in entries:
            if name not in found:
                raise Unsupported(f"there is no entry point '{name}'", f"choose from: {', '.join(found) or 'none'}")
        if exports:
            self._read_exported_variables()
        constructors = self._read_lifecycle("@llvm.global_ctors")
        destructors = self._read_lifecycle("@llvm.global_dtors")
        self._read_pending()
        if constructors or destructors:
            gather(self.module, constructors, destructors, outline.header.get("source_filename", ""))
        self._read_execution_modes()
        for function in [] if exports else self.module.definitions():
            if not function.execution_model:
                function.linkage = "internal"
        return self.module

    def release(self) -> None:
        """End the module's life. Until then its metadata is read through this reader, which makes a cycle."""
        self.module.release()
        self._symbols, self._callees, self._callees_by_token, self.shapes = {}, {}, {}, ShapeCache()
        self.nodes.release()
        self.nodes = NodeTable([], Scope())

    def _read_pending(self) -> None:
        while self._unread_bodies or self._unread_initializers:
            bodies, self._unread_bodies = self._unread_bodies, []
            for function, token in bodies:
                self._read_body(function, token)
            initializers, self._unread_initializers = self._unread_initializers, []
            for variable, parser in initializers:
                try:
                    variable.initializer = fold_initializer(parser.constant(variable.content), self.module.layout)
                except Unsupported as error:
                    error.locate(variable, None)
                    raise

    def _read_body(self, function: Function, token: str) -> None:
        twin_token = f"@{TWIN_PREFIX}{token[1:]}"
        if self._shares_twins and function.execution_model and twin_token in self.outline.bodies:
            twin = self.callee(twin_token)
            if twin is not None and twin.signature is self._callees[function].signature:
                forward_calls(function, twin.function)
                return
        if function.variadic:
            raise Unsupported("variadic functions are not supported", "pass a fixed list of arguments", None, function)
        start, end = self.outline.bodies[token]
        try:
            BodyReader(function, self).read(start, end)
            self.on_body(function)
        except Unsupported as error:
            error.locate(None, function)
            raise

    def _read_exported_variables(self) -> None:
        for token, line in self.outline.variables.items():
            if not _is_exported(line) or is_import(line) or token.startswith("@llvm."):
                continue
            aliased = self.callee(token)
            if aliased is not None:
                symbol, name = aliased.function, unquote(token[1:])
                # SPIR-V has no aliases, so another name for a function is a function that calls it.
                arguments = [argument.copy() for argument in symbol.arguments]
                alias = self.module.functions[name] = Function(self.module, name, symbol.result, arguments)
                alias.linkage, alias.result_attributes = "external", symbol.result_attributes
                forward_calls(alias, symbol)

    def _read_lifecycle(self, token: str) -> list[Function]:
        line = self.outline.variables.get(token)
        return [] if line is None else listed_functions(Parser(tokenize(line, line.index("[")), self).typed_constant())

    def _read_execution_modes(self) -> None:
        for node in self.module.metadata.get("spirv.ExecutionMode"):
            if isinstance(node, tuple) and node and isinstance(node[0], Function) and node[0].blocks:
                node[0].execution_modes.append(spelled("ExecutionMode", node[1:]))
        # The nodes may have named functions that nothing else reaches.
        for function, _ in self._unread_bodies:
            del self.module.functions[function.name]
        self._unread_bodies = []

    def _execution_model(self, line: str) -> str:
        return "Kernel" if is_kernel(line) else hlsl_execution_model(self._attributes(line))

    def _attributes(self, line: str) -> dict[str, str]:
        start = line.rfind(" #")
        return self.outline.attributes(line[start + 1 :].partition(" ")[0] if start > 0 else "")

    def named_type(self, token: str, depth: int) -> Type:
        found = self._types.get(token)
        if found is None:
            text = self.outline.types[token].removeprefix("type ")
            found = types.struct(()) if text == "opaque" else Parser(tokenize(text), self, depth).type()
            self._types[token] = found
            # LLVM numbers a name that it has seen before, perhaps in another module, and the output must not show that.
            self.module.type_names.setdefault(found, re.sub(r"(?:\.\d+)+$", "", unquote(token[1:])))
        return found

    def callee(self, token: str) -> Callee | None:
        found = self._callees_by_token.get(token)
        if found is None:
            found = self._callees_by_token[token] = self._callees.get(self._symbol(token))
        return found

    def symbol(self, token: str) -> Value:
        found = self._symbol(token)
        if isinstance(found, Function):
            self.module.has_function_addresses = True
        return found

    def _symbol(self, token: str) -> Value:
        found = self._symbols.get(token)
        if found is None:
            is_function = token in self.outline.functions
            try:
                found = self._symbols[token] = self._function(token) if is_function else self._variable(token)
            except Unsupported as error:
                error.locate(Symbol(types.VOID, unquote(token[1:])), None)
                raise
        return found

    def _function(self, token: str) -> Function:
        line = self.outline.functions[token]
        head = Head(line, self)
        arguments: list[Argument] = []
        for index, parameter in enumerate(head.parameters):
            argument = Argument(parameter.type, head.names[index])
            argument.attributes, argument.pointee = parameter.attributes, parameter.pointee
            argument.align = parameter.align
            arguments.append(argument)
        function = Function(self.module, unquote(token[1:]), head.result.type, arguments)
        function.linkage, function.result_attributes = head.result.linkage, head.result.words
        function.variadic = head.variadic
        function.attributes = self._attributes(line)
        self.module.functions[function.name] = function
        op = _operation(function.name) if token.startswith(("@llvm.", '@"llvm.')) else "call"
        self._symbols[token], self._callees[function] = function, Callee(function, op, head.signature)
        if token in self.outline.bodies:
            function.execution_model = self._execution_model(line)
            self._attach(function, head.tail)
            annotate(function)
            self._unread_bodies.append((function, token))
        return function

    def _attach(self, symbol: Symbol, text: str) -> None:
        words = text.replace(",", "").split(" ")
        references = {
            words[at - 1][1:]: word for at, word in enumerate(words) if word.startswith("!") and word[1:].isdigit()
        }
        if references:
            symbol.metadata = Attachments(self.nodes, references)
            if "dbg" in references and self.with_locations:
                symbol.location = self.nodes.location(references["dbg"])

    def _variable(self, token: str) -> Value:
        line = self.outline.variables[token]
        parser = Parser(tokenize(line), self)
        words: list[str] = []
        space = 0
        while parser.peek() not in ("global", "constant", "alias", "ifunc"):
            if parser.peek() == "addrspace":
                space = parser.address_space()
            else:
                words.append(parser.next())
                parser.skip_group()
        kind = parser.next()
        if kind == "ifunc":
            raise Unsupported("an 'ifunc' is not supported", "call the function by its name")
        type_token = parser.peek()
        content = parser.type()
        if kind == "alias":
            parser.skip_group()
            parser.at += 1
            return parser.typed_constant() if starts_type(parser.peek()) else parser.constant(types.pointer(space))
        variable = Variable(types.pointer(space), unquote(token[1:]), content)
        variable.linkage, variable.is_constant = linkage_of(words), kind == "constant"
        variable.class_name = unquote(type_token[1:]) if type_token.startswith("%") else ""
        # After the initialiser come only `section`, `comdat`, `align` and attachments.
        tail = line[max(line.rfind('"'), line.rfind("]"), line.rfind("}")) + 1 :]
        alignment = re.search(r", align (\d+)", tail)
        variable.align = int(alignment[1]) if alignment else 0
        self._symbols[token] = self.module.variables[variable.name] = variable
        self._attach(variable, tail)
        variable.decorations = decorations_of(variable.metadata.get("spirv.Decorations"))
        if not is_import(line):
            self._unread_initializers.append((variable, parser))
        return variable
