"""Graphics stages: pixels on lavapipe, interfaces, and what is refused."""

import re
import subprocess
import sys
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shading import SHADERS, compile_hlsl, draw, resources_of, translate, variable, written
from support import ROOT, Image, Sampler, driver_variables

import llspv

EXAMPLE = ROOT / "examples" / "render"
INPUT, OUTPUT = 7, 8
BUILT_IN, PATCH, LOCATION, COMPONENT, INDEX, BINDING = 11, 15, 30, 31, 32, 33
VEC2, VEC4, IVEC2 = "<2 x float>", "<4 x float>", "<2 x i32>"
TEXTURE, SAMPLER = 'target("spirv.Image", float, 1, 2, 0, 0, 1, 0)', 'target("spirv.Sampler")'

# One triangle that covers the canvas, and where the 8 x 8 pixels' centres lie on it, from 0 to 1.
COVER = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)
Y, X = (np.mgrid[:8, :8] + 0.5) / 8
VERTEX = """
struct Out { float4 position : SV_Position; float2 uv : UV; float light : LIGHT; int k : K; float2 many[3] : MANY; };
Out main(float2 p : POSITION) {
    Out o = {float4(p, 0, 1), p * 0.5 + 0.5, 0.5, 2, 1, 2, 3, 4, p};
    return o;
}"""
UV = variable("uv", INPUT, VEC2, (LOCATION, 0))
COLOUR = variable("colour", OUTPUT, VEC4, (LOCATION, 0))
SAMPLING = UV + COLOUR + variable("texture", 2, TEXTURE, (BINDING, 0)) + variable("sampler", 2, SAMPLER, (BINDING, 1))
LOADS = f"""%uv = load {VEC2}, ptr addrspace(7) @uv
%t = load {TEXTURE}, ptr addrspace(2) @texture
%s = load {SAMPLER}, ptr addrspace(2) @sampler
"""
TEXELS = np.arange(64, dtype=np.float32).reshape(4, 4, 4) / 64


def vertex(**options):
    return translate(compile_hlsl(VERTEX, "vertex"), **options)


def fixture(name, **options):
    return translate((SHADERS / f"{name}.ll").read_text(), **options)


def declaration(type, call):
    """Of a texture intrinsic, from a call to it."""
    name, _, arguments = call.partition("(")
    types = re.findall(r"(?:^|, )(target\(.*?\)|<\d x \w+>|float|i32) ", re.sub(r"> <.*?>", "> 0", arguments))
    return f"declare {type} @llvm.spv.resource.{name}({', '.join(types)})\n"


def sampling(call):
    """A fragment shader whose colour is that texture intrinsic's result."""
    body = f"{LOADS} %c = call {VEC4} @llvm.spv.resource.{call}\n store {VEC4} %c, ptr addrspace(8) @colour"
    return written("pixel", SAMPLING + declaration(VEC4, call), body)


def doubled(texels):
    return texels.repeat(2, 0).repeat(2, 1)


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.2", "vulkan1.3", "opengl4.6"])
def test_the_fixtures_validate(target_env):
    names = ["ps_int", "ps_min", "vs_min", "vs_struct"] + ([] if target_env == "opengl4.6" else ["cs_buf", "cs_push"])
    text = {name: fixture(name, target_env=target_env).assembly() for name in names}
    assert ("OriginLowerLeft" if target_env == "opengl4.6" else "OriginUpperLeft") in text["ps_min"]
    assert (" Flat" in text["ps_int"], " Flat" in text["ps_min"]) == (True, False)
    assert ("OpDemoteToHelperInvocation" if target_env == "vulkan1.3" else "OpKill") in text["ps_min"]


