"""Compute shaders from clang's HLSL, run on lavapipe."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shading import SHADERS, compile_hlsl, dispatch, resources_of, translate, variable, written
from support import Image

LEVELS = ["O0", "O2"]


def floats(*shape):
    return np.zeros(shape, np.float32)


def words(*shape):
    return np.zeros(shape, np.uint32)


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
def test_push_constants(target_env):
    result = translate((SHADERS / "cs_push.ll").read_text(), target_env=target_env)
    assert result.layout["shaders"] == [
        {
            "name": "main",
            "stage": "compute",
            "workgroup_size": [1, 1, 1],
            "inputs": [{"name": "GlobalInvocationId", "type": "<3 x i32>", "builtin": "GlobalInvocationId"}],
            "outputs": [],
            "resources": [
                {
                    "name": "Out",
                    "kind": "buffer",
                    "set": 0,
                    "binding": 0,
                    "count": 1,
                    "size": 4,
                    "access": "read_write",
                },
                {"name": "pc", "kind": "push_constants", "size": 8},
            ],
        }
    ]
    pushed = np.array([(3, 2.5)], "u4, f4")
    assert dispatch(result, {"pc": pushed, "Out": np.arange(5, dtype=np.float32)}, 5)["Out"].tolist() == [
        0,
        2.5,
        5,
        3,
        4,
    ]


@pytest.mark.parametrize("level", LEVELS)
def test_buffers_shared_memory_waves_and_a_spec_constant(level):
    result = translate(compile_hlsl((SHADERS / "cs_buf.hlsl").read_text(), level=level))
    assert result.layout["spec_constants"] == {"constant_3": 3}
    assert (resources_of(result)["In"]["size"], resources_of(result)["Img"]["kind"]) == (20, "storage_texel_buffer")
    records = floats(128, 5)
    records[:, :3], records[:, 4] = (7, 8, 9), np.arange(128) ** 2
    records[66, 4] = -1
    given = {"In": records, "Out": floats(128), "Img": Image(floats(2, 4), "1d_buffer")}
    found = dispatch(result, given, 2, {3: 5})
    lanes = found["Out"][0] / (1 + 0 + 1 + 2 + 3 + 4)
    assert lanes in (4, 8, 16)
    assert_allclose(found["Out"], np.repeat([11, 1 + 64 + 65], 64) * lanes)
    assert_array_equal(found["Img"], [[7, 8, 9, 1]] * 2)


@pytest.mark.parametrize("level", LEVELS)
def test_cbuffer_members_lie_where_the_host_puts_them(level):
    source = """
    struct S { float3 p; float k; };
    cbuffer K { float f; float2 g; float3 h; float i; float3 j[3]; float2 k; S s; float4 l; S m[3]; float a[3]; };
    cbuffer L { float3 x : packoffset(c2); float y : packoffset(c0.y); float z : packoffset(c2.w); };
    float loose;
    RWStructuredBuffer<float> O;
    [numthreads(3,1,1)] void main(uint3 id : SV_DispatchThreadID) {
        uint n = id.x, at = 16 * n;
        O[at] = f; O[at + 1] = g.y; O[at + 2] = h[n]; O[at + 3] = i; O[at + 4] = j[n].y; O[at + 5] = j[2].z;
        O[at + 6] = k.x; O[at + 7] = s.k; O[at + 8] = l.w; O[at + 9] = m[n].k; O[at + 10] = m[n].p[2 - n];
        O[at + 11] = a[n]; O[at + 12] = x.z; O[at + 13] = y; O[at + 14] = z; O[at + 15] = loose;
    }"""
    result = translate(compile_hlsl(source, level=level))
    members = {"f": 0, "g": 8, "h": 16, "i": 28, "j": 32, "k": 80, "s": 96, "l": 112, "m": 128, "a": 176}
    assert (resources_of(result)["K"]["members"], resources_of(result)["K"]["size"]) == (members, 224)
    offsets = 4 * np.arange(56, dtype=np.float32)
    found = dispatch(result, {"K": offsets, "L": offsets, "$Globals": offsets + 5, "O": floats(3, 16)})["O"]
    for n in range(3):
        in_k = [0, 12, 16 + 4 * n, 28, 36 + 16 * n, 72, 80, 108, 124, 140 + 16 * n, 136 + 12 * n, 176 + 16 * n]
        assert found[n].tolist() == [*in_k, 40, 4, 44, 5]


@pytest.mark.parametrize("level", LEVELS)
def test_handles_through_branches_functions_and_arrays(level):
    source = """
    struct Pair { uint low; uint high; uint more[3]; };
    RWStructuredBuffer<uint> A : register(u1); RWStructuredBuffer<uint> B; RWStructuredBuffer<uint> Many[2];
    RWBuffer<uint> Texels[] : register(u0, space1); RWStructuredBuffer<Pair> Pairs[2]; RWBuffer<uint> Single;
    __attribute__((noinline)) void add(RWStructuredBuffer<uint> to, uint at, uint value) { to[at] += value; }
    __attribute__((noinline)) uint peek(uint at) { return A[at]; }
    [numthreads(4,1,1)] void main(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) {
        RWStructuredBuffer<uint> chosen = A;
        if (group.x == 1) chosen = B;
        if (group.x >= 2) chosen = Many[group.x - 2];
        add(chosen, id.x % 4, 10 + id.x);
        RWBuffer<uint> local[2] = {Single, Texels[2]};
        if (group.x < 2) local[group.x][id.x % 4] = id.x + peek(4);
        if (group.x == 2) Texels[__builtin_hlsl_resource_nonuniformindex(id.x % 2)][id.x % 4] = id.x;
        if (id.x == 0) Pairs[group.x + 1][1] = Pairs[group.x][0];
    }"""
    result = translate(compile_hlsl(source, level=level))
    places = {name: (each["set"], each["binding"], each["count"]) for name, each in resources_of(result).items()}
    assert places == {
        "A": (0, 1, 1), "B": (0, 0, 1), "Many": (0, 2, 2), "Texels": (1, 0, 0), "Pairs": (0, 3, 2), "Single": (0, 4, 1)
    }  # fmt: skip
    assert {"runtimeDescriptorArray", "shaderStorageTexelBufferArrayNonUniformIndexing"} <= set(
        result.layout["features"]
    )
    texels, pairs = Image(words(4, 1), "1d_buffer"), np.arange(10, dtype=np.uint32).reshape(2, 5)
    given = {"A": words(5) + 100, "B": words(4), "Many": [words(4)] * 2, "Pairs": [pairs + 50, pairs]}
    found = dispatch(result, given | {"Texels": [texels] * 3, "Single": texels}, 4)
    assert_array_equal([found["A"][:4] - 100, found["B"], *found["Many"]], 10 + np.arange(16).reshape(4, 4))
    expected = [[100, 101, 102, 103], [8, 0, 10, 0], [0, 9, 0, 11], [104, 105, 106, 107]]
    assert_array_equal(np.squeeze([found["Single"], *found["Texels"]]), expected)
    assert_array_equal(found["Pairs"][1], [pairs[0], pairs[0] + 50])


@pytest.mark.parametrize("level", LEVELS)
def test_counters_dimensions_and_texel_channels(level):
    source = """
    struct Odd { uint a; uint b; uint c; };
    ConsumeStructuredBuffer<uint> From; AppendStructuredBuffer<uint> To; StructuredBuffer<Odd> Odds;
    Buffer<int2> Signed; RWBuffer<int> Ints; RWBuffer<float4> Colours; RWStructuredBuffer<float4> Plain;
    RWStructuredBuffer<int> O;
    [numthreads(4,1,1)] void main(uint lane : SV_GroupIndex) {
        To.Append(2 * From.Consume());
        uint count, stride, texels;
        Odds.GetDimensions(count, stride);
        Signed.GetDimensions(texels);
        O[lane] = count * 100 + texels;
        Ints[lane] = Signed[lane].y * 3;
        Colours[lane][lane] = 9;
        float4 either;
        if (lane & 1) either = Colours[4]; else either = Plain[4];
        Plain[lane] = either;
    }"""
    colours = np.arange(20, dtype=np.float32).reshape(5, 4)
    given = {
        "From": np.arange(6, dtype=np.uint32), "From.counter": words(1) + 5, "To": words(5), "To.counter": words(1) + 1,
        "Odds": words(7, 3), "Signed": Image(-np.arange(10, dtype=np.int8).reshape(5, 2), "1d_buffer"),
        "Ints": Image(np.zeros((4, 1), np.int32), "1d_buffer"), "Colours": Image(colours, "1d_buffer"),
        "Plain": -colours, "O": words(4),
    }  # fmt: skip
    found = dispatch(translate(compile_hlsl(source, level=level)), given)
    assert (sorted(found["To"]), found["From.counter"], found["To.counter"]) == ([0, 2, 4, 6, 8], 1, 5)
    assert_array_equal(found["O"], 705)
    assert_array_equal(found["Ints"].ravel(), [-3, -9, -15, -21])
    assert_array_equal(found["Colours"], np.where(np.eye(5, 4), 9, colours))
    assert_array_equal(found["Plain"][:4], np.outer([-1, 1, -1, 1], colours[4]))


def test_sixteen_bit_members_in_an_array_of_buffers():
    source = """
    struct Mixed { short a; half b; double c; };
    RWStructuredBuffer<Mixed> M[2];
    [numthreads(2,1,1)] void main(uint lane : SV_GroupIndex) {
        M[1][lane].a = M[0][lane].a + 1;
        M[1][lane].c = M[0][lane].c + M[0][lane].b;
    }"""
    result = translate(compile_hlsl(source, flags=("-Xclang", "-fnative-half-type", "-Xclang", "-fnative-int16-type")))
    record = np.dtype("i2, f2, f8", align=resources_of(result)["M"]["size"] == 16)
    given = [np.array([(-5, 0.5, 1e10), (7, 1.5, -3)], record), np.array([(0, 9, 0), (0, 8, 0)], record)]
    assert dispatch(result, {"M": given})["M"][1].tolist() == [(-4, 9, 1e10 + 0.5), (8, 8, -1.5)]


def unit(vector):
    return vector / np.linalg.norm(vector)


def refracted(incident, normal, ratio):
    cosine = normal @ incident
    return ratio * incident - (ratio * cosine + np.sqrt(1 - ratio**2 * (1 - cosine**2))) * normal


def test_float_intrinsics():
    a, b, c = np.array([[0.25, -1.5, 2], [0.5, 3, -0.75], [1, 4, 0.125]])
    t = np.clip((a - c + 3) / 3, 0, 1)
    cases = {
        "hlsl_crossf32(a, b)": np.cross(a, b),
        "hlsl_dot(a, b)": a @ b,
        "hlsl_elementwise_clamp(a, -b * b, c)": np.clip(a, -b * b, c),
        "hlsl_elementwise_degrees(a)": np.degrees(a),
        "hlsl_elementwise_radians(a)": np.radians(a),
        "hlsl_elementwise_frac(a)": a % 1,
        "hlsl_elementwise_rsqrt(c)": c**-0.5,
        "hlsl_elementwise_saturate(a)": np.clip(a, 0, 1),
        "hlsl_elementwise_sign(a - 2)": np.sign(a - 2),
        "hlsl_elementwise_isinf(I[3])": [1, 0, 0],
        "hlsl_elementwise_isnan(I[3])": [0, 1, 0],
        "hlsl_lerp(a, b, c)": a + (b - a) * c,
        "hlsl_mad(a, b, c)": a * b + c,
        "hlsl_normalize(a)": unit(a),
        "hlsl_step(a, b)": b >= a,
        "hlsl_all(a - 2)": 0,
        "hlsl_any(a - 2)": 1,
        "elementwise_sin(a)": np.sin(a),
        "spirv_distance(a, b)": np.linalg.norm(a - b),
        "spirv_length(a)": np.linalg.norm(a),
        "spirv_faceforward(a, b, c)": -a,
        "spirv_reflect(a, b)": a - 2 * (a @ b) * b,
        "spirv_refract(__builtin_hlsl_normalize(a), __builtin_hlsl_normalize(b), 0.5f)": refracted(
            unit(a), unit(b), 0.5
        ),
        "spirv_smoothstep(c - 3, c, a)": t * t * (3 - 2 * t),
    }
    stores = "".join(f"O[{index}] = __builtin_{call};\n" for index, call in enumerate(cases))
    source = f"""StructuredBuffer<float3> I; RWStructuredBuffer<float3> O;
    [numthreads(1,1,1)] void main() {{ float3 a = I[0], b = I[1], c = I[2]; {stores} }}"""
    given = np.pad([a, b, c, [np.inf, np.nan, 1]], [(0, 0), (0, 1)]).astype(np.float32)
    found = dispatch(translate(compile_hlsl(source)), {"I": given, "O": floats(len(cases), 4)})["O"]
    for row, (call, expected) in zip(found, cases.items(), strict=True):
        assert_allclose(row[:3], np.broadcast_to(expected, 3), rtol=1e-5, atol=1e-6, err_msg=call)


def test_integer_and_wave_intrinsics():
    u = np.array([0, 1, 0x80F00100, 0xFFFFFFFF], np.uint32)
    s, lane = u.view(np.int32), np.arange(4)
    cases = {
        "hlsl_elementwise_firstbitlow(u)": [-1, 0, 8, 0],
        "hlsl_elementwise_firstbithigh(u)": [-1, 0, 31, 31],
        "hlsl_elementwise_firstbithigh(s)": [-1, 0, 30, -1],
        "hlsl_elementwise_firstbitlow((unsigned long)u << 28)": [-1, 28, 36, 28],
        "hlsl_elementwise_firstbithigh((unsigned long)u << 4)": [-1, 4, 35, 35],
        "hlsl_elementwise_firstbithigh((long)s * 16)": [-1, 4, 34, 3],
        "hlsl_elementwise_sign(s)": np.sign(s),
        "hlsl_elementwise_clamp(s, -7, 0)": np.clip(s, -7, 0),
        "hlsl_elementwise_clamp(u, 1u, 9u)": np.clip(u, 1, 9),
        "hlsl_dot(int2(s, 3), int2(2, s))": 5 * s,
        "hlsl_dot4add_i8packed(u, 0x02FF0304u, 1000)": 1000 + u.view(np.int8).reshape(4, 4) @ [4, 3, -1, 2],
        "hlsl_dot4add_u8packed(u, 0x02FF0304u, 1000u)": 1000 + u.view(np.uint8).reshape(4, 4) @ [4, 3, 255, 2],
        "hlsl_elementwise_f16tof32(0x4400u + 0x100u * lane)": 4 + lane,
        "hlsl_wave_active_all_true(u != 0)": 0,
        "hlsl_wave_active_any_true(u == 0)": 1,
        "hlsl_wave_active_ballot(u > 1).x": 0b1100,
        "hlsl_wave_active_count_bits(u != 0)": 3,
        "hlsl_wave_active_max(s)": 1,
        "hlsl_wave_active_max(u)": -1,
        "hlsl_wave_active_min(s)": s[2],
        "hlsl_wave_active_min(u)": 0,
        "hlsl_wave_active_min(2.0f - lane)": -1,
        "hlsl_wave_active_sum(lane)": 6,
        "hlsl_wave_get_lane_count() >= 4": 1,
        "hlsl_wave_get_lane_index()": lane,
        "hlsl_wave_is_first_lane()": lane == 0,
        "hlsl_wave_read_lane_at(u, 3 - lane)": s[::-1],
        "spirv_num_workgroups(0)": 1,
        "spirv_workgroup_size(lane % 2)": [4, 1, 4, 1],
        "spirv_local_invocation_id(0)": lane,
        "spirv_num_subgroups() + __builtin_spirv_subgroup_id()": 1,
    }
    stores = "".join(f"O[{4 * index} + lane] = __builtin_{call};\n" for index, call in enumerate(cases))
    source = f"""StructuredBuffer<uint> I; RWStructuredBuffer<int> O;
    [numthreads(4,1,1)] void main(uint lane : SV_GroupIndex) {{ uint u = I[lane]; int s = u; {stores} }}"""
    found = dispatch(translate(compile_hlsl(source)), {"I": u, "O": np.zeros((len(cases), 4), np.int32)})["O"]
    for row, (call, expected) in zip(found, cases.items(), strict=True):
        assert_array_equal(row, expected, err_msg=call)


def test_resources_as_decorated_globals_with_atomics():
    signed = 'target("spirv.SignedImage", i32, 5, 2, 0, 0, 2, 24)'
    declarations = f"""
    {variable("totals", 11, "[0 x i32]", (34, 0), (33, 0))}
    {variable("factor", 12, "{ i32, i32 }", (34, 0), (33, 1))}
    {variable("images", 2, f"[2 x {signed}]", (34, 0), (33, 2))}
    declare i32 @llvm.spv.flattened.thread.id.in.group()
    declare ptr addrspace(11) @llvm.spv.resource.getpointer({signed}, i32)"""
    body = f"""
    %lane = call i32 @llvm.spv.flattened.thread.id.in.group()
    %factor = load i32, ptr addrspace(12) getelementptr (i32, ptr addrspace(12) @factor, i32 1)
    %value = mul i32 %lane, %factor
    atomicrmw add ptr addrspace(11) getelementptr (i32, ptr addrspace(11) @totals, i32 1), i32 %value monotonic
    %image = load {signed}, ptr addrspace(2) getelementptr ({signed}, ptr addrspace(2) @images, i32 1)
    %texel = call ptr addrspace(11) @llvm.spv.resource.getpointer({signed} %image, i32 1)
    atomicrmw min ptr addrspace(11) %texel, i32 %value monotonic"""
    image = Image(np.ones((2, 1), np.int32), "1d_buffer")
    given = {"totals": np.zeros(2, np.int32), "factor": np.array([0, -5], np.int32), "images": [image, image]}
    found = dispatch(translate(written("compute", declarations, body)), given)
    assert (found["totals"].tolist(), np.squeeze(found["images"]).tolist()) == ([0, -30], [[1, 1], [1, -15]])


def test_typed_buffer_intrinsics_and_a_storage_image():
    halves, plane = 'target("spirv.Image", half, 5, 2, 0, 0, 2, 0)', 'target("spirv.Image", float, 1, 2, 0, 0, 2, 1)'
    declarations = f"""
    {variable("halves", 2, halves, (33, 0))} {variable("plane", 2, plane, (33, 1))}
    declare <2 x half> @llvm.spv.resource.load.typedbuffer({halves}, i32)
    declare void @llvm.spv.resource.store.typedbuffer({halves}, i32, <2 x half>)
    declare <4 x float> @__spirv_ImageRead({plane}, <2 x i32>)
    declare void @__spirv_ImageWrite({plane}, <2 x i32>, <4 x float>)"""
    body = f"""
    %lane = call i32 @llvm.spv.thread.id.i32(i32 0)
    %halves = load {halves}, ptr addrspace(2) @halves
    %pair = call <2 x half> @llvm.spv.resource.load.typedbuffer({halves} %halves, i32 %lane)
    %swapped = shufflevector <2 x half> %pair, <2 x half> poison, <2 x i32> <i32 1, i32 0>
    call void @llvm.spv.resource.store.typedbuffer({halves} %halves, i32 %lane, <2 x half> %swapped)
    %plane = load {plane}, ptr addrspace(2) @plane
    %top = insertelement <2 x i32> zeroinitializer, i32 %lane, i32 0
    %bottom = insertelement <2 x i32> %top, i32 1, i32 1
    %texel = call <4 x float> @__spirv_ImageRead({plane} %plane, <2 x i32> %top)
    call void @__spirv_ImageWrite({plane} %plane, <2 x i32> %bottom, <4 x float> %texel)"""
    pairs, texels = np.arange(8, dtype=np.float16).reshape(4, 2), np.arange(32, dtype=np.float32).reshape(2, 4, 4)
    given = {"halves": Image(pairs, "1d_buffer"), "plane": Image(texels)}
    found = dispatch(translate(written("compute", declarations, body)), given)
    assert_array_equal(found["halves"], pairs[:, ::-1])
    assert_array_equal(found["plane"], texels[[0, 0]])


def test_the_wave_and_barrier_intrinsics_of_later_llvms():
    lane = np.arange(4)
    cases = {
        "wave.prefix.sum(i32 %next)": [0, 1, 3, 6],
        "wave.prefix.product(i32 %next)": [1, 1, 2, 6],
        "wave.product(i32 %next)": 24,
        "wave.reduce.and(i32 %next)": 0,
        "wave.reduce.or(i32 %next)": 7,
        "wave.reduce.xor(i32 %next)": 4,
        "subgroup.prefix.bit.count(i1 %odd)": [0, 0, 1, 1],
        "quad.read.across.x(i32 %lane)": lane ^ 1,
        "quad.read.across.y(i32 %lane)": lane ^ 2,
        "quad.read.across.diagonal(i32 %lane)": lane ^ 3,
    }
    declarations = variable("out", 11, "[0 x i32]", (33, 0))
    body = "%lane = call i32 @llvm.spv.thread.id.i32(i32 0)\n%next = add i32 %lane, 1\n%odd = trunc i32 %lane to i1\n"
    for index, call in enumerate(cases):
        declarations += f"declare i32 @llvm.spv.{call}\n"
        body += f"""%v{index} = call i32 @llvm.spv.{call}
        %p{index} = getelementptr [4 x i32], ptr addrspace(11) @out, i32 {index}, i32 %lane
        store i32 %v{index}, ptr addrspace(11) %p{index}\n"""
    for barrier in ("group.memory.barrier", "device.memory.barrier.with.group.sync"):
        declarations += f"declare void @llvm.spv.{barrier}()\n"
        body += f"call void @llvm.spv.{barrier}()\n"
    found = dispatch(translate(written("compute", declarations, body)), {"out": words(len(cases), 4)})["out"]
    for row, (call, expected) in zip(found, cases.items(), strict=True):
        assert_array_equal(row, expected, err_msg=call)


@pytest.mark.parametrize(("level", "flags"), [("O0", ("-g",)), ("O1", ()), ("O3", ("-g",))])
def test_statics_structs_matrices_and_control_flow(level, flags):
    source = """
    struct Item { bool keep; uint2 pair; float weights[2]; };
    struct Push { uint rounds; float3 bias; };
    [[vk::push_constant]] Push push;
    [[vk::constant_id(0)]] const bool doubles = false;
    [[vk::constant_id(1)]] const float scale = 0.5;
    StructuredBuffer<Item> Items; RWStructuredBuffer<Item> Copies; RWStructuredBuffer<float> O;
    static const uint primes[5] = {2, 3, 5, 7, 11};
    static uint calls = 100;
    groupshared uint mirrors[4];
    uint step(uint old, out uint odd) { calls++; uint made = old * 3 + primes[old % 5]; odd = made & 1; return made; }
    [numthreads(4,1,1)] void main(uint lane : SV_GroupIndex) {
        mirrors[3 - lane] = lane;
        GroupMemoryBarrierWithGroupSync();
        Item item = Items[mirrors[lane]];
        uint value = item.pair[lane & 1];
        [loop] for (uint round = 0; round < push.rounds; round++) {
            uint odd;
            value = step(value, odd);
            switch (value % 3) { case 0: continue; case 1: value += odd; break; default: if (!item.keep) round = 99; }
        }
        float4x4 grid = 1.0f;
        grid[lane][2] = item.weights[lane >> 1];
        O[lane] = (value + calls + grid[lane][2] + grid[3 - lane][2] + push.bias[lane % 3]) * scale * (doubles ? 2 : 1);
        item.keep = !item.keep;
        Copies[lane] = item;
    }"""
    items = np.array([(at & 1, (at, 9 * at), (at / 2, -at)) for at in range(4)], "u4, 2u4, 2f4")
    given = {"Items": items, "Copies": np.zeros_like(items), "O": floats(4), "push": np.float32([0, 10, 20, 30, 0])}
    given["push"].view(np.uint32)[0] = 4
    result = translate(compile_hlsl(source, level=level, flags=flags), debug=True)
    found = dispatch(result, given, constants={0: 1})
    for lane, (keep, pair, weights) in enumerate(items[::-1]):
        value, calls = int(pair[lane & 1]), 100
        for _ in range(4):
            calls, value = calls + 1, value * 3 + (2, 3, 5, 7, 11)[value % 5]
            if value % 3 == 1:
                value += value & 1
            elif value % 3 == 2 and not keep:
                break
        assert found["O"][lane] == value + calls + weights[lane >> 1] + 1 + (10, 20, 30)[lane % 3]
    items["f0"] ^= 1
    assert_array_equal(found["Copies"], items[::-1])


@pytest.mark.parametrize("level", LEVELS)
def test_matrices_in_a_cbuffer_and_the_members_after_them(level):
    source = """
    struct Held { float4x4 inner; float last; };
    cbuffer C { float4x4 M; float after; float4x4 Many[2]; matrix<float,4,3> Tall; Held held; float end; };
    RWStructuredBuffer<float> O;
    [numthreads(2,1,1)] void main(uint n : SV_GroupIndex) {
        uint at = 7 * n;
        O[at] = M[1][1]; O[at + 1] = after; O[at + 2] = Many[n][2][n]; O[at + 3] = Tall[3][2];
        O[at + 4] = held.inner[n][3]; O[at + 5] = held.last; O[at + 6] = end;
    }"""
    result = translate(compile_hlsl(source, level=level))
    assert ["'Tall'" in warning.message for warning in result.warnings] == [True]
    members = {"M": 0, "after": 64, "Many": 80, "Tall": 208, "held": 256, "end": 324}
    assert (resources_of(result)["C"]["members"], resources_of(result)["C"]["size"]) == (members, 336)
    found = dispatch(result, {"C": np.arange(84, dtype=np.float32), "O": floats(2, 7)})["O"]
    assert found.tolist() == [[5, 16, 22 + 20 * n, 63, 76 + n, 80, 81] for n in range(2)]


@pytest.mark.parametrize("level", LEVELS)
def test_the_work_group_size_as_an_input(level):
    source = """[[vk::ext_builtin_input(25)]] static const uint3 size;
    RWStructuredBuffer<uint> O;
    [numthreads(3,2,1)] void main(uint3 id : SV_GroupThreadID) { O[id.x] = size[id.x] + 10 * size.x; }"""
    assert dispatch(translate(compile_hlsl(source, level=level)), {"O": words(3)})["O"].tolist() == [33, 32, 31]


def test_the_layouts_and_intrinsics_of_clang_23():
    result = translate((SHADERS / "cs_clang23.ll").read_text())
    assert [resources_of(result)[name]["size"] for name in ("I", "Ps", "C")] == [12, 36, 160]
    texels, records = np.arange(16, dtype=np.float32).reshape(2, 2, 4), np.arange(18, dtype=np.float32).reshape(2, 9)
    given = {"C": np.arange(40, dtype=np.float32), "I": 100 + np.arange(9, dtype=np.float32), "Ps": records}
    given |= {"O": floats(2, 8), "Raw": np.arange(5, dtype=np.uint32), "T": Image(texels), "U": words(2)}
    found = dispatch(result, given)
    assert found["O"].tolist() == [[13, 101 + 3 * t, 7 + 9 * t, 18 + 4 * t, 27, 33, 36, 20] for t in range(2)]
    assert found["Ps"][:, :4].tolist() == [[103, 104, 105, 3], [106, 107, 108, 12]]
    assert (found["Raw"].tolist(), found["U"].tolist()) == ([2, 3, 2, 3, 4], [3, 12])
    assert_array_equal(found["T"], [texels[0], texels[0, ::-1]])


def test_a_pointer_may_be_in_a_resource_or_a_variable():
    declarations = variable("out", 11, "[0 x i32]", (33, 0))
    body = """%lane = call i32 @llvm.spv.flattened.thread.id.in.group()
    %own = alloca i32
    store i32 7, ptr %own
    %at = getelementptr i32, ptr addrspace(11) @out, i32 %lane
    %cast = addrspacecast ptr addrspace(11) %at to ptr
    %odd = trunc i32 %lane to i1
    %either = select i1 %odd, ptr %own, ptr %cast
    %old = load volatile i32, ptr %either
    %new = add i32 %old, 100
    store i32 %new, ptr addrspace(11) %at"""
    found = dispatch(translate(written("compute", declarations, body)), {"out": np.arange(4, dtype=np.uint32)})
    assert found["out"].tolist() == [100, 107, 102, 107]


@pytest.mark.parametrize("level", LEVELS)
def test_a_measured_buffer_is_one_block_on_opengl(level):
    source = """
    struct S { float4 a; uint b; };
    RWStructuredBuffer<S> B; RWStructuredBuffer<uint> Many[3]; groupshared float4 held[4];
    [numthreads(4,1,1)] void main(uint lane : SV_GroupIndex) {
        uint count, more, stride;
        B.GetDimensions(count, stride);
        Many[1].GetDimensions(more, stride);
        held[lane] = B[lane].a;
        GroupMemoryBarrierWithGroupSync();
        B[3 - lane].a = held[lane];
        B[lane].b = 10 * count + more;
    }"""
    ir, records = compile_hlsl(source, level=level), np.arange(25, dtype=np.uint32).reshape(5, 5)
    assert translate(ir, target_env="opengl4.6").assembly().count(" Binding ") == 2
    found = dispatch(translate(ir), {"B": records, "Many": [words(1), words(7), words(1)]})["B"]
    assert_array_equal(found[:4], np.column_stack([records[3::-1, :4], [57] * 4]))
