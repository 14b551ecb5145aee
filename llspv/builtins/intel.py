"""Intel's sub-group functions, split barrier and bfloat conversions.

Each is one instruction where its extension is allowed. Elsewhere, Vulkan included, it becomes portable operations.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder
from ..ir.constants import i32, known_bits
from ..ir.scopes import ACQUIRE, RELEASE, SEQUENTIAL
from ..ir.types import BF16, F32, I16, I32, VOID, Type
from ..ir.values import Value
from .call import Call, Row
from .conversions import LENGTHS
from .groups import shuffle
from .synchronisation import barrier

_SUBGROUPS: Final = "SPV_INTEL_subgroups"
_ORDER_BITS: Final = 0x1E


def _own_id(builder: Builder) -> Value:
    return builder.emit("builtin", I32, detail="SubgroupLocalInvocationId")


def _width(builder: Builder) -> Value:
    return builder.emit("builtin", I32, detail="SubgroupMaxSize")


def _shuffle(call: Call, operands: list[Value]) -> Value:
    return shuffle(call, operands[0], operands[1])


def _shuffle_xor(call: Call, operands: list[Value]) -> Value:
    return shuffle(call, operands[0], call.builder.xor(_own_id(call.builder), operands[1]))


def _shuffle_pair(call: Call, operands: list[Value]) -> Value:
    """The first two operands, of all work-items, make one row of twice the sub-group's width."""
    builder, (first, second, delta) = call.builder, operands
    own, width = _own_id(builder), _width(builder)
    place = builder.add(own, delta if call.op == "OpSubgroupShuffleDownINTEL" else builder.sub(width, delta))
    in_first = builder.compare("ult", place, width)
    index = builder.select(in_first, place, builder.sub(place, width))
    return builder.select(in_first, shuffle(call, first, index), shuffle(call, second, index))


def _block_places(builder: Builder, address: Value, type: Type) -> list[Value]:
    """A work-item's lanes lie one sub-group's width apart."""
    own, width = _own_id(builder), _width(builder)
    indices = [builder.add(own, builder.mul(width, lane)) if lane else own for lane in range(type.count)]
    return [
        builder.element_pointer(type.scalar, address, builder.resize(at, builder.layout.size_type)) for at in indices
    ]


def _block_read(call: Call, operands: list[Value]) -> Value:
    places = _block_places(call.builder, operands[0], call.type)
    return call.builder.construct(call.type, [call.builder.load(call.type.scalar, place) for place in places])


def _block_write(call: Call, operands: list[Value]) -> Value:
    builder, (address, value) = call.builder, operands
    for lane, place in zip(builder.split(value), _block_places(builder, address, value.type), strict=True):
        builder.store(lane, place)
    return DROP


def _nothing(call: Call, operands: list[Value]) -> Value:
    return DROP


def _whole_barrier(call: Call, operands: list[Value]) -> Value:
    """Where a work-item waits, it also arrives: later than it might have, which no correct program can tell."""
    execution, memory, semantics = operands
    known = known_bits(semantics)
    ordered = semantics if known is None else i32(known & ~_ORDER_BITS | SEQUENTIAL)
    return call.builder.emit("OpControlBarrier", VOID, execution, memory, ordered)


def _to_bfloat(call: Call, operands: list[Value]) -> Value:
    narrow = call.builder.cast("fptrunc", operands[0], operands[0].type.with_scalar(BF16))
    return call.builder.bitcast(narrow, narrow.type.with_scalar(I16))


def _from_bfloat(call: Call, operands: list[Value]) -> Value:
    return call.builder.resize(call.builder.bitcast(operands[0], operands[0].type.with_scalar(BF16)), F32)


