"""Expands `llvm.*` intrinsics, `frem` and atomic instructions into plain, `ocl.*` and `OpX` operations."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Final

from ..caches import CACHES
from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule, rewrite
from ..ir.dead_code import fold_extractvalue, remove_dead_code
from ..ir.types import HAS_BFLOAT
from ..ir.values import Function, Instruction, Module, Value
from ..target import Target
from . import arithmetic, bits, floats, hints, memory, vector_intrinsics

_ATOMICS: Final = frozenset({"atomicload", "atomicstore", "atomicrmw", "cmpxchg", "fence"})
# These give a struct, which is nearly always taken apart at once.
_PAIRS: Final = frozenset({"cmpxchg", "llvm.frexp", "llvm.modf", "llvm.sincos", "llvm.sincospi", *arithmetic.OVERFLOW})
# Each target's common rules, and the renames that it leaves as they are.
_tables: Final[dict[Target, tuple[dict[str, Rule], dict[str, str]]]] = CACHES.table()


def expand_intrinsics(module: Module, target: Target, import_prefixes: Sequence[str] = ()) -> None:
    """On shader targets `llvm.spv.*`, `llvm.memcpy`, `llvm.memmove` and `llvm.memset` stay."""
    if target not in _tables:
        common = common_rules(target)
        _tables[target] = common, {op: name for op, name in floats.RENAMES.items() if common[op] is floats.RULES[op]}
    rules, renames = _tables[target][0].copy(), _tables[target][1]
    traits = 0
    for function in list(module.functions.values()):
        traits |= function.traits
        for argument in function.arguments:
            traits |= argument.pointee.traits
        if not function.blocks:
            continue
        if any(op in renames for op in function.ops):
            _rename(function, renames)
        _add_rare_rules(rules, {op for op in function.ops if op not in rules}, target, import_prefixes)
        if "allocate" in function.ops:
            from .allocations import size_allocations

            size_allocations(function, target)
        if function.traits & HAS_BFLOAT:
            from .bfloat import with_bfloat_rules

            _expand(function, with_bfloat_rules(rules, target))
        else:
            _expand(function, rules)
    if traits & HAS_BFLOAT or any(variable.content.traits & HAS_BFLOAT for variable in module.variables.values()):
        from .bfloat import store_as_integers

        store_as_integers(module, target)


def _add_rare_rules(rules: dict[str, Rule], ops: set[str], target: Target, import_prefixes: Sequence[str]) -> None:
    for op in ops:
        if op in _ATOMICS:
            from .atomics import atomic_rules

            rules.update(atomic_rules(target))
        elif op.startswith("llvm.") and not (target.shader and op.startswith("llvm.spv.")):
            from .predication import RULES

            rules.update(RULES)
            rules.setdefault(op, partial(_import_or_refuse, tuple(import_prefixes)))


def _expand(function: Function, rules: dict[str, Rule]) -> None:
    if not _PAIRS.isdisjoint(function.ops):
        rewrite(function, rules | {"extractvalue": fold_extractvalue})
        remove_dead_code(function)
    else:
        rewrite(function, rules)


def _rename(function: Function, renames: dict[str, str]) -> None:
    """`frem` and the commonest intrinsics differ from an OpenCL.std instruction only in name, so need no rewrite."""
    for block in function.blocks:
        for instruction in block.instructions:
            name = renames.get(instruction.op)
            if name is not None:
                instruction.op, instruction.callee, instruction.numbers = name, None, ()
    for op in [op for op in function.ops if op in renames]:
        function.ops.remove(op)
        function.ops.add(renames[op])


def common_rules(target: Target) -> dict[str, Rule]:
    return {
        **arithmetic.RULES,
        **floats.float_rules(target),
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
