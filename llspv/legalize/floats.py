"""Floating-point intrinsics."""

from __future__ import annotations

import math
from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import DROP, Builder, Rule
from ..ir.constants import Literal, Scalar, constant, known_bits
from ..ir.types import BOOL, F16, F32, I16, I32, ODD_VECTOR, Type, integer
from ..ir.values import CONTRACT, Instruction, Value
from ..target import Target
from .arithmetic import clamp

FRACTION_BITS: Final = {16: 10, 32: 23, 64: 52}
EXPONENT_BIAS: Final = {16: 15, 32: 127, 64: 1023}

# Named as in OpenCL.std. Each has a constrained form too.
_SAME_NAME: Final = (
    "acos", "asin", "atan", "atan2", "ceil", "cos", "cosh", "exp", "exp2", "floor", "fma", "log", "log10", "log2",
    "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
)  # fmt: skip
RENAMES: Final = {
    **{f"llvm.{name}": f"ocl.{name}" for name in (*_SAME_NAME, "copysign", "exp10", "fabs")},
    "frem": "ocl.fmod",
    "llvm.fmuladd": "ocl.mad",
    "llvm.maxnum": "ocl.fmax",
    "llvm.minnum": "ocl.fmin",
    "llvm.nearbyint": "ocl.rint",
    "llvm.roundeven": "ocl.rint",
}

# Constrained intrinsics that are named after an instruction, and those named after another intrinsic.
_STRICT_INSTRUCTIONS: Final = (
    "fadd", "fsub", "fmul", "fdiv", "frem", "fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp",
)  # fmt: skip
_STRICT_INTRINSICS: Final = (
    *_SAME_NAME, "fmuladd", "ldexp", "llrint", "llround", "lrint", "lround", "maximum", "maxnum", "minimum", "minnum",
    "nearbyint", "powi", "roundeven",
)  # fmt: skip
# Intel's compilers write llvm.fpbuiltin.X for an operation with a stated accuracy.
_STATED_INSTRUCTIONS: Final = ("fadd", "fsub", "fmul", "fdiv", "frem")
_STATED_FUNCTIONS: Final = (
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cos", "cosh", "erf", "erfc", "exp", "exp10", "exp2",
    "expm1", "hypot", "log", "log10", "log1p", "log2", "pow", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh",
)  # fmt: skip
_MAX_ERROR: Final = "SPV_INTEL_fp_max_error"
_DIVISION_ULP: Final = 2.5
_ROUNDING_MODES: Final = {
    "round.tonearest": "RTE",
    "round.towardzero": "RTZ",
    "round.upward": "RTP",
    "round.downward": "RTN",
}


def power_of_two(type: Type, exponent: int) -> Value:
    """2 to that power, or infinity if `type` cannot hold it."""
    return constant(type, math.inf if exponent > EXPONENT_BIAS[type.bits] else math.ldexp(1, exponent))


def float_bits(b: Builder, value: Value) -> Value:
    return b.bitcast(value, value.type.with_scalar(integer(value.type.bits)))


def _renamed(b: Builder, instruction: Instruction) -> Value:
    return b.emit(RENAMES[instruction.op], instruction.type, *instruction.operands, flags=instruction.flags)


def _extreme(least: bool, ignore_nan: bool, b: Builder, instruction: Instruction) -> Value:
    """IEEE 754-2019's minimum and maximum, which order -0 below +0."""
    x, y = instruction.operands
    tie = b.bitcast(b.binary("or" if least else "and", float_bits(b, x), float_bits(b, y)), x.type)
    # If either is NaN, this is y.
    result = b.select(b.compare("oeq", x, y), tie, b.select(b.compare("olt" if least else "ogt", x, y), x, y))
    tested = y if ignore_nan else x
    return b.select(b.compare("uno", tested, tested), x, result)


def _with_exponent(op: str, b: Builder, instruction: Instruction) -> Value:
    x, exponent = instruction.operands
    if exponent.type.bits > 32:
        parity = b.and_(exponent, 1)
        held = clamp(b, exponent, 32, True)
        exponent = b.or_(b.and_(held, -2), parity)
    return b.emit(op, x.type, x, b.splat(b.resize(exponent, I32, True), x.type), flags=instruction.flags)


def _two_results(op: str, b: Builder, instruction: Instruction) -> Value:
    """OpenCL.std gives the second result through a pointer."""
    x = instruction.operands[0]
    first_type, second_type = instruction.type.fields
    firsts: list[Value] = []
    seconds: list[Value] = []
    pieces = b.split(x) if x.type.traits & ODD_VECTOR else [x]
    for piece in pieces:
        stored = piece.type.with_scalar(I32) if op == "ocl.frexp" else piece.type
        slot = b.alloca(stored)
        firsts.append(b.emit(op, piece.type, piece, slot, source=stored, flags=instruction.flags))
        seconds.append(b.resize(b.load(stored, slot), second_type.scalar, True))
    if pieces[0] is x:
        return b.construct(instruction.type, [firsts[0], seconds[0]])
    return b.construct(instruction.type, [b.construct(first_type, firsts), b.construct(second_type, seconds)])


