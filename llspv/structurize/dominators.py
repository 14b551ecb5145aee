"""The dominator tree of a graph's forward edges, which is that of the whole graph if it is reducible."""

from __future__ import annotations

from typing import Any, Final

from ..caches import CACHES
from ..ir.dominators import Ancestors
from .graph import Flow

# networkx walks the tree one step at a time, which is quadratic on ladders. Larger graphs use `common` instead.
NETWORKX_NODES: Final = 1000
# An empty networkx graph, kept for the next function: making one costs as much as searching a small one.
_SPARE: Final = CACHES.table()


class DominatorTree(Ancestors):
    def __init__(self, flow: Flow) -> None:
        count = len(flow.rank)
        super().__init__(count)
        self.rank = flow.rank
        known = _join_dominators(flow) if count <= NETWORKX_NODES else {}
        for node in flow.order:
            sources = flow.predecessors[node]
            if node in known:
                self.attach(node, known[node])
            elif sources:
                parent = sources[0]
                for source in sources:
                    parent = self.common(parent, source)
                self.attach(node, parent)

    def climb(self, node: int, limit: int) -> int:
        """The earliest of `node` and its dominators whose rank is above `limit`."""
        while self.rank[self.parent[node]] > limit:
            node = self.far[node] if self.rank[self.far[node]] > limit else self.parent[node]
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
        searched = _immediate_dominators(edges)
        found.update({node: searched[node] for node in joins if node in searched})
    return found


def _immediate_dominators(edges: list[tuple[int, int]]) -> dict[int, int]:
    import networkx

    # The graph leaves the table while it holds edges, so an interrupted search leaves nothing behind.
    graph: Any = _SPARE.pop("graph") if _SPARE else networkx.DiGraph()
    graph.add_edges_from(edges)
    found: dict[int, int] = networkx.immediate_dominators(graph, 0)
    graph.clear()
    _SPARE["graph"] = graph
    return found
