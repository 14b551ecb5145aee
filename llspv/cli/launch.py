"""Starts the server. Whoever replaces or removes its socket holds the lock on the socket's folder."""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import subprocess
import sys
from collections.abc import Iterator

from .roles import AS_SERVER
from .usage import PACKAGE_FOLDER

_BACKLOG = 1024


@contextlib.contextmanager
def folder_lock(path: str) -> Iterator[None]:
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def start_server(path: str) -> None:
    """The socket listens before the server runs, so clients that race here queue for one server."""
    with socket.socket(socket.AF_UNIX) as listener:
        with folder_lock(path):
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                if probe.connect_ex(path) == 0:
                    return
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
            listener.bind(path)
            os.chmod(path, 0o600)
            listener.listen(_BACKLOG)
        # It gets no other descriptor: make and ninja wait for whoever holds their pipes.
        subprocess.Popen(
            [sys.executable, "-m", "llspv", AS_SERVER],
            stdin=listener.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.path.dirname(PACKAGE_FOLDER),
            env={name: value for name, value in os.environ.items() if name != "LLSPV_SERVER"},
            start_new_session=True,
        )
