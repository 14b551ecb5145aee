"""64-bit integer operations on pairs of 32-bit words."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from ...ir.builder import Builder, Rule, helper_function, rewrite
from ...ir.cfg import instructions_of
from ...ir.constants import Constant, Scalar, constant, i32, known_bits
from ...ir.dead_code import remove_dead_code
from ...ir.types import BOOL, F32, F64, HAS_INT64, I32, I64, Type, array, struct, vector
from ...ir.values import Argument, Block, Function, Instruction, Value, resolve
from .. import limbs, wide_integers
from .lanes import Lanes, by_lanes, has_wide_lanes, lanes_of
from .ranges import small_values

WORD_PAIR: Final = vector(I32, 2)
_ZERO: Final = i32(0)
_ALL_ONES: Final = 0xFFFFFFFF
_WORD: Final = 4294967296.0
_PRODUCT: Final = struct((I32, I32))
_MOVES: Final = ("call", "ret", "extractvalue", "insertvalue")
_EXTREMA: Final = {"glsl.UMin": "ult", "glsl.UMax": "ugt", "glsl.SMin": "slt", "glsl.SMax": "sgt"}


class Pair(Value):
    """Stands for a 64-bit value while its users are rewritten."""

    __slots__ = ("high", "low")

    def __init__(self, low: Value, high: Value) -> None:
        super().__init__(I64)
        self.low = low
        self.high = high

    @property
    def words(self) -> list[Value]:
        return [self.low, self.high]

    @property
    def is_small(self) -> bool:
        """Whether it is its low word, zero-extended."""
        return known_bits(self.high) == 0

    @property
    def is_short(self) -> bool:
        """Whether it is its low word, sign-extended."""
        low, high = self.low, self.high
        if isinstance(low, Scalar) and isinstance(high, Scalar):
            return high.signed == low.signed >> 31
        if not isinstance(high, Instruction) or high.op != "ashr":
            return False
        return high.operands[0] is low and known_bits(high.operands[1]) == 31


def _pair(value: Value) -> Pair:
    if isinstance(value, Pair):
        return value
    bits = known_bits(value) or 0
    return Pair(i32(bits), i32(bits >> 32))


def _operands(instruction: Instruction) -> tuple[Pair, Pair]:
    return _pair(instruction.operands[0]), _pair(instruction.operands[1])


def _sign(b: Builder, word: Value) -> Value:
    return i32(word.signed >> 31) if isinstance(word, Scalar) else b.ashr(word, 31)


def _packed(type: Type) -> Type:
    """The type that stands for `type` in a signature or an aggregate."""
    if type is I64 or not type.traits & HAS_INT64:
        return WORD_PAIR if type is I64 else type
    if type.kind == "struct":
        return struct(tuple([_packed(field) for field in type.fields]))
    return array(_packed(type.element), type.count)


def _pack(b: Builder, value: Value) -> Value:
    """An aggregate that is no constant is packed where it is made."""
    if value.type is I64:
        return b.construct(WORD_PAIR, _pair(value).words)
    if not value.type.traits & HAS_INT64:
        return value
    parts = lanes_of(b, value, 0) if value.type.is_vector else b.split(value)
    return b.construct(_packed(value.type), [_pack(b, part) for part in parts])


def _unpack(b: Builder, packed: Value, type: Type = I64) -> Value:
    if type is I64:
        return Pair(b.extract(packed, 0), b.extract(packed, 1))
    return Lanes(type, [_unpack(b, lane) for lane in b.split(packed)]) if type.scalar is I64 else packed


# Arithmetic


def _add(b: Builder, instruction: Instruction) -> Value:
    x, y = _operands(instruction)
    low, high = b.add(x.low, y.low), b.add(x.high, y.high)
    if 0 not in (known_bits(x.low), known_bits(y.low)):
        high = b.add(high, b.select(b.compare("ult", low, x.low), i32(1), _ZERO))
    return Pair(low, high)


def _subtract(b: Builder, instruction: Instruction) -> Value:
    x, y = _operands(instruction)
    high = b.sub(x.high, y.high)
    if known_bits(y.low) != 0:
        high = b.sub(high, b.select(b.compare("ult", x.low, y.low), i32(1), _ZERO))
    return Pair(b.sub(x.low, y.low), high)


def _times(b: Builder, x: Value, y: Value) -> Value:
    return _ZERO if 0 in (known_bits(x), known_bits(y)) else b.mul(x, y)


def _multiply(b: Builder, instruction: Instruction) -> Value:
    x, y = _operands(instruction)
    factor = known_bits(instruction.operands[1])
    if factor and factor & (factor - 1) == 0:
        return b.shl(x, factor.bit_length() - 1)
    low = _times(b, x.low, y.low)
    if x.is_short and y.is_short:
        return Pair(low, b.extract(b.emit("OpSMulExtended", _PRODUCT, x.low, y.low), 1))
    carried = low if low is _ZERO else b.extract(b.emit("OpUMulExtended", _PRODUCT, x.low, y.low), 1)
    return Pair(low, b.add(carried, b.add(_times(b, x.low, y.high), _times(b, x.high, y.low))))


def _word_logic(b: Builder, logic: Instruction, x: Value, y: Value) -> Value:
    if logic.op == "and":
        for one, other in ((x, y), (y, x)):
            if known_bits(one) in (0, _ALL_ONES):
                return other if known_bits(one) else one
    return b.binary(logic.op, x, y, logic.flags)


def _logic(b: Builder, instruction: Instruction) -> Value:
    x, y = _operands(instruction)
    return Pair(_word_logic(b, instruction, x.low, y.low), _word_logic(b, instruction, x.high, y.high))


def _shift(b: Builder, instruction: Instruction) -> Value:
    x, amount = _operands(instruction)
    op = "lshr" if instruction.op == "ashr" and x.is_small else instruction.op
    known = known_bits(amount.low)
    if op == "ashr" and x.is_short and known is not None:
        low = b.ashr(x.low, min(known, 31))
        return Pair(low, _sign(b, low))
    low, high = limbs.shift(b, op, x.words, amount.low)
    return Pair(low, high)


def _long_division(op: str, b: Builder, arguments: list[Value]) -> Value:
    x, y = [b.bitcast(words, I64) for words in arguments]

    def on_words() -> Value:
        return b.resize(b.binary(f"u{op[1:]}", b.resize(x, I32), b.resize(y, I32)), I64)

    are_small = b.compare("eq", b.lshr(b.or_(x, y), 32), 0)
    return b.bitcast(b.choose(are_small, on_words, lambda: wide_integers.divide(b, op, x, y)), WORD_PAIR)


def _divide(b: Builder, instruction: Instruction) -> Value:
    op, (x, y) = instruction.op, _operands(instruction)
    unsigned = f"u{op[1:]}"
    if x.is_small and y.is_small:
        return Pair(b.binary(unsigned, x.low, y.low), _ZERO)
    if x.is_small and op == unsigned:
        is_greater = b.compare("ne", y.high, 0)
        result = b.binary(op, x.low, b.select(is_greater, i32(1), y.low))
        return Pair(b.select(is_greater, _ZERO if op == "udiv" else x.low, result), _ZERO)
    is_new = f"llspv.{op}.words" not in b.module.functions
    helper = helper_function(b.module, f"{op}.words", WORD_PAIR, [WORD_PAIR] * 2, partial(_long_division, op))
    if is_new:
        split_function(helper, [])
    return _unpack(b, b.call(helper, _pack(b, x), _pack(b, y)))


def _extremum(b: Builder, instruction: Instruction) -> Value:
    x, y = instruction.operands
    return b.select(b.compare(_EXTREMA[instruction.op], x, y), x, y)


def _clamp(b: Builder, instruction: Instruction) -> Value:
    x, least, greatest = instruction.operands
    family = instruction.op.removesuffix("Clamp")
    return b.emit(f"{family}Min", I64, b.emit(f"{family}Max", I64, x, least), greatest)


def _magnitude(b: Builder, x: Value) -> Value:
    return b.select(b.compare("slt", _pair(x).high, 0), b.sub(0, x), x)


def _absolute(b: Builder, instruction: Instruction) -> Value:
    return _magnitude(b, instruction.operands[0])


def _compare(b: Builder, instruction: Instruction) -> Value:
    predicate, (x, y) = instruction.detail, _operands(instruction)
    if x.is_short and y.is_short:
        return b.compare(predicate, x.low, y.low)
    if x.is_small and y.is_small:
        return b.compare(predicate.replace("s", "u"), x.low, y.low)
    return limbs.compare(b, predicate, x.words, y.words)


# Conversions


def _extend(b: Builder, instruction: Instruction) -> Value:
    narrow, signed = instruction.operands[0], instruction.op == "sext"
    low = b.select(narrow, i32(-1 if signed else 1), _ZERO) if narrow.type is BOOL else b.resize(narrow, I32, signed)
    return Pair(low, _sign(b, low) if signed else _ZERO)


def _truncate(b: Builder, instruction: Instruction) -> Value:
    return b.resize(_pair(instruction.operands[0]).low, instruction.type)


def _bitcast(b: Builder, instruction: Instruction) -> Value:
    """Also a device address as a pointer, which SPIR-V lets come from two words."""
    if instruction.type is I64:
        return _unpack(b, b.bitcast(instruction.operands[0], WORD_PAIR))
    return b.bitcast(_pack(b, instruction.operands[0]), instruction.type)


def _unsigned_to_float(b: Builder, x: Pair, is_double: bool) -> Value:
    if is_double:
        high, low = b.cast("uitofp", x.high, F64), b.cast("uitofp", x.low, F64)
        return b.binary("fadd", b.binary("fmul", high, _WORD), low)
    # The top 32 bits, with whether any other is set in the lowest, round as the whole does.
    shift = b.add(b.emit("glsl.FindUMsb", I32, x.high), 1)
    top = b.lshr(x, Pair(shift, _ZERO))
    sticky = b.select(b.compare("ne", b.shl(top, Pair(shift, _ZERO)), x), i32(1), _ZERO)
    scale = b.bitcast(b.shl(b.add(shift, 127), 23), F32)
    return b.binary("fmul", b.cast("uitofp", b.or_(_pair(top).low, sticky), F32), scale)


def _to_float(b: Builder, instruction: Instruction) -> Value:
    x, type, signed = _pair(instruction.operands[0]), instruction.type, instruction.op == "sitofp"
    if x.is_small or (signed and x.is_short):
        return b.cast("uitofp" if x.is_small else "sitofp", x.low, type)
    result = _unsigned_to_float(b, _pair(_magnitude(b, x)) if signed else x, type is F64)
    if signed:
        result = b.select(b.compare("slt", x.high, 0), b.emit("fneg", result.type, result), result)
    return b.resize(result, type)


def _from_float(b: Builder, instruction: Instruction) -> Value:
    """Every step is exact: the high word has no more significant bits than the float."""
    value = instruction.operands[0]
    type = F64 if value.type is F64 else F32
    value = b.resize(value, type)
    size = b.emit("glsl.FAbs", type, value)
    high = b.cast("fptoui", b.binary("fmul", size, 1 / _WORD), I32)
    rest = b.binary("fsub", size, b.binary("fmul", b.cast("uitofp", high, type), _WORD))
    whole = Pair(b.cast("fptoui", rest, I32), high)
    if instruction.op == "fptoui":
        return whole
    return b.select(b.compare("olt", value, constant(type, 0.0)), b.sub(0, whole), whole)


# Choices, calls and indices


def _select(b: Builder, instruction: Instruction) -> Value:
    condition, x, y = instruction.operands[0], _pair(instruction.operands[1]), _pair(instruction.operands[2])
    low = b.select(condition, x.low, y.low)
    if x.is_small and y.is_small:
        return Pair(low, _ZERO)
    return Pair(low, _sign(b, low) if x.is_short and y.is_short else b.select(condition, x.high, y.high))


def _phi(b: Builder, phi: Instruction) -> Value:
    """`numbers` says which lane and which word each new phi takes, once its operands are pairs."""
    pairs: list[Value] = []
    for lane in range(phi.type.count):
        low, high = [b.keep(phi.like(I32, phi.operands.copy())) for _ in range(2)]
        low.numbers, high.numbers = (lane, 0), (lane, 1)
        pairs.append(Pair(low, high))
    return Lanes(phi.type, pairs) if phi.type.is_vector else pairs[0]


def _freeze(b: Builder, instruction: Instruction) -> Value:
    return _pair(instruction.operands[0])


def has_short_cases(switch: Instruction) -> bool:
    """Whether every case is a sign-extended word."""
    return all((case + (1 << 31)) % (1 << 64) <= _ALL_ONES for case in switch.numbers)


def _switch(b: Builder, switch: Instruction) -> None:
    selector = _pair(switch.operands[0])
    if not has_short_cases(switch):
        position: Value = i32(len(switch.numbers))
        for index, case in enumerate(switch.numbers):
            position = b.select(b.compare("eq", selector, case), index, position)
        switch.operands, switch.numbers = [position], tuple(range(len(switch.numbers)))
        return
    # Any other selector takes a number that no case has.
    switch.numbers = tuple([case & _ALL_ONES for case in switch.numbers])
    unmatched = min(set(range(len(switch.numbers) + 1)).difference(switch.numbers))
    fits = b.compare("eq", selector.high, _sign(b, selector.low))
    switch.operands = [selector.low if selector.is_short else b.select(fits, selector.low, i32(unmatched))]


def _on_packed(b: Builder, instruction: Instruction) -> Value:
    """For what only moves values: calls, returns and operations on aggregates."""
    is_phi = instruction.op == "phi"
    operands = [each if is_phi and not isinstance(each, Constant) else _pack(b, each) for each in instruction.operands]
    return _unpack(b, b.keep(instruction.like(_packed(instruction.type), operands)), instruction.type)


def _wide_product(b: Builder, instruction: Instruction) -> Value:
    """From the products of the words, each of which fits in 64 bits."""
    x, y = _operands(instruction)
    high: Value = Pair(_ZERO, _ZERO)
    middle = b.lshr(b.mul(Pair(x.low, _ZERO), Pair(y.low, _ZERO)), 32)
    for left, right in ((x.high, y.low), (x.low, y.high)):
        total = _pair(b.add(b.mul(Pair(left, _ZERO), Pair(right, _ZERO)), middle))
        high, middle = b.add(high, Pair(total.high, _ZERO)), Pair(total.low, _ZERO)
    high = b.add(high, b.mul(Pair(x.high, _ZERO), Pair(y.high, _ZERO)))
    if instruction.op == "OpSMulExtended":
        high = b.sub(b.sub(high, b.and_(x, b.ashr(y, 63))), b.and_(y, b.ashr(x, 63)))
    return b.construct(_packed(instruction.type), [_pack(b, b.mul(x, y)), _pack(b, high)])


def _indexing(b: Builder, instruction: Instruction) -> None:
    instruction.operands = [_pair(each).low if each.type is I64 else each for each in instruction.operands]


RULES: Final[dict[str, Callable[[Builder, Instruction], Value | None]]] = {
    "add": _add,
    "sub": _subtract,
    "mul": _multiply,
    **dict.fromkeys(("and", "or", "xor"), _logic),
    **dict.fromkeys(("shl", "lshr", "ashr"), _shift),
    **dict.fromkeys(("udiv", "urem", "sdiv", "srem"), _divide),
    **dict.fromkeys(_EXTREMA, _extremum),
    **dict.fromkeys(("glsl.UClamp", "glsl.SClamp"), _clamp),
    "glsl.SAbs": _absolute,
    "icmp": _compare,
    **dict.fromkeys(("zext", "sext"), _extend),
    "trunc": _truncate,
    **dict.fromkeys(("bitcast", "inttoptr"), _bitcast),
    **dict.fromkeys(("uitofp", "sitofp"), _to_float),
    **dict.fromkeys(("fptoui", "fptosi"), _from_float),
    "select": _select,
    "phi": _phi,
    "freeze": _freeze,
    "switch": _switch,
    **dict.fromkeys(_MOVES, _on_packed),
    **dict.fromkeys(("OpUMulExtended", "OpSMulExtended"), _wide_product),
    **dict.fromkeys(("extractelement", "insertelement", "OpAccessChain"), _indexing),
    **dict.fromkeys(("construct", "shufflevector"), by_lanes),
}


def _if_wide(rule: Rule, small: set[Value], b: Builder, instruction: Instruction) -> Value | None:
    traits = instruction.type.traits
    for operand in instruction.operands:
        traits |= operand.type.traits
    if not traits & HAS_INT64:
        return None
    op, is_aggregate = instruction.op, instruction.type.kind in ("array", "struct")
    if op in _MOVES or (is_aggregate and op in ("phi", "select", "construct")):
        return _on_packed(b, instruction)
    if op != "phi" and has_wide_lanes(instruction):
        return by_lanes(b, instruction)
    result = rule(b, instruction)
    return Pair(result.low, _ZERO) if instruction in small and isinstance(result, Pair) else result


def split_signature(function: Function) -> None:
    """Pass each 64-bit integer, in the arguments and the result, as a vector of two words."""
    function.result = _packed(function.result)
    b = Builder(function, Block())
    for position, old in enumerate(function.arguments):
        if old.type.traits & HAS_INT64:
            function.arguments[position] = new = Argument(_packed(old.type), old.name)
            old.replacement = _unpack(b, new, old.type)
    function.blocks[0].instructions[:0] = b.block.instructions


def split_function(function: Function, wide: list[Instruction]) -> None:
    """`wide` lists the instructions among which to look for a zero high word."""
    small = small_values(wide)
    rules: dict[str, Rule] = {op: partial(_if_wide, rule, small) for op, rule in RULES.items()}
    rewrite(function, rules)
    b = Builder(function, Block())
    for phi in instructions_of(function, "phi"):
        if phi.numbers:
            lane, word = phi.numbers
            phi.operands = [resolve(_pair(lanes_of(b, each, 1)[lane]).words[word]) for each in phi.operands]
            phi.numbers = ()
    remove_dead_code(function)
