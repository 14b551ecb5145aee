"""OpenCL's maths functions with their bounds, and the means to measure them against mpmath.

The tests take a slice; tools/sweep_maths.py takes far more points.
"""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import mpmath
import numpy as np
from columns import ENABLE_HALF, FLOATS
from support import compile_cl

mp = mpmath.mp.clone()
mp.prec = 128

GROUP = 64
INF, NAN = math.inf, math.nan


class Function(NamedTuple):
    # OpenCL's full-profile bounds in ulp. Zero means correctly rounded.
    bound: float
    half_bound: float
    # For finite operands other than zero.
    exact: Callable
    # In doubles, with C's special cases. It gives the result where that or an operand is zero, infinite or NaN.
    plain: Callable
    # A letter for each operand: f for a float, i for an int.
    operands: str = "f"
    # Where the first operand is most worth trying, besides the whole range.
    ranges: tuple = ((-1, 1), (-8, 8))


def _turns(x):
    """Sine and cosine of pi * x, with the zeros that OpenCL prescribes."""
    if not math.isfinite(x):
        return NAN, NAN
    return float(mp.sinpi(x)) or math.copysign(0, x), float(mp.cospi(x))


def _pow(x, y):
    # numpy takes a square root for this power, which has other special cases.
    return abs(x) if y == 0.5 and x in (0, -INF) else np.power(x, y)


def _powr(x, y):
    undefined = not x >= 0 or math.isnan(y) or (x == 1 and math.isinf(y)) or (y == 0 and x in (0, INF))
    return NAN if undefined else np.power(abs(x), y)


def _rootn(x, n):
    if n == 0 or (x < 0 and n % 2 == 0):
        return NAN
    return np.copysign(np.power(abs(x), 1 / n), x if n % 2 else 1)


def _gamma(x):
    if x == 0 or not math.isfinite(x):
        return NAN if x == -INF else np.copysign(INF, x) + x
    if abs(x) > 200:
        return INF if x > 0 else NAN if x == int(x) else math.copysign(0, _turns(x)[0])
    return NAN if x < 0 and x == int(x) else float(mp.gamma(x))


def _log_gamma(x):
    return mp.loggamma(x) if x > 0 else mp.ln(mp.pi / abs(x * mp.sinpi(x))) - mp.loggamma(-x)


def _lgamma(x):
    if not math.isfinite(x):
        return abs(x)
    return INF if x <= 0 and x == int(x) else float(_log_gamma(mp.mpf(x)))


def _remainder(x, y):
    return NAN if math.isinf(x) or y == 0 else math.remainder(x, y)


def _fma(x, y, z):
    if not (math.isfinite(x) and math.isfinite(y)) or x == 0 or y == 0:
        return x * y + z
    return float(mp.fadd(mp.fmul(x, y, exact=True), z, exact=True)) if math.isfinite(z) else z


def _exactly(plain, operands="f"):
    """For a function whose result in doubles is the true one."""
    return Function(0, 0, lambda *numbers: mp.mpf(float(plain(*map(np.float64, numbers)))), plain, operands)


def _by_magnitude(larger):
    def function(x, y):
        if abs(x) < abs(y) or abs(y) < abs(x):
            return (max if larger else min)(x, y, key=abs)
        return (np.fmax if larger else np.fmin)(x, y)

    return _exactly(function, "ff")


def _round(x):
    return math.copysign(math.floor(abs(Fraction(x)) + Fraction(1, 2)), x) if math.isfinite(x) else x


def _ldexp(x, n):
    return np.ldexp(x, int(np.clip(n, -5000, 5000)))


_EXPONENTS = ((-1, 1), (-12, 12), (-104, 89), (-745, 710))
_POSITIVE = ((0, 4), (0.9, 1.1), (0, 100))
_ANGLES = ((-4, 4), (-100, 100), (-3000, 3000), (-3e6, 3e6))
_WIDE = ((-2, 2), (-12, 12), (-90, 90), (-711, 711))

