"""The dominator tree of a graph's forward edges, which is that of the whole graph if it is reducible."""

from __future__ import annotations

from functools import cache
from typing import Any, Final

from .graph import Flow

# networkx walks the tree one step at a time, which is quadratic on ladders. Larger graphs use `_common` instead.
NETWORKX_NODES: Final = 1000


class DominatorTree:
    """Each node also points to one far ancestor, at skew-binary distances, so that searches take logarithmic time."""

    def __init__(self, flow: Flow) -> None:
        count = len(flow.rank)
        self.rank = flow.rank
        self.parent = [0] * count
        self._depth = [0] * count
        self._far = [0] * count
        known = _join_dominators(flow) if count <= NETWORKX_NODES else {}
        for node in flow.order:
            sources = flow.predecessors[node]
            if node in known:
                self._attach(node, known[node])
            elif sources:
                parent = sources[0]
                for source in sources:
                    parent = self._common(parent, source)
                self._attach(node, parent)

    def _attach(self, node: int, parent: int) -> None:
        depth, far = self._depth, self._far[parent]
        self.parent[node] = parent
        depth[node] = depth[parent] + 1
        self._far[node] = self._far[far] if depth[parent] - depth[far] == depth[far] - depth[self._far[far]] else parent

    def _common(self, first: int, second: int) -> int:
        depth, far, parent = self._depth, self._far, self.parent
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

    def climb(self, node: int, limit: int) -> int:
        """The earliest of `node` and its dominators whose rank is above `limit`."""
        while self.rank[self.parent[node]] > limit:
            node = self._far[node] if self.rank[self._far[node]] > limit else self.parent[node]
        return node

    def dominates(self, first: int, second: int) -> bool:
        if self.rank[first] >= self.rank[second]:
            return first == second
        return self.parent[self.climb(second, self.rank[first])] == first


def _join_dominators(flow: Flow) -> dict[int, int]:
    """The immediate dominators of the nodes that have several predecessors."""
    # How many of each node's edges lead on to a join. Only a node with two can be a join's immediate dominator.
    ways = [0] * len(flow.rank)
    for node in reversed(flow.order):
        sources = flow.predecessors[node]
        if ways[node] or len(sources) > 1:
            for source in sources:
                ways[source] += 1
    # networkx need see only those, and the joins that several of them lead to.
    stand_in = list(range(len(flow.rank)))
    edges: list[tuple[int, int]] = []
    joins: list[int] = []
    found: dict[int, int] = {}
    for node in flow.order:
        sources = flow.predecessors[node]
        if not sources:
            continue
        first = stand_in[sources[0]]
        if any(stand_in[source] != first for source in sources):
            joins.append(node)
            # Latest source first: the search for their common dominator then passes each node once.
            edges += [(stand_in[source], node) for source in reversed(sources)]
            continue
        if len(sources) > 1:
            found[node] = first
        if ways[node] > 1:
            edges.append((first, node))
        else:
            stand_in[node] = first
    if joins:
        networkx, reduced = _networkx()
        reduced.clear()
        reduced.add_edges_from(edges)
        searched: dict[int, int] = networkx.immediate_dominators(reduced, 0)
        found.update({node: searched[node] for node in joins if node in searched})
    return found


@cache
def _networkx() -> tuple[Any, Any]:
    """The library, and one graph for all functions: making a graph costs as much as searching a small one."""
    import networkx

    return networkx, networkx.DiGraph()
