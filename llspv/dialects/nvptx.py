"""NVIDIA's dialect: NVVM's intrinsics, and the functions of libdevice that OpenCL has an equal for."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir import scopes
from ..ir.builder import Builder, Rule
from ..ir.constants import constant, i32
from ..ir.types import BOOL, FUNCTION, GENERIC, GLOBAL, I32, I64, LOCAL, struct
from ..ir.values import Function, Instruction, Value
from ..runtime.library import trap
from ..runtime.maths import LIBM, sine_and_cosine
from .dialect import (
    Dialect,
    approximately,
    barrier,
    by_axis,
    count_at_barrier,
    directly,
    drop,
    fence,
    multiply_24_bits,
    points_into,
)
from .printing import vprintf
from .warps import Warp, WarpRule, active_lanes, lane_id

_WIDTH: Final = 32
_NVVM: Final = "llvm.nvvm."
_REGISTER: Final = "llvm.nvvm.read.ptx.sreg."


def _launch_bounds(function: Function) -> None:
    """`reqntid` is a demand. The other bounds only let a compiler count registers."""
    sizes = function.attributes.get("nvvm.reqntid", "").split(",")
    if function.execution_model and sizes != [""]:
        if len(sizes) > 3 or not all(size.isdecimal() for size in sizes):
            raise Unsupported("'nvvm.reqntid' is no block size", "give one to three numbers", None, function)
        function.execution_modes.append(("LocalSize", *[int(size) for size in [*sizes, "1", "1"][:3]]))


def _atomic(operation: str, scope: int, b: Builder, call: Instruction) -> Value:
    align, order = b.layout.size(call.type), scopes.RELAXED
    if operation == "cas":
        pair = b.emit("cmpxchg", struct((call.type, BOOL)), *call.operands, numbers=(scope, order, order), align=align)
        return b.extract(pair, 0)
    detail = "fadd" if call.type.is_float and operation == "add" else operation
    return b.emit("atomicrmw", call.type, *call.operands, detail=detail, numbers=(scope, order), align=align)


def _shuffle(mode: str, warp: Warp, call: Instruction) -> Value:
    """As PTX defines shfl: the last operand packs a bound on the lane and a mask that cuts the warp into segments."""
    b, lane = warp.b, warp.lane()
    value, offset, packed = call.operands[-3:]
    offset, segments = b.and_(offset, 31), b.and_(b.lshr(packed, 8), 31)
    first, inside = b.and_(lane, segments), b.xor(segments, 31)
    if mode == "idx":
        source = b.or_(first, b.and_(offset, inside))
    else:
        source = b.binary({"up": "sub", "down": "add", "bfly": "xor"}[mode], lane, offset)
    in_range = b.compare("sge" if mode == "up" else "sle", source, b.or_(first, b.and_(packed, inside)))
    result = warp.shuffle(value, b.select(in_range, source, lane))
    return result if call.type is value.type else b.construct(call.type, [result, in_range])


def _vote(mode: str, warp: Warp, call: Instruction) -> Value:
    """The forms that synchronise take a mask of lanes first."""
    b, truth = warp.b, call.operands[-1]
    mask = call.operands[0] if len(call.operands) == 2 else i32(-1)
    votes = b.and_(warp.ballot(b.not_(truth) if mode == "all" else truth, I32), mask)
    if mode == "uni":
        return b.or_(b.compare("eq", votes, 0), b.compare("eq", votes, b.and_(warp.active(I32), mask)))
    return votes if mode == "ballot" else b.compare("ne" if mode == "any" else "eq", votes, 0)


def _match(warp: Warp, call: Instruction) -> Value:
    """The lanes that hold the same value; for match.all, also whether that is all of them."""
    b, value = warp.b, call.operands[1]
    members = b.and_(call.operands[0], warp.active(I32))

    def step(state: list[Value]) -> list[Value]:
        same = b.resize(b.compare("eq", warp.shuffle(value, state[0]), value), I32)
        return [b.add(state[0], 1), b.or_(state[1], b.shl(same, state[0]))]

    equal = b.and_(b.loop([i32(0), i32(0)], lambda state: b.compare("ult", state[0], _WIDTH), step)[1], members)
    if call.type is I32:
        return equal
    everyone = b.compare("eq", equal, members)
    return b.construct(call.type, [b.select(everyone, call.operands[0], 0), everyone])


def _lane_mask(bit: int, less: int, flip: int, warp: Warp, call: Instruction) -> Value:
    return warp.b.xor(warp.b.sub(warp.b.shl(i32(bit), warp.lane()), less), flip)


def _first_set_bit(b: Builder, call: Instruction) -> Value:
    number = call.operands[0]
    place = b.add(b.resize(b.emit("ocl.ctz", number.type, number), I32), 1)
    return b.select(b.compare("eq", number, 0), 0, place)


def _permute_bytes(b: Builder, call: Instruction) -> Value:
    """Each nibble of the selector picks one of eight bytes. With its high bit set, prmt spreads that byte's sign."""
    low, high, selector = call.operands
    both = b.or_(b.resize(low, I64), b.shl(b.resize(high, I64), 32))
    result: Value = i32(0)
    for place in range(4):
        nibble = b.lshr(selector, 4 * place)
        byte = b.shl(b.resize(b.lshr(both, b.resize(b.shl(b.and_(nibble, 7), 3), I64)), I32), 24)
        if call.op != "call":
            byte = b.select(b.compare("ne", b.and_(nibble, 8), 0), b.ashr(byte, 31), byte)
        result = b.or_(result, b.shl(b.lshr(byte, 24), 8 * place))
    return result


