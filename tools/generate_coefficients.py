"""Writes llspv/maths/coefficients.py: `python tools/generate_coefficients.py`.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to the minimax one. Coefficients are
rounded one at a time, and the later ones are fitted again to make up for it. The degree is the least that will do.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp

mp.mp.dps = 100

OUTPUT = Path(__file__).parent.parent / "llspv/maths/coefficients.py"
PRECISION = {32: 24, 64: 53}
HEAD_BITS = {32: 12, 64: 21}
NODES = 120

# Angles below this are reduced with pieces of pi/2, and others with the bits of 2/pi.
PIECES_LIMIT = {32: 1 << 10, 64: 1 << 20}
# The constant of erfc's change of variable, and where erfc has underflowed.
ERFC_RANGE = {32: (2.0, 10.25), 64: (4.0, 27.5)}


class Fit(NamedTuple):
    meaning: str
    function: Callable
    low: float
    high: float
    # The relative error in the built-in's result, for each unit of error in the polynomial.
    weight: Callable
    # In units of 2**-precision.
    tolerance: float = 0.25


def rounded(value, bits):
    with mp.workprec(bits):
        return +value


def to_place(value, place):
    """The nearest multiple of 2**-place."""
    return mp.ldexp(mp.nint(mp.ldexp(value, place)), -place)


def pieces(value, width, *places):
    """Pieces that end at the given binary places, then the rest as a whole float."""
    found = []
    for place in places:
        found.append(to_place(value - sum(found), place))
    return [*found, rounded(value - sum(found), PRECISION[width])]


def exponential(base, reach, tolerance):
    return Fit(
        f"({base}**r - 1) / r",
        lambda r: (mp.power(base, r) - 1) / r,
        -reach,
        reach,
        lambda r: abs(r) / mp.power(base, r),
        tolerance,
    )


def odd(name, function, reach, tolerance=0.25):
    """For `x + x**3 * P(x**2)`."""
    return Fit(
        f"({name}(x) - x) / x**3, in x**2",
        lambda z: (function(mp.sqrt(z)) - mp.sqrt(z)) / z**1.5,
        0,
        reach**2,
        lambda z: z**1.5 / function(mp.sqrt(z)),
        tolerance,
    )


def relative(meaning, function, low, high, tolerance):
    return Fit(meaning, function, low, high, lambda x: 1 / function(x), tolerance)


def erfc_fit(width):
    centre, end = ERFC_RANGE[width]

    def function(t):
        x = centre * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + centre)

    meaning = "erfc(x) * exp(x**2) * (x + c), in (x - c) / (x + c)"
    return relative(meaning, function, -1, (end - centre) / (end + centre), 3)


def fits(width):
    """The ranges have a margin for the rounding of the reductions."""
    quarter, half_ln2 = mp.pi / 4 * 1.001, mp.ln(2) / 2 * 1.001
    log, wide = odd("atanh", mp.atanh, 0.1716), odd("atanh", mp.atanh, 0.0865)
    return {
        # erfc adds a tail to the reduced argument of exp.
        "EXP": exponential(mp.e, half_ln2 + (0.07 if width == 32 else 0.001), 0.25)._replace(meaning="(e**r - 1) / r"),
        "EXP2": exponential(2, 0.501, 0.4),
        "EXP10": exponential(10, half_ln2 / mp.ln(10), 0.7),
        "EXPM1": Fit(
            "(expm1(r) - r) / r**2",
            lambda r: (mp.expm1(r) - r) / r**2,
            -half_ln2,
            half_ln2,
            lambda r: r**2 / abs(mp.expm1(r)),
        ),
        "LOG": log._replace(
            meaning="2 (atanh(s) - s) / s**3, in s**2",
            function=lambda z: 2 * log.function(z),
            weight=lambda z: log.weight(z) / 2,
        ),
        "LOG2_WIDE": Fit(
            "2 (atanh(s) - s) / (s**3 ln 2), in s**2",
            lambda z: 2 * wide.function(z) / mp.ln(2),
            wide.low,
            wide.high,
            lambda z: wide.weight(z) * mp.ln(2) / 2,
            {32: 0.01, 64: 0.002}[width],
        ),
        "SIN": odd("sin", mp.sin, quarter),
        "COS": Fit(
            "(cos(x) - 1) / x**2, in x**2",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            0,
            quarter**2,
            lambda z: z / mp.cos(mp.sqrt(z)),
        ),
        "TAN": odd("tan", mp.tan, quarter, 0.4),
        "ASIN": odd("asin", mp.asin, 0.625),
        "ATAN": odd("atan", mp.atan, 1, 0.5),
        "SINH": odd("sinh", mp.sinh, 1.5),
        "TANH": odd("tanh", mp.tanh, 0.75),
        "ERF": relative("erf(x) / x, in x**2", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), 0, 1, 1.5),
        "ERFC": erfc_fit(width),
        "RECIPROCAL_GAMMA": Fit(
            "(1 / gamma(1 + r) - 1) / r", lambda r: (mp.rgamma(1 + r) - 1) / r, -0.5, 0.5, lambda r: 2, 1
        ),
        "LGAMMA": relative("lgamma(2 + r) / r", lambda r: mp.loggamma(2 + r) / r, -0.5, 0.5, 2),
        "STIRLING": relative(
            "gamma(a) / (a / e)**(a - 1/2), in 1 / a",
            lambda t: mp.exp(mp.loggamma(1 / t) + (1 / t - 0.5) * (mp.ln(t) + 1)),
            0,
            0.125,
            1,
        ),
    }


def fit_polynomial(fit, precision):
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * index + 1) / (2 * NODES)) for index in range(NODES)]
    weights = [fit.weight(x) for x in nodes]
    wanted = [fit.function(x) * weight for x, weight in zip(nodes, weights, strict=True)]
    columns = []
    for count in range(1, 40):
        columns.append([x ** (count - 1) * weight for x, weight in zip(nodes, weights, strict=True)])
        gram = mp.matrix([[mp.fdot(row, column) for column in columns] for row in columns])
        coefficients, errors = [], wanted
        for first in range(count):
            best = mp.lu_solve(gram[first:, first:], [mp.fdot(column, errors) for column in columns[first:]])
            coefficients.append(rounded(best[0], precision))
            errors = [error - coefficients[-1] * term for error, term in zip(errors, columns[first], strict=True)]
        if mp.ldexp(max(map(abs, errors)), precision) <= fit.tolerance:
            return coefficients
    raise ValueError(f"no polynomial fits {fit.meaning}")


def split_constants(width):
    precision, head = PRECISION[width], HEAD_BITS[width]
    # A product with the angle's quadrant count is exact for pieces this long.
    piece = precision - PIECES_LIMIT[width].bit_length() + 1
    root = rounded(mp.sqrt(2), precision)
    return {
        "LN_2": ("The first piece times an exponent is exact", pieces(mp.ln(2), width, precision - 12)),
        "LOG10_2": ("The first piece times an exponent is exact", pieces(mp.log10(2), width, precision - 11)),
        "LOG2_E": ("A head from 2 to 8, less the first piece, is a head", pieces(1 / mp.ln(2), width, head - 3)),
        "TWO_LOG2_E": ("A head and the rest", pieces(2 / mp.ln(2), width, head - 2)),
        "HALF_PI": ("A head and the rest", pieces(mp.pi / 2, width, head - 1)),
        "RIGHT_ANGLE": ("The float nearest pi/2, and the rest", pieces(mp.pi / 2, width, precision - 1)),
        "HALF_PI_PIECES": (
            "Subtracting multiples of the first two is exact",
            pieces(mp.pi / 2, width, piece - 1, precision, precision + piece),
        ),
        "ROOT_TWO": (
            "The float nearest sqrt(2), and its log2 less 1/2",
            [root, rounded(mp.log(root, 2) - 0.5, precision)],
        ),
        "ERFC_RANGE": ("The constant c of ERFC, and where erfc has underflowed", ERFC_RANGE[width]),
    }


def table(name, rows):
    """`rows` gives each width's comment, which is the same for all, and numbers."""
    body = "".join(f"{width}: {tuple(map(float, numbers))}," for width, (_, numbers) in rows.items())
    return f"# {rows[32][0]}\n{name}: Final[dict[int, tuple[float, ...]]] = {{{body}}}\n"


