"""A module for each graphics stage. None declares a capability: spirv-val checks those that the builder derives."""

import pytest
from support import validate

from llspv.spirv import Module, disassemble


class Stage:
    def __init__(self, model, *modes, version=(1, 0)):
        module = self.module = Module(version)
        module.memory_model("Logical", "GLSL450")
        self.bool, self.f32 = module.intern("OpTypeBool"), module.intern("OpTypeFloat", 32)
        self.u32, self.i32 = module.intern("OpTypeInt", 32, 0), module.intern("OpTypeInt", 32, 1)
        self.vec2, self.vec3, self.vec4 = (module.intern("OpTypeVector", self.f32, count) for count in (2, 3, 4))
        self.ivec2, self.ivec3 = (module.intern("OpTypeVector", self.i32, count) for count in (2, 3))
        main = module.function(module.intern("OpTypeVoid"))
        self.emit, self.bindings = main.emit, 0
        module.entry_point(model, main.id, "main")
        for mode in modes:
            module.execution_mode(main.id, *mode)

    def number(self, value):
        return self.module.constant(self.u32, value)

    def zero(self, type):
        return self.module.intern("OpConstantNull", type)

    def array(self, type, count, *decorations):
        return self.module.intern("OpTypeArray", type, self.number(count), decorations=decorations)

    def variable(self, storage, type, *decorations):
        variable = self.module.variable(self.module.intern("OpTypePointer", storage, type))
        for decoration in decorations:
            self.module.decorate(variable, *decoration)
        return variable

    def resource(self, type, storage="UniformConstant", *decorations):
        self.bindings += 1
        return self.variable(storage, type, ("DescriptorSet", 0), ("Binding", self.bindings), *decorations)

    def read(self, type, *decorations):
        return self.emit("OpLoad", type, self.variable("Input", type, *decorations))

    def write(self, type, *decorations, value=None):
        self.emit("OpStore", self.variable("Output", type, *decorations), value or self.zero(type))

    def part(self, storage, type, base, *indices):
        pointer = self.module.intern("OpTypePointer", storage, type)
        return self.emit("OpAccessChain", pointer, base, *map(self.number, indices))

    def image(self, dim, depth=0, arrayed=0, multisampled=0, sampled=1, format="Unknown"):
        type = self.module.intern("OpTypeImage", self.f32, dim, depth, arrayed, multisampled, sampled, format)
        index = [("InputAttachmentIndex", 0)] if dim == "SubpassData" else []
        return self.emit("OpLoad", type, self.resource(type, "UniformConstant", *index))

    def sampled(self, image):
        sampler = self.module.intern("OpTypeSampler")
        type = self.module.intern("OpTypeSampledImage", self.module.value_types[image])
        return self.emit("OpSampledImage", type, image, self.emit("OpLoad", sampler, self.resource(sampler)))

    def finish(self, terminator="OpReturn", environment="vulkan1.3"):
        """The capabilities besides Shader."""
        self.emit(terminator)
        validate(self.module.to_bytes(), environment)
        return set(self.module.capabilities) - {"Shader"}


def fragment(*modes):
    return Stage("Fragment", ("OriginUpperLeft",), *modes)


@pytest.mark.parametrize("environment", ["vulkan1.0", "opengl4.6"])
def test_vertex_with_matrices_and_transform_feedback(environment):
    s = Stage("Vertex", ("Xfb",))
    matrix = s.module.intern("OpTypeMatrix", s.vec4, 4)
    position = s.read(s.vec4, ("Location", 0))
    for order in ("ColMajor", "RowMajor"):
        members = [[("Offset", 0), (order,), ("MatrixStride", 16)], [("Offset", 64)]]
        weights = s.array(s.f32, 4, ("ArrayStride", 16))
        block = s.module.intern("OpTypeStruct", matrix, weights, decorations=[("Block",)], members=members)
        transform = s.emit("OpLoad", matrix, s.part("Uniform", matrix, s.resource(block, "Uniform"), 0))
        position = s.emit("OpMatrixTimesVector", s.vec4, transform, position)
    members = [[("BuiltIn", "Position")], [("BuiltIn", "ClipDistance")]]
    per_vertex = s.module.intern("OpTypeStruct", s.vec4, s.array(s.f32, 1), decorations=[("Block",)], members=members)
    s.emit("OpStore", s.part("Output", s.vec4, s.variable("Output", per_vertex), 0), position)
    s.write(s.vec4, ("Location", 0), ("XfbBuffer", 0), ("XfbStride", 16), ("Offset", 0), ("Invariant",))
    assert s.finish(environment=environment) == {"Matrix", "TransformFeedback", "ClipDistance"}


