"""Reads a function's body. This is the hottest loop of a translation: per line, one cache lookup and one object."""

from __future__ import annotations

import re
from typing import Final

from ..diagnostics import Unsupported
from ..ir.cfg import order_blocks
from ..ir.constants import Aggregate
from ..ir.types import VOID, Type
from ..ir.values import Block, Function, Instruction, Value
from .allocas import refuse_allocas_across_iterations
from .annotations import decorations_of
from .convergence import Tokens
from .lines import MARK, Line
from .metadata import NodeTable
from .outline import Outline
from .shapes import INDIRECT_CALL, Shape, holds_expression, parse_shape
from .syntax import TOKEN_TYPE, Scope

_shapes: Final[dict[int, Shape]] = {}
_MAX_SHAPES: Final = 20_000
_MAX_SHAPE_LENGTH: Final = 400


class Callee:
    """A function as its calls see it. `op` is "call", or an intrinsic's name without its type suffixes."""

    def __init__(self, function: Function, op: str, signature: Type) -> None:
        self.function = function
        self.op = op
        self.signature = signature


class ModuleScope(Scope):
    """What a body needs from its module."""

    def __init__(self, outline: Outline, with_locations: bool) -> None:
        self.nodes = NodeTable(outline.node_lines, self)
        self.has_loop_tokens = "@llvm.experimental.convergence.loop" in outline.functions
        self.with_locations = with_locations
        self.bound_shapes: dict[str, Shape] = {}

    def callee(self, token: str) -> Callee | None:
        """None if the symbol is no function."""
        raise NotImplementedError


def _bound_key(shape: Shape, holes: list[str]) -> str:
    return shape.text + MARK.join([holes[hole] for hole in shape.bound_holes])


