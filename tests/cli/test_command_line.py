"""Arguments, outputs and batches."""

import json
import os
import pty
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from command_support import code_blocks, copy_examples, edit, kernel_ir, listing, spawn, succeed, times, write_kernel
from support import ROOT, compile_cl, disassemble, run_tool, tool, validate

import llspv
from llspv.cli import batch, jobs
from llspv.cli.usage import FLAGS, HELP

BRANCHES = """
kernel void first(global int *out, int n) { if (n > 2) out[n] = 1; }
kernel void second(global int *out) { *out = 2; }
"""


def test_one_file(cli):
    module = write_kernel("a.b.ll")
    assert cli("a.b.ll") == (0, b"", "")
    assert cli("-o", "-", "a.b.ll") == (0, module, "")
    assert cli("a.b.ll", "-oattached") == (0, b"", "")
    assert Path("a.b.spv").read_bytes() == Path("attached").read_bytes() == module
    assert listing() == ["a.b.ll", "a.b.spv", "attached"]
    validate(module)


def test_standard_streams_in_any_locale_and_hash_seed():
    bitcode = compile_cl(BRANCHES, bitcode=True)
    variables = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONHASHSEED": "7"}
    assert spawn("llspv", "-", stdin=bitcode, env=variables) == (0, llspv.translate(bitcode).binary, "")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--target-env vulkan1.2", {"target_env": "vulkan1.2"}),
        ("--target-env=vulkan1.3 --pointers addresses", {"target_env": "vulkan1.3", "pointers": "addresses"}),
        ("--target-env vulkan1.3 --spirv-max-version 1.3", {"target_env": "vulkan1.3", "spirv_max_version": "1.3"}),
        ("--no-structurize", {"structurize": False}),
        ("--entry second", {"entry": "second"}),
        ("-g", {"debug": True}),
        ("--strip", {"strip": True}),
    ],
)
def test_options_reach_the_translation(cli, flags, options):
    Path("k.bc").write_bytes(compile_cl(BRANCHES, flags=("-g",), bitcode=True))
    expected = llspv.translate_file("k.bc", **options)
    assert expected.binary != llspv.translate_file("k.bc").binary
    assert cli("k.bc", "--reflect", *flags.split()) == (0, b"", "")
    assert Path("k.spv").read_bytes() == expected.binary
    assert json.loads(Path("k.spv.json").read_text()) == expected.layout


def test_extensions_apply_in_order(cli):
    addition = "atomicrmw fadd ptr addrspace(1) %out, float 1.0 monotonic"
    Path("k.ll").write_text(kernel_ir().replace("store i32 1, ptr addrspace(1) %out", addition))
    assert cli("k.ll", "--spirv-ext", "-all", "--spirv-ext=+SPV_EXT_shader_atomic_float_add").status == 0
    assert "OpAtomicFAddEXT" in disassemble(Path("k.spv").read_bytes())
    assert b"OpAtomicFAddEXT" not in cli("k.ll", "--spirv-ext", "+all,-all", "-S", "-o", "-").out


def test_assembly(cli):
    write_kernel("k.ll", 1234)
    assert cli("k.ll", "-S").status == 0
    assert "1234" in disassemble(run_tool("spirv-as", "k.spvasm", "-o", "-"))


def test_headers_compile_together_under_any_name(cli):
    names = {
        "int": "int_spv",
        "3d-blur": "kernel_3d_blur_spv",
        '*"\\ a__b.??': "a_b_spv",
        "é": "xc3xa9_spv",
        "line\nbreak": "line_break_spv",
        "-": "kernel_spv",
    }
    program, expected = "#include <stdio.h>\n", b""
    for number, stem in enumerate(names):
        expected += write_kernel(f"{stem}.ll", number)
        assert cli("--format", "c", "-o", f"{number}.h", "--", f"{stem}.ll").status == 0
        program += f'#include "{number}.h"\n' * 2
    expected += write_kernel("named.ll")
    assert cli("named.ll", "--format=c", "--c-name", "chosen").status == 0
    writes = "".join(f"fwrite({name}, 4, {name}_word_count, stdout);" for name in [*names.values(), "chosen"])
    Path("main.c").write_text(f'{program}#include "named.spv.h"\nint main(void) {{ {writes} return 0; }}\n')
    for language in (["-std=c89"], ["-x", "c++"]):
        run_tool("clang-19", *language, "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c", "-o", "main")
        assert spawn("./main").out == expected


