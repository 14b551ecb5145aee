"""Whatever a target's macros make clang's opencl-c.h declare must translate for that target."""

import re

import pytest
from support import disassemble, run_tool, tool

import llspv
from llspv.options import Options
from llspv.source.extensions import extension_macros
from llspv.source.recipes import make_recipe

TARGETS = [
    {"target_env": "opencl"},
    {"target_env": "opencl1.2"},
    {"target_env": "opencl2.2", "spirv_ext": "+all"},
    {"target_env": "vulkan1.1", "spirv_ext": "+SPV_KHR_shader_clock"},
    {"target_env": "opengl4.6"},
]
HEADER = ["-cl-std=CL3.0", "-include", "opencl-c.h"]
FIXED = {
    "memory_order": "memory_order_relaxed",
    "memory_scope": "memory_scope_work_group",
    "bool": "g[0] > 0",
    "uint": "2u",
}
MEMORY = {"__global": "g", "__local": "l", "__constant": "c"}


def overloads(*arguments):
    text = run_tool("clang-22", *arguments, *HEADER, "-E", "-P", "-").decode()
    text = " ".join(re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)|^#.*", "", text, flags=re.M).split())
    return dict.fromkeys(re.findall(r"(?<=;) ([\w ]+?) (\w+) ?\(([^()]*)\) ?(?=;)", text))


def kernel(number, result, name, parameters):
    handles, arguments = [], []
    for parameter in filter(None, map(str.strip, parameters.removeprefix("void").split(","))):
        kind = re.match(r".*\*|(?:\w*(?:_only|read_write|unsigned|const) )*\w+", parameter)[0]
        if "image" in kind or kind == "sampler_t":
            handles.append(f", {kind} handle{len(handles)}")
            arguments.append(f"handle{len(handles) - 1}")
        elif "*" in kind:
            space = next((memory for space, memory in MEMORY.items() if space[2:] in kind), "own")
            arguments.append(f"({kind}){'g' if space == 'own' and 'atomic' in kind and 'priv' not in kind else space}")
        else:
            arguments.append(FIXED.get(kind, f"*(global {kind} *)g"))
    kept = "" if result == "void" else f"*(global {result.replace('bool', 'int')} *)g = "
    head = f"kernel void k{number}(global int *g, local int *l, constant int *c{''.join(handles)})"
    return f"{head} {{ long16 own[2]; {kept}{name}({', '.join(arguments)}); }}"


@pytest.mark.parametrize("settings", TARGETS, ids=lambda settings: settings["target_env"])
def test_what_is_declared_translates(settings):
    recipe = make_recipe("cl", [], Options(**settings).target())
    core = overloads(*recipe.arguments, "-Xclang", "-cl-ext=-all")
    # One overload of each built-in for each kind of number, atomic or image that an extension might add.
    chosen = {}
    for result, name, parameters in (each for each in overloads(*recipe.arguments) if each not in core):
        # Events and queues cannot come from memory, and the tests of enqueueing call these.
        if not re.search(
            "event_t|queue_t|reserve_id|ndrange|^__|^convert|^v(load|store)", f"{name} {result} {parameters}"
        ):
            kinds = re.findall(r"double|half|atomic_\w+|image\w+_t", f"{result} {parameters}")
            chosen.setdefault((name, *kinds[:1]), (result, name, parameters))
    if settings["target_env"] == "opengl4.6":
        # Samplers are no extension, and the manual says that OpenGL has images without them.
        chosen = {key: overload for key, overload in chosen.items() if "sampler_t" not in overload[2]}
    assert len(chosen) > 200
    kernels = [kernel(number, *overload) for number, overload in enumerate(chosen.values())]
    source = "\n".join(["#pragma OPENCL EXTENSION cl_khr_fp16 : enable", *kernels])
    result = llspv.translate_source(source, "-cl-std=CL3.0 -w", clang=tool("clang-22"), **settings)
    assert len(result.layout["kernels"]) == len(kernels)
    assert not re.findall(r"LinkageAttributes (\S+) Import", disassemble(result.binary))


@pytest.mark.parametrize("clang", ["clang-14", "clang-19", "clang-22"])
@pytest.mark.parametrize(("environment", "standard"), [("opengl4.6", "CL2.0"), ("opencl1.2", "CL3.0")])
def test_no_other_macro_is_defined(clang, environment, standard):
    target = Options(target_env=environment).target()
    listing = run_tool(clang, "-xcl", "--target=spir64", f"-cl-std={standard}", "-dM", "-E", "-").decode()
    known = set(re.findall(r"#define ((?:cl|__opencl_c)_\w+)", listing)) - {"__opencl_c_named_address_space_builtins"}
    unwanted = [name for name in known if not extension_macros(target).get(name)]
    assert len(unwanted) > 10
    source = "".join(f"#ifdef {name}\n#error {name}\n#endif\n" for name in unwanted) + "kernel void k() {}"
    llspv.translate_source(source, f"-cl-std={standard}", clang=tool(clang), target_env=environment)
