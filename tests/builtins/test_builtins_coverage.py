"""Calls every core, Khronos and Intel overload that clang's opencl-c.h declares."""

import functools
import re

import pytest
from support import compile_cl, disassemble, run_tool, validate

import llspv

HEADER = ("-cl-no-stdinc", "-include", "opencl-c.h")
# OpenCL C 2.0 has the overloads for generic pointers, and 1.2 those for each address space.
DIALECTS = {
    "CL2.0": (),
    "CL1.2": (),
    "CL3.0": ("-Xclang", "-cl-ext=+all,-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue"),
}
VENDORS = ("amd_", "arm_", "intel_sub_group_avc_", "intel_sub_group_ime_", "intel_sub_group_media_")
# Built-ins that have no expansion in core instructions.
NEEDED_EXTENSIONS = "+SPV_KHR_shader_clock,+SPV_INTEL_subgroups"
CONSTANTS = {"memory_order": "memory_order_relaxed", "memory_scope": "memory_scope_work_group"}
PROTOTYPE = re.compile(r"^([\w ]+?) ?\b(\w+) ?\(([^()]*)\) ?;$")


@functools.cache
def prototypes(std):
    """Each overload as (name, result type, parameter types)."""
    text = run_tool("clang-22", "-xcl", "-target", "spir64", f"-cl-std={std}", *HEADER, *DIALECTS[std], "-E", "-P", "-")
    text = re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|^#.*", "", text.decode(), flags=re.M)
    found = []
    for declaration in text.replace("\n", " ").split(";"):
        match = PROTOTYPE.match(" ".join(declaration.split()) + ";")
        if match and not match[2].startswith((*VENDORS, "printf")):
            types = [parameter_type(each) for each in match[3].split(",") if each.strip() not in ("", "void")]
            found.append((match[2], match[1], tuple(types)))
    return found


def parameter_type(text):
    text = re.sub(r"\[\d\]", " __private *", text)
    if "*" in text:
        return text[: text.rindex("*") + 1].strip()
    words = text.split()
    qualifiers = [word for word in words if word.endswith(("_only", "read_write", "unsigned"))]
    return " ".join([*qualifiers, next(word for word in words if word not in (*qualifiers, "const"))])


def caller(number, overloads):
    """A function that calls each overload with its own parameters, and keeps the results."""
    parameters, statements = {}, []

    def argument(type):
        return CONSTANTS.get(type) or parameters.setdefault(type, f"p{len(parameters)}")

    for name, result, types in overloads:
        arguments = [argument(type) for type in types]
        if "clustered" in name:
            arguments[-1] = "4u"
        kept = "" if result == "void" else f"*{argument(f'{result} __private *')} = "
        statements.append(f"{kept}{name}({', '.join(arguments)});")
    listed = ", ".join(f"{type} {parameter}" for type, parameter in parameters.items())
    return f"void caller{number}({listed or 'void'}) {{ {' '.join(statements)} }}\n"


def callers(overloads):
    functions = [caller(start, overloads[start : start + 60]) for start in range(0, len(overloads), 60)]
    return "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" + "".join(functions)


def overloads_new_in(std):
    earlier = {overload for other in list(DIALECTS)[: list(DIALECTS).index(std)] for overload in prototypes(other)}
    return [overload for overload in prototypes(std) if overload not in earlier]


def writes_a_level(overload):
    return overload[0].startswith("write_image") and len(overload[2]) == 4


def translate_callers(overloads, std, extensions, validated=True):
    ir = compile_cl(callers(overloads), 22, "O0", std, (*HEADER, *DIALECTS[std], "-w"))
    assert ir.count("\ndeclare ") >= len(set(overloads)) * 0.98, "all but the synonyms are called"
    result = llspv.translate(ir, spirv_ext=extensions)
    if validated:
        validate(result)
    assembly = disassemble(result.binary)
    assert not re.findall(r"LinkageAttributes (\S+) Import", assembly)
    return assembly


@pytest.mark.parametrize(("std", "least"), [("CL2.0", 10000), ("CL1.2", 1000), ("CL3.0", 500)])
def test_no_overload_is_left_as_an_import(std, least):
    overloads = [overload for overload in overloads_new_in(std) if not writes_a_level(overload)]
    assert len(overloads) > least
    assembly = translate_callers(overloads, std, NEEDED_EXTENSIONS)
    assert set(re.findall(r'OpExtension "(\w+)"', assembly)) <= set(re.findall(r"\w+", NEEDED_EXTENSIONS))


def test_mipmap_writes_pass_a_level():
    """cl_khr_mipmap_image_writes gives OpImageWrite a Lod operand, which spirv-val does not know of."""
    overloads = list(filter(writes_a_level, prototypes("CL2.0")))
    assembly = translate_callers(overloads, "CL2.0", "", validated=False)
    assert len(re.findall(r"OpImageWrite .* Lod %", assembly)) == len(overloads) > 0
    assert "OpCapability ImageMipmap" in assembly


def test_allowed_extensions_replace_the_expansions():
    names = ("bit_", "bitfield_", "dot", "sub_group_rotate", "sub_group_clustered_rotate", "atomic_fetch_")
    overloads = [overload for overload in prototypes("CL2.0") if overload[0].startswith(names)]
    assembly = translate_callers(overloads, "CL2.0", "+all")
    for op in [
        "BitFieldInsert",
        "BitFieldSExtract",
        "BitReverse",
        "SUDotAccSat",
        "GroupNonUniformRotateKHR",
        "AtomicFMinEXT",
    ]:
        assert f"Op{op} " in assembly


def in_named_space(type):
    return f"global {type}" if "*" in type and not re.search("global|local|constant", type) else type


@pytest.mark.parametrize("environment", ["opencl", "vulkan1.3"])
def test_each_built_in_translates_alone(environment):
    """In a kernel of its own, nothing else can be what sets off a pass that its expansion needs."""
    kernels = {}
    for name, result, types in prototypes("CL1.2") + prototypes("CL2.0"):
        is_plain = not re.search(
            r"_t\b|__private|__generic|half|double", " ".join([result, *types]).replace("size_t", "")
        )
        # The forms that differ only in their length or rounding are one expansion.
        stem = re.sub(r"(2|3|4|8|16)(?=_|$)|(?<=_rt).", "", name)
        if is_plain and stem not in kernels and not name.startswith("clock_"):
            arguments = [CONSTANTS.get(type, f"p{at}") for at, type in enumerate(types)]
            listed = [f"{in_named_space(type)} p{at}" for at, type in enumerate(types) if type not in CONSTANTS]
            arguments[-1:] = ["4u"] if "clustered" in name else arguments[-1:]
            kept = "" if result == "void" else "*out = "
            parameters = ", ".join([f"global {result} *out", *listed]).replace("size_t", "ulong")
            kernels[stem] = f"kernel void k_{name}({parameters}) {{ {kept}{name}({', '.join(arguments)}); }}\n"
    ir = compile_cl("".join(kernels.values()), 22, "O1", "CL2.0", (*HEADER, "-w"))
    result = llspv.translate(ir, target_env=environment, exports="none")
    validate(result)
    assert len(result.layout["kernels"]) == len(kernels) > 300 and not result.warnings
