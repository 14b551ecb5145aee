"""bfloat, against exact fractions rounded once."""

import operator
import random
from fractions import Fraction

import numpy as np
import pytest
from sheet import HEADER, Sheet, signed

import llspv

INFINITY = 0x7F80


def exact(bits):
    return Fraction(float(np.uint32(bits << 16).view(np.float32)))


def rounded(number, mode=round):
    """The bits of the nearest bfloat; None for zero and subnormals, where a sign or a flush may differ."""
    size = abs(Fraction(number))
    if size < Fraction(1, 2**126):
        return None
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    digits = abs(mode(Fraction(number) / Fraction(2) ** (exponent - 7)))
    return (number < 0) << 15 | min((exponent + 126 << 7) + digits, INFINITY)


def moderate(*values):
    """Exponents close together, so that sums need rounding."""
    return [bits & 0x83FF | 0x3C00 for bits in values]


def near_ties(width):
    def prepare(value):
        rng = random.Random(value)
        tie = (rng.getrandbits(7) << 1 | 0x101) << rng.randrange(width - 9)
        return [rng.choice([value, tie - 1, tie, tie + 1, -tie - 1]) % (1 << width)]

    return prepare


def add(sheet, inputs, body, reference, prepare=moderate):
    """`body` reads the bfloats %x, %y and %z, and gives the bfloat %v."""
    casts = "".join(f"%{new} = bitcast i16 %{old} to bfloat\n" for new, old in zip("xyz"[:inputs], "abc", strict=False))
    sheet.add("i16", ["i16"] * inputs, f"{casts}{body}\n%r = bitcast bfloat %v to i16", reference, prepare)


def on_fractions(function):
    return lambda *values: rounded(function(*map(exact, values)))


