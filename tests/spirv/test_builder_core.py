"""The builder's cache, requirements, decls and checks."""

import math
import subprocess
import sys

import numpy as np
import pytest
from support import validate

from llspv.spirv import BuildError, Module, disassemble, grammar


def kernel_module(*arguments):
    module = Module(*arguments)
    module.memory_model("Physical64", "OpenCL")
    return module


def shader_module(*arguments):
    module = Module(*arguments)
    module.memory_model("Logical", "GLSL450")
    return module


def empty_entry(module, model="Kernel", name="main"):
    function = module.function(module.intern("OpTypeVoid"))
    module.entry_point(model, function.id, name)
    return function


def lines(module, op):
    text = disassemble(module.to_bytes())
    return [line.partition("  ;")[0].split() for line in text.splitlines() if f" {op} " in line]


def test_importing_the_builder_loads_no_llvm():
    code = "import sys, llspv.spirv; assert not {'llvmlite', 'networkx', 'llspv.ir'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_built_kernel_runs(opencl):
    module = kernel_module()
    f32, u64 = module.intern("OpTypeFloat", 32), module.intern("OpTypeInt", 64, 0)
    ids, data = module.intern("OpTypeVector", u64, 3), module.intern("OpTypePointer", "CrossWorkgroup", f32)
    global_id = module.variable(module.intern("OpTypePointer", "Input", ids))
    module.decorate(global_id, "BuiltIn", "GlobalInvocationId")
    kernel = module.function(module.intern("OpTypeVoid"), [data])
    index = kernel.emit("OpCompositeExtract", u64, kernel.emit("OpLoad", ids, global_id), 0)
    address = kernel.emit("OpInBoundsPtrAccessChain", data, kernel.parameters[0], index)
    larger = kernel.emit("ocl.fmax", f32, kernel.emit("OpLoad", f32, address), module.constant(f32, 1.5))
    kernel.emit("OpStore", address, larger, "Aligned", 4)
    kernel.emit("OpReturn")
    module.entry_point("Kernel", kernel.id, "floor")
    assert (module.capabilities, module.version) == (["Kernel", "Addresses", "Int64"], (1, 0))
    validate(module.to_bytes(), "opencl1.2")
    run = opencl.load(module.to_bytes()).run("floor", [np.arange(4, dtype=np.float32)], 4)
    assert run[0].tolist() == [1.5, 1.5, 2, 3]


def test_the_cache_tells_apart_only_what_differs():
    module = shader_module()
    f32, i16 = module.intern("OpTypeFloat", 32), module.intern("OpTypeInt", 16, 1)
    assert module.constant(f32, 0.0) != module.constant(f32, -0.0)
    assert module.constant(f32, 1) == module.constant_bits(f32, 0x3F800000)
    assert module.constant(f32, math.nan) == module.constant(f32, math.nan) != module.constant_bits(f32, 0x7FC00001)
    assert module.constant(i16, -1) == module.constant(i16, 0xFFFF)
    assert (
        module.constant(f32, 1, spec_id=0) == module.constant(f32, 1, spec_id=0) != module.constant(f32, 1, spec_id=1)
    )
    assert module.intern("OpTypePointer", "Private", f32) == module.intern("OpTypePointer", 6, f32)

    def pair(second, block="Block"):
        members = [[("Offset", 0)], [("Offset", second)]]
        return module.intern("OpTypeStruct", f32, f32, decorations=[(block,)], members=members)

    assert pair(4) == pair(4, block=2)
    assert len({pair(4), pair(16), module.intern("OpTypeStruct", f32, f32), module.emit("OpTypeStruct", f32, f32)}) == 4
    validate(module.to_bytes())


