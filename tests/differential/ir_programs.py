"""Whole programs in LLVM IR: a kernel and its helpers, each with any control flow, which fuel keeps finite."""

import random

import networkx
from flow.graphs import StructuredProgram, random_graph

from . import ir_memory, ir_values
from .ir_body import Body, Counters
from .ir_memory import CONSTANT, GLOBAL, LOCAL, PRIVATE, ROOM, Pointer
from .ir_types import I32, I64, Type, Value, memory_leaf, random_aggregate, random_constant, random_leaf, splat
from .program import DATA_BYTES, GROUP, OUT_BYTES, Program, Removable

HEADER = """target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64"
declare spir_func i64 @_Z13get_global_idj(i32)
"""
# How many branches may go backward in one call.
FUEL = 5
BUFFER = f"ptr addrspace({GLOBAL})"


def _ordered(graph):
    """Reachable nodes in reverse post-order, in which each has a way forward or no successor."""
    edges = networkx.DiGraph([(node, target) for node, targets in enumerate(graph) for target in targets])
    edges.add_node(0)
    rank = {node: index for index, node in enumerate(list(networkx.dfs_postorder_nodes(edges, 0))[::-1])}
    graph = [sorted([rank[target] for target in graph[node]], reverse=True) for node in rank]
    stuck = [targets for node, targets in enumerate(graph) if targets and targets[0] <= node]
    for targets in stuck:
        targets.insert(0, len(graph))
    return [*graph, []] if stuck else graph


