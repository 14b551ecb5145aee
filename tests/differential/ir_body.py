"""Writes the instructions of one generated function, from the values and pointers that are available."""

import itertools

from .ir_memory import GLOBAL, Pointer
from .ir_types import I32, Type, Value, random_constant, splat
from .program import DATA_BYTES, OUT_BYTES, Removable


class Body:
    """`%in` and `%out` are the work-item's own parts of those buffers, in every function."""

    def __init__(self, rng, palette, only_type, counters):
        self.rng, self.palette, self.only_type, self.counters = rng, palette, only_type, counters
        self.allocas, self.parts = [], []
        self.values, self.pointers = [], []

    def name(self):
        return f"%v{next(self.counters.names)}"

    def line(self, text):
        self.parts.append(f"  {text}")

    def emit(self, type, text):
        name = self.name()
        self.line(f"{name} = {text}")
        return Value(type, name)

    def alloca(self, type):
        slot = Value("ptr", self.name())
        self.allocas.append(f"  {slot.name} = alloca {type}, align 16")
        return slot

    def statement(self, write):
        """Run `write`, and make its result available."""
        parts, self.parts = self.parts, []
        result = write(self)
        lines, self.parts = self.parts, parts
        if isinstance(result, Pointer):
            self.parts += lines
            self.pointers.append(result)
        elif result is None:
            self.parts.append(Removable(lines))
        else:
            self.parts.append(Removable(lines, f"  {result.name} = freeze {random_constant(self.rng, result.type)}"))
            self.values.append(result)
            self.statement(lambda body: body.observe(result))

    def observe(self, value):
        """Store `value` where nothing else is stored, while there is room."""
        for index, member in enumerate(value.type.members):
            self.observe(self.emit(member, f"extractvalue {value}, {index}"))
        if value.type.members:
            return
        bits = value.type.bits
        value = self.resize(value, value.type.with_bits(bits + -bits % 32)) if value.type.is_int else value
        offset = self.counters.out
        if offset + value.type.total_bits // 8 <= OUT_BYTES:
            self.counters.out += value.type.total_bits // 8
            address = self.emit("", f"getelementptr i8, ptr addrspace({GLOBAL}) %out, i64 {offset}")
            self.line(f"store {value}, ptr addrspace({GLOBAL}) {address.name}, align 4")

    # Operands

    def int_type(self):
        return self.rng.choice([type for type in self.palette if type.is_int])

    def value(self, type):
        roll = self.rng.random()
        same = [value for value in self.values if value.type == type]
        integers = [value for value in self.values if value.type.is_int]
        if roll < 0.12:
            return random_constant(self.rng, type)
        if same and roll < 0.7:
            return self.rng.choice(same[-4:])
        if type.members:
            result = Value(type, "poison")
            for index, member in enumerate(type.members):
                result = self.emit(type, f"insertvalue {result}, {self.value(member)}, {index}")
            return result
        if type.is_float:
            return self.emit(type, f"bitcast {self.value(type.with_bits(type.bits))} to {type}")
        source = self.rng.choice(integers[-6:]) if integers and self.rng.random() < 0.5 else self.input(type)
        return self.resize(self.relane(source, type.lanes), type)

    def input(self, like):
        type = like.with_bits(like.bits + -like.bits % 8)
        offset = 4 * self.rng.randint(0, (DATA_BYTES - type.total_bits // 8) // 4)
        address = self.emit("", f"getelementptr i8, ptr addrspace({GLOBAL}) %in, i64 {offset}")
        return self.emit(type, f"load {type}, ptr addrspace({GLOBAL}) {address.name}, align 4")

    def below(self, type, limit):
        """A constant or a variable whose lanes are all less than `limit`."""
        if self.rng.random() < 0.35 or limit == 1:
            return splat(type, self.rng.randrange(limit))
        if limit & (limit - 1) == 0:
            return self.binary("and", self.value(type), splat(type, limit - 1))
        narrow = type.with_bits(32)
        return self.resize(self.binary("urem", self.value(narrow), splat(narrow, limit)), type, "zext")

    def relane(self, value, lanes):
        have = value.type.lanes
        if have == lanes:
            return value
        if not lanes:
            return self.emit(value.type.scalar, f"extractelement {value}, i32 {self.rng.randrange(have)}")
        if not have:
            base = random_constant(self.rng, value.type._replace(lanes=lanes))
            return self.emit(base.type, f"insertelement {base}, {value}, i32 {self.rng.randrange(lanes)}")
        return self.shuffle(value, Value(value.type, "poison"), [self.rng.randrange(have) for _ in range(lanes)])

    # Instructions

    def resize(self, value, type, extension=None):
        if value.type == type:
            return value
        op = "trunc" if type.bits < value.type.bits else extension or self.rng.choice(["zext", "sext"])
        return self.emit(type, f"{op} {value} to {type}")

    def freeze(self, value):
        return self.emit(value.type, f"freeze {value}")

    def binary(self, op, left, right):
        return self.emit(left.type, f"{op} {left}, {right.name}")

    def compare(self, predicate, left, right):
        return self.emit(left.type.with_bits(1), f"icmp {predicate} {left}, {right.name}")

    def select(self, condition, if_true, if_false):
        return self.emit(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def intrinsic(self, name, type, *arguments):
        return self.emit(type, f"call {type} @llvm.{name}({', '.join(map(str, arguments))})")

    def shuffle(self, first, second, mask):
        indices = f"{Type(32, len(mask))} <{', '.join(str(splat(I32, index)) for index in mask)}>"
        return self.emit(first.type._replace(lanes=len(mask)), f"shufflevector {first}, {second}, {indices}")


class Counters:
    """What the functions of a program share: the next name, and the next free byte of `%out`."""

    def __init__(self):
        self.names = itertools.count()
        self.out = 0
