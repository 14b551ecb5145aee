"""`--incremental` redoes an output after any change that bears on it, and after no other."""

import json
import os
import re
from pathlib import Path

import pytest
from command_support import edit, fake_program, times
from support import tool

SOURCE = """\
#include "sub/value.h"
#if __has_include("local.h")
#define MORE 1000
#else
#define MORE 0
#endif
kernel void k(global int *p) { *p = VALUE + MORE; }
"""


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    # The clock moves on, so that the next run knows that the file is older than itself.
    edit("clock", "")


@pytest.fixture
def build(cli):
    """Gives the value that the kernel stores; None if the output was left alone."""

    def run(*flags):
        before = os.path.exists("k.spvasm") and os.stat("k.spvasm").st_ino
        ran = cli("k.cl", "-Ifirst", "-Isecond", "-O2", "-S", "--incremental=record", "--clang=bin/cc", *flags)
        assert ran.status == 0, ran.err
        if os.stat("k.spvasm").st_ino != before:
            return int(re.search(r"OpConstant \S+ (\d+)", Path("k.spvasm").read_text())[1])

    fake_program("bin/cc", 'exec bin/real "$@"')
    fake_program("bin/real", f'exec {tool("clang-19")} "$@"')
    put("second/sub/value.h", "#define VALUE 1\n")
    put("k.cl", SOURCE)
    assert run() == 1
    return run


def test_headers_come_and_go(build):
    put("second/unrelated.h", "")
    edit("k.cl")
    assert build() is None
    put("first/sub/value.h", "#define VALUE 2\n")
    assert build() == 2
    put("sub/value.h", "#define VALUE 3\n")
    assert build() == 3
    put("second/local.h", "")
    assert build() == 1003
    os.unlink("sub/value.h")
    assert (build(), build()) == (1002, None)


def test_a_change_that_keeps_size_and_time(build):
    (time,) = times("second/sub/value.h")
    put("second/sub/value.h", "#define VALUE 7\n")
    os.utime("second/sub/value.h", ns=(time, time))
    assert build() == 7


def test_another_clang_or_environment(build, monkeypatch):
    put("elsewhere/local.h", "")
    monkeypatch.setenv("CPATH", "elsewhere")
    assert build() == 1001
    put("second/sub/value.h", "#define VALUE __clang_major__\n")
    assert build() == 1019
    fake_program("bin/real", f'exec {tool("clang-15")} "$@"')
    assert build() == 1015


def test_another_run_writes_the_output(build):
    record = Path("record").read_text()
    assert build("-D__has_include(x)=1", "-w") == 1001
    Path("record").write_text(record)
    assert build() == 1


def test_a_file_that_is_saved_during_the_run(build):
    header = "second/sub/value.h"
    save = f'case "$*" in *k.cl) sed -i s/5/6/ {header};; esac'
    fake_program("bin/real", f'{tool("clang-19")} "$@"; {save}')
    put(header, "#define VALUE 5\n")
    assert build() == 5
    assert times("k.spvasm") < times(header), "make must see the change too"
    assert build() == 6


def test_the_time_of_day_and_an_old_record(build):
    Path("record").write_text(json.dumps(["llspv record", "('0.1.0', ...)", {"k.spvasm": [["k.cl"], ["1 2"]]}]))
    assert (build(), build()) == (1, None)
    put("second/sub/value.h", "#define VALUE sizeof __TIME__\n")
    assert build() == build() == 9