def two_over_pi_words(width):
    """From the bit whose product with the last bit of an angle at PIECES_LIMIT is 2, as far as any angle needs."""
    count = {32: 3 + 4, 64: 6 + 32}[width]
    last_bit = PIECES_LIMIT[width].bit_length() - PRECISION[width]
    with mp.workprec(32 * count + 64):
        bits = int(mp.ldexp(2 / mp.pi, 32 * count - 2 + last_bit))
    words = [f"0x{bits >> 32 * place & 0xFFFFFFFF:08X}," for place in reversed(range(count))]
    lines = "".join(f"        {' '.join(words[start : start + 8])}\n" for start in range(0, count, 8))
    return f"    {width}: (\n{lines}    ),\n"


def main():
    found = {width: split_constants(width) for width in PRECISION}
    for width, precision in PRECISION.items():
        found[width] |= {name: (fit.meaning, fit_polynomial(fit, precision)) for name, fit in fits(width).items()}
    parts = [
        '"""Generated by tools/generate_coefficients.py. Keys are widths; a constant term comes first."""\n',
        "from typing import Final\n",
        f"LOG2_E_LESS_ONE: Final = {float(1 / mp.ln(2) - 1)}",
        f"LOG10_E_LESS_HALF: Final = {float(1 / mp.ln(10) - 0.5)}\n",
        f"# HALF_PI_PIECES serves for angles below this\nPIECES_LIMIT: Final = {PIECES_LIMIT}\n",
        "# The bits of 2/pi that matter for angles from PIECES_LIMIT up",
        "TWO_OVER_PI_WORDS: Final[dict[int, tuple[int, ...]]] = {",
        "".join(map(two_over_pi_words, PRECISION)) + "}  # fmt: skip\n",
        *(table(name, {width: found[width][name] for width in PRECISION}) for name in found[32]),
    ]
    OUTPUT.write_text("\n".join(parts))
    subprocess.run(["ruff", "format", "--quiet", OUTPUT], check=True)


if __name__ == "__main__":
    main()
