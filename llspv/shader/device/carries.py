"""Wide products, carries and borrows in ordinary arithmetic. HLSL has no such instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from ...ir.builder import Rule
from ...ir.expr import Expr, select, struct_of
from ...maths.integers import high_half
from ...maths.routine import inline


def _signed_product(x: Expr, y: Expr) -> Expr:
    last = x.type.bits - 1
    return struct_of(x * y, high_half(x, y) - (x.ashr(last) & y) - (y.ashr(last) & x))


def _with_bit(result: Expr, is_set: Expr) -> Expr:
    return struct_of(result, select(is_set, result.constant(1), 0))


_FORMULAS: Final[dict[str, Callable[[Expr, Expr], Expr]]] = {
    "OpUMulExtended": lambda x, y: struct_of(x * y, high_half(x, y)),
    "OpSMulExtended": _signed_product,
    "OpIAddCarry": lambda x, y: _with_bit(x + y, (~x).compare("ult", y)),
    "OpISubBorrow": lambda x, y: _with_bit(x - y, x.compare("ult", y)),
}
CARRY_RULES: Final[dict[str, Rule]] = {op: inline(formula) for op, formula in _FORMULAS.items()}
