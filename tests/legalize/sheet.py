"""Many small computations in one kernel, each checked against Python on many inputs.

In Python an integer is its unsigned bits, a float a numpy scalar, and a vector a list.
"""

import random
import re

import numpy as np

ITEMS = 64
CHECKS_PER_KERNEL = 24
FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}
HEADER = 'target triple = "spir64"\ndeclare spir_func i64 @_Z13get_global_idj(i32)\n'


def signed(value, width):
    return value - (1 << width) if value >> (width - 1) else value


def shape(type):
    """The lane type, its width, and the number of lanes (0 for a scalar)."""
    count, lane = re.fullmatch(r"(?:<(\d+) x )?(\w+)>?", type).groups()
    return lane, 8 * FLOATS[lane]().itemsize if lane in FLOATS else int(lane[1:]), int(count or 0)


def like(type, lane):
    count = shape(type)[2]
    return f"<{count} x {lane}>" if count else lane


def size(type):
    _, width, count = shape(type)
    return (width * max(count, 1) + 7) // 8


def to_bits(type, value):
    lane, width, count = shape(type)
    if count:
        return sum(to_bits(lane, each) << (index * width) for index, each in enumerate(value))
    return int.from_bytes(FLOATS[lane](value).tobytes(), "little") if lane in FLOATS else int(value) % (1 << width)


def from_bits(type, bits):
    lane, width, count = shape(type)
    if count:
        return [from_bits(lane, bits >> (index * width)) for index in range(count)]
    bits %= 1 << width
    return np.frombuffer(bits.to_bytes(width // 8, "little"), FLOATS[lane])[0] if lane in FLOATS else bits


def sample(rng, type):
    """Edge values half of the time; no subnormals, which a device may flush."""
    lane, width, count = shape(type)
    if count:
        return [sample(rng, lane) for _ in range(count)]
    if lane in FLOATS:
        edge = rng.choice(
            [0.0, 0.5, 1.0, 1.5, 2.5, 127.0, 128.0, 255.5, 256.0, 2.0**31, 2.0**63, 2.0**64, np.inf, np.nan]
        )
        spread = (1 + rng.random()) * 2.0 ** rng.randint(-3, rng.choice([8, 40, 130]))
        return FLOATS[lane](rng.choice([1, -1]) * rng.choice([edge, spread]))
    top, bit = 1 << (width - 1), 1 << rng.randrange(width)
    edge = rng.choice([0, 0, 1, 2, -1, -1, top, top - 1, top + 1, bit, bit - 1, -bit])
    return rng.choice([edge, edge, rng.getrandbits(width), rng.getrandbits(rng.randint(1, width))]) % (1 << width)


def lanewise(function):
    return lambda *values: list(map(function, *values)) if isinstance(values[0], list) else function(*values)


def _agrees(type, got, expected):
    """None stands for poison, and any NaN for any other."""
    lane, _, count = shape(type)
    if expected is None:
        return True
    if count:
        return all(_agrees(lane, *pair) for pair in zip(got, expected, strict=True))
    return (lane in FLOATS and np.isnan(got) and np.isnan(expected)) or to_bits(type, got) == to_bits(type, expected)


class Sheet:
    def __init__(self, preamble=""):
        self.preamble, self.checks = preamble, []

    def add(self, result, arguments, body, reference, prepare=None):
        """`body` reads %a, %b... and defines %r. `prepare` keeps random inputs clear of undefined behaviour."""
        self.checks.append((result, arguments, body, reference, prepare or (lambda *values: values)))

    def call(self, result, name, arguments, reference, extra="", prepare=None):
        """LLVM's parser declares the intrinsic and adds its type suffixes."""
        passed = ", ".join(f"{type} %{letter}" for type, letter in zip(arguments, "abcd", strict=False))
        self.add(result, arguments, f"%r = call {result} @llvm.{name}({passed}{extra})", reference, prepare)

    def _layout(self):
        offsets, end = [], 0
        for result, arguments, *_ in self.checks:
            offsets.append([])
            for type in (*arguments, result):
                offsets[-1].append(end)
                end += (size(type) // 8 + 1) * 8
        return offsets, end

    def ir(self):
        offsets, stride = self._layout()
        lines = [
            f"{HEADER}{self.preamble}",
            "define spir_kernel void @test(ptr addrspace(1) %buffer) {",
            "%id = call spir_func i64 @_Z13get_global_idj(i32 0)",
            f"%row = getelementptr [{stride} x i8], ptr addrspace(1) %buffer, i64 %id",
        ]
        for number, ((result, arguments, body, *_), places) in enumerate(zip(self.checks, offsets, strict=True)):
            text = ["br label %entry", "entry:"]
            text += [
                f"%at{at} = getelementptr i8, ptr addrspace(1) ROW, i64 {place}" for at, place in enumerate(places)
            ]
            text += [
                f"%{'abcd'[at]} = load {type}, ptr addrspace(1) %at{at}, align 8" for at, type in enumerate(arguments)
            ]
            text += [body, f"store {result} %r, ptr addrspace(1) %at{len(arguments)}, align 8"]
            renamed = re.sub(r"(%\w+|^ *\w+(?=:))", rf"\1.{number}", "\n".join(text), flags=re.MULTILINE)
            lines.append(renamed.replace("ROW", "%row"))
        return "\n".join([*lines, "ret void", "}"])

    def verify(self, device, **options):
        """A few checks a kernel: the time that drivers take to compile one grows faster than its size."""
        failures = {}
        for start in range(0, len(self.checks), CHECKS_PER_KERNEL):
            page = Sheet(self.preamble)
            page.checks = self.checks[start : start + CHECKS_PER_KERNEL]
            with np.errstate(all="ignore"):
                failures |= page._failures(device, options)
        assert not failures, "\n".join(failures.values())

    def _failures(self, device, options):
        offsets, stride = self._layout()
        rng = random.Random(1)
        memory = bytearray(b"\xa5" * (ITEMS * stride))
        cases = []
        for row in range(0, ITEMS * stride, stride):
            for (result, arguments, body, reference, prepare), places in zip(self.checks, offsets, strict=True):
                values = prepare(*[sample(rng, type) for type in arguments])
                for type, value, place in zip(arguments, values, places, strict=False):
                    memory[row + place : row + place + size(type)] = to_bits(type, value).to_bytes(size(type), "little")
                cases.append((result, body, values, reference(*values), row + places[-1]))
        after = device.run(self.ir(), "test", [np.frombuffer(memory, np.uint8)], ITEMS, 8, **options)[0].tobytes()
        failures = {}
        for result, body, values, expected, place in cases:
            end = place + size(result)
            got = from_bits(result, int.from_bytes(after[place:end], "little"))
            if not _agrees(result, got, expected):
                failures.setdefault(body, f"{body} on {values}: {got}, not {expected}")
            elif after[end] != 0xA5 and shape(result)[2] != 3:
                failures.setdefault(body, f"the store of {result} wrote past its end")
        return failures
