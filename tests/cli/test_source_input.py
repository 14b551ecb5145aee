"""`llspv kernel.cl`, and the depfiles that follow its headers."""

import json
import os
import shutil
from pathlib import Path

import llvmlite.binding
import numpy as np
import pytest
from command_support import edit, fake_program, listing, spawn, succeed, write_kernel
from support import disassemble, tool, validate

from llspv import TranslationError
from llspv.source import clang

SOURCE = """\
#include "value.h"
kernel void fill(global int *results) {
    results[0] = FROM_HEADER + FROM_FLAG + __OPENCL_C_VERSION__;
}
"""


@pytest.fixture(autouse=True)
def _needs_clang():
    tool("clang-19")


def test_flags_reach_clang(cli, opencl):
    os.mkdir("include")
    Path("include/value.h").write_text("#define FROM_HEADER 1000\n")
    Path("-k.cl").write_text(SOURCE)
    flags = ["-I", "include", "-DFROM_FLAG=1", "-UFROM_FLAG", "-D", "FROM_FLAG=(3 + 4)", "-cl-std=CL2.0", "-O0", "-g"]
    assert cli(*flags, "--reflect", "-o", "k.spv", "--", "-k.cl") == (0, b"", "")
    module, layout = Path("k.spv").read_bytes(), json.loads(Path("k.spv.json").read_text())
    assert "OpLine" in disassemble(module)
    assert layout["kernels"][0]["args"][0]["name"] == "results"
    assert opencl.load(module, layout).run("fill", [np.zeros(1, np.int32)], 1)[0].tolist() == [1207]


def test_a_batch_mixes_sources_and_passes_diagnostics_on(cli):
    Path("warns.cl").write_text("#warning careful\nkernel void a() {}\n")
    Path("fails.cl").write_text("kernel void b() { nothing(); }\n")
    Path("plus.clcpp").write_text(
        "template <class T> T one() { return 1; }\nkernel void c(global int *p) { *p = one<int>(); }"
    )
    write_kernel("ir.ll")
    Path("empty.cl").touch()
    ran = cli(*listing(), "gone.cl", "--out-dir", "out", "-m32")
    assert (ran.status, listing("out")) == (1, ["ir.spv", "plus.spv", "warns.spv"])
    for message in ("warns.cl:1:2: warning: careful", "fails.cl:1:19: error", "gone.cl: error: cannot read"):
        assert message in ran.err
    assert "Physical32" in disassemble(Path("out/plus.spv").read_bytes())
    validate(Path("out/plus.spv").read_bytes())


def test_hlsl(cli):
    tool("clang-22")
    Path("hlsl.h").write_text("typedef float float4 __attribute__((ext_vector_type(4)));")
    Path("red.hlsl").write_text("float4 main() : SV_Target { return float4(RED, 0, 0, 1); }")
    assert cli("red.hlsl", "--stage", "pixel", "-I.", "-DRED=0.25", "-MD") == (0, b"", "")
    validate(Path("red.spv").read_bytes(), "vulkan1.3")
    assembly = disassemble(Path("red.spv").read_bytes())
    assert ("OpEntryPoint Fragment" in assembly, "OpConstant %float 0.25" in assembly) == (True, True)
    assert "hlsl.h" in Path("red.d").read_text()


OFFLOADED = '#include "value.h"\nextern "C" __global__ void k(int *out) { out[threadIdx.x] = VALUE + threadIdx.x; }'
PLAIN = """#include "value.h"
#ifdef __cplusplus
extern "C"
#endif
__attribute__((device_kernel))
void k(__attribute__((opencl_global)) int *out) { out[0] = VALUE; out[1] = VALUE + 1; }"""


@pytest.mark.parametrize(
    ("name", "source"),
    [("k.cu", OFFLOADED), ("k.hip", OFFLOADED), ("k.c", PLAIN), ("k.cpp", PLAIN)],
    ids=["cuda", "hip", "c", "c++"],
)
def test_other_languages(cli, opencl, name, source):
    Path(name).write_text(source)
    Path("value.h").write_text("#define VALUE 40\n")
    assert cli(name, "--clang", tool("clang-22"), "--reflect", "-MD") == (0, b"", "")
    program = opencl.load(Path("k.spv").read_bytes(), json.loads(Path("k.spv.json").read_text()))
    assert program.run("k", [np.zeros(2, np.int32)], 2, 2)[0].tolist() == [40, 41]
    assert "value.h" in Path("k.d").read_text()


