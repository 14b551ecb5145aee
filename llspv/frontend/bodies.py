"""Reads a function's body. This is the hottest loop of a translation: per line, one cache lookup and one object."""

from __future__ import annotations

import re
from typing import Final

from ..diagnostics import Unsupported
from ..ir.cfg import order_blocks
from ..ir.constants import Aggregate
from ..ir.types import VOID, Type
from ..ir.values import Block, Function, Instruction, Value
from .annotations import decorations_of
from .metadata import NodeTable
from .shapes import HOLE, INDIRECT_CALL, MARK, Shape, holds_expression, parse_shape
from .syntax import TOKEN_TYPE, Scope

_shapes: Final[dict[str, Shape]] = {}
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

    def __init__(self, node_lines: list[str], with_locations: bool) -> None:
        self.nodes = NodeTable(node_lines, self)
        self.with_locations = with_locations
        self.bound_shapes: dict[str, Shape] = {}

    def callee(self, token: str) -> Callee | None:
        """None if the symbol is no function."""
        raise NotImplementedError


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

    def read(self, body: str) -> None:
        function = self.function
        if body.startswith("    ") or "\n    " in body:
            # Drop debug records, and put each switch on one line.
            body = re.sub(r"(?m)^    #dbg_.*\n", "", body).replace("\n    ", " ").replace("\n  ]", " ]")
        for text in body.split("\n\n"):
            if text.startswith(" "):
                # The entry block has no label if it takes the number after the arguments'.
                name = f"%{sum([argument.name[1:].isdigit() for argument in function.arguments])}"
            else:
                name = "%" + text[: text.index('":') + 1 if text.startswith('"') else text.index(":")]
                text = text[text.index("\n") + 1 :]
            self.read_block(self.block(name), text)
        for instruction in self.early_uses:
            operands = instruction.operands
            for index in range(len(operands)):
                if type(operands[index]) is Value:
                    operands[index] = self.values[operands[index].name]
        function.blocks[0].instructions[:0] = self.prologue
        if len(function.blocks) > 1:
            order_blocks(function)
        if self.latches:
            self.place_loop_hints()

    def block(self, name: str) -> Block:
        found = self.blocks.get(name)
        if found is None:
            found = self.blocks[name] = Block(name)
        return found

    def read_block(self, block: Block, text: str) -> None:
        function, values, instructions = self.function, self.values, block.instructions
        function.blocks.append(block)
        parts: list[str] = HOLE.split(text)
        holes = parts[1::2]
        at = traits = 0
        for line in MARK.join(parts[::2]).split("\n"):
            shape = _shapes.get(line)
            if shape is None or shape.bound_holes:
                shape = self.find_shape(line, shape, holes, at)
            prototype = shape.prototype
            operands = prototype.operands.copy()
            instruction = Instruction(prototype.op, prototype.type, operands)
            instruction.flags, instruction.align = prototype.flags, prototype.align
            instruction.source, instruction.detail = prototype.source, prototype.detail
            instruction.numbers = prototype.numbers
            fills = shape.fills
            for index in range(0, len(fills), 2):
                name = holes[at + fills[index + 1]]
                value = values.get(name)
                operands[fills[index]] = self.unseen(name, instruction) if value is None else value
            if shape.named:
                instruction.name = holes[at]
                values[instruction.name] = instruction
            if shape.block_holes:
                instruction.blocks = [self.block(holes[at + hole]) for hole in shape.block_holes]
            kept = not shape.special or self.finish_special(instruction, shape, holes, at)
            if kept:
                if shape.callee_hole >= 0:
                    self.bind_callee(instruction, shape, holes[at + shape.callee_hole])
                instructions.append(instruction)
                function.ops.add(instruction.op)
                traits |= shape.traits
            at += shape.hole_count
        function.traits |= traits

    def find_shape(self, line: str, known: Shape | None, holes: list[str], at: int) -> Shape:
        """A shape that names a type or symbol is cached in the module, under those names."""
        if known is not None:
            bound = self.scope.bound_shapes.get(line + MARK.join([holes[at + hole] for hole in known.bound_holes]))
            if bound is not None:
                return bound
        try:
            shape = parse_shape(line, holes, at, self.scope)
        except Unsupported as error:
            pieces = line.split(MARK)
            text = "".join([piece + holes[at + index] for index, piece in enumerate(pieces[:-1])]) + pieces[-1]
            error.locate(self.quoted_line(text.strip()), self.function)
            raise
        if shape.bound_holes:
            self.scope.bound_shapes[line + MARK.join([holes[at + hole] for hole in shape.bound_holes])] = shape
        if known is None and len(line) < _MAX_SHAPE_LENGTH:
            if len(_shapes) >= _MAX_SHAPES:
                _shapes.clear()
            # Only the holes' positions of a bound shape may outlive the module.
            _shapes[line] = shared = Shape() if shape.bound_holes else shape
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
            callee = self.scope.callee(token)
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

    def finish_special(self, instruction: Instruction, shape: Shape, holes: list[str], at: int) -> bool:
        """Whether the instruction stays: convergence tokens go, since the structuriser keeps what they ask for."""
        nodes = self.scope.nodes
        for index in shape.expressions:
            instruction.operands[index] = self.hoist(instruction.operands[index])
        for name, hole in shape.attachments.items():
            if name == "dbg":
                instruction.location = nodes.location(holes[at + hole]) if self.scope.with_locations else None
            elif name == "spirv.Decorations":
                instruction.decorations = decorations_of(nodes.node(holes[at + hole]))
            elif hints := nodes.loop_hints(holes[at + hole]):
                self.latches[self.function.blocks[-1]] = hints
        if instruction.type is not TOKEN_TYPE:
            return True
        if shape.callee_hole < 0 or not holes[at + shape.callee_hole].startswith("@llvm.experimental.convergence."):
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
