"""Turns local variables into values, as front ends leave for an optimiser to do.

    %x = alloca i32
    store i32 1, ptr %x                 then: ...
    then: store i32 2, ptr %x     ->    join: %v = phi i32 [1, %entry], [2, %then]
    join: %v = load i32, ptr %x

A variable that is only loaded and stored whole becomes values here. `split.py` makes such variables of the others.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from ..ir.builder import DROP, Builder, rewrite
from ..ir.cfg import join_straight_lines
from ..ir.constants import Undef
from ..ir.dominators import Dominators
from ..ir.values import VOLATILE, Block, Function, Instruction, Module, Value, resolve
from .allocas import check_allocas
from .split import LIFETIMES, split_variables

# Promoting one variable can free another, whose address it held. Each round is linear, so their number is bounded.
_MOST_ROUNDS: Final = 12


def promote_module(module: Module, keep_optnone: bool = False) -> None:
    for function in module.definitions():
        promote_and_check(function, keep_optnone)


def promote_and_check(function: Function, keep_optnone: bool) -> None:
    if "alloca" in function.ops and not (keep_optnone and "optnone" in function.attributes):
        promote_variables(function)
    if "alloca" in function.ops:
        check_allocas(function)


def promote_variables(function: Function) -> None:
    """The blocks must be reachable, and in reverse post-order. They stay so."""
    rounds = 0
    while _promote_whole_variables(function) and rounds < _MOST_ROUNDS and split_variables(function):
        rounds += 1
    if rounds:
        rewrite(function, {"store": _drop_if_undefined})


def _promote_whole_variables(function: Function) -> bool:
    """Gives whether others are left."""
    variables, has_others = _whole_variables(function)
    if variables:
        _Promotion(function, variables).run()
        join_straight_lines(function)
    if not has_others:
        function.ops.discard("alloca")
    return has_others


def _drop_if_undefined(b: Builder, store: Instruction) -> Value | None:
    """A copy of a struct leaves such stores for its padding."""
    return DROP if isinstance(store.operands[0], Undef) and not store.flags & VOLATILE else None


class _Variable:
    def __init__(self, alloca: Instruction) -> None:
        self.type = alloca.source
        # Its value at the end of each block that stores to it, by the block's number.
        self.stored: dict[int, Value] = {}
        # The last of those blocks, and that value.
        self.node = -1
        self.value: Value = alloca
        # The loads that come before any store in their blocks, and those blocks.
        self.loads: list[Instruction] = []
        self.load_nodes: list[int] = []


def _is_alloca(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op == "alloca"


def _whole_variables(function: Function) -> tuple[dict[Value, _Variable], bool]:
    """The allocas of scalars and vectors that are only loaded and stored as such, and whether there are others."""
    variables: dict[Value, _Variable] = {}
    count = 0
    others: list[Value] = []
    for block in function.blocks:
        for instruction in block.instructions:
            op, operands = instruction.op, instruction.operands
            if op == "load" or op == "store":
                is_load = op == "load"
                address, type = operands[0 if is_load else 1], instruction.type if is_load else operands[0].type
                is_partial = isinstance(address, Instruction) and address.source is not type
                if (is_partial or instruction.flags & VOLATILE) and _is_alloca(address):
                    others.append(address)
                if type.is_pointer and not is_load and _is_alloca(operands[0]):
                    others.append(operands[0])
            elif op == "alloca":
                count += 1
                kind = instruction.source.kind
                if kind != "struct" and kind != "array" and not instruction.decorations:
                    variables[instruction] = _Variable(instruction)
            else:
                for operand in operands:
                    if operand.type.is_pointer and _is_alloca(operand) and op not in LIFETIMES:
                        others.append(operand)
    for other in others:
        variables.pop(other, None)
    return variables, len(variables) < count


class _Promotion:
    def __init__(self, function: Function, variables: dict[Value, _Variable]) -> None:
        self.function = function
        self.variables = variables
        self.phis: dict[Block, list[Instruction]] = {}
        self.frontiers: list[list[int]] = []

    def run(self) -> None:
        function = self.function
        for node, block in enumerate(function.blocks):
            self._promote_within(block, node)
        crossing = [variable for variable in self.variables.values() if variable.loads]
        if crossing:
            tree = Dominators(function.blocks)
            for variable in crossing:
                self._promote_across(variable, tree)
        for block, phis in self.phis.items():
            block.instructions[:0] = [phi for phi in phis if not _drop_if_trivial(phi)]
            function.ops.add("phi")
        function.apply_replacements()

    def _promote_within(self, block: Block, node: int) -> None:
        variables = self.variables
        kept: list[Instruction] = []
        for instruction in block.instructions:
            op, operands = instruction.op, instruction.operands
            if op == "load":
                variable = variables.get(operands[0])
                if variable is not None and variable.node == node:
                    instruction.replacement = variable.value
                elif variable is not None:
                    variable.loads.append(instruction)
                    variable.load_nodes.append(node)
            elif op == "store":
                variable = variables.get(operands[1])
                if variable is not None:
                    variable.node, variable.value = node, operands[0]
                    variable.stored[node] = operands[0]
            elif op == "alloca":
                variable = variables.get(instruction)
            else:
                variable = variables.get(operands[-1]) if instruction.callee is not None and op in LIFETIMES else None
            if variable is None:
                kept.append(instruction)
        block.instructions = kept

    def _promote_across(self, variable: _Variable, tree: Dominators) -> None:
        home = variable.node
        if len(variable.stored) == 1 and all(
            node != home and tree.dominates(home, node) for node in variable.load_nodes
        ):
            for load in variable.loads:
                load.replacement = variable.value
            return
        self.frontiers = self.frontiers or tree.frontiers()
        values = _Values(variable, tree, self.frontiers)
        for index, load in enumerate(variable.loads):
            load.replacement = values.at_start(variable.load_nodes[index])
        blocks = self.function.blocks
        while values.unfilled:
            node = values.unfilled.pop()
            phi, sources = values.phis[node], tree.predecessors[node]
            phi.blocks = [blocks[source] for source in sources]
            phi.operands = [values.at_end(source) for source in sources]
            self.phis.setdefault(blocks[node], []).append(phi)


class _Values:
    """One variable's value at any block. A phi is made only when something asks for it, so none is dead."""

    def __init__(self, variable: _Variable, tree: Dominators, frontiers: list[list[int]]) -> None:
        self.variable = variable
        self.tree = tree
        self.phis: dict[int, Instruction] = {}
        self.unfilled: list[int] = []
        # Where its values meet.
        self.joins: set[int] = set()
        pending = list(variable.stored)
        while pending:
            for join in frontiers[pending.pop()]:
                if join not in self.joins:
                    self.joins.add(join)
                    pending.append(join)
        # In the walk of the tree, from each of `starts` on, the nearest dominator that gives it a value; -1 for none.
        self.starts = [0]
        self.givers = [-1]
        path = [-1]
        for _, node in sorted([(tree.entered[node], node) for node in self.joins.union(variable.stored)]):
            self._leave(path, tree.entered[node])
            path.append(node)
            self.starts.append(tree.entered[node])
            self.givers.append(node)
        self._leave(path, len(tree.entered))

    def _leave(self, path: list[int], position: int) -> None:
        while len(path) > 1 and self.tree.left[path[-1]] <= position:
            self.starts.append(self.tree.left[path.pop()])
            self.givers.append(path[-1])

    def at_start(self, node: int) -> Value:
        if node not in self.joins:
            return self.at_end(self.tree.parent[node]) if node else Undef(self.variable.type)
        phi = self.phis.get(node)
        if phi is None:
            phi = self.phis[node] = Instruction("phi", self.variable.type, [])
            self.unfilled.append(node)
        return phi

    def at_end(self, node: int) -> Value:
        giver = self.givers[bisect_right(self.starts, self.tree.entered[node]) - 1]
        if giver < 0:
            return Undef(self.variable.type)
        stored = self.variable.stored.get(giver)
        return self.at_start(giver) if stored is None else stored


def _drop_if_trivial(phi: Instruction) -> bool:
    """Replace a phi of one value by that value. One that is at hand everywhere may also stand in for `undef`."""
    only: Value | None = None
    has_undefined = False
    for operand in phi.operands:
        value = resolve(operand)
        if isinstance(value, Undef):
            has_undefined = True
        elif value is not phi and value is not only:
            if only is not None:
                return False
            only = value
    if has_undefined and isinstance(only, Instruction):
        return False
    phi.replacement = Undef(phi.type) if only is None else only
    return True