def test_the_layout_lists_inputs_outputs_and_resources():
    assert fixture("vs_struct").layout["shaders"] == [
        {
            "name": "main",
            "stage": "vertex",
            "inputs": [
                {"name": "POSITION0", "type": "<3 x float>", "location": 0},
                {"name": "TEXCOORD0", "type": VEC2, "location": 1},
            ],
            "outputs": [
                {"name": "SV_Position", "type": VEC4, "builtin": "Position"},
                {"name": "TEXCOORD0.1", "type": VEC2, "location": 0},
            ],
            "resources": [
                {"name": "C", "kind": "uniform_buffer", "set": 0, "binding": 0, "count": 1, "size": 96}
                | {"members": {"scale": 0, "bias": 16, "off": 32, "arr": 48}}
            ],
        }
    ]


def test_a_vertex_shader_reads_its_cbuffer():
    constants = np.zeros(24, np.float32)
    constants[[0, 1, 3, 4, 8, 16]] = 0.5, 1, 1, 0.25, -1.5, 0.75
    source = "float4 main(float2 uv : UV) : SV_Target { return float4(uv, 0, 1); }"
    corners = np.array([[1, -9, 0], [1, 9, 0], [19, 0, 0]], np.float32)
    stages = [fixture("vs_struct"), translate(compile_hlsl(source, "pixel"))]
    pixels, _ = draw(stages, [corners, np.full((3, 2), 0.5, np.float32)], {"C": constants})
    assert_allclose(pixels, np.where((X > 0.5)[..., None], [0.5, 0.5, 0, 1], 0), atol=1e-6)


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
def test_a_pair_samples_a_texture_and_discards(target_env):
    fragment = translate((EXAMPLE / "cutout.ll").read_text(), target_env=target_env)
    given = {"tiles": Image(TEXELS), "nearest": Sampler(normalized=True)}
    pixels, _ = draw([vertex(target_env=target_env), fragment], [COVER], given)
    lit = np.dstack([TEXELS[..., :3] * 0.5, np.ones((4, 4))])
    assert_allclose(pixels, doubled(np.where(TEXELS[..., 3:] < 0.5, 0, lit)), atol=1e-6)
    assert (pixels[..., 3] == 0).sum() == 32


def test_the_pair_validates_for_opengl():
    translate((EXAMPLE / "cube.ll").read_text(), target_env="opengl4.6")
    fragment = translate((EXAMPLE / "cutout.ll").read_text(), target_env="opengl4.6")
    assert [(name, each["kind"]) for name, each in resources_of(fragment).items()] == [
        ("tiles", "combined_image_sampler")
    ]
    assert "OpTypeSampler" not in fragment.assembly()


def test_arrays_of_buffers_validate_for_opengl():
    source = """RWStructuredBuffer<float> A[3]; RWStructuredBuffer<float> B; Buffer<float> C; [numthreads(1,1,1)]
    void main(uint3 g : SV_GroupID) { uint n, s; B.GetDimensions(n, s); A[g.x][n] = B[0] + C[1]; }"""
    result = translate(compile_hlsl(source), target_env="opengl4.6")
    assert {name: each["binding"] for name, each in resources_of(result).items()} == {"A": 0, "B": 3, "C": 4}


def test_the_example_draws_the_picture_in_the_docs(tmp_path):
    def pixels(path):
        rows = np.frombuffer(zlib.decompress(path.read_bytes()[41:-16]), np.uint8).reshape(256, -1)
        return rows[:, 1:].reshape(256, 256, 4).astype(int)

    command = [sys.executable, EXAMPLE / "render.py", tmp_path / "cube.png"]
    assert subprocess.run(command, env=driver_variables("lavapipe"), check=True, capture_output=True).stdout == b""
    differs = np.abs(pixels(tmp_path / "cube.png") - pixels(ROOT / "docs" / "cube.png")).max(axis=2) > 2
    assert differs.mean() < 0.005


