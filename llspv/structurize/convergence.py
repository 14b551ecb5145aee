"""Finds the blocks whose result depends on which invocations execute them together."""

from __future__ import annotations

from typing import Final

from ..ir.calls import CallGraph
from ..ir.cfg import callees
from ..ir.ops import BARRIER, COLLECTIVE, properties
from ..ir.values import Block, Function, Module

_CONVERGENT: Final = COLLECTIVE | BARRIER


class Convergence:
    """Which of the properties COLLECTIVE and BARRIER each function has, through its callees too."""

    def __init__(self, module: Module) -> None:
        definitions = module.definitions()
        self.is_compute = {function.execution_model for function in definitions} - {""} == {"GLCompute"}
        used = {op for function in definitions for op in function.ops}
        # What is called through a pointer, or defined elsewhere, may hold a barrier.
        self._ops = {op: BARRIER if op == "callindirect" else properties(op) & _CONVERGENT for op in used}
        self.of: dict[Function | None, int] = {
            function: BARRIER
            for function in module.functions.values()
            if not function.blocks and "convergent" in function.attributes
        }
        imports = set(self.of)
        for function in definitions:
            found = BARRIER if imports and not imports.isdisjoint(callees(function)) else 0
            for op in function.ops:
                found |= self._ops[op]
            self.of[function] = found
        if "call" in used and any(self.of.values()):
            graph = CallGraph(module)
            for wanted in (COLLECTIVE, BARRIER):
                for function in graph.reaching([each for each in definitions if self.of[each] & wanted]):
                    self.of[function] |= wanted

    def of_block(self, block: Block) -> int:
        found = 0
        for instruction in block.instructions:
            found |= self._ops.get(instruction.op, 0) | self.of.get(instruction.callee, 0)
        return found
