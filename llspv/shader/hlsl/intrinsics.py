"""The `llvm.spv.*` intrinsics for arithmetic, invocation ids, barriers and waves."""

from __future__ import annotations

from functools import partial, reduce
from typing import Final

from ...ir.builder import DROP, Builder, Rule
from ...ir.constants import constant, i32
from ...ir.scopes import (
    ACQUIRE_RELEASE,
    BUFFER_MEMORY,
    DEVICE,
    IMAGE_MEMORY,
    LOCAL_MEMORY,
    SUBGROUP,
    WORKGROUP,
)
from ...ir.types import BOOL, F32, I32, LOCAL, STORAGE_BUFFER, VOID, pointer, vector
from ...ir.values import Instruction, Value

# These keep their operands.
_DIRECT: Final = {
    "cross": "glsl.Cross", "degrees": "glsl.Degrees", "distance": "glsl.Distance", "faceforward": "glsl.FaceForward",
    "frac": "glsl.Fract", "length": "glsl.Length", "lerp": "glsl.FMix", "normalize": "glsl.Normalize",
    "radians": "glsl.Radians", "reflect": "glsl.Reflect", "refract": "glsl.Refract", "rsqrt": "glsl.InverseSqrt",
    "smoothstep": "glsl.SmoothStep", "step": "glsl.Step",
    "nclamp": "glsl.NClamp", "sclamp": "glsl.SClamp", "uclamp": "glsl.UClamp",
    "packhalf2x16": "glsl.PackHalf2x16", "unpackhalf2x16": "glsl.UnpackHalf2x16",
    "isinf": "OpIsInf", "isnan": "OpIsNan", "discard": "OpDemoteToHelperInvocation",
}  # fmt: skip
_DERIVATIVES: Final = {
    "ddx": "OpDPdx", "ddx.coarse": "OpDPdxCoarse", "ddx.fine": "OpDPdxFine",
    "ddy": "OpDPdy", "ddy.coarse": "OpDPdyCoarse", "ddy.fine": "OpDPdyFine", "fwidth": "OpFwidth",
}  # fmt: skip
# Those that take an axis are vectors of three.
_BUILTINS: Final = {
    "thread.id": "GlobalInvocationId", "group.id": "WorkgroupId", "thread.id.in.group": "LocalInvocationId",
    "workgroup.size": "WorkgroupSize", "global.size": "GlobalSize", "global.offset": "GlobalOffset",
    "num.workgroups": "NumWorkgroups", "flattened.thread.id.in.group": "LocalInvocationIndex",
    "subgroup.size": "SubgroupSize", "wave.get.lane.count": "SubgroupSize", "subgroup.max.size": "SubgroupMaxSize",
    "subgroup.id": "SubgroupId", "num.subgroups": "NumSubgroups",
    "subgroup.local.invocation.id": "SubgroupLocalInvocationId",
}  # fmt: skip
_WAVE: Final = {
    "wave.all": "All", "wave.any": "Any", "wave.is.first.lane": "Elect",
    "wave.ballot": "Ballot", "subgroup.ballot": "Ballot", "wave.readlane": "Shuffle",
}  # fmt: skip
_REDUCE: Final = 0
_EXCLUSIVE_SCAN: Final = 2
# The group operation, and the instruction for integers and for floats.
_WAVE_ARITHMETIC: Final = {
    "wave.reduce.sum": (_REDUCE, "IAdd", "FAdd"),
    "wave.product": (_REDUCE, "IMul", "FMul"),
    "wave.reduce.max": (_REDUCE, "SMax", "FMax"),
    "wave.reduce.min": (_REDUCE, "SMin", "FMin"),
    "wave.reduce.umax": (_REDUCE, "UMax", "FMax"),
    "wave.reduce.umin": (_REDUCE, "UMin", "FMin"),
    "wave.reduce.and": (_REDUCE, "BitwiseAnd", ""),
    "wave.reduce.or": (_REDUCE, "BitwiseOr", ""),
    "wave.reduce.xor": (_REDUCE, "BitwiseXor", ""),
    "wave.prefix.sum": (_EXCLUSIVE_SCAN, "IAdd", "FAdd"),
    "wave.prefix.product": (_EXCLUSIVE_SCAN, "IMul", "FMul"),
}
_BARRIERS: Final = {
    "group": (WORKGROUP, LOCAL_MEMORY),
    "device": (DEVICE, BUFFER_MEMORY | IMAGE_MEMORY),
    "all": (DEVICE, BUFFER_MEMORY | IMAGE_MEMORY | LOCAL_MEMORY),
}


