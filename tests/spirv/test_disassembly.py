"""spirv-as reads the disassembler's text back to the same words."""

import random

import pytest
from support import FIXTURES, run_tool

import llspv
from llspv.spirv import BuildError, Module, disassemble, grammar


def assert_round_trip(binary):
    text = disassemble(binary).encode(errors="surrogateescape")
    back = run_tool(
        "spirv-as", "--preserve-numeric-ids", "--target-env", f"spv1.{binary[5]}", "-o", "-", "-", stdin=text
    )
    # Only the generator and, after pruning, the id bound may differ.
    assert (back[:8], back[20:]) == (binary[:8], binary[20:])


def new_module():
    module = Module()
    module.memory_model("Physical64", "OpenCL")
    return module


@pytest.mark.parametrize(("width", "mantissa"), [(16, 10), (32, 23), (64, 52)])
def test_floats_keep_their_bits(width, mantissa):
    module, generator = new_module(), random.Random(width)
    type, top = module.intern("OpTypeFloat", width), (1 << width - 1 - mantissa) - 1
    for exponent in (0, 1, top // 2, top - 1, top, *[generator.randrange(top) for _ in range(300)]):
        for fraction in (0, 1, 1 << mantissa - 1, (1 << mantissa) - 1, generator.getrandbits(mantissa)):
            for sign in (0, 1):
                module.constant_bits(type, sign << width - 1 | exponent << mantissa | fraction)
    module.constant(type, 0.75)
    assert " 0.75\n" in disassemble(module.to_bytes())
    assert_round_trip(module.to_bytes())


def test_integers_strings_masks_and_extended_instructions():
    module = new_module()
    function = module.function(module.intern("OpTypeVoid"))
    module.entry_point("Kernel", function.id, 'a "quoted" \\ name')
    for text in ("", "four", "π; not a comment", "two\nlines"):
        module.name(module.intern("OpString", text), text)
    for width in (8, 16, 32, 64):
        for signed in (0, 1):
            type, label = module.intern("OpTypeInt", width, signed), module.new_id()
            value = module.constant(type, -2)
            function.emit("OpSwitch", value, label, -3 if signed else (1 << width) - 3, label, 7, label)
            function.emit("OpLabel", result=label)
    module.intern("OpSpecConstantOp", type, "OpVectorShuffle", value, value, 0, 3)
    module.decorate(value, "FPMaxErrorDecorationINTEL", 2.5)
    function.emit("OpLoad", type, value, "Nontemporal|Aligned|Volatile", 8)
    function.emit("OpLoad", type, value, "None")
    function.emit("ocl.vstore_halfn_r", type, value, value, value, "RTZ")
    function.emit("ocl.vloadn", type, value, value, 4)
    function.emit("OpExtInst", type, module.import_set("NonSemantic.Mine"), 3, value, value)
    function.emit("OpReturn")
    assert_round_trip(module.to_bytes())


def test_every_enumerant_of_a_decoration():
    module = Module((1, 4))
    module.memory_model("Logical", "GLSL450")
    target, written = module.intern("OpTypeVoid"), 0
    for name in grammar.names("Decoration"):
        # spirv-as knows only what Khronos lists.
        if "GlobalVariableDecorationsINTEL" in grammar.enumerant("Decoration", name).capabilities:
            continue
        kinds = [kind.rstrip("*") for kind in grammar.enumerant("Decoration", name).operands]
        operands = [
            grammar.names(kind)[-1] if grammar.is_enum(kind) else "x" if "String" in kind else 1 for kind in kinds
        ]
        try:
            module.decorate(target, name, *operands)
            written += 1
        except BuildError as error:
            assert "which no Shader module has" in error.message or "removed" in error.message
    assert written > 150
    assert_round_trip(module.to_bytes())


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.3"])
def test_translated_modules(target_env):
    for path in sorted((FIXTURES / "cases").glob("*.ll"))[::4]:
        assert_round_trip(llspv.translate_file(path, target_env=target_env).binary)


def test_a_broken_binary_is_refused():
    module = new_module()
    module.constant(module.intern("OpTypeInt", 32, 0), 1)
    binary = module.to_bytes()
    for broken, message in (
        (b"text", "not a little-endian SPIR-V module"),
        (binary[:-4], "has a wrong length"),
        (binary[:20] + b"\x11\0\1\0", "an OpCapability is too short"),
        (binary[:20] + b"\0\0\2\0\0\0\0\0", "an OpNop is too long"),
        (binary[:20] + binary[-16:], "an OpConstant has a literal of unknown width"),
    ):
        with pytest.raises(BuildError, match=message):
            disassemble(broken)
