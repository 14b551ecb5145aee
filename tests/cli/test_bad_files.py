"""Each bad file gets one clear message and the right status, and an existing output stays intact."""

import os
import random
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from command_support import PATIENCE, kernel_ir, listing, spawn, write_kernel
from support import compile_cl

import llspv
from llspv.cli import jobs

TEXT = kernel_ir().encode()
SOURCE = "kernel void sum(global int *out, int n) { for (int i = 0; i < n; i++) out[i] += out[n]; }"


def assert_refused(ran, status, message):
    assert (ran.status, ran.out, ran.err.count("error: ")) == (status, b"", 1)
    assert message in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: TEXT[:-12], "k.ll:"),
        (lambda: compile_cl(SOURCE, bitcode=True)[:1000], "cut off"),
        (lambda: TEXT + b"\0" + TEXT, "NUL"),
        (lambda: kernel_ir().encode("utf-16"), "UTF-16"),
        (lambda: kernel_ir().encode("utf-16-be"), "UTF-16"),
        (lambda: llspv.translate(TEXT).binary, "SPIR-V"),
        (lambda: b"\x7fELF\2\1\1" + bytes(57), "object file"),
    ],
)
def test_bad_content(cli, content, message):
    Path("k.ll").write_bytes(content())
    Path("k.spv").write_text("old")
    assert_refused(cli("k.ll", "--reflect", "-MD"), 1, message)
    assert (Path("k.spv").read_text(), listing()) == ("old", ["k.ll", "k.spv"])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("missing.ll -o k.spv", 1, "missing.ll: error: cannot read: No such file"),
        ("folder -o k.spv", 1, "folder: error: cannot read: Is a directory"),
        ("k.ll -o folder", 1, "folder: error: cannot write: Is a directory"),
        ("k.ll -o nowhere/k.spv", 1, "the folder 'nowhere' does not exist"),
        ("k.ll -MF nowhere/k.d", 1, "the folder 'nowhere' does not exist"),
        ("k.ll -o k.spv/k.spv", 1, "cannot write: Not a directory"),
        ("k.ll --out-dir k.spv", 1, "cannot create the folder"),
        ("k.ll --incremental k.spv/record", 1, "k.spv/record: error"),
        ("k.ll -o ./k.ll", 2, "would overwrite the input"),
        ("k.ll -o link", 2, "would overwrite the input"),
        ("k.ll -MF k.ll", 2, "would overwrite the input"),
        ("k.spv", 2, "would overwrite the input"),
    ],
)
def test_bad_paths(cli, arguments, status, message):
    write_kernel("k.ll")
    Path("k.spv").write_text("old")
    os.mkdir("folder")
    os.symlink("k.ll", "link")
    assert_refused(cli(*arguments.split()), status, message)
    assert (Path("k.spv").read_text(), Path("k.ll").read_bytes()) == ("old", TEXT)
    assert listing() == ["folder", "k.ll", "k.spv", "link"]


def test_an_endless_input_is_not_read_to_its_end():
    assert len(jobs.read_file("/dev/zero", 1000)) < 1 << 22


def test_a_closed_pipe_fails_quietly():
    write_kernel("k.ll")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["llspv", "k.ll", "-o", "-"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_full_disk():
    write_kernel("k.ll")
    Path("k.spv").write_text("old")
    ran = spawn("llspv", "k.ll", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)))
    assert_refused(ran, 1, "k.spv: error: cannot write: File too large")
    assert (Path("k.spv").read_text(), listing()) == ("old", ["k.ll", "k.spv"])


@pytest.mark.parametrize(("number", "processes"), [(signal.SIGINT, "-j1"), (signal.SIGTERM, "-j2")])
def test_an_interrupt(number, processes):
    os.mkfifo("slow.ll")
    write_kernel("k.ll")
    Path("slow.spv").write_text("old")
    command = ["llspv", "slow.ll", "k.ll", "--out-dir", ".", processes]
    child = subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    with open("slow.ll", "wb"):
        child.send_signal(number)
        assert child.communicate(timeout=PATIENCE)[1] == b"llspv: interrupted\n"
    assert (child.returncode, Path("slow.spv").read_text()) == (-number, "old")
    assert set(listing()) <= {"k.ll", "k.spv", "slow.ll", "slow.spv"}


def test_corrupt_bitcode_in_a_batch(cli):
    bitcode = compile_cl(SOURCE, bitcode=True)
    chooser = random.Random(1)
    for number in range(100):
        damaged = bytearray(bitcode)
        damaged[chooser.randrange(4, len(bitcode))] ^= 1 << chooser.randrange(8)
        Path(f"{number}.bc").write_bytes(damaged)
    module = write_kernel("good.ll")
    ran = cli(*listing(), "--out-dir", "out", "-j1")
    assert ran.status == 1, ran.err
    assert "LLVM could not read" in ran.err
    assert ran.err.count(": error: ") + len(listing("out")) == 101
    assert Path("out/good.spv").read_bytes() == module


def test_line_ends_marks_and_names_change_nothing(cli):
    module = llspv.translate(TEXT).binary
    files = {
        "crlf.ll": TEXT.replace(b"\n", b"\r\n"),
        "bom.ll": b"\xef\xbb\xbf" + TEXT,
        "text.bc": TEXT,
        "no suffix": TEXT,
        "-dash é $#.ll": TEXT,
        os.fsdecode(b"latin\xe9.ll"): TEXT,
        "n" * 251 + ".ll": TEXT,
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert cli("--out-dir", "out", "--", *files) == (0, b"", "")
    assert [path.read_bytes() for path in Path("out").iterdir()] == [module] * len(files)
    assert cli(os.fsdecode(b"gone\xe9.ll")).err.startswith("gone\udce9.ll: error")
