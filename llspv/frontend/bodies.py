"""Reads a function's body. This is the hottest loop of a translation: per line, one cache lookup and one object."""

from __future__ import annotations

import re
from typing import Final

from mypy_extensions import i64

from ..diagnostics import Unsupported
from ..ir.cfg import order_blocks
from ..ir.constants import Aggregate
from ..ir.types import VOID, Type
from ..ir.values import LOOSE, Block, Function, Instruction, Value
from .annotations import decorations_of, error_bound
from .lines import Line
from .metadata import NodeTable
from .outline import Outline
from .shape_cache import ShapeCache
from .shapes import Shape, holds_expression
from .syntax import Scope

_OPENCL_DIVISION_ULP: Final = 2.5


class Callee:
    """A function as its calls see it. `op` is "call", or an intrinsic's name without its type suffixes."""

    def __init__(self, function: Function, op: str, signature: Type) -> None:
        self.function = function
        self.op = op
        self.signature = signature


class ModuleScope(Scope):
    """What a body needs from its module."""

    def __init__(self, outline: Outline, with_locations: bool) -> None:
        self.outline = outline
        self.nodes = NodeTable(outline.node_lines, self)
        self.with_locations = with_locations
        self.line = Line(outline.data, outline.text)
        self.shapes = ShapeCache()

    def callee(self, token: str) -> Callee | None:
        """None if the symbol is no function."""
        raise NotImplementedError


