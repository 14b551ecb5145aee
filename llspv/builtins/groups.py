"""The work-group and sub-group functions, with the cl_khr_subgroup_* families."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..ir.builder import Builder
from ..ir.constants import Constant, Literal, constant, i32
from ..ir.scopes import DEVICE, SUBGROUP, WORKGROUP
from ..ir.types import BOOL, I32, Type, lanes
from ..ir.values import Value
from .call import Call, Row, possible_bits
from .workitem import read_dimensions

# SPIR-V's GroupOperation.
_REDUCE: Final = 0
_INCLUSIVE: Final = 1
_EXCLUSIVE: Final = 2
_CLUSTERED: Final = 3
# For floats, signed and unsigned integers; the rest take integers alone.
_ARITHMETIC: Final = {
    "add": "{}FAdd {}IAdd {}IAdd",
    "mul": "{}FMul {}IMul {}IMul",
    "min": "{}FMin {}SMin {}UMin",
    "max": "{}FMax {}SMax {}UMax",
    "and": "{}BitwiseAnd",
    "or": "{}BitwiseOr",
    "xor": "{}BitwiseXor",
    "logical_and": "{}LogicalAnd",
    "logical_or": "{}LogicalOr",
    "logical_xor": "{}LogicalXor",
}
# On zeros and ones, the lowest bit of these is the logical operation, and so is that of their identity.
_ON_BITS: Final = {"And": "OpGroupUMin", "Or": "OpGroupUMax", "Xor": "OpGroupIAdd"}
_BALLOT_COUNTS: Final = {"bit_count": _REDUCE, "inclusive_scan": _INCLUSIVE, "exclusive_scan": _EXCLUSIVE}
_CLOCKS: Final = {"device": DEVICE, "work_group": WORKGROUP, "sub_group": SUBGROUP}


def _emit(call: Call, op: str, type: Type, *operands: Value) -> Value:
    call.require_opencl_2("group instructions")
    return call.builder.emit(op, type, i32(WORKGROUP if call.name.startswith("work_") else SUBGROUP), *operands)


def _plain(call: Call) -> Value:
    return _emit(call, call.op, call.type, *call.operands)


def _test(call: Call) -> Value:
    return call.widen(_emit(call, call.op, BOOL, *call.operands))


def _predicate(call: Call) -> Value:
    return call.builder.compare("ne", call.operands[0], 0)


def _vote(call: Call) -> Value:
    return call.widen(_emit(call, call.op, BOOL, _predicate(call)))


def _ballot(call: Call) -> Value:
    return _emit(call, call.op, call.type, _predicate(call))


def _count_ballot(call: Call) -> Value:
    operation = _BALLOT_COUNTS[call.name.removeprefix("sub_group_ballot_")]
    return _emit(call, "OpGroupNonUniformBallotBitCount", call.type, Literal(operation), call.operands[0])


def _broadcast(call: Call) -> Value:
    value, *ids = call.operands
    return _emit(call, "OpGroupBroadcast", call.type, value, call.builder.construct(lanes(ids[0].type, len(ids)), ids))


def shuffle(call: Call, value: Value, index: Value) -> Value:
    """`value` in the sub-group's work-item `index`. OpenCL shuffles scalars alone."""
    shuffled = [_emit(call, "OpGroupNonUniformShuffle", lane.type, lane, index) for lane in call.builder.split(value)]
    return call.builder.construct(value.type, shuffled)


def _non_uniform_broadcast(call: Call) -> Value:
    """Before SPIR-V 1.5 a broadcast's index is a constant; a shuffle takes any."""
    index = call.operands[1]
    return _plain(call) if isinstance(index, Constant) else shuffle(call, call.operands[0], index)