def test_the_folder_does_not_change_the_bytes(cli, monkeypatch):
    modules = []
    for folder in ("one", "another"):
        os.mkdir(folder)
        monkeypatch.chdir(folder)
        Path("k.cl").write_text("kernel void k(global int *p) { *p = 1; }")
        modules.append(cli("k.cl", "-g", "-o", "-").out)
    assert modules[0] == modules[1] != b""


def test_the_newest_readable_clang_is_chosen(monkeypatch):
    assert llvmlite.binding.llvm_version_info[0] == clang.NEWEST_BITCODE
    monkeypatch.setenv("PATH", "bin")
    with pytest.raises(TranslationError, match=r"(?s)none on PATH.*--clang PATH"):
        clang.find_clang()
    fake_program("bin/clang", "echo 13.0.1")
    with pytest.raises(TranslationError, match="is version 13"):
        clang.find_clang()
    fake_program("bin/clang", "echo 23.1.0")
    assert clang.find_clang() == ("bin/clang", 23)
    fake_program("bin/clang-15", "")
    fake_program("bin/clang-17", "")
    assert clang.find_clang() == ("bin/clang-17", 17)
    fake_program("bin/clang", "echo 18.1.8")
    assert clang.find_clang() == ("bin/clang", 18)
    with pytest.raises(TranslationError, match="cannot run 'gone'"):
        clang.find_clang("gone")


def test_a_later_clang_is_asked_for_text(cli):
    fake_program("bin/clang-23", f'echo "$@" > told; exec {tool("clang-19")} "$@"')
    Path("k.cl").write_text("kernel void k() {}")
    assert cli("k.cl", "--clang", "bin/clang-23") == (0, b"", "")
    assert " -S -emit-llvm " in Path("told").read_text()


def test_any_suffix_and_standard_input_with_x(cli):
    source = "kernel void k(global int *p) { *p = 1; }"
    Path("k.cl").write_text(source)
    Path("k.ocl").write_text(source)
    module = cli("k.cl", "-o", "-").out
    assert cli("-x", "cl", "k.ocl", "-c", "-o", "-") == (0, module, "")
    assert spawn("llspv", "-xcl", "-", stdin=source.encode()) == (0, module, "")
    module = write_kernel("ir.cl")
    assert cli("ir.cl", "-x", "ir", "-o", "-") == (0, module, "")


def test_an_option_for_one_input(cli):
    for name in "abc":
        Path(f"{name}.cl").write_text("kernel void k(global int *p) { *p = N; }")
    assert cli("-DN=11", "-w", "a.cl", "--with=-DN=22", "b.cl", "c.cl", "-S", "--out-dir=.").status == 0
    assert [" 22\n" in Path(f"{name}.spvasm").read_text() for name in "abc"] == [False, True, False]


def test_mmd_leaves_out_system_headers(cli):
    os.mkdir("system")
    Path("system/theirs.h").touch()
    Path("mine.h").touch()
    Path("k.cl").write_text('#include <theirs.h>\n#include "mine.h"\nkernel void k() {}')
    assert cli("k.cl", "-isystem", "system", "-MMD").status == 0
    assert Path("k.d").read_text().split() == ["k.spv:", "\\", "k.cl", "\\", "mine.h"]


def test_a_header_is_never_overwritten(cli):
    Path("k.cl").write_text('#include "k.h"\nkernel void k() {}')
    Path("k.h").write_text("// mine")
    ran = cli("k.cl", "--format", "c", "-o", "k.h")
    assert (ran.status, Path("k.h").read_text()) == (1, "// mine")
    assert "overwrite" in ran.err