def arithmetic():
    sheet = Sheet()
    for op, function in {
        "fadd": operator.add,
        "fsub": operator.sub,
        "fmul": operator.mul,
        "fdiv": operator.truediv,
    }.items():
        add(sheet, 2, f"%v = {op} bfloat %x, %y", on_fractions(function))
    fma = "%v = call bfloat @llvm.fma(bfloat %x, bfloat %y, bfloat %z)"
    add(sheet, 3, fma, on_fractions(lambda x, y, z: x * y + z))
    # 17 * 17 is halfway between two bfloats, and the addend is too small for a float to keep.
    add(sheet, 3, fma, on_fractions(lambda x, y, z: x * y + z), lambda a, b, c: (0x4188, 0x4188, c & 0x8000 | 0x2000))
    add(sheet, 2, "%v = call bfloat @llvm.maximum(bfloat %x, bfloat %y)", on_fractions(max))
    add(sheet, 2, "%c = fcmp olt bfloat %x, %y\n%v = select i1 %c, bfloat %x, bfloat %y", on_fractions(min))
    add(sheet, 1, "%v = fneg bfloat %x", lambda x: x ^ 0x8000, None)
    add(sheet, 2, "%v = call bfloat @llvm.copysign(bfloat %x, bfloat %y)", lambda x, y: x & 0x7FFF | y & 0x8000, None)
    add(
        sheet,
        1,
        "%w = fmul bfloat %x, 0xR4280\n%v = call bfloat @llvm.floor(bfloat %w)",
        on_fractions(lambda x: x * 64 // 1),
    )
    pair = "%p = insertelement <5 x bfloat> splat (bfloat 0xR4040), bfloat %x, i32 4\n%q = fmul <5 x bfloat> %p, %p\n"
    add(sheet, 1, f"{pair}%v = extractelement <5 x bfloat> %q, i32 4", on_fractions(lambda x: x * x))
    return sheet


def conversions():
    sheet, result = Sheet(), "\n%r = bitcast bfloat %v to i16"
    for width in (16, 32, 64):
        for op, value in (("uitofp", lambda n, _: n), ("sitofp", signed)):
            body = f"%v = {op} i{width} %a to bfloat{result}"
            sheet.add("i16", [f"i{width}"], body, lambda n, v=value, w=width: rounded(v(n, w)), near_ties(width))

    def nearest(x, mode=round):
        return None if np.isnan(x) else INFINITY | int(x < 0) << 15 if np.isinf(x) else rounded(float(x), mode)

    sheet.add("i16", ["float"], f"%v = fptrunc float %a to bfloat{result}", nearest)
    narrowed = f"%v = fptrunc double %a to bfloat{result}"
    sheet.add("i16", ["double"], narrowed, nearest)
    sheet.add("i16", ["double"], narrowed, nearest, lambda x: [np.float64(257 + np.copysign(2.0**-30, x))])
    for name, mode in (("towardzero", int), ("upward", np.ceil), ("downward", np.floor)):
        body = f'%v = call bfloat @llvm.fptrunc.round(float %a, metadata !"round.{name}"){result}'
        sheet.add("i16", ["float"], body, lambda x, m=mode: nearest(x, lambda q: int(m(float(q)))))
    nan = "%v = fptrunc float %a to bfloat\n%r = call i1 @llvm.is.fpclass(bfloat %v, i32 3)"
    sheet.add("i1", ["float"], nan, np.isnan)
    widened = "%x = bitcast i16 %a to bfloat\n%r = fpext bfloat %x to double"
    sheet.add("double", ["i16"], widened, lambda x: float(exact(x)), moderate)
    return sheet


@pytest.mark.parametrize("make", [arithmetic, conversions])
def test_results_are_rounded_once(api, make):
    sheet = make()
    sheet.verify(api)
    assert ("BFloat16KHR" in api.translate(sheet.ir(), spirv_ext="+SPV_KHR_bfloat16").assembly()) != api.is_vulkan


MEMORY = f"""{HEADER}
@table = internal addrspace(2) constant {{ i8, [2 x bfloat] }} {{ i8 1, [2 x bfloat] [bfloat 0xR3FC0, bfloat 0xR4000] }}
define internal spir_func bfloat @entry(i64 %i, bfloat %factor) noinline {{
  %at = getelementptr {{ i8, [2 x bfloat] }}, ptr addrspace(2) @table, i64 0, i32 1, i64 %i
  %entry = load bfloat, ptr addrspace(2) %at
  %product = fmul bfloat %entry, %factor
  ret bfloat %product
}}
define spir_kernel void @test(ptr addrspace(1) %sum, bfloat %factor) {{
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %x = call spir_func bfloat @entry(i64 %i, bfloat %factor)
  %old = atomicrmw fadd ptr addrspace(1) %sum, bfloat %x monotonic
  ret void
}}"""


def test_in_tables_arguments_and_atomics(api):
    run = api.run(
        MEMORY, "test", [np.zeros(2, np.uint16), np.uint16(0x4000)], 2, spirv_ext="+SPV_EXT_shader_atomic_float_add"
    )
    assert list(run[0]) == [rounded(7), 0]


def test_in_a_struct_whose_bfloat_is_never_read(api):
    ir = f"""{HEADER}define spir_kernel void @test(ptr addrspace(1) %out, ptr byval({{ i16, bfloat }}) %pair) {{
      %x = load i16, ptr %pair
      store i16 %x, ptr addrspace(1) %out
      ret void }}"""
    assert api.run(ir, "test", [np.zeros(2, np.uint16), bytes([5, 0, 1, 1])])[0][0] == 5


def test_an_instruction_on_bfloat_needs_the_extension(opencl):
    ir = f"""{HEADER}declare bfloat @__spirv_Dot(<2 x bfloat>, <2 x bfloat>)
    define bfloat @f(<2 x bfloat> %x) {{
      %r = call bfloat @__spirv_Dot(<2 x bfloat> %x, <2 x bfloat> %x)
      ret bfloat %r }}"""
    with pytest.raises(llspv.TranslationError, match=r"(?s)OpDot cannot work on bfloat.*\+SPV_KHR_bfloat16"):
        llspv.translate(ir)
    assert "BFloat16DotProductKHR" in opencl.translate(ir, spirv_ext="+SPV_KHR_bfloat16").assembly()
