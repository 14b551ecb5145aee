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
        present = [op for op in function.ops if op.startswith("llvm.") or op in _ATOMICS]
        renamed = [op for op in present if op in floats.RENAMES]
        if renamed:
            _rename(function, renamed)
            present = [op for op in present if op not in floats.RENAMES]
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


def _rename(function: Function, ops: list[str]) -> None:
    """The commonest intrinsics differ from an OpenCL.std instruction only in name, and need no rewrite."""
    for block in function.blocks:
        for instruction in block.instructions:
            name = None if instruction.callee is None else floats.RENAMES.get(instruction.op)
            if name is not None:
                instruction.op, instruction.callee, instruction.numbers = name, None, ()
    for op in ops:
        function.ops.remove(op)
        function.ops.add(floats.RENAMES[op])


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
