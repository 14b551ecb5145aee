"""The server's client. Its run time is mostly Python's start, so it imports only modules written in C.

A request goes: the client connects; a worker sends READY; the client sends its streams, folder, arguments, environment
and umask; the worker does the job and sends the exit status. Until READY the server has nothing of the caller's.
"""

import _socket
import marshal
import os
import stat
import sys

from .. import __version__
from ..system import resource_limits

READY = b"r"
RUN = b"j"
STOP = b"q"
LENGTH_BYTES = 4
READY_SECONDS = 15.0


def delegate(arguments: list[str]) -> int | None:
    """The job's exit status, or None if the caller must do the job itself."""
    words = "\0".join(["", *arguments, ""])
    # A worker gets only the three standard descriptors.
    if "/dev/fd/" in words or "/proc/self/" in words or None in (sys.stdin, sys.stdout, sys.stderr):
        return None
    # A worker's time adds up over its jobs, and a server could not start in just enough memory for one.
    if not resource_limits().keys().isdisjoint(("CPU", "AS", "DATA")):
        return None
    try:
        connection = _connect(socket_path(), start=True)
    except OSError:
        return None
    try:
        _send_request(connection, arguments)
        answer = connection.recv(1)
    except OSError:
        answer = b""
    finally:
        connection.close()
    if answer:
        return answer[0]
    if not any(stream in words for stream in ("\0-\0", "\0-o-\0", "=-\0", "/dev/std")):
        return None
    from .console import BUG, say

    say("llspv: error: the server died, and a job that uses a standard stream cannot be repeated")
    return BUG


def stop_server() -> None:
    """Returns once this installation's servers are gone. There may be none."""
    try:
        folder, stem = os.path.split(socket_path().rpartition("-")[0])
        names = [name for name in os.listdir(folder) if name.rpartition("-")[0] == stem]
    except OSError:
        return
    for name in names:
        try:
            connection = _connect(os.path.join(folder, name), start=False)
            connection.send(STOP)
            connection.recv(1)
        except OSError:
            continue


def socket_path() -> str:
    """One server for each version, installation, interpreter and set of limits, in a folder of this user's alone.

    A server inherits the resource limits of the caller that starts it, and could not raise them for another.
    """
    base = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
    folder = os.path.join(os.path.abspath(base), f"llspv-{os.geteuid()}")
    if not os.path.lexists(folder):
        os.makedirs(folder, 0o700, exist_ok=True)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    installation = _short(f"{sys.prefix}\0{sys.hexversion}\0{__file__}")
    return os.path.join(folder, f"{__version__}-{installation}-{_short(repr(resource_limits()))}")


def _short(text: str) -> str:
    """The remainder by a prime: macOS allows a socket's path only 104 bytes, and `hashlib` is slow to import."""
    return f"{int.from_bytes(os.fsencode(text)) % (2**32 - 5):x}"


def _connect(path: str, start: bool) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(READY_SECONDS)
    try:
        connection.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        if not start:
            raise
        from .launch import start_server

        start_server(path)
        connection.connect(path)
    if connection.recv(1) != READY:
        raise ConnectionResetError
    connection.settimeout(None)
    return connection


def _send_request(connection: _socket.socket, arguments: list[str]) -> None:
    umask = os.umask(0)
    os.umask(umask)
    request = marshal.dumps(([os.fsencode(argument) for argument in arguments], dict(os.environb), umask))
    folder = os.open(".", os.O_RDONLY)
    try:
        descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2, folder))
        connection.sendmsg([RUN], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    finally:
        os.close(folder)
    connection.sendall(len(request).to_bytes(LENGTH_BYTES) + request)
