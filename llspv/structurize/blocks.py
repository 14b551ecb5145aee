"""Turns a function's blocks into a graph, and the structured graph back into blocks."""

from __future__ import annotations

from ..ir.builder import Builder
from ..ir.constants import Undef, i32
from ..ir.ops import BARRIER
from ..ir.types import I32
from ..ir.values import Block, Function, Instruction, Value
from .convergence import Convergence
from .graph import DISPATCH, NONE, Graph


def read_graph(function: Function, nodes: dict[Block, int], convergence: Convergence) -> Graph:
    graph = Graph([[nodes[target] for target in block.successors] for block in function.blocks], {})
    for node, block in enumerate(function.blocks):
        targets = graph.successors[node]
        last = block.instructions[-1]
        if last.op == "switch":
            graph.set_switch(node, targets[0], list(zip(last.numbers, targets[1:], strict=True)))
        elif len(targets) == 2 and targets[0] == targets[1]:
            targets.pop()
    if convergence.of[function]:
        for node, block in enumerate(function.blocks):
            found = convergence.of_block(block)
            if found:
                graph.convergent.add(node)
            if found & BARRIER:
                graph.barriers.add(node)
    return graph


class Writer:
    """Gives each node its block, terminator and merge. Reads of the label and the entry are left for SSA repair."""

    def __init__(self, function: Function, graph: Graph, rank: list[int]) -> None:
        self.function = function
        self.graph = graph
        self.rank = rank
        self.terminators = [block.instructions[-1] for block in function.blocks]
        self.blocks = function.blocks + [Block() for _ in range(graph.block_count, len(graph.successors))]
        self.builder = Builder(function, self.blocks[0])
        # By node: the label on leaving it, and the instruction whose first operand is to be the label or the entry.
        self.labels: dict[int, Value] = {}
        self.label_reads: dict[int, Instruction] = {}
        self.entry_reads: dict[int, Instruction] = {}

    def write(self) -> None:
        graph, blocks = self.graph, self.blocks
        for node in graph.order:
            targets = graph.successors[node]
            if graph.tests[node] == node and node not in graph.labels and node not in graph.cases:
                last = self.terminators[node]
                if len(last.blocks) == len(targets) and last.op != "switch":
                    last.blocks = [blocks[target] for target in targets]
                    continue
            self._terminate(node)
        for header, merge in graph.merges.items():
            blocks[header].merge = blocks[merge]
        for header, latch in graph.continues.items():
            blocks[header].continue_target = blocks[latch]
        for header, entries in graph.carried.items():
            for entry in entries:
                if entry not in graph.continues and blocks[entry].loop_hints:
                    blocks[header].loop_hints, blocks[entry].loop_hints = blocks[entry].loop_hints, None
        self.function.blocks = [blocks[node] for node in graph.order]

    def _terminate(self, node: int) -> None:
        graph, builder = self.graph, self.builder
        builder.block = self.blocks[node]
        test = graph.tests[node]
        builder.location = self.terminators[test].location if test >= 0 else None
        if node < graph.block_count:
            builder.block.instructions.pop()
        if node in graph.labels:
            self.labels[node] = self._label(graph.labels[node], test)
        targets = [self.blocks[target] for target in graph.successors[node]]
        if node in graph.cases:
            self._switch(node, test)
        elif node in graph.guards:
            condition = builder.compare("eq", Undef(I32), graph.guards[node])
            self.label_reads[node] = builder.block.instructions[-1]
            builder.branch(condition, targets[0], targets[1])
        elif len(targets) == 2:
            builder.branch(self.terminators[test].operands[0], targets[0], targets[1])
        else:
            builder.terminate("br" if targets else "unreachable", [], targets)

    def _label(self, by_slot: dict[int, int], test: int) -> Value:
        if len(by_slot) == 1:
            return i32(min(by_slot.values()))
        return self.builder.select(self.terminators[test].operands[0], i32(by_slot[0]), i32(by_slot[1]))

    def _switch(self, node: int, test: int) -> None:
        targets = self.graph.successors[node]
        # A case that falls through must come just before the case that it falls into.
        cases = sorted([(self.rank[targets[slot]], value, slot) for value, slot in self.graph.cases[node]])
        blocks = [self.blocks[targets[0]], *[self.blocks[targets[slot]] for _, _, slot in cases]]
        selector = i32(0) if test in (NONE, DISPATCH) else self.terminators[test].operands[0]
        self.builder.terminate("switch", [selector], blocks, tuple([value for _, value, _ in cases]))
        if test == DISPATCH:
            self.entry_reads[node] = self.builder.block.instructions[-1]