@pytest.mark.parametrize(("target_env", "level"), [("vulkan1.1", "O0"), ("vulkan1.1", "O2"), ("vulkan1.3", "O2")])
def test_a_discarded_pixel_feeds_derivatives_but_writes_nothing(target_env, level):
    source = """struct Pair { uint a[2]; };
    RWStructuredBuffer<uint> Seen; RWStructuredBuffer<Pair> Pairs; RWBuffer<uint> Texels;
    __attribute__((noinline)) void cut(uint x) { clip(x % 2 ? -1.0 : 1.0); }
    float4 main(float4 at : SV_Position, float2 uv : UV) : SV_Target {
        cut(at.x);
        uint pixel = uint(at.y) * 8 + uint(at.x);
        Seen[pixel] = Texels[pixel] = 1;
        Pairs[pixel] = Pairs[64];
        return float4(ddx(3 * uv.x), __builtin_hlsl_elementwise_ddy_fine(uv.y), __builtin_spirv_fwidth(uv.x), 1);
    }"""
    fragment = translate(compile_hlsl(source, "pixel", level), target_env=target_env)
    zeros = np.zeros((64, 1), np.uint32)
    given = {"Seen": zeros, "Texels": Image(zeros, "1d_buffer"), "Pairs": np.uint32([[0, 0]] * 64 + [[1, 1]])}
    pixels, found = draw([vertex(target_env=target_env), fragment], [COVER], given)
    kept = np.tile([1, 0], (8, 4))
    assert_allclose(pixels, kept[..., None] * [3 / 8, 1 / 8, 1 / 8, 1], atol=1e-5)
    for name in given:
        assert_array_equal(found[name][:64, -1].reshape(8, 8), kept, err_msg=name)


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_flat_and_array_inputs_and_a_plain_kill(level):
    source = """
    float4 main(float4 at : SV_Position, float2 uv : UV, float light : LIGHT, int k : K, float2 many[3] : MANY)
        : SV_Target { clip(0.5 - uv.y); return float4(k, many[uint(at.x) % 2].y, many[k].x, light); }"""
    fragment = translate(compile_hlsl(source, "pixel", level), target_env="vulkan1.2")
    pixels, _ = draw([vertex(target_env="vulkan1.2"), fragment], [COVER])
    expected = np.dstack([np.full((8, 8), 2), np.tile([2, 4], (8, 4)), 2 * X - 1, np.full((8, 8), 0.5)])
    assert_allclose(pixels, expected * (Y < 0.5)[..., None], atol=1e-5)


def test_interface_variables_by_byte_offset():
    declarations = variable("many", INPUT, f"[3 x {VEC2}]", (LOCATION, 3)) + variable("k", INPUT, "i32", (LOCATION, 2))
    declarations += variable("front", INPUT, "i32", (BUILT_IN, 17)) + variable("depth", OUTPUT, "float", (BUILT_IN, 22))
    body = """
    %k = load i32, ptr addrspace(7) @k
    %flat = getelementptr float, ptr addrspace(7) @many, i32 %k
    call void @llvm.memcpy(ptr addrspace(8) @colour, ptr addrspace(7) %flat, i64 8, i1 false)
    %pair = load i64, ptr addrspace(7) @many
    %high = lshr i64 %pair, 32
    %bits = trunc i64 %high to i32
    %front = load i32, ptr addrspace(7) @front
    %back = icmp eq i32 %front, 0
    %lane = getelementptr float, ptr addrspace(8) @colour, i32 %k
    %last = getelementptr i8, ptr addrspace(8) %lane, i32 4
    %either = select i1 %back, ptr addrspace(8) %last, ptr addrspace(8) @depth
    store float 0.25, ptr addrspace(8) %last
    store float 0.5, ptr addrspace(8) %either
    store i32 %bits, ptr addrspace(8) %lane"""
    fragment = translate(written("pixel", declarations + COLOUR, body))
    assert "DepthReplacing" in fragment.assembly()
    for corners, last in ((COVER, 0.5), (COVER[::-1].copy(), 0.25)):
        assert_allclose(draw([vertex(), fragment], [corners])[0], np.broadcast_to([3, 4, 2, last], (8, 8, 4)))