def test_kernel_types_constants_and_debug_information():
    module = kernel_module()
    void, u32 = module.intern("OpTypeVoid"), module.intern("OpTypeInt", 32, 0)
    for op in ("OpTypeEvent", "OpTypeDeviceEvent", "OpTypeQueue", "OpTypeReserveId", "OpTypeNamedBarrier"):
        module.intern(op)
    module.intern("OpTypePipe", "WriteOnly")
    module.intern("OpTypeOpaque", "handle")
    module.intern("OpTypePipeStorage")
    module.intern("OpConstantSampler", module.intern("OpTypeSampler"), "Repeat", 1, "Linear")
    module.intern("OpTypeImage", void, "1D", 0, 1, 0, 0, "Unknown", "ReadWrite")
    module.intern("OpTypeVector", module.intern("OpTypeInt", 8, 0), 16)
    link = module.forward_pointer("CrossWorkgroup")
    node = module.intern("OpTypeStruct", u32, link)
    module.complete_pointer(link, node)
    assert module.intern("OpTypePointer", "CrossWorkgroup", node) == link
    module.emit("OpMemberName", node, 1, "next")
    size = module.constant(u32, 4, spec_id=7)
    module.intern("OpTypeArray", u32, module.intern("OpSpecConstantOp", u32, "OpIMul", size, size))
    sizes = module.intern("OpSpecConstantComposite", module.intern("OpTypeVector", u32, 2), size, size)
    module.intern("OpSpecConstantOp", u32, "OpCompositeExtract", sizes, 1)
    module.constant(module.intern("OpTypeBool"), True, spec_id=8)
    file = module.intern("OpString", "list.cl")
    module.emit("OpSource", "OpenCL_C", 200000, file)
    kernel = empty_entry(module)
    kernel.emit("OpLine", file, 3, 1)
    kernel.emit("OpReturn")
    module.execution_mode(kernel.id, "LocalSizeId", size, size, size)
    assert set(module.capabilities) == {
        "Kernel", "Addresses", "DeviceEnqueue", "Pipes", "NamedBarrier", "PipeStorage", "LiteralSampler",
        "ImageBasic", "ImageReadWrite", "Sampled1D", "Int8", "Vector16",
    }  # fmt: skip
    assert module.version == (1, 2)
    validate(module.to_bytes())


def test_a_one_dimensional_image_validates_for_opencl():
    module = kernel_module()
    module.intern("OpTypeImage", module.intern("OpTypeVoid"), "1D", 0, 0, 0, 0, "Unknown", "WriteOnly")
    assert module.capabilities == ["Kernel", "ImageBasic", "Addresses", "Sampled1D", "Linkage"]
    validate(module.to_bytes(), "opencl1.2")


def test_halves_in_memory_need_less_than_half_values():
    module = kernel_module()
    half = module.intern("OpTypeFloat", 16)
    kernel = module.function(module.intern("OpTypeVoid"), [module.intern("OpTypePointer", "CrossWorkgroup", half)])
    assert "Float16Buffer" in module.capabilities
    assert "Float16" not in module.capabilities
    kernel.words += [4 << 16 | grammar.instruction("OpLoad").number, half, module.new_id(), kernel.parameters[0]]
    assert "Float16" in module.capabilities


@pytest.mark.parametrize("length", [1, 2, 3, 7, 300])
def test_packed_and_listed_words_give_the_same_bytes(length):
    binaries = []
    for packs in (False, True):
        module = kernel_module()
        u32, kernel = module.intern("OpTypeInt", 32, 0), empty_entry(module)
        for number in range(length):
            kernel.emit("OpCopyObject", u32, module.constant(u32, 0xFFFFFF00 + number))
        kernel.emit("OpNop")
        if packs:
            kernel.pack()
        kernel.emit("OpReturn")
        binaries.append(module.to_bytes())
    assert binaries[0] == binaries[1]
    assert disassemble(binaries[0]).count("OpCopyObject") == length


def test_alternative_capabilities_keep_to_the_kind_of_module():
    kernel, shader = kernel_module(), shader_module()
    for module in (kernel, shader):
        u32 = module.intern("OpTypeInt", 32, 0)
        function = module.function(u32)
        function.emit("OpBitReverse", u32, module.constant(u32, 1, spec_id=0))
        module.decorate(module.variable(module.intern("OpTypePointer", "Input", u32)), "BuiltIn", "SubgroupId")
    assert kernel.capabilities == ["Kernel", "Addresses", "BitInstructions", "Linkage"]
    assert (kernel.extensions, kernel.version) == (["SPV_KHR_bit_instructions"], (1, 0))
    assert shader.capabilities == ["Shader", "GroupNonUniform", "Linkage"]
    assert (shader.extensions, shader.version) == ([], (1, 3))
    with pytest.raises(BuildError, match="OpTypeEvent needs the Kernel capability, which no Shader module has"):
        shader.intern("OpTypeEvent")
    with pytest.raises(BuildError, match="OpKill needs the Shader capability, which no Kernel module has"):
        empty_entry(kernel).emit("OpKill")


