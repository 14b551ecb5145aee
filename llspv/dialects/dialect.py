"""What a dialect is made of, and the expansions that several share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from ..builtins.workitem import read_dimension
from ..ir import scopes
from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import Literal, Null, constant, i32
from ..ir.types import BOOL, FUNCTION, GLOBAL, I8, I32, LOCAL, VOID, pointer
from ..ir.values import APPROXIMATE, LOOSE, Function, Instruction, Value
from .warps import WarpRule


class Dialect(NamedTuple):
    # From its address spaces to SPIR's. Others are refused.
    spaces: dict[int, int]
    # By the name of an intrinsic without its type suffixes, or of a declared function.
    rules: dict[str, Rule]
    # The same for those that depend on the width of a warp, and that width in a function.
    warp_rules: dict[str, WarpRule]
    warp_width: Callable[[Function], int]
    # Names that start so are the vendor's, and are refused unless they have a rule.
    prefixes: tuple[str, ...]
    # Whatever else a function needs, before the rules run.
    prepare: Callable[[Function], None]


def nothing_to_prepare(function: Function) -> None:
    return None


def drop(b: Builder, call: Instruction) -> Value:
    return DROP


def work_item(name: str, axis: int, b: Builder, call: Instruction) -> Value:
    """With a negative `axis`, the call's operand gives it."""
    return b.resize(read_dimension(b, name, call.operands[0] if axis < 0 else i32(axis)), call.type)


def _whole_register(value: Value) -> Value:
    """The local id that `value` is the low 32 bits of, which is the same number; otherwise `value`."""
    lane = value.operands[0] if isinstance(value, Instruction) and value.op == "trunc" and value.type is I32 else value
    source = lane.operands[0] if isinstance(lane, Instruction) and lane.op == "extractelement" else lane
    return lane if isinstance(source, Instruction) and source.detail == "LocalInvocationId" else value


def _widen(b: Builder, cast: Instruction) -> Value | None:
    whole = _whole_register(cast.operands[0])
    return whole if whole.type is cast.type else None


def _widen_indices(b: Builder, step: Instruction) -> None:
    step.operands = [_whole_register(operand) for operand in step.operands]
    b.function.note(step)


# The vendors' registers have 32 bits. Only with the whole id can a CPU driver tell that neighbouring work-items read
# neighbouring elements, which makes a tiled matrix product ten times as fast.
WIDENING_RULES: Final[dict[str, Rule]] = {"zext": _widen, "getelementptr": _widen_indices}


def by_axis(prefix: str, name: str) -> dict[str, Rule]:
    return {prefix + letter: partial(work_item, name, axis) for axis, letter in enumerate("xyz")}


def barrier(b: Builder, call: Instruction) -> Value:
    """The vendors' barriers order buffers as well as local memory."""
    semantics = scopes.SEQUENTIAL | scopes.LOCAL_MEMORY | scopes.CROSS_WORKGROUP_MEMORY
    return b.emit("OpControlBarrier", VOID, i32(scopes.WORKGROUP), i32(scopes.WORKGROUP), i32(semantics))


def count_at_barrier(op: str, b: Builder, call: Instruction) -> Value:
    """A barrier that also combines a truth value from each work-item. AMD's sum takes whole numbers."""
    barrier(b, call)
    is_number = call.op == "call" and op == "OpGroupIAdd"
    truth = call.operands[-1] if is_number else b.resize(b.compare("ne", call.operands[-1], 0), I32)
    return b.resize(b.spirv(op, I32, i32(scopes.WORKGROUP), "Reduce", truth), call.type)


def fence(scope: int, b: Builder, call: Instruction) -> Value:
    return b.emit("fence", VOID, numbers=(scope, scopes.SEQUENTIAL))


def pointer_into(space: int, b: Builder, address: Value) -> Value:
    """Null unless the generic `address` points into that space."""
    storage_class = {GLOBAL: "CrossWorkgroup", LOCAL: "Workgroup", FUNCTION: "Function"}[space]
    return b.emit("OpGenericCastToPtrExplicit", pointer(space), address, Literal(storage_class), source=I8)


def points_into(space: int, b: Builder, call: Instruction) -> Value:
    return b.compare("ne", pointer_into(space, b, call.operands[0]), Null(pointer(space)))


def direct(op: str, b: Builder, call: Instruction) -> Value:
    """One operation on the first operand's type, whose result the call may widen or narrow."""
    type = BOOL if op.startswith(("OpIs", "OpSignBit")) else call.operands[0].type
    return b.resize(b.emit(op, type, *call.operands, flags=call.flags), call.type)


def directly(prefix: str, ops: dict[str, str]) -> dict[str, Rule]:
    """`ops` leads from one or more names to their operation, in which {} stands for the name."""
    return {prefix + name: partial(direct, op.format(name)) for names, op in ops.items() for name in names.split()}


def _approximate(op: str, b: Builder, call: Instruction) -> Value:
    operands = [constant(call.type, 1), *call.operands] if op == "fdiv" else call.operands
    return b.emit(op, call.type, *operands[-2:], flags=call.flags | LOOSE | APPROXIMATE)


def approximately(prefix: str, ops: dict[str, str]) -> dict[str, Rule]:
    """The vendors bound the errors of their fast forms, and OpenCL does not bound those of its native_ functions."""
    return {prefix + name: partial(_approximate, op) for names, op in ops.items() for name in names.split()}


def multiply_24_bits(signed: bool, b: Builder, call: Instruction) -> Value:
    """The high bits are ignored, where OpenCL's mul24 leaves the result undefined."""
    x, y = [b.binary("ashr" if signed else "lshr", b.shl(operand, 8), 8) for operand in call.operands]
    return b.mul(x, y)
