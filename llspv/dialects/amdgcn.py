"""AMD's dialect: its intrinsics, the records that its kernels read their sizes from, and its device libraries."""

from __future__ import annotations

import re
from functools import partial
from typing import Final

from ..builtins.workitem import read_dimension
from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule, rewrite
from ..ir.calls import callee_of
from ..ir.constants import constant, i32, known_bits
from ..ir.dead_code import remove_dead_code
from ..ir.offsets import constant_offset
from ..ir.ops import POINTER_STEPS
from ..ir.scopes import DEVICE, WORKGROUP
from ..ir.types import FUNCTION, GENERIC, GLOBAL, I32, I64, LOCAL, Type, integer
from ..ir.values import Function, Instruction, Value
from ..runtime.library import trap
from ..runtime.maths import LIBM, with_output
from .dialect import (
    Dialect,
    approximately,
    barrier,
    by_axis,
    count_at_barrier,
    direct,
    directly,
    drop,
    fence,
    multiply_24_bits,
    points_into,
    work_item,
)
from .printing import begin_message, extend_message
from .warps import Warp, WarpRule, active_lanes, exchange, lane_id

_AMD: Final = "llvm.amdgcn."
_BARRIER: Final = "llvm.amdgcn.s.barrier"

# A field of a record: its offset and size in bytes, the built-in that it holds (none for zero), and the axis.
_Field = tuple[int, int, str, int]


def _triple(offset: int, size: int, name: str) -> list[_Field]:
    return [(offset + axis * size, size, name, axis) for axis in range(3)]


# HSA's dispatch packet, and the hidden arguments from version 5 of the code object on. Work-groups are all whole.
_RECORDS: Final[dict[str, list[_Field]]] = {
    _AMD + "dispatch.ptr": [
        (2, 2, "WorkDim", 0), *_triple(4, 2, "WorkgroupSize"), (10, 2, "", 0), *_triple(12, 4, "GlobalSize"),
    ],
    _AMD + "implicitarg.ptr": [
        *_triple(0, 4, "NumWorkgroups"), *_triple(12, 2, "WorkgroupSize"), *_triple(18, 2, ""),
        *_triple(40, 8, "GlobalOffset"), (64, 2, "WorkDim", 0),
    ],
}  # fmt: skip


def _read_field(b: Builder, field: _Field, type: Type) -> Value:
    _, _, name, axis = field
    if not name:
        return constant(type, 0)
    return b.resize(
        b.emit("builtin", I32, detail=name) if name == "WorkDim" else read_dimension(b, name, i32(axis)), type
    )


def _read_bytes(b: Builder, record: str, offset: int, type: Type) -> Value:
    """The optimiser may have merged the loads of neighbouring fields, or narrowed one."""
    size = b.layout.size(type.scalar)
    if type.is_vector:
        return b.construct(type, [_read_bytes(b, record, offset + at * size, type.scalar) for at in range(type.count)])
    wide = I64 if size > 4 else I32
    result: Value = constant(wide, 0)
    covered = 0
    for field in _RECORDS[record]:
        start, end = max(field[0], offset), min(field[0] + field[1], offset + size)
        if start < end:
            value = b.lshr(_read_field(b, field, I64 if field[1] > 4 else I32), 8 * (start - field[0]))
            result = b.or_(result, b.shl(b.resize(value, wide), 8 * (start - offset)))
            covered += end - start
    if covered < size or not type.is_int:
        raise Unsupported(f"byte {offset} of '{record}' has no equal outside AMD's run time", "pass it as an argument")
    return b.resize(result, integer(8 * size))


def _record_reader(b: Builder, type: Type, address: Value, offset: int = 0, depth: int = 0) -> Value | None:
    """What a load from `address` gives, if that lies at a known place in a record. clang may choose between two."""
    while isinstance(address, Instruction):
        if address.op in _RECORDS:
            return _read_bytes(b, address.op, offset, type)
        if address.op == "select" and depth < 2:
            first, second = [_record_reader(b, type, each, offset, depth + 1) for each in address.operands[1:]]
            return None if first is None or second is None else b.select(address.operands[0], first, second)
        step = constant_offset(b.layout, address) if address.op in POINTER_STEPS else None
        if step is None:
            return None
        address, offset = address.operands[0], offset + step
    return None


