"""Device-side enqueue: queues, events, ranges and blocks."""

from __future__ import annotations

from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, rewrite
from ..ir.constants import Address, Aggregate, Null, constant, i32
from ..ir.types import BOOL, GENERIC, I8, I32, VOID, Type, array, pointer, struct
from ..ir.values import Function, Instruction, Module, Value
from .call import Call, Row, underlying
from .handle_types import DEVICE_EVENT

_FEATURE: Final = "device-side enqueue"


def _typed(builder: Builder, address: Value, pointee: Type) -> Value:
    return builder.bitcast(address, pointer(address.type.space, pointee))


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


def _build_range(call: Call) -> Value:
    call.require_opencl_2(_FEATURE)
    builder, (result, *sizes) = call.builder, call.operands
    dimensions = int(call.name[-2])
    type = builder.layout.size_type if dimensions == 1 else array(builder.layout.size_type, dimensions)
    absent = constant(type, 0) if dimensions == 1 else Null(type)
    values = sizes if dimensions == 1 else [builder.load(type, address) for address in sizes]
    offset = values.pop(0) if len(values) == 3 else absent
    global_size, local_size = [*values, absent][:2]
    builder.store(builder.emit("OpBuildNDRange", _range_type(builder), global_size, local_size, offset), result)
    return DROP


def _block(call: Call, index: int) -> list[Value]:
    """The Invoke, Param, Param Size and Param Align operands. A block literal starts with its size and alignment."""
    builder, invoke, literal = call.builder, underlying(call.operands[index]), call.operands[index + 1]
    if not isinstance(invoke, Function):
        raise Unsupported(f"the block passed to '{call.name}' is chosen at run time", "pass one block literal")
    size, align = [builder.load(I32, builder.element_pointer(I32, literal, word)) for word in (0, 1)]
    return [invoke, _typed(builder, literal, I8), size, align]


def _range(call: Call, index: int) -> Value:
    """The specification has the struct itself here, but drivers read a pointer to it."""
    return _typed(call.builder, call.operands[index], _range_type(call.builder))


def _local_sizes(call: Call) -> list[Value]:
    """As with the range, drivers read pointers into the array of sizes."""
    builder, count = call.builder, call.constant(-2, "number of local arguments")
    size_type = builder.layout.size_type
    addresses = [builder.element_pointer(size_type, call.operands[-1], index) for index in range(count)]
    return [_typed(builder, address, size_type) for address in addresses]


def _enqueue_kernel(call: Call) -> None:
    call.require_opencl_2(_FEATURE)
    if "events" in call.name:
        events = [call.operands[3], *[_typed(call.builder, address, DEVICE_EVENT) for address in call.operands[4:6]]]
    else:
        none = _typed(call.builder, Null(pointer(GENERIC)), DEVICE_EVENT)
        events = [i32(0), none, none]
    block = _block(call, 6 if "events" in call.name else 3)
    sizes = _local_sizes(call) if call.name.endswith("varargs") else []
    call.become("OpEnqueueKernel", [*call.operands[:2], _range(call, 2), *events, *block, *sizes], VOID)


def _query_kernel(call: Call) -> None:
    call.require_opencl_2(_FEATURE)
    call.become(call.op, [_range(call, 0), *_block(call, 1)] if len(call.operands) == 3 else _block(call, 0))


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


ROWS: Final = {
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
    "__enqueue_kernel_basic": Row("Qippp", expand=_enqueue_kernel),
    "__enqueue_kernel_varargs": Row("Qipppip", expand=_enqueue_kernel),
    "__enqueue_kernel_basic_events": Row("Qipipppp", expand=_enqueue_kernel),
    "__enqueue_kernel_events_varargs": Row("Qipippppip", expand=_enqueue_kernel),
    "__get_kernel_work_group_size_impl": Row("pp", "OpGetKernelWorkGroupSize", _query_kernel),
    "__get_kernel_preferred_work_group_size_multiple_impl": Row(
        "pp", "OpGetKernelPreferredWorkGroupSizeMultiple", _query_kernel
    ),
    "__get_kernel_max_sub_group_size_for_ndrange_impl": Row("ppp", "OpGetKernelNDrangeMaxSubGroupSize", _query_kernel),
    "__get_kernel_sub_group_count_for_ndrange_impl": Row("ppp", "OpGetKernelNDrangeSubGroupCount", _query_kernel),
}
