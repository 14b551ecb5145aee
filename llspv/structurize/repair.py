"""Restores SSA form once edges lead through added blocks.

Whatever must cross those blocks is treated as a variable, which is written at the end of some nodes and read elsewhere:
the label, the entry, each phi's incoming value, and each value whose definition no longer dominates a use.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Undef, i32, zero
from ..ir.types import FUNCTION, HAS_HANDLE, HAS_POINTER, I32, Type, pointer
from ..ir.values import Block, Function, Instruction, Value
from .dominators import DominatorTree
from .graph import Flow, Graph

# What fits in an instruction's 65,535 words.
MAX_PHI_EDGES: Final = 32766
# The phis of one variable may have this many operands, and that many more for each write and read. Past that it is kept
# in memory: many values that each cross a merge of many edges would otherwise make the output quadratic.
OPERAND_ALLOWANCE: Final = 48
OPERANDS_PER_ACCESS: Final = 16

# A *site* is the end of node n, written n, or its start, written ~n. Nothing is defined at the start of the function.
UNDEFINED: Final = ~0


class Variable:
    def __init__(self, type: Type, writes: dict[int, Value], headers: list[int], in_flight: bool) -> None:
        self.type = type
        self.writes = writes
        # The loop headers at which it may hold a value from the last iteration.
        self.headers = set(headers)
        # Whether it lives only between two of the function's own blocks.
        self.in_flight = in_flight
        # The ranks of the nodes in `writes` and `headers`.
        self.ranks: list[int] = []


class Repair:
    def __init__(self, function: Function, graph: Graph, flow: Flow, blocks: list[Block], defines_phis: bool) -> None:
        self.function = function
        # The workaround "undefined-phis", for a function with a dispatch loop.
        self.defines_phis = defines_phis and bool(graph.entries)
        self.graph = graph
        self.flow = flow
        self.blocks = blocks
        # Without guards and dispatchers there are no new paths, so dominance is as it was.
        self.tree = DominatorTree(flow) if graph.guards or graph.entries else None
        # By node: instructions to add before its own phis, after them, and before its terminator.
        self.added: dict[int, tuple[Block, Block, Block]] = {}
        self.builder = Builder(function, blocks[0])
        self.replaced = False

    def values(self, nodes: dict[Block, int]) -> None:
        """Reach each use that its definition does not dominate. Phis still name their old predecessors."""
        tree = self.tree
        if tree is None:
            return
        homes: dict[Value, int] = {}
        for node in range(self.graph.block_count):
            for instruction in self.blocks[node].instructions:
                if instruction.op != "alloca":
                    homes[instruction] = node
        uses: dict[Value, list[tuple[Instruction, int, int]]] = {}
        for node in self.graph.order:
            for instruction in self.blocks[node].instructions:
                for index, operand in enumerate(instruction.operands):
                    user = nodes[instruction.blocks[index]] if instruction.op == "phi" else node
                    home = homes.get(operand, user)
                    if home != user and not tree.dominates(home, user):
                        uses.setdefault(operand, []).append((instruction, index, ~user))
        for value, found in uses.items():
            variable = Variable(value.type, {homes[value]: value}, self.graph.outlives.get(homes[value], []), False)
            read = self._read(variable, [site for _, _, site in found])
            for (instruction, index, _), result in zip(found, read, strict=True):
                instruction.operands[index] = result

    def steering(self, writes: dict[int, Value], reads: dict[int, Instruction], headers: list[int]) -> None:
        """Supply the label or the entry."""
        if reads:
            values = self._read(Variable(I32, writes, headers, True), [~node for node in reads])
            for instruction, value in zip(reads.values(), values, strict=True):
                instruction.operands[0] = value

    def entries(self, reads: dict[int, Instruction]) -> None:
        writes: dict[int, Value] = {node: i32(entry) for node, entry in self.graph.entries.items()}
        self.steering(writes, reads, list(self.graph.carried))

    def phis(self, nodes: dict[Block, int]) -> None:
        headers: dict[int, list[int]] = {}
        for header, entries in self.graph.carried.items():
            for entry in entries:
                headers.setdefault(entry, []).append(header)
        for node in range(self.graph.block_count):
            block = self.blocks[node]
            if block.instructions[0].op != "phi":
                continue
            sources = self._sources(node)
            if all(source < self.graph.block_count for source in sources) and len(sources) <= MAX_PHI_EDGES:
                continue
            phis = block.phis()
            stays = 1 < len(sources) <= MAX_PHI_EDGES
            for phi in phis:
                writes = {nodes[source]: phi.operands[index] for index, source in enumerate(phi.blocks)}
                variable = Variable(phi.type, writes, headers.get(node, []), True)
                if stays:
                    phi.operands = self._read(variable, sources)
                    phi.blocks = [self.blocks[source] for source in sources]
                else:
                    read = self._read(variable, sources) if len(sources) == 1 else self._load(variable, [~node])
                    phi.replacement = read[0]
            if not stays:
                del block.instructions[: len(phis)]
                self.replaced = True

    def finish(self) -> None:
        for node, (phis, head, tail) in self.added.items():
            block = self.blocks[node]
            own, count = block.instructions, len(block.phis())
            block.instructions = phis.instructions + own[:count] + head.instructions + own[count:-1]
            block.instructions += [*tail.instructions, own[-1]]
        if self.replaced:
            self.function.apply_replacements()

    def _sources(self, node: int) -> list[int]:
        latches = self.flow.latches.get(node)
        return self.flow.predecessors[node] + latches if latches else self.flow.predecessors[node]

    def _at(self, node: int, part: int) -> Builder:
        if node not in self.added:
            self.added[node] = (Block(), Block(), Block())
        self.builder.block = list(self.added[node])[part]
        return self.builder

    def _origin(self, variable: Variable, site: int) -> int:
        """Where the value at `site` comes from: a write, or the start of a node where edges meet."""
        while site not in variable.writes:
            node = site if site >= 0 else ~site
            if node in variable.headers:
                return ~node
            if self.tree is not None:
                # Forward paths from a dominator stay between the two in rank, so skip stretches without a write.
                index = bisect_left(variable.ranks, self.flow.rank[node])
                if index == 0:
                    return UNDEFINED
                node = self.tree.climb(node, variable.ranks[index - 1])
            if variable.in_flight and node < self.graph.block_count:
                return UNDEFINED
            sources = self.flow.predecessors[node]
            if len(sources) > 1:
                return ~node
            site = sources[0]
        return site

    def _read(self, variable: Variable, sites: list[int]) -> list[Value]:
        if self.tree is not None:
            variable.ranks = sorted([self.flow.rank[node] for node in [*variable.writes, *variable.headers]])
        origins = [self._origin(variable, site) for site in sites]
        allowance = OPERAND_ALLOWANCE + OPERANDS_PER_ACCESS * (len(variable.writes) + len(sites))
        incoming: dict[int, list[int]] = {}
        work = origins.copy()
        while work:
            site = work.pop()
            if site >= UNDEFINED or ~site in incoming:
                continue
            sources = self._sources(~site) if ~site in variable.headers else self.flow.predecessors[~site]
            allowance -= len(sources)
            if allowance < 0 or len(sources) >= MAX_PHI_EDGES:
                return self._load(variable, sites)
            incoming[~site] = [self._origin(variable, source) for source in sources]
            work += incoming[~site]
        values = variable.writes.copy()
        filled = self.defines_phis and not variable.type.traits & HAS_HANDLE
        values[UNDEFINED] = zero(variable.type) if filled else Undef(variable.type)
        self._make_phis(variable, incoming, values)
        return [values[origin] for origin in origins]

    def _make_phis(self, variable: Variable, incoming: dict[int, list[int]], values: dict[int, Value]) -> None:
        """Add to `values` the value at the start of each node in `incoming`."""
        phis: dict[int, Instruction] = {}
        for node in self.flow.sort(list(incoming)):
            if node not in variable.headers:
                operands = [values[origin] for origin in incoming[node]]
                defined = [operand for operand in operands if operand is not values[UNDEFINED]] or operands[:1]
                dominates = len(defined) == len(operands) or not isinstance(defined[0], Instruction)
                if dominates and all(operand is defined[0] for operand in defined):
                    values[~node] = defined[0]
                    continue
            blocks = [self.blocks[source] for source in self._sources(node)]
            values[~node] = phis[node] = self._at(node, 0).phi([values[UNDEFINED]], blocks)
        for node, phi in phis.items():
            phi.operands = [values[origin] for origin in incoming[node]]
            # Around any other loop the value stays as it is.
            phi.operands += [phi] * (len(phi.blocks) - len(phi.operands))

    def _load(self, variable: Variable, sites: list[int]) -> list[Value]:
        type = variable.type
        slot_type = pointer(FUNCTION) if type.traits & HAS_POINTER else pointer(FUNCTION, type)
        slot = self._at(0, 1).emit("alloca", slot_type, source=type)
        for node, value in variable.writes.items():
            self._at(node, 2).store(value, slot)
        values = variable.writes.copy()
        for site in sites:
            if site not in values:
                values[site] = (self._at(site, 2) if site >= 0 else self._at(~site, 1)).load(type, slot)
        return [values[site] for site in sites]