def _rotate(call: Call) -> Value:
    constant_cluster = all(isinstance(size, Constant) for size in call.operands[2:])
    if constant_cluster and call.can_use("SPV_KHR_subgroup_rotate"):
        return _plain(call)
    builder = call.builder
    clustered = len(call.operands) == 3
    size = call.operands[2] if clustered else builder.emit("builtin", I32, detail="SubgroupMaxSize")
    own, mask = builder.emit("builtin", I32, detail="SubgroupLocalInvocationId"), builder.sub(size, 1)
    within = builder.and_(builder.add(own, call.operands[1]), mask)
    return shuffle(call, call.operands[0], builder.or_(within, builder.and_(own, builder.not_(mask))))


def _operation(name: str) -> int:
    if "_clustered_" in name:
        return _CLUSTERED
    return _REDUCE if "_reduce_" in name else _INCLUSIVE if "_inclusive_" in name else _EXCLUSIVE


def _clustered(call: Call) -> Value:
    first, *others = possible_bits(call.operands[1]) or [call.constant(1, "cluster size")]
    if not others:
        return _collective(call, i32(first))
    cases: dict[int, Callable[[], Value]] = {size: partial(_collective, call, i32(size)) for size in others}
    return call.builder.switch(call.operands[1], cases, partial(_collective, call, i32(first)))


def _collective(call: Call, *cluster: Value) -> Value:
    operation = Literal(_operation(call.name))
    if "Logical" in call.op:
        return call.widen(_emit(call, call.op, BOOL, operation, _predicate(call), *cluster))
    return _emit(call, call.op, call.type, operation, call.operands[0], *cluster)


def _uniform_arithmetic(call: Call) -> Value:
    """cl_khr_work_group_uniform_arithmetic. Shaders compute every work-group collective in local memory anyway."""
    if call.target.shader or call.target.allows("SPV_KHR_uniform_group_instructions"):
        return _collective(call)
    if "Logical" in call.op:
        return _combine_bits(call, call.widen(_predicate(call)))
    return _bitwise(call) if "Bitwise" in call.op else _product(call)


def _combine_bits(call: Call, bit: Value) -> Value:
    op = _ON_BITS[call.name.rpartition("_")[2].title()]
    return call.builder.and_(_emit(call, op, bit.type, Literal(_operation(call.name)), bit), 1)


def _bitwise(call: Call) -> Value:
    builder, nothing = call.builder, constant(call.type, 0)

    def step(state: list[Value]) -> list[Value]:
        place, result = state
        bit = _combine_bits(call, builder.and_(builder.lshr(call.operands[0], place), 1))
        return [builder.add(place, 1), builder.or_(result, builder.shl(bit, place))]

    return builder.loop([nothing, nothing], lambda state: builder.compare("ult", state[0], call.type.bits), step)[1]


def _local_id_at(builder: Builder, linear: Value, sizes: Value) -> Value:
    width, height, _ = builder.split(sizes)
    row = builder.binary("udiv", linear, width)
    ids = [
        builder.binary("urem", linear, width),
        builder.binary("urem", row, height),
        builder.binary("udiv", row, height),
    ]
    return builder.construct(sizes.type, ids)


def _product(call: Call) -> Value:
    """Each work-item in turn broadcasts its factor, and those whose scan includes it multiply."""
    builder, operation = call.builder, _operation(call.name)
    sizes = read_dimensions(builder, "WorkgroupSize")
    width, height, depth = builder.split(sizes)
    count = builder.mul(builder.mul(width, height), depth)
    own = builder.emit("builtin", count.type, detail="LocalInvocationIndex")
    end = count if operation == _REDUCE else builder.add(own, int(operation == _INCLUSIVE))

    def step(state: list[Value]) -> list[Value]:
        turn, product = state
        factor = _emit(call, "OpGroupBroadcast", call.type, call.operands[0], _local_id_at(builder, turn, sizes))
        larger = builder.binary("fmul" if call.type.is_float else "mul", product, factor)
        return [builder.add(turn, 1), builder.select(builder.compare("ult", turn, end), larger, product)]

    initial: list[Value] = [constant(count.type, 0), constant(call.type, 1)]
    return builder.loop(initial, lambda state: builder.compare("ult", state[0], count), step)[1]


