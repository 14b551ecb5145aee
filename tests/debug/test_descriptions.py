"""What a module says of its source, as spirv-val, llvm-spirv, the drivers and gdb read it."""

import re
import subprocess
import sys

import numpy as np
import pytest
from readings import back_to_llvm, running_code
from stepping import parse
from support import CLANGS, FIXTURES, compile_cl, disassemble, driver_variables, run_tool, tool, validate

import llspv
from llspv.target import ENVIRONMENTS

TYPES = (FIXTURES / "debug/types.clcpp").read_text()
SMALL = """static float helper(global float *p) {
  float y = *p * 3;
  return y + 1;
}
kernel void k(global float *o) {
  float history[4];
  for (int i = 0; i < 4; i++) history[i] = o[i];
  o[0] = helper(o) + history[(int)o[1]];
}
"""
NONSEMANTIC = {"nonsemantic_debug": True, "spirv_ext": "+SPV_KHR_non_semantic_info"}


def types_ir(clang=19, level="O0"):
    return compile_cl(TYPES, clang=clang, level=level, std="clc++", flags=("-g",))


def small_ir(level="O0", *flags):
    return compile_cl(SMALL, level=level, flags=("-g", *flags))


def described(binary, instruction):
    """The first operand of each such instruction, followed down to its string."""
    code = parse(binary)
    first = {result: operands[0] for result, _, operands in code if result and operands}
    names = [operands[0] for _, name, operands in code if name == instruction]
    while any(name in first for name in names):
        names = [first.get(name, name) for name in names]
    return names


def source_texts(binary):
    text = disassemble(binary)
    strings = dict(re.findall(r'(%\w+) = OpString "((?:[^"\\]|\\.)*)"', text, re.DOTALL))
    parts = re.findall(r"DebugSource %\w+ (%\w+)|DebugSourceContinued (%\w+)", text)
    return "".join(re.sub(r"\\(.)", r"\1", strings[first or second]) for first, second in parts)


@pytest.mark.parametrize("target_env", ENVIRONMENTS)
def test_every_target_is_valid_and_runs_the_same_code(target_env):
    result = llspv.translate(small_ir(), target_env=target_env, debug=True)
    validate(result)
    sets = re.findall(r'"(\S+\.DebugInfo\.100)"', disassemble(result.binary))
    wanted = {"opencl": ["OpenCL.DebugInfo.100"], "vulkan": ["NonSemantic.Shader.DebugInfo.100"], "opengl": []}
    assert sets == wanted[target_env[:6]]
    assert running_code(result.binary) == running_code(llspv.translate(small_ir(), target_env=target_env).binary)
    needs_extension = "VK_KHR_shader_non_semantic_info" in result.layout.get("extensions", [])
    assert needs_extension == (target_env in ("vulkan1.1", "vulkan1.2"))


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.3"])
@pytest.mark.parametrize(("clang", "level"), list(zip(CLANGS, ["O0", "O2", "O2", "O0"], strict=True)))
def test_each_clang_is_valid_and_runs_the_same_code(clang, level, target_env):
    result = llspv.translate(types_ir(clang, level), target_env=target_env, debug=True)
    validate(result)
    plain = llspv.translate(types_ir(clang, level), target_env=target_env)
    assert running_code(result.binary) == running_code(plain.binary)
    assert {"row", "word", "wide", "list", "result", "total", "this"} <= {
        *described(result.binary, "DebugLocalVariable")
    }


def test_drivers_run_it(any_device):
    run = any_device.run(types_ir(), "k", [np.int32([1, 2, 3])], global_size=1, debug=True)
    assert run[0][0] == 158