def test_the_texture_intrinsics():
    given = f"{TEXTURE} %t, {SAMPLER} %s, {VEC2} %uv"
    zero, right = f"{IVEC2} zeroinitializer", f"{IVEC2} <i32 1, i32 0>"
    small = 1 + TEXELS[:2, :2]
    shifted = doubled(TEXELS[:, [1, 2, 3, 3]])
    steep = f"{VEC2} <float 0.5, float 0.0>, {VEC2} <float 0.0, float 0.5>"
    corner = f"{TEXTURE} %t, {SAMPLER} %s, {VEC2} splat (float 0.25)"
    cases = [
        (f"sample({given}, {right})", shifted),
        (f"samplebias({given}, float 2.0, {zero})", doubled(doubled(small))),
        (f"samplelevel({given}, float 0.0, {right})", shifted),
        (f"samplegrad({given}, {steep}, {zero})", doubled(doubled(small))),
        (f"gather({corner}, i32 2, {zero})", TEXELS[[1, 1, 0, 0], [0, 1, 1, 0], 2]),
        (f"load.level({TEXTURE} %t, {IVEC2} <i32 0, i32 1>, i32 1, {right})", small[1, 1]),
    ]
    resources = {"texture": Image(TEXELS, mipmaps=(small,)), "sampler": Sampler(normalized=True)}
    for call, expected in cases:
        pixels, _ = draw([vertex(), translate(sampling(call))], [COVER], resources)
        assert_allclose(pixels, np.broadcast_to(expected, (8, 8, 4)), atol=1e-6, err_msg=call)


def test_texture_queries():
    size, level = (
        f"getdimensions.levels.xy({TEXTURE} %t, i32 1)",
        f"calculate.lod.unclamped({TEXTURE} %t, {SAMPLER} %s, {VEC2} %uv)",
    )
    body = f"""{LOADS}
    %size = call <3 x i32> @llvm.spv.resource.{size}
    %level = call float @llvm.spv.resource.{level}
    %numbers = uitofp <3 x i32> %size to <3 x float>
    store <3 x float> %numbers, ptr addrspace(8) @colour
    store float %level, ptr addrspace(8) getelementptr (i8, ptr addrspace(8) @colour, i32 12)"""
    fragment = translate(
        written("pixel", SAMPLING + declaration("<3 x i32>", size) + declaration("float", level), body)
    )
    texture = Image(np.zeros((8, 32, 4), np.float32), mipmaps=(np.zeros((4, 16, 4), np.float32),))
    pixels, _ = draw([vertex(), fragment], [COVER], {"texture": texture, "sampler": Sampler(normalized=True)})
    assert_allclose(pixels[3, 3], [16, 4, 2, 2], atol=0.1)


def test_comparing_and_clamped_samples_validate():
    given = f"{TEXTURE} %t, {SAMPLER} %s, {VEC2} %uv"
    calls = [
        ("float", f"samplecmp.clamp({given}, float 0.5, {IVEC2} splat (i32 1), float 2.0)", "Dref", "Offset|MinLod"),
        ("float", f"samplecmplevelzero({given}, float 0.5, {IVEC2} zeroinitializer)", "DrefExplicitLod", " Lod "),
        (VEC2, f"sample.clamp({given}, {IVEC2} zeroinitializer, float 2.0)", "SampleImplicitLod", " MinLod "),
        (VEC4, f"gather.cmp({given}, float 0.5, {IVEC2} %moving)", "DrefGather", " Offset "),
    ]  # fmt: skip
    for type, call, op, operands in calls:
        body = f"""{LOADS} %moving = fptosi {VEC2} %uv to {IVEC2}
        %c = call {type} @llvm.spv.resource.{call}
        store {type} %c, ptr addrspace(8) @colour"""
        text = translate(written("pixel", SAMPLING + declaration(type, call), body)).assembly()
        assert any(op in line and operands in line for line in text.splitlines())


