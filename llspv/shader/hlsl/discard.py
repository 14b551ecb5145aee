"""HLSL's `discard`: the pixel has no more effects, but goes on computing for its neighbours' derivatives."""

from __future__ import annotations

from functools import partial
from typing import Final

from ...ir.builder import DROP, Builder, Rule, rewrite
from ...ir.cfg import order_blocks
from ...ir.constants import Undef, i32
from ...ir.types import I32, PRIVATE, STORAGE_BUFFER, UNIFORM, pointer
from ...ir.values import Block, Instruction, Module, Value, Variable
from ...target import Target
from .stages import DERIVATIVES, Stage

_DISCARD: Final = "OpDemoteToHelperInvocation"
# Before SPIR-V 1.3 storage buffers are Uniform too.
_BUFFERS: Final = (STORAGE_BUFFER, UNIFORM)


def expand_discards(module: Module, target: Target, stages: list[Stage]) -> None:
    """Where a pixel cannot be demoted. Pointers are typed by now, so each store shows which memory it is to."""
    if target.max_version >= (1, 6) or target.allows("SPV_EXT_demote_to_helper_invocation"):
        return
    discarding = [stage for stage in stages if stage.uses(frozenset({_DISCARD}))]
    if any(stage.uses(DERIVATIVES) for stage in discarding):
        _defer(module, discarding)
    else:
        for function in module.definitions():
            if _DISCARD in function.ops:
                rewrite(function, {_DISCARD: _kill})
                order_blocks(function)


def _kill(b: Builder, instruction: Instruction) -> Value:
    b.terminate("OpKill", [], [])
    b.start(Block())
    return DROP


def _defer(module: Module, stages: list[Stage]) -> None:
    """With only OpKill, a flag turns off the writes to resources, and the pixel is killed when it returns."""
    flag = module.add_variable(Variable(pointer(PRIVATE, I32), "discarded", I32, i32(0)))
    guard: Rule = partial(_unless_discarded, flag)
    for function in dict.fromkeys([function for stage in stages for function in stage.functions]):
        writes = [op for op in function.ops if op == "store" or op.startswith(("OpAtomic", "OpImageWrite"))]
        rewrite(function, {**dict.fromkeys(writes, guard), _DISCARD: lambda b, _: b.store(i32(1), flag)})
    for stage in stages:
        rewrite(stage.entry, {"ret": partial(_kill_if_discarded, flag)})
        order_blocks(stage.entry)


def _unless_discarded(flag: Variable, b: Builder, instruction: Instruction) -> Value | None:
    if instruction.op == "store" and instruction.operands[1].type.space not in _BUFFERS:
        return None
    write = instruction.like(instruction.type, instruction.operands)
    return b.choose(b.compare("eq", b.load(I32, flag), 0), lambda: b.keep(write), lambda: Undef(write.type))


def _kill_if_discarded(flag: Variable, b: Builder, instruction: Instruction) -> None:
    b.when(b.compare("ne", b.load(I32, flag), 0), lambda: _kill(b, instruction))