def test_capabilities_that_follow_from_types():
    module = shader_module((1, 5))
    u32, u64, f64 = (
        module.intern("OpTypeInt", 32, 0),
        module.intern("OpTypeInt", 64, 0),
        module.intern("OpTypeFloat", 64),
    )
    one, function = module.constant(u32, 1), module.function(u32)
    function.emit("OpAtomicStore", one, one, one, module.constant(u64, 0))
    function.emit("OpAtomicFAddEXT", f64, one, one, one, one)
    function.emit("OpGroupNonUniformIAdd", u32, one, "ClusteredReduce", one, one)
    assert "GroupNonUniformArithmetic" not in module.capabilities
    function.emit("OpGroupNonUniformIAdd", u32, one, "Reduce", one)
    module.intern("OpTypePointer", "PushConstant", module.intern("OpTypeStruct", module.intern("OpTypeInt", 8, 0)))
    assert set(module.capabilities) == {
        "Shader", "Linkage", "Int8", "Int64", "Float64", "Int64Atomics", "AtomicFloat64AddEXT",
        "GroupNonUniformClustered", "GroupNonUniformArithmetic", "StoragePushConstant8",
    }  # fmt: skip
    assert module.extensions == ["SPV_EXT_shader_atomic_float_add"]


@pytest.mark.parametrize(
    ("lowest", "allowed", "version", "extensions"),
    [
        ((1, 0), True, (1, 0), ["SPV_EXT_demote_to_helper_invocation"]),
        ((1, 0), False, (1, 6), []),
        ((1, 6), True, (1, 6), []),
    ],
)
def test_an_extension_or_a_version(lowest, allowed, version, extensions):
    module = shader_module(lowest, (1, 6), lambda name: allowed)
    main = empty_entry(module, "Fragment")
    module.execution_mode(main.id, "OriginUpperLeft")
    main.emit("OpDemoteToHelperInvocationEXT")
    main.emit("OpReturn")
    assert (module.version, module.extensions) == (version, extensions)
    validate(module.to_bytes(), "vulkan1.3")


def test_a_later_version_makes_an_extension_needless():
    module = shader_module()
    u32 = module.intern("OpTypeInt", 32, 0)
    module.intern("OpTypePointer", "StorageBuffer", u32)
    assert module.extensions == ["SPV_KHR_storage_buffer_storage_class"]
    module.require_capability("GroupNonUniform")
    assert (module.version, module.extensions) == ((1, 3), [])


def test_the_error_says_what_would_help():
    module = shader_module((1, 4), (1, 5), lambda name: False)
    function = empty_entry(module, "Fragment")
    for _ in range(2):
        with pytest.raises(BuildError) as caught:
            function.emit("OpTerminateInvocation")
        assert (caught.value.extensions, caught.value.version) == (("SPV_KHR_terminate_invocation",), (1, 6))
    with pytest.raises(BuildError, match=r"BufferBlock was removed after SPIR-V 1\.3"):
        module.decorate(function.id, "BufferBlock")
    assert (module.capabilities, module.version, function.words) == (["Shader"], (1, 4), [])


@pytest.mark.parametrize(("version", "names"), [((1, 3), ["input"]), ((1, 4), ["input", "private"])])
def test_the_interface_is_what_the_entry_point_reaches(version, names):
    module = shader_module(version)
    f32 = module.intern("OpTypeFloat", 32)
    variables = {
        name: module.variable(module.intern("OpTypePointer", storage, f32))
        for name, storage in (("input", "Input"), ("private", "Private"), ("unused", "Input"))
    }
    module.decorate(variables["input"], "Location", 0)
    main, helper = empty_entry(module, "Vertex"), module.function(f32)
    helper.emit("OpReturnValue", helper.emit("OpLoad", f32, variables["input"]))
    main.emit("OpStore", variables["private"], main.emit("OpFunctionCall", f32, helper.id))
    main.emit("OpReturn")
    assert lines(module, "OpEntryPoint")[0][4:] == [f"%{variables[name]}" for name in names]
    validate(module.to_bytes(), "vulkan1.2")