class Flow:
    """Fills a graph. Fuel, a hash of the path and a moving pointer pass through every block; other phis are random."""

    def __init__(self, body, graph, statements, leave):
        self.body, self.rng, self.graph, self.statements, self.leave = body, body.rng, graph, statements, leave
        edges = networkx.DiGraph([(node, target) for node, targets in enumerate(graph) for target in targets])
        edges.add_node(0)
        self.parents = networkx.immediate_dominators(edges, 0)
        self.sources = [
            [source for source, targets in enumerate(graph) for t in targets if t == node] for node in range(len(graph))
        ]
        self.bases = body.pointers.copy()
        start = self.rng.choice(self.bases)
        self.stride = body.only_type or Type(self.rng.choice([8, 16, 32, 64]))
        if start.ahead - FUEL * self.stride.size < ROOM:
            self.stride = Type(members=(Type(8),), brackets="[]") if start.ahead >= ROOM + FUEL else None
        size = self.stride.size if self.stride else 0
        self.cursor = start.moved(start.name, 0, FUEL * size, size)
        self.blocks, self.ends, self.phis = [], [], []

    def write(self, count):
        body = self.body
        state = [splat(I32, FUEL), splat(I32, 0), self.cursor]
        for node in range(len(self.graph)):
            if node:
                body.parts = [f"b{node}:"]
                body.values, body.pointers = (list(pool) for pool in self.ends[self.parents[node]][:2])
                state = self.enter(node)
            body.pointers.append(state[2])
            for _ in range(self.rng.randint(0, max(2, 2 * count // len(self.graph))) if len(self.graph) > 1 else count):
                body.statement(self.rng.choice(self.statements))
            state[1] = body.binary("add", body.binary("mul", state[1], splat(I32, 31)), splat(I32, node))
            terminator = self.terminator(node, state)
            self.blocks.append((body.parts, terminator))
            self.ends.append((body.values, body.pointers, state))
        for node, phi, slot, line in self.phis:
            incoming = {source: self.incoming(source, phi, slot).name for source in dict.fromkeys(self.sources[node])}
            pairs = ", ".join(f"[{incoming[source]}, %b{source}]" for source in self.sources[node])
            self.blocks[node][0][line] = f"  {phi.name} = phi {phi.type} {pairs}"
        return [part for parts, terminator in self.blocks for part in (*parts, f"  {terminator}")]

    def enter(self, node):
        if self.sources[node] == [self.parents[node]]:
            return list(self.ends[self.parents[node]][2])
        body, rng = self.body, self.rng
        state = [Value(I32, body.name()), Value(I32, body.name()), self.cursor._replace(name=body.name())]
        values = [Value(rng.choice(body.palette), body.name()) for _ in range(rng.randint(0, 2))]
        base = rng.choice(self.bases)
        alignment = min(base.alignment, body.only_type.alignment if body.only_type else rng.choice([1, 4]))
        pointers = [Pointer(body.name(), base.space, ROOM, 0, alignment, base.writable)][: rng.randint(0, 1)]
        for slot, phi in enumerate(state + values + pointers):
            self.phis.append((node, phi, slot, len(body.parts)))
            body.parts.append("")
        body.values += values
        body.pointers += pointers
        for value in values:
            body.statement(lambda body, value=value: body.observe(value))
        return state

    def incoming(self, source, phi, slot):
        body = self.body
        body.parts = self.blocks[source][0]
        body.values, body.pointers, state = self.ends[source]
        if slot < len(state):
            return state[slot]
        if isinstance(phi, Pointer):
            return self.rng.choice([pointer for pointer in body.pointers if pointer.covers(phi)])
        return body.value(phi.type)

    def terminator(self, node, state):
        body, rng = self.body, self.rng
        labels = [f"label %b{target}" for target in self.graph[node]]
        if not labels:
            body.statement(lambda body: body.observe(state[1]))
            return self.leave(body)
        if len(labels) == 1:
            return f"br {labels[0]}"
        type = Type(
            1
            if len(labels) == 2 and rng.random() < 0.9
            else rng.choice([len(labels).bit_length(), 8, 32, 32, 64, 37, 100])
        )
        choice = body.emit(
            type, f"add {ir_values.condition(body) if type.bits == 1 else body.below(type, len(labels))}, 0"
        )
        # Shrinking may fix the choice: to 0, or else to 1.
        for fixed in (1, 0):
            body.parts[-1] = Removable([body.parts[-1]], f"  {choice.name} = add {splat(type, fixed)}, 0")
        if self.graph[node][-1] <= node:
            # Choice 0 goes forward.
            alive = body.compare("ne", state[0], splat(I32, 0))
            choice = body.select(alive, choice, splat(type, 0))
            spent = body.resize(alive, I32, "zext")
            state[0] = body.binary("sub", state[0], spent)
            if self.stride:
                state[2] = state[2]._replace(
                    name=body.emit("", f"getelementptr {self.stride}, {state[2]}, {spent}").name
                )
        if type.bits == 1:
            return f"br {choice}, {labels[1]}, {labels[0]}"
        # Spread the cases over the type's range.
        factor = rng.choice([1, 1, -1, rng.getrandbits(type.bits) | 1])
        cases = " ".join(f"{splat(type, index * factor)}, {label}" for index, label in enumerate(labels) if index)
        return f"switch {body.binary('mul', choice, splat(type, factor))}, {labels[0]} [{cases}]"


class Generator:
    def __init__(self, seed):
        self.seed = seed
        self.rng = rng = random.Random(seed)
        self.counters = Counters()
        first = random_leaf(rng)._replace(is_float=False)
        self.palette = [first, *[random_leaf(rng) for _ in range(rng.randint(0, 2))]]
        self.palette += [random_aggregate(rng, random_leaf)][: rng.random() < 0.3]
        self.only_type = memory_leaf(rng) if rng.random() < 0.3 else None
        if self.only_type and self.only_type.size * 8 != self.only_type.total_bits:
            self.only_type = I32
        memory_share = rng.choice([0, 1, 1, 4])
        self.statements = ir_values.STATEMENTS + ir_memory.STATEMENTS * memory_share
        self.uses_memory = memory_share > 0
        self.parts = []

    def body(self):
        return Body(self.rng, self.palette, self.only_type, self.counters)

    def graph(self, size):
        if size == 1:
            return [[]]
        rng = self.rng
        return StructuredProgram(rng, 2).graph if size > 4 and rng.random() < 0.3 else random_graph(rng, size)

    def function(self, head, body, graph, count, leave):
        blocks = Flow(body, _ordered(graph), self.statements, leave).write(count)
        self.parts += [f"define {head} {{", "b0:", *body.allocas, *blocks, "}"]

    def helper(self, index, bases):
        """Write a function, and let later code call it."""
        rng, body = self.rng, self.body()
        result, name = rng.choice(self.palette), f"@f{self.seed}.{index}"
        body.values = [Value(rng.choice(self.palette), body.name()) for _ in range(rng.randint(0, 3))]
        base = rng.choice(bases)
        promised = Pointer(
            body.name(), base.space, ROOM + 16, 0, min(base.alignment, rng.choice([4, 16])), base.writable
        )
        scratch = Pointer("%scratch", GLOBAL, DATA_BYTES)
        body.pointers, arguments = [promised, scratch], body.values.copy()
        parameters = ", ".join(map(str, [f"{BUFFER} %out", f"{BUFFER} %in", scratch, promised, *arguments]))
        head = f"internal spir_func {result} {name}({parameters})"
        self.function(head, body, self.graph(rng.choice([1, 4])), 3, lambda body: f"ret {body.value(result)}")

        def call(caller):
            fitting = [pointer for pointer in caller.pointers if pointer.covers(promised)]
            if not fitting:
                return None
            values = [rng.choice(fitting), *[caller.value(argument.type) for argument in arguments]]
            listed = ", ".join(map(str, [f"{BUFFER} %out", f"{BUFFER} %in", scratch, *values]))
            return caller.emit(result, f"call spir_func {result} {name}({listed})")

        self.statements = self.statements + [call] * (len(self.statements) // 10)

    def object_type(self):
        element = self.only_type or Type(self.rng.choice([8, 16, 32, 64]), self.rng.choice([0, 0, 4]))
        half = Type(members=(element,) * (DATA_BYTES // 2 // element.size), brackets="[]")
        whole = Type(members=(element,) * (DATA_BYTES // element.size), brackets="[]")
        other = half if self.only_type else Type(members=(I32,) * (DATA_BYTES // 8), brackets="[]")
        return self.rng.choice([whole, whole, Type(members=(half, other), brackets="{}")])

    def copy(self, body, target, source):
        body.line(f"call void @llvm.memcpy({target.type} align 16 {target.name}, {source}, i64 {DATA_BYTES}, i1 false)")

    def objects(self, body):
        """Pointers to the work-item's own memory, of each kind that this program uses."""
        rng, seed = self.rng, self.seed
        made = [Pointer("%scratch", GLOBAL, DATA_BYTES, object="data")]
        for index, kind in enumerate(
            rng.choices(["more", "private", "local", "table"], k=2) if self.uses_memory else []
        ):
            type, symbol = self.object_type(), f"@g{seed}.{index}"
            if kind == "more":
                name = body.emit("", f"getelementptr [{DATA_BYTES} x i8], {BUFFER} %more, i64 %id").name
                made.append(Pointer(name, GLOBAL, DATA_BYTES, object="more"))
            elif kind == "table":
                self.parts.append(
                    f"{symbol} = internal addrspace({CONSTANT}) constant {random_constant(rng, type)}, align 16"
                )
                made.append(Pointer(symbol, CONSTANT, DATA_BYTES, writable=False, object=symbol))
            elif kind == "private":
                made.append(Pointer(body.alloca(type).name, PRIVATE, DATA_BYTES, object=symbol))
            else:
                self.parts.append(f"{symbol} = internal addrspace({LOCAL}) global [{GROUP} x {type}] undef, align 16")
                lane = body.binary("and", Value(I64, "%id"), splat(I64, GROUP - 1))
                name = body.emit("", f"getelementptr {type}, ptr addrspace({LOCAL}) {symbol}, {lane}").name
                made.append(Pointer(name, LOCAL, DATA_BYTES, object=symbol))
            if kind in ("private", "local"):
                self.copy(body, made[-1], f"{BUFFER} align 16 %in")
        return made

    def kernel(self, graph):
        body = self.body()
        body.line("%id = call spir_func i64 @_Z13get_global_idj(i32 0)")
        for name, buffer, size in (
            ("out", "outs", OUT_BYTES),
            ("in", "ins", DATA_BYTES),
            ("scratch", "data", DATA_BYTES),
        ):
            body.line(f"%{name} = getelementptr [{size} x i8], {BUFFER} %{buffer}, i64 %id")
        body.pointers = bases = self.objects(body)
        hidden = [base for base in bases if base.space in (PRIVATE, LOCAL)]
        # What the host cannot see is copied to the start of `%out` at the end.
        self.counters.out = DATA_BYTES * len(hidden)
        for index in range(self.rng.choice([0, 0, 1, 2])):
            self.helper(index, bases)

        def leave(body):
            for index, base in enumerate(hidden):
                name = body.emit("", f"getelementptr i8, {BUFFER} %out, i64 {index * DATA_BYTES}").name
                self.copy(body, Pointer(name, GLOBAL, 0), f"{base.type} align 16 {base.name}")
                body.parts[-1] = Removable([body.parts[-1]])
            return "ret void"

        graph = graph or self.graph(self.rng.choice([1, 1, 5, 9, 14]))
        parameters = ", ".join(f"{BUFFER} %{name}" for name in ("outs", "ins", "data", "more"))
        self.function(f"spir_kernel void @k{self.seed}({parameters})", body, graph, 12, leave)


def generate(seed, graph=None):
    """The kernel's control flow is `graph`, if that is given."""
    generator = Generator(seed)
    generator.kernel(graph)
    return Program(seed, "ir", generator.parts)
