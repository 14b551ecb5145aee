"""Finds the blocks whose result depends on which invocations execute them together."""

from __future__ import annotations

from typing import Final

from ..ir.cfg import callees
from ..ir.values import Block, Function

# Values of `Function.convergence`. A collective takes whichever invocations are active; a barrier needs them all.
UNKNOWN: Final = -1
INDEPENDENT: Final = 0
COLLECTIVE: Final = 1
BARRIER: Final = 2

_COLLECTIVE_PREFIXES: Final = (
    "OpGroupNonUniform", "OpSubgroup", "OpDPd", "OpFwidth", "OpImageQueryLod", "OpImageSampleImplicitLod",
    "OpImageSampleDrefImplicitLod", "OpImageSampleProjImplicitLod", "OpImageSampleProjDrefImplicitLod",
    "OpImageSparseSample",
)  # fmt: skip
_BARRIER_PREFIXES: Final = ("OpControlBarrier", "OpGroup")


def _operation_level(op: str) -> int:
    if ord(op[0]) != ord("O"):
        return INDEPENDENT
    if op.startswith(_COLLECTIVE_PREFIXES):
        return COLLECTIVE
    return BARRIER if op.startswith(_BARRIER_PREFIXES) else INDEPENDENT


def function_level(function: Function) -> int:
    """The strongest operation in `function` or its callees."""
    work = [function]
    while work:
        current = work.pop()
        if current.convergence != UNKNOWN:
            continue
        called = callees(current)
        unknown = [callee for callee in called if callee.convergence == UNKNOWN]
        if unknown:
            work += [current, *unknown]
        elif current.blocks:
            level = INDEPENDENT
            for op in current.ops:
                level = max(level, _operation_level(op))
            for callee in called:
                level = max(level, callee.convergence)
            current.convergence = level
        else:
            current.convergence = BARRIER if "convergent" in current.attributes else INDEPENDENT
    return function.convergence


def block_level(block: Block) -> int:
    """The same for a block, once `function_level` has seen its function."""
    level = INDEPENDENT
    for instruction in block.instructions:
        callee = instruction.callee
        level = max(level, _operation_level(instruction.op) if callee is None else callee.convergence)
    return level