def _read_records(function: Function) -> None:
    if function.ops.isdisjoint(_RECORDS):
        return
    # Up to version 4 the hidden arguments lie otherwise. Where clang writes for both, it selects by the version.
    flags = [flag[1:] for flag in function.module.metadata.get("llvm.module.flags") if isinstance(flag, tuple)]
    is_old = any(str(name).endswith("_code_object_version") and value == 400 for name, value in flags)
    if is_old and _AMD + "implicitarg.ptr" in function.ops and "select" not in function.ops:
        message = "the hidden arguments of code object version 4 are not supported"
        raise Unsupported(message, "compile with -mcode-object-version=5", None, function)
    rewrite(function, {"load": lambda b, load: _record_reader(b, load.type, load.operands[0])})
    remove_dead_code(function)
    used = {operand for block in function.blocks for each in block.instructions for operand in each.operands}
    for block in function.blocks:
        block.instructions = [each for each in block.instructions if each.op not in _RECORDS or each in used]


def _is_group_fence(instruction: Instruction) -> bool:
    return instruction.op == "fence" and instruction.numbers[0] == WORKGROUP


def _drop_fences_at_barriers(function: Function) -> None:
    """AMD's barrier orders no memory, so it comes between two fences. The one that it becomes does their work."""
    for block in function.blocks if _BARRIER in function.ops else []:
        row = block.instructions
        beside = {row[at + side] for at, each in enumerate(row) if each.op == _BARRIER for side in (-1, 1)}
        block.instructions = [each for each in row if not (each in beside and _is_group_fence(each))]


def _library_fence(b: Builder, call: Instruction) -> Value | None:
    """Older HIP headers call this for a fence. Its last operand is OpenCL C's scope, in which 1 is the work-group."""
    callee = callee_of(call)
    if callee.blocks or callee.name != "__atomic_work_item_fence":
        return None
    return fence(WORKGROUP if known_bits(call.operands[-1]) == 1 else DEVICE, b, call)


def _prepare(function: Function) -> None:
    _read_records(function)
    rewrite(function, {"call": _library_fence})
    _drop_fences_at_barriers(function)


def _wavefront_width(function: Function) -> int:
    features, processor = function.attributes.get("target-features", ""), function.attributes.get("target-cpu", "")
    stated = re.search(r"\+wavefrontsize(32|64)", features)
    return int(stated[1]) if stated else 32 if re.match(r"gfx1\d(\d\d|-)", processor) else 64


def _count_below(first_lane: int, warp: Warp, call: Instruction) -> Value:
    """mbcnt adds the set bits that stand for lanes below this one, in one half of a mask."""
    b, (mask, base) = warp.b, call.operands
    if first_lane >= warp.width:
        return base
    below = b.resize(b.lshr(b.sub(b.shl(constant(I64, 1), b.resize(warp.lane(), I64)), 1), first_lane), I32)
    if warp.width == 32 and known_bits(mask) == 0xFFFFFFFF:
        return b.add(base, warp.lane())
    return b.add(base, b.emit("llvm.ctpop", I32, b.and_(mask, below)))


def _gather(warp: Warp, call: Instruction) -> Value:
    """ds_bpermute takes a lane as a byte address, and gives zero for a lane that is not active."""
    b, type = warp.b, integer(warp.width)
    lane = b.and_(b.lshr(call.operands[0], 2), warp.width - 1)
    is_active = b.compare("ne", b.and_(b.lshr(warp.active(type), b.resize(lane, type)), 1), 0)
    return b.select(is_active, warp.shuffle(call.operands[1], lane), 0)


def _compare_lanes(warp: Warp, call: Instruction) -> Value:
    """The older form of a ballot. The last operand is LLVM's number for the predicate."""
    predicate = _PREDICATES[(known_bits(call.operands[2]) or 32) - 32]
    return warp.ballot(warp.b.compare(predicate, call.operands[0], call.operands[1]), call.type)


def _vote(wanted: str, warp: Warp, call: Instruction) -> Value:
    """Whether any lane holds a value that is not zero ("ne"), or none holds zero ("eq")."""
    b = warp.b
    return b.resize(
        b.compare(wanted, warp.ballot(b.compare(wanted, call.operands[0], 0), integer(warp.width)), 0), call.type
    )


def _sine_with_cosine(pattern: str, b: Builder, call: Instruction) -> Value:
    x = call.operands[0]
    b.store(b.emit(pattern.format("cos"), x.type, x), call.operands[1])
    return b.emit(pattern.format("sin"), x.type, x)


