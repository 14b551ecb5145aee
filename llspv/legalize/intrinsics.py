"""Expands `llvm.*` intrinsics, `frem` and atomic instructions into plain, `ocl.*` and `OpX` operations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule, rewrite
from ..ir.values import Function, Instruction, Module, Value
from ..target import Target
from . import arithmetic, bits, floats, hints, memory, vector_intrinsics
from .cleanup import fold_extractvalue, remove_dead_code

_ATOMICS: Final = frozenset({"atomicload", "atomicstore", "atomicrmw", "cmpxchg", "fence"})
# These give a struct, which is nearly always taken apart at once.
_PAIRS: Final = frozenset({"cmpxchg", "llvm.frexp", "llvm.modf", "llvm.sincos", "llvm.sincospi", *arithmetic.OVERFLOW})


def expand_intrinsics(module: Module, target: Target, import_prefixes: Sequence[str] = ()) -> None:
    """On shader targets `llvm.spv.*`, `llvm.memcpy`, `llvm.memmove` and `llvm.memset` stay."""
    rules: dict[str, Rule] = {}
    for function in module.definitions():
        _rename(function)
        present = [op for op in function.ops if op.startswith("llvm.") or op in _ATOMICS]
        if not present:
            continue
        rules = rules or common_rules(target)
        for op in present:
            if op in _ATOMICS and op not in rules:
                from .atomics import atomic_rules

                rules.update(atomic_rules(target))
            elif ".vp." in op and op not in rules:
                from .predication import RULES

                rules.update(RULES)
            if op not in rules and not (target.shader and op.startswith("llvm.spv.")):
                rules[op] = partial(_import_or_refuse, tuple(import_prefixes))
        hints.return_at_traps(function)
        if _PAIRS.isdisjoint(present):
            rewrite(function, rules)
        else:
            rewrite(function, rules | {"extractvalue": fold_extractvalue})
            remove_dead_code(function)


def _rename(function: Function) -> None:
    """The commonest intrinsics differ from an OpenCL.std instruction only in name, and need no rewrite."""
    renamed = function.ops.intersection(floats.RENAMES)
    if not renamed:
        return
    for block in function.blocks:
        for instruction in block.instructions:
            if instruction.op in renamed:
                instruction.op, instruction.callee, instruction.numbers = floats.RENAMES[instruction.op], None, ()
    function.ops -= renamed
    function.ops.update([floats.RENAMES[op] for op in renamed])


def common_rules(target: Target) -> dict[str, Rule]:
    return {
        **arithmetic.RULES,
        **floats.RULES,
        **vector_intrinsics.RULES,
        **bits.bit_rules(target),
        **hints.hint_rules(target),
        **memory.memory_rules(target),
    }


def _import_or_refuse(prefixes: tuple[str, ...], b: Builder, instruction: Instruction) -> Value:
    callee = instruction.callee
    assert callee is not None
    if not callee.name.startswith(prefixes):
        raise Unsupported(
            f"the intrinsic '{callee.name}' has no SPIR-V equivalent",
            "remove its use, or import it as a function with --spirv-allow-unknown-intrinsics",
        )
    b.module.functions[callee.name] = callee
    return b.call(callee, *instruction.operands)
