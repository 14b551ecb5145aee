"""Statements that use pointers. What is known of each pointer keeps every access inside memory that is initialised."""

from math import gcd
from typing import NamedTuple

from .ir_types import I1, I8, I32, I64, Type, memory_leaf, random_aggregate, random_leaf, splat
from .ir_values import PREDICATES, condition

PRIVATE, GLOBAL, CONSTANT, LOCAL, GENERIC = range(5)


class Pointer(NamedTuple):
    """At least `ahead` bytes from here and `behind` bytes before are the work-item's own. `object` is "" if unsure."""

    name: str
    space: int
    ahead: int
    behind: int = 0
    alignment: int = 16
    writable: bool = True
    object: str = ""

    @property
    def type(self):
        return f"ptr addrspace({self.space})"

    def __str__(self):
        return f"{self.type} {self.name}"

    def covers(self, other):
        """Whether this may be passed where `other` is promised."""
        room = self.ahead >= other.ahead and self.behind >= other.behind and self.alignment >= other.alignment
        return room and self.space == other.space and self.writable >= other.writable

    def moved(self, name, least, most, step):
        alignment = gcd(self.alignment, least, step)
        return self._replace(name=name, ahead=self.ahead - most, behind=self.behind + least, alignment=alignment)


# Every pointer has this much room, so that any `memory_leaf` fits.
ROOM = 32


def _pointer(body, writable=False):
    choices = [pointer for pointer in body.pointers if pointer.writable >= writable]
    return body.rng.choice(choices[-3:] if body.rng.random() < 0.6 else choices)


def _access_type(body):
    """Some programs keep to one type, since a translator may then choose that type for the whole object."""
    return body.only_type or memory_leaf(body.rng)


def _index(body, count):
    return body.below(body.rng.choice([I32, I64, I64, Type(16), Type(35)]), count)


def _gep(body, pointer, element, *indices):
    flags = body.rng.choice(["", "inbounds "])
    return body.emit(pointer.type, f"getelementptr {flags}{element}, {pointer}, {', '.join(map(str, indices))}").name


