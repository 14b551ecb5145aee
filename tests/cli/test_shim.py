"""The stand-in for llvm-spirv."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from command_support import code_blocks, copy_examples, fake_program, kernel_ir, spawn, succeed, write_kernel
from support import compile_cl, disassemble, run_tool, tool, validate

import llspv
from llspv.cli import client
from llspv.cli.roles import AS_SHIM

SOURCE = "kernel void twice(global int *values) { values[get_global_id(0)] *= 2; }"


@pytest.fixture
def shim(cli):
    return lambda *arguments: cli(AS_SHIM, "llvm-spirv", *arguments)


def test_clang_drives_it(cli, opencl):
    assert cli("--install-shim", "my $shim's", "--server").status == 0
    Path("k.cl").write_text(SOURCE)
    for version in (14, 15, 19):
        succeed(tool(f"clang-{version}"), "-B", "my $shim's", "--target=spirv64", "-c", "k.cl", "-o", f"{version}.spv")
        module = Path(f"{version}.spv").read_bytes()
        validate(module)
        program = opencl.load(module, llspv.translate(compile_cl(SOURCE)).layout)
        assert program.run("twice", [np.arange(3, dtype=np.int32)], 3)[0].tolist() == [0, 2, 4]
    assert "OpEntryPoint" in succeed(tool("clang-19"), "-B", "my $shim's", "--target=spirv64", "-S", "k.cl", "-o", "-")
    assert spawn("my $shim's/llvm-spirv", stdin=kernel_ir().encode()).out == llspv.translate(kernel_ir()).binary
    assert re.search(r"LLVM version (\d+)\.", succeed("my $shim's/llvm-spirv-19", "--version"))[1] == "19"
    assert Path(client.socket_path()).is_socket()


def test_the_manual():
    tool("clang-19")
    copy_examples()
    assert "LLVM version 22" in succeed("sh", "-ec", code_blocks("replacing-llvm-spirv.md")["Replacing llvm-spirv"])
    validate(Path("scale.spv").read_bytes())


def test_it_replaces_only_itself(cli):
    assert cli("--install-shim", "bin").status == cli("--install-shim", "bin").status == 0
    Path("bin/llvm-spirv-19").write_text("the real one")
    assert "will not replace another program" in cli("--install-shim", "bin").err
    assert Path("bin/llvm-spirv-19").read_text() == "the real one"


@pytest.mark.parametrize(
    "arguments",
    [
        "k.bc",
        "--spirv-gen-kernel-arg-name-md --spirv-max-version=1.2 -o k.spv k.bc",
        "-o=k.spv -spirv-max-version=1.3 -spirv-ext=+SPV_EXT_relaxed_printf_string_address_space k.bc",
        "--spirv-max-version 1.0 --spirv-ext=+all --spirv-ext -all,+SPV_INTEL_subgroups k.bc --o k.spv",
        "-spirv-allow-unknown-intrinsics=llvm.genx. -spirv-allow-extra-diexpressions k.bc",
        "--spirv-allow-unknown-intrinsics k.bc --spirv-lower-const-expr --spirv-debug-info-version=ocl-100",
        "k.bc --spirv-tools-dis=false --spirv-target-env CL2.0 --spirv-mem2reg=0",
        "k.bc --spirv-ext-inst=OpenCL.std --spirv-addrspace-map=0:4,4:0 --spirv-emit-function-ptr-addr-space -r=false",
        "k.bc -spirv-debug-info-version=nonsemantic-shader-200 -spirv-ext=+SPV_INTEL_joint_matrix,+SPV_INTEL_optnone",
    ],
)
def test_command_lines_in_use(shim, arguments):
    module = write_kernel("k.bc")
    assert shim(*arguments.split()) == (0, b"", "")
    assert Path("k.spv").read_bytes() == module


def test_options_that_change_the_module(shim):
    def assembly(*flags):
        ran = shim("k.bc", "--spirv-tools-dis", "-o", "-", *flags)
        assert ran.status == 0, ran.err
        return disassemble(run_tool("spirv-as", "-", "-o", "-", stdin=ran.out))

    Path("k.bc").write_bytes(compile_cl(SOURCE, bitcode=True))
    assert "ContractionOff" in assembly("--spirv-fp-contract=off")
    assert "ContractionOff" not in assembly("--spirv-fp-contract=fast")
    assert "kernel_arg_type" not in assembly()
    assert "kernel_arg_type.twice.int*," in assembly("-preserve-ocl-kernel-arg-type-metadata-through-string")
    Path("k.bc").write_text(
        kernel_ir().replace("ret ", "call void @llvm.genx.odd()\nret ") + "declare void @llvm.genx.odd()"
    )
    assert shim("k.bc", "--spirv-allow-unknown-intrinsics=llvm.other.").status == shim("k.bc").status == 1
    assert '"llvm.genx.odd" Import' in assembly("--spirv-allow-unknown-intrinsics")


def test_in_place_with_a_warning(shim):
    module = write_kernel("k")
    ran = shim("--spirv-preserve-auxdata", "k", "-o", "k")
    assert (ran.status, Path("k").read_bytes()) == (0, module)
    assert "warning: --spirv-preserve-auxdata" in ran.err


def test_version(shim, monkeypatch):
    monkeypatch.setenv("LLSPV_LLVM_VERSION", "17")
    text = shim("-version").out.decode()
    assert "LLVM version 17." in text
    assert re.search(r"\d+\.\d+", text)[0] == "17.1"


@pytest.mark.parametrize(
    ("flag", "reason"), [("-r", "reverse"), ("--to-text", "read SPIR-V"), ("-spirv-text", "tools-dis")]
)
def test_other_jobs_go_to_the_real_one(cli, monkeypatch, flag, reason):
    cli("--install-shim", "shim")
    fake_program("front/llvm-spirv", 'exec shim/llvm-spirv "$@"')
    monkeypatch.setenv("PATH", os.pathsep.join(["shim", "front", "real"]))
    ran = spawn("shim/llvm-spirv-19", flag, "k.spv")
    assert (ran.status, reason in ran.err, "on PATH" in ran.err) == (2, True, True)
    fake_program("real/llvm-spirv", 'read line; echo "$line" "$@"; exit 9')
    ran = spawn("shim/llvm-spirv-19", "--unknown-to-us", flag, stdin=b"given\n")
    assert ran == (9, f"given --unknown-to-us {flag}\n".encode(), "")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--spirv-ext=+all,-SPV_INTEL_subgroup", "did you mean SPV_INTEL_subgroups?"),
        ("--spirv-ext-inst=GLSL", "choose from none, OpenCL.std"),
        ("--spirv-tools-dis=perhaps", "true or false"),
    ],
)
def test_misspellings(shim, flag, message):
    ran = shim(flag, "k.bc")
    assert (ran.status, message in ran.err) == (2, True)
