"""Inputs and helpers for the tests of the command."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from support import ROOT

import llspv

PATIENCE = 120


class Ran(NamedTuple):
    status: int
    out: bytes
    err: str


def kernel_ir(value=1, name="store"):
    """A kernel that stores `value`."""
    return f"""\
target triple = "spir64"
define spir_kernel void @{name}(ptr addrspace(1) %out) {{
  store i32 {value}, ptr addrspace(1) %out
  ret void
}}
"""


def write_kernel(path, value=1):
    """Write a kernel's IR, and give the module that it must become."""
    Path(path).write_text(kernel_ir(value))
    return llspv.translate(kernel_ir(value)).binary


def spawn(*command, stdin=b"", **options):
    done = subprocess.run([*map(str, command)], input=stdin, capture_output=True, timeout=PATIENCE, **options)
    return Ran(done.returncode, done.stdout, os.fsdecode(done.stderr))


def succeed(*command, **options):
    """The standard output of a command that must succeed."""
    ran = spawn(*command, **options)
    assert ran.status == 0, os.fsdecode(ran.out) + ran.err
    return os.fsdecode(ran.out)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def edit(path, text=None):
    """Rewrite a file, with a later time than any file has so far."""
    path = Path(path)
    path.touch()
    now = path.stat().st_mtime_ns
    text = path.read_text() if text is None else text
    wait_for(lambda: path.write_text(text) >= 0 and path.stat().st_mtime_ns > now)


def fake_program(path, script):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{script}\n")
    Path(path).chmod(0o755)


def times(*paths):
    return [Path(path).stat().st_mtime_ns for path in paths]


def listing(folder="."):
    return sorted(os.listdir(folder))


def copy_examples():
    for name in ("common", "cmake", "meson", "make"):
        shutil.copytree(ROOT / "examples" / name, f"examples/{name}", ignore=shutil.ignore_patterns("build"))


def code_blocks(page, language="sh"):
    """The code of a manual page, by the heading above it."""
    sections = re.split(r"^#{1,2} (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.M)[1:]
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.M | re.S)
    blocks = {title: "".join(pattern.findall(text)) for title, text in zip(sections[::2], sections[1::2], strict=True)}
    return {title: code for title, code in blocks.items() if code}