def test_decls_are_ordered_and_pruned():
    module = kernel_module()
    void, u32 = module.intern("OpTypeVoid"), module.intern("OpTypeInt", 32, 0)
    to_word = module.intern("OpTypePointer", "CrossWorkgroup", u32)
    record = module.intern("OpTypeStruct", to_word)
    holder = module.variable(module.intern("OpTypePointer", "CrossWorkgroup", record))
    word = module.variable(to_word, module.constant(u32, 5))
    address = module.intern("OpSpecConstantOp", to_word, "OpPtrAccessChain", word, module.constant(u32, 0))
    module.initialize(holder, module.intern("OpSpecConstantComposite", record, address))
    module.decorate(holder, "LinkageAttributes", "holder", "Export")
    kernel, imported, dead = empty_entry(module), module.function(void), module.function(void, [u32])
    module.decorate(imported.id, "LinkageAttributes", "imported", "Import")
    kernel.emit("OpFunctionCall", void, imported.id)
    kernel.emit("OpReturn")
    total = dead.emit("OpIAdd", u32, dead.parameters[0], dead.parameters[0])
    dead.emit("OpReturn")
    for result in (dead.id, dead.parameters[0], total, module.variable(to_word)):
        module.name(result, "dead")
        module.decorate(result, "Alignment", 4)
    assert [line[0] for line in lines(module, "OpVariable")] == [f"%{word}", f"%{holder}"]
    assert [line[0] for line in lines(module, "OpFunction")] == [f"%{imported.id}", f"%{kernel.id}"]
    assert (lines(module, "OpName"), len(lines(module, "OpDecorate"))) == ([], 2)
    assert module.to_bytes() == module.to_bytes()
    validate(module.to_bytes())
    module.keep(dead.id)
    assert len(lines(module, "OpName")) == 3
    module.initialize(word, module.intern("OpSpecConstantOp", u32, "OpConvertPtrToU", holder))
    with pytest.raises(BuildError, match="leads back to its own address"):
        module.to_bytes()


def test_a_long_chain_of_calls_needs_no_stack():
    module = kernel_module()
    void, caller = module.intern("OpTypeVoid"), empty_entry(module)
    for _ in range(3000):
        callee = module.function(void)
        caller.emit("OpFunctionCall", void, callee.id)
        caller.emit("OpReturn")
        caller = callee
    caller.emit("OpReturn")
    assert len(lines(module, "OpFunction")) == 3001


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        (("OpFrobnicate",), "unknown instruction 'OpFrobnicate'"),
        (("OpIAdd", 1, 1), "OpIAdd lacks an operand: IdRef"),
        (("OpIAdd", 1, 1, 1, 1), "OpIAdd has too many operands"),
        (("OpIAdd", 1, 1, 999), "OpIAdd needs IdRef where it has 999"),
        (("OpIAdd", 1, 1, "x"), "OpIAdd needs IdRef where it has 'x'"),
        (("OpLoad", 1, 1, "Aligned"), "OpLoad lacks an operand: LiteralInteger"),
        (("OpLoad", 1, 1, "Aligned|Aligned", 4, 4), "OpLoad has the same MemoryAccess twice"),
        (("OpLoad", 1, 1, -1), "unknown MemoryAccess -1"),
        (("OpVariable", 1, "Stack"), "unknown StorageClass 'Stack'"),
        (("OpCompositeExtract", 1, 1, 1 << 32), "does not fit 32 bits"),
        (("OpPhi", 1, 1), "OpPhi lacks an operand"),
        (("OpCompositeConstruct", *[1] * 65534), "OpCompositeConstruct would have 65536 words"),
        (("OpTypeBool",), "OpTypeBool belongs outside functions"),
        (("OpDecorate", 1, "Flat"), "OpDecorate belongs outside functions"),
    ],
)
def test_malformed_instructions_are_refused(instruction, message):
    function = empty_entry(kernel_module())
    with pytest.raises(BuildError, match=message):
        function.emit(*instruction)
    assert function.words == []


def test_misuse_of_the_module_is_refused():
    module = kernel_module()
    u32 = module.intern("OpTypeInt", 32, 0)
    for action, message in (
        (Module().to_bytes, "no memory model"),
        (lambda: module.name(u32, "a\0b"), "holds a NUL"),
        (lambda: module.name(999, "a"), "OpName needs IdRef where it has 999"),
        (lambda: module.constant(u32, 0.5), "0.5 is not a value of OpTypeInt"),
        (lambda: module.constant(module.intern("OpTypeFloat", 16), 1e9), "too large for a 16-bit float"),
        (lambda: module.variable(u32), "needs a pointer type"),
        (lambda: module.initialize(u32, u32), "is not a global variable"),
        (lambda: module.entry_point("Kernel", u32, "main"), "needs the id of a function"),
        (lambda: module.emit("OpCapability", "Int8"), "with Module.require_capability"),
        (lambda: [module.new_id() for _ in range(1 << 22)], "more than the 4194302 ids"),
    ):
        with pytest.raises(BuildError, match=message):
            action()
