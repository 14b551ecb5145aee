"""Arithmetic on integers wider than 64 bits, as lists of 32-bit limbs with the lowest first."""

from __future__ import annotations

from typing import Final

from ..ir.builder import Builder
from ..ir.constants import constant, i32, known_bits
from ..ir.types import I32, I64
from ..ir.values import Value

LIMB_BITS: Final = 32


def add(b: Builder, xs: list[Value], ys: list[Value], carry_in: int = 0) -> list[Value]:
    carry: Value = constant(I64, carry_in)
    limbs: list[Value] = []
    for x, y in zip(xs, ys, strict=True):
        total = b.add(b.add(b.resize(x, I64), b.resize(y, I64)), carry)
        limbs.append(b.resize(total, I32))
        carry = b.lshr(total, LIMB_BITS)
    return limbs


def subtract(b: Builder, xs: list[Value], ys: list[Value]) -> list[Value]:
    return add(b, xs, [b.not_(y) for y in ys], 1)


def multiply(b: Builder, xs: list[Value], ys: list[Value]) -> list[Value]:
    """Long multiplication. A product of two limbs plus two more limbs always fits in 64 bits."""
    limbs: list[Value] = [i32(0)] * len(xs)
    wide_ys = [b.resize(y, I64) for y in ys]
    for row, x in enumerate(xs):
        if known_bits(x) == 0:
            continue
        wide_x = b.resize(x, I64)
        carry: Value = constant(I64, 0)
        for column, y in enumerate(wide_ys[: len(xs) - row]):
            total = b.add(b.resize(limbs[row + column], I64), carry)
            if known_bits(y) != 0:
                total = b.add(total, b.mul(wide_x, y))
            limbs[row + column] = b.resize(total, I32)
            carry = b.lshr(total, LIMB_BITS)
    return limbs


def compare(b: Builder, predicate: str, xs: list[Value], ys: list[Value]) -> Value:
    """The highest limb that differs decides; only the top one has a sign."""
    if predicate in ("eq", "ne"):
        difference: Value = i32(0)
        for x, y in zip(xs, ys, strict=True):
            difference = b.or_(difference, b.xor(x, y))
        return b.compare(predicate, difference, 0)
    unsigned = f"u{predicate[1:]}"
    result = b.compare(unsigned, xs[0], ys[0])
    for index in range(1, len(xs)):
        here = b.compare(predicate if index == len(xs) - 1 else unsigned, xs[index], ys[index])
        result = b.select(b.compare("eq", xs[index], ys[index]), result, here)
    return result


def shift(b: Builder, op: str, xs: list[Value], amount: Value) -> list[Value]:
    """First by whole limbs, then by the bits that remain. A left shift is the mirror image of a right one."""
    toward, away = ("shl", "lshr") if op == "shl" else ("lshr", "shl")
    fill = b.ashr(xs[-1], LIMB_BITS - 1) if op == "ashr" else i32(0)
    limbs = [*(xs[::-1] if op == "shl" else xs), fill]
    known = known_bits(amount)
    if known is not None:
        limbs = _drop(limbs, known // LIMB_BITS)
    else:
        for level in range((len(xs) - 1).bit_length()):
            wanted = b.compare("ne", b.and_(amount, LIMB_BITS << level), 0)
            moved = _drop(limbs, 1 << level)
            limbs = [old if old is new else b.select(wanted, new, old) for old, new in zip(limbs, moved, strict=True)]
    bits = b.and_(amount, LIMB_BITS - 1)
    if known_bits(bits) == 0:
        results = limbs[:-1]
    else:
        # A shift by 32 is undefined, so with a run-time amount the neighbour moves in two steps.
        first_step = 1 if known is None else 0
        rest = b.sub(LIMB_BITS - first_step, bits)
        results = [
            b.or_(b.binary(toward, limbs[at], bits), b.binary(away, b.binary(away, limbs[at + 1], first_step), rest))
            for at in range(len(xs))
        ]
    return results[::-1] if op == "shl" else results


def _drop(limbs: list[Value], count: int) -> list[Value]:
    """Without the first `count`, and filled up with the last."""
    return [limbs[min(index + count, len(limbs) - 1)] for index in range(len(limbs))]
