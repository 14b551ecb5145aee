"""What placement asks about a reducible graph: its loops, and where each dominator subtree leads."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from .dominators import DominatorTree
from .graph import NONE, Flow, Graph

# SPIR-V's limit on nested constructs.
MAX_DEPTH: Final = 1023
# Frontiers are cut short at this size, which keeps ladders linear. Structured code stays below it.
MAX_FRONTIER: Final = 8
# A join with more predecessors is reached by jumps, so that a long else-if chain stays flat.
MAX_NESTED_EDGES: Final = 32


def too_deep() -> Unsupported:
    return Unsupported(
        f"control flow is nested more than {MAX_DEPTH} deep, which is SPIR-V's limit",
        "move the inner loops to a function that is not inlined",
    )


class Shape:
    """A node's children in the dominator tree are *arms*, which have one predecessor, or *joins*."""

    def __init__(self, graph: Graph, flow: Flow, tree: DominatorTree) -> None:
        count = len(flow.rank)
        self.flow = flow
        self.tree = tree
        self._switches = set(graph.cases)
        # The header of the innermost natural loop, and of the one around each loop.
        self.loop_of = [NONE] * count
        self._outer: dict[int, int] = {}
        # By header: the targets of the edges that leave the loop, and the nodes outside whose parent is inside.
        self._exits: dict[int, set[int]] = {header: set() for header in flow.latches}
        self._tails: dict[int, set[int]] = {header: set() for header in flow.latches}
        # Of each subtree: its size, whether it holds a convergent operation, and the targets of edges that leave it.
        self.weight = [1] * count
        self.convergent = [node in graph.convergent for node in range(count)]
        self.frontier: list[list[int]] = [[] for _ in range(count)]
        self._frontiers_complete = True
        # Of each join: the roots of the subtrees that have it in their frontier.
        self._feeders: dict[int, list[int]] = {}
        # Each node's joins, last first.
        self._joins: dict[int, list[int]] = {}
        # Nodes that are placed by a loop instead of by their parent.
        self.moved = [False] * count
        self._measure_subtrees()
        if flow.latches:
            self._find_loops()
            self._find_exits(graph)

    def _measure_subtrees(self) -> None:
        parent = self.tree.parent
        for node in self.flow.order[:0:-1]:
            self.weight[parent[node]] += self.weight[node]
            if self.convergent[node]:
                self.convergent[parent[node]] = True
            if len(self.flow.predecessors[node]) > 1:
                self._joins.setdefault(parent[node], []).append(node)
                self._feeders[node] = self._extend_frontiers(node, self.flow.predecessors[node], parent[node])
            if node in self.flow.latches:
                self._extend_frontiers(node, self.flow.latches[node], node)

    def _extend_frontiers(self, target: int, sources: list[int], stop: int) -> list[int]:
        extended: list[int] = []
        for node in sources:
            while node != stop and target not in self.frontier[node]:
                if len(self.frontier[node]) == MAX_FRONTIER:
                    self._frontiers_complete = False
                    break
                self.frontier[node].append(target)
                extended.append(node)
                node = self.tree.parent[node]
        return extended

    def _find_loops(self) -> None:
        """Walk back from the latches, inner loops first, stepping over each finished loop to its header."""
        outermost = list(range(len(self.loop_of)))
        height: dict[int, int] = {}
        for header in self.flow.sort(list(self.flow.latches))[::-1]:
            self.loop_of[header], self._outer[header], height[header] = header, NONE, 1
            work = self.flow.latches[header].copy()
            while work:
                node = work.pop()
                while outermost[node] != node:
                    outermost[node] = outermost[outermost[node]]
                    node = outermost[node]
                if node == header:
                    continue
                outermost[node] = header
                work += self.flow.predecessors[node]
                if node in height:
                    self._outer[node] = header
                    height[header] = max(height[header], height[node] + 1)
                else:
                    self.loop_of[node] = header
            if height[header] > MAX_DEPTH:
                raise too_deep()

    def _find_exits(self, graph: Graph) -> None:
        for node in self.flow.order:
            if self.loop_of[node] != NONE:
                for target in graph.successors[node]:
                    backward = self.flow.rank[target] <= self.flow.rank[node]
                    self._note_exit(self._exits, node, target, target if backward else self._loop_around(target))
            self._note_exit(self._tails, self.tree.parent[node], node, self._loop_around(node))

    def _note_exit(self, exits: dict[int, set[int]], source: int, target: int, stop: int) -> None:
        loop = self.loop_of[source]
        while loop != stop and target not in exits[loop]:
            exits[loop].add(target)
            loop = self._outer[loop]

    def _loop_around(self, node: int) -> int:
        return self._outer.get(node, self.loop_of[node])

    def is_arm(self, node: int, parent: int) -> bool:
        sources = self.flow.predecessors[node]
        return len(sources) == 1 and sources[0] == parent and not self.moved[node]

    def joins(self, node: int) -> list[int]:
        """The joins that are still `node`'s to place, last first."""
        if node not in self._joins:
            return []
        return [join for join in self._joins[node] if not self.moved[join]]

    def _is_skipped_to(self, join: int, from_switches: bool) -> bool:
        """Whether an edge to `join` passes over a join inside one of its siblings, and so cannot simply fall there."""
        loops = (self._loop_around(join), self.loop_of[self.tree.parent[join]])
        for feeder in self._feeders[join]:
            parent = self.tree.parent[feeder]
            if parent == self.tree.parent[join] or self.loop_of[parent] not in loops:
                continue
            if parent in self._switches and not from_switches:
                continue
            for other in self._joins.get(parent, [])[:MAX_FRONTIER]:
                later = len(self.flow.predecessors[feeder]) == 1 or self.flow.rank[other] > self.flow.rank[feeder]
                if later and not self.moved[other]:
                    return True
        return False

    def needs_jumps(self, join: int, siblings: int, from_switches: bool) -> bool:
        """Whether nested selections alone would reach `join`, one of that many, only with a label or at great depth."""
        many = siblings > 1 or len(self.flow.predecessors[join]) > MAX_NESTED_EDGES
        return many or self._is_skipped_to(join, from_switches)

    def after_loop(self, header: int, preferred: list[int], flat: bool) -> list[int]:
        """The tails to place after the loop, in order. The others stay inside, as in `if (c) { tail; break; }`.

        The aim is that all breaks have one target. A convergent tail always goes after, where invocations meet again.
        """
        tails = self.flow.sort([tail for tail in self._tails[header] if not self.moved[tail]])
        if flat:
            return tails
        returning = self._returning(header, tails, preferred)
        tails = [tail for tail in tails if tail not in returning]
        targets = self._exits[header] - returning
        for index, tail in enumerate(tails):
            if len(targets) == 1 or self.convergent[tail]:
                return tails[index:]
            targets.discard(tail)
            targets.update(self.frontier[tail])
        if len(targets) < 2:
            return []
        return [tail for tail in tails if self.weight[tail] > 1 or len(self.flow.predecessors[tail]) > 1]

    def _returning(self, header: int, tails: list[int], preferred: list[int]) -> set[int]:
        """The tails that never go on to what follows the loop, and that no other tail leads to."""
        onward = {tail for tail in tails if self.convergent[tail]}
        if not self.frontier[header] and len(tails) == len(self._tails[header]):
            # The loop leads nowhere else, so one dead end is the rest of the function.
            ends = [tail for tail in tails if not self.frontier[tail] and self._is_near(tail, header)]
            joins = [tail for tail in ends if len(self.flow.predecessors[tail]) > 1]
            if ends:
                onward.add(self.heaviest([tail for tail in ends if tail in preferred] or joins or ends))
        returning: set[int] = set()
        for tail in reversed(tails):
            sources_known = self._frontiers_complete or len(self.flow.predecessors[tail]) == 1
            if sources_known and tail not in onward and returning.issuperset(self.frontier[tail]):
                returning.add(tail)
        for tail in tails:
            if tail not in returning:
                returning.difference_update(self.frontier[tail])
        return returning

    def _is_near(self, tail: int, header: int) -> bool:
        """Whether `tail` can be reached from the loop by a single break."""
        if self.loop_of[self.tree.parent[tail]] == header:
            return True
        return any(self.loop_of[source] == header for source in self.flow.predecessors[tail])

    def stays_in_loop(self, node: int, header: int) -> bool:
        return node in self._tails[header] and not self.moved[node]

    def heaviest(self, nodes: list[int]) -> int:
        best = nodes[0]
        for node in nodes:
            if self.weight[node] >= self.weight[best]:
                best = node
        return best

    def falling_case(self, switch: int, join: int) -> int:
        """The one case that may fall through into the case `join`, or NONE. Falling through does not reconverge."""
        sources = self.flow.predecessors[join]
        if sources[0] != switch or self.convergent[join] or self._is_skipped_to(join, False):
            return NONE
        cases = {self.tree.climb(source, self.flow.rank[switch]) for source in sources[1:]}
        return cases.pop() if len(cases) == 1 else NONE
