"""Words what goes wrong in the LLVM step: input that is no IR, LLVM's objections, and its death."""

from __future__ import annotations

import re
import signal
from typing import Final

from ..diagnostics import Diagnostic, TranslationError
from ..options import MAX_INPUT_BYTES
from ..system import limits_in_force, stopped_by_the_system
from .llvm_library import BITCODE_MAGIC
from .llvm_step import allowance

LLVM_MAJOR: Final = 22

_COMPILE: Final = "make IR with: clang -target spir64 -c -emit-llvm kernel.cl"
_FOREIGN_FILES: Final = {
    (b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"): ("a SPIR-V module", _COMPILE),
    (b"\x7fELF", b"\xcf\xfa\xed\xfe"): ("an object file", _COMPILE),
    (b"!<arch>\n",): ("an archive", "extract its members, or join them with llvm-link"),
    (b"\xff\xfe", b"\xfe\xff"): ("UTF-16 text", "save it as UTF-8"),
    (b"\x1f\x8b", b"PK\x03\x04"): ("a compressed file", "unpack it first"),
}
_SOURCE: Final = rb"(?m)^[ \t]*(?:#[ \t]*[a-z]|//|/\*)|\b(?:kernel|__kernel|__global__|typedef|return)\s[^\n]*[;({]"
_OUT_OF_MEMORY: Final = r"(?i)out of memory|bad_alloc|MemoryError|failed to map|cannot allocate|allocation failed"


def failure(name: str, message: str, *notes: str) -> TranslationError:
    return TranslationError(Diagnostic(message, name, notes=notes))


def checked_input(source: bytes, name: str) -> bytes:
    """Refuse what LLVM would misread in silence: it takes empty text for a module, and stops at a NUL."""
    if len(source) > MAX_INPUT_BYTES:
        raise failure(name, f"the input is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", "split the module")
    if source.startswith(BITCODE_MAGIC):
        return source
    for magic, (kind, remedy) in _FOREIGN_FILES.items():
        if source.startswith(magic):
            raise failure(name, f"this is {kind}, not LLVM IR", remedy)
    text = source[3:] if source.startswith(b"\xef\xbb\xbf") else source
    if not text or text.isspace():
        raise failure(name, "the input is empty", _COMPILE)
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        remedy = "the file is damaged, binary or UTF-16: make it again, as bitcode or UTF-8 text"
        raise TranslationError(Diagnostic("the text holds a NUL byte", name, line, notes=(remedy,)))
    return text


def producer(source: bytes) -> int:
    """The major version of the LLVM that wrote `source`; 0 if it does not say."""
    if source.startswith(BITCODE_MAGIC):
        # The identification block starts the file with "LLVM" and the version, in 6-bit characters at some bit offset.
        alphabet = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
        bits = int.from_bytes(source[:64], "little")
        source = bytes(alphabet[bits >> at & 63] for start in range(6) for at in range(start, 512, 6))
    found = re.search(rb"(?:LLVM|clang version )(\d{1,3})\.", source)
    return int(found[1]) if found else 0


def rejection(report: str, source: bytes, name: str, is_parsed: bool, is_fresh: bool) -> TranslationError:
    """`report` is LLVM's message. `is_fresh` if `source` is text that clang has just made of the file `name`."""
    notes = _too_new(source)
    place = re.search(r"<string>:(\d+):(\d+): error: (.*)\n?(.*)", report)
    lines = [line.strip()[:200] for line in report.splitlines()[:6] if line.strip()] or [""]
    if is_fresh:
        problem, *quoted = [place[3], place[4].strip()[:300]] if place else lines[:2]
        remedy = "this is a fault in clang: try another release with --clang, or write that construct in another way"
        return failure(name, f"clang wrote IR that LLVM rejects: {problem}", *(f"at: {at}" for at in quoted), remedy)
    if "no longer supported" in report and not notes:
        notes.append(f"LLVM {LLVM_MAJOR} upgrades this only in bitcode: compile with -c in place of -S")
    if place and not re.search(rb"(?m)^(?:define|declare|target) ", source) and re.search(_SOURCE, source[:65536]):
        return failure(name, "this looks like source, not LLVM IR", "name its language with -x, such as -x cl")
    if place:
        return TranslationError(Diagnostic(place[3], name, int(place[1]), int(place[2]), tuple(notes)))
    if "Expected a single module" in report and _is_whole(source):
        return failure(name, "the bitcode holds several modules", "join its modules with llvm-link")
    if source.startswith(BITCODE_MAGIC) and not is_parsed:
        remedy = "the file is damaged or cut off: make it again"
        if _is_whole(source):
            remedy = "the file is complete, so its compiler may have written invalid IR: pass text (-S) to see where"
        return failure(name, f"invalid bitcode: {' '.join(lines)}", *(notes or [remedy]))
    return failure(name, f"invalid IR: {lines[0]}", *lines[1:], *notes)


def _too_new(source: bytes) -> list[str]:
    version = producer(source)
    if version <= LLVM_MAJOR:
        return []
    if source.startswith(BITCODE_MAGIC):
        cause = f"the bitcode comes from LLVM {version}, and llspv reads that of LLVM {LLVM_MAJOR} and older"
        return [cause, "pass text instead: compile with -S in place of -c"]
    cause = f"the input comes from LLVM {version}, and llspv reads up to LLVM {LLVM_MAJOR}"
    return [cause, f"compile with clang {LLVM_MAJOR} or older"]


def _is_whole(bitcode: bytes) -> bool:
    """Whether the file has at least the four-byte words that each of its first three blocks says it has."""
    at = 4
    for _ in range(3):
        at += 8 + 4 * int.from_bytes(bitcode[at + 4 : at + 8], "little")
    return at <= len(bitcode)


def death(status: int, last_words: str, source: bytes, name: str) -> TranslationError:
    """`status` is as `subprocess` gives it, and so 0 if the application ignores SIGCHLD."""
    seconds, memory = allowance(len(source))
    limits = [f"raise the limit that is in force: {limit}" for limit in limits_in_force("AS", "DATA")]
    suspicion = _too_new(source) or ["only a module that expands beyond reason, or a corrupt one, needs so much"]
    if reason := stopped_by_the_system(status):
        return failure(name, f"LLVM's process {reason}")
    if re.search(_OUT_OF_MEMORY, last_words):
        if limits:
            # The same words for each input, so that a batch says them once.
            return failure("llspv", "LLVM ran out of memory", *limits)
        return failure(name, f"LLVM ran out of memory: an input of this size may take {memory >> 20} MiB", *suspicion)
    if -status == getattr(signal, "SIGVTALRM", None):
        return failure(name, f"LLVM ran out of time: an input of this size may take {seconds} seconds", *suspicion)
    if raised := re.search(r"(?m)^(?:\w+Error|Fatal Python error): .*", last_words):
        return failure("llspv", f"the LLVM step failed: {raised[0].strip()}", *limits)
    cause = "it is corrupt, or nests or expands beyond reason"
    if limits:
        return failure(name, "LLVM died while it read the input, with a limit on its memory", *limits)
    return failure(name, f"LLVM could not read the input: {cause}", *(_too_new(source) or ["make the file again"]))
