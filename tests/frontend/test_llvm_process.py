"""LLVM's process as a guest: in odd applications, under limits, and with what clang gets wrong."""

import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, compile_cl, run_tool, tool

import llspv
from llspv.frontend import llvm_failures

KERNEL = "define spir_kernel void @k(ptr addrspace(1) %p) { store i32 7, ptr addrspace(1) %p  ret void }"
CRASH = 'b"@x = global " + b"[1 x " * 100_000 + b"i8" + b"]" * 100_000 + b" undef"'
HOSTS = {
    "frozen": "sys.frozen, sys.executable = True, '/no/such/python'",
    "embedded, without fork": "sys.executable = ''; import llspv.system; llspv.system.FORKS_SAFELY = False",
    "odd path": "sys.path += [pathlib.Path('.'), b'x', None, 'a:b']",
    "daemon": "os.closerange(0, 3); signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.chdir('/')",
}


def run_python(program, *arguments):
    start = "import os, pathlib, resource, signal, sys\n"
    return subprocess.run([sys.executable, "-c", start + program, *arguments], capture_output=True, text=True, cwd=ROOT)


@pytest.mark.parametrize("host", HOSTS)
def test_it_works_in_any_application(host, tmp_path):
    program = f"""
report = open(sys.argv[1], "w")
{HOSTS[host]}
import llspv.pipeline
llspv.translate({KERNEL!r})
if {host == "daemon"}:
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
inputs = [("bad", b"nonsense" if {"without fork" in host} else {CRASH}), ("large", b";" * 2**20 + b"\\n{KERNEL}")]
bad, large = llspv.translate_many(inputs)
print(type(bad).__name__, large.binary.hex(), file=report, flush=True)
"""
    assert run_python(program, tmp_path / "report").stderr == ""
    assert (tmp_path / "report").read_text() == f"TranslationError {llspv.translate(KERNEL).binary.hex()}\n"


def test_a_limit_on_memory_is_named_once(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.ll").write_text(KERNEL)
    program = "resource.setrlimit(resource.RLIMIT_AS, (100 << 20,) * 2); from llspv.cli import main; main()"
    done = run_python(program, tmp_path / "a.ll", tmp_path / "b.ll", "--out-dir", tmp_path)
    message = "llspv: error: LLVM ran out of memory\n  note: raise the limit that is in force: ulimit -v 102400\n"
    assert (done.returncode, done.stderr) == (1, message)


@pytest.mark.parametrize(
    ("status", "last_words", "message"),
    [
        (-9, "", "was killed"),
        (-26, "", "ran out of time: an input of this size may take 30 seconds"),
        (-6, "LLVM ERROR: out of memory", "ran out of memory: an input of this size may take 1024 MiB"),
        (1, "Traceback\nOSError: no such library", "the LLVM step failed: OSError: no such library"),
    ],
)
def test_a_death_is_put_down_to_its_cause(status, last_words, message):
    assert message in llvm_failures.death(status, last_words, b"", "in").diagnostics[0].message


def test_bitcode_that_is_whole_is_not_called_damaged(tmp_path):
    (tmp_path / "a.bc").write_bytes(compile_cl("kernel void k() {}", clang=19, bitcode=True))
    with pytest.raises(llspv.TranslationError, match="llvm-link"):
        llspv.translate(run_tool("llvm-cat-19", "-b", tmp_path / "a.bc", tmp_path / "a.bc", "-o", "-"))


ANNOTATED = 'struct S { int __attribute__((annotate("x", 1))) a; }; kernel void k(global struct S *s) { s->a = 8; }'
TEMPLATE = "volatile int seed = 7; template <class T> T v = seed + 1; kernel void k(global int *o) { o[0] = v<int>; }"


def test_ill_typed_ir_from_clang_is_mended(opencl):
    result = llspv.translate_source(ANNOTATED, clang=tool("clang-22"))
    assert opencl.load(result.binary, result.layout).run("k", [np.zeros(1, np.int32)], 1)[0].tolist() == [8]
    result = llspv.translate_source(TEMPLATE, "-cl-std=CLC++2021", language="clcpp", clang=tool("clang-22"))
    assert "k" in [kernel["name"] for kernel in result.layout["kernels"]]


def test_other_invalid_ir_from_clang_is_blamed_on_clang():
    ir = llspv.api.FreshIr(b"BC\xc0\xde", lambda: b"@g = global i32 null")
    with pytest.raises(llspv.TranslationError, match=r"(?s)clang wrote IR that LLVM rejects.*at: @g = global i32 null"):
        llspv.translate(ir)
