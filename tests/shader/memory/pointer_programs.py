"""Random kernels that move, choose, store and pun pointers, with their results from a model of bytes.

The model runs while the kernel is written, so every access is in bounds and as aligned as it says.
"""

import random
from typing import NamedTuple

import numpy as np

ITEMS = 4
SLICE = 128  # the bytes of each object that one work-item uses
RESULT_BYTES = 2048
SCALARS = {"i8": 1, "i16": 2, "half": 2, "i32": 4, "float": 4, "i64": 8, "double": 8}
# The size, and the alignment.
TYPES = {name: (size, size) for name, size in SCALARS.items()}
TYPES |= {
    f"<{lanes} x {name}>": (lanes * size, (lanes + (lanes == 3)) * size)
    for name, size in SCALARS.items()
    for lanes in (2, 3, 4)
}
TYPES |= {"{ i32, i16, i8, i8 }": (8, 4), "[3 x float]": (12, 4), "<{ i8, i32 }>": (5, 1)}
# The address space of each object, and whether it may be written.
OBJECTS = {
    "%out": (1, True), "%other": (1, True), "%in": (1, False), "%scratch": (3, True), "@shared": (3, True),
    "%stack": (0, True), "%heap": (0, True), "@own": (0, True), "@kept": (1, True), "@table": (2, False),
    "%value": (0, True),
}  # fmt: skip
PER_ITEM = ("%out", "%other", "%in", "%scratch", "@shared", "@kept")


class Pointer(NamedTuple):
    name: str
    space: int
    # For each work-item: the object, and the offset in the work-item's slice.
    places: tuple

    @property
    def typed(self):
        return f"ptr addrspace({self.space}) {self.name}"

    @property
    def room(self):
        return SLICE - max(offset for _, offset in self.places)

    @property
    def alignment(self):
        return min(offset & -offset or 32 for _, offset in (*self.places, (None, 32)))

    @property
    def writable(self):
        return all(OBJECTS[name][1] for name, _ in self.places)


def _text(data):
    return 'c"' + "".join(f"\\{byte:02X}" for byte in data) + '"'


