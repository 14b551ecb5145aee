"""Starts the LLVM step: in a fresh Python, or, in an application that has no Python to start, in a copy or a thread."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from importlib.util import find_spec

from ..system import CREATION_FLAGS, FORKS_SAFELY, PROCESS_GROUP, limits_in_force, prepare_child
from . import llvm_step

# The child loads this very llspv, wherever it came from, and nothing else from beside it.
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); import llspv; del sys.path[0]; "
    "from llspv.frontend.llvm_step import main; main(sys.argv[2])"
)
# glibc then grows LLVM's heap in long steps and huge pages, which spares most page faults. Other libraries ignore it.
_HEAP_SETTINGS = {"GLIBC_TUNABLES": f"glibc.malloc.hugetlb=1:glibc.malloc.top_pad={16 << 20}"}
_PACKAGE_PARENT = os.path.abspath(os.path.join(__file__, "../../.."))


class Embedded:
    """What `LlvmProcess` needs of a `subprocess.Popen`, for a step that runs in the application or a fork of it."""

    def __init__(self, llvmlite_folder: str) -> None:
        (requests, to_child), (from_child, answers) = os.pipe(), os.pipe()
        self.stdin, self.stdout = open(to_child, "wb"), open(from_child, "rb")  # noqa: SIM115
        self.returncode: int | None = None
        self._pid = 0
        if not FORKS_SAFELY:
            arguments = (llvmlite_folder, requests, answers, False)
            threading.Thread(target=llvm_step.serve, args=arguments, daemon=True).start()
            return
        self._pid = os.fork()
        if self._pid == 0:
            _serve_in_fork(llvmlite_folder, requests, answers)
        os.close(requests)
        os.close(answers)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG) if self._pid else self.returncode

    def wait(self) -> int:
        self.returncode = self._reap(0) if self._pid else 0
        return self.returncode or 0

    def kill(self) -> None:
        if self.poll() is None and self._pid:
            os.kill(self._pid, signal.SIGKILL)

    def _reap(self, flags: int) -> int | None:
        if self.returncode is None:
            try:
                pid, status = os.waitpid(self._pid, flags)
                self.returncode = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:
                self.returncode = 0
        return self.returncode


def _serve_in_fork(llvmlite_folder: str, requests: int, answers: int) -> None:
    """Keeps nothing of the application's that others wait on, and runs none of its handlers."""
    try:
        os.setpgid(0, 0)
        for number in signal.valid_signals():
            with suppress(OSError):
                signal.signal(number, signal.SIG_DFL)
        for pipe, stream in ((requests, 0), (answers, 1), (answers, 2)):
            os.dup2(pipe, stream)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        prepare_child()
        llvm_step.serve(llvmlite_folder, 0, 1, is_alone=False)
    finally:
        os._exit(0)


Child = subprocess.Popen[bytes] | Embedded


def start_child() -> Child:
    """Raises OSError if the system refuses, and ModuleNotFoundError without llvmlite."""
    package = find_spec("llvmlite")
    if not (package and package.submodule_search_locations):
        raise ModuleNotFoundError("llvmlite")
    folder = os.path.abspath(next(iter(package.submodule_search_locations)))
    # In a frozen or embedding application `sys.executable` is the application itself.
    has_python = "python" in os.path.basename(sys.executable or "").lower() and not getattr(sys, "frozen", False)
    with ExitStack() as placeholders:
        # A daemon may have closed its standard streams, and a pipe in their place would get what it prints.
        while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
            placeholders.callback(os.close, descriptor)
        os.close(descriptor)
        if not has_python:
            return Embedded(folder)
        inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONINSPECT")}
        return subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", _START, _PACKAGE_PARENT, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=inherited if limits_in_force("AS", "DATA") else _HEAP_SETTINGS | inherited,
            # A terminal's interrupt is the parent's to handle.
            process_group=PROCESS_GROUP,
            creationflags=CREATION_FLAGS,
        )
