"""Dominators of a function's blocks, reducible or not."""

from __future__ import annotations

from .values import Block


class Ancestors:
    """A tree on numbers that grows by its leaves from the root 0.

    Each node also points to one far ancestor, at skew-binary distances, so that searches take logarithmic time.
    """

    def __init__(self, count: int) -> None:
        self.parent = [0] * count
        self.depth = [0] * count
        self.far = [0] * count

    def attach(self, node: int, parent: int) -> None:
        depth, far = self.depth, self.far[parent]
        self.parent[node] = parent
        depth[node] = depth[parent] + 1
        self.far[node] = self.far[far] if depth[parent] - depth[far] == depth[far] - depth[self.far[far]] else parent

    def common(self, first: int, second: int) -> int:
        """Their nearest common ancestor."""
        depth, far, parent = self.depth, self.far, self.parent
        while first != second:
            if depth[first] < depth[second]:
                first, second = second, first
            if depth[first] > depth[second]:
                first = far[first] if depth[far[first]] >= depth[second] else parent[first]
            elif far[first] != far[second]:
                first, second = far[first], far[second]
            else:
                first, second = parent[first], parent[second]
        return first


class Dominators:
    """`blocks` are reachable, and each but the first comes after one of its predecessors. A node is a block's index."""

    def __init__(self, blocks: list[Block]) -> None:
        self.nodes = {block: node for node, block in enumerate(blocks)}
        self.predecessors: list[list[int]] = [[] for _ in blocks]
        for node, block in enumerate(blocks):
            for successor in block.successors:
                sources = self.predecessors[self.nodes[successor]]
                if not sources or sources[-1] != node:
                    sources.append(node)
        # Each node's immediate dominator.
        self.parent: list[int] = []
        # A walk of the tree enters each node at `entered` and has passed its last descendant at `left`.
        self.entered: list[int] = []
        self.left: list[int] = []
        # The forward edges settle a reducible graph. Otherwise each round takes in what the edges back showed.
        bounds = list(range(len(blocks)))
        while self._settle(bounds):
            pass

    def _settle(self, bounds: list[int]) -> bool:
        """`bounds` has a node that each node's dominator is known to dominate, or itself. Gives whether any moved."""
        tree = Ancestors(len(bounds))
        for node in range(1, len(bounds)):
            parent = self.predecessors[node][0]
            for source in self.predecessors[node]:
                if source < node:
                    parent = tree.common(parent, source)
            tree.attach(node, tree.common(parent, bounds[node]) if bounds[node] < node else parent)
        self.parent = tree.parent
        self._number()
        moved = False
        for node, sources in enumerate(self.predecessors):
            parent = tree.parent[node]
            for source in sources:
                if source > node and not self.dominates(parent, source):
                    parent = bounds[node] = tree.common(parent, source)
                    moved = True
        return moved

    def _number(self) -> None:
        parent = self.parent
        sizes = [1] * len(parent)
        for node in range(len(parent) - 1, 0, -1):
            sizes[parent[node]] += sizes[node]
        self.entered = entered = [0] * len(parent)
        # Until all of a node's children are placed, this is where the next one goes.
        self.left = left = [1] * len(parent)
        for node in range(1, len(parent)):
            entered[node] = left[parent[node]]
            left[parent[node]] += sizes[node]
            left[node] = entered[node] + 1

    def dominates(self, first: int, second: int) -> bool:
        return self.entered[first] <= self.entered[second] < self.left[first]

    def frontiers(self) -> list[list[int]]:
        """For each node, the joins where what it dominates meets other paths."""
        found: list[list[int]] = [[] for _ in self.parent]
        for join, sources in enumerate(self.predecessors):
            if len(sources) > 1:
                for node in sources:
                    while node != self.parent[join] and not (found[node] and found[node][-1] == join):
                        found[node].append(join)
                        node = self.parent[node]
        return found
