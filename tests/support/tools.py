"""Finds the outside tools, and runs the ones that are commands. A test that lacks one is skipped."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
TOOLS = Path(os.environ.get("LLSPV_TOOLS", ROOT / ".tools"))
CLANGS = (14, 15, 19, 22)


def skip_for(what):
    pytest.skip(f"{what} is not installed; tools/test sets it up")


def environment(name):
    """The folder of a conda environment."""
    if not (TOOLS / name / "conda-meta").is_dir():
        skip_for(name)
    return TOOLS / name


def tool(name):
    """The path of a command, such as clang-19, ninja or spirv-as."""
    return shutil.which(name, path=TOOLS / "spirv-tools/bin") or shutil.which(name) or skip_for(name)


def run_tool(name, *arguments, stdin=b""):
    """A command's standard output. It must succeed."""
    done = subprocess.run([tool(name), *map(str, arguments)], input=stdin, capture_output=True)
    if done.returncode:
        raise AssertionError(f"{name} failed: {(done.stderr or done.stdout).decode(errors='replace')}")
    return done.stdout


@functools.cache
def _compile(source, clang, arguments):
    return run_tool(f"clang-{clang}", *arguments, "-o", "-", "-", stdin=source.encode())


def compile_cl(source, clang=19, level="O2", std="CL1.2", flags=(), triple="spir64", bitcode=False):
    """OpenCL C as IR text, or as bitcode bytes."""
    arguments = ("-x", "cl", "-target", triple, f"-cl-std={std}", f"-{level}", "-cl-kernel-arg-info", "-emit-llvm")
    output = _compile(source, clang, (*arguments, "-c" if bitcode else "-S", *flags))
    return output if bitcode else output.decode()


def validate(result, target_env=None):
    """Run spirv-val on a `Result`, in the environment of its layout, or on a binary in `target_env`."""
    binary = result if isinstance(result, bytes) else result.binary
    name = target_env or ("opencl" if isinstance(result, bytes) else result.layout["target_env"])
    # spirv-val's OpenCL environments stop at 2.2, and reject what is optional or came later.
    flags = [] if name in ("opencl", "opencl3.0") else ["--target-env", name.replace("opengl4.6", "opengl4.5")]
    run_tool("spirv-val", *flags, "-", stdin=binary)


def disassemble(binary):
    """Assembly as spirv-dis prints it."""
    return run_tool("spirv-dis", "--no-header", "-", stdin=binary).decode()
