"""The work-item functions, which read built-in variables."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.constants import constant, known_bits
from ..ir.types import I32, vector
from ..ir.values import Value
from .call import Call, Row

# Past the last dimension a size is 1, and an id or offset 0.
_SIZES: Final = frozenset({"GlobalSize", "WorkgroupSize", "EnqueuedWorkgroupSize", "NumWorkgroups"})
# The variables that hold three size_t, and those that hold one.
DIMENSIONED: Final = _SIZES | {"GlobalInvocationId", "GlobalOffset", "LocalInvocationId", "WorkgroupId"}
LINEAR: Final = ("GlobalLinearId", "LocalInvocationIndex")


def read_dimensions(builder: Builder, name: str) -> Value:
    return builder.emit("builtin", vector(builder.layout.size_type, 3), detail=name)


def read_dimension(builder: Builder, name: str, dimension: Value) -> Value:
    outside = int(name in _SIZES)
    known = known_bits(dimension)
    if known is not None and known >= 3:
        return constant(builder.layout.size_type, outside)
    variable = read_dimensions(builder, name)
    if known is not None:
        return builder.extract(variable, known)
    inside = builder.compare("ult", dimension, 3)
    lane = builder.emit("extractelement", variable.type.element, variable, builder.select(inside, dimension, 0))
    return builder.select(inside, lane, outside)


def _by_dimension(call: Call) -> Value:
    return call.builder.resize(read_dimension(call.builder, call.op, call.operands[0]), call.type)


def _size(call: Call) -> Value:
    return call.builder.resize(call.builder.emit("builtin", call.builder.layout.size_type, detail=call.op), call.type)


def _words(call: Call) -> Value:
    value = call.builder.emit("builtin", call.type.with_scalar(I32), detail=call.op)
    return call.builder.resize(value, call.type.scalar)


ROWS: Final[dict[str, Row]] = {
    "get_global_id": Row("i", "GlobalInvocationId", _by_dimension),
    "get_global_size": Row("i", "GlobalSize", _by_dimension),
    "get_global_offset": Row("i", "GlobalOffset", _by_dimension),
    "get_local_id": Row("i", "LocalInvocationId", _by_dimension),
    "get_local_size": Row("i", "WorkgroupSize", _by_dimension),
    "get_enqueued_local_size": Row("i", "EnqueuedWorkgroupSize", _by_dimension),
    "get_group_id": Row("i", "WorkgroupId", _by_dimension),
    "get_num_groups": Row("i", "NumWorkgroups", _by_dimension),
    "get_global_linear_id": Row("", "GlobalLinearId", _size),
    "get_local_linear_id": Row("", "LocalInvocationIndex", _size),
    "get_work_dim": Row("", "WorkDim", _words),
    "get_sub_group_size": Row("", "SubgroupSize", _words),
    "get_max_sub_group_size": Row("", "SubgroupMaxSize", _words),
    "get_num_sub_groups": Row("", "NumSubgroups", _words),
    "get_enqueued_num_sub_groups": Row("", "NumEnqueuedSubgroups", _words),
    "get_sub_group_id": Row("", "SubgroupId", _words),
    "get_sub_group_local_id": Row("", "SubgroupLocalInvocationId", _words),
    "get_sub_group_eq_mask": Row("", "SubgroupEqMask", _words),
    "get_sub_group_ge_mask": Row("", "SubgroupGeMask", _words),
    "get_sub_group_gt_mask": Row("", "SubgroupGtMask", _words),
    "get_sub_group_le_mask": Row("", "SubgroupLeMask", _words),
    "get_sub_group_lt_mask": Row("", "SubgroupLtMask", _words),
}