def _direct(op: str, b: Builder, call: Instruction) -> Value:
    return b.emit(op, call.type, *call.operands, flags=call.flags)


def _derivative(op: str, b: Builder, call: Instruction) -> Value:
    """SPIR-V has them only for 32 bits."""
    return b.resize(b.spirv(op, call.type.with_scalar(F32), b.resize(call.operands[0], F32)), call.type.scalar)


def _builtin(name: str, b: Builder, call: Instruction) -> Value:
    if not call.operands:
        return b.emit("builtin", call.type, detail=name)
    lane = b.emit("extractelement", I32, b.emit("builtin", vector(I32, 3), detail=name), call.operands[0])
    return b.resize(lane, call.type)


def _lane_index(b: Builder, call: Instruction) -> Value | None:
    """clang calls a function for this one built-in."""
    if call.callee is None or call.callee.name != "__hlsl_wave_get_lane_index":
        return None
    return b.emit("builtin", I32, detail="SubgroupLocalInvocationId")


def _saturate(b: Builder, call: Instruction) -> Value:
    """NClamp takes NaN to 0, as HLSL does."""
    return b.spirv("glsl.NClamp", call.type, call.operands[0], constant(call.type, 0), constant(call.type, 1))


def _sign(b: Builder, call: Instruction) -> Value:
    value = call.operands[0]
    above, below = ("ogt", "olt") if value.type.scalar.is_float else ("sgt", "slt")
    return b.sub(b.resize(b.compare(above, value, 0), I32), b.resize(b.compare(below, value, 0), I32))


def _vote(op: str, b: Builder, call: Instruction) -> Value:
    value = call.operands[0]
    if value.type.scalar is not BOOL:
        value = b.compare("une" if value.type.scalar.is_float else "ne", value, 0)
    return b.spirv(op, BOOL, value) if value.type.is_vector else value


def _dot(b: Builder, call: Instruction) -> Value:
    left, right = call.operands
    if call.type.is_float:
        return _direct("OpDot" if left.type.is_vector else "fmul", b, call)
    return reduce(b.add, b.split(b.mul(left, right)))


def _packed_dot(shift_right: str, b: Builder, call: Instruction) -> Value:
    total, left, right = call.operands
    for shift in (24, 16, 8, 0):
        x, y = [b.binary(shift_right, b.shl(word, shift), 24) for word in (left, right)]
        total = b.add(total, b.mul(x, y))
    return total


def _first_bit(op: str, b: Builder, call: Instruction) -> Value:
    """The bit's place from the low end, or -1. GLSL.std.450 looks only at 32 bits."""
    value = call.operands[0]
    if value.type.bits <= 32:
        return b.spirv(op, call.type, b.resize(value, I32, op == "glsl.FindSMsb"))
    if op == "glsl.FindSMsb":
        op, value = "glsl.FindUMsb", b.xor(value, b.ashr(value, 63))
    low, high = [b.spirv(op, call.type, b.resize(half, I32)) for half in (value, b.lshr(value, 32))]
    # -1 stays -1, which is the greatest result without a sign and the least with one.
    return b.spirv("glsl.UMin" if op == "glsl.FindILsb" else "glsl.SMax", call.type, low, b.or_(high, 32))


def _wave(name: str, b: Builder, call: Instruction) -> Value:
    return b.spirv(f"OpGroupNonUniform{name}", call.type, i32(SUBGROUP), *call.operands)


def _wave_arithmetic(operation: int, for_integers: str, for_floats: str, b: Builder, call: Instruction) -> Value:
    name = for_floats if call.type.scalar.is_float else for_integers
    return b.spirv(f"OpGroupNonUniform{name}", call.type, i32(SUBGROUP), operation, call.operands[0])