FUNCTIONS = {
    "acos": Function(4, 2, mp.acos, np.arccos, ranges=((-1, 1),)),
    "acosh": Function(4, 2, mp.acosh, np.arccosh, ranges=((1, 1.1), (1, 8))),
    "acospi": Function(5, 2, lambda x: mp.acos(x) / mp.pi, lambda x: np.arccos(x) / np.pi, ranges=((-1, 1),)),
    "asin": Function(4, 2, mp.asin, np.arcsin, ranges=((-1, 1),)),
    "asinh": Function(4, 2, mp.asinh, np.arcsinh),
    "asinpi": Function(5, 2, lambda x: mp.asin(x) / mp.pi, lambda x: np.arcsin(x) / np.pi, ranges=((-1, 1),)),
    "atan": Function(5, 2, mp.atan, np.arctan),
    "atan2": Function(6, 2, mp.atan2, np.arctan2, "ff"),
    "atan2pi": Function(6, 2, lambda y, x: mp.atan2(y, x) / mp.pi, lambda y, x: np.arctan2(y, x) / np.pi, "ff"),
    "atanh": Function(5, 2, mp.atanh, np.arctanh, ranges=((-1, 1),)),
    "atanpi": Function(5, 2, lambda x: mp.atan(x) / mp.pi, lambda x: np.arctan(x) / np.pi),
    "cbrt": Function(2, 2, lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt),
    "cos": Function(4, 2, mp.cos, np.cos, ranges=_ANGLES),
    "cosh": Function(4, 2, mp.cosh, np.cosh, ranges=_WIDE),
    "cospi": Function(4, 2, mp.cospi, lambda x: _turns(x)[1]),
    "degrees": Function(2, 2, mp.degrees, np.degrees),
    "erf": Function(16, 4, mp.erf, math.erf),
    "erfc": Function(16, 4, mp.erfc, math.erfc, ranges=((-1, 1), (-4, 11), (0, 28))),
    "exp": Function(3, 2, mp.exp, np.exp, ranges=_EXPONENTS),
    "exp2": Function(3, 2, lambda x: 2**x, np.exp2, ranges=((-1, 1), (-25, 17), (-150, 129), (-1075, 1025))),
    "exp10": Function(3, 2, lambda x: 10**x, lambda x: np.power(10, x), ranges=((-1, 1), (-46, 39), (-324, 309))),
    "expm1": Function(3, 2, mp.expm1, np.expm1, ranges=_EXPONENTS),
    "hypot": Function(4, 2, mp.hypot, np.hypot, "ff"),
    # OpenCL sets no bound for lgamma. This one is llspv's own; see `error`.
    "lgamma": Function(16, 4, _log_gamma, _lgamma, ranges=((0, 3), (-10, 10), (-200, 200))),
    "log": Function(3, 2, mp.ln, np.log, ranges=_POSITIVE),
    "log2": Function(3, 2, lambda x: mp.ln(x) / mp.ln2, np.log2, ranges=_POSITIVE),
    "log10": Function(3, 2, lambda x: mp.ln(x) / mp.ln10, np.log10, ranges=_POSITIVE),
    "log1p": Function(2, 2, mp.log1p, np.log1p, ranges=((-1, 1), (0, 8))),
    "pow": Function(16, 4, mp.power, _pow, "ff", _POSITIVE),
    "pown": Function(16, 4, lambda x, n: x ** int(n), np.power, "fi", ((-4, 4), (0.9, 1.1), (0.999999, 1.000001))),
    "powr": Function(16, 4, mp.power, _powr, "ff", _POSITIVE),
    "radians": Function(2, 2, mp.radians, np.radians),
    "rootn": Function(16, 4, lambda x, n: mp.sign(x) * abs(x) ** (1 / n), _rootn, "fi"),
    "rsqrt": Function(2, 1, lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x), ranges=_POSITIVE),
    "sin": Function(4, 2, mp.sin, np.sin, ranges=_ANGLES),
    "sinh": Function(4, 2, mp.sinh, np.sinh, ranges=_WIDE),
    "sinpi": Function(4, 2, mp.sinpi, lambda x: _turns(x)[0]),
    "sqrt": Function(3, 0, mp.sqrt, np.sqrt, ranges=_POSITIVE),
    "tan": Function(5, 2, mp.tan, np.tan, ranges=_ANGLES),
    "tanh": Function(5, 2, mp.tanh, np.tanh),
    "tanpi": Function(6, 2, lambda x: mp.sinpi(x) / mp.cospi(x), lambda x: np.divide(*_turns(x))),
    "tgamma": Function(16, 4, mp.gamma, _gamma, ranges=((-9, 9), (-43, 36), (-185, 172))),
    "ceil": _exactly(np.ceil),
    "copysign": _exactly(np.copysign, "ff"),
    "divide": Function(2.5, 0, lambda x, y: mp.fdiv(x, y, prec=256), np.divide, "ff"),
    "fdim": Function(0, 0, lambda x, y: mp.fsub(x, y, exact=True), lambda x, y: 0.0 if x <= y else x - y, "ff"),
    "floor": _exactly(np.floor),
    "fma": Function(0, 0, lambda x, y, z: mp.fadd(mp.fmul(x, y, exact=True), z, exact=True), _fma, "fff"),
    "fmax": _exactly(np.fmax, "ff"),
    "fmin": _exactly(np.fmin, "ff"),
    "fmod": _exactly(np.fmod, "ff"),
    "ldexp": _exactly(_ldexp, "fi"),
    "logb": _exactly(lambda x: -INF if x == 0 else math.frexp(x)[1] - 1 if math.isfinite(x) else abs(x)),
    "maxmag": _by_magnitude(True),
    "minmag": _by_magnitude(False),
    "remainder": _exactly(_remainder, "ff"),
    "rint": _exactly(np.rint),
    "round": _exactly(_round),
    "sign": _exactly(lambda x: 0.0 if math.isnan(x) else x and math.copysign(1, x)),
    "trunc": _exactly(np.trunc),
}

