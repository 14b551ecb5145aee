"""Exit statuses, and what the command says on its standard streams. Nothing here is buffered."""

from __future__ import annotations

import contextlib
import errno
import os

from ..system import limits_in_force

DONE = 0
BAD_INPUT = 1
BAD_USAGE = 2
BUG = 70

STDIN = 0
STDOUT = 1
STDERR = 2

_EXHAUSTED = ("ENOMEM", "EMFILE", "ENFILE", "EAGAIN", "ENOSPC", "EDQUOT", "EFBIG")


class FileError(Exception):
    """One file cannot be read, compiled or written; the rest of a batch goes on."""

    def __init__(self, path: str, message: str, note: str = "") -> None:
        super().__init__(f"{path}: error: {message}" + (f"\n  note: {note}" if note else ""))


class ReaderGone(Exception):
    """An output pipe was closed early, as by `head`. That fails the job, but needs no message."""


def encode(text: str) -> bytes:
    """UTF-8 in every locale, with the bytes of an undecodable file name restored."""
    return text.encode("utf-8", "surrogateescape")


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def say(text: str, end: str = "\n") -> None:
    """Write to standard error, if there is one."""
    with contextlib.suppress(OSError):
        write_all(STDERR, encode(text + end))


def report_usage(error: Exception) -> int:
    say(f"llspv: error: {error}")
    return BAD_USAGE


def describe_unexpected(place: str, error: BaseException) -> tuple[int, str]:
    """The status and the message: a limit of the system's, or else a bug."""
    limits = "".join(f"\n  note: raise the limit that is in force: {limit}" for limit in limits_in_force("AS", "DATA"))
    if isinstance(error, MemoryError) or (isinstance(error, ImportError) and "failed to map" in str(error)):
        return BAD_INPUT, f"{place}: error: out of memory{limits}"
    if isinstance(error, OSError) and errno.errorcode.get(error.errno or 0) in _EXHAUSTED:
        return BAD_INPUT, f"{place}: error: the system refused: {error.strerror}{limits}"
    return BUG, _describe_bug(place, error)


def _describe_bug(place: str, error: BaseException) -> str:
    message = f"{place}: internal error: {type(error).__name__}: {error}\n  note: this is a bug in llspv"
    if os.environ.get("LLSPV_TRACEBACK") != "1":
        return message + "; set LLSPV_TRACEBACK=1 for the details to report"
    import traceback

    return "".join(traceback.format_exception(error)) + message


def interrupt_on_termination() -> None:
    """Make SIGTERM unwind as Ctrl-C does, so that temporary files and child processes go too."""
    import signal

    signal.signal(signal.SIGTERM, _interrupt)


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def die_interrupted(interrupt: KeyboardInterrupt) -> int:
    """End by the signal itself: that is how a shell or make tells an interrupt from a failure."""
    import signal

    number: int = interrupt.args[0] if interrupt.args else signal.SIGINT
    signal.signal(number, signal.SIG_DFL)
    say("llspv: interrupted")
    signal.raise_signal(number)
    return 128 + number
