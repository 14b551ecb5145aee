"""Barriers, fences and asynchronous copies, and OpenCL C's scopes and orders as SPIR-V numbers them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ..ir.builder import DROP
from ..ir.constants import constant, i32, known_bits
from ..ir.scopes import (
    ACQUIRE,
    ACQUIRE_RELEASE,
    ALL_DEVICES,
    DEVICE,
    INVOCATION,
    RELAXED,
    RELEASE,
    SEQUENTIAL,
    SUBGROUP,
    WORKGROUP,
)
from ..ir.types import VOID, Type, vector
from ..ir.values import Value
from .call import Call, Row, underlying
from .handle_types import EVENT

_SCOPES: Final = {0: INVOCATION, 1: WORKGROUP, 2: DEVICE, 3: ALL_DEVICES, 4: SUBGROUP}
_ORDERS: Final = {0: RELAXED, 1: ACQUIRE, 2: ACQUIRE, 3: RELEASE, 4: ACQUIRE_RELEASE}
_FENCE_ORDERS: Final = {"mem_fence": ACQUIRE_RELEASE, "read_mem_fence": ACQUIRE, "write_mem_fence": RELEASE}


def memory_order(call: Call, index: int) -> int:
    """An order that is left out, or known only at run time, is the strongest."""
    known = known_bits(call.operands[index]) if index < len(call.operands) else None
    return SEQUENTIAL if known is None else _ORDERS.get(known, SEQUENTIAL)


def in_scope(call: Call, index: int, default: int, emit: Callable[[int], Value]) -> Value:
    """`emit` for the scope in that operand. Drivers want a constant, so a run-time scope selects among them."""
    if index >= len(call.operands):
        return emit(default)
    known = known_bits(call.operands[index])
    if known is not None:
        return emit(_SCOPES.get(known, DEVICE))
    cases: dict[int, Callable[[], Value]] = {key: partial(emit, scope) for key, scope in _SCOPES.items() if key != 2}
    return call.builder.switch(call.operands[index], cases, partial(emit, DEVICE))


def _fenced_memory(call: Call) -> int:
    """The memory-semantics bits for cl_mem_fence_flags; every memory if they are known only at run time."""
    flags = known_bits(call.operands[0])
    if flags is None:
        flags = 7 if call.target.scoped_memory else 3
    return (flags & 3) << 8 | (flags & 4) << 9


def _check_scope(call: Call, scope: int) -> int:
    """OpenCL 1.2 orders memory at work-group scope alone, which covers the narrower scopes."""
    if scope < WORKGROUP:
        call.require_opencl_2("memory scopes wider than a work-group")
    return scope if call.target.scoped_memory else WORKGROUP


def _synchronise(call: Call, op: str, execution: list[Value], semantics: Value, scope: int) -> Value:
    return call.builder.emit(op, VOID, *execution, i32(_check_scope(call, scope)), semantics)


def barrier(call: Call, op: str = "OpControlBarrier", order: int = SEQUENTIAL) -> Value:
    execution = SUBGROUP if call.name == "sub_group_barrier" else WORKGROUP
    semantics = i32(_fenced_memory(call) | order)
    return in_scope(call, 1, execution, partial(_synchronise, call, op, [i32(execution)], semantics))


def _fence(call: Call) -> Value:
    memory, order = _fenced_memory(call), _FENCE_ORDERS.get(call.name) or memory_order(call, 1)
    if not memory or order == RELAXED:
        return DROP
    semantics = i32(memory | (order if call.target.scoped_memory else SEQUENTIAL))
    return in_scope(call, 2, WORKGROUP, partial(_synchronise, call, "OpMemoryBarrier", [], semantics))


def _element(call: Call) -> Type:
    """What the first operand points to. Vectors of three lanes are copied as those of four."""
    type = call.signature.parameters[0].type
    return vector(type.element, 4) if type.count == 3 else type


def _async_copy(call: Call) -> None:
    destination, source, count = call.operands[:3]
    stride = call.operands[3] if len(call.operands) == 5 else constant(count.type, 1)
    operands = [i32(WORKGROUP), destination, source, count, stride, call.operands[-1]]
    call.become("OpGroupAsyncCopy", operands, _element(call))


def _wait(call: Call) -> None:
    """Clang passes a generic pointer even in OpenCL C 1.2, which has none."""
    call.become("OpGroupWaitEvents", [i32(WORKGROUP), call.operands[0], underlying(call.operands[1])], EVENT)


def _prefetch(call: Call) -> None:
    call.become("ocl.prefetch", call.operands, _element(call))


ROWS: Final[dict[str, Row]] = {
    "barrier": Row("i", expand=barrier),
    "work_group_barrier": Row("i ii", expand=barrier),
    "sub_group_barrier": Row("i ii", expand=barrier),
    "mem_fence": Row("i", expand=_fence),
    "read_mem_fence": Row("i", expand=_fence),
    "write_mem_fence": Row("i", expand=_fence),
    "atomic_work_item_fence": Row("iii", expand=_fence),
    "async_work_group_copy": Row("ppiE", expand=_async_copy, result="E"),
    "async_work_group_strided_copy": Row("ppiiE", expand=_async_copy, result="E"),
    "wait_group_events": Row("ip", expand=_wait),
    "prefetch": Row("pi", expand=_prefetch),
}