def test_sampling_interpolating_and_killing_through_spirv_calls():
    combined = TEXTURE.replace("Image", "SampledImage")
    declarations = f"""{SAMPLING}
    declare {combined} @__spirv_SampledImage({TEXTURE}, {SAMPLER})
    declare {VEC4} @__spirv_ImageSampleProjExplicitLod({combined}, <3 x float>, i32, float)
    declare {VEC2} @__spirv_glsl_InterpolateAtOffset(ptr addrspace(7), {VEC2})
    declare void @__spirv_Kill()"""
    body = f"""{LOADS}
    %both = call {combined} @__spirv_SampledImage({TEXTURE} %t, {SAMPLER} %s)
    %near = call {VEC2} @__spirv_glsl_InterpolateAtOffset(ptr addrspace(7) @uv, {VEC2} <float 0.25, float 0.0>)
    %x = extractelement {VEC2} %near, i32 0
    %right = fcmp ogt float %x, 0.5625
    br i1 %right, label %kill, label %sample
    kill:
    call void @__spirv_Kill()
    br label %sample
    sample:
    %at = shufflevector {VEC2} %uv, {VEC2} splat (float 2.0), <3 x i32> <i32 0, i32 1, i32 2>
    %c = call {VEC4} @__spirv_ImageSampleProjExplicitLod({combined} %both, <3 x float> %at, i32 2, float 0.0)
    store {VEC4} %c, ptr addrspace(8) @colour"""
    given = {"texture": Image(TEXELS), "sampler": Sampler(normalized=True)}
    pixels, _ = draw([vertex(), translate(written("pixel", declarations, body))], [COVER], given)
    assert_allclose(pixels, doubled(doubled(TEXELS[:2, :2])) * (X < 0.5)[..., None])


def test_interpolation_decorations_are_kept_only_where_they_belong():
    flat = (LOCATION, 0), (14,)
    body = f"%v = load {VEC4}, ptr addrspace(7) @in\nstore {VEC4} %v, ptr addrspace(8) @out"
    for stage in ("vertex", "pixel"):
        ir = written(stage, variable("in", INPUT, VEC4, *flat) + variable("out", OUTPUT, VEC4, *flat), body)
        assert translate(ir).assembly().count(" Flat") == 1
    with pytest.raises(llspv.TranslationError, match="'in' is an input of two stages"):
        llspv.translate(f'{ir}\ndefine void @other() "hlsl.shader"="vertex" {{\n{body}\nret void\n}}')