@pytest.mark.parametrize("options", [{}, NONSEMANTIC], ids=["opencl", "nonsemantic"])
def test_llvm_spirv_reads_the_types(options):
    ir = back_to_llvm(llspv.translate(types_ir(), debug=True, keep_optnone=True, **options).binary)
    for pattern in (
        r'DW_TAG_structure_type, name: "Row<int, 3>".* line: 7, size: 192',
        r'DW_TAG_member, name: "cells".* size: 96, offset: 32',
        r'DW_TAG_union_type, name: "Word"',
        r'DIEnumerator\(name: "Large", value: 1099511627776',
        r'DINamespace\(name: "geo"',
        r"DW_TAG_array_type.* size: 128, flags: DIFlagVector",
        r"DW_TAG_reference_type",
        r'DIGlobalVariable\(name: "table".* line: 20',
        r"@table = .*!dbg",
        r'distinct !DISubprogram\(name: "sum".* line: 11',
    ):
        assert re.search(pattern, ir), pattern
    declared = set(re.findall(r"#dbg_declare\(ptr %\S+, (!\d+)", ir))
    assert declared == set(re.findall(r"(!\d+) = !DILocalVariable", ir))


def test_llvm_spirv_reads_inlined_calls():
    ir = back_to_llvm(llspv.translate(small_ir("O2"), debug=True).binary)
    call = re.search(r"DILocation\(line: 3, column: 12, scope: !\d+, inlinedAt: (!\d+)", ir)[1]
    assert f"{call} = distinct !DILocation(line: 8," in ir


def test_a_shader_keeps_what_llspv_inlines_and_what_stays_in_memory():
    binary = llspv.translate(small_ir(), target_env="vulkan1.3", debug=True).binary
    assert "OpFunctionCall" not in disassemble(binary)
    assert re.search(r"DebugInlinedAt %uint_8 ", disassemble(binary))
    assert {"y", "i"} <= {*described(binary, "DebugValue")}
    assert described(binary, "DebugDeclare") == ["history"]


def test_a_constant_that_only_a_debugger_needs_costs_no_feature():
    source = "kernel void k(global int *o) { long big = 1L << 40; char c = 1; double d = 2; o[0] = 1; }"
    ir = compile_cl(source, flags=("-g",))
    assert llspv.translate(ir, target_env="vulkan1.3", debug=True).layout["features"] == []


@pytest.mark.parametrize(
    "options",
    [
        {"debug": "lines"},
        {"debug": True, "target_env": "vulkan1.2", "spirv_ext": "-SPV_KHR_non_semantic_info"},
    ],
)
def test_lines_alone(options):
    text = disassemble(llspv.translate(small_ir(), **options).binary)
    assert "DebugInfo" not in text and re.search(r"OpLine %\w+ 2 16", text)


def test_only_full_debug_information_imports_its_package():
    program = "import sys, llspv; llspv.translate(sys.stdin.read(), debug='lines'); print('llspv.debug' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], input=small_ir(), text=True) == "False\n"


@pytest.mark.parametrize("source", [SMALL, SMALL.replace("\n", "\r\n"), f'// é \\ "{"x" * 300_000}"\n{SMALL}'], ids=len)
def test_a_shader_carries_its_source(source):
    result = llspv.translate_source(source, "-g", name="k.cl", target_env="vulkan1.3")
    validate(result)
    assert source_texts(result.binary) == source


def test_text_that_other_lines_count_is_left_out():
    result = llspv.translate_source(f'\n#line 3 "template.cl"\n{SMALL}\n\n', "-g", target_env="vulkan1.3")
    validate(result)
    assert source_texts(result.binary) == ""


def test_no_file_that_the_ir_names_is_read(tmp_path):
    (tmp_path / "k.cl").write_text(SMALL)
    ir = re.sub(r'filename: "[^"]*", directory: "[^"]*"', f'filename: "k.cl", directory: "{tmp_path}"', small_ir())
    binary = llspv.translate(ir, target_env="vulkan1.3", debug=True).binary
    assert described(binary, "DebugSource") == [f"{tmp_path}/k.cl"] and source_texts(binary) == ""