def test_tessellation_control():
    s = Stage("TessellationControl", ("OutputVertices", 3))
    s.read(s.i32, ("BuiltIn", "InvocationId"))
    s.read(s.array(s.vec4, 32), ("Location", 0))
    s.emit("OpControlBarrier", s.number(2), s.number(4), s.number(0))
    s.write(s.array(s.f32, 4), ("BuiltIn", "TessLevelOuter"), ("Patch",))
    assert s.finish() == {"Tessellation"}


def test_tessellation_evaluation():
    s = Stage("TessellationEvaluation", ("Triangles",), ("SpacingFractionalOdd",), ("VertexOrderCw",), ("PointMode",))
    s.read(s.vec3, ("BuiltIn", "TessCoord"))
    s.read(s.i32, ("BuiltIn", "PrimitiveId"))
    s.write(s.vec4, ("BuiltIn", "Position"))
    assert s.finish() == {"Tessellation"}


def test_geometry_with_streams():
    s = Stage("Geometry", ("Triangles",), ("Invocations", 2), ("OutputPoints",), ("OutputVertices", 2), ("Xfb",))
    s.write(s.i32, ("BuiltIn", "Layer"))
    s.write(s.i32, ("BuiltIn", "ViewportIndex"))
    s.write(s.vec4, ("Location", 0), ("Stream", 1), ("XfbBuffer", 1), ("XfbStride", 16), ("Offset", 0))
    s.emit("OpEmitVertex")
    s.emit("OpEndPrimitive")
    s.emit("OpEmitStreamVertex", s.number(1))
    s.emit("OpEndStreamPrimitive", s.number(1))
    assert s.finish() == {"Geometry", "GeometryStreams", "TransformFeedback", "MultiViewport"}


def test_every_form_of_sample_and_gather():
    s = fragment()
    image, one, offset = s.image("2D"), s.module.constant(s.f32, 1), s.zero(s.ivec2)
    slope = s.zero(s.vec2)
    for sparse in ("", "Sparse"):
        results = {False: s.vec4, True: s.f32}
        if sparse:
            results = {key: s.module.intern("OpTypeStruct", s.u32, type) for key, type in results.items()}
        # The sparse projective forms are reserved.
        for form in ("", "Dref") if sparse else ("", "Dref", "Proj", "ProjDref"):
            given = [s.zero(s.vec3 if "Proj" in form else s.vec2), *([one] if "Dref" in form else [])]
            for level, operands in (
                ("Implicit", []),
                ("Implicit", ["MinLod|ConstOffset|Bias", one, offset, one]),
                ("Explicit", ["Lod", one]),
                ("Explicit", ["ConstOffset|Grad", offset, slope, slope]),
            ):
                op = f"OpImage{sparse}Sample{form}{level}Lod"
                s.emit(op, results["Dref" in form], s.sampled(image), *given, *operands)
        offsets = s.zero(s.array(s.ivec2, 4))
        s.emit(f"OpImage{sparse}Gather", results[False], s.sampled(image), slope, s.number(2), "ConstOffsets", offsets)
        texels = s.emit(f"OpImage{sparse}DrefGather", results[False], s.sampled(image), slope, one, "Offset", offset)
    s.emit("OpImageSparseTexelsResident", s.bool, s.emit("OpCompositeExtract", s.u32, texels, 0))
    s.emit("OpImageSampleImplicitLod", s.vec4, s.sampled(s.image("Cube", arrayed=1)), s.zero(s.vec4))
    s.emit("OpImageSampleImplicitLod", s.vec4, s.sampled(s.image("1D")), one)
    assert s.finish() == {"MinLod", "SparseResidency", "ImageGatherExtended", "SampledCubeArray", "Sampled1D"}
    assert f"Grad|ConstOffset %{slope} %{slope} %{offset}" in disassemble(s.module.to_bytes())


def test_fetches_reads_writes_and_queries():
    s = fragment()
    at, zero, texel = s.zero(s.ivec2), s.number(0), s.zero(s.vec4)
    plain, many = s.image("2D"), s.image("2D", multisampled=1)
    s.emit("OpImageFetch", s.vec4, s.emit("OpImage", s.module.value_types[plain], s.sampled(plain)), at, "Lod", zero)
    s.emit("OpImageFetch", s.vec4, many, at, "Sample", zero)
    s.emit("OpImageFetch", s.vec4, s.image("Buffer"), zero)
    s.emit("OpImageRead", s.vec4, s.image("SubpassData", sampled=2), at)
    s.emit("OpImageWrite", s.image("1D", sampled=2, format="Rgba8"), zero, texel)
    s.emit("OpImageQuerySizeLod", s.ivec2, plain, zero)
    s.emit("OpImageQuerySize", s.ivec2, many)
    s.emit("OpImageQueryLod", s.vec2, s.sampled(plain), s.zero(s.vec2))
    s.emit("OpImageQueryLevels", s.i32, plain)
    s.emit("OpImageQuerySamples", s.i32, many)
    before = set(s.module.capabilities)
    assert before == {"Shader", "SampledBuffer", "InputAttachment", "Sampled1D", "Image1D", "ImageQuery"}
    s.emit("OpImageRead", s.vec4, s.image("2D", 0, 1, 1, 2), s.zero(s.ivec3), "Sample", zero)
    s.emit("OpImageWrite", s.image("Buffer", sampled=2), zero, texel)
    s.emit("OpImageWrite", s.image("Cube", arrayed=1, sampled=2, format="Rg16f"), s.zero(s.ivec3), texel)
    assert s.finish(environment="vulkan1.1") - before == {
        "StorageImageMultisample", "ImageMSArray", "StorageImageReadWithoutFormat", "StorageImageWriteWithoutFormat",
        "ImageBuffer", "ImageCubeArray", "StorageImageExtendedFormats",
    }  # fmt: skip