class BodyReader:
    def __init__(self, function: Function, scope: ModuleScope) -> None:
        self.function = function
        self.scope = scope
        self.line = scope.line
        # LLVM numbers the arguments, blocks and values that have no name in the order in which it prints them.
        self.numbered: list[Value] = []
        self.named: dict[str, Value] = {}
        for argument in function.arguments:
            if argument.name[1].isdigit():
                self.numbered.append(argument)
            else:
                self.named[argument.name] = argument
        self.blocks: dict[str, Block] = {}
        # Of the block that is being read.
        self.instructions: list[Instruction] = []
        # Operands that were used before their definition: they hold a stand-in that has the name.
        self.early_uses: list[Instruction] = []
        # Constant expressions become instructions at the function's start, which dominates every use.
        self.prologue: list[Instruction] = []
        self.hoisted: dict[Value, Value] = {}
        self.indirect_calls: list[Instruction] = []
        self.latches: dict[Block, dict[str, int]] = {}
        # Each debug record's text, with its block's instructions and how many come before it.
        self.records: list[tuple[list[Instruction], int, str]] = []

    def read(self, start: i64, end: i64) -> None:
        """The body lies between these positions in the module's text."""
        function, line = self.function, self.line
        data, text = line.data, line.text
        if data[start] == ord(" "):
            # The entry block has no label if it takes the number after the arguments'.
            self.start_block(f"%{len(self.numbered)}")
        at = start
        while at < end:
            if data[at] != ord(" "):
                at = self.read_label(text, at)
            elif data[at + 2] == ord(" "):
                at = self.read_record(text, at)
            else:
                line.scan(at)
                self.read_instruction(self.find_shape())
                at = line.end
            at += 1
        for instruction in self.early_uses:
            operands = instruction.operands
            for index in range(len(operands)):
                if type(operands[index]) is Value:
                    operands[index] = self.local(operands[index].name)
        records = [(instructions[index], record) for instructions, index, record in self.records]
        for call in self.indirect_calls:
            function.note(call)
        if self.prologue:
            function.blocks[0].instructions[:0] = self.prologue
        if len(function.blocks) > 1:
            order_blocks(function)
        if self.latches:
            self.place_loop_hints()
        if self.scope.nodes.reads_records:
            self.scope.nodes.read_records(function, records, self.local)

    def local(self, name: str) -> Value:
        return self.numbered[int(name[1:])] if name[1].isdigit() else self.named[name]

    def read_record(self, text: str, at: int) -> int:
        """Gives the line's end."""
        end = text.index("\n", at)
        if self.scope.nodes.reads_records:
            self.records.append((self.instructions, len(self.instructions), text[at:end]))
        return end

    def block(self, name: str) -> Block:
        found = self.blocks.get(name)
        if found is None:
            found = self.blocks[name] = Block(name)
        return found

    def start_block(self, name: str) -> None:
        block = self.block(name)
        self.function.blocks.append(block)
        self.instructions = block.instructions

    def read_label(self, text: str, at: int) -> int:
        """Start the block that the line names, unless it is blank. Gives the line's end."""
        if ord(text[at]) == ord("\n"):
            return at
        colon = text.index('"', at + 1) + 1 if ord(text[at]) == ord('"') else text.index(":", at)
        self.start_block("%" + text[at:colon])
        return text.index("\n", colon)

    def read_instruction(self, shape: Shape) -> None:
        function, line, numbered, prototype = self.function, self.line, self.numbered, shape.prototype
        operands = prototype.operands.copy()
        instruction = prototype.like(prototype.type, operands)
        for fill in shape.fills:
            number = line.holes[fill.hole].number
            known = 0 <= number < len(numbered)
            operands[fill.position] = numbered[number] if known else self.look_up(line.word(fill.hole), instruction)
        if shape.named:
            instruction.name = line.word(0)
            number = line.holes[0].number
            if number < 0:
                self.named[instruction.name] = instruction
            # This also fills the places of blocks' numbers, which no operand names.
            while len(numbered) <= number:
                numbered.append(instruction)
        if shape.block_holes:
            instruction.blocks = [self.block(line.word(hole)) for hole in shape.block_holes]
        self.instructions.append(instruction)
        if shape.special:
            self.finish_special(instruction, shape)
        if shape.callee_hole >= 0:
            self.bind_callee(instruction, shape, line.word(shape.callee_hole))
        function.ops.add(instruction.op)
        function.traits |= shape.traits

    def find_shape(self) -> Shape:
        line = self.line
        try:
            return self.scope.shapes.find(line, self.scope)
        except Unsupported as error:
            error.locate(self.quoted_line(line.text[line.start : line.end].strip()), self.function)
            raise

    def quoted_line(self, text: str) -> Instruction:
        """A stand-in for a line that could not be read, which prints as that line."""
        stand_in = Instruction(text, VOID, [])
        node = re.search(r"!dbg (!\d+)", text)
        stand_in.location = self.scope.nodes.location(node[1]) if node else None
        return stand_in

    def look_up(self, name: str, user: Instruction) -> Value:
        found = self.named.get(name)
        if found is not None:
            return found
        if name.startswith("@"):
            found = self.named[name] = self.hoist(self.scope.symbol(name))
            return found
        if not self.early_uses or self.early_uses[-1] is not user:
            self.early_uses.append(user)
        return Value(VOID, name)

    def bind_callee(self, call: Instruction, shape: Shape, token: str) -> None:
        try:
            callee = self.scope.callee(token) if token.startswith("@") else None
            if callee is None or not (shape.signature is callee.signature or callee.function.variadic):
                call.op = "callindirect"
                call.operands.insert(0, self.look_up(token, call))
                self.indirect_calls.append(call)
            else:
                call.op, call.callee = callee.op, callee.function
            if call.op == "call" or call.callee is None:
                call.numbers = ()
            elif call.op.startswith("llvm.fpbuiltin."):
                groups = [self.line.word(hole) for hole in range(self.line.count) if self.line.word(hole)[0] == "#"]
                call.decorations = error_bound(self.scope.outline.attributes(groups[-1])) if groups else ()
            if shape.bundle and call.op != "llvm.assume":
                raise Unsupported(f"the operand bundle '{shape.bundle}' is not supported", "call without it")
        except Unsupported as error:
            error.locate(call, self.function)
            raise

    def finish_special(self, instruction: Instruction, shape: Shape) -> None:
        nodes, line = self.scope.nodes, self.line
        for index in shape.expressions:
            instruction.operands[index] = self.hoist(instruction.operands[index])
        for name, hole in shape.attachments.items():
            if name == "dbg":
                instruction.location = nodes.location(line.word(hole)) if self.scope.with_locations else None
            elif name == "convergencectrl":
                use = Instruction("llvm.convergence.use", VOID, [])
                use.operands.append(self.look_up(line.word(hole), use))
                self.instructions.append(use)
                self.function.ops.add(use.op)
            elif name == "fpmath":
                instruction.flags |= LOOSE if nodes.allowed_error(line.word(hole)) >= _OPENCL_DIVISION_ULP else 0
            elif name == "spirv.Decorations":
                instruction.decorations = decorations_of(nodes.node(line.word(hole)))
            elif hints := nodes.loop_hints(line.word(hole)):
                self.latches[self.function.blocks[-1]] = hints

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
