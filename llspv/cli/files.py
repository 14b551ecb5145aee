"""Reading inputs and writing outputs. `-` is a standard stream."""

from __future__ import annotations

import contextlib
import os
import stat

from ..system import BINARY
from .console import DONE, STDIN, STDOUT, FileError, ReaderGone, encode, write_all

_CHUNK = 1 << 20


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_file(path: str, limit: int = 1 << 30) -> bytes:
    """The file's bytes; reading stops soon after `limit`, so that an endless stream ends too."""
    chunks: list[bytes] = []
    size = 0
    try:
        with open(STDIN if path == "-" else path, "rb", buffering=0, closefd=path != "-") as file:
            while size <= limit and (chunk := file.read(_CHUNK)):
                chunks.append(chunk)
                size += len(chunk)
    except OSError as error:
        raise FileError(display_name(path), f"cannot read: {error.strerror}") from None
    return b"".join(chunks)


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise FileError(path, f"cannot create the folder: {error.strerror}") from None


def show(text: str) -> int:
    write_files({"-": encode(text)})
    return DONE


def write_files(files: dict[str, bytes], only_changed: bool = False, mode: int = 0o666) -> None:
    """Write each file beside its place, then rename them all: a failure leaves the old ones intact."""
    staged: list[tuple[str, str, str]] = []
    path = ""
    try:
        for path, data in files.items():
            place = _replaceable(path)
            if place is None:
                _write_stream(path, data)
            elif not (only_changed and os.path.exists(place) and read_file(place, len(data)) == data):
                temporary = os.path.join(os.path.dirname(place), f".llspv-{os.urandom(6).hex()}.tmp")
                staged.append((path, temporary, place))
                _write(temporary, os.O_CREAT | os.O_EXCL, mode, data)
        while staged:
            path, temporary, place = staged[-1]
            os.replace(temporary, place)
            staged.pop()
    except BrokenPipeError:
        raise ReaderGone from None
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        reason = f"the folder '{os.path.dirname(path) or '.'}' does not exist" if missing else error.strerror
        raise FileError("<stdout>" if path == "-" else path, f"cannot write: {reason}") from None
    finally:
        for _, temporary, _ in staged:
            with contextlib.suppress(OSError):
                os.unlink(temporary)


def _replaceable(path: str) -> str | None:
    """The regular file that `path` names or will name; None for a stream or a device, which a rename would destroy."""
    if path == "-":
        return None
    try:
        kind = os.lstat(path).st_mode
    except FileNotFoundError:
        return path
    if not stat.S_ISLNK(kind):
        return path if stat.S_ISREG(kind) else None
    # /dev/stdout and its like link to a file that someone holds open.
    if path.startswith(("/dev/", "/proc/")) or (os.path.exists(path) and not os.path.isfile(path)):
        return None
    return os.path.realpath(path)


def _write_stream(path: str, data: bytes) -> None:
    if path == "-":
        write_all(STDOUT, data)
    else:
        _write(path, os.O_APPEND, 0, data)


def _write(path: str, flags: int, mode: int, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | BINARY | flags, mode)
    try:
        write_all(descriptor, data)
    finally:
        os.close(descriptor)