def test_tessellation_and_geometry_through_spirv_calls():
    """The evaluation stage halves the triangle about the centre, and the geometry stage mirrors it."""
    corners = variable("corners", INPUT, f"[3 x {VEC4}]", (BUILT_IN, 0))
    position = variable("position", OUTPUT, VEC4, (BUILT_IN, 0))
    control = written(
        "hull",
        f"""{corners}
        {variable("passed", OUTPUT, f"[3 x {VEC4}]", (BUILT_IN, 0))}
        {variable("outer", OUTPUT, "[4 x float]", (BUILT_IN, 11), (PATCH,))}
        {variable("inner", OUTPUT, "[2 x float]", (BUILT_IN, 12), (PATCH,))}
        {variable("scale", OUTPUT, "float", (LOCATION, 0), (PATCH,))}
        declare i32 @__spirv_BuiltInInvocationId()""",
        f"""%id = call i32 @__spirv_BuiltInInvocationId()
        %from = getelementptr {VEC4}, ptr addrspace(7) @corners, i32 %id
        %to = getelementptr {VEC4}, ptr addrspace(8) @passed, i32 %id
        %corner = load {VEC4}, ptr addrspace(7) %from
        store {VEC4} %corner, ptr addrspace(8) %to
        store {VEC4} splat (float 2.0), ptr addrspace(8) @outer
        store {VEC2} splat (float 2.0), ptr addrspace(8) @inner
        store float 0.5, ptr addrspace(8) @scale""",
        [(26, 3)],
    )
    weighted = "".join(
        f"""%p{at} = load {VEC2}, ptr addrspace(7) getelementptr ({VEC4}, ptr addrspace(7) @corners, i32 {at})
        %w{at} = shufflevector <3 x float> %weights, <3 x float> poison, {IVEC2} splat (i32 {at})
        %sum{at + 1} = call {VEC2} @llvm.fmuladd({VEC2} %p{at}, {VEC2} %w{at}, {VEC2} %sum{at})
        """
        for at in range(3)
    )
    evaluation = written(
        "domain",
        f"""{corners} {position} {variable("scale", INPUT, "float", (LOCATION, 0), (PATCH,))}
        @__spirv_BuiltInTessCoord = external addrspace(7) global <3 x float>""",
        f"""%weights = load <3 x float>, ptr addrspace(7) @__spirv_BuiltInTessCoord
        %sum0 = freeze {VEC2} zeroinitializer
        {weighted}
        %scale = load float, ptr addrspace(7) @scale
        %w = fdiv float 1.0, %scale
        %xyz = shufflevector {VEC2} %sum3, {VEC2} zeroinitializer, <4 x i32> <i32 0, i32 1, i32 2, i32 2>
        %whole = insertelement {VEC4} %xyz, float %w, i32 3
        store {VEC4} %whole, ptr addrspace(8) @position""",
        [(22,), (1,), (4,)],
    )
    geometry = written(
        "geometry",
        f"{corners} {position} declare void @__spirv_EmitVertex()\n declare void @__spirv_EndPrimitive()",
        f"""br label %loop
        loop:
        %at = phi i32 [0, %entry], [%next, %loop]
        %from = phi ptr addrspace(7) [@corners, %entry], [%after, %loop]
        %corner = load {VEC4}, ptr addrspace(7) %from
        %mirrored = fmul {VEC4} %corner, <float -1.0, float 1.0, float 1.0, float 1.0>
        store {VEC4} %mirrored, ptr addrspace(8) @position
        call void @__spirv_EmitVertex()
        %after = getelementptr {VEC4}, ptr addrspace(7) %from, i32 1
        %next = add i32 %at, 1
        %more = icmp ult i32 %next, 3
        br i1 %more, label %loop, label %done
        done:
        call void @__spirv_EndPrimitive()""",
        [(22,), (29,), (26, 3), (0, 1)],
    )
    white = compile_hlsl("float4 main() : SV_Target { return 1; }", "pixel")
    stages = [fixture("vs_min"), *map(translate, (control, evaluation, geometry, white))]
    assert [stage.layout["features"] for stage in stages[2:4]] == [["tessellationShader"], ["geometryShader"]]
    triangle = np.array([[0, 0, 0, 1], [20, 0, 0, 1], [0, 2, 0, 1]], np.float32)
    pixels, _ = draw(stages, [triangle], topology="patch_list")
    assert_array_equal(pixels[..., 0], (X < 0.5) & (Y > 0.5) & (Y < 0.75))


def outputs(*variables):
    declarations = "".join(variable(f"v{at}", OUTPUT, *each) for at, each in enumerate(variables))
    stores = "".join(f"store {each[0]} zeroinitializer, ptr addrspace(8) @v{at}\n" for at, each in enumerate(variables))
    return written("pixel", declarations, stores)


def test_outputs_may_share_a_location_by_component_or_index():
    first = (LOCATION, 0)
    result = translate(outputs((VEC2, first), (VEC2, first, (COMPONENT, 2)), (VEC4, first, (INDEX, 1))))
    assert [each["location"] for each in result.layout["shaders"][0]["outputs"]] == [0, 0, 0]


