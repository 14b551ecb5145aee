"""Nests a reducible graph into selections, switches and loops, by one walk down its dominator tree.

An arm goes inside its parent's construct and a join after it. An edge to a join becomes a break, a continue, or a
*fall* from merge to merge. Where edges with different targets meet, they set the label, and guards sort them out:

    if (a) { if (b) { X; label = Z; } else label = Y; } else label = Y;
    if (label == Y) Y;
    Z;

A *scope*, which is a switch with only a default, avoids the label wherever one level of break is enough:

    switch (0) { default: if (a) { if (b) { X; break; } } Y; }
    Z;
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from .graph import NONE, Graph
from .shape import MAX_DEPTH, MAX_FRONTIER, Shape, too_deep

# From this depth on, the larger part of a branch follows it under a guard, so only loops and log n levels add to it.
FLAT_DEPTH: Final = 64

# How an edge reaches its target. Each jump is a bit.
ARM: Final = 0
FALL: Final = 1
SWITCH_BREAK: Final = 2
LOOP_BREAK: Final = 4
CONTINUE: Final = 8


class Edge:
    """A slot that is yet to be connected. With several targets, the label has been set to one of them."""

    __slots__ = ("node", "slot", "targets")

    def __init__(self, node: int, slot: int, targets: set[int]) -> None:
        self.node = node
        self.slot = slot
        self.targets = targets


class Context:
    """The innermost loop or switch, and the jumps that leave it. `level` counts the loops and switches around."""

    __slots__ = ("_around", "breaks", "continues", "level", "next")

    def __init__(self, level: int, loop: Context | None = None) -> None:
        self.level = level
        # Of a switch: the loop around it. A loop that named itself here would be left to the cycle collector.
        self._around = loop
        # Of a loop: the node that a continue is bound for.
        self.next = NONE
        self.breaks: list[Edge] = []
        self.continues: list[Edge] = []

    @property
    def loop(self) -> Context:
        return self._around or self


class Nested:
    """Work that `Placement.run` is to finish before it resumes the generator that yields this."""

    __slots__ = ("steps",)

    def __init__(self, steps: Iterator[Nested]) -> None:
        self.steps = steps


class Placement:
    """Each `work` list holds the nodes that are to follow in the current sequence, last first."""

    def __init__(self, graph: Graph, shape: Shape) -> None:
        self.graph = graph
        self.shape = shape
        self.order: list[int] = []
        self.depth = 0
        self.context = Context(0)
        # The level of the context in which each waiting node will be placed.
        self.level = [0] * len(graph.successors)
        # The edges that fall to the next block, and the header whose merge that block will be.
        self.falling: list[Edge] = []
        self.open = NONE

    def run(self) -> None:
        stack = [self._sequence([0])]
        while stack:
            nested = next(stack[-1], None)
            if nested is None:
                stack.pop()
            else:
                stack.append(nested.steps)
        self._finish()
        self.graph.order = self.order

    # Edges

    def _kind(self, target: int) -> int:
        context = self.context
        if target == context.loop.next:
            return CONTINUE
        if self.level[target] < context.loop.level:
            return LOOP_BREAK
        return SWITCH_BREAK if self.level[target] < context.level else FALL

    def _route(self, edge: Edge) -> bool:
        """Make `edge` a jump if one serves all its targets; otherwise let it fall."""
        kinds = FALL
        if len(edge.targets) <= MAX_FRONTIER:
            kinds = 0
            for target in edge.targets:
                kinds |= self._kind(target)
        context = self.context
        if kinds == CONTINUE:
            context.loop.continues.append(edge)
        elif kinds == LOOP_BREAK:
            context.loop.breaks.append(edge)
        elif not kinds & FALL and context is not context.loop:
            context.breaks.append(edge)
        else:
            self.falling.append(edge)
            return False
        return True

    def _connect(self, edges: list[Edge], node: int) -> set[int]:
        """Lead `edges` to `node`, and place it. Returns their targets."""
        self.order.append(node)
        if len(edges) == 1:
            self.graph.successors[edges[0].node][edges[0].slot] = node
            return edges[0].targets
        single = [(edge, target) for edge in edges if len(edge.targets) == 1 for target in edge.targets]
        targets: set[int] = set()
        for edge in edges:
            self.graph.successors[edge.node][edge.slot] = node
            if len(edge.targets) > len(targets):
                targets, edge.targets = edge.targets, targets
            targets |= edge.targets
        if len(targets) > 1:
            for edge, target in single:
                self.graph.labels.setdefault(edge.node, {})[edge.slot] = target
        return targets

    def _arrive(self, node: int) -> set[int]:
        """Make `node` the next block."""
        if self.open != NONE:
            self.graph.merges[self.open] = node
            self.open = NONE
        edges, self.falling = self.falling, []
        return self._connect(edges, node)

    def _all_fall_to(self, node: int) -> bool:
        return all(len(edge.targets) == 1 and node in edge.targets for edge in self.falling)

    def _finish(self) -> list[Edge]:
        """End a sequence, giving its last construct an empty merge. Returns the edge that falls out, if any."""
        if self.open != NONE:
            merge = self.graph.add([NONE] if self.falling else [])
            targets = self._arrive(merge)
            if targets:
                self._route(Edge(merge, 0, targets))
        edges, self.falling = self.falling, []
        return edges

    def _wait(self, nodes: list[int], work: list[int]) -> None:
        for node in nodes:
            self.level[node] = self.context.level
        work += nodes

    # Sequences

    def _sequence(self, work: list[int]) -> Iterator[Nested]:
        while work:
            node = work.pop()
            steps = self._place(node, work) if self._all_fall_to(node) else self._guard(node, work)
            if steps is not None:
                yield Nested(steps)

    def _place(self, node: int, work: list[int]) -> Iterator[Nested] | None:
        self._arrive(node)
        return self._loop(node, work) if node in self.shape.flow.latches else self._leave(node, work)

    def _leave(self, node: int, work: list[int]) -> Iterator[Nested] | None:
        """Deal with the terminator of `node`. Returns what is left to do if that opens a construct."""
        if node in self.graph.cases:
            return self._switch(node, work)
        joins = self.shape.joins(node)
        if joins and self._wants_scope(node, joins):
            return self._scope(node, joins, work)
        self._wait(joins, work)
        return self._branch(node, node, work)

    def _enter(self, node: int) -> int:
        """Open a construct at `node`, or just after it if it heads one already. Returns the header."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()
        if node in self.graph.merges:
            node = self.graph.move_branch(node)
            self.order.append(node)
        self.graph.merges[node] = NONE
        return node

    def _close(self, header: int, edges: list[Edge]) -> None:
        self.depth -= 1
        self.open, self.falling = header, edges

    def _is_too_deep(self, child: int, parent: int) -> bool:
        return self.depth >= FLAT_DEPTH and 2 * self.shape.weight[child] > self.shape.weight[parent]

    # Selections

    def _branch(self, node: int, at: int, work: list[int]) -> Iterator[Nested] | None:
        """`at` holds the branch of `node`, which has up to two targets."""
        targets = self.graph.successors[at]
        kinds: list[int] = []
        for target in targets:
            if not self.shape.is_arm(target, node):
                kinds.append(self._kind(target))
            elif len(targets) == 1 or self._is_too_deep(target, node):
                self._wait([target], work)
                kinds.append(FALL)
            else:
                kinds.append(ARM)
        if len(kinds) == 2 and min(kinds[0], kinds[1]) == ARM and max(kinds[0], kinds[1]) <= FALL:
            return self._selection(at, kinds, work)
        if len(kinds) == 2 and kinds[0] == kinds[1]:
            # Both edges would lead to one block, so the condition only picks the label.
            self.graph.labels[at] = {0: targets[0], 1: targets[1]}
            self.graph.successors[at] = [NONE]
            self._route(Edge(at, 0, set(targets)))
            return None
        # A conditional branch needs no merge if one of its targets is a break or a continue.
        for slot, target in enumerate(targets):
            if kinds[slot] == ARM:
                self._wait([target], work)
            self._route(Edge(at, slot, {target}))
        return None

    def _selection(self, at: int, kinds: list[int], work: list[int]) -> Iterator[Nested]:
        header = self._enter(at)
        targets = self.graph.successors[header]
        first = 1 if self.shape.weight[targets[1]] < self.shape.weight[targets[0]] else 0
        edges: list[Edge] = []
        for slot in (first, 1 - first):
            target = targets[slot]
            if kinds[slot] == ARM and (slot == first or edges):
                yield Nested(self._sequence([target]))
                edges += self._finish()
                continue
            if kinds[slot] == ARM:
                # Nothing falls out of the lighter arm, so the heavier one is the merge.
                self._wait([target], work)
            edges.append(Edge(header, slot, {target}))
        self._close(header, edges)

    def _test_label(self, target: int) -> Edge:
        """Lead the falling edges to a new guard, and those for `target` on. Returns the edge that the rest take."""
        guard = self.graph.add([NONE, NONE])
        self.graph.guards[guard] = target
        targets = self._arrive(guard)
        targets.remove(target)
        self._route(Edge(guard, 0, {target}))
        return Edge(guard, 1, targets)

    def _guard(self, node: int, work: list[int]) -> Iterator[Nested]:
        rest = self._test_label(node)
        if self._route(rest):
            work.append(node)
            return
        self.falling.pop()
        flat = self.depth >= FLAT_DEPTH
        self._enter(rest.node)
        steps = self._place(node, work) if flat else self._sequence([node])
        if steps is not None:
            yield Nested(steps)
        self._close(rest.node, [rest, *self._finish()])

    # Scopes and switches

    def _wants_scope(self, node: int, joins: list[int]) -> bool:
        """Whether to reach the last join of a two-way branch by breaks."""
        if self.depth >= FLAT_DEPTH or not self.shape.needs_jumps(joins[0], len(joins), False):
            return False
        if self.context is not self.context.loop:
            # Nothing can break from a scope to the switch around it.
            arms = [target for target in self.graph.successors[node] if self.shape.is_arm(target, node)]
            exits = {target for inside in arms + joins[1:] for target in self.shape.frontier[inside]}
            return all(self._kind(target) != SWITCH_BREAK for target in exits.difference(joins))
        return True

    def _scope(self, node: int, joins: list[int], work: list[int]) -> Iterator[Nested]:
        self._wait(joins[:1], work)
        header = self._enter(node)
        at = self.graph.move_branch(header)
        self.order.append(at)
        self.graph.cases[header] = []
        around = self.context
        context = self.context = Context(around.level + 1, around.loop)
        inside: list[int] = []
        self._wait(joins[1:], inside)
        steps = self._branch(node, at, inside)
        if steps is not None:
            yield Nested(steps)
        yield Nested(self._sequence(inside))
        edges = self._finish()
        self.context = around
        self._close(header, context.breaks + edges)

    def _switch(self, node: int, work: list[int]) -> Iterator[Nested]:
        targets = self.graph.successors[node].copy()
        arms = [target for target in targets if self.shape.is_arm(target, node)]
        children = arms + self.shape.joins(node)
        self._wait(children, [])
        falls_from = {join: self.shape.falling_case(node, join) for join in children[len(arms) :]}
        after = {join for join, case in falls_from.items() if case == NONE}
        after.update([child for child in children if self._is_too_deep(child, node)])
        if not after:
            after = self._switch_merge(targets, children, falls_from)
        header = self._enter(node)
        around = self.context
        context = self.context = Context(around.level + 1, around.loop)
        self._wait([child for child in children if child not in after], [])
        placed: set[int] = set()
        for case in [arm for arm in arms if arm not in after]:
            while case != NONE:
                placed.add(case)
                yield Nested(self._sequence([case]))
                edges = self._finish()
                following = min(edges[0].targets) if edges and len(edges[0].targets) == 1 else NONE
                if falls_from.get(following) == case and following not in after:
                    self.falling, case = edges, following
                else:
                    context.breaks += edges
                    case = NONE
        self._other_cases(header, [(slot, target) for slot, target in enumerate(targets) if target not in placed])
        self.context = around
        self._wait(self.shape.flow.sort([child for child in children if child not in placed])[::-1], work)
        self._close(header, context.breaks)

    def _switch_merge(self, targets: list[int], children: list[int], falls_from: dict[int, int]) -> set[int]:
        """Of `children` that could all be cases, the one that had better be the merge, if that costs no label."""
        siblings = set(children)
        if self._leads_on(targets, siblings):
            return set()
        onward = [child for child in children if self._leads_on(self.shape.frontier[child], siblings)]
        if len(onward) > 1:
            return set()
        last = [child for child in onward or children if siblings.isdisjoint(self.shape.frontier[child])]
        # A case falls into at most one other.
        contested = [
            child
            for child in last
            if child in falls_from and len(siblings.intersection(self.shape.frontier[falls_from[child]])) > 1
        ]
        return {self.shape.heaviest(contested or last)} if last else set()

    def _leads_on(self, targets: list[int], siblings: set[int]) -> bool:
        """Whether any of `targets` lies beyond a switch, and can be reached only through its merge."""
        return any(target not in siblings and self._kind(target) <= SWITCH_BREAK for target in targets)

    def _other_cases(self, header: int, slots: list[tuple[int, int]]) -> None:
        """A switch's targets are its merge, for one destination, or blocks of its own."""
        direct = True
        for slot, target in slots:
            leaves_loop = self._kind(target) > SWITCH_BREAK
            if direct and not leaves_loop:
                self.context.breaks.append(Edge(header, slot, {target}))
                direct = False
                continue
            case = self.graph.successors[header][slot] = self.graph.add([NONE])
            self.order.append(case)
            if leaves_loop:
                self._route(Edge(case, 0, {target}))
            else:
                self.context.breaks.append(Edge(case, 0, {target}))

    # Loops

    def _loop(self, header: int, work: list[int]) -> Iterator[Nested]:
        latch = self._sole_latch(header)
        exits = [] if latch == NONE else [target for target in self.graph.successors[latch] if target != header]
        is_join = latch not in (NONE, header) and len(self.shape.flow.predecessors[latch]) > 1
        preferred = exits if is_join and self._wants_continues(latch) else []
        after = self.shape.after_loop(header, preferred, self.depth >= FLAT_DEPTH)
        for tail in after:
            self.shape.moved[tail] = True
        self._wait(after[::-1], work)
        # A continue target may leave the loop only by a break. Where the latch cannot serve, an empty block does.
        leaves_by_tail = any(self.shape.stays_in_loop(target, header) for target in exits)
        if leaves_by_tail or (is_join and not self._wants_continues(latch)):
            latch = NONE
        self._enter(header)
        around = self.context
        context = self.context = Context(around.level + 1)
        context.next = header if latch == NONE else latch
        if latch != header:
            if latch != NONE:
                self.shape.moved[latch] = True
            body: list[int] = []
            steps = self._leave(header, body)
            if steps is not None:
                yield Nested(steps)
            yield Nested(self._sequence(body))
            self._end_body()
            if latch == NONE:
                latch = self.graph.add([header])
            self._connect(context.continues, latch)
        self.graph.continues[header] = latch
        for slot, target in enumerate(self.graph.successors[latch]):
            if target != header:
                context.breaks.append(Edge(latch, slot, {target}))
        self.context = around
        self._close(header, context.breaks)

    def _sole_latch(self, header: int) -> int:
        latches = self.shape.flow.latches[header]
        latch = latches[0]
        return NONE if len(latches) > 1 or self.shape.loop_of[latch] != header or latch in self.graph.cases else latch

    def _wants_continues(self, latch: int) -> bool:
        """Invocations are sure to meet again only at a merge, and drivers prefer one edge to a continue target."""
        if latch in self.graph.convergent:
            return False
        parent = self.shape.tree.parent[latch]
        if parent in self.graph.cases and len(self.shape.frontier[parent]) > len(self.shape.frontier[latch]):
            return True
        return self.shape.needs_jumps(latch, len(self.shape.joins(parent)), True)

    def _end_body(self) -> None:
        """What still falls has a label, and is bound for the next iteration or for beyond the loop."""
        context = self.context
        if any(context.next in edge.targets for edge in self.falling) and not self._all_fall_to(context.next):
            context.breaks.append(self._test_label(context.next))
        context.breaks += self._finish()
