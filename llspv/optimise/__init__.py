"""Reshapes a kernel into what a GPU's compiler makes good code of. No result changes. See `docs/control-flow.md`.

Drivers fold constants, share equal values and remove dead code well, so that is left to them.
"""

from __future__ import annotations

from ..ir.cfg import order_blocks
from ..ir.values import Module
from .costs import Costs
from .flatten import flatten_branches
from .lanes import separate_lanes
from .reads import READS, start_reads_early
from .rotation import move_tests_first
from .switches import branch_on_switches
from .unroll import unroll_loops


def optimise_kernels(module: Module) -> None:
    """Not for HLSL, where a branch that is never taken may say which invocations run together."""
    costs = Costs()
    for function in module.definitions():
        if len(function.blocks) == 1 or "optnone" in function.attributes:
            continue
        if "switch" in function.ops:
            branch_on_switches(function)
        order_blocks(function)
        separate_lanes(function)
        if "phi" in function.ops:
            flatten_branches(function)
            unroll_loops(function, costs)
            move_tests_first(function)
        if not READS.isdisjoint(function.ops):
            start_reads_early(function)