def _add_difference(op: str, b: Builder, call: Instruction) -> Value:
    return b.add(b.emit(op, call.type, *call.operands[:2]), call.operands[2])


def _saturate(b: Builder, call: Instruction) -> Value:
    positive = b.emit("ocl.fmax", call.type, call.operands[0], constant(call.type, 0))
    return b.emit("ocl.fmin", call.type, positive, constant(call.type, 1))


def _reinterpret(b: Builder, call: Instruction) -> Value:
    return b.bitcast(call.operands[0], call.type)


def _to_integer(rounding: str, op: str, b: Builder, call: Instruction) -> Value:
    return b.emit(op, call.type, b.emit(rounding, call.operands[0].type, call.operands[0]))


def _to_float(mode: str, op: str, b: Builder, call: Instruction) -> Value:
    conversion = Instruction(op, call.type, call.operands)
    conversion.decorations = () if mode == "RTE" else (("FPRoundingMode", mode),)
    return b.insert(conversion)


def _rounded_once(op: str, b: Builder, call: Instruction) -> Value:
    """These are never contracted, so the call's flags are left behind."""
    return b.emit(op, call.type, *call.operands)


_ROUNDINGS: Final = {"rn": ("rint", "RTE"), "rz": ("trunc", "RTZ"), "ru": ("ceil", "RTP"), "rd": ("floor", "RTN")}
_INTEGERS: Final = {"int": "s", "uint": "u", "ll": "s", "ull": "u"}
_UPDATES: Final = {
    **{name: name for name in ("add", "min", "max", "and", "or", "xor", "cas")},
    **{"exch": "xchg", "inc": "uinc_wrap", "dec": "udec_wrap"},
}
_FAST: Final = ("sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10", "pow")
_APPROXIMATE: Final = {
    **{name: f"ocl.{name}" for name in ("sin", "cos", "sqrt", "rsqrt", "tanh")},
    **{"ex2": "ocl.exp2", "lg2": "ocl.log2", "rcp": "fdiv", "div": "fdiv"},
}
_AT_BARRIER: Final = {"popc": "OpGroupIAdd", "and": "OpGroupUMin", "or": "OpGroupUMax"}