# For each instruction, its extension, and what stands for it without that.
PORTABLE: Final[dict[str, tuple[str, Callable[[Call, list[Value]], Value]]]] = {
    "OpSubgroupShuffleINTEL": (_SUBGROUPS, _shuffle),
    "OpSubgroupShuffleXorINTEL": (_SUBGROUPS, _shuffle_xor),
    "OpSubgroupShuffleDownINTEL": (_SUBGROUPS, _shuffle_pair),
    "OpSubgroupShuffleUpINTEL": (_SUBGROUPS, _shuffle_pair),
    "OpSubgroupBlockReadINTEL": (_SUBGROUPS, _block_read),
    "OpSubgroupBlockWriteINTEL": (_SUBGROUPS, _block_write),
    "OpSubgroupBlockPrefetchINTEL": ("SPV_INTEL_subgroup_buffer_prefetch", _nothing),
    "OpControlBarrierArriveINTEL": ("SPV_INTEL_split_barrier", _nothing),
    "OpControlBarrierWaitINTEL": ("SPV_INTEL_split_barrier", _whole_barrier),
    "OpConvertFToBF16INTEL": ("SPV_INTEL_bfloat16_conversion", _to_bfloat),
    "OpConvertBF16ToFINTEL": ("SPV_INTEL_bfloat16_conversion", _from_bfloat),
}


def is_native(call: Call) -> bool:
    """The portable shuffle needs SPIR-V 1.3. Below that, lowering asks for the extension."""
    is_early = "Shuffle" in call.op and not call.target.shader and call.target.max_version < (1, 3)
    return is_early or call.can_use(PORTABLE[call.op][0])


def _either(call: Call) -> Value | None:
    if not is_native(call):
        return PORTABLE[call.op][1](call, call.operands)
    moved = call.operands[-1].type if call.type is VOID else call.type
    call.become(call.op, call.operands, moved.scalar if call.operands[0].type.is_pointer else VOID)
    return None


def _block(call: Call) -> Value | None:
    if call.operands[0].type.is_pointer:
        return _either(call)
    if call.target.shader:
        raise Unsupported(
            f"'{call.name}' reaches an image's bytes, which {call.target.name} hides", "keep the data in a buffer"
        )
    call.become(call.op.replace("Block", "ImageBlock"), call.operands)
    return None


def _prefetch(call: Call) -> Value | None:
    if not is_native(call):
        return DROP
    stem = call.name.rstrip("0123456789")
    element = call.signature.parameters[0].type
    call.become(call.op, [call.operands[0], i32(element.bits // 8 * int(call.name[len(stem) :] or 1))], element)
    return None


def _split_barrier(call: Call) -> Value:
    arrives = call.op == "OpControlBarrierArriveINTEL"
    if is_native(call):
        return barrier(call, call.op, RELEASE if arrives else ACQUIRE)
    return DROP if arrives else barrier(call)


_BLOCKS: Final = [
    element + length for element in ("", "_uc", "_us", "_ui", "_ul") for length in LENGTHS if length != "3"
]

ROWS: Final[dict[str, Row]] = {
    "intel_sub_group_shuffle": Row("ni", "OpSubgroupShuffleINTEL", _either),
    "intel_sub_group_shuffle_xor": Row("ni", "OpSubgroupShuffleXorINTEL", _either),
    "intel_sub_group_shuffle_down": Row("nni", "OpSubgroupShuffleDownINTEL", _either),
    "intel_sub_group_shuffle_up": Row("nni", "OpSubgroupShuffleUpINTEL", _either),
    **{f"intel_sub_group_block_read{end}": Row("p Ii", "OpSubgroupBlockReadINTEL", _block) for end in _BLOCKS},
    **{f"intel_sub_group_block_write{end}": Row("pi Iii", "OpSubgroupBlockWriteINTEL", _block) for end in _BLOCKS},
    **{f"intel_sub_group_block_prefetch{end}": Row("p", "OpSubgroupBlockPrefetchINTEL", _prefetch) for end in _BLOCKS},
    "intel_work_group_barrier_arrive": Row("i ii", "OpControlBarrierArriveINTEL", _split_barrier),
    "intel_work_group_barrier_wait": Row("i ii", "OpControlBarrierWaitINTEL", _split_barrier),
    **{f"intel_convert_bfloat16{n}_as_ushort{n}": Row("f", "OpConvertFToBF16INTEL", _either) for n in LENGTHS},
    **{f"intel_convert_as_bfloat16{n}_float{n}": Row("i", "OpConvertBF16ToFINTEL", _either) for n in LENGTHS},
}
