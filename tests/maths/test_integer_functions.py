"""OpenCL's integer functions and SPIR-V's bit instructions on Vulkan, against Python's integers."""

import numpy as np
import pytest
from columns import INTEGERS, NAMES, assert_same, run_expressions, sample_integers, wrapped

EDGES = 12


def operands_for(dtype):
    """Every pair of the extreme values, then random ones."""
    x, y, z = (sample_integers(dtype, 480, seed) for seed in range(3))
    x[: EDGES**2], y[: EDGES**2] = np.repeat(x[:EDGES], EDGES), np.tile(y[:EDGES], EDGES)
    return {"x": x, "y": y, "z": z}


def references(info):
    bits, mask = info.bits, 2**info.bits - 1

    def saturate(number):
        return min(max(number, info.min), info.max)

    return {
        "abs(x)": lambda x, y, z: abs(x),
        "abs_diff(x, y)": lambda x, y, z: abs(x - y),
        "add_sat(x, y)": lambda x, y, z: saturate(x + y),
        "sub_sat(x, y)": lambda x, y, z: saturate(x - y),
        "hadd(x, y)": lambda x, y, z: (x + y) >> 1,
        "rhadd(x, y)": lambda x, y, z: (x + y + 1) >> 1,
        "clamp(x, min(y, z), max(y, z))": lambda x, y, z: sorted((x, y, z))[1],
        "clz(x)": lambda x, y, z: bits - (x & mask).bit_length(),
        "ctz(x)": lambda x, y, z: (x & -x).bit_length() - 1 if x else bits,
        "popcount(x)": lambda x, y, z: (x & mask).bit_count(),
        "mul_hi(x, y)": lambda x, y, z: x * y >> bits,
        "mad_hi(x, y, z)": lambda x, y, z: (x * y >> bits) + z,
        "mad_sat(x, y, z)": lambda x, y, z: saturate(x * y + z),
        "rotate(x, y)": lambda x, y, z: (x & mask) << y % bits | (x & mask) >> bits - y % bits,
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
    }


@pytest.mark.parametrize(
    ("type", "lanes"), [*((type, 1) for type in INTEGERS), ("char", 4), ("ushort", 2), ("int", 8), ("ulong", 3)]
)
def test_integer_functions(lavapipe, type, lanes):
    dtype = INTEGERS[type]
    operands, info = operands_for(dtype), np.iinfo(dtype)
    cases, suffix = references(info), "" if lanes == 1 else lanes
    unsigned = NAMES[np.dtype(f"u{info.bits // 8}")]
    cases["select(x, y, z)"] = lambda x, y, z: y if (z if lanes == 1 else z >> info.bits - 1) else x
    types = {text: unsigned if text.startswith("abs") else type for text in cases}
    if info.bits == 32:
        cases["mad24(x >> 8, y >> 8, z)"] = lambda x, y, z: (x >> 8) * (y >> 8) + z
        cases["mul24(x >> 8, y >> 8)"] = lambda x, y, z: (x >> 8) * (y >> 8)
        types = dict.fromkeys(cases, type) | types
    if info.bits < 64:
        text = f"upsample(x, as_{unsigned}{suffix}(y))"
        cases[text] = lambda x, y, z: x << info.bits | y % 2**info.bits
        types[text] = NAMES[np.dtype(f"{info.kind}{info.bits // 4}")]
    results = run_expressions(lavapipe, operands, types, lanes, std="CL2.0")
    rows = list(zip(*(column.tolist() for column in operands.values()), strict=True))
    for text, reference in cases.items():
        assert_same(results[text], wrapped([reference(*row) for row in rows], np.uint64), text, operands.values())


BIT_INSTRUCTIONS = """
target triple = "spir64"
declare spir_func {t} @_Z18__spirv_BitReverse{m}({t})
declare spir_func {t} @_Z16__spirv_BitCount{m}({t})
declare spir_func {t} @_Z22__spirv_BitFieldInsert{m}{again}jj({t}, {t}, i32, i32)
declare spir_func {t} @_Z24__spirv_BitFieldSExtract{m}jj({t}, i32, i32)
declare spir_func {t} @_Z24__spirv_BitFieldUExtract{m}jj({t}, i32, i32)
define spir_kernel void @test(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %offset, i32 %count) {{
  %x = load {t}, ptr addrspace(1) %in
  %not = sub {t} zeroinitializer, %x
  %r0 = call spir_func {t} @_Z18__spirv_BitReverse{m}({t} %x)
  %r1 = call spir_func {t} @_Z16__spirv_BitCount{m}({t} %x)
  %r2 = call spir_func {t} @_Z22__spirv_BitFieldInsert{m}{again}jj({t} %x, {t} %not, i32 %offset, i32 %count)
  %r3 = call spir_func {t} @_Z24__spirv_BitFieldSExtract{m}jj({t} %x, i32 %offset, i32 %count)
  %r4 = call spir_func {t} @_Z24__spirv_BitFieldUExtract{m}jj({t} %x, i32 %offset, i32 %count)
  {stores}
  ret void
}}
"""


@pytest.mark.parametrize(
    ("bits", "letter", "lanes"), [(8, "h", 4), (16, "t", 2), (32, "j", 4), (32, "j", 8), (64, "m", 2)]
)
def test_bit_instructions(lavapipe, bits, letter, lanes):
    type = f"<{lanes} x i{bits}>"
    stores = "\n".join(
        f"%p{n} = getelementptr {type}, ptr addrspace(1) %out, i32 {n}\nstore {type} %r{n}, ptr addrspace(1) %p{n}"
        for n in range(5)
    )
    program = lavapipe.build(BIT_INSTRUCTIONS.format(t=type, m=f"Dv{lanes}_{letter}", again="S_", stores=stores))
    numbers = np.frombuffer(np.random.default_rng(bits).bytes(lanes * bits // 8), f"u{bits // 8}")
    for offset, count in ((0, bits), (3, 4), (bits - 5, 5), (2, 0), (0, 1)):
        arguments = [np.zeros(5 * lanes, numbers.dtype), numbers, np.uint32(offset), np.uint32(count)]
        mask, xs = 2**count - 1, numbers.tolist()
        fields = [x >> offset & mask for x in xs]
        want = [
            *(int(f"{x:0{bits}b}"[::-1], 2) for x in xs),
            *(x.bit_count() for x in xs),
            *(x & ~(mask << offset) | (-x & mask) << offset for x in xs),
            *(field - 2**count if 2 * field > mask else field for field in fields),
            *fields,
        ]
        assert_same(program.run("test", arguments)[0], wrapped(want, np.uint64), f"field {offset}+{count}")
