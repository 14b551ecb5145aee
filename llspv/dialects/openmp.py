"""OpenMP's run-time library on the device, for modules that were not linked with LLVM's own.

A team is a work-group. Where the threads of a kernel only share out loops, each work-item is a thread. In any other
kernel a team has one thread, as OpenMP allows, so that barriers, locks and reductions have nothing left to do.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from ..builtins.workitem import read_dimension
from ..diagnostics import Unsupported
from ..ir import scopes
from ..ir.builder import DROP, Builder, rewrite
from ..ir.calls import callee_of
from ..ir.cfg import instructions_of
from ..ir.constants import Scalar, constant, i32, known_bits, member_of, zero
from ..ir.dead_code import remove_dead_code
from ..ir.expr import Expr, select
from ..ir.types import FUNCTION, I8, I32, VOID, Type, array, pointer
from ..ir.values import Block, Function, Instruction, Module, Value, Variable
from ..runtime.routine import uncast

START: Final = "__kmpc_target_init"
_PREFIXES: Final = ("__kmpc_", "omp_")
_PARALLEL: Final = ("__kmpc_parallel_51", "__kmpc_parallel_60")
_TEAM_REDUCTION: Final = "__kmpc_nvptx_teams_reduce_nowait_v2"
# Members of a kernel's configuration, and the mode in which all threads start together.
_MODE: Final = 2
_MOST_TEAMS: Final = 6
_SPMD: Final = 2
# The kinds of static schedule that give each worker one block, for threads and for teams.
_UNCHUNKED: Final = (34, 92)


class _Shape(NamedTuple):
    has_threads: bool
    # 0 for as many as the host starts.
    most_teams: int


_SERIAL: Final = _Shape(False, 1)


class _Region:
    """One function of a target region."""

    def __init__(self, function: Function, shape: _Shape) -> None:
        self.shape = shape
        # Of a loop with a dynamic schedule: its bounds, and whether it is still to run.
        b = Builder(function, Block())
        self.pending = [b.alloca(b.layout.size_type), b.alloca(b.layout.size_type), b.alloca(I32)]
        function.blocks[0].instructions[:0] = b.block.instructions

    def expand(self, b: Builder, call: Instruction) -> Value | None:
        name = _runtime_name(call)
        rule = _SHARING.get(name) or _ALONE.get(name)
        if name and rule is None:
            remedy = "link LLVM's OpenMP device library into the IR, or keep to the constructs in docs/languages.md"
            raise Unsupported(f"OpenMP's '{name}' is not supported", remedy)
        return None if rule is None else rule(self, b, call)

    def number(self, name: str, b: Builder, type: Type) -> Value:
        """The work-item built-in that stands for a thread's or a team's number, or for how many there are."""
        is_count, of_threads = (
            name in ("WorkgroupSize", "NumWorkgroups"),
            name in ("WorkgroupSize", "LocalInvocationId"),
        )
        if (not self.shape.has_threads) if of_threads else self.shape.most_teams == 1:
            return constant(type, int(is_count))
        value = b.resize(read_dimension(b, name, i32(0)), type)
        if name == "NumWorkgroups" and self.shape.most_teams:
            return b.emit("llvm.umin", type, value, constant(type, self.shape.most_teams))
        return value


_Rule = Callable[[_Region, Builder, Instruction], Value]


def _runtime_name(call: Instruction) -> str:
    callee = callee_of(call)
    return callee.name if not callee.blocks and callee.name.startswith(_PREFIXES) else ""


def _number(name: str, region: _Region, b: Builder, call: Instruction) -> Value:
    return region.number(name, b, call.type)


def _gives(number: int, region: _Region, b: Builder, call: Instruction) -> Value:
    return DROP if call.type is VOID else constant(call.type, number) if number else zero(call.type)


def _start(region: _Region, b: Builder, call: Instruction) -> Value:
    """Work-items that are no thread leave. -1 tells the others to run the region."""
    for name, count in (("LocalInvocationId", "WorkgroupSize"), ("WorkgroupId", "NumWorkgroups")):
        own = b.resize(read_dimension(b, name, i32(0)), I32)
        b.when(b.compare("uge", own, region.number(count, b, I32)), lambda: b.emit("llvm.trap", VOID))
    return i32(-1)


def _outlined(call: Instruction) -> Function:
    body = uncast(call.operands[5])
    if not isinstance(body, Function):
        raise Unsupported("the body of a parallel region is not known here", "compile with -O1", call)
    return body


def _parallel(region: _Region, b: Builder, call: Instruction) -> Value:
    """The body takes the addresses of two thread numbers, and then what it captures, which comes in an array."""
    body, thread = _outlined(call), b.alloca(I32)
    b.store(region.number("LocalInvocationId", b, I32), thread)
    arguments = [b.cast("addrspacecast", thread, argument.type) for argument in body.arguments[:2]]
    slot = call.operands[7].type
    for index, argument in enumerate(body.arguments[2:]):
        captured = b.load(slot, b.element_pointer(slot, call.operands[7], index))
        arguments.append(b.cast("ptrtoint" if argument.type.is_int else "addrspacecast", captured, argument.type))
    b.call(body, *arguments)
    return DROP


def _share_loop(own_name: str, count_name: str, region: _Region, b: Builder, call: Instruction) -> Value:
    """Narrow a loop's inclusive bounds to this worker's first block, and say how far apart its blocks are."""
    schedule, last_at, lower_at, upper_at, stride_at, _, chunk_size = call.operands[2:]
    type = chunk_size.type
    own, count = Expr(b, region.number(own_name, b, type)), Expr(b, region.number(count_name, b, type))
    lower = Expr(b, b.load(type, lower_at))
    span = Expr(b, b.load(type, upper_at)) - lower
    if (known_bits(schedule) or 0) & 0xFF in _UNCHUNKED:
        stride = span + 1
        least, rest = stride.binary("udiv", count), stride.binary("urem", count)
        size = select(own.compare("ult", rest), least + 1, least)
        first = own * least + own.apply("llvm.umin", rest)
        has_last = size.ne(0) & (first + size).eq(stride)
    else:
        size = Expr(b, chunk_size).apply("llvm.smax", 1)
        first, stride = own * size, count * size
        has_last = span.binary("udiv", size).binary("urem", count).eq(own)
    b.store((lower + first).value, lower_at)
    b.store((lower + first + size - 1).value, upper_at)
    b.store(stride.value, stride_at)
    b.store(has_last.resize(I32).value, last_at)
    return DROP


def _begin_dynamic_loop(region: _Region, b: Builder, call: Instruction) -> Value:
    lower, upper, is_due = region.pending
    b.store(b.resize(call.operands[3], b.layout.size_type), lower)
    b.store(b.resize(call.operands[4], b.layout.size_type), upper)
    b.store(i32(1), is_due)
    return DROP


def _next_chunk(region: _Region, b: Builder, call: Instruction) -> Value:
    """A lone thread gets the whole loop at once."""
    lower, upper, is_due = region.pending
    type = b.layout.size_type if "_8" in callee_of(call).name else I32
    result = b.load(I32, is_due)
    values = [
        i32(1),
        *[b.resize(b.load(b.layout.size_type, bound), type) for bound in (lower, upper)],
        constant(type, 1),
    ]
    for value, address in zip(values, call.operands[2:], strict=True):
        b.store(value, address)
    b.store(i32(0), is_due)
    return result


def _team_variable(region: _Region, b: Builder, call: Instruction) -> Value:
    """With one thread in the team, its private memory will do."""
    size = known_bits(call.operands[0])
    if size is None:
        raise Unsupported("a variable of run-time size is shared in a team", "give the array a constant length")
    memory = b.emit("alloca", pointer(FUNCTION), source=array(I8, size), align=16)
    return b.cast("addrspacecast", memory, call.type)


def _flush(region: _Region, b: Builder, call: Instruction) -> Value:
    return b.emit("fence", VOID, numbers=(scopes.DEVICE, scopes.SEQUENTIAL))


def _rows(names: str, rule: _Rule) -> dict[str, _Rule]:
    return {name if name.startswith("omp_") else f"__kmpc_{name}": rule for name in names.split()}


def _sized(stem: str) -> str:
    return " ".join([f"{stem}_{size}" for size in ("4", "4u", "8", "8u")])


# What many threads can do without waiting for one another.
_SHARING: Final[dict[str, _Rule]] = {
    START: _start,
    **dict.fromkeys(_PARALLEL, _parallel),
    **_rows(
        "global_thread_num get_hardware_thread_id_in_block omp_get_thread_num", partial(_number, "LocalInvocationId")
    ),
    **_rows(
        "get_hardware_num_threads_in_block omp_get_num_threads omp_get_max_threads", partial(_number, "WorkgroupSize")
    ),
    **_rows("omp_get_team_num", partial(_number, "WorkgroupId")),
    **_rows("omp_get_num_teams", partial(_number, "NumWorkgroups")),
    **_rows(_sized("for_static_init"), partial(_share_loop, "LocalInvocationId", "WorkgroupSize")),
    **_rows(_sized("distribute_static_init"), partial(_share_loop, "WorkgroupId", "NumWorkgroups")),
    **_rows("target_deinit for_static_fini distribute_static_fini omp_is_initial_device", partial(_gives, 0)),
    **_rows("flush", _flush),
}
# What only a lone thread can do so.
_ALONE: Final[dict[str, _Rule]] = {
    **_rows("single master nvptx_parallel_reduce_nowait_v2 warp_active_thread_mask", partial(_gives, 1)),
    _TEAM_REDUCTION: partial(_gives, 1),
    **_rows("end_single end_master end_masked critical end_critical ordered end_ordered syncwarp", partial(_gives, 0)),
    **_rows("barrier barrier_simple_spmd aligned_barrier free_shared reduction_get_fixed_buffer", partial(_gives, 0)),
    **_rows(f"dispatch_deinit {_sized('dispatch_fini')} push_num_threads push_proc_bind", partial(_gives, 0)),
    **_rows("masked", lambda region, b, call: b.resize(b.compare("eq", call.operands[2], 0), I32)),
    **_rows(_sized("dispatch_init"), _begin_dynamic_loop),
    **_rows(_sized("dispatch_next"), _next_chunk),
    **_rows("alloc_shared", _team_variable),
}


def _runtime_calls(kernel: Function) -> dict[Function, list[Instruction]]:
    """By function, the calls to the run-time library that a kernel reaches."""
    found: dict[Function, list[Instruction]] = {kernel: []}
    pending = [kernel]
    while pending:
        function = pending.pop()
        for call in instructions_of(function, "call"):
            callee = _outlined(call) if _runtime_name(call) in _PARALLEL else callee_of(call)
            if _runtime_name(call):
                found[function].append(call)
            if callee.blocks and callee not in found:
                found[callee] = []
                pending.append(callee)
    return found


def _setting(start: Instruction, index: int) -> int:
    """A member of the kernel's configuration; -1 if it is unknown."""
    environment = uncast(start.operands[0])
    values = (
        member_of(environment.initializer, 0) if isinstance(environment, Variable) and environment.initializer else None
    )
    value = None if values is None else member_of(values, index)
    return value.signed if isinstance(value, Scalar) else -1


