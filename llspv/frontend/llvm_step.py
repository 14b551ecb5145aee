"""The child process that runs LLVM, which aborts on some bad input.

A message is a tag byte, a length and a payload. A request is some INPUT messages and then EACH or LINK. The answer is
the line ANSWERS and then, for each input or for all together, the printed module or LLVM's message. Standard error
goes into the same pipe, so whatever comes before that line is what LLVM or Python said, perhaps as it died.
"""

from __future__ import annotations

import os
import sys
from io import BufferedIOBase

from ..system import confine, prepare_child, widen_pipe
from .llvm_library import Library, Rejected

INPUT, EACH, LINK, DONE, UNREAD, INVALID = b"i", b"e", b"l", b"d", b"u", b"v"
ANSWERS = b"\0answers\n"

_WORTH_A_FORK = 1 << 19
# clang up to 19 lets a kernel call a kernel, which LLVM no longer does, and llspv does.
_KERNEL_CALL = rb"calling convention does not permit calls\n  .*\n"


def send(stream: BufferedIOBase, messages: list[tuple[bytes, bytes]]) -> None:
    for tag, payload in messages:
        stream.write(tag + len(payload).to_bytes(8, "little"))
        stream.write(payload)
    stream.flush()


def receive(stream: BufferedIOBase) -> tuple[bytes, bytes]:
    """Raises EOFError if the other side has gone."""
    header = stream.read(9)
    length = int.from_bytes(header[1:], "little")
    payload = stream.read(length)
    if len(header) < 9 or len(payload) < length:
        raise EOFError
    return header[:1], payload


def allowance(size: int) -> tuple[int, int]:
    """Seconds and bytes for an input of this size. Corrupt bitcode can make LLVM loop, or ask for all memory."""
    return 30 + size // 100_000, (1 << 30) + 400 * size


def _complaints(llvm: Library) -> bytes:
    """What the verifier objects to. Each complaint is a line, and the instruction that it quotes is indented."""
    if complaints := llvm.complaints():
        import re

        return re.sub(_KERNEL_CALL, b"", complaints).strip()
    return b""


def _canonical(llvm: Library, source: bytes, may_fork: bool) -> tuple[bytes, bytes]:
    """The verified module as this LLVM prints it."""
    llvm.parse(source)
    if may_fork and sys.platform != "win32" and len(source) > _WORTH_A_FORK and (text := _printed_meanwhile(llvm)):
        return DONE, text
    complaints = _complaints(llvm)
    if complaints and b"!DI" in llvm.printed():
        # Broken debug information is dropped, as LLVM's own tools drop it.
        llvm.parse(llvm.without_debug_information(source))
        complaints = _complaints(llvm)
    if complaints:
        return INVALID, complaints
    return DONE, llvm.printed()


def _printed_meanwhile(llvm: Library) -> bytes:
    """The text, if another process finds the module valid while this one prints it."""
    try:
        verifier = os.fork()
    except OSError:
        return b""
    if verifier == 0:
        try:
            os._exit(bool(_complaints(llvm)))
        finally:
            os._exit(1)
    text = llvm.printed()
    return text if os.waitpid(verifier, 0)[1] == 0 else b""


def _answer(llvm: Library, sources: list[bytes], is_alone: bool) -> tuple[bytes, bytes]:
    if is_alone:
        confine(*allowance(sum(map(len, sources))))
    try:
        return _canonical(llvm, llvm.linked(sources) if len(sources) > 1 else sources[0], is_alone)
    except Rejected as error:
        return UNREAD, error.args[0]


def _request(requests: BufferedIOBase) -> list[list[bytes]]:
    """The inputs of each module that is wanted."""
    sources: list[bytes] = []
    while (message := receive(requests))[0] == INPUT:
        sources.append(message[1])
    return [sources] if message[0] == LINK else [[source] for source in sources]


def serve(llvmlite_folder: str, request_pipe: int, answer_pipe: int, is_alone: bool) -> None:
    """Answer until the parent goes. `is_alone` if the process holds nothing else, so that it may be confined."""
    with open(request_pipe, "rb") as requests, open(answer_pipe, "wb") as answers:
        try:
            _serve(llvmlite_folder, requests, answers, is_alone)
        except (EOFError, BrokenPipeError):
            return
        except Exception as error:
            answers.write(f"{type(error).__name__}: {error}\n".encode(errors="replace"))


def _serve(llvmlite_folder: str, requests: BufferedIOBase, answers: BufferedIOBase, is_alone: bool) -> None:
    # The first request is read before LLVM loads, so that the parent is free to load its own modules meanwhile.
    wanted = _request(requests)
    llvm = Library(llvmlite_folder)
    while True:
        # All are ready before any is sent, since the parent is busy and a full pipe would hold up the rest.
        ready = [_answer(llvm, sources, is_alone) for sources in wanted]
        answers.write(ANSWERS)
        send(answers, ready)
        llvm.free()
        wanted = _request(requests)


def main(llvmlite_folder: str) -> None:
    prepare_child()
    widen_pipe(1)
    serve(llvmlite_folder, 0, 1, is_alone=True)
    os._exit(0)