def test_headers_of_one_name_clash(cli):
    write_kernel("a-b.ll", 1)
    write_kernel("a_b.ll", 2)
    assert cli("a-b.ll", "a_b.ll", "--format", "c", "--out-dir", ".").status == 0
    both = b'#include "a-b.spv.h"\n#include "a_b.spv.h"\n'
    assert "redefinition" in spawn(tool("clang-19"), "-fsyntax-only", "-x", "c", "-", stdin=both).err


@pytest.mark.parametrize("processes", [[], ["-j1"], ["-j", "3"]])
def test_a_batch_goes_on_after_bad_files(cli, processes):
    modules = {f"{number}.spv": write_kernel(f"{number}.ll", number) for number in range(5)}
    Path("bad.ll").write_text("define nonsense")
    sources = ["first.ll", "0.ll", "bad.ll", "1.ll", "2.ll", "middle.ll", "3.ll", "4.ll", "last.ll"]
    ran = cli(*sources, "--out-dir", "new/folder", *processes)
    assert ran.status == 1
    assert sorted(re.findall(r"^(\w+)\.ll.*: error", ran.err, re.M)) == ["bad", "first", "last", "middle"]
    assert {path.name: path.read_bytes() for path in Path("new/folder").iterdir()} == modules


def test_a_bug_has_its_own_status_and_no_traceback(cli, monkeypatch):
    write_kernel("k.ll")
    monkeypatch.setattr(jobs.api, "translate_many", lambda inputs, **_: (KeyError("oops") for _ in inputs))
    ran = cli("k.ll")
    assert ran.status == 70
    assert ran.err.startswith("k.ll: internal error: KeyError: 'oops'\n")
    assert ran.err.count("oops") == 1
    monkeypatch.setenv("LLSPV_TRACEBACK", "1")
    assert cli("k.ll").err.count("oops") == 2


def test_a_dead_process_of_a_batch_is_reported(cli, monkeypatch):
    write_kernel("a.ll")
    write_kernel("b.ll")
    read = jobs.read_file
    monkeypatch.setattr(jobs, "read_file", lambda path, limit: os._exit(1) if path == "a.ll" else read(path, limit))
    ran = cli("a.ll", "b.ll", "--out-dir", "out", "-j2")
    assert (ran.status, listing("out")) == (70, ["b.spv"])
    assert ran.err.startswith("a.ll: internal error")


