"""Device-side enqueue: queues, events, ranges and blocks."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, rewrite
from ..ir.constants import Address, Aggregate, Null, i32, zero
from ..ir.types import BOOL, GENERIC, I8, I32, Type, array, pointer, struct
from ..ir.values import Function, Instruction, Module, Value
from .call import Call, Row, underlying
from .handle_types import DEVICE_EVENT

_FEATURE: Final = "device-side enqueue"
# A letter for each operand: the Function, or a pointer to the Range, to Device events, to the Block or to a Size.
BLOCK_OPERANDS: Final = {
    "OpEnqueueKernel": "--R-DDFB--",
    "OpGetKernelNDrangeSubGroupCount": "RFB--",
    "OpGetKernelNDrangeMaxSubGroupSize": "RFB--",
    "OpGetKernelWorkGroupSize": "FB--",
    "OpGetKernelPreferredWorkGroupSizeMultiple": "FB--",
    "OpGetKernelLocalSizeForSubgroupCount": "-FB--",
    "OpGetKernelMaxNumSubgroups": "FB--",
}


def _range_type(builder: Builder) -> Type:
    """ndrange_t: the number of dimensions, then the offsets, global sizes and local sizes."""
    sizes = array(builder.layout.size_type, 3)
    return struct((I32, sizes, sizes, sizes))


def _plain(call: Call) -> None:
    call.require_opencl_2(_FEATURE)
    call.become(call.op, call.operands, DEVICE_EVENT if call.op == "OpEnqueueMarker" else I8)


def _is_valid_event(call: Call) -> Value:
    call.require_opencl_2(_FEATURE)
    return call.widen(call.builder.emit("OpIsValidEvent", BOOL, call.operands[0]))


def range_sizes(call: Call, sizes: list[Value]) -> list[Value]:
    """With a name that ends in 2D or 3D, each argument points to an array of that many sizes."""
    if not call.name.endswith(("2D", "3D")):
        return sizes
    type = array(call.builder.layout.size_type, int(call.name[-2]))
    return [call.builder.load(type, size) if size.type.is_pointer else size for size in sizes]


def _build_range(call: Call) -> Value:
    call.require_opencl_2(_FEATURE)
    builder, values = call.builder, range_sizes(call, call.operands[1:])
    absent = zero(values[0].type)
    offset = values.pop(0) if len(values) == 3 else absent
    global_size, local_size = [*values, absent][:2]
    built = builder.emit("OpBuildNDRange", _range_type(builder), global_size, local_size, offset)
    return builder.store(built, call.operands[0])


def typed_operands(call: Call, operands: list[Value]) -> list[Value]:
    """The operands of an instruction that takes a block, with the function itself and each pointer's own type.

    The specification has values for the range and the local sizes, but Intel's runtime reads pointers to them.
    """
    builder, op = call.builder, call.op
    pointees = {"R": _range_type(builder), "D": DEVICE_EVENT, "B": I8, "S": builder.layout.size_type}
    typed: list[Value] = []
    for operand, role in zip(operands, BLOCK_OPERANDS[op].ljust(len(operands), "S"), strict=False):
        if role == "F":
            operand = underlying(operand)
            if not isinstance(operand, Function):
                raise Unsupported(f"the block for {op} is chosen at run time", "pass one block literal")
        elif role in "RS" and operand.type.is_pointer and not call.target.works_round("enqueue-pointers"):
            operand = builder.load(pointees[role], operand)
        elif role in pointees and operand.type.is_pointer:
            operand = builder.bitcast(operand, pointer(operand.type.space, pointees[role]))
        typed.append(operand)
    return typed


def _block(call: Call, index: int) -> list[Value]:
    """The Invoke, Param, Param Size and Param Align operands. A block literal starts with its size and alignment."""
    builder, literal = call.builder, call.operands[index + 1]
    header = [builder.load(I32, builder.element_pointer(I32, literal, word)) for word in (0, 1)]
    return [call.operands[index], literal, *header]


def _local_sizes(call: Call) -> list[Value]:
    builder, count = call.builder, call.constant(-2, "number of local arguments")
    return [builder.element_pointer(builder.layout.size_type, call.operands[-1], index) for index in range(count)]


def _enqueue_kernel(call: Call) -> None:
    call.require_opencl_2(_FEATURE)
    has_events, none = "events" in call.name, Null(pointer(GENERIC))
    events = call.operands[3:6] if has_events else [i32(0), none, none]
    block = _block(call, 6 if has_events else 3)
    sizes = _local_sizes(call) if call.name.endswith("varargs") else []
    call.become(call.op, typed_operands(call, [*call.operands[:3], *events, *block, *sizes]))


def _query_kernel(call: Call) -> None:
    call.require_opencl_2(_FEATURE)
    operands = [*call.operands[:-2], *_block(call, len(call.operands) - 2)]
    call.become(call.op, typed_operands(call, operands))


def _is_block_body(value: Value | None) -> bool:
    return isinstance(value, Function) and "_block_invoke" in value.name


def erase_block_addresses(module: Module) -> None:
    """SPIR-V has no function pointers, and nothing reads the one in a block literal: clang calls blocks by name."""

    def erase(builder: Builder, instruction: Instruction) -> Value | None:
        return Null(instruction.type) if _is_block_body(instruction.operands[0]) else None

    for function in module.definitions():
        rewrite(function, {"addrspacecast": erase, "bitcast": erase})
    for variable in module.variables.values():
        literal = variable.initializer
        if isinstance(literal, Aggregate) and literal.type.kind == "struct":
            members = [
                Null(member.type) if isinstance(member, Address) and _is_block_body(member.base) else member
                for member in literal.elements
            ]
            variable.initializer = Aggregate(literal.type, members)


ROWS: Final[dict[str, Row]] = {
    "get_default_queue": Row("", "OpGetDefaultQueue", _plain, "Q"),
    "create_user_event": Row("", "OpCreateUserEvent", _plain, "D"),
    "retain_event": Row("D", "OpRetainEvent", _plain),
    "release_event": Row("D", "OpReleaseEvent", _plain),
    "set_user_event_status": Row("Di", "OpSetUserEventStatus", _plain),
    "capture_event_profiling_info": Row("Dip", "OpCaptureEventProfilingInfo", _plain),
    "enqueue_marker": Row("Qipp", "OpEnqueueMarker", _plain),
    "is_valid_event": Row("D", expand=_is_valid_event),
    "ndrange_1D": Row("i ii iii", expand=_build_range),
    "ndrange_2D": Row("p pp ppp", expand=_build_range),
    "ndrange_3D": Row("p pp ppp", expand=_build_range),
    "__enqueue_kernel_basic": Row("Qippp", "OpEnqueueKernel", _enqueue_kernel),
    "__enqueue_kernel_varargs": Row("Qipppip", "OpEnqueueKernel", _enqueue_kernel),
    "__enqueue_kernel_basic_events": Row("Qipipppp", "OpEnqueueKernel", _enqueue_kernel),
    "__enqueue_kernel_events_varargs": Row("Qipippppip", "OpEnqueueKernel", _enqueue_kernel),
    "__get_kernel_work_group_size_impl": Row("pp", "OpGetKernelWorkGroupSize", _query_kernel),
    "__get_kernel_preferred_work_group_size_multiple_impl": Row(
        "pp", "OpGetKernelPreferredWorkGroupSizeMultiple", _query_kernel
    ),
    "__get_kernel_max_sub_group_size_for_ndrange_impl": Row("ppp", "OpGetKernelNDrangeMaxSubGroupSize", _query_kernel),
    "__get_kernel_sub_group_count_for_ndrange_impl": Row("ppp", "OpGetKernelNDrangeSubGroupCount", _query_kernel),
}
