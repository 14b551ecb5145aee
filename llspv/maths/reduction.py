"""Angles as `r + q * pi/2`, with `|r| <= pi/4` and `r` accurate to its last bit for every finite angle."""

from __future__ import annotations

import math

from ..ir.expr import Expr, choose, select, struct_of
from ..ir.types import F32
from .coefficients import HALF_PI, HALF_PI_PIECES, PIECES_LIMIT, TWO_OVER_PI_WORDS
from .floats import NAN, format_of, head, is_nan, mad, rint, to_float, to_int, words
from .integers import high_half
from .routine import shared


def _by_pieces(size: Expr) -> Expr:
    """Subtract the multiple of pi/2 piece by piece. Every product but the last is exact."""
    whole = rint(size * (2 / math.pi))
    rest = size
    for piece in HALF_PI_PIECES[size.type.bits]:
        rest = rest - whole * piece
    return struct_of(rest, to_int(whole))


def _window(table: tuple[int, ...], start: Expr, count: int) -> list[Expr]:
    """`count` words from bit `start` of a table that is longer by a power of two. Selects stand in for an array."""
    row = [start.constant(word) for word in table]
    for stage in reversed(range((len(table) - count).bit_length() - 1)):
        step = 1 << stage
        stays = (start & 32 * step).eq(0)
        row = [select(stays, row[index], row[index + step]) for index in range(len(row) - step)]
    left = start & 31
    right = left ^ 31
    return [row[index] << left | row[index + 1] >> 1 >> right for index in range(count)]


def _product(factor: list[Expr], window: list[Expr]) -> list[Expr]:
    """As many low words of the product as `window` has. All lists have the lowest word first."""
    total: list[Expr] = []
    for place, digit in enumerate(factor):
        carry: Expr | None = None
        for index in range(place, len(window)):
            # Not OpUMulExtended, which would keep every module with a sine from being converted to HLSL.
            low = digit * window[index - place]
            high = high_half(digit, window[index - place]) if index + 1 < len(window) else low
            for addend in ([] if carry is None else [carry]) + total[index : index + 1]:
                low = low + addend
                if index + 1 < len(window):
                    high = select(low.compare("ult", addend), high + 1, high)
            total[index : index + 1] = [low]
            carry = high
    return total


def _fraction_pieces(fraction: list[Expr], like: Expr) -> list[Expr]:
    """Three floats that add up to a signed 30-bit word and the words after it; the first two are exact."""

    def piece(word: Expr, place: int) -> Expr:
        return word.cast("uitofp", like.type) * 2.0**-place

    if like.type is F32:
        top, middle, low = fraction
        first = to_float(top & -256, like) * 2.0**-30
        return [first, piece((top & 255) << 16 | middle >> 16, 46), piece(middle << 16 | low >> 16, 78)]
    first = to_float(fraction[0], like) * 2.0**-30
    return [first, piece(fraction[1], 62), piece(fraction[2], 94) + piece(fraction[3], 126)]


def _by_integers(size: Expr) -> Expr:
    """Payne and Hanek's method: multiply the significand by just those bits of 2/pi that matter modulo 4."""
    form = format_of(size)
    *lower, top = words(size)
    significand = [*lower, top & ((1 << form.top_bits) - 1) | 1 << form.top_bits]
    # Each doubling of the angle moves the window on by a bit.
    start = (top >> form.top_bits) - (form.bias + PIECES_LIMIT[size.type.bits].bit_length() - 1)
    window = _window(TWO_OVER_PI_WORDS[size.type.bits], start, 3 * len(significand))
    turns = _product(significand, window[::-1])[::-1]
    quadrant = (turns[0] + (1 << 29)) >> 30
    large, middle, small = _fraction_pieces([turns[0] - (quadrant << 30), *turns[1:]], size)
    total = large + middle
    leading = head(total + small)
    rest = total - leading + (middle - (total - large)) + small
    high, low = HALF_PI[size.type.bits]
    finite = (top >> form.top_bits) <= 2 * form.bias
    return struct_of(select(finite, leading * high + mad(rest, high + low, leading * low), NAN), quadrant)


@shared("reduce_angle")
def reduce_angle(size: Expr) -> Expr:
    """`r` and `q`, for an angle that is not negative."""
    return choose(size < PIECES_LIMIT[size.type.bits], lambda: _by_pieces(size), lambda: _by_integers(size))


def reduce_half_turns(size: Expr) -> tuple[Expr, Expr]:
    """`r` and `q` for the angle `pi * size`."""
    turn = size - rint(size * 0.5) * 2
    whole = rint(turn * 2)
    return (turn - whole * 0.5) * math.pi, to_int(select(is_nan(whole), 0, whole))
