"""A control-flow graph on integers, and what structurising adds to it."""

from __future__ import annotations

from typing import Final

NONE: Final = -1
# In `Graph.tests`: the node switches on the entry variable.
DISPATCH: Final = -2


class Graph:
    """Nodes below `block_count` are the function's blocks, in reverse post-order; later ones are empty.

    Two variables steer control through added nodes. The *label* names the node that a detoured edge is bound for, and
    is read by guards. The *entry* names the block at which a loop with several entries is to be entered.
    """

    def __init__(self, successors: list[list[int]], cases: dict[int, list[tuple[int, int]]]) -> None:
        self.block_count = len(successors)
        # Distinct. A position in a node's list is a *slot*: true then false, or a switch's default then its cases.
        self.successors = successors
        # Of each switch: (value, slot).
        self.cases = cases
        # Every edge leads forward in this order, except those that close a cycle.
        self.order = list(range(self.block_count))
        # The block whose condition or selector each node branches on.
        self.tests = list(range(self.block_count))
        # Blocks with an operation that invocations must reach together, and those where all of a group must.
        self.convergent: set[int] = set()
        self.barriers: set[int] = set()

        self.merges: dict[int, int] = {}
        self.continues: dict[int, int] = {}
        # A guard leaves by slot 0 if the label has this value.
        self.guards: dict[int, int] = {}
        # What a node sets the label to, by the slot that it would have left by.
        self.labels: dict[int, dict[int, int]] = {}
        # What a node sets the entry to.
        self.entries: dict[int, int] = {}
        # Of each added loop header: the blocks whose incoming edges now pass through it.
        self.carried: dict[int, list[int]] = {}
        # Of each block in a flattened tangle: the added headers that its values may have to outlive. Elsewhere a value
        # is dead at the header of any loop that defines it.
        self.outlives: dict[int, list[int]] = {}

    def add(self, successors: list[int], test: int = NONE) -> int:
        self.successors.append(successors)
        self.tests.append(test)
        return len(self.tests) - 1

    def move_branch(self, node: int) -> int:
        """Give `node`'s branch to a new node that follows it."""
        moved = self.add(self.successors[node], self.tests[node])
        self.successors[node] = [moved]
        self.tests[node] = NONE
        if node in self.cases:
            self.cases[moved] = self.cases.pop(node)
        return moved

    def set_switch(self, node: int, default: int, targets: list[tuple[int, int]]) -> None:
        """Make `node` a switch with these (value, target) cases."""
        slots = {default: 0}
        cases = [(value, slots.setdefault(target, len(slots))) for value, target in targets if target != default]
        self.successors[node] = list(slots)
        if cases:
            self.cases[node] = cases


class Flow:
    """A graph's edges, seen from their targets."""

    def __init__(self, graph: Graph) -> None:
        self.order = graph.order
        self.rank = [0] * len(graph.successors)
        for position, node in enumerate(graph.order):
            self.rank[node] = position
        # Sources of forward edges, in order; and of the other edges, for the nodes that have any.
        self.predecessors: list[list[int]] = [[] for _ in graph.successors]
        self.latches: dict[int, list[int]] = {}
        for position, node in enumerate(graph.order):
            for target in graph.successors[node]:
                if self.rank[target] > position:
                    self.predecessors[target].append(node)
                else:
                    self.latches.setdefault(target, []).append(node)

    def sort(self, nodes: list[int]) -> list[int]:
        return nodes if len(nodes) < 2 else [self.order[rank] for rank in sorted([self.rank[node] for node in nodes])]