def test_an_hlsl_entry_point_is_described():
    source = "float4 main(float4 at : SV_Position) : SV_Target { float grey = at.x * 2; return grey; }\n"
    flags = ["-g", f"-I{FIXTURES / 'shaders'}"]
    result = llspv.translate_source(source, flags, language="hlsl", stage="pixel", target_env="vulkan1.3")
    validate(result)
    assert described(result.binary, "DebugFunctionDefinition") == ["main"]
    assert {*described(result.binary, "DebugValue")} == {"at", "grey"} and source_texts(result.binary) == source


@pytest.mark.parametrize("target_env", ["opencl", "vulkan1.3"])
def test_types_nest_deeper_than_the_stack(target_env):
    count = 600
    chain = "".join(f"struct S{at + 1} {{ global struct S{at} *next; }};" for at in range(count))
    kernel = f"kernel void k(global int *o) {{ struct S{count} s; o[0] = 1; }}"
    ir = compile_cl("struct S0 { int x; };" + chain + kernel, level="O0", flags=("-g",))
    binary = llspv.translate(ir, target_env=target_env, debug=True).binary
    assert disassemble(binary).count("DebugTypeComposite") == count + 1


def test_many_returns_among_many_variables_give_linear_output():
    def size(count):
        body = "".join(f"int v{at} = o[{at}]; if (v{at} > 3) return;\n" for at in range(count))
        ir = compile_cl(f"kernel void k(global int *o) {{ {body} o[0] = 1; }}", level="O0", flags=("-g",))
        return len(llspv.translate(ir, target_env="vulkan1.3", debug=True).binary)

    assert size(200) < 2.2 * size(100)


def test_gdb_stops_on_a_line_and_prints_variables(tmp_path):
    (tmp_path / "k.spv").write_bytes(llspv.translate_source(TYPES, "-g -O0 -cl-std=clc++", name="k.clcpp").binary)
    host = """import numpy, pyopencl as cl
context = cl.create_some_context(False)
program = cl.Program(context, open("k.spv", "rb").read()).build("-g -cl-opt-disable")
data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numpy.int32([1, 2, 3]))
program.k(cl.CommandQueue(context), (1,), (1,), data).wait()"""
    variables = driver_variables("intel")
    commands = [f"set env LD_LIBRARY_PATH {variables.pop('LD_LIBRARY_PATH')}", "set breakpoint pending on"]
    commands += ["break k.clcpp:14", "run", "print total", "print id", "up"]
    commands += ["print row.cells", "print grid", "print narrow", "print table", "print letter"]
    arguments = [word for command in commands for word in ("-ex", command)]
    command = [tool("gdb"), "-q", "-nx", "-batch", *arguments, "--args", sys.executable, "-c", host]
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=120)
    printed = re.findall(r"^\$\d+ = (.*)", done.stdout, re.MULTILINE)
    assert printed == ["6", "7", "{1, 2, 3}", "{{1, 2, 3}, {4, 5, 6}}", "{1, 1, 1}", "{1, 2}", "120 'x'"], done.stderr


def test_llvm_spirv_reads_a_block_that_only_changes_the_file():
    source = 'kernel void k(global int *o) {\n#line 9 "other.h"\nint x = o[1]; o[0] = x; }'
    ir = back_to_llvm(llspv.translate(compile_cl(source, level="O0", flags=("-g",)), debug=True, **NONSEMANTIC).binary)
    assert 'filename: "other.h"' in ir and "DILocation(line: 9," in ir


@pytest.mark.parametrize("options", [{"keep_optnone": False}, {"target_env": "vulkan1.3"}])
def test_the_assembly_gives_the_same_module(options):
    result = llspv.translate_source(TYPES, "-g -O0 -cl-std=clc++", **options)
    again = run_tool("spirv-as", "--preserve-numeric-ids", "-o", "-", "-", stdin=result.assembly().encode())
    assert again[20:] == result.binary[20:]
