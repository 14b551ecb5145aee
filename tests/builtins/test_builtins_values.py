"""The built-ins that compute values, compared with the driver's own compiler."""

import functools

import numpy as np
import pytest
from support import Device, compile_cl, disassemble, oracle

ITEMS = 32
SLOT = 64
INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
DTYPES = dict(
    zip([*INTEGERS, "float", "double"], ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"], strict=True)
)
MODES = ["", "_rte", "_rtz", "_rtp", "_rtn"]


def samples(name):
    """Each type's limits, the limits of the narrower types, ties, and random values."""
    generator, dtype = np.random.default_rng(len(name)), np.dtype(DTYPES[name])
    if dtype.kind == "f":
        edges = [0.5, -0.5, 1.5, 2.5, -2.5, 127.5, -128.5, 255.5, 65504, 3e9, -3e9, 1e19, 0, -0.0, np.inf, -np.inf]
        values = generator.standard_normal(ITEMS * 16) * 10.0 ** generator.integers(-2, 6, ITEMS * 16)
    else:
        limits = np.iinfo(dtype)
        edges = [
            each for each in (limits.min, limits.max, 0, 1, -1, 127, 128, 256, -129) if limits.min <= each <= limits.max
        ]
        values = generator.integers(limits.min, limits.max, ITEMS * 16, dtype) >> generator.integers(
            0, limits.bits, ITEMS * 16
        ).astype(dtype)
    values[: 4 * len(edges)] = generator.permutation(np.array(edges * 4, dtype))
    return values.astype(dtype)


def source_for(expressions):
    """`X(float4)`, `Y(float4)` and `Z(float4)` are different inputs of that type."""
    inputs = ", ".join(f"global const {name} *in_{name}" for name in DTYPES)
    aliases = "".join(f"#define in_{name}{lanes} in_{name}\n" for name in DTYPES for lanes in (2, 3, 4, 8))
    stores = "\n".join(f"STORE({index}, ({text}));" for index, text in enumerate(expressions))
    return f"""{aliases}
    #define IN(T, i) (((global const T *)in_##T)[get_global_id(0) + i])
    #define X(T) IN(T, 0)
    #define Y(T) IN(T, 5)
    #define Z(T) IN(T, 11)
    #define STORE(n, x) *(global __typeof__(x) *)(out + (n * {ITEMS} + get_global_id(0)) * {SLOT // 4}) = x
    float with_nan(float x) {{ return get_global_id(0) % 5 == 2 ? NAN : x; }}
    kernel void test(global uint *out, {inputs}) {{ {stores} }}"""


def arguments(expressions):
    return [np.zeros((len(expressions), ITEMS, SLOT // 4), np.uint32), *map(samples, DTYPES)]


@functools.cache
def expected(expressions):
    return oracle(source_for(expressions)).run("test", arguments(expressions), ITEMS, 8)[0]


def check(device, expressions, same=np.array_equal):
    ir = compile_cl(source_for(expressions))
    actual = device.run(ir, "test", arguments(expressions), ITEMS, 8)[0]
    wanted = expected(tuple(expressions))
    assert wanted.any(axis=(1, 2)).all(), "every expression has a result that is not zero"
    assert [text for index, text in enumerate(expressions) if not same(actual[index], wanted[index])] == []


def applied(names, *forms):
    return [f"{name}({form})" for name in names.split() for form in forms]


def close(actual, wanted):
    return np.allclose(actual.view(np.float32), wanted.view(np.float32), rtol=1e-5, atol=0, equal_nan=True)


def test_maths_common_and_geometric(opencl):
    one, two, three = "X(float4)", "X(float4), Y(float4)", "X(float4), Y(float4), Z(float4)"
    check(
        opencl,
        [
            *applied("acos asinh atanpi cbrt cos erf exp10 floor lgamma log1p rint rsqrt sinpi tanh", one),
            *applied("degrees sign length normalize native_sqrt half_recip", one),
            *applied("atan2 copysign fdim fmod hypot maxmag nextafter pow remainder distance cross dot", two),
            *applied("fmax fmin max min", two, "X(float4), Y(float)"),
            *applied("fma mad mix", three),
            "mix(X(float2), Y(float2), 0.25f)",
            "clamp(X(float4), -1.0f, 2.0f)",
            "step(Y(float), X(float4))",
            "smoothstep(-1.0f, 3.0f, X(float4))",
            "dot(X(float), Y(float))",
            "ldexp(X(float4), X(char) % 8)",
            "pown(X(float2), X(int2) % 4)",
            "convert_float2(sqrt(X(double2)))",
            *[f"({{ float4 p, r = {name}(X(float4), &p); (float8)(r, p); }})" for name in ("fract", "modf", "sincos")],
            "({ int2 e; float2 r = frexp(X(float2), &e); (float4)(r, convert_float2(e)); })",
            "({ int q; float r = remquo(X(float), 3.0f, &q); (float2)(r, q % 8); })",
        ],
        close,
    )


def test_integer_relational_and_shuffles(device):
    pairs = [f"X({name}), Y({name})" for name in ("char4", "ushort", "int", "uint2", "long")]
    floats = ["with_nan(X(float)), Y(float)", "(float2)(with_nan(X(float)), 1), (float2)(Y(float), X(float))"]
    check(
        device,
        [
            *applied("abs clz popcount", "X(char4)", "X(uint)", "X(long2)"),
            *applied("abs_diff add_sat sub_sat hadd rhadd max min mul_hi rotate", *pairs),
            *applied("mad_hi mad_sat", "X(int), Y(int), Z(int)", "X(uchar2), Y(uchar2), Z(uchar2)"),
            *applied("upsample", "X(char2), Y(uchar2)", "X(uint), Y(uint)"),
            "mad24(X(int) >> 8, Y(int) >> 8, Z(int))",
            "mul24(X(uint) >> 8, Y(uint) >> 8)",
            "max(X(uint4), Y(uint))",
            "clamp(X(int4), -9, 100)",
            *applied(
                "isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered", *floats
            ),
            "isequal(X(double2), floor(X(double2)))",
            *applied("isfinite isinf isnormal signbit", "X(float)", "X(float4)", "X(double2)"),
            "isnan(with_nan(X(float)))",
            *applied("any all", "X(char)", "X(int2)"),
            *applied("select", "X(int), Y(int), Z(int)", "X(float4), Y(float4), Z(uint4)"),
            "bitselect(X(uint2), Y(uint2), Z(uint2))",
            "shuffle(X(int4), X(uint8))",
            "shuffle2(X(float2), Y(float2), X(uint4))",
        ],
    )


def test_conversions(device):
    check(
        device,
        [
            *[f"convert_{to}_sat(X({source}))" for to in INTEGERS for source in INTEGERS],
            *[f"convert_{to}4(X({source}4))" for to in ("uchar", "int", "ulong") for source in ("char", "uint")],
            *[f"convert_{to}2_sat{mode}(X(float2))" for to in ("char", "ushort", "int", "ulong") for mode in MODES],
            *[f"convert_int{mode}(clamp(X(float), -1e6f, 1e6f))" for mode in MODES],
            *[f"convert_float{mode}(X({source}))" for source in ("int", "ulong", "double") for mode in MODES],
            "convert_double2_rtz(X(float2))",
            "convert_float_rtp(X(float))",
        ],
    )


def test_vector_and_half_loads_and_stores(device):
    halves = "(global half *)in_ushort"

    def stored(call):
        return f"({{ ushort8 m = 0; {call.format('(private half *)&m')}; m; }})"

    check(
        device,
        [
            "vload8(get_global_id(0), in_uchar + 1)",
            "vload3(get_global_id(0), in_int + 1).xyzz",
            "({ int8 m = 0; vstore3(X(int4).xyz, 1, (private int *)&m + 1); m; })",
            f"fmin(vload_half(get_global_id(0), {halves}), 1e9f)",
            f"fmin(vload_half3(get_global_id(0), {halves}).xyzz, 1e9f)",
            f"fmin(vloada_half3(get_global_id(0), {halves}).xyzz, 1e9f)",
            *[stored(f"vstore_half{mode}(X(float), 3, {{}})") for mode in MODES],
            *[stored(f"vstore_half3{mode}(X(float4).xyz, 1, {{}})") for mode in ("", "_rtn")],
            *[stored(f"vstorea_half3{mode}(X(double4).xyz, 1, {{}})") + ".s01234560" for mode in ("", "_rtp")],
        ],
    )


def test_work_item_functions_in_and_out_of_range(device):
    names = [
        "global_id",
        "global_size",
        "global_offset",
        "local_id",
        "local_size",
        "enqueued_local_size",
        "group_id",
        "num_groups",
    ]
    stores = "".join(f"*at++ = get_{name}(d);" for name in names)
    source = f"""kernel void test(global uint *out, uint first) {{
        global uint *at = out + get_global_linear_id() * 50;
        for (uint d = first; d < 5 + first; d++) {{ {stores} }}
        {{ const uint d = 3; {stores} }}
        *at++ = get_work_dim(); *at = get_local_linear_id(); }}"""
    ir = compile_cl(source, std="CL2.0", flags=("-fno-unroll-loops",))
    out = device.run(ir, "test", [np.zeros((6, 4, 50), np.uint32), np.uint32(0)], (4, 6), (2, 3), (10, 20))[0]
    outside = [0, 1, 0, 0, 1, 1, 0, 1]
    for y, x in np.ndindex(6, 4):
        along = [[10 + x, 4, 10, x % 2, 2, 2, x // 2, 2], [20 + y, 6, 20, y % 3, 3, 3, y // 3, 2]]
        assert list(out[y, x]) == [*along[0], *along[1], *outside * 4, 2, y % 3 * 2 + x % 2]


@pytest.mark.parametrize(("name", "extensions"), [("opencl", ""), ("intel", "+all"), ("vulkan", "")])
def test_bit_fields_and_integer_dot_products(name, extensions):
    source = """kernel void test(global uint *out, global const uint *in) {
        uint i = get_global_id(0), x = in[i], y = in[i + 40], count = i, offset = (32 - i) * (i % 3) / 2;
        out += i * 12;
        out[0] = bitfield_insert(x, y, offset, count);
        out[1] = bitfield_extract_signed(x, offset, count);
        out[2] = bitfield_extract_unsigned(as_int(x), offset, count);
        out[3] = bit_reverse(x);
        out[4] = as_uint(bitfield_insert(as_uchar4(x), as_uchar4(y), 2, 5));
        out[5] = dot(as_uchar4(x), as_uchar4(y));
        out[6] = dot(as_uchar4(x), as_char4(y));
        out[7] = dot_4x8packed_ss_int(x, y);
        out[8] = dot_4x8packed_su_int(x, y);
        out[9] = dot_acc_sat(as_char4(x), as_char4(y), 0x7ffffff0);
        out[10] = dot_acc_sat_4x8packed_uu_uint(x, y, 0xffff8000);
        out[11] = dot_acc_sat_4x8packed_us_int(x, y, -0x7ffffff0); }"""
    words = np.random.default_rng(1).integers(0, 1 << 32, 80, np.uint32)
    ir = compile_cl(source, 22, std="CL3.0")
    out = Device(name).run(ir, "test", [np.zeros((33, 12), np.uint32), words], 33, spirv_ext=extensions)[0]
    for i in range(33):
        x, y, offset, ones = int(words[i]), int(words[i + 40]), (32 - i) * (i % 3) // 2, (1 << i) - 1
        field = x >> offset & ones
        uu, us, ss, su = (
            int(words[i : i + 1].view(a).astype(int) @ words[i + 40 : i + 41].view(b).astype(int))
            for a, b in (("u1", "u1"), ("u1", "i1"), ("i1", "i1"), ("i1", "u1"))
        )
        wanted = [
            x & ~(ones << offset) | (y & ones) << offset,
            field - (1 << i) if i and field >> (i - 1) else field,
            field,
            int(f"{x:032b}"[::-1], 2),
            x & ~0x7C7C7C7C | y << 2 & 0x7C7C7C7C,
            *(uu, us, ss, su),
            min(ss + 0x7FFFFFF0, 0x7FFFFFFF),
            min(uu + 0xFFFF8000, 0xFFFFFFFF),
            max(us - 0x7FFFFFF0, -0x80000000),
        ]
        assert list(out[i]) == [each & 0xFFFFFFFF for each in wanted]


def test_half_arithmetic(device):
    if device.driver_name == "pocl":
        pytest.xfail("PoCL has no built-ins for half")
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void test(global half4 *x, global short4 *less) {
        *less = isless(*x, (half4)2); *x = fmax(sqrt(*x), (half)1) + convert_half4_rtz((int4)2051); }"""
    run = device.run(compile_cl(source), "test", [np.float16([0.25, 4, 16, 36]), np.zeros(4, np.int16)])
    assert list(run[0]) == list(np.float16([1, 2, 4, 6]) + np.float16(2050))
    assert list(run[1]) == [-1, 0, 0, 0]


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_printf(device, level):
    source = r"""kernel void test(int n, float4 v) {
        printf("%d %s %#x %.2f|%v4hlf %v2hhd %lu\n", n, "text", 255, v.y, v, (char2)(-1, 2), 1ul << 40); }"""
    run = device.run(compile_cl(source, level=level), "test", [np.int32(-7), np.float32([1, 2.5, 3, 4]).tobytes()])
    assert run.printed == "-7 text 0xff 2.50|1.000000,2.500000,3.000000,4.000000 -1,2 1099511627776\n"


def test_a_format_in_global_memory_moves_to_constant_memory(opencl):
    ir = r"""target triple = "spir64"
    @format = private addrspace(1) constant [4 x i8] c"%d\0A\00"
    declare i32 @printf(ptr addrspace(4), ...)
    define spir_kernel void @test(i32 %n) {
      call i32 (ptr addrspace(4), ...) @printf(
        ptr addrspace(4) addrspacecast (ptr addrspace(1) @format to ptr addrspace(4)), i32 %n)
      ret void
    }"""
    assert "OpExtension" not in disassemble(opencl.translate(ir).binary)
    assert opencl.run(ir, "test", [np.int32(5)]).printed == "5\n"


def test_a_format_known_only_at_run_time_uses_the_extension(opencl):
    ir = """target triple = "spir64"
    declare i32 @printf(ptr addrspace(1), ...)
    define spir_kernel void @test(ptr addrspace(1) %format) {
      call i32 (ptr addrspace(1), ...) @printf(ptr addrspace(1) %format)
      ret void
    }"""
    extension = "SPV_EXT_relaxed_printf_string_address_space"
    assert f'OpExtension "{extension}"' in disassemble(opencl.translate(ir, spirv_ext=f"+{extension}").binary)


def test_clocks(device):
    reads = "clock_read_device() + clock_read_work_group() + clock_read_hilo_sub_group().y"
    ir = compile_cl(f"kernel void test(global ulong *out) {{ *out = {reads}; }}", 22, std="CL3.0")
    assert disassemble(device.translate(ir, spirv_ext="+SPV_KHR_shader_clock").binary).count("OpReadClockKHR") == 3