class Program:
    def __init__(self, seed, pointer_bits=64, through_numbers=True, steps=40, through_calls=False):
        self.random = random.Random(seed)
        self.size_t = f"i{pointer_bits}"
        self.triple = "spir64" if pointer_bits == 64 else "spir"
        self.lines, self.block, self.count = [], "%entry", 0
        self.types = self.random.sample(list(TYPES), self.random.choice([1, 1, 2, 3, 8]))
        self.is_tidy = self.random.random() < 0.5
        self.initial = {name: self.random.randbytes(SLICE * (ITEMS if name in PER_ITEM else 1)) for name in OBJECTS}
        self.memory = [{name: self.slice_of(name, item) for name in OBJECTS} for item in range(ITEMS)]
        self.results = [bytearray() for _ in range(ITEMS)]
        self.numbers, self.functions = [], {}
        self.pointers = [self.root(name) for name in ["%out", *self.random.sample(list(OBJECTS)[1:], 4)]]
        roots = self.pointers.copy()
        actions = [self.step, self.step, self.choose, self.walk, self.compare, *[self.load, self.store] * 3]
        actions += [self.through_integer, self.through_memory] * through_numbers
        actions += [self.call] * 8 * through_calls
        actions += [self.transfer] * self.random.choice([0, 2])
        for _ in range(steps):
            self.random.choice(actions)(self.random.choice(self.pointers))
        for root in roots:
            self.load(root)

    def slice_of(self, name, item):
        start = item * SLICE if name in PER_ITEM else 0
        return bytearray(self.initial[name][start : start + SLICE])

    def emit(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def label(self):
        self.count += 1
        return f"%b{self.count}"

    def start(self, label):
        self.lines.append(f"{label[1:]}:")
        self.block = label

    def number(self, values):
        """An i32 that the kernel learns only at run time."""
        self.numbers.append(values)
        at = self.emit(
            f"getelementptr [{ITEMS} x i32], ptr addrspace(1) %numbers, i32 {len(self.numbers) - 1}, i32 %id"
        )
        return self.emit(f"load i32, ptr addrspace(1) {at}")

    def condition(self):
        truths = [self.random.randrange(2) for _ in range(ITEMS)]
        return self.emit(f"icmp ne i32 {self.number(truths)}, 0"), truths

    def root(self, name):
        space = OBJECTS[name][0]
        start = name
        if name in PER_ITEM:
            start = self.emit(f"getelementptr [{SLICE} x i8], ptr addrspace({space}) {name}, i32 %id")
        pointer = Pointer(start, space, ((name, 0),) * ITEMS)
        if name in ("%scratch", "@shared", "%stack", "%heap"):
            type = self.types[0] if TYPES[self.types[0]][0] in (1, 2, 4, 8, 16, 32) else "i32"
            self.fill(pointer, type)
        return pointer

    def fill(self, pointer, type):
        """Give undefined memory the bytes of the work-item's input."""
        before, loop, after = self.block, self.label(), self.label()
        self.lines.append(f"br label {loop}")
        self.start(loop)
        index = self.emit(f"phi i32 [ 0, {before} ], [ {loop}.next, {loop} ]")
        row = self.emit(f"getelementptr [{SLICE} x i8], ptr addrspace(1) %in, i32 %id")
        source = self.emit(f"getelementptr {type}, ptr addrspace(1) {row}, i32 {index}")
        value = self.emit(f"load {type}, ptr addrspace(1) {source}")
        target = self.emit(f"getelementptr {type}, {pointer.typed}, i32 {index}")
        self.lines += [
            f"store {type} {value}, ptr addrspace({pointer.space}) {target}",
            f"{loop}.next = add i32 {index}, 1",
        ]
        self.lines.append(
            f"br i1 {self.emit(f'icmp ult i32 {loop}.next, {SLICE // TYPES[type][0]}')}, label {loop}, label {after}"
        )
        self.start(after)
        for memory in self.memory:
            memory[pointer.places[0][0]][:] = memory["%in"]

    def moved(self, pointer, name, distances):
        places = tuple((each, offset + far) for (each, offset), far in zip(pointer.places, distances, strict=True))
        self.pointers.append(Pointer(name, pointer.space, places))

    def stride(self):
        return TYPES[self.random.choice(self.types)][1] if self.is_tidy else self.random.choice([1, 1, 2, 4, 12, 16])

    def step(self, pointer):
        stride = self.stride()
        bounds = [(-(offset // stride), (SLICE - 33 - offset) // stride) for _, offset in pointer.places]
        least, most = max(low for low, _ in bounds), min(high for _, high in bounds)
        if self.random.random() < 0.4 and least <= most:
            steps = [self.random.randint(least, most)] * ITEMS
            index, element = f"i32 {steps[0]}", stride
        else:
            steps = [self.random.randint(low, max(low, high)) for low, high in bounds]
            index, element = self.index(self.number(steps), stride)
        flag = self.random.choice(["", "inbounds"])
        name = self.emit(f"getelementptr {flag} [{element} x i8], {pointer.typed}, {index}")
        self.moved(pointer, name, [stride * each for each in steps])

    def index(self, steps, stride):
        """One of the ways in which LLVM spells a scaled index, and the element size to use with it."""
        form = self.random.randrange(5)
        if form == 0:
            flag = self.random.choice(["", "nsw"])
            return "i32 " + self.emit(f"mul {flag} i32 {steps}, {stride}"), 1
        if form == 1 or self.size_t == "i32":
            return f"i32 {steps}", stride
        wide = self.emit(f"{'zext' if form == 2 else 'sext'} i32 {steps} to i64")
        if form == 2:
            shift = (stride & -stride).bit_length() - 1
            high = self.emit(f"shl i64 {wide}, 32")
            return "i64 " + self.emit(f"ashr i64 {high}, {32 - shift}"), stride >> shift
        return (f"i64 {wide}", stride) if form == 3 else (f"i64 {self.emit(f'mul i64 {wide}, {stride}')}", 1)

    def alike(self, pointer):
        """`pointer` and another, in one address space."""
        other = self.random.choice([each for each in self.pointers if (each.space == 2) == (pointer.space == 2)])
        if other.space == pointer.space:
            return pointer, other
        return [
            each
            if each.space == 4
            else Pointer(self.emit(f"addrspacecast {each.typed} to ptr addrspace(4)"), 4, each.places)
            for each in (pointer, other)
        ]

    def choose(self, pointer):
        (first, second), (condition, truths) = self.alike(pointer), self.condition()
        if self.random.random() < 0.5:
            name = self.emit(f"select i1 {condition}, {first.typed}, {second.typed}")
        else:
            before, arm, after = self.block, self.label(), self.label()
            self.lines += [f"br i1 {condition}, label {arm}, label {after}", f"{arm[1:]}:", f"br label {after}"]
            self.start(after)
            name = self.emit(f"phi ptr addrspace({first.space}) [ {first.name}, {arm} ], [ {second.name}, {before} ]")
        places = tuple((first if truth else second).places[item] for item, truth in enumerate(truths))
        self.pointers.append(Pointer(name, first.space, places))

    def walk(self, pointer):
        """A loop that steps a pointer up to another."""
        stride, type = self.stride(), f"ptr addrspace({pointer.space})"
        if pointer.room < 33 + stride:
            return
        counts = [self.random.randint(1, (pointer.room - 33) // stride) for _ in range(ITEMS)]
        end = self.emit(f"getelementptr [{stride} x i8], {pointer.typed}, i32 {self.number(counts)}")
        before, loop, after = self.block, self.label(), self.label()
        self.lines.append(f"br label {loop}")
        self.start(loop)
        at = self.emit(f"phi {type} [ {pointer.name}, {before} ], [ {loop}.next, {loop} ]")
        self.lines.append(f"{loop}.next = getelementptr i8, {type} {at}, i32 {stride}")
        more = self.emit(f"icmp {self.random.choice(['ne', 'ult'])} {type} {loop}.next, {end}")
        self.lines.append(f"br i1 {more}, label {loop}, label {after}")
        self.start(after)
        self.moved(pointer, f"{loop}.next", [stride * count for count in counts])

    def through_integer(self, pointer):
        distance = self.stride() * self.random.choice([-1, 1])
        if pointer.room - distance < 33 or min(offset for _, offset in pointer.places) + distance < 0:
            distance = 0
        before = self.emit(f"getelementptr i8, {pointer.typed}, i32 -256")
        number = self.emit(f"ptrtoint ptr addrspace({pointer.space}) {before} to {self.size_t}")
        total = self.emit(f"add {self.size_t} {number}, {256 + distance}")
        name = self.emit(f"inttoptr {self.size_t} {total} to ptr addrspace({pointer.space})")
        self.moved(pointer, name, [distance] * ITEMS)

    def through_memory(self, pointer):
        type = f"ptr addrspace({pointer.space})"
        pair = f"{{ i32, {type} }}"
        slots = self.emit(f"alloca [2 x {pair}]")
        which = self.number([self.random.randrange(2) for _ in range(ITEMS)])
        slot = self.emit(f"getelementptr {pair}, ptr {slots}, i32 {which}")
        self.lines.append(
            f"store {pair} {self.emit(f'insertvalue {pair} zeroinitializer, {pointer.typed}, 1')}, ptr {slot}"
        )
        if self.random.random() < 0.5:
            name = self.emit(f"extractvalue {pair} {self.emit(f'load {pair}, ptr {slot}')}, 1")
        else:
            name = self.emit(f"load {type}, ptr {self.emit(f'getelementptr {pair}, ptr {slot}, i32 0, i32 1')}")
        self.moved(pointer, name, [0] * ITEMS)

    def compare(self, pointer):
        first, second = self.alike(pointer)
        pairs = list(zip(first.places, second.places, strict=True))
        if all(x[0] == y[0] for x, y in pairs):
            predicate, truths = "ule", [x[1] <= y[1] for x, y in pairs]
        else:
            predicate, truths = "eq", [x == y for x, y in pairs]
        truth = self.emit(f"icmp {predicate} {first.typed}, {second.name}")
        self.record("i32", self.emit(f"zext i1 {truth} to i32"), [each.to_bytes(4, "little") for each in truths])

    def record(self, type, value, expected):
        start = -(-len(self.results[0]) // 32) * 32
        if start + 32 <= RESULT_BYTES:
            at = self.emit(f"getelementptr [{RESULT_BYTES} x i8], ptr addrspace(1) %results, i32 %id, i32 {start}")
            self.lines.append(f"store {type} {value}, ptr addrspace(1) {at}")
            for result, data in zip(self.results, expected, strict=True):
                result += bytes(start - len(result)) + data

    def stated(self, pointer, natural):
        alignment = min(pointer.alignment, natural)
        return alignment if self.is_tidy else self.random.choice([alignment, alignment, 1])

    def read(self, pointer, sizes):
        places = zip(self.memory, pointer.places, sizes, strict=True)
        return [bytes(memory[name][offset : offset + size]) for memory, (name, offset), size in places]

    def write(self, pointer, values):
        for memory, (name, offset), data in zip(self.memory, pointer.places, values, strict=True):
            memory[name][offset : offset + len(data)] = data

    def fetch(self, pointer):
        type = self.random.choice(self.types)
        value = self.emit(f"load {type}, {pointer.typed}, align {self.stated(pointer, TYPES[type][1])}")
        return type, value, self.read(pointer, [TYPES[type][0]] * ITEMS)

    def load(self, pointer):
        self.record(*self.fetch(pointer))

    def store(self, pointer):
        if pointer.writable:
            type, value, data = self.fetch(self.random.choice(self.pointers))
            self.lines.append(f"store {type} {value}, {pointer.typed}, align {self.stated(pointer, TYPES[type][1])}")
            self.write(pointer, data)

    def function(self, result, name, parameters, lines):
        """Long enough to be shared."""
        padding = [f"%pad{number} = add i32 0, 0" for number in range(40)]
        self.functions[name] = "\n".join([f"define internal {result} {name}({parameters}) {{", *padding, *lines, "}"])
        return f"call {result} {name}"

    def call(self, pointer):
        """Copy a value in a function that has another read it, from a step further on."""
        source, type = self.random.choice(self.pointers), self.types[0]
        if not pointer.writable or not {pointer.space, source.space} <= {1, 2, 3}:
            return
        to, start = (f"ptr addrspace({each.space})" for each in (pointer, source))
        step = self.random.choice([0, 32]) if source.room > 64 else 0
        stored, loaded = (self.stated(each, TYPES[type][1]) for each in (pointer, source))
        read = self.function(type, f"@read.{source.space}.{loaded}", f"{start} %p", [
            f"%v = load {type}, {start} %p, align {loaded}", f"ret {type} %v",
        ])  # fmt: skip
        name = f"@copy.{pointer.space}.{stored}.{source.space}.{loaded}"
        copy = self.function(type, name, f"{to} %to, i32 %step, {start} %from", [
            f"%p = getelementptr [32 x i8], {start} %from, i32 %step", f"%v = {read}({start} %p)",
            f"store {type} %v, {to} %to, align {stored}", f"ret {type} %v",
        ])  # fmt: skip
        further = Pointer("", source.space, tuple((each, offset + step) for each, offset in source.places))
        for _ in range(self.random.choice([1, 2])):
            data = self.read(further, [TYPES[type][0]] * ITEMS)
            self.record(type, self.emit(f"{copy}({pointer.typed}, i32 {step // 32}, {source.typed})"), data)
            self.write(pointer, data)

    def transfer(self, pointer):
        if not pointer.writable:
            return
        source = self.random.choice(self.pointers)
        granule, room = self.stride(), min(pointer.room, source.room)
        sizes = [granule * self.random.randint(0, room // granule) for _ in range(ITEMS)]
        if self.random.random() < 0.5:
            sizes, length = [sizes[0]] * ITEMS, sizes[0]
        else:
            length = self.emit(f"mul i32 {self.number([size // granule for size in sizes])}, {granule}")
        to = f"ptr addrspace({pointer.space}) align {self.stated(pointer, 32)} {pointer.name}"
        if self.random.random() < 0.4:
            byte = self.random.choice([0, 0, 0x5A, None])
            values = [self.random.randrange(128) if byte is None else byte for _ in range(ITEMS)]
            fill = self.emit(f"trunc i32 {self.number(values)} to i8") if byte is None else byte
            self.lines.append(f"call void @llvm.memset.p{pointer.space}.i32({to}, i8 {fill}, i32 {length}, i1 false)")
            self.write(pointer, [bytes([value]) * size for value, size in zip(values, sizes, strict=True)])
            return
        overlaps = any(x[0] == y[0] for x, y in zip(pointer.places, source.places, strict=True))
        name = f"llvm.{'memmove' if overlaps else 'memcpy'}.p{pointer.space}.p{source.space}.i32"
        start = f"ptr addrspace({source.space}) align {self.stated(source, 32)} {source.name}"
        self.lines.append(f"call void @{name}({to}, {start}, i32 {length}, i1 false)")
        self.write(pointer, self.read(source, sizes))

    @property
    def ir(self):
        whole, one = f"[{ITEMS * SLICE} x i8]", f"[{SLICE} x i8]"
        buffers = ", ".join(
            f"ptr addrspace(1) noalias {name}" for name in ("%results", "%out", "%other", "%in", "%numbers")
        )
        body, functions = "\n".join(self.lines), "\n".join(self.functions.values())
        return f"""
target triple = "{self.triple}-unknown-unknown"
@shared = internal addrspace(3) global {whole} undef, align 32
@own = internal global {one} {_text(self.initial["@own"])}, align 32
@kept = internal addrspace(1) global {whole} {_text(self.initial["@kept"])}, align 32
@table = internal addrspace(2) constant {one} {_text(self.initial["@table"])}, align 32
declare {self.size_t} @_Z13get_global_idj(i32)
{functions}
define spir_kernel void @test({buffers}, ptr addrspace(3) %scratch, ptr byval({one}) align 32 %value) {{
entry:
%stack = alloca {one}, align 32
%heap = alloca {one}, align 32
%wide = call {self.size_t} @_Z13get_global_idj(i32 0)
%id = {"trunc i64 %wide to" if self.size_t == "i64" else "bitcast i32 %wide to"} i32
{body}
ret void
}}
"""

    def arguments(self, local):
        buffers = [np.frombuffer(self.initial[name], np.uint8).copy() for name in ("%out", "%other", "%in")]
        numbers = np.array([*self.numbers, [0] * ITEMS], np.int32)
        return [
            np.zeros(ITEMS * RESULT_BYTES, np.uint8),
            *buffers,
            numbers,
            local(ITEMS * SLICE),
            self.initial["%value"],
        ]

    def expected(self):
        """The first three buffers afterwards."""
        buffers = [b"".join(memory[name] for memory in self.memory) for name in ("%out", "%other")]
        return [b"".join(result.ljust(RESULT_BYTES, b"\0") for result in self.results), *buffers]
