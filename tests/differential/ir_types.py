"""LLVM types and constants for generated programs."""

from typing import NamedTuple

FLOATS = {32: "float", 64: "double"}


class Type(NamedTuple):
    """An integer or a float, a vector of `lanes` of them, or with `members` a struct or an array."""

    bits: int = 0
    lanes: int = 0
    is_float: bool = False
    members: tuple = ()
    brackets: str = ""

    def __str__(self):
        if self.brackets == "[]":
            return f"[{len(self.members)} x {self.members[0]}]"
        if self.members:
            return self.enclose(map(str, self.members))
        scalar = FLOATS[self.bits] if self.is_float else f"i{self.bits}"
        return f"<{self.lanes} x {scalar}>" if self.lanes else scalar

    def enclose(self, items):
        half = len(self.brackets) // 2
        return self.brackets[:half] + ", ".join(items) + self.brackets[half:]

    @property
    def is_int(self):
        return not self.members and not self.is_float

    @property
    def scalar(self):
        return self._replace(lanes=0)

    @property
    def total_bits(self):
        return self.bits * (self.lanes or 1)

    def with_bits(self, bits):
        return Type(bits, self.lanes)

    @property
    def leaves(self):
        return [leaf for member in self.members for leaf in member.leaves] if self.members else [self]

    @property
    def alignment(self):
        if self.members:
            return 1 if self.brackets == "<{}>" else max(member.alignment for member in self.members)
        natural = 1 << (max(1, -(-self.total_bits // 8)) - 1).bit_length()
        return natural if self.lanes else min(natural, 8)

    @property
    def size(self):
        """With padding, as in an array."""
        end = -(-self.total_bits // 8)
        for member in self.members:
            end += (0 if self.brackets == "<{}>" else -end % member.alignment) + member.size
        return end + -end % self.alignment


class Value(NamedTuple):
    type: Type | str
    name: str

    def __str__(self):
        return f"{self.type} {self.name}"


I1, I8, I16, I32, I64 = (Type(bits) for bits in (1, 8, 16, 32, 64))


def random_scalar(rng):
    odd = [rng.randint(2, 63), rng.randint(2, 63), rng.choice([24, 48, 65, 96, 128, rng.randint(65, 200)])]
    return Type(rng.choice([1, 8, 8, 16, 16, 32, 32, 64, 64, *odd, *odd]))


def random_leaf(rng):
    scalar = Type(rng.choice([32, 64]), is_float=True) if rng.random() < 0.1 else random_scalar(rng)
    lanes = rng.choice([0, 0, 0, 0, 0, 2, 3, 4, 4, 8, 16, rng.randint(1, 7), rng.randint(1, 19)])
    return scalar._replace(lanes=lanes if lanes * scalar.bits <= 384 else 0)


def memory_leaf(rng):
    """A type without padding bits, whose layout is the same for SPIR and for the host."""
    scalar = rng.choice([I8, I8, I16, I32, I32, I64, Type(24), Type(40), Type(32, is_float=True)])
    lanes = rng.choice([0, 0, 0, 0, 2, 3, 4, 4, 5, 8, 16])
    return scalar._replace(lanes=lanes if lanes * scalar.bits <= 256 and scalar.bits not in (24, 40) else 0)


def random_aggregate(rng, leaf, depth=2):
    def member():
        return random_aggregate(rng, leaf, depth - 1) if depth > 1 and rng.random() < 0.2 else leaf(rng)

    brackets = rng.choice(["{}", "{}", "<{}>", "[]"])
    count = rng.randint(1, 3)
    return Type(
        members=(member(),) * count if brackets == "[]" else tuple(member() for _ in range(count)), brackets=brackets
    )


def splat(type, number):
    literal = f"{number}.0" if type.is_float else str(number % (1 << type.bits))
    return Value(type, f"splat ({type.scalar} {literal})" if type.lanes else literal)


def random_constant(rng, type):
    if type.members:
        return Value(type, type.enclose([str(random_constant(rng, member)) for member in type.members]))
    if type.lanes:
        return Value(type, f"<{', '.join(str(random_constant(rng, type.scalar)) for _ in range(type.lanes))}>")
    if type.is_float:
        return splat(type, rng.randint(-99, 99))
    top = 1 << (type.bits - 1)
    return splat(type, rng.choice([0, 1, -1, top, top - 1, rng.randint(0, 40), *[rng.getrandbits(type.bits)] * 3]))
