"""LLVM builds a vector a lane at a time, and a splat by a shuffle. One `construct` is shorter."""

from __future__ import annotations

from ..ir.constants import Constant, Scalar, member_of
from ..ir.dead_code import remove_dead_code
from ..ir.values import Function, Instruction, Value


def gather_lanes(function: Function) -> None:
    """Lane indices must be in range."""
    # For each `insertelement` whose lanes are all known, those lanes.
    known: dict[Value, list[Value]] = {}
    rebuilt = False
    for block in function.blocks:
        for instruction in block.instructions:
            op = instruction.op
            if op == "insertelement":
                rebuilt |= _extend_chain(known, instruction)
            elif op == "shufflevector":
                rebuilt |= _pick_lanes(known, instruction)
    if rebuilt:
        function.ops.add("construct")
        remove_dead_code(function)


def _extend_chain(known: dict[Value, list[Value]], insert: Instruction) -> bool:
    base, lane, index = insert.operands
    if not isinstance(index, Scalar):
        return False
    if isinstance(base, Constant):
        lanes = [member_of(base, at) or lane for at in range(base.type.count)]
    elif base in known:
        lanes = known[base].copy()
    else:
        return False
    lanes[index.bits] = lane
    known[insert] = lanes
    # A short chain into a long vector is smaller as it is.
    if isinstance(base, Constant) or (len(lanes) > 4 and index.bits < len(lanes) - 1):
        return False
    insert.op, insert.operands = "construct", lanes.copy()
    return True


def _pick_lanes(known: dict[Value, list[Value]], shuffle: Instruction) -> bool:
    lanes = known.get(shuffle.operands[0])
    if lanes is None or max(shuffle.numbers) >= len(lanes):
        return False
    picked = known[shuffle] = [lanes[max(index, 0)] for index in shuffle.numbers]
    shuffle.op, shuffle.operands, shuffle.numbers = "construct", picked.copy(), ()
    return True
