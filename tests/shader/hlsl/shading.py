"""Compiles HLSL, writes shaders as IR, and runs either on lavapipe."""

import functools

from support import FIXTURES, run_tool, validate
from support.drivers import driver

import llspv

SHADERS = FIXTURES / "shaders"


@functools.cache
def compile_hlsl(source, stage="compute", level="O2", flags=()):
    arguments = ("-x", "hlsl", "-target", f"spirv-unknown-vulkan1.3-{stage}", f"-I{SHADERS}", f"-{level}", "-w", *flags)
    return run_tool("clang-22", *arguments, "-S", "-emit-llvm", "-o", "-", "-", stdin=source.encode()).decode()


def written(stage, declarations, body, modes=()):
    """An entry point as IR. Each of `modes` is the operands of one `spirv.ExecutionMode` node."""
    threads = '"hlsl.numthreads"="4,1,1"' if stage == "compute" else ""
    nodes = [f"!{{ptr @main, {', '.join(f'i32 {number}' for number in mode)}}}" for mode in modes]
    return "\n".join([
        f'target triple = "spirv-unknown-vulkan1.3-{stage}"',
        declarations,
        f'define void @main() "hlsl.shader"="{stage}" {threads} {{\nentry:\n{body}\nret void\n}}',
        f"!spirv.ExecutionMode = !{{{', '.join(f'!{index}' for index in range(len(nodes)))}}}",
        *[f"!{index} = {node}" for index, node in enumerate(nodes)],
    ])  # fmt: skip


def variable(name, space, type, *decorations):
    nodes = ", ".join(f"!{{{', '.join(f'i32 {number}' for number in each)}}}" for each in decorations)
    return f"@{name} = external addrspace({space}) global {type}, !spirv.Decorations !{{{nodes}}}\n"


def translate(ir, **options):
    result = llspv.translate(ir, **options)
    validate(result)
    return result


def dispatch(result, resources, groups=1, constants=None):
    job = "dispatch", ((result.binary, result.layout), groups, resources, constants)
    return driver("lavapipe", "shaders").run(job)[0]


def draw(results, attributes, resources=None, size=8, topology="triangle_list"):
    """The pixels, and the resources' contents."""
    job = "draw", ([(each.binary, each.layout) for each in results], attributes, resources or {}, size, topology)
    return driver("lavapipe", "shaders").run(job)[0]


def resources_of(result):
    return {each["name"]: each for each in result.layout["shaders"][0]["resources"]}
