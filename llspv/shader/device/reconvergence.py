"""Asks that a sub-group come together again after a branch, where a sub-group operation depends on that.

SPIR-V's core promises it only if the whole work-group took the way to the branch together.
"""

from __future__ import annotations

from typing import Final

from ...ir.calls import CallGraph
from ...ir.constants import known_bits
from ...ir.ops import COLLECTIVE, properties
from ...ir.scopes import SUBGROUP
from ...ir.values import Block, Function, Instruction, Module
from ...layout import Layout
from ...target import Target

# The execution mode of each extension, the best first.
_MODES: Final = {
    "SPV_KHR_maximal_reconvergence": "MaximallyReconvergesKHR",
    "SPV_KHR_subgroup_uniform_control_flow": "SubgroupUniformControlFlowKHR",
}
_LOSS: Final = "after a branch, a sub-group operation inside a condition or a loop may see only part of its sub-group"


def _is_of_subgroup(instruction: Instruction) -> bool:
    if instruction.op == "OpControlBarrier":
        return known_bits(instruction.operands[0]) == SUBGROUP
    return properties(instruction.op) & COLLECTIVE != 0


def _main_line(function: Function) -> set[Block]:
    """The blocks outside every construct, which all the invocations that enter the function run together."""
    line: list[Block] = []
    block: Block | None = function.blocks[0]
    while block is not None:
        line.append(block)
        block = block.merge or (block.successors[0] if block.successors else None)
    if any(each.instructions[-1].op == "ret" for each in function.blocks if each is not line[-1]):
        # Some may leave from the first construct.
        line = line[: next(index for index, each in enumerate(line) if each.merge is not None) + 1]
    return {each for each in line if each.continue_target is None}


def request_reconvergence(module: Module, target: Target, layout: Layout) -> None:
    if not any(name.startswith("GroupNonUniform") for name in module.capabilities) and not any(
        op.startswith(("OpGroupNonUniform", "OpSubgroup")) for function in module.definitions() for op in function.ops
    ):
        return
    # The functions that hold such an operation at any depth, and those in which it may follow a divergence.
    holding: set[Function | None] = set()
    needing: set[Function | None] = set()
    for function in CallGraph(module).callees_first():
        main_line = _main_line(function)
        for block in function.blocks:
            for instruction in block.instructions:
                if instruction.callee in holding or _is_of_subgroup(instruction):
                    holding.add(function)
                    if instruction.callee in needing or block not in main_line:
                        needing.add(function)
    names = {kernel["name"] for kernel in layout["kernels"]}
    modes = [mode for extension, mode in _MODES.items() if target.allows(extension)]
    for kernel in module.entry_points():
        if kernel.name in names and kernel in needing:
            if modes:
                kernel.execution_modes.append((modes[0],))
            else:
                layout.setdefault("lost", {})["shaderMaximalReconvergence"] = _LOSS
