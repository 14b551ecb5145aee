"""bfloat: arithmetic goes through float and is rounded once, and without SPV_KHR_bfloat16 the type becomes `i16`.

A float has more than twice bfloat's digits, so a sum, product, quotient or root may be rounded to float first. What is
wider is first rounded to odd: toward zero, with the lowest bit set if anything was lost.
"""

from __future__ import annotations

from functools import partial
from typing import Final

from ..diagnostics import Unsupported
from ..ir.builder import Builder, Rule, rewrite
from ..ir.constants import Aggregate, Null, Scalar, SpecConstant, Undef
from ..ir.expr import Expr, select
from ..ir.types import BF16, BOOL, F32, HAS_BFLOAT, I16, I32, Type, array, struct, vector
from ..ir.values import Instruction, Module, Value
from ..target import Target
from . import floats

_EXTENSION: Final = "SPV_KHR_bfloat16"
_SIGN: Final = 0x8000
_QUIET: Final = 0x40


def _bits(x: Expr) -> Expr:
    return x.wrap(floats.float_bits(x.builder, x.value))


def _is_narrow(value: Value) -> bool:
    return value.type.scalar is BF16


def _widen(b: Builder, value: Value) -> Value:
    return b.resize(value, F32) if _is_narrow(value) else value


def _narrow(b: Builder, value: Value, type: Type) -> Value:
    if type.kind == "struct":
        return b.construct(type, [_narrow(b, part, type.fields[at]) for at, part in enumerate(b.split(value))])
    return b.cast("fptrunc", value, type)


def _wider(type: Type) -> Type:
    if type.kind == "struct":
        return struct(tuple([_wider(field) for field in type.fields]))
    return type.with_scalar(F32) if type.scalar is BF16 else type


def _through_float(b: Builder, instruction: Instruction) -> Value:
    wide = instruction.like(_wider(instruction.type), [_widen(b, operand) for operand in instruction.operands])
    return _narrow(b, b.insert(wide), instruction.type)


def _sign(b: Builder, instruction: Instruction) -> Value:
    """These change one bit, also of a NaN."""
    bits = [_bits(Expr(b, operand)) for operand in instruction.operands]
    result = bits[0] ^ _SIGN if instruction.op == "fneg" else bits[0] & (_SIGN - 1)
    return (result | bits[1] & _SIGN if len(bits) == 2 else result).bitcast(instruction.type).value


def _exactly_widened(x: Expr) -> Expr:
    return (_bits(x).resize(I32) << 16).bitcast(x.type.with_scalar(F32))


def _classify(b: Builder, instruction: Instruction) -> Value:
    """A device's own conversion may quieten a NaN."""
    x, classes = instruction.operands
    return b.insert(instruction.like(instruction.type, [_exactly_widened(Expr(b, x)).value, classes]))


def _to_odd(rounded: Expr, inexact: Expr, too_large: Expr) -> Expr:
    bits = _bits(rounded)
    return select(inexact, select(too_large, bits - 1, bits) | 1, bits).bitcast(rounded.type)


def _fma(b: Builder, instruction: Instruction) -> Value:
    """The product is exact, and Knuth's two-sum gives what the addition lost."""
    x, y, z = [Expr(b, _widen(b, operand)) for operand in instruction.operands]
    product, total = x * y, x.apply("ocl.fma", y, z)
    part = total - product
    lost = (product - (total - part)) + (z - part)
    odd = _to_odd(total, lost.compare("one", 0.0), (_bits(lost) ^ _bits(total)) < 0)
    return _narrow(b, odd.value, instruction.type)


def _rounded_like(instruction: Instruction, wide: Expr) -> Value:
    """`wide`, converted with the rounding mode of `instruction`."""
    conversion = instruction.like(instruction.type, [wide.value])
    conversion.op = "fptrunc"
    return wide.builder.insert(conversion)


def _from_integer(b: Builder, instruction: Instruction) -> Value:
    n = Expr(b, instruction.operands[0])
    if n.type.bits <= 24:
        return _rounded_like(instruction, n.cast(instruction.op, F32))
    negative = n < 0 if instruction.op == "sitofp" else None
    size = n if negative is None else select(negative, -n, n)
    # Keep the 24 highest digits, of which the last also stands for those below it.
    low = size.constant(-1) >> (size | 1).apply("llvm.ctlz", size.wrap(Scalar(BOOL, 0))) >> 24
    odd = ((size | ((size & low) + low)) & ~low).cast("uitofp", F32)
    return _rounded_like(instruction, odd if negative is None else select(negative, -odd, odd))


def _extend(native: bool, b: Builder, instruction: Instruction) -> Value | None:
    if native and instruction.type.scalar is F32:
        return None
    x = Expr(b, instruction.operands[0])
    return (x.resize(F32) if native else _exactly_widened(x)).resize(instruction.type.scalar).value


