"""Runs many OpenCL C expressions over the same operands, in one kernel."""

import numpy as np
from support import compile_cl

INTEGERS = {
    "char": np.int8, "uchar": np.uint8, "short": np.int16, "ushort": np.uint16,
    "int": np.int32, "uint": np.uint32, "long": np.int64, "ulong": np.uint64,
}  # fmt: skip
FLOATS = {"half": np.float16, "float": np.float32, "double": np.float64}
DTYPES = INTEGERS | FLOATS
NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
ENABLE_HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"


def run_expressions(device, operands, expressions, lanes=1, prologue="", options=None, **compiler):
    """`operands` maps names to arrays, and `expressions` each one to its scalar type. Gives each one's array.

    Vectors are read from, and written to, `lanes` consecutive elements.
    """
    count = len(next(iter(operands.values())))
    assert count % lanes == 0
    suffix = "" if lanes == 1 else lanes
    results = list(dict.fromkeys(expressions.values()))
    parameters = [f"global {type} *out_{type}" for type in results]
    lines = ["int i = get_global_id(0), n = get_global_size(0);"]
    for name, column in operands.items():
        parameters.append(f"global {NAMES[column.dtype]} *in_{name}")
        load = f"in_{name}[i]" if lanes == 1 else f"vload{lanes}(i, in_{name})"
        lines.append(f"{NAMES[column.dtype]}{suffix} {name} = {load};")
    lines.append(prologue)
    rows = {type: [text for text, its_type in expressions.items() if its_type == type] for type in results}
    for type, texts in rows.items():
        for row, text in enumerate(texts):
            at = f"{row} * n + i"
            lines.append(f"out_{type}[{at}] = {text};" if lanes == 1 else f"vstore{lanes}({text}, {at}, out_{type});")
    source = f"{ENABLE_HALF}kernel void test({', '.join(parameters)}) {{\n" + "\n".join(lines) + "\n}"
    outputs = [np.zeros((len(rows[type]), count), DTYPES[type]) for type in results]
    program = device.build(compile_cl(source, **compiler), **options or {})
    run = program.run("test", [*outputs, *operands.values()], count // lanes)
    return {
        text: run[ordinal].reshape(-1, count)[row]
        for ordinal, type in enumerate(results)
        for row, text in enumerate(rows[type])
    }


def assert_same(got, want, label, operands=()):
    """Bit for bit, but one NaN is as good as another."""
    want = np.asarray(want).astype(got.dtype)
    differs = got.view(f"u{got.itemsize}") != want.view(f"u{got.itemsize}")
    if got.dtype.kind == "f":
        differs &= ~(np.isnan(got) & np.isnan(want))
    at = int(np.argmax(differs))
    assert not differs.any(), f"{label} of {[column[at] for column in operands]}: {got[at]!r}, not {want[at]!r}"


def wrapped(numbers, dtype):
    """Python integers of any size, cut to `dtype`."""
    return np.array([number % 2**64 for number in numbers], np.uint64).astype(dtype)


def sample_integers(dtype, count, seed=0):
    """The extremes and the neighbours of powers of two, then numbers of every length."""
    random, bits = np.random.default_rng(seed), np.iinfo(dtype).bits
    edges = [sign * (2**place + step) for place in (0, bits // 2, bits - 1) for step in (-1, 0) for sign in (1, -1)]
    drawn = [int(random.integers(-(2**63), 2**63)) >> int(random.integers(64 - bits, 64)) for _ in range(count)]
    return wrapped([*edges, *drawn][:count], dtype)
