"""The programs named `llvm-spirv`: installing the stand-in's, and finding the real one."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import sysconfig

from ..source.clang import NEWEST, OLDEST
from ..system import WINDOWS
from .console import DONE, FileError
from .files import make_folder, read_file, write_files
from .roles import AS_SHIM

NAME = "llvm-spirv"
# clang prefers `llvm-spirv-N` anywhere on PATH to a plain one in its -B folder.
_NAMES = [NAME, *(f"{NAME}-{version}" for version in range(NEWEST, OLDEST - 1, -1))]
_START = "from llspv.cli import main"
# A stand-in is a short script, or a launcher of about a tenth of this.
_LARGEST = 1 << 20


def install_shim(folder: str, uses_server: bool) -> int:
    paths = [os.path.join(folder, name + ".exe" * WINDOWS) for name in _NAMES]
    for path in paths:
        if os.path.lexists(path) and not _is_stand_in(path):
            raise FileError(path, "will not replace another program", "give the stand-in a folder of its own")
    make_folder(folder)
    write_files(dict.fromkeys(paths, _launcher() if WINDOWS else _script(uses_server)), mode=0o777)
    return DONE


def _script(uses_server: bool) -> bytes:
    command = shlex.join([sys.executable, "-P", "-c", f"{_START}; main()", AS_SHIM])
    start = f'exec {command} "${{0##*/}}"{" --server" * uses_server} "$@"'
    return os.fsencode(f"#!/bin/sh\n# llspv's stand-in for llvm-spirv.\n{start}\n")


def _launcher() -> bytes:
    """Toolchains on Windows want an .exe. The one that pip made for the command runs under any name."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "nt_user")]
    for path in (os.path.join(folder, "llspv.exe") for folder in folders):
        if os.path.isfile(path):
            return read_file(path)
    raise FileError("llspv", f"llspv.exe is not in '{folders[0]}'", "install llspv with pip on this system")


def _is_stand_in(path: str) -> bool:
    return _START.encode() in read_file(path, _LARGEST)


def find_real(program: str, passed_over: list[str]) -> str | None:
    """The first on PATH that is no stand-in: by the name `program` if there is one, else plain, else the newest."""
    for name in (program, *_NAMES):
        for folder in os.get_exec_path():
            path = shutil.which(os.path.join(folder or ".", name + ".exe" * WINDOWS))
            if path and os.path.realpath(path) not in passed_over and not _is_stand_in(path):
                return path
    return None