def test_depfile_rules(cli):
    write_kernel("a.ll")
    write_kernel("b c.ll")
    cli("a.ll", "b c.ll", "--out-dir", "out", "-MD")
    assert Path("out/b c.d").read_text() == "out/b\\ c.spv: \\\n  b\\ c.ll\n"
    cli("a.ll", "b c.ll", "--out-dir", "out", "-MF", "all.d", "-j2")
    assert Path("all.d").read_text() == Path("out/a.d").read_text() + Path("out/b c.d").read_text()
    cli("a.ll", "b c.ll", "--out-dir", "out", "-MFall.d", "-MT", "$(A)", "-MQ", "$(B)")
    assert Path("all.d").read_text() == "$(A) $$(B): \\\n  a.ll \\\n  b\\ c.ll\n"


@pytest.mark.parametrize("name", ["a\nb", "a;b"])
def test_a_name_never_becomes_a_rule(cli, name):
    write_kernel(name)
    ran = cli(name, "-o", "k.spv", "-MD")
    assert (ran.status, listing()) == (1, [name])
    assert "a depfile cannot name" in ran.err


BUILD_FILES = {
    "make": ("Makefile", "out\\ \\#$$.spv:\n\t@echo REDO; touch '$@'\n-include k.d\n"),
    "ninja": (
        "build.ninja",
        "rule r\n  command = echo REDO; cp kept.d k.d; touch $out\n  depfile = k.d\nbuild out$ #$$.spv: r\n",
    ),
}


@pytest.mark.parametrize("name", BUILD_FILES)
def test_build_tools_read_odd_paths(cli, name):
    def redone():
        return "REDO" in succeed(tool(name))

    headers = ["a b.h", "c#d.h", "$(e).h", "f:g.h", "é.h"]
    os.mkdir("in $ #")
    for header in headers:
        Path("in $ #", header).touch()
    Path("k $#.cl").write_text("".join(f'#include "{header}"\n' for header in headers) + "kernel void k() {}")
    assert cli("k $#.cl", "-Iin $ #", "-o", "out #$.spv", "-MF", "k.d", "-MP").status == 0
    shutil.copy("k.d", "kept.d")
    Path(BUILD_FILES[name][0]).write_text(BUILD_FILES[name][1])
    redone()
    for path in ["k $#.cl", *(f"in $ #/{header}" for header in headers)]:
        assert not redone()
        edit(path)
        assert redone()
    os.unlink("in $ #/a b.h")
    assert redone()


@pytest.mark.parametrize("flag", ["-nocudainc", "-nogpuinc"])
def test_cuda_source_may_bring_its_own_declarations(cli, opencl, flag):
    Path("own.cu").write_text(
        "struct dim3 { unsigned x, y, z; };\n"
        'extern "C" int cudaConfigureCall(dim3, dim3, unsigned long, void *);\n'
        'extern "C" __attribute__((global)) void fill(int *p) { dim3 size{1, 2, 7}; *p = size.z; }\n'
    )
    assert "redefinition of 'dim3'" in cli("own.cu").err
    assert cli("own.cu", flag, "--reflect") == (0, b"", "")
    module, layout = Path("own.spv").read_bytes(), json.loads(Path("own.spv.json").read_text())
    assert opencl.load(module, layout).run("fill", [np.zeros(1, np.int32)], 1)[0].tolist() == [7]


def test_a_batch_shares_runs_of_clang_and_reports_as_single_runs_do(cli):
    fake_program("bin/clang-19", f'echo >>runs\nexec {tool("clang-19")} "$@"')
    names = [f"k{number}.cl" for number in range(9)]
    for number, name in enumerate(names):
        Path(f"{number}.h").write_text("#warning careful\n" * (number == 5) + f"#define VALUE {number}\n")
        Path(name).write_text(f'#include "{number}.h"\nkernel void k(global int *p) {{ *p = VALUE; }}\n')
    options = ["--clang", "bin/clang-19", "--out-dir", "out", "-MD", "-j1"]
    alone = "".join(cli(name, *options).err for name in names)
    expected = {name: Path("out", name).read_bytes() for name in listing("out")}
    shutil.rmtree("out")
    os.remove("runs")
    assert cli(*names, *options) == (0, b"", alone) and alone.count("warning: careful") == 1
    assert {name: Path("out", name).read_bytes() for name in listing("out")} == expected
    assert Path("runs").read_text().count("\n") <= 4
