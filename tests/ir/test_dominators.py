"""Dominators and their frontiers, against networkx, on reducible and irreducible graphs."""

import random

import networkx
import pytest

from llspv.ir.builder import Builder
from llspv.ir.cfg import reverse_postorder
from llspv.ir.constants import i32
from llspv.ir.dominators import Dominators
from llspv.ir.types import VOID
from llspv.ir.values import Block, Function, Module


@pytest.mark.parametrize("size", [2, 6, 15, 60])
def test_any_graph(size):
    rng = random.Random(size)
    for _ in range(100):
        function = Function(Module("", 64), "f", VOID, [])
        function.blocks = [Block() for _ in range(size)]
        for block in function.blocks:
            targets = rng.choices(function.blocks[1:], k=rng.choice([1, 2, 2, 3]))
            Builder(function, block).terminate("switch", [i32(0)], targets)
        blocks = reverse_postorder(function)
        tree = Dominators(blocks)
        graph = networkx.DiGraph([(tree.nodes[b], tree.nodes[target]) for b in blocks for target in b.successors])
        parents = networkx.immediate_dominators(graph, 0)
        assert tree.parent[1:] == [parents[node] for node in range(1, len(blocks))]
        assert dict(enumerate(map(set, tree.frontiers()))) == networkx.dominance_frontiers(graph, 0)
        assert all(tree.dominates(parents[node], node) for node in range(1, len(blocks)))
        assert not any(tree.dominates(node, parents[node]) for node in range(1, len(blocks)))