def _truncate(native: bool, b: Builder, instruction: Instruction) -> Value | None:
    x = Expr(b, instruction.operands[0])
    if x.type.scalar is not F32:
        near = x.resize(F32)
        back = near.resize(x.type.scalar)
        return _rounded_like(instruction, _to_odd(near, back.compare("one", x), _bits(back).compare("ugt", _bits(x))))
    if native:
        return None
    bits = _bits(x)
    mode = next((each[1] for each in instruction.decorations if each[0] == "FPRoundingMode"), "RTE")
    if mode == "RTE":
        bias = ((bits >> 16) & 1) + 0x7FFF
    elif mode == "RTZ":
        bias = bits.constant(0)
    else:
        bias = select(bits >= 0 if mode == "RTP" else bits < 0, bits.constant(0xFFFF), 0)
    is_nan = (bits & 0x7FFFFFFF) > 0x7F800000
    return select(is_nan, (bits >> 16) | _QUIET, (bits + bias) >> 16).resize(I16).bitcast(instruction.type).value


def _if_narrow(rule: Rule, otherwise: Rule | None, b: Builder, instruction: Instruction) -> Value | None:
    if instruction.type.traits & HAS_BFLOAT or any(_is_narrow(operand) for operand in instruction.operands):
        return rule(b, instruction)
    return None if otherwise is None else otherwise(b, instruction)


def _is_native(target: Target) -> bool:
    return not target.shader and target.allows(_EXTENSION)


def with_bfloat_rules(rules: dict[str, Rule], target: Target) -> dict[str, Rule]:
    """The extension has conversions and no arithmetic, so only those to and from float depend on it."""
    # A constrained intrinsic first becomes the plain operation, with its rounding mode.
    computing = [op for op in floats.RULES if not op.endswith("fptrunc.round") and ".constrained." not in op]
    computing += [*floats.RENAMES.values(), "fadd", "fsub", "fmul", "fdiv", "fcmp", "fptosi", "fptoui"]
    own: dict[str, Rule] = {
        **{op: _through_float for op in computing if op not in floats.RENAMES and ".fpbuiltin." not in op},
        **dict.fromkeys(("fneg", "ocl.fabs", "ocl.copysign"), _sign),
        **dict.fromkeys(("sitofp", "uitofp"), _from_integer),
        "llvm.is.fpclass": _classify,
        "ocl.fma": _fma,
        "ocl.mad": floats.multiply_then_add,
        "fpext": partial(_extend, _is_native(target)),
        "fptrunc": partial(_truncate, _is_native(target)),
    }
    return rules | {op: partial(_if_narrow, rule, rules.get(op)) for op, rule in own.items()}


def _as_integer(type: Type) -> Type:
    if not type.traits & HAS_BFLOAT:
        return type
    if type.kind == "struct":
        return struct(tuple([_as_integer(field) for field in type.fields]), type.packed)
    if type.kind == "array":
        return array(_as_integer(type.element), type.count, type.decorations, type.spec_id)
    return vector(I16, type.count) if type.is_vector else I16


def _retyped(value: Value) -> Value:
    """Constants are shared, so they are replaced. Any other value changes where it is defined."""
    if not value.type.traits & HAS_BFLOAT:
        return value
    type = _as_integer(value.type)
    if isinstance(value, Aggregate):
        return Aggregate(type, [_retyped(element) for element in value.elements])
    if isinstance(value, SpecConstant):
        return SpecConstant(value.spec_id, Scalar(type, value.default.bits))
    if isinstance(value, Scalar):
        return Scalar(type, value.bits)
    return Null(type) if isinstance(value, Null) else Undef(type) if isinstance(value, Undef) else value


def _drop_idle_cast(b: Builder, cast: Instruction) -> Value | None:
    return cast.operands[0] if cast.type is cast.operands[0].type else None


def store_as_integers(module: Module, target: Target) -> None:
    """Once nothing computes on them, bfloats are only moved, and 16-bit integers do that as well."""
    if _is_native(target):
        return
    for variable in module.variables.values():
        variable.content = _as_integer(variable.content)
        variable.initializer = variable.initializer and _retyped(variable.initializer)
    for function in module.functions.values():
        function.result = _as_integer(function.result)
        for argument in function.arguments:
            argument.type, argument.pointee = _as_integer(argument.type), _as_integer(argument.pointee)
        if not function.traits & HAS_BFLOAT:
            continue
        instructions = [instruction for block in function.blocks for instruction in block.instructions]
        for instruction in instructions:
            values = [instruction, *instruction.operands]
            if instruction.op.startswith(("Op", "ocl.", "glsl.")) and any(_is_narrow(value) for value in values):
                remedy = f"convert the value to float first, or on OpenCL pass --spirv-ext=+{_EXTENSION}"
                raise Unsupported(f"{instruction.op} cannot work on bfloat", remedy, instruction, function)
        for instruction in instructions:
            instruction.type, instruction.source = _as_integer(instruction.type), _as_integer(instruction.source)
            instruction.operands = [_retyped(operand) for operand in instruction.operands]
        function.traits &= ~HAS_BFLOAT
        rewrite(function, {"bitcast": _drop_idle_cast})
