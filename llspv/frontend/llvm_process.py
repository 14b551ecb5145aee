"""The parent's side of the LLVM step: checks the input, runs the child, and words its failures."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from io import BufferedIOBase
from typing import Final, cast

from ..diagnostics import Diagnostic, TranslationError
from ..options import MAX_INPUT_BYTES
from . import llvm_step

LLVM_MAJOR: Final = 22

# The child loads this very llspv, wherever it came from, and nothing else from beside it.
_START: Final = (
    "import sys; sys.path.insert(0, sys.argv[1]); import llspv; del sys.path[0]; "
    "from llspv.frontend.llvm_step import main; main()"
)
_PACKAGE_PARENT: Final = os.path.abspath(os.path.join(__file__, "../../.."))
_COMPILE: Final = "make IR with: clang -target spir64 -c -emit-llvm kernel.cl"
_FOREIGN_FILES: Final = {
    (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"): ("a SPIR-V module", _COMPILE),
    (b"\x7fELF", b"\xcf\xfa\xed\xfe"): ("an object file", _COMPILE),
    (b"!<arch>\n",): ("an archive", "extract its members, or join them with llvm-link"),
    (b"\xff\xfe", b"\xfe\xff"): ("UTF-16 text", "save it as UTF-8"),
    (b"\x1f\x8b", b"PK\x03\x04"): ("a compressed file", "unpack it first"),
}


def _error(name: str, message: str, *notes: str) -> TranslationError:
    return TranslationError(Diagnostic(message, name, notes=notes))


def _checked_input(source: bytes, name: str) -> bytes:
    """Refuse what LLVM would misread in silence: it takes empty text for a module, and stops at a NUL."""
    if len(source) > MAX_INPUT_BYTES:
        raise _error(name, f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", "split the module")
    if source.startswith(llvm_step.BITCODE_MAGIC):
        return source
    for magic, (kind, remedy) in _FOREIGN_FILES.items():
        if source.startswith(magic):
            raise _error(name, f"this is {kind}, not LLVM IR", remedy)
    text = source.removeprefix(b"\xef\xbb\xbf")
    if not text or text.isspace():
        raise _error(name, "the input is empty", _COMPILE)
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        remedy = "the file is damaged, binary or UTF-16: make it again, as bitcode or UTF-8 text"
        raise TranslationError(Diagnostic("the text holds a NUL byte", name, line, notes=(remedy,)))
    return text


def producer(source: bytes) -> int:
    """The major version of the LLVM that wrote `source`; 0 if it does not say."""
    if source.startswith(llvm_step.BITCODE_MAGIC):
        # The identification block starts the file with "LLVM" and the version, in 6-bit characters at some bit offset.
        alphabet = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
        bits = int.from_bytes(source[:64], "little")
        source = bytes(alphabet[bits >> at & 63] for start in range(6) for at in range(start, 512, 6))
    found = re.search(rb"(?:LLVM|clang version )(\d{1,3})\.", source)
    return int(found[1]) if found else 0


def _rejection(report: str, source: bytes, name: str) -> TranslationError:
    """`report` is LLVM's message; empty if it died."""
    version = producer(source)
    notes: list[str] = []
    if version > LLVM_MAJOR:
        notes.append(f"the input comes from LLVM {version}, and llspv reads up to LLVM {LLVM_MAJOR}")
        notes.append(f"compile with clang {LLVM_MAJOR} or older")
    elif "no longer supported" in report:
        notes.append(f"LLVM {LLVM_MAJOR} upgrades this only in bitcode: compile with -c in place of -S")
    place = re.search(r"<string>:(\d+):(\d+): error: (.*)", report)
    if place:
        return TranslationError(Diagnostic(place[3], name, int(place[1]), int(place[2]), tuple(notes)))
    lines = [line.strip()[:200] for line in report.splitlines()[:6] if line.strip()]
    if not lines:
        cause = "it is corrupt, or nests or expands beyond reason"
        return _error(name, f"LLVM could not read the input: {cause}", *(notes or ["make the file again"]))
    if lines[0].startswith("LLVM bitcode"):
        remedy = "the file is damaged or cut off: make it again"
        return _error(name, f"invalid bitcode: {' '.join(lines[1:])}", *(notes or [remedy]))
    return _error(name, f"invalid IR: {lines[0]}", *lines[1:], *notes)


class LlvmProcess:
    """One child, started on demand and again after it dies. Each `submit` is followed by one `collect`."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        # Each input's name, and its content or what is wrong with it.
        self._inputs: list[tuple[str, bytes | TranslationError]] = []

    def submit(self, inputs: list[tuple[str, bytes]], mode: bytes = b"") -> None:
        if self._inputs or (self._child is not None and self._child.poll() is not None):
            self.close()
        for name, source in inputs:
            try:
                self._inputs.append((name, _checked_input(source, name)))
            except TranslationError as error:
                self._inputs.append((name, error))
        self._send([source for _, source in self._inputs if isinstance(source, bytes)])

    def collect(self) -> list[bytes | Exception]:
        """For each input, the printed module or its failure."""
        answers = iter(self._receive(sum(isinstance(source, bytes) for _, source in self._inputs)))
        # If the child died there are no answers, and each input is tried alone to find which killed it.
        outcomes = [
            self._outcome(name, source, next(answers, None)) if isinstance(source, bytes) else source
            for name, source in self._inputs
        ]
        self._inputs = []
        return outcomes

    def _outcome(self, name: str, source: bytes, answer: tuple[bytes, bytes] | None) -> bytes | Exception:
        if answer is None:
            self._send([source])
            answers = self._receive(1)
            if not answers:
                return self._death(name, source)
            (answer,) = answers
        if answer[0] == llvm_step.DONE:
            return answer[1]
        if b"constexprs are no longer supported" in answer[1]:
            from .old_expressions import lift_expressions

            lifted = lift_expressions(source)
            if lifted != source:
                return self._outcome(name, lifted, None)
        return _rejection(answer[1].decode(errors="replace"), source, name)

    def _death(self, name: str, source: bytes) -> Exception:
        assert self._child is not None
        code = self._child.returncode
        if code >= 0 or code in (-signal.SIGKILL, -signal.SIGTERM):
            return RuntimeError(f"the LLVM process ended with status {code}: is llvmlite installed?")
        return _rejection("", source, name)

    def _send(self, sources: list[bytes]) -> None:
        if not sources:
            return
        if self._child is None or self._child.returncode is not None:
            self._end_child()
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-S", "-c", _START, _PACKAGE_PARENT],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join([entry for entry in sys.path if entry])},
                # A terminal's interrupt is the parent's to handle.
                process_group=0,
            )
        messages = [(llvm_step.INPUT, source) for source in sources]
        # If the child has died, `_receive` finds out.
        with suppress(BrokenPipeError):
            llvm_step.send(cast(BufferedIOBase, self._child.stdin), [*messages, (llvm_step.END, b"")])

    def _receive(self, count: int) -> list[tuple[bytes, bytes]]:
        """That many answers, or none if the child has died."""
        if self._child is None:
            return []
        try:
            return [llvm_step.receive(cast(BufferedIOBase, self._child.stdout)) for _ in range(count)]
        except EOFError:
            self._child.wait()
            return []

    def close(self) -> None:
        self._inputs = []
        self._end_child()

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(BrokenPipeError), child:
                child.kill()