class BodyReader:
    def __init__(self, function: Function, scope: ModuleScope) -> None:
        self.function = function
        self.scope = scope
        self.values: dict[str, Value] = {argument.name: argument for argument in function.arguments}
        self.blocks: dict[str, Block] = {}
        # Operands that were used before their definition: they hold a stand-in that has the name.
        self.early_uses: list[Instruction] = []
        # Constant expressions become instructions at the function's start, which dominates every use.
        self.prologue: list[Instruction] = []
        self.hoisted: dict[Value, Value] = {}
        self.latches: dict[Block, dict[str, int]] = {}

    def read(self, text: str, start: int, end: int) -> None:
        """The body is `text[start:end]`."""
        function, line = self.function, Line(text)
        tokens = Tokens() if self.scope.has_loop_tokens else None
        at = start
        while at < end:
            if ord(text[at]) != ord(" "):
                at = self.read_label(text, at)
            elif ord(text[at + 2]) == ord(" "):
                # A debug record.
                at = text.index("\n", at)
            else:
                if not function.blocks:
                    # The entry block has no label if it takes the number after the arguments'.
                    number = sum([argument.name[1:].isdigit() for argument in function.arguments])
                    function.blocks.append(self.block(f"%{number}"))
                line.scan(at)
                self.read_instruction(self.find_shape(line), line.holes)
                if tokens is not None:
                    tokens.note(text[at : line.end], function.blocks[-1])
                at = line.end
            at += 1
        for instruction in self.early_uses:
            operands = instruction.operands
            for index in range(len(operands)):
                if type(operands[index]) is Value:
                    operands[index] = self.values[operands[index].name]
        if tokens is not None:
            tokens.extend_loops(function)
        function.blocks[0].instructions[:0] = self.prologue
        if len(function.blocks) > 1:
            order_blocks(function)
        if "alloca" in function.ops:
            refuse_allocas_across_iterations(function)
        if self.latches:
            self.place_loop_hints()

    def block(self, name: str) -> Block:
        found = self.blocks.get(name)
        if found is None:
            found = self.blocks[name] = Block(name)
        return found

    def read_label(self, text: str, at: int) -> int:
        """Start the block that the line names, unless it is blank. Gives the line's end."""
        if ord(text[at]) == ord("\n"):
            return at
        colon = text.index('"', at + 1) + 1 if ord(text[at]) == ord('"') else text.index(":", at)
        self.function.blocks.append(self.block("%" + text[at:colon]))
        return text.index("\n", colon)

    def read_instruction(self, shape: Shape, holes: list[str]) -> None:
        function, values, prototype = self.function, self.values, shape.prototype
        operands = prototype.operands.copy()
        instruction = prototype.like(prototype.type, operands)
        for fill in shape.fills:
            value = values.get(holes[fill.hole])
            operands[fill.position] = self.unseen(holes[fill.hole], instruction) if value is None else value
        if shape.named:
            instruction.name = holes[0]
            values[instruction.name] = instruction
        if shape.block_holes:
            instruction.blocks = [self.block(holes[hole]) for hole in shape.block_holes]
        if shape.special and not self.finish_special(instruction, shape, holes):
            return
        if shape.callee_hole >= 0:
            self.bind_callee(instruction, shape, holes[shape.callee_hole])
        function.blocks[-1].instructions.append(instruction)
        function.ops.add(instruction.op)
        function.traits |= shape.traits

    def find_shape(self, line: Line) -> Shape:
        known = _shapes.get(line.key)
        if known is not None and line.has_shape(known.text):
            if not known.bound_holes:
                return known
            # A shape that names a type or a symbol is cached in the module, under those names.
            bound = self.scope.bound_shapes.get(_bound_key(known, line.holes))
            if bound is not None:
                return bound
        try:
            shape = parse_shape(line.shape(), line.holes, self.scope)
        except Unsupported as error:
            error.locate(self.quoted_line(line.text[line.start : line.end].strip()), self.function)
            raise
        if shape.bound_holes:
            self.scope.bound_shapes[_bound_key(shape, line.holes)] = shape
        if len(shape.text) < _MAX_SHAPE_LENGTH:
            if len(_shapes) >= _MAX_SHAPES:
                _shapes.clear()
            # Only the holes' positions of a bound shape may outlive the module.
            _shapes[line.key] = shared = Shape(shape.text) if shape.bound_holes else shape
            shared.bound_holes = shape.bound_holes
        return shape

    def quoted_line(self, text: str) -> Instruction:
        """A stand-in for a line that could not be read, which prints as that line."""
        stand_in = Instruction(text, VOID, [])
        node = re.search(r"!dbg (!\d+)", text)
        stand_in.location = self.scope.nodes.location(node[1]) if node else None
        return stand_in

    def unseen(self, name: str, user: Instruction) -> Value:
        if name.startswith("@"):
            self.values[name] = self.hoist(self.scope.symbol(name))
            return self.values[name]
        if not self.early_uses or self.early_uses[-1] is not user:
            self.early_uses.append(user)
        return Value(VOID, name)

    def bind_callee(self, call: Instruction, shape: Shape, token: str) -> None:
        try:
            callee = self.scope.callee(token) if token.startswith("@") else None
            if callee is None:
                raise Unsupported(*INDIRECT_CALL)
            call.op, call.callee = callee.op, callee.function
            if shape.signature is not callee.signature and not callee.function.variadic:
                message = f"'{callee.function.name}' is called with other types than it is declared with"
                raise Unsupported(message, "declare it the same way everywhere")
            if shape.bundle and callee.op != "llvm.assume":
                raise Unsupported(f"the operand bundle '{shape.bundle}' is not supported", "call without it")
        except Unsupported as error:
            error.locate(call, self.function)
            raise

    def finish_special(self, instruction: Instruction, shape: Shape, holes: list[str]) -> bool:
        """Whether the instruction stays: convergence tokens go, since `Tokens` keeps what they ask for."""
        nodes = self.scope.nodes
        for index in shape.expressions:
            instruction.operands[index] = self.hoist(instruction.operands[index])
        for name, hole in shape.attachments.items():
            if name == "dbg":
                instruction.location = nodes.location(holes[hole]) if self.scope.with_locations else None
            elif name == "spirv.Decorations":
                instruction.decorations = decorations_of(nodes.node(holes[hole]))
            elif hints := nodes.loop_hints(holes[hole]):
                self.latches[self.function.blocks[-1]] = hints
        if instruction.type is not TOKEN_TYPE:
            return True
        if shape.callee_hole < 0 or not holes[shape.callee_hole].startswith("@llvm.experimental.convergence."):
            raise Unsupported(
                "values of type 'token' are not supported", "avoid coroutines", instruction, self.function
            )
        return False

    def hoist(self, value: Value) -> Value:
        if not holds_expression(value):
            return value
        found = self.hoisted.get(value)
        if found is None:
            if isinstance(value, Aggregate):
                made = Instruction("construct", value.type, [self.hoist(element) for element in value.elements])
            else:
                assert isinstance(value, Instruction)
                made = value.like(value.type, [self.hoist(operand) for operand in value.operands])
            self.function.note(made)
            self.prologue.append(made)
            found = self.hoisted[value] = made
        return found

    def place_loop_hints(self) -> None:
        """LLVM puts them on the branch back; SPIR-V wants them on the header."""
        position = {block: index for index, block in enumerate(self.function.blocks)}
        for latch, hints in self.latches.items():
            headers = [block for block in latch.successors if position.get(block, 0) <= position.get(latch, -1)]
            if headers:
                max(headers, key=lambda block: position[block]).loop_hints = hints
