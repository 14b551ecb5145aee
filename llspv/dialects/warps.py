"""Warps as sub-groups. A kernel that depends on a warp's width demands sub-groups of that size, and checks them."""

from __future__ import annotations

from collections.abc import Callable

from ..builtins.workitem import read_dimensions
from ..ir import scopes
from ..ir.builder import Builder
from ..ir.constants import constant, i32, known_bits
from ..ir.types import BOOL, I32, I64, VOID, Type, vector
from ..ir.values import Block, Function, Instruction, Value
from ..runtime.printing import call_printf


class Warp:
    def __init__(self, b: Builder, width: int) -> None:
        self.b = b
        self.width = width

    def lane(self) -> Value:
        return self.b.emit("builtin", I32, detail="SubgroupLocalInvocationId")

    def ballot(self, truth: Value, type: Type) -> Value:
        return ballot(self.b, truth, type)

    def active(self, type: Type) -> Value:
        return self.ballot(constant(BOOL, 1), type)

    def shuffle(self, value: Value, lane: Value) -> Value:
        return exchange(self.b, "OpGroupNonUniformShuffle", value, lane)

    def barrier(self, mask: Value) -> Value:
        """Only a whole sub-group may meet at a barrier. Lanes that run an instruction together need only a fence."""
        scope = i32(scopes.SUBGROUP)
        semantics = i32(scopes.ACQUIRE_RELEASE | scopes.LOCAL_MEMORY | scopes.CROSS_WORKGROUP_MEMORY)
        if known_bits(mask) == (1 << mask.type.bits) - 1:
            return self.b.emit("OpControlBarrier", VOID, scope, scope, semantics)
        return self.b.emit("OpMemoryBarrier", VOID, scope, semantics)


WarpRule = Callable[[Warp, Instruction], Value]


def ballot(b: Builder, truth: Value, type: Type) -> Value:
    words = b.emit("OpGroupNonUniformBallot", vector(I32, 4), i32(scopes.SUBGROUP), truth)
    if type.is_vector:
        return words
    low = b.resize(b.extract(words, 0), type)
    return b.or_(low, b.shl(b.resize(b.extract(words, 1), I64), 32)) if type is I64 else low


def exchange(b: Builder, op: str, value: Value, *operands: Value) -> Value:
    """A sub-group operation that moves a value between lanes. OpenCL's take only scalar numbers."""
    if value.type.is_pointer:
        return b.cast("inttoptr", exchange(b, op, b.cast("ptrtoint", value, I64), *operands), value.type)
    parts = [b.emit(op, part.type, i32(scopes.SUBGROUP), part, *operands) for part in b.split(value)]
    return b.construct(value.type, parts)


def lane_id(warp: Warp, call: Instruction) -> Value:
    return warp.lane()


def active_lanes(warp: Warp, call: Instruction) -> Value:
    return warp.active(call.type)


def demand_width(kernel: Function, width: int, complains: bool) -> None:
    """A warp is `width` consecutive work-items. Where a device cuts the group otherwise, the kernel does nothing."""
    kernel.execution_modes.append(("SubgroupSize", width))
    body = kernel.blocks
    kernel.blocks = [Block()]
    b = Builder(kernel, kernel.blocks[0])
    b.block.instructions = [each for each in body[0].instructions if each.op == "alloca"]
    body[0].instructions = [each for each in body[0].instructions if each.op != "alloca"]
    x, y, z = b.split(b.resize(read_dimensions(b, "LocalInvocationId"), I32))
    columns, rows, layers = b.split(b.resize(read_dimensions(b, "WorkgroupSize"), I32))
    index, total = b.add(x, b.mul(columns, b.add(y, b.mul(rows, z)))), b.mul(b.mul(columns, rows), layers)
    expected = {
        "NumSubgroups": b.binary("udiv", b.add(total, width - 1), width),
        "SubgroupSize": b.emit("llvm.umin", I32, b.sub(total, b.and_(index, -width)), i32(width)),
        "SubgroupLocalInvocationId": b.and_(index, width - 1),
    }
    differs: Value = constant(BOOL, 0)
    for name, value in expected.items():
        differs = b.or_(differs, b.compare("ne", b.emit("builtin", I32, detail=name), value))
    leave = Block()
    b.branch(differs, leave, body[0])
    b.start(leave)
    if complains:
        message = b"llspv: a kernel did not run: its warps need a block whose width is a multiple of %d\n" % width
        group = b.split(b.resize(read_dimensions(b, "WorkgroupId"), I32))
        is_first = b.compare("eq", b.or_(b.or_(index, group[0]), b.or_(group[1], group[2])), 0)
        b.when(is_first, lambda: call_printf(b, message, []))
    b.ret()
    kernel.blocks += body