DERIVATIVE = f"""%uv = load {VEC2}, ptr addrspace(7) @uv
%slope = call {VEC2} @llvm.spv.ddx({VEC2} %uv)
store {VEC2} %slope, ptr addrspace(8) @colour"""
REFUSED = {
    "the outputs 'v0' and 'v1' are both on location 1": outputs((VEC4, (LOCATION, 1)), ("float", (LOCATION, 1))),
    "are both on location 2": outputs((f"[3 x {VEC4}]", (LOCATION, 0)), ("float", (LOCATION, 2), (COMPONENT, 3))),
    "'v0' needs either a Location or a BuiltIn": outputs((VEC4,)),
    "which no input or output can have": outputs(("<8 x float>", (LOCATION, 0))),
    "9999 is no BuiltIn": outputs(("float", (BUILT_IN, 9999))),
    "the input 'uv' is written": written("pixel", UV, "store float 0.0, ptr addrspace(7) @uv"),
    "OpDPdx is only for fragment shaders": written("vertex", UV + COLOUR, DERIVATIVE),
    "Position is no output of a fragment shader": outputs((VEC4, (BUILT_IN, 0))),
    "no work-group to synchronise": written("pixel", "", "call void @llvm.spv.group.memory.barrier.with.group.sync()"),
    "used, but never bound": sampling(f"sample({TEXTURE} %t, {SAMPLER} poison, {VEC2} %uv, i32 0)"),
    "the arguments of 'llvm.spv.resource.sample' do not fit": sampling(f"sample({TEXTURE} %t, {SAMPLER} %s)"),
    "needs the execution mode InputPoints or": written("geometry", "", ""),
    "neither OriginLowerLeft nor": written("pixel", "", "", [(8,)]),
    "'llvm.spv.unreachable' is not supported": written("pixel", "", "call void @llvm.spv.unreachable()"),
    "both kernels and shaders": written("pixel", "define spir_kernel void @k() { ret void }", ""),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(REFUSED[message])


def test_refusals_by_environment():
    for name, target_env, message in (
        ("cs_push", "opengl4.6", "OpenGL has no push constants"),
        ("cs_buf", "opengl4.6", "OpenGL has no descriptor sets"),
        ("vs_min", "opencl", "vulkan"),
    ):
        with pytest.raises(llspv.TranslationError, match=message):
            fixture(name, target_env=target_env)


def test_a_member_that_clang_misplaces_is_refused():
    source = "struct T { float a; float4 b; }; cbuffer K { T t; }; float4 main() : SV_Target { return t.b; }"
    with pytest.raises(llspv.TranslationError, match="'t' is read past a gap"):
        llspv.translate(compile_hlsl(source, "pixel"))


def test_a_library_of_two_stages():
    source = """cbuffer Tint { float4 tint; };
    __attribute__((noinline)) float4 tinted(float4 colour) { return colour * tint; }
    [shader("vertex")] float4 move(float4 p : POSITION) : SV_Position { return tinted(p); }
    [shader("pixel")] float4 paint(int k : K) : SV_Target { return tinted(k); }"""
    ir = compile_hlsl(source, "library")
    found = [
        (each["name"], each["stage"], [one["name"] for one in each["inputs"] + each["outputs"] + each["resources"]])
        for each in translate(ir).layout["shaders"]
    ]
    assert found == [
        ("move", "vertex", ["POSITION0", "SV_Position", "Tint"]),
        ("paint", "fragment", ["K0", "SV_Target0", "Tint"]),
    ]
    assert [each["name"] for each in translate(ir, entry="paint").layout["shaders"]] == ["paint"]


@pytest.mark.parametrize(
    ("source", "locations"),
    [
        ("float4 main() : SV_Target1 { return 1; }", {"SV_Target1": 1}),
        ("[[vk::location(5)]] float4 main() : SV_Target1 { return 1; }", {"SV_Target1": 5}),
        (
            "struct O { float4 a : SV_Target3; float4 b : SV_Target0; }; O main() { O o; o.a = 1; o.b = 2; return o; }",
            {"SV_Target3": 3, "SV_Target0": 0},
        ),
    ],
)
def test_a_target_is_written_to_the_attachment_that_it_names(source, locations):
    result = translate(compile_hlsl(source, "pixel"))
    assert {each["name"]: each["location"] for each in result.layout["shaders"][0]["outputs"]} == locations
    assert all(f"Location {location}" in result.assembly() for location in locations.values())