@pytest.mark.parametrize("terminator", ["OpKill", "OpTerminateInvocation"])
def test_fragment_interpolation_derivatives_and_interlocks(terminator):
    s = fragment(("EarlyFragmentTests",), ("PixelInterlockOrderedEXT",))
    for location, decoration in enumerate(("Flat", "NoPerspective", "Centroid", "Sample")):
        value = s.read(s.vec2, ("Location", location), (decoration,))
    s.emit("glsl.InterpolateAtOffset", s.vec2, s.variable("Input", s.vec2, ("Location", 4)), value)
    for op in ("OpDPdx", "OpDPdy", "OpFwidth"):
        for grain in ("", "Fine", "Coarse"):
            value = s.emit(op + grain, s.vec2, value)
    s.emit("OpBeginInvocationInterlockEXT")
    s.emit("OpEndInvocationInterlockEXT")
    s.emit("OpDemoteToHelperInvocation")
    s.emit("OpIsHelperInvocationEXT", s.bool)
    s.write(s.vec2, ("Location", 0), ("Index", 1), ("Component", 2), value=value)
    assert s.finish(terminator) == {
        "SampleRateShading", "InterpolationFunction", "DerivativeControl", "FragmentShaderPixelInterlockEXT",
        "DemoteToHelperInvocation",
    }  # fmt: skip


def test_compute_with_votes_barriers_and_a_runtime_array():
    s = Stage("GLCompute", ("LocalSize", 8, 1, 1))
    words = s.module.intern("OpTypeRuntimeArray", s.u32, decorations=[("ArrayStride", 4)])
    block = s.module.intern("OpTypeStruct", words, decorations=[("Block",)], members=[[("Offset", 0)]])
    buffer, subgroup, truth = s.resource(block, "StorageBuffer"), s.number(3), s.module.constant(s.bool, True)
    length = s.emit("OpArrayLength", s.u32, buffer, 0)
    s.emit("OpAtomicIAdd", s.u32, s.part("StorageBuffer", s.u32, buffer, 0, 0), s.number(1), s.number(0), length)
    s.emit("OpControlBarrier", s.number(2), s.number(2), s.number(0x108))
    s.emit("OpMemoryBarrier", s.number(1), s.number(0x48))
    for vote in ("OpGroupNonUniformAll", "OpGroupNonUniformAny", "OpGroupNonUniformAllEqual"):
        s.emit(vote, s.bool, subgroup, truth)
    s.emit("OpSubgroupAnyKHR", s.bool, truth)
    s.emit("OpGroupNonUniformBallot", s.module.intern("OpTypeVector", s.u32, 4), subgroup, truth)
    assert s.finish(environment="vulkan1.1") == {"GroupNonUniformVote", "GroupNonUniformBallot", "SubgroupVoteKHR"}
    assert (s.module.version, s.module.extensions) == ((1, 3), ["SPV_KHR_subgroup_vote"])


def test_mesh_and_ray_tracing_models_take_the_khronos_extensions():
    mesh = Stage(
        "MeshEXT", ("LocalSize", 1, 1, 1), ("OutputVertices", 3), ("OutputPrimitivesEXT", 1), ("OutputLinesEXT",)
    )
    mesh.emit("OpSetMeshOutputsEXT", mesh.number(0), mesh.number(0))
    assert (mesh.finish(), mesh.module.extensions) == ({"MeshShadingEXT"}, ["SPV_EXT_mesh_shader"])
    rays = Stage("RayGenerationKHR")
    rays.read(rays.module.intern("OpTypeVector", rays.u32, 3), ("BuiltIn", "LaunchIdKHR"))
    assert (rays.finish(), rays.module.extensions) == ({"RayTracingKHR"}, ["SPV_KHR_ray_tracing"])