def _read_clock(call: Call) -> None:
    call.target.require("SPV_KHR_shader_clock", f"'{call.name}'")
    scope = _CLOCKS[call.name.removeprefix("clock_read_").removeprefix("hilo_")]
    # Shaders have no work-group clock, but a work-group shares the device's.
    call.become("OpReadClockKHR", [i32(DEVICE if call.target.shader and scope == WORKGROUP else scope)])


_EITHER_GROUP: Final = {
    "all": Row("i", "OpGroupAll", _vote),
    "any": Row("i", "OpGroupAny", _vote),
    "broadcast": Row("ni nii niii", expand=_broadcast),
}
_SUB_GROUP: Final = {
    **_EITHER_GROUP,
    "elect": Row("", "OpGroupNonUniformElect", _test),
    "non_uniform_all": Row("i", "OpGroupNonUniformAll", _vote),
    "non_uniform_any": Row("i", "OpGroupNonUniformAny", _vote),
    "non_uniform_all_equal": Row("n", "OpGroupNonUniformAllEqual", _test),
    "non_uniform_broadcast": Row("ni", "OpGroupNonUniformBroadcast", _non_uniform_broadcast),
    "broadcast_first": Row("n", "OpGroupNonUniformBroadcastFirst", _plain),
    "ballot": Row("i", "OpGroupNonUniformBallot", _ballot),
    "inverse_ballot": Row("i", "OpGroupNonUniformInverseBallot", _test),
    "ballot_bit_extract": Row("ii", "OpGroupNonUniformBallotBitExtract", _test),
    **{f"ballot_{name}": Row("i", expand=_count_ballot) for name in _BALLOT_COUNTS},
    "ballot_find_lsb": Row("i", "OpGroupNonUniformBallotFindLSB", _plain),
    "ballot_find_msb": Row("i", "OpGroupNonUniformBallotFindMSB", _plain),
    "shuffle": Row("ni", "OpGroupNonUniformShuffle", _plain),
    "shuffle_xor": Row("ni", "OpGroupNonUniformShuffleXor", _plain),
    "shuffle_up": Row("ni", "OpGroupNonUniformShuffleUp", _plain),
    "shuffle_down": Row("ni", "OpGroupNonUniformShuffleDown", _plain),
    "rotate": Row("ni", "OpGroupNonUniformRotateKHR", _rotate),
    "clustered_rotate": Row("nii", "OpGroupNonUniformRotateKHR", _rotate),
}


def _collectives() -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for kind, ops in _ARITHMETIC.items():
        shape = "n" if " " in ops else "i"
        uniform, non_uniform = ops.replace("{}", "OpGroup"), ops.replace("{}", "OpGroupNonUniform")
        rows[f"sub_group_clustered_reduce_{kind}"] = Row(f"{shape}i", non_uniform, _clustered)
        for name in (f"reduce_{kind}", f"scan_inclusive_{kind}", f"scan_exclusive_{kind}"):
            rows[f"sub_group_non_uniform_{name}"] = Row(shape, non_uniform, _collective)
            if kind in ("add", "min", "max"):
                row = rows[f"work_group_{name}"] = Row(shape, uniform, _collective)
                rows[f"sub_group_{name}"] = rows[f"intel_sub_group_{name}"] = row
            else:
                rows[f"work_group_{name}"] = Row(shape, uniform.replace(" ", "KHR ") + "KHR", _uniform_arithmetic)
    return rows


ROWS: Final[dict[str, Row]] = {
    **{f"work_group_{name}": row for name, row in _EITHER_GROUP.items()},
    **{f"sub_group_{name}": row for name, row in _SUB_GROUP.items()},
    "intel_sub_group_broadcast": _EITHER_GROUP["broadcast"],
    **_collectives(),
    **{f"clock_read_{form}{scope}": Row("", expand=_read_clock) for scope in _CLOCKS for form in ("", "hilo_")},
}