_PREDICATES: Final = ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")
_NATIVE: Final = ("sin", "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "sqrt", "rsqrt", "recip")

_OCML: Final[dict[str, Rule]] = {
    **{name: rule for name, (_, rule) in LIBM.items()},
    **directly("", {"mad maxmag minmag rootn": "ocl.{}", "isnan": "OpIsNan", "isinf": "OpIsInf"}),
    **directly("", {"isfinite": "OpIsFinite", "isnormal": "OpIsNormal", "signbit": "OpSignBitSet"}),
    **directly("", {"add_rte": "fadd", "sub_rte": "fsub", "mul_rte": "fmul", "div_rte": "fdiv"}),
    **directly("", {"sqrt_rte": "ocl.sqrt", "fma_rte": "ocl.fma"}),
    **{f"native_{name}": partial(direct, f"ocl.native_{name}") for name in _NATIVE},
    "sincos": partial(_sine_with_cosine, "ocl.{}"),
    "sincospi": partial(_sine_with_cosine, "ocl.{}pi"),
    "lgamma_r": partial(with_output, "ocl.lgamma_r"),
    "fract": partial(with_output, "ocl.fract"),
}
LIBRARY: Final[dict[str, Rule]] = {
    f"__ocml_{name}_f{bits}": rule for name, rule in _OCML.items() for bits in (16, 32, 64)
}

_WORK_ITEMS: Final = {
    "local_id": "LocalInvocationId", "group_id": "WorkgroupId", "global_id": "GlobalInvocationId",
    "local_size": "WorkgroupSize", "num_groups": "NumWorkgroups", "global_size": "GlobalSize",
    "enqueued_local_size": "WorkgroupSize", "global_offset": "GlobalOffset",
}  # fmt: skip

_RULES: Final[dict[str, Rule]] = {
    **by_axis(_AMD + "workitem.id.", "LocalInvocationId"),
    **by_axis(_AMD + "workgroup.id.", "WorkgroupId"),
    **{f"__ockl_get_{name}": partial(work_item, variable, -1) for name, variable in _WORK_ITEMS.items()},
    _AMD + "wavefrontsize": lambda b, call: i32(_wavefront_width(b.function)),
    _BARRIER: barrier,
    "__ockl_wgred_add_i32": partial(count_at_barrier, "OpGroupIAdd"),
    "__ockl_wgred_and_i32": partial(count_at_barrier, "OpGroupUMin"),
    "__ockl_wgred_or_i32": partial(count_at_barrier, "OpGroupUMax"),
    _AMD + "is.shared": partial(points_into, LOCAL),
    _AMD + "is.private": partial(points_into, FUNCTION),
    **approximately(
        _AMD, {"sqrt": "ocl.sqrt", "rsq": "ocl.rsqrt", "exp2": "ocl.exp2", "log": "ocl.log2", "rcp": "fdiv"}
    ),
    **directly("__ockl_", {"clz_u32 clz_u64": "ocl.clz", "ctz_u32 ctz_u64": "ocl.ctz"}),
    **directly("__ockl_", {"mul_hi_i32 mul_hi_i64": "ocl.s_mul_hi", "mul_hi_u32 mul_hi_u64": "ocl.u_mul_hi"}),
    "__ockl_mul24_i32": partial(multiply_24_bits, True),
    "__ockl_mul24_u32": partial(multiply_24_bits, False),
    **{_AMD + name: drop for name in ("s.sleep", "s.setprio", "s.waitcnt", "sched.barrier", "sched.group.barrier")},
    _AMD + "endpgm": trap,
    # HIP's assert writes its message so, and then traps.
    **{
        f"__ockl_fprintf_{name}": lambda b, call: constant(call.type, 0)
        for name in ("stderr_begin", "append_args", "append_string_n")
    },
    "__ockl_printf_begin": begin_message,
    **dict.fromkeys(("__ockl_printf_append_string_n", "__ockl_printf_append_args"), extend_message),
}

_WARP_RULES: Final[dict[str, WarpRule]] = {
    _AMD + "mbcnt.lo": partial(_count_below, 0),
    _AMD + "mbcnt.hi": partial(_count_below, 32),
    _AMD + "ballot": lambda warp, call: warp.ballot(call.operands[0], call.type),
    _AMD + "icmp": _compare_lanes,
    _AMD + "readlane": lambda warp, call: warp.shuffle(call.operands[0], call.operands[1]),
    _AMD + "readfirstlane": lambda warp, call: exchange(warp.b, "OpGroupNonUniformBroadcastFirst", call.operands[0]),
    _AMD + "ds.bpermute": _gather,
    _AMD + "wave.barrier": lambda warp, call: warp.barrier(i32(0)),
    # The optimiser makes a read of the exec mask of a ballot of true.
    "llvm.read_register": active_lanes,
    "__ockl_lane_u32": lane_id,
    "__ockl_wfany_i32": partial(_vote, "ne"),
    "__ockl_wfall_i32": partial(_vote, "eq"),
}

# Constant memory (4) may be cast to flat, which SPIR's constant space may not.
AMDGCN: Final[Dialect] = Dialect(
    spaces={0: GENERIC, 1: GLOBAL, 3: LOCAL, 4: GENERIC, 5: FUNCTION},
    rules=_RULES,
    warp_rules=_WARP_RULES,
    warp_width=_wavefront_width,
    prefixes=(_AMD, "llvm.read_register", "__ocml_", "__ockl_", "__printf_alloc"),
    prepare=_prepare,
)
