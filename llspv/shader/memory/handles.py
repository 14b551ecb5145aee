"""Images and samplers may not cross blocks, so each block loads those that it uses, and only once."""

from __future__ import annotations

from ...ir.builder import Builder
from ...ir.values import Block, Instruction, Value


class Handles:
    def __init__(self) -> None:
        # The variable of each argument that is a handle, or the parameter that points to that variable.
        self.variables: dict[Value, Value] = {}
        self._made: dict[tuple[Block, Value, Value], Value] = {}

    def load(self, b: Builder, variable: Value) -> Value:
        key = (b.block, variable, variable)
        if key not in self._made:
            self._made[key] = b.keep(Instruction("load", variable.type.element, [variable]))
        return self._made[key]

    def use(self, b: Builder, instruction: Instruction) -> Value | None:
        """A rule for the operations that take handles."""
        operands = instruction.operands
        for position, operand in enumerate(operands):
            if operand in self.variables:
                operands[position] = self.load(b, self.variables[operand])
        if instruction.op != "OpSampledImage":
            return None
        earlier = self._made.setdefault((b.block, operands[0], operands[1]), instruction)
        return None if earlier is instruction else earlier
