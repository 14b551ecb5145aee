"""Statements that compute with values. Each guards its own operands, so none makes poison or is undefined."""

from .ir_types import I1, I32, Type, Value, random_aggregate, random_leaf, random_scalar, splat

PREDICATES = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_PREDICATES = ["oeq", "one", "olt", "ole", "ogt", "oge", "ueq", "une", "ult", "uge", "ord"]


def arithmetic(body):
    type = body.int_type()
    return body.binary(body.rng.choice(["add", "sub", "mul", "and", "or", "xor"]), body.value(type), body.value(type))


def shift(body):
    type = body.int_type()
    amount = body.below(type, type.bits)
    op = body.rng.choice(["shl", "lshr", "ashr", "shl", "lshr", "ashr", "sshl.sat", "ushl.sat"])
    return (
        body.intrinsic(op, type, body.value(type), amount) if "." in op else body.binary(op, body.value(type), amount)
    )


def division(body):
    type = body.int_type()
    if type.bits < 3:
        return arithmetic(body)
    op, divisor = body.rng.choice(["udiv", "urem", "sdiv", "srem"]), body.value(type)
    if body.rng.random() < 0.5:
        divisor = body.binary("ashr", divisor, splat(type, body.rng.randrange(type.bits)))
    unsafe = body.compare("ult", body.binary("add", divisor, splat(type, 1)), splat(type, 2))
    return body.binary(op, body.value(type), body.select(unsafe, splat(type, 3), divisor))


def comparison(body):
    type = body.int_type()
    return body.compare(body.rng.choice(PREDICATES), body.value(type), body.value(type))


def selection(body):
    type = body.rng.choice(body.palette)
    condition = body.value(type.with_bits(1) if type.lanes and body.rng.random() < 0.7 else I1)
    return body.select(condition, body.value(type), body.value(type))


def resizing(body):
    type = body.int_type()
    other = type.with_bits(body.rng.choice([body.int_type().bits, random_scalar(body.rng).bits]))
    return body.freeze(body.resize(body.value(type), other if other.total_bits <= 512 else type))


def bitcast(body):
    type = body.int_type()
    total = type.total_bits
    bits = body.rng.choice([bits for bits in range(1, total + 1) if total % bits == 0 and total // bits <= 32])
    other = Type(bits, total // bits if bits < total else body.rng.choice([0, 0, 1]))
    source, target = body.rng.sample([type, other], 2)
    # Never of a constant: LLVM folds that wrongly when neither lane width divides the other.
    variable = body.binary("xor", body.value(source), body.resize(body.input(source), source))
    return body.emit(target, f"bitcast {variable} to {target}")


def bit_intrinsic(body):
    type = body.int_type()
    op = body.rng.choice(["ctpop", "ctlz", "cttz", "abs", "bitreverse", "bswap" if type.bits % 16 == 0 else "ctpop"])
    return body.intrinsic(op, type, body.value(type), *([splat(I1, 0)] if op in ("ctlz", "cttz", "abs") else []))


def binary_intrinsic(body):
    type = body.int_type()
    op = body.rng.choice(
        ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "scmp", "ucmp"]
    )
    result = type.with_bits(body.rng.choice([2, 8, 32])) if op.endswith("cmp") else type
    return body.intrinsic(op, result, body.value(type), body.value(type))


def funnel_shift(body):
    type = body.int_type()
    op, (high, low, amount) = body.rng.choice(["fshl", "fshr"]), [body.value(type) for _ in range(3)]
    # LLVM's x86 back end aborts on a variable amount of more than 128 bits.
    return body.intrinsic(op, type, high, low, amount if type.bits <= 128 else splat(type, 77))


def overflow(body):
    type = body.int_type()
    op = body.rng.choice(["sadd", "uadd", "ssub", "usub", "smul", "umul"])
    pair = Type(members=(type, type.with_bits(1)), brackets="{}")
    return body.intrinsic(f"{op}.with.overflow", pair, body.value(type), body.value(type))


def _vector_type(body):
    vectors = [type for type in body.palette if type.lanes]
    return body.rng.choice(vectors) if vectors else Type(min(body.int_type().bits, 64), body.rng.randint(2, 5))


def reduction(body):
    type = _vector_type(body)._replace(is_float=False)
    op = body.rng.choice(["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"])
    return body.intrinsic(f"vector.reduce.{op}", type.scalar, body.value(type))


def lane_access(body):
    type = _vector_type(body)
    index = body.below(Type(body.rng.choice([8, 32, 64, 13])), type.lanes)
    if body.rng.random() < 0.5:
        return body.emit(type.scalar, f"extractelement {body.value(type)}, {index}")
    return body.emit(type, f"insertelement {body.value(type)}, {body.value(type.scalar)}, {index}")


def shuffle(body):
    type = _vector_type(body)
    lanes = body.rng.choice([type.lanes, body.rng.randint(1, type.lanes + 2)])
    return body.shuffle(body.value(type), body.value(type), [body.rng.randrange(2 * type.lanes) for _ in range(lanes)])


def member_access(body):
    known = [value.type for value in body.values if value.type.members]
    type = member = body.rng.choice(known) if known else random_aggregate(body.rng, random_leaf)
    path = []
    while member.members and (not path or body.rng.random() < 0.7):
        path.append(body.rng.randrange(len(member.members)))
        member = member.members[path[-1]]
    indices = ", ".join(map(str, path))
    if body.rng.random() < 0.5:
        return body.emit(member, f"extractvalue {body.value(type)}, {indices}")
    return body.emit(type, f"insertvalue {body.value(type)}, {body.value(member)}, {indices}")


def float_arithmetic(body):
    """On numbers so short that every result is exact, and is the same on every device."""
    rng = body.rng
    lanes = body.int_type().lanes
    small, type = Type(rng.randint(1, 10), lanes), Type(rng.choice([32, 32, 64]), lanes, True)
    first, second = (body.emit(type, f"{rng.choice('su')}itofp {body.value(small)} to {type}") for _ in range(2))
    op = rng.choice(["fadd", "fsub", "fmul", "minnum", "maxnum", "minimum", "maximum", "fcmp"])
    if op == "fcmp":
        return body.emit(type.with_bits(1), f"fcmp {rng.choice(FLOAT_PREDICATES)} {first}, {second.name}")
    result = body.binary(op, first, second) if op[0] == "f" else body.intrinsic(op, type, first, second)
    result = body.binary("fmul", result, Value(type, f"splat ({type.scalar} 0.25)" if lanes else "0.25"))
    result = body.intrinsic(rng.choice(["fabs", "floor", "ceil", "trunc", "round", "roundeven"]), type, result)
    target = type.with_bits(min(random_scalar(rng).bits, 64 if lanes else 128))
    return body.intrinsic(rng.choice(["fptosi.sat", "fptoui.sat"]), target, result)


def float_conversion(body):
    """Rounds a wide integer to nearest."""
    source, type = Type(min(body.int_type().bits, 120)), Type(body.rng.choice([32, 64]), is_float=True)
    return body.emit(type, f"{body.rng.choice('su')}itofp {body.value(source)} to {type}")


def condition(body):
    """About as often true as false."""
    if body.rng.random() < 0.3:
        return body.value(I1)
    return body.compare(body.rng.choice(PREDICATES[2:]), body.value(I32), body.value(I32))


STATEMENTS = [
    arithmetic, arithmetic, shift, division, comparison, selection, resizing, bitcast, bit_intrinsic, binary_intrinsic,
    funnel_shift, overflow, reduction, lane_access, shuffle, member_access, float_arithmetic, float_conversion,
]  # fmt: skip
