"""Random graphs, random structured programs, and shapes that stress one part of the structuriser."""

from dataclasses import dataclass


def random_graph(rng, size):
    """Any edges at all, from nearly acyclic to thoroughly tangled. Some nodes may be unreachable."""
    backward, reach = rng.choice([0, 0.05, 0.15, 0.4]), rng.choice([2, 4, size])

    def target(node):
        if node and rng.random() < backward:
            return rng.randint(max(1, node - reach), node)
        return rng.randint(node + 1, min(size - 1, node + reach))

    degrees = rng.choices([0, 1, 2, 3, 5], [1, 6, 16, 1, 1], k=size - 1)
    return [[target(node) for _ in range(degree or node == 0)] for node, degree in enumerate(degrees)] + [[]]


@dataclass
class Jumps:
    break_to: int | None = None
    continue_to: int | None = None


class StructuredProgram:
    """The blocks that a C front end makes of if, else, while, do, for, switch, break, continue and return."""

    def __init__(self, rng, depth=4, returns=True):
        self.rng, self.returns = rng, returns
        self.graph = []
        self.statements(self.block(), depth, Jumps())

    def block(self):
        self.graph.append([])
        return len(self.graph) - 1

    def link(self, source, *targets):
        if source is not None:
            self.graph[source] = list(targets)

    def statements(self, at, depth, jumps):
        """Returns the block in which control goes on, or None."""
        for _ in range(self.rng.randint(0, 2) if depth else 0):
            kind = self.rng.choice([self.if_, self.if_, self.if_else, self.while_, self.do, self.for_, self.switch])
            at = kind(at, depth - 1, jumps)
        targets = [target for target in (jumps.break_to, jumps.continue_to) if target is not None]
        roll = self.rng.random()
        if targets and roll < 0.3:
            return self.link(at, self.rng.choice(targets))
        return None if self.returns and roll > 0.95 else at

    def if_(self, at, depth, jumps):
        arm, after = self.block(), self.block()
        self.link(at, arm, after)
        self.link(self.statements(arm, depth, jumps), after)
        return after

    def if_else(self, at, depth, jumps):
        arms, after = [self.block(), self.block()], self.block()
        self.link(at, *arms)
        for arm in arms:
            self.link(self.statements(arm, depth, jumps), after)
        return after

    def while_(self, at, depth, jumps):
        test, body, after = self.block(), self.block(), self.block()
        self.link(at, test)
        self.link(test, *([body, after] if self.rng.random() < 0.8 else [body]))
        self.link(self.statements(body, depth, Jumps(after, test)), test)
        return after

    def do(self, at, depth, jumps):
        body, test, after = self.block(), self.block(), self.block()
        self.link(at, body)
        self.link(self.statements(body, depth, Jumps(after, test)), test)
        self.link(test, body, after)
        return after

    def for_(self, at, depth, jumps):
        test, body, step, after = (self.block() for _ in range(4))
        self.link(at, test)
        self.link(test, body, after)
        self.link(self.statements(body, depth, Jumps(after, step)), step)
        self.link(step, test)
        return after

    def switch(self, at, depth, jumps):
        cases, after = [self.block() for _ in range(self.rng.randint(2, 4))], self.block()
        self.link(at, self.rng.choice([after, *cases]), *cases)
        for case, following in zip(cases, [*cases[1:], after], strict=True):
            end = self.statements(case, depth, Jumps(after, jumps.continue_to))
            self.link(end, self.rng.choice([after, following]))
        return after


def _repeat(count, unit, last):
    """`count` copies of `unit(base, end)` after an entry, where `end` is the first node of `last`."""
    width = len(unit(0, 0))
    end = 1 + count * width
    return [[1], *[targets for base in range(1, end, width) for targets in unit(base, end)], *last(end)]


def _exit(end):
    return [[]]


def nested_loops(count):
    headers = [[node + 1] for node in range(count + 1)]
    return [*headers, *[[count - index, count + index + 2] for index in range(count)], []]


def nested_ifs(count):
    tests = [[node + 1, 2 * count - node] for node in range(count)]
    return [*tests, *[[node + 1] for node in range(count, 2 * count)], []]


def ladder(count):
    """Each step of one chain may cross to the matching step of another."""
    steps = [[node + 1, count + node + 1] for node in range(count)]
    return [*steps, *[[node + 1] for node in range(count, 2 * count)], []]


def fall_through(count):
    return [list(range(count + 1, 0, -1)), *[[node + 1] for node in range(1, count + 1)], []]


def wide_switch(count):
    return [list(range(1, count + 1)), *[[count + 1] for _ in range(count)], []]


def two_way_chain(count):
    """Entered at both ends, so that each cycle holds another with two entries."""
    return [[1, count], [2], *[[node + 1, node - 1] for node in range(2, count + 1)], []]


def state_machine(count):
    """Every state is an entry of one cycle."""
    return [list(range(1, count + 1)), *[[node % count + 1, count + 1] for node in range(1, count + 1)], []]


def loop_exits(count):
    """Each of a loop's many exits leads to its own step of a chain."""
    body = [[node % count + 1, count + node] for node in range(1, count + 1)]
    return [[1, count + 1], *body, *[[node + 1] for node in range(count + 1, 2 * count + 1)], []]


STRESS_SHAPES = {
    "diamonds": lambda count: _repeat(count, lambda at, end: [[at + 1, at + 2], [at + 3], [at + 3]], _exit),
    "goto_end": lambda count: _repeat(count, lambda at, end: [[at + 1, end]], _exit),
    "else_ifs": lambda count: _repeat(count, lambda at, end: [[at + 1, at + 2], [end]], _exit),
    "skips": lambda count: _repeat(count, lambda at, end: [[at + 1, min(at + 2, end)]], _exit),
    "loops": lambda count: _repeat(count, lambda at, end: [[at + 1], [at, at + 2]], _exit),
    "loops_with_gotos": lambda count: _repeat(count, lambda at, end: [[at + 1, end], [at, at + 2]], _exit),
    "switches": lambda count: _repeat(count, lambda at, end: [[at + 2, at + 1, end], [end]], _exit),
    "tangles": lambda count: _repeat(count, lambda at, end: [[at + 1, at + 2], [at + 2], [at + 1, at + 3]], _exit),
    **{
        shape.__name__: shape
        for shape in (nested_ifs, ladder, fall_through, wide_switch, two_way_chain, state_machine, loop_exits)
    },
}
