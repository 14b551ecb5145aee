"""Each test of the command runs in an empty folder, with `llspv` on PATH and a server folder of its own."""

import os
import shlex
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from command_support import Ran

import llspv
from llspv.cli import client, command


@pytest.fixture(scope="session")
def command_folder(tmp_path_factory):
    script = tmp_path_factory.mktemp("bin") / "llspv"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m llspv "$@"\n')
    script.chmod(0o755)
    return script.parent


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch, command_folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(command_folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(llspv.__file__).parents[1]))
    for name in ("LLSPV_SERVER", "LLSPV_TRACEBACK", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        yield
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        client.stop_server()


@pytest.fixture
def cli(capfdbinary):
    """Runs the command in this process, which spares its start."""

    def run(*arguments):
        handler = signal.getsignal(signal.SIGTERM)
        status = command.run([*map(str, arguments)])
        signal.signal(signal.SIGTERM, handler)
        out, err = capfdbinary.readouterr()
        return Ran(status, out, err.decode(errors="surrogateescape"))

    return run
