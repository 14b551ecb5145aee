"""Adds nodes until each loop has one entry, no barrier shares a loop with a cycle that avoids it, and switches fit."""

from __future__ import annotations

from typing import Final

from ..target import MAX_SWITCH_CASES
from .dominators import DominatorTree
from .graph import DISPATCH, NONE, Flow, Graph

# Cycles nested deeper than this around a tangle share one loop, which bounds both the nesting and the work.
MAX_TANGLE_DEPTH: Final = 12


def normalize(graph: Graph) -> tuple[Flow, DominatorTree]:
    flow = Flow(graph)
    tree = DominatorTree(flow)
    tangled = {node for header, latches in flow.latches.items() for node in latches if not tree.dominates(header, node)}
    if tangled:
        _untangle(graph, tangled)
        flow = _reorder(graph)
    if graph.barriers and flow.latches:
        _separate_barrier_loops(graph, flow)
    for node in list(graph.cases):
        _split_switch(graph, node)
    if len(graph.successors) == graph.block_count:
        return flow, tree
    flow = _reorder(graph)
    return flow, DominatorTree(flow)


def _reorder(graph: Graph) -> Flow:
    import networkx

    whole: networkx.DiGraph[int] = networkx.DiGraph()
    whole.add_edges_from([(node, target) for node, targets in enumerate(graph.successors) for target in targets[::-1]])
    graph.order = list(networkx.dfs_postorder_nodes(whole, 0))[::-1]
    return Flow(graph)


def _cycles(graph: Graph, nodes: list[int]) -> list[list[int]]:
    """The strongly connected components among `nodes` that have more than one member, each sorted."""
    import networkx

    members = set(nodes)
    region: networkx.DiGraph[int] = networkx.DiGraph()
    region.add_edges_from([(node, target) for node in nodes for target in graph.successors[node] if target in members])
    return sorted([sorted(found) for found in networkx.strongly_connected_components(region) if len(found) > 1])


def _untangle(graph: Graph, tangled: set[int]) -> None:
    """Give each cycle with several entries a header that dispatches to them. `tangled` blocks close such cycles."""
    incoming: list[list[tuple[int, int]]] = [[] for _ in graph.successors]
    for node, targets in enumerate(graph.successors):
        for slot, target in enumerate(targets):
            incoming[target].append((node, slot))
    regions = [graph.order]
    depth = 0
    while regions:
        cycles = [cycle for region in regions for cycle in _cycles(graph, region)]
        regions = []
        depth += 1
        for cycle in cycles:
            members = set(cycle)
            entries = [node for node in cycle if any(source not in members for source, _ in incoming[node])]
            if len(entries) == 1 and tangled.isdisjoint(cycle):
                continue
            if depth == MAX_TANGLE_DEPTH:
                entries = [node for node in cycle if any(_enters(edge[0], node, members) for edge in incoming[node])]
            if len(entries) == 1:
                regions.append(cycle[1:])
            else:
                header = _dispatch(graph, entries, members, incoming)
                if depth == MAX_TANGLE_DEPTH:
                    shared = [header]
                    graph.outlives.update([(node, shared) for node in cycle])
                else:
                    regions.append(cycle)


def _enters(source: int, target: int, members: set[int]) -> bool:
    """Whether an edge starts an iteration. Forward edges within a cycle do not, so their paths still meet in one."""
    return source >= target or source not in members


def _dispatch(graph: Graph, entries: list[int], members: set[int], incoming: list[list[tuple[int, int]]]) -> int:
    header = graph.add([], DISPATCH)
    graph.set_switch(header, entries[0], [(entry, entry) for entry in entries])
    graph.carried[header] = entries
    for index, entry in enumerate(entries):
        for source, slot in incoming[entry]:
            if not _enters(source, entry, members):
                continue
            if len(graph.successors[source]) == 1:
                graph.successors[source][0] = header
                graph.entries[source] = entry
            else:
                setter = graph.successors[source][slot] = graph.add([header])
                graph.entries[setter] = entry
        incoming[entry] = [edge for edge in incoming[entry] if not _enters(edge[0], entry, members)]
        incoming[entry].append((header, index))
    return header


def _separate_barrier_loops(graph: Graph, flow: Flow) -> None:
    """Undo the folding of two loops into one header, where only the outer one holds a barrier.

    Invocations that take the inner cycle different numbers of times must still meet at the barrier.
    """
    latest_barrier = [NONE] * len(flow.rank)
    for rank, node in enumerate(flow.order):
        if node in graph.barriers:
            latest_barrier[node] = rank
        for source in flow.predecessors[node]:
            latest_barrier[node] = max(latest_barrier[node], latest_barrier[source])
    for header, latches in flow.latches.items():
        outer_latches = [latch for latch in latches if latest_barrier[latch] >= flow.rank[header]]
        if 0 < len(outer_latches) < len(latches):
            outer = graph.add([header])
            graph.carried[outer] = graph.carried.get(header, [header])
            if header in graph.outlives.get(graph.carried[outer][0], []):
                graph.outlives[graph.carried[outer][0]].append(outer)
            for source in flow.predecessors[header] + outer_latches:
                targets = graph.successors[source]
                targets[targets.index(header)] = outer


def _split_switch(graph: Graph, node: int) -> None:
    """Chain switches through their defaults."""
    if len(graph.cases[node]) <= MAX_SWITCH_CASES:
        return
    targets = graph.successors[node]
    cases = [(value, targets[slot]) for value, slot in graph.cases[node]]
    for start in range(0, len(cases), MAX_SWITCH_CASES):
        rest = graph.add([], graph.tests[node]) if start + MAX_SWITCH_CASES < len(cases) else targets[0]
        graph.set_switch(node, rest, cases[start : start + MAX_SWITCH_CASES])
        node = rest
