"""libm under its C names, and the complex products and quotients that clang leaves to its run-time library."""

from __future__ import annotations

import math
from functools import partial
from typing import Final

from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import constant
from ..ir.expr import Expr, choose, select, struct_of
from ..ir.types import F32, I32, VOID, integer
from ..ir.values import Instruction, Value
from .routine import Routine


def operation(op: str, b: Builder, call: Instruction) -> Value:
    """The call as one instruction with the same operands."""
    return b.emit(op, call.type, *call.operands, flags=call.flags)


def with_output(op: str, b: Builder, call: Instruction) -> Value:
    """The second result goes through a private slot, so that the caller's pointer may be of any address space."""
    *inputs, output = call.operands
    type = call.type if op in ("ocl.modf", "ocl.fract") else I32
    slot = b.alloca(type)
    result = b.emit(op, call.type, *inputs, slot, source=type, flags=call.flags)
    b.store(b.load(type, slot), output)
    return result


def sine_and_cosine(pattern: str, b: Builder, call: Instruction) -> Value:
    x = call.operands[0]
    for name, output in zip(("sin", "cos"), call.operands[1:], strict=True):
        b.store(b.emit(pattern.format(name), x.type, x, flags=call.flags), output)
    return DROP


def _quiet_nan(b: Builder, call: Instruction) -> Value:
    return constant(call.type, math.nan)


def _same(names: str, prototype: str) -> dict[str, tuple[str, Rule]]:
    return {name: (prototype, partial(operation, f"ocl.{name}")) for name in names.split()}


# Each has a form for every precision.
LIBM: Final[dict[str, tuple[str, Rule]]] = {
    **_same("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp10", "ff"),
    **_same("exp2 expm1 fabs floor lgamma log log10 log1p log2 logb rint round rsqrt sin sinh sinpi sqrt tan", "ff"),
    **_same("tanh tanpi tgamma trunc", "ff"),
    **_same("atan2 atan2pi copysign fdim fmax fmin fmod hypot nextafter pow powr remainder", "fff"),
    **_same("fma", "ffff"),
    **_same("ilogb", "if"),
    **{name: ("ff", partial(operation, "ocl.rint")) for name in ("nearbyint", "roundeven")},
    **{name: ("if", partial(operation, f"llvm.{name}")) for name in ("lrint", "llrint", "lround", "llround")},
    **{name: ("ffi", partial(operation, "llvm.ldexp")) for name in ("ldexp", "scalbn", "scalbln")},
    **{name: ("ffi", partial(operation, "llvm.powi")) for name in ("pown", "powi")},
    **{f"f{name}": ("fff", partial(operation, f"llvm.{name}")) for name in ("minimum", "maximum")},
    **{f"f{name}_num": ("fff", partial(operation, f"llvm.{name}num")) for name in ("minimum", "maximum")},
    **{name: ("ffp", partial(with_output, f"ocl.{name}")) for name in ("frexp", "modf")},
    "remquo": ("fffp", partial(with_output, "ocl.remquo")),
    "sincos": ("vfpp", partial(sine_and_cosine, "ocl.{}")),
    "nan": ("fp", _quiet_nan),
}
# On every target that llspv reads, a long double is a double.
_SUFFIXES: Final = {"": 64, "l": 64, "f": 32, "f16": 16}


def _is_infinite(real: Expr, imaginary: Expr) -> Expr:
    return real.test("OpIsInf") | imaginary.test("OpIsInf")


def _direction(part: Expr, is_infinite: Expr) -> Expr:
    """Of an infinite number: 1 for an infinite part and 0 for another. Otherwise the part, with 0 for a NaN."""
    unit = select(part.test("OpIsInf"), part.constant(1), 0).apply("ocl.copysign", part)
    return select(is_infinite | part.test("OpIsNan"), unit, part)


