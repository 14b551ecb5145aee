"""Plain C and C++ for SPIR-V: clang's `__builtin_spirv_*` functions, on which gpuintrin.h is built."""

from __future__ import annotations

from functools import partial
from typing import Final

from ..ir.builder import Builder, Rule
from ..ir.types import I32
from ..ir.values import Instruction, Value
from .dialect import barrier, direct, pointer_into, work_item
from .warps import ballot, exchange

_BY_AXIS: Final = {
    "thread.id": "GlobalInvocationId", "thread.id.in.group": "LocalInvocationId", "group.id": "WorkgroupId",
    "workgroup.size": "WorkgroupSize", "num.workgroups": "NumWorkgroups", "global.size": "GlobalSize",
    "global.offset": "GlobalOffset",
}  # fmt: skip
_WORDS: Final = {
    "subgroup.size": "SubgroupSize", "subgroup.max.size": "SubgroupMaxSize", "num.subgroups": "NumSubgroups",
    "subgroup.id": "SubgroupId", "subgroup.local.invocation.id": "SubgroupLocalInvocationId",
}  # fmt: skip


def _word(name: str, b: Builder, call: Instruction) -> Value:
    return b.emit("builtin", I32, detail=name)


def _geometric(op: str, b: Builder, call: Instruction) -> Value:
    return b.emit(op, call.type, *call.operands)


def _named_pointer(b: Builder, call: Instruction) -> Value:
    """In a flat module the private space has become the generic one."""
    space = call.callee.name.split(".p")[-1] if call.callee else ""
    return b.cast("addrspacecast", pointer_into(int(space), b, call.operands[0]), call.type)


_RULES: Final[dict[str, Rule]] = {
    **{name: partial(work_item, variable, -1) for name, variable in _BY_AXIS.items()},
    **{name: partial(_word, variable) for name, variable in _WORDS.items()},
    "group.memory.barrier.with.group.sync": barrier,
    **dict.fromkeys(("wave.ballot", "subgroup.ballot"), lambda b, call: ballot(b, call.operands[0], call.type)),
    "wave.readlane": lambda b, call: exchange(b, "OpGroupNonUniformShuffle", call.operands[0], call.operands[1]),
    "generic.cast.to.ptr.explicit": _named_pointer,
    **{name: partial(_geometric, f"ocl.{name}") for name in ("length", "distance")},
    "smoothstep": partial(direct, "ocl.smoothstep"),
}
RULES: Final[dict[str, Rule]] = {f"llvm.spv.{name}": rule for name, rule in _RULES.items()}