def _sine_and_cosine(suffix: str, b: Builder, instruction: Instruction) -> Value:
    x = instruction.operands[0]
    pair = [b.emit(f"ocl.{name}{suffix}", x.type, x, flags=instruction.flags) for name in ("sin", "cos")]
    return b.construct(instruction.type, pair)


def _round_to_integer(op: str, b: Builder, instruction: Instruction) -> Value:
    x = instruction.operands[0]
    return b.cast("fptosi", b.emit(op, x.type, x), instruction.type)


def _saturating_conversion(signed: bool, b: Builder, instruction: Instruction) -> Value:
    x, type = instruction.operands[0], instruction.type
    magnitude_bits = type.bits - 1 if signed else type.bits
    bound = power_of_two(x.type, magnitude_bits)
    above = b.compare("oge", x, bound)
    below = b.compare("ole", x, b.emit("fneg", x.type, bound) if signed else 0.0)
    # Only what fits is converted: SPIR-V leaves the rest undefined.
    outside = b.or_(b.or_(above, below), b.compare("uno", x, x))
    result = b.cast("fptosi" if signed else "fptoui", b.select(outside, 0.0, x), type)
    result = b.select(above, (1 << magnitude_bits) - 1, result)
    return b.select(below, 1 << magnitude_bits, result) if signed else result


def _is_class(b: Builder, instruction: Instruction) -> Value:
    """Each class is a range of bit patterns, so this holds for subnormals even where the device flushes them."""
    bits = float_bits(b, instruction.operands[0])
    wanted = known_bits(instruction.operands[1]) or 0
    sign, normal = 1 << (bits.type.bits - 1), 1 << FRACTION_BITS[bits.type.bits]
    infinity = sign - normal
    quiet = infinity + normal // 2
    # The first and last magnitude of a class, and its bit in the mask when positive and when negative.
    classes = (
        (0, 0, 6, 5),
        (1, normal - 1, 7, 4),
        (normal, infinity - 1, 8, 3),
        (infinity, infinity, 9, 2),
        (infinity + 1, quiet - 1, 0, 0),
        (quiet, sign - 1, 1, 1),
    )
    halves = [
        _merge([(first, last) for first, last, positive, _ in classes if wanted >> positive & 1]),
        _merge([(first, last) for first, last, _, negative in classes if wanted >> negative & 1]),
    ]
    if halves[0] == halves[1]:
        bits, ranges = b.and_(bits, sign - 1), halves[0]
    else:
        ranges = halves[0] + [(sign + first, sign + last) for first, last in halves[1]]
    result: Value = constant(bits.type.with_scalar(BOOL), 0)
    for first, last in ranges:
        inside = b.compare("eq", bits, first) if first == last else b.compare("ule", b.sub(bits, first), last - first)
        result = b.or_(result, inside)
    return result


