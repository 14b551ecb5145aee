"""Whole programs in OpenCL C. Arithmetic is unsigned, indices are masked, and barriers part writers from readers."""

import itertools
import random

from support import CLANGS

from .program import DATA_BYTES, GROUP, OUT_BYTES, Program, Removable

# Consecutive seeds share a compiler, so that they can share a module.
PROGRAMS_PER_MODULE = 8
COMPILERS = [(clang, level) for level in ("O2", "O0", "O3", "O1", "Os") for clang in CLANGS]

BITS = {"uchar": 8, "ushort": 16, "uint": 32, "ulong": 64}
WORDS = DATA_BYTES // 4
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"


class Function:
    """Statements on the scalars a to d, the vector v, the array t, the struct s, and `p`, which points into `mine`."""

    def __init__(self, rng, seed, helpers):
        self.rng, self.seed, self.helpers = rng, seed, helpers
        self.scalars = {name: rng.choice(["uint", *BITS]) for name in "abcd"}
        self.lane, self.lanes = rng.choice(list(BITS)), rng.choice([2, 3, 4, 4, 8, 16])
        self.lanes = min(self.lanes, 256 // BITS[self.lane])
        self.vector = f"{self.lane}{self.lanes}"
        self.element, self.cursor, self.shared = (rng.choice(list(BITS)) for _ in range(3))
        self.counters = []
        self.names = itertools.count()
        # A goto may enter any block, so none declares a variable; `fuel` bounds those that go backward.
        self.labels, self.gotos = [], []

    # Expressions

    def index(self, count):
        return f"{self.expression(1, 'uint')} % {count}u"

    def place(self):
        rng = self.rng
        pun = rng.choice(list(BITS))
        return rng.choice([
            *[lambda: rng.choice("abcd")] * 5,
            lambda: f"v.s{rng.randrange(self.lanes):x}",
            lambda: f"t[{self.index(4)}]",
            lambda: rng.choice(["s.tag", "s.wide", f"s.pair[{self.index(2)}]"]),
            lambda: f"u.{pun}s[{self.index(64 // BITS[pun])}]",
            lambda: f"p[{self.index(2)}]",
        ])()  # fmt: skip

    def expression(self, depth, type=None):
        rng = self.rng
        type = type or rng.choice(["uint", "uint", "uint", "ulong"])
        if depth <= 1:
            leaves = [*"abcd", "id", f"in[{rng.randrange(WORDS)}]", *self.counters[-2:]]
            return (
                f"({type}){rng.choice(leaves)}"
                if rng.random() < 0.85
                else f"({type}){rng.getrandbits(rng.choice([2, 8, 32]))}u"
            )
        wide = type if BITS[type] >= 32 else "uint"
        small = rng.choice(list(BITS))
        sign = rng.choice([small, small[1:]])

        def operand(as_type=wide):
            return self.expression(rng.randint(1, depth - 1), as_type)

        def typed():
            return f"({sign}){operand()}"

        text = rng.choice([
            *[lambda: f"{operand()} {rng.choice('+-*&|^')} {operand()}"] * 5,
            *[self.place] * 3,
            lambda: f"{operand()} {rng.choice(['<<', '>>'])} {operand()}",
            lambda: f"{typed()} >> {operand()}",
            lambda: f"{operand()} {rng.choice('/%')} ({operand()} | 1)",
            lambda: f"{typed()} {rng.choice('/%')} (({sign})({operand()} & 63) {rng.choice(['+ 1', '- 65'])})",
            lambda: f"{self.condition(depth - 1)} ? {operand()} : {operand()}",
            lambda: f"{rng.choice(['clz', 'popcount', 'abs'])}(({sign})({operand()} | 1))",
            lambda: f"{rng.choice(BINARY_BUILTINS)}({typed()}, {typed()})",
            lambda: f"convert_{rng.choice([*BITS, 'char', 'int'])}_sat({typed()})",
        ])()  # fmt: skip
        return f"({type})({text})"

    def condition(self, depth=2):
        rng = self.rng
        if depth > 1 and rng.random() < 0.3:
            return f"({self.condition(depth - 1)} {rng.choice(['&&', '||'])} {self.condition(depth - 1)})"
        if rng.random() < 0.5:
            return f"({self.expression(depth)} & {1 << rng.randrange(6)})"
        cast = rng.choice(["uchar", "char", "short", "uint", "int"])
        return f"(({cast}){self.expression(depth)} {rng.choice(['<', '<=', '>', '>='])} ({cast}){self.expression(1)})"

    def vector_expression(self):
        rng, vector = self.rng, self.vector
        swizzle = "v.s" + "".join(f"{rng.randrange(self.lanes):x}" for _ in range(self.lanes))
        other = f"({vector})(({self.lane}){self.expression(2)})"
        loaded = f"convert_{vector}(vload{self.lanes}(0, (global const uchar *)in + {self.index(16)}))"
        left, right = rng.sample(["v", swizzle, other, loaded], 2)
        return rng.choice([
            f"{left} {rng.choice(['+', '-', '*', '^', '>>', '<<'])} {right}",
            f"{rng.choice(BINARY_BUILTINS)}({left}, {right})",
            f"{left} < {right} ? {swizzle} : {other}",
        ])  # fmt: skip

    # Statements

    def block(self, depth, jumps=(), count=None):
        return [Removable(self.statement(depth, jumps)) for _ in range(count or self.rng.randint(1, 2))]

    def statement(self, depth, jumps):
        rng = self.rng
        kinds = [self.assignment] * 5 + [self.memory, self.memory, self.jump, self.label]
        return rng.choice(kinds + [self.if_, self.if_, self.loop, self.loop, self.switch] * depth)(depth - 1, jumps)

    def assignment(self, depth, jumps):
        if self.rng.random() < 0.2:
            return [f"v = {self.vector_expression()};"]
        return [f"{self.place()} {self.rng.choice(['=', '^=', '|=', '='])} {self.expression(3)};"]

    def memory(self, depth, jumps):
        rng = self.rng
        elements = DATA_BYTES * 8 // BITS[self.cursor]
        # Only through char may the same bytes be reached as another type.
        choices = [
            f"p = mine + {self.index(elements - 1)};",
            f"if (p < mine + {elements - 3}) p += {rng.randint(1, 2)};",
            f"((global uchar *)mine)[{self.index(DATA_BYTES)}] = {self.expression(2)};",
            f"vstore{self.lanes}(convert_uchar{self.lanes}(v), 0, (global uchar *)mine + {self.index(64)});",
            f"{{ Record{self.seed} copy = s; copy.tag ^= {self.expression(2)}; s = {self.condition(1)} ? copy : s; }}",
            f"*({self.condition(1)} ? &t[{self.index(4)}] : &e) ^= {self.expression(2)};",
            *[f"a ^= {name}(in, (global uchar *)mine, &s, id, {self.expression(2)});" for name in self.helpers] * 3,
        ]
        return [rng.choice(choices)]

    def jump(self, depth, jumps):
        if jumps and self.rng.random() < 0.7:
            return [f"if {self.condition()} {self.rng.choice(jumps)};"]
        self.gotos.append(f"l{next(self.names)}")
        return [f"if ({self.condition()} && fuel-- > 0) goto {self.gotos[-1]};"]

    def label(self, depth, jumps):
        self.labels.append([])
        return [Removable(self.labels[-1])]

    def if_(self, depth, jumps):
        otherwise = ["} else {", *self.block(depth, jumps)] if self.rng.random() < 0.5 else []
        return [f"if {self.condition()} {{", *self.block(depth, jumps), *otherwise, "}"]

    def loop(self, depth, jumps):
        counter = f"i{len(self.counters)}"
        self.counters.append(counter)
        body = self.block(depth, ("break", "continue", "goto end"))
        limit = self.rng.choice(["3", "(id & 3)", f"(in[{self.rng.randrange(WORDS)}] & 7)"])
        return self.rng.choice([
            [f"for ({counter} = 0; {counter} < {limit}; {counter}++) {{", *body, "}"],
            [f"{counter} = 0;", f"while ({counter}++ < {limit} && {self.condition()}) {{", *body, "}"],
            [f"{counter} = 0;", "do {", *body, f"}} while (++{counter} < {limit});"],
        ])  # fmt: skip

    def switch(self, depth, jumps):
        parts = [f"switch ({self.expression(2)} & {self.rng.choice([3, 7])}) {{"]
        for label in self.rng.sample(["default", *[f"case {value}" for value in range(5)]], self.rng.randint(2, 5)):
            parts += [
                f"{label}:;",
                *self.block(min(depth, 1), (*jumps, "break"), 1),
                *["break;"][: self.rng.randint(0, 1)],
            ]
        return [*parts, "}"]

    def region(self, depth, count):
        """Statements that all work-items start and finish together: their gotos stay among them."""
        self.labels, self.gotos, end = [[]], [], f"end{next(self.names)}"
        parts = [Removable(self.labels[0]), *self.block(depth, count=count), f"{end}:;"]
        for name in self.gotos:
            self.rng.choice(self.labels).append(f"{name}:;")
        return _rename(parts, "goto end;", f"goto {end};")

    def exchange(self):
        """Neighbours write adjacent elements, often of one word, and then read each other's."""
        rng = self.rng
        array, own = rng.choice([("shared", "lane"), ("shared", "lane"), ("across", "lane")])
        row = rng.randrange(2) * GROUP
        write = f"{array}[{row} + ({own} ^ {rng.randrange(GROUP)})] ^= {self.expression(3)};"
        if rng.random() < 0.4:
            write = f"if {self.condition()} {write}"
        if rng.random() < 0.3:
            write += f" atomic_{rng.choice(['add', 'xor', 'max', 'or'])}(&total, {self.expression(2, 'uint')});"
        return [write, BARRIER, f"{rng.choice('abcd')} ^= {array}[{self.index(2 * GROUP)}] ^ total;", BARRIER]

    def together(self, depth):
        """Statements with barriers, under conditions that are the same for the whole group."""
        rng = self.rng
        roll = rng.random()
        if depth == 0 or roll < 0.5:
            return [Removable(self.exchange() if roll < 0.25 or (depth == 0 and roll < 0.6) else self.region(2, 2))]
        inner = self.together(depth - 1) + self.together(depth - 1)
        uniform, counter = f"(ins[group * {WORDS} + {rng.randrange(WORDS)}] & 3)", f"round{depth}"
        leave = f"if ({counter} >= {uniform}) break;"
        return [Removable(rng.choice([
            [f"if {uniform} {{", *inner, "}"],
            [f"for (uint {counter} = 0; {counter} <= {uniform}; {counter}++) {{", *inner, "}"],
            [f"for (uint {counter} = 0;; {counter}++) {{", inner[0], leave, inner[1], "}"],
        ]))]  # fmt: skip

    def declarations(self):
        return [
            *[
                f"{type} {name} = in[{index}] * 0x100000001ul;"
                for index, (name, type) in enumerate(self.scalars.items())
            ],
            f"{self.vector} v = convert_{self.vector}(vload{self.lanes}(0, in));",
            f"{self.element} t[4] = {{in[4], in[5], 7, in[6]}}, e = 1;",
            "union { uchar uchars[8]; ushort ushorts[4]; uint uints[2]; ulong ulongs[1]; } u;",
            "u.ulongs[0] = upsample(in[7], in[8]);",
            f"int fuel = 4; uint unused{''.join(f', {counter} = 0' for counter in self.counters)};",
            f"global {self.cursor} *mine = (global {self.cursor} *)bytes, *p = mine + 1;",
        ]

    def results(self):
        lanes = [f"v.s{lane:x}" for lane in range(self.lanes)]
        return [
            *"abcde",
            *lanes,
            "t[0]",
            "t[1]",
            "t[2]",
            "t[3]",
            "u.ulongs[0]",
            "s.tag",
            "s.wide",
            "s.pair[0]",
            "s.pair[1]",
            "p - mine",
        ]


BINARY_BUILTINS = ["min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd", "rhadd"]


def _rename(parts, old, new):
    for index, part in enumerate(parts):
        if isinstance(part, str):
            parts[index] = part.replace(old, new)
        else:
            _rename(part.parts, old, new)
    return parts


def _helper(rng, seed, name):
    function = Function(rng, seed, [])
    # A helper reaches the kernel's memory only as bytes.
    function.cursor = "uchar"
    body = function.region(2, 2)
    attribute = rng.choice(["", "__attribute__((noinline)) "])
    return [
        f"{attribute}uint {name}(global const uint *in, global uchar *bytes, Record{seed} *record,",
        "uint id, ulong x) {",
        *function.declarations(), f"Record{seed} s = *record;", "a ^= x;", *body, "*record = s;",
        f"return {' ^ '.join(f'({result})' for result in rng.sample(function.results(), 5))};", "}",
    ]  # fmt: skip


def generate(seed):
    rng = random.Random(seed)
    helpers = [f"f{seed}"] if rng.random() < 0.3 else []
    packed = rng.choice(["", "", "__attribute__((packed)) "])
    parts = [f"typedef struct {packed}{{ uchar tag; ulong wide; ushort pair[2]; }} Record{seed};"]
    parts += [part for name in helpers for part in _helper(rng, seed, name)]
    function = Function(rng, seed, helpers)
    with_barriers = rng.random() < 0.5
    body = function.together(2) + function.together(1) if with_barriers else function.region(3, 3)
    sharing = [
        f"local {function.shared} shared[{2 * GROUP}];", "local uint total;",
        f"global {function.shared} *across = (global {function.shared} *)(more + group * {GROUP * WORDS});",
        f"shared[lane] = in[9]; shared[lane + {GROUP}] = in[10];", "if (lane == 0) total = 0;", BARRIER,
    ]  # fmt: skip
    parts += [
        f"kernel void k{seed}(global ulong *outs, global const uint *ins, global uint *data, global uint *more) {{",
        "uint id = get_global_id(0), lane = get_local_id(0), group = get_group_id(0);",
        f"global const uint *in = ins + id * {WORDS};",
        f"global uchar *bytes = (global uchar *)(data + id * {WORDS});",
        f"Record{seed} s = {{in[11], in[12], {{in[13], 3}}}};",
        *function.declarations(), *(sharing if with_barriers else []), *body,
        f"global ulong *out = outs + id * {OUT_BYTES // 8};",
        *[Removable([f"out[{index}] = {result};"]) for index, result in enumerate(function.results())],
        "}",
    ]  # fmt: skip
    return Program(seed, "c", parts, COMPILERS[seed // PROGRAMS_PER_MODULE % len(COMPILERS)])
