"""OpenCL.std and the Kernel-only value operations, for targets that have only GLSL.std.450."""

from __future__ import annotations

from importlib import import_module
from typing import Final

from ..ir.builder import Rule, rewrite, rewrite_module
from ..ir.values import Module
from ..target import Target
from . import common, conversions, geometric, hardware, integers, relational, vectors
from .fusing import fuse_products
from .guards import guard_rules
from .precision import precision_rules
from .quirks import with_workarounds

# Each has `RULES`. They are imported in this order, only until every operation in the module has its rule.
_FAMILIES: Final = (
    ".exponential", ".logarithm", ".power", ".trigonometric", ".arcs", ".exact", ".hyperbolic", ".special",
)  # fmt: skip
_RULES: Final = (
    common.RULES | conversions.RULES | geometric.RULES | hardware.RULES | integers.RULES | relational.RULES
) | vectors.RULES


def expand_maths(module: Module, target: Target) -> None:
    # The source says how exact its own operations must be. That does not hold for those that the library adds.
    chosen = precision_rules(target)
    for function in module.definitions():
        fuse_products(function)
        rewrite(function, chosen)
        if "ocl.sin" in function.ops and "ocl.cos" in function.ops:
            from .trigonometric import share_reductions

            share_reductions(function)
    rules = with_workarounds(_library_rules(module) | guard_rules(module, target), target)
    rewrite_module(module, rules)


def _library_rules(module: Module) -> dict[str, Rule]:
    used = {hardware.IN_FULL.get(op, op) for function in module.functions.values() for op in function.ops}
    missing = {op for op in used if op.startswith("ocl.")}.difference(_RULES, ["ocl.printf"])
    rules: dict[str, Rule] = _RULES.copy()
    for family in _FAMILIES:
        if not missing:
            break
        rules.update(import_module(family, "llspv.maths").RULES)
        missing.difference_update(rules)
    return rules