def test_progress_shows_only_on_a_terminal(cli, monkeypatch):
    write_kernel("a.ll")
    write_kernel("b.ll")
    monkeypatch.setattr(batch, "QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert cli("a.ll", "b.ll", "--out-dir", "out") == (0, b"", "")
    monkeypatch.setattr(os, "isatty", lambda _: True)
    shown = cli("a.ll", "b.ll", "--out-dir", "out").err
    assert "1 of 2 files" in shown
    assert shown.endswith("2 of 2 files\r\r\x1b[K")


def test_no_binary_on_a_terminal():
    write_kernel("k.ll")
    screen, terminal = pty.openpty()
    done = subprocess.run(["llspv", "k.ll", "-o", "-"], stdout=terminal, stderr=subprocess.PIPE)
    os.close(terminal)
    os.close(screen)
    assert done.returncode == 2
    assert b"terminal" in done.stderr


def test_links_and_fifos_stay_what_they_are(cli):
    module = write_kernel("k.ll")
    os.symlink("real.spv", "link.spv")
    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    assert cli("k.ll", "-o", "link.spv").status == cli("k.ll", "-o", "fifo").status == 0
    assert Path("link.spv").is_symlink()
    assert Path("real.spv").read_bytes() == os.read(reader, 1 << 16) == module
    assert stat.S_ISFIFO(os.stat("fifo").st_mode)
    os.close(reader)
    assert cli("k.ll", "-o", "/dev/stdout").out == module


def test_write_if_changed_is_opt_in(cli):
    write_kernel("k.ll")
    cli("k.ll")
    os.utime("k.spv", ns=(0, 0))
    assert (cli("k.ll", "--write-if-changed").status, times("k.spv")) == (0, [0])
    assert cli("k.ll").status == 0
    assert times("k.spv") != [0]
    module = write_kernel("k.ll", 2)
    cli("k.ll", "--write-if-changed")
    assert Path("k.spv").read_bytes() == module


def test_incremental_batches_redo_what_changed(cli):
    def redone(*flags, status=0):
        edit("clock", "")
        before = {path: (path.stat().st_ino, times(path)) for path in Path("out").glob("*.spv")}
        assert cli("a.ll", "b.ll", "--out-dir", "out", "--incremental", "record", *flags).status == status
        after = {path: (path.stat().st_ino, times(path)) for path in Path("out").glob("*.spv")}
        return sorted(path.stem for path in after if after[path] != before.get(path))

    write_kernel("a.ll")
    write_kernel("b.ll")
    assert redone() == ["a", "b"]
    assert redone("-j2") == []
    edit("b.ll", kernel_ir(2))
    assert redone() == ["b"]
    os.unlink("out/a.spv")
    assert redone() == ["a"]
    edit("a.ll", "nonsense")
    assert redone(status=1) == redone(status=1) == []
    edit("a.ll", kernel_ir(3))
    assert redone() == ["a"]
    assert redone("--strip") == ["a", "b"]
    Path("record").write_text("precious")
    assert redone(status=1) == []
    assert Path("record").read_text() == "precious"


def test_dumps(cli):
    Path("a.ll").write_text(kernel_ir(name="alpha"))
    Path("b.ll").write_text(kernel_ir(name="beta"))
    assert b"alpha" in cli("a.ll", "--dump-after", "read").out
    ran = cli("a.ll", "--dump-after", "read", "-o", "-")
    assert (ran.out, "alpha" in ran.err) == (Path("a.spv").read_bytes(), True)
    assert cli("a.ll", "missing.ll", "b.ll", "--out-dir", ".", "--dump-cfg", "graphs").status == 1
    assert [(name[0], "alpha" in name) for name in listing("graphs")] == [("a", True)] * 2 + [("b", False)] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no input file"),
        ("k.ll --reflct", "did you mean --reflect?"),
        ("k.ll -o", "-o needs a value"),
        ("k.ll --target-env=", "--target-env needs a value"),
        ("k.ll --strip=1", "--strip takes no value"),
        ("k.ll --target-env metal", "unknown target environment 'metal'"),
        ("k.ll --format elf", "unknown format 'elf'"),
        ("k.ll --spirv-ext SPV_KHR_x", "no extension change"),
        ("k.ll --target-env vulkan1.3 --no-structurize", "OpenCL only"),
        ("k.ll --pointers addresses", "needs a Vulkan target"),
        ("k.ll --out-dir out -j 0", "-j needs a positive number"),
        ("k.ll other.ll", "need --out-dir"),
        ("k.ll -o k.spv --out-dir out", "exclude each other"),
        ("k.ll sub/k.bc --out-dir out", "'k.ll' and 'sub/k.bc' would both be written"),
        ("k.ll -o - --reflect", "--reflect needs an output file"),
        ("k.ll -o - -MD", "needs -MF and -MT"),
        ("k.hlsl", "needs --stage vertex|pixel|compute"),
        ("k.ll -x fortran", "unknown language 'fortran'"),
        ("k.ll --link", "--link needs -o"),
        ("k.ll --with=-DX", "needs an input after it"),
        ("k.ll -MT x", "need -MD or -MF"),
        ("k.ll -MF k.spv", "two outputs would be written to 'k.spv'"),
        ("k.ll --format c --c-name a;b", "needs a C identifier"),
    ],
)
def test_bad_usage(cli, arguments, message):
    write_kernel("k.ll")
    ran = cli(*arguments.split())
    assert (ran.status, ran.out, ran.err.count("\n"), listing()) == (2, b"", 1, ["k.ll"])
    assert message in ran.err


def test_help_is_short_complete_and_light():
    ran = spawn(sys.executable, "-X", "importtime", "-m", "llspv", "--help")
    assert (ran.status, ran.out.decode()) == (0, HELP)
    assert not re.search(r"\| +(llvmlite|networkx|llspv\.api)$", ran.err, re.M)
    assert len(HELP.splitlines()) <= 64
    assert max(map(len, HELP.splitlines())) <= 80
    manual = (ROOT / "docs/command.md").read_text() + (ROOT / "docs/source.md").read_text()
    assert [flag for flag in FLAGS if flag not in HELP] == [
        "-spir-std=",
        "-m64",
        "-create-library",
        "-enable-link-options",
    ]
    assert [flag for flag in FLAGS if flag not in manual] == []


def test_the_manual(monkeypatch):
    tool("clang-19")
    copy_examples()
    monkeypatch.chdir("examples/common")
    monkeypatch.setenv("LLSPV_SERVER", "1")
    assert "OpEntryPoint" in succeed(
        "sh", "-ec", "".join((code_blocks("command.md") | code_blocks("source.md")).values())
    )
    for name in ("scale.spv", "my scale.spv", "offset.spv", "spv/offset.spv"):
        validate(Path(name).read_bytes())