def step(body):
    pointer, element = _pointer(body), _access_type(body)
    size = element.size
    least, most = -(pointer.behind // size), (pointer.ahead - ROOM) // size
    first = body.rng.randint(least, most)
    if body.rng.random() < 0.4:
        if body.rng.random() < 0.5:
            return pointer.moved(_gep(body, pointer, I8, splat(I64, first * size)), first * size, first * size, 0)
        return pointer.moved(_gep(body, pointer, element, splat(I32, first)), first * size, first * size, 0)
    count = body.rng.randint(1, min(most - first + 1, 9))
    index = _index(body, count)
    index = body.binary("add", index, splat(index.type, first))
    return pointer.moved(_gep(body, pointer, element, index), first * size, (first + count - 1) * size, size)


def field(body):
    pointer = _pointer(body)
    head, element = _access_type(body), _access_type(body)
    struct = Type(members=(head, Type(members=(element,) * 2, brackets="[]")), brackets=body.rng.choice(["{}", "<{}>"]))
    offset = head.size + (-head.size % element.alignment if struct.brackets == "{}" else 0)
    if offset + element.size > pointer.ahead - ROOM:
        return step(body)
    name = _gep(body, pointer, struct, splat(I32, 0), splat(I32, 1), _index(body, 2))
    return pointer.moved(name, offset, offset + element.size, element.size)


def either(body):
    first = _pointer(body)
    second = body.rng.choice([pointer for pointer in body.pointers if pointer.space == first.space])
    name = body.emit(first.type, f"select {condition(body)}, {first}, {second}").name
    least = [min(pair) for pair in zip(first[2:6], second[2:6], strict=True)]
    return Pointer(name, first.space, *least, first.object if first.object == second.object else "")


def generic(body):
    pointer = _pointer(body)
    if pointer.space in (CONSTANT, GENERIC):
        return either(body)
    name = body.emit("", f"addrspacecast {pointer} to ptr addrspace({GENERIC})").name
    return pointer._replace(name=name, space=GENERIC)


def through_integer(body):
    pointer, size = _pointer(body), _access_type(body).size
    offset = size * body.rng.randint(0, (pointer.ahead - ROOM) // size)
    number = body.binary("add", body.emit(I64, f"ptrtoint {pointer} to i64"), splat(I64, offset))
    return pointer.moved(body.emit("", f"inttoptr {number} to {pointer.type}").name, offset, offset, 0)


def through_memory(body):
    pointer = _pointer(body)
    slots = body.alloca(f"[2 x {pointer.type}]")
    slot = body.emit("ptr", f"getelementptr {pointer.type}, {slots}, {_index(body, 2)}")
    body.line(f"store {pointer}, {slot}")
    return pointer._replace(name=body.emit("", f"load {pointer.type}, {slot}").name)


def through_vector(body):
    pointer, element = _pointer(body), _access_type(body)
    count = min(4, (pointer.ahead - ROOM) // element.size + 1)
    indices = body.below(Type(32, body.rng.randint(2, 5)), count)
    pointers = f"<{indices.type.lanes} x {pointer.type}> {_gep(body, pointer, element, indices)}"
    name = body.emit("", f"extractelement {pointers}, {_index(body, indices.type.lanes)}").name
    return pointer.moved(name, 0, (count - 1) * element.size, element.size)


def distance(body):
    first = _pointer(body)
    same = [other for other in body.pointers if (other.space, other.object) == (first.space, first.object)]
    second = body.rng.choice(same) if first.object else first
    if body.rng.random() < 0.5:
        return body.emit(I1, f"icmp {body.rng.choice(PREDICATES[:6])} {first}, {second.name}")
    return body.binary("sub", *[body.emit(I64, f"ptrtoint {pointer} to i64") for pointer in (first, second)])


def _align(body, pointer, type):
    return f"align {min(pointer.alignment, type.alignment if body.only_type else body.rng.choice([1, 4, 16, 16, 16]))}"


def load(body):
    pointer, type = _pointer(body), _access_type(body)
    aggregate = random_aggregate(body.rng, memory_leaf)
    if not body.only_type and aggregate.size <= pointer.ahead and body.rng.random() < 0.3:
        type = aggregate
    return body.emit(type, f"load {type}, {pointer}, {_align(body, pointer, type)}")


def store(body):
    pointer, type = _pointer(body, True), _access_type(body)
    volatile = "volatile " if body.rng.random() < 0.1 else ""
    body.line(f"store {volatile}{body.value(type)}, {pointer}, {_align(body, pointer, type)}")


def round_trip(body):
    """Types with padding bits can only be read as they were written."""
    type = body.rng.choice([*body.palette, random_leaf(body.rng)])
    slot = body.emit("ptr", f"getelementptr {type}, {body.alloca(f'[3 x {type}]')}, {_index(body, 3)}")
    body.line(f"store {body.value(type)}, {slot}, align 1")
    if type.members and body.rng.random() < 0.5:
        index = body.rng.randrange(len(type.members))
        type, slot = type.members[index], body.emit("ptr", f"getelementptr {type}, {slot}, i32 0, i32 {index}")
    return body.emit(type, f"load {type}, {slot}, align 1")


def bulk(body):
    target, source = _pointer(body, True), _pointer(body)
    room = min(target.ahead, source.ahead, 48)
    length = body.below(body.rng.choice([I32, I64]), room + 1)
    apart = target.object and source.object and target.object != source.object
    op = body.rng.choice(["memset", "memmove", "memcpy" if apart else "memmove"])
    first, second = (f"{pointer.type} align {pointer.alignment} {pointer.name}" for pointer in (target, source))
    body.line(f"call void @llvm.{op}({first}, {body.value(I8) if op == 'memset' else second}, {length}, i1 false)")


def atomic(body):
    shared = [pointer for pointer in body.pointers if pointer.space in (GLOBAL, LOCAL) and pointer.writable]
    aligned = [pointer for pointer in shared if pointer.alignment >= 4]
    if not aligned:
        return load(body)
    pointer = body.rng.choice(aligned)
    op = body.rng.choice(["add", "sub", "and", "or", "xor", "nand", "xchg", "min", "max", "umin", "umax", "cmpxchg"])
    if op != "cmpxchg":
        return body.emit(I32, f"atomicrmw {op} {pointer}, {body.value(I32)} monotonic, align 4")
    expected = body.select(condition(body), body.emit(I32, f"load i32, {pointer}, align 4"), body.value(I32))
    pair = Type(members=(I32, I1), brackets="{}")
    return body.emit(pair, f"cmpxchg {pointer}, {expected}, {body.value(I32)} monotonic monotonic, align 4")


STATEMENTS = [
    step, step, step, field, either, generic, through_integer, through_memory, through_vector, distance,
    load, load, load, load, store, store, store, store, round_trip, bulk, atomic,
]  # fmt: skip