LIBRARY: Final[dict[str, Rule]] = {
    **{f"__nv_{name}{suffix}": rule for name, (_, rule) in LIBM.items() for suffix in ("", "f")},
    **{f"__nv_sincospi{suffix}": partial(sine_and_cosine, "ocl.{}pi") for suffix in ("", "f")},
    **approximately("__nv_fast_", {f"{name}f": f"ocl.{name}" for name in _FAST} | {"fdividef": "fdiv"}),
    "__nv_fast_sincosf": partial(sine_and_cosine, "ocl.{}"),
    **directly("__nv_", {"isnanf isnand": "OpIsNan", "isinff isinfd": "OpIsInf", "finitef isfinited": "OpIsFinite"}),
    **directly("__nv_", {"signbitf signbitd": "OpSignBitSet", "abs llabs": "ocl.s_abs", "frsqrt_rn": "ocl.rsqrt"}),
    **directly("__nv_", {"min llmin": "llvm.smin", "max llmax": "llvm.smax"}),
    **directly("__nv_", {"umin ullmin": "llvm.umin", "umax ullmax": "llvm.umax"}),
    **directly("__nv_", {"clz clzll": "ocl.clz", "popc popcll": "llvm.ctpop", "brev brevll": "llvm.bitreverse"}),
    **directly("__nv_", {"mulhi mul64hi": "ocl.s_mul_hi", "umulhi umul64hi": "ocl.u_mul_hi", "hadd rhadd": "ocl.s_{}"}),
    **directly("__nv_u", {"hadd rhadd": "ocl.u_{}"}),
    **{f"__nv_{size}{op}_rn": partial(_rounded_once, f"f{op}") for size in "fd" for op in ("add", "sub", "mul", "div")},
    **{f"__nv_{size}sqrt_rn": partial(_rounded_once, "ocl.sqrt") for size in "fd"},
    **dict.fromkeys(("__nv_fmaf_rn", "__nv_fma_rn"), partial(_rounded_once, "ocl.fma")),
    **dict.fromkeys(("__nv_frcp_rn", "__nv_drcp_rn"), lambda b, call: b.binary("fdiv", 1.0, call.operands[0])),
    **dict.fromkeys(("__nv_ffs", "__nv_ffsll"), _first_set_bit),
    "__nv_mul24": partial(multiply_24_bits, True),
    "__nv_umul24": partial(multiply_24_bits, False),
    "__nv_sad": partial(_add_difference, "ocl.s_abs_diff"),
    "__nv_usad": partial(_add_difference, "ocl.u_abs_diff"),
    "__nv_byte_perm": _permute_bytes,
    "__nv_saturatef": _saturate,
    **{
        f"__nv_{name}": _reinterpret
        for real, whole in (("float", "int"), ("float", "uint"), ("double", "longlong"))
        for name in (f"{real}_as_{whole}", f"{whole}_as_{real}")
    },
    **{
        name: rule
        for suffix, (rounding, mode) in _ROUNDINGS.items()
        for real in ("float", "double")
        for whole, sign in _INTEGERS.items()
        for name, rule in (
            (f"__nv_{real}2{whole}_{suffix}", partial(_to_integer, f"ocl.{rounding}", f"llvm.fpto{sign}i.sat")),
            (f"__nv_{whole}2{real}_{suffix}", partial(_to_float, mode, f"{sign}itofp")),
            (f"__nv_double2float_{suffix}", partial(_to_float, mode, "fptrunc")),
        )
    },
}