def _count_bits(operation: int, b: Builder, call: Instruction) -> Value:
    ballot = b.spirv("OpGroupNonUniformBallot", vector(I32, 4), i32(SUBGROUP), call.operands[0])
    return b.spirv("OpGroupNonUniformBallotBitCount", I32, i32(SUBGROUP), operation, ballot)


def _all_equal(b: Builder, call: Instruction) -> Value:
    parts = b.split(call.operands[0])
    return b.construct(call.type, [b.spirv("OpGroupNonUniformAllEqual", BOOL, i32(SUBGROUP), part) for part in parts])


def _quad_swap(direction: int, b: Builder, call: Instruction) -> Value:
    return b.spirv("OpGroupNonUniformQuadSwap", call.type, i32(SUBGROUP), call.operands[0], i32(direction))


def _barrier(scope: int, memory: int, synchronise: bool, b: Builder, call: Instruction) -> Value:
    if synchronise:
        return b.spirv("OpControlBarrier", VOID, i32(WORKGROUP), i32(scope), i32(ACQUIRE_RELEASE | memory))
    return b.spirv("OpMemoryBarrier", VOID, i32(scope), i32(ACQUIRE_RELEASE | memory))


def _update_counter(b: Builder, call: Instruction) -> Value:
    """An increment gives the value before, and a decrement the value after: the slot to fill, or to take."""
    step = b.resize(call.operands[1], I32, signed=True)
    counter = b.emit("llvm.spv.resource.getbasepointer", pointer(STORAGE_BUFFER), call.operands[0])
    before = b.spirv("OpAtomicIAdd", I32, counter, i32(DEVICE), i32(0), step, source=I32)
    return b.add(before, b.and_(step, b.ashr(step, 31)))


def _interlocked(op: str, b: Builder, call: Instruction) -> Value:
    address, value = call.operands
    scope = WORKGROUP if address.type.space == LOCAL else DEVICE
    return b.spirv(op, call.type, address, i32(scope), i32(0), value, source=call.type)


def _rules() -> dict[str, Rule]:
    rules: dict[str, Rule] = {
        **{name: partial(_direct, op) for name, op in _DIRECT.items()},
        **{name: partial(_derivative, op) for name, op in _DERIVATIVES.items()},
        **{name: partial(_builtin, builtin) for name, builtin in _BUILTINS.items()},
        **{name: partial(_wave, op) for name, op in _WAVE.items()},
        **{name: partial(_wave_arithmetic, *row) for name, row in _WAVE_ARITHMETIC.items()},
        **{f"quad.read.across.{way}": partial(_quad_swap, at) for at, way in enumerate(("x", "y", "diagonal"))},
        **dict.fromkeys(("fdot", "sdot", "udot"), _dot),
        **dict.fromkeys(
            ("expect", "pushconstant.getpointer", "resource.nonuniformindex"), lambda b, call: call.operands[0]
        ),
        **dict.fromkeys(("assume", "lifetime.start", "lifetime.end"), lambda b, call: DROP),
        "interlocked.add": partial(_interlocked, "OpAtomicIAdd"),
        "interlocked.or": partial(_interlocked, "OpAtomicOr"),
        "saturate": _saturate,
        "sign": _sign,
        "all": partial(_vote, "OpAll"),
        "any": partial(_vote, "OpAny"),
        "dot4add.i8packed": partial(_packed_dot, "ashr"),
        "dot4add.u8packed": partial(_packed_dot, "lshr"),
        "firstbitlow": partial(_first_bit, "glsl.FindILsb"),
        "firstbitshigh": partial(_first_bit, "glsl.FindSMsb"),
        "firstbituhigh": partial(_first_bit, "glsl.FindUMsb"),
        "wave.active.countbits": partial(_count_bits, _REDUCE),
        "subgroup.prefix.bit.count": partial(_count_bits, _EXCLUSIVE_SCAN),
        "wave.all.equal": _all_equal,
        "resource.updatecounter": _update_counter,
    }
    for name, (scope, memory) in _BARRIERS.items():
        rules[f"{name}.memory.barrier"] = partial(_barrier, scope, memory, False)
        rules[f"{name}.memory.barrier.with.group.sync"] = partial(_barrier, scope, memory, True)
    return {"call": _lane_index, **{f"llvm.spv.{name}": rule for name, rule in rules.items()}}


RULES: Final[dict[str, Rule]] = _rules()
