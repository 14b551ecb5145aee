"""OpenCL.std and the Kernel-only value operations, for targets that have only GLSL.std.450."""

from __future__ import annotations

from importlib import import_module
from typing import Final

from ..ir.builder import Rule, rewrite_module
from ..ir.values import Module
from ..target import Target
from . import common, conversions, geometric, hardware, integers, quirks, relational, vectors
from .controls import set_float_controls
from .routine import renamed

# Each has `RULES`. They are imported in this order, only until every operation in the module has its rule.
_FAMILIES: Final = (
    ".exponential", ".logarithm", ".power", ".trigonometric", ".arcs", ".exact", ".hyperbolic", ".special",
)  # fmt: skip
_RULES: Final = (
    common.RULES | conversions.RULES | geometric.RULES | hardware.RULES | integers.RULES | relational.RULES
) | (quirks.RULES | vectors.RULES)


def expand_maths(module: Module, target: Target) -> None:
    used = {hardware.IN_FULL.get(op, op) for function in module.functions.values() for op in function.ops}
    missing = {op for op in used if op.startswith("ocl.")}.difference(_RULES, ["ocl.printf"])
    rules: dict[str, Rule] = _RULES.copy()
    for family in _FAMILIES:
        if not missing:
            break
        rules.update(import_module(family, "llspv.maths").RULES)
        missing.difference_update(rules)
    if target.allows("SPV_KHR_fma"):
        rules["ocl.fma"] = renamed("OpFmaKHR")
    for op in used.intersection(hardware.APPROXIMATIONS):
        rules[op] = hardware.unless_approximate(rules[op])
    rewrite_module(module, rules)
    if target.allows("SPV_KHR_float_controls"):
        set_float_controls(module)