def _product(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """C's annex G: the product of an infinity and anything but zero is infinite, even where the formula gives NaNs."""
    ac, bd, ad, bc = a * c, b * d, a * d, b * c
    x, y = ac - bd, ad + bc
    left, right = _is_infinite(a, b), _is_infinite(c, d)
    overflowed = _is_infinite(ac, bd) | _is_infinite(ad, bc)

    def recover() -> Expr:
        p, q, r, s = _direction(a, left), _direction(b, left), _direction(c, right), _direction(d, right)
        return struct_of((p * r - q * s) * math.inf, (p * s + q * r) * math.inf)

    lost = x.test("OpIsNan") & y.test("OpIsNan") & (left | right | overflowed)
    return choose(lost, recover, lambda: struct_of(x, y))


def _inverse_power_of_two(size: Expr) -> Expr:
    """A normal power of two that is near 1 / `size`, made by mirroring the exponent's bits."""
    fraction_bits, bias = (23, 127) if size.type is F32 else (52, 1023)
    exponent = (size.bitcast(integer(size.type.bits)) >> fraction_bits).apply("llvm.umin", 2 * bias - 1)
    return ((2 * bias - exponent) << fraction_bits).bitcast(size.type)


def _quotient(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """The divisor is scaled to about 1, so that its square neither overflows nor vanishes."""
    scale = _inverse_power_of_two(c.apply("ocl.fabs").apply("ocl.fmax", d.apply("ocl.fabs")))
    r, s = c * scale, d * scale
    norm = r * r + s * s
    x, y = (a * r + b * s) / norm * scale, (b * r - a * s) / norm * scale

    def recover() -> Expr:
        """Annex G again: anything over zero, and an infinity over a number, are infinite; the inverse is zero."""
        top, bottom = _is_infinite(a, b), _is_infinite(c, d)
        numbers = select(top, c.compare("ord", d), a.compare("ord", b))
        factor = select((top ^ bottom) & numbers, select(top, a.constant(math.inf), 0), math.nan)
        p, q, u, v = _direction(a, top), _direction(b, top), _direction(c, bottom), _direction(d, bottom)
        infinity, by_zero = a.constant(math.inf).apply("ocl.copysign", c), norm.eq(0)
        real, imaginary = (p * u + q * v) * factor, (q * u - p * v) * factor
        return struct_of(select(by_zero, infinity * a, real), select(by_zero, infinity * b, imaginary))

    return choose(x.test("OpIsNan") & y.test("OpIsNan"), recover, lambda: struct_of(x, y))


def _complex(divides: bool, b: Builder, call: Instruction) -> Value:
    """Each target returns the pair its own way: through a pointer, as two floats, or as their bits."""
    type = call.operands[-1].type
    inputs = [Expr(b, b.resize(part, F32) if type.bits == 16 else part) for part in call.operands[-4:]]
    pair = (_quotient if divides else _product)(inputs[0], inputs[1], inputs[2], inputs[3])
    parts = [b.resize(part.value, type) for part in pair.split()]
    if call.type is VOID:
        for index, part in enumerate(parts):
            b.store(part, b.element_pointer(type, call.operands[0], index))
        return DROP
    if call.type.is_int:
        low, high = [b.resize(b.bitcast(part, integer(type.bits)), call.type) for part in parts]
        return b.or_(low, b.shl(high, type.bits))
    return b.construct(call.type, [b.bitcast(part, call.type.member(0)) for part in parts])


ROUTINES: Final[dict[str, Routine]] = {
    **{
        name + suffix: Routine(prototype, expand, width)
        for name, (prototype, expand) in LIBM.items()
        for suffix, width in _SUFFIXES.items()
    },
    **{
        f"lgamma{suffix}_r": Routine("ffp", partial(with_output, "ocl.lgamma_r"), width)
        for suffix, width in _SUFFIXES.items()
    },
    **{
        f"__{verb}{mode}c3": Routine("?ffff vpffff", partial(_complex, verb == "div"), width)
        for verb in ("mul", "div")
        for mode, width in (("h", 16), ("s", 32), ("d", 64))
    },
}