# For these, either zero may come of comparing the two.
_ANY_ZERO = ("fmax", "fmin", "maxmag", "minmag")


def bound(name, type):
    if name in ("divide", "sqrt") and type == "double":
        return 0
    return FUNCTIONS[name].half_bound if type == "half" else FUNCTIONS[name].bound


def build(device, type, names):
    """A kernel `do_NAME(out, operands...)` for each function."""
    kernels = []
    for name in names:
        letters = FUNCTIONS[name].operands
        parameters = "".join(f", global {'int' if kind == 'i' else type} *x{n}" for n, kind in enumerate(letters))
        call = f"{name}({', '.join(f'x{n}[i]' for n in range(len(letters)))})"
        kernels.append(
            f"kernel void do_{name}(global {type} *out{parameters}) {{ int i = get_global_id(0); out[i] = {call}; }}"
        )
    return device.build(compile_cl("\n".join([ENABLE_HALF, "#define divide(x, y) (x / y)", *kernels])))


def evaluate(program, name, operands):
    count = len(operands[0])
    padded = [np.resize(column, -(-count // GROUP) * GROUP) for column in operands]
    return program.run(f"do_{name}", [np.zeros_like(padded[0]), *padded], len(padded[0]), GROUP)[0][:count]


def any_floats(random, dtype, count):
    """Random bit patterns, so every exponent is as likely."""
    floats = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)
    return np.where(np.isnan(floats), dtype(NAN), floats)


def special_floats(dtype, few=False):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 3, info.max, INF]
    if not few:
        whole = 2.0**info.nmant
        sizes += [info.tiny / 3, 0.5 - info.eps / 4, 1 - info.eps / 2, 1 + info.eps, 1.5, 2.5, 8, 10, 1024]
        sizes += [whole / 2 + 0.5, whole + 1, whole * 2, math.pi / 2, math.pi, 100 * math.pi]
    return np.array([*sizes, *(-float(size) for size in sizes), NAN], dtype)


def _special_operands(letters, dtype):
    integers = np.array([0, 1, -1, 2, -2, 3, -3, 31, 200, -200, 2**24 + 1, 2**31 - 1, -(2**31)], np.int32)
    columns = [integers if kind == "i" else special_floats(dtype, len(letters) > 1) for kind in letters]
    return [
        np.array(column, columns[n].dtype) for n, column in enumerate(zip(*itertools.product(*columns), strict=True))
    ]


def _second_operands(name, first, random):
    """Mostly operands that keep the result in range, up to its ends."""
    info, count = np.finfo(first.dtype), len(first)
    exponents = random.uniform(info.minexp - info.nmant, info.maxexp, count)
    if name in ("pow", "powr", "pown"):
        powers = exponents / np.log2(np.abs(first.astype(float)))
        if name == "pown":
            return np.nan_to_num(powers).clip(-(2**31), 2**31 - 1).astype(np.int32)
        return np.where(first < 0, np.rint(powers), powers).astype(first.dtype)
    if name == "ldexp":
        return exponents.astype(np.int32) - np.frexp(first)[1]
    if name == "rootn":
        return random.integers(-(2**31), 2**31, count, np.int32) >> random.integers(20, 31, count, np.int32)
    near = first * np.ldexp(random.uniform(-2, 2, count), random.integers(-info.nmant, 4, count))
    return np.where(random.random(count) < 0.7, near.astype(first.dtype), any_floats(random, first.dtype.type, count))


def _fma_operands(x, y, random):
    """Addends that cancel the product or barely touch it, and short factors, whose products are often ties."""
    info, count = np.finfo(x.dtype), len(x)
    unsigned = f"u{x.itemsize}"
    short = np.where(random.random(count) < 0.5, info.nmant // 2, 0).astype(unsigned)
    x, y = (((column.view(unsigned) >> short) << short).view(x.dtype) for column in (x, y))
    shift = random.integers(-3 * info.nmant, info.nmant + 4, count)
    factor = np.where(random.random(count) < 0.3, -1, np.ldexp(random.uniform(-2, 2, count), shift))
    return [x, y, (x.astype(float) * y * factor).astype(x.dtype)]


def sample(name, type, count, seed=0):
    """Operands: the special values in every combination, then `count` drawn at random."""
    function, dtype, random = FUNCTIONS[name], FLOATS[type], np.random.default_rng(seed)
    share = count // (len(function.ranges) + 1)
    with np.errstate(all="ignore"):
        parts = [random.uniform(low, high, share) * (1 - random.random(share) / 2**30) for low, high in function.ranges]
        first = np.concatenate([any_floats(random, dtype, share), *(part.astype(dtype) for part in parts)])
        if name in ("sin", "cos", "tan"):
            first[::8] = np.rint(first[::8].astype(float) / (np.pi / 2)) * (np.pi / 2)
        columns = [first] if function.operands == "f" else [first, _second_operands(name, first, random)]
        if name == "fma":
            columns = _fma_operands(*columns, random)
    special = _special_operands(function.operands, dtype)
    return [np.concatenate(pair) for pair in zip(special, columns, strict=True)]


def _true_value(name, numbers):
    """The value as a float if special values decide it, else to 128 bits or more."""
    function = FUNCTIONS[name]
    with np.errstate(all="ignore"):
        plain = float(function.plain(*map(np.float64, numbers)))
    if all(math.isfinite(number) and number != 0 for number in (plain, *numbers)):
        return function.exact(*map(mp.mpf, numbers))
    return plain


def _ulps(want, got, size, info):
    """The distance, and `got`, in units of the last place of `size`. Infinity follows the largest float."""
    exponent = mp.frexp(size)[1] - 1 if size else info.minexp
    unit = mp.ldexp(1, min(max(exponent, info.minexp), info.maxexp - 1) - info.nmant)
    limit = mp.ldexp(1, info.maxexp)
    want, got = (max(-limit, min(limit, mp.convert(number))) for number in (want, got))
    return mp.ldexp(mp.fsub(got, want, exact=True), 1 - mp.frexp(unit)[1]), got / unit


def _error(name, type, numbers, result, flushes):
    info, want = np.finfo(FLOATS[type]), _true_value(name, numbers)
    if math.isnan(want) or math.isnan(result):
        return 0 if math.isnan(want) and math.isnan(result) else INF
    if flushes and result == 0 and 0 < abs(want) <= float(info.tiny):
        return 0
    if math.copysign(1, result) != math.copysign(1, float(want)) and name not in _ANY_ZERO:
        return INF
    if isinstance(want, float) and abs(want) in (0.25, 0.5, 0.75, 1, INF):
        return 0 if result == want else INF
    # Beside the zeros of lgamma below -2, only the absolute error is small.
    size = max(abs(want), 1) if name == "lgamma" and numbers[0] < 0 else want
    distance, units = _ulps(want, result, min(abs(size), float(info.max)), info)
    nearest = -0.5 < distance < 0.5 or (distance in (-0.5, 0.5) and units % 2 == 0)
    return 0 if nearest and bound(name, type) == 0 else abs(float(distance))


def error(name, type, numbers, result, flushes):
    """In ulp; for a correctly rounded function, 0 if right. A wrong special value is infinitely wrong.

    A device that `flushes` may take any subnormal operand or result for a zero of either sign.
    """
    tiny = float(np.finfo(FLOATS[type]).tiny) if flushes else 0
    readings = [(number, 0.0, -0.0) if 0 < abs(number) < tiny else (number,) for number in (*numbers, result)]
    return min(_error(name, type, reading[:-1], reading[-1], flushes) for reading in itertools.product(*readings))


def worst_error(name, type, operands, results, flushes):
    """The greatest error, its operands and its result."""
    rows = zip(zip(*(column.tolist() for column in operands), strict=True), results.tolist(), strict=True)
    errors = ((error(name, type, numbers, result, flushes), numbers, result) for numbers, result in rows)
    return max(errors, key=lambda row: row[0])