def _merge(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for first, last in ranges:
        start = merged.pop()[0] if merged and merged[-1][1] + 1 == first else first
        merged.append((start, last))
    return merged


def _canonicalize(b: Builder, instruction: Instruction) -> Value:
    return b.binary("fmul", instruction.operands[0], 1.0)


def _to_half_bits(b: Builder, instruction: Instruction) -> Value:
    return b.bitcast(b.resize(instruction.operands[0], F16), I16)


def _from_half_bits(b: Builder, instruction: Instruction) -> Value:
    return b.resize(b.bitcast(instruction.operands[0], F16), instruction.type)


def _words(instruction: Instruction) -> list[str]:
    """The metadata strings among the arguments."""
    return [str(operand.value) for operand in instruction.operands if isinstance(operand, Literal)]


def _constrained(op: str, b: Builder, instruction: Instruction) -> Value:
    """A device rounds to nearest and keeps no exception flags. Only a conversion can name another rounding."""
    values = [operand for operand in instruction.operands if not isinstance(operand, Literal)]
    plain = Instruction(op, instruction.type, values)
    plain.flags = instruction.flags
    words = _words(instruction)
    if op == "fcmp":
        plain.detail = words[0]
    elif words[0].startswith("round.") and words[0] not in ("round.dynamic", "round.tonearest"):
        converts = op in ("fptrunc", "sitofp", "uitofp") and values[0].type.bits <= 64
        if not converts or words[0] not in _ROUNDING_MODES:
            raise Unsupported(f"'{instruction.op}' cannot use the mode '{words[0]}' in SPIR-V", "round to nearest")
        plain.decorations = (("FPRoundingMode", _ROUNDING_MODES[words[0]]),)
    return b.insert(plain)


def _with_accuracy(op: str, b: Builder, instruction: Instruction) -> Value:
    plain = Instruction(op, instruction.type, instruction.operands)
    plain.flags, plain.decorations = instruction.flags, instruction.decorations
    return b.insert(plain)


def _checking_accuracy(rule: Rule, b: Builder, instruction: Instruction) -> Value | None:
    """For a module that cannot state the bound. Unasked, DPC++ writes none below OpenCL's bound for division."""
    for name, *bound in instruction.decorations:
        if name == "FPMaxErrorDecorationINTEL" and Scalar(F32, int(bound[0])).real < _DIVISION_ULP:
            raise Unsupported(
                f"'{instruction.op}' asks for more accuracy than OpenCL promises",
                f"on OpenCL pass --spirv-ext=+{_MAX_ERROR}, or compile without -ffp-accuracy",
            )
    return rule(b, instruction)


def _store_sine_and_cosine(b: Builder, instruction: Instruction) -> Value:
    x, sine_at, cosine_at = instruction.operands
    for op, address in (("ocl.sin", sine_at), ("ocl.cos", cosine_at)):
        result = Instruction(op, x.type, [x])
        result.decorations = instruction.decorations
        b.store(b.insert(result), address)
    return DROP


def multiply_then_add(b: Builder, instruction: Instruction) -> Value:
    """`llvm.fmuladd` allows one rounding or two, so the driver may fuse these again."""
    x, y, z = instruction.operands
    flags = instruction.flags | CONTRACT
    return b.binary("fadd", b.binary("fmul", x, y, flags), z, flags)


RULES: Final[dict[str, Rule]] = {
    **dict.fromkeys(RENAMES, _renamed),
    "llvm.minimum": partial(_extreme, True, False),
    "llvm.maximum": partial(_extreme, False, False),
    "llvm.minimumnum": partial(_extreme, True, True),
    "llvm.maximumnum": partial(_extreme, False, True),
    "llvm.powi": partial(_with_exponent, "ocl.pown"),
    "llvm.ldexp": partial(_with_exponent, "ocl.ldexp"),
    "llvm.frexp": partial(_two_results, "ocl.frexp"),
    "llvm.modf": partial(_two_results, "ocl.modf"),
    "llvm.sincos": partial(_sine_and_cosine, ""),
    "llvm.sincospi": partial(_sine_and_cosine, "pi"),
    "llvm.lround": partial(_round_to_integer, "ocl.round"),
    "llvm.llround": partial(_round_to_integer, "ocl.round"),
    "llvm.lrint": partial(_round_to_integer, "ocl.rint"),
    "llvm.llrint": partial(_round_to_integer, "ocl.rint"),
    "llvm.fptosi.sat": partial(_saturating_conversion, True),
    "llvm.fptoui.sat": partial(_saturating_conversion, False),
    "llvm.is.fpclass": _is_class,
    "llvm.canonicalize": _canonicalize,
    "llvm.convert.to.fp16": _to_half_bits,
    "llvm.convert.from.fp16": _from_half_bits,
    "llvm.fptrunc.round": partial(_constrained, "fptrunc"),
    "llvm.experimental.constrained.fcmp": partial(_constrained, "fcmp"),
    "llvm.experimental.constrained.fcmps": partial(_constrained, "fcmp"),
    **{f"llvm.experimental.constrained.{name}": partial(_constrained, name) for name in _STRICT_INSTRUCTIONS},
    **{f"llvm.experimental.constrained.{name}": partial(_constrained, f"llvm.{name}") for name in _STRICT_INTRINSICS},
    **{f"llvm.fpbuiltin.{name}": partial(_with_accuracy, name) for name in _STATED_INSTRUCTIONS},
    **{f"llvm.fpbuiltin.{name}": partial(_with_accuracy, f"ocl.{name}") for name in _STATED_FUNCTIONS},
    "llvm.fpbuiltin.ldexp": partial(_with_exponent, "ocl.ldexp"),
    "llvm.fpbuiltin.sincos": _store_sine_and_cosine,
}
# The other operations are always correctly rounded.
_CHECKING_RULES: Final[dict[str, Rule]] = {
    f"llvm.fpbuiltin.{name}": partial(_checking_accuracy, RULES[f"llvm.fpbuiltin.{name}"])
    for name in [*_STATED_FUNCTIONS, "fdiv", "sincos"]
}


def float_rules(target: Target) -> dict[str, Rule]:
    changes = {} if target.allows(_MAX_ERROR) and not target.shader else _CHECKING_RULES
    return RULES | changes | ({"llvm.fmuladd": multiply_then_add} if target.splits_fmuladd else {})