_RULES: Final[dict[str, Rule]] = {
    **by_axis(_REGISTER + "tid.", "LocalInvocationId"),
    **by_axis(_REGISTER + "ntid.", "WorkgroupSize"),
    **by_axis(_REGISTER + "ctaid.", "WorkgroupId"),
    **by_axis(_REGISTER + "nctaid.", "NumWorkgroups"),
    _REGISTER + "warpsize": lambda b, call: i32(_WIDTH),
    **{_NVVM + name: barrier for name in ("barrier0", "barrier.cta.sync.aligned.all", "barrier.cta.sync.all")},
    **{
        _NVVM + pattern.format(name): partial(count_at_barrier, op)
        for name, op in _AT_BARRIER.items()
        for pattern in ("barrier0.{}", "barrier.cta.red.{}.aligned.all", "barrier.cta.red.{}.all")
    },
    _NVVM + "membar.cta": partial(fence, scopes.WORKGROUP),
    **{_NVVM + name: partial(fence, scopes.DEVICE) for name in ("membar.gl", "membar.sys")},
    **{
        f"{_NVVM}atomic.{name}.gen.{kind}.{reach}": partial(_atomic, operation, scope)
        for name, operation in _UPDATES.items()
        for kind in "if"
        for reach, scope in (("cta", scopes.WORKGROUP), ("sys", scopes.DEVICE))
    },
    _NVVM + "isspacep.global": partial(points_into, GLOBAL),
    _NVVM + "isspacep.shared": partial(points_into, LOCAL),
    _NVVM + "isspacep.local": partial(points_into, FUNCTION),
    **directly(_NVVM, {"sqrt.f sqrt.rn.f sqrt.rn.d": "ocl.sqrt", "fma.rn.f fma.rn.d": "ocl.fma", "fabs": "ocl.fabs"}),
    **directly(_NVVM, {"fmin.f fmin.d": "ocl.fmin", "fmax.f fmax.d": "ocl.fmax"}),
    **directly(_NVVM, {"mulhi.i mulhi.ll": "ocl.s_mul_hi", "mulhi.ui mulhi.ull": "ocl.u_mul_hi"}),
    **approximately(
        _NVVM, {f"{name}.approx{end}": op for name, op in _APPROXIMATE.items() for end in ("", ".f", ".ftz", ".ftz.f")}
    ),
    _NVVM + "mul24.i": partial(multiply_24_bits, True),
    _NVVM + "mul24.ui": partial(multiply_24_bits, False),
    _NVVM + "saturate.f": _saturate,
    _NVVM + "prmt": _permute_bytes,
    _NVVM + "exit": trap,
    _NVVM + "nanosleep": drop,
    "vprintf": vprintf,
}

_WARP_RULES: Final[dict[str, WarpRule]] = {
    _REGISTER + "laneid": lane_id,
    **{
        f"{_REGISTER}lanemask.{name}": partial(_lane_mask, *numbers)
        for name, numbers in (
            ("eq", (1, 0, 0)),
            ("lt", (1, 1, 0)),
            ("le", (2, 1, 0)),
            ("ge", (1, 1, -1)),
            ("gt", (2, 1, -1)),
        )
    },
    **{
        f"{_NVVM}shfl.{sync}{mode}{pair}": partial(_shuffle, mode)
        for mode in ("up", "down", "bfly", "idx")
        for sync in ("", "sync.")
        for pair in ("", ".i32p", ".f32p")
    },
    **{
        f"{_NVVM}vote.{mode}{sync}": partial(_vote, mode)
        for mode in ("all", "any", "uni", "ballot")
        for sync in ("", ".sync")
    },
    **{f"{_NVVM}match.{name}": _match for name in ("any.sync", "all.sync.i32p", "all.sync.i64p")},
    _NVVM + "activemask": active_lanes,
    _NVVM + "bar.warp.sync": lambda warp, call: warp.barrier(call.operands[0]),
}

# Constant memory (4) and a kernel's parameters (101) may be cast to flat, which SPIR's constant space may not.
NVPTX: Final[Dialect] = Dialect(
    spaces={0: GENERIC, 1: GLOBAL, 3: LOCAL, 4: GENERIC, 5: FUNCTION, 101: GENERIC},
    rules=_RULES,
    warp_rules=_WARP_RULES,
    warp_width=lambda function: _WIDTH,
    prefixes=(_NVVM, "__nv_", "__nvvm_"),
    prepare=_launch_bounds,
)
