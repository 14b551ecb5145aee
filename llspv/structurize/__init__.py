"""Turns any control-flow graph into selections and loops. `docs/control-flow.md` describes how."""

from __future__ import annotations

from ..diagnostics import Unsupported
from ..ir.cfg import order_blocks
from ..ir.values import Function
from ..target import Target
from .blocks import Writer, read_graph
from .convergence import Convergence
from .graph import Flow
from .ladders import MOST_RUNGS, loop_long_ladders
from .normalize import normalize
from .placement import Placement
from .repair import Repair
from .returns import arrange_returns
from .shape import Shape

__all__ = ["Convergence", "structurize"]


def structurize(function: Function, convergence: Convergence, target: Target) -> None:
    """Order the blocks, and set `merge` and `continue_target`, as SPIR-V's rules for shaders require."""
    if len(function.blocks) < 2:
        return
    order_blocks(function)
    if arrange_returns(function, target.works_round("aggregate-returns")):
        order_blocks(function)
    is_long = target.shader and len(function.blocks) > MOST_RUNGS
    if is_long and convergence.is_compute and target.works_round("long-ladders"):
        loop_long_ladders(function)
    nodes = {block: node for node, block in enumerate(function.blocks)}
    graph = read_graph(function, nodes, convergence)
    try:
        flow, tree = normalize(graph)
        Placement(graph, Shape(graph, flow, tree)).run()
    except Unsupported as error:
        error.locate(None, function)
        raise
    flow = Flow(graph)
    writer = Writer(function, graph, flow.rank)
    writer.write()
    repair = Repair(function, graph, flow, writer.blocks, target.works_round("undefined-phis"))
    repair.values(nodes)
    repair.steering(writer.labels, writer.label_reads, [])
    repair.entries(writer.entry_reads)
    repair.phis(nodes)
    repair.finish()