def _shape_of(calls: list[Instruction]) -> _Shape:
    names = [_runtime_name(call) for call in calls]
    if START not in names or _TEAM_REDUCTION in names:
        return _SERIAL
    start = calls[names.index(START)]
    # A region must not be nested, nor have an `if` or `num_threads` clause.
    clauses = [[known_bits(each) for each in call.operands[2:4]] for call in calls if _runtime_name(call) in _PARALLEL]
    has_threads = _setting(start, _MODE) == _SPMD and clauses == [[1, 0xFFFFFFFF]] and _ALONE.keys().isdisjoint(names)
    return _Shape(has_threads, abs(_setting(start, _MOST_TEAMS)))


def expand_openmp(module: Module) -> None:
    shapes: dict[Function, _Shape] = {}
    agree = True
    helpers: set[Value] = set()
    for kernel in module.entry_points():
        reached = _runtime_calls(kernel)
        calls = [call for own in reached.values() for call in own]
        shape = _shape_of(calls)
        for function, own in reached.items():
            agree &= not own or shapes.setdefault(function, shape) == shape
        # The library is handed functions that move values between threads, or that start them.
        helpers.update([uncast(operand) for call in calls for operand in call.operands])
        helpers.difference_update(reached)
    for helper in helpers:
        if isinstance(helper, Function):
            del module.functions[helper.name]
    for function in module.definitions():
        rewrite(function, {"call": _Region(function, shapes.get(function, _SERIAL) if agree else _SERIAL).expand})
        remove_dead_code(function)
