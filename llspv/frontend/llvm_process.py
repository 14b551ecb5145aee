"""The parent's side of the LLVM step: sends it inputs, mends the text that it rejects, and outlives it."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase
from typing import Final, cast

from ..diagnostics import TranslationError
from . import llvm_step
from .llvm_failures import LLVM_MAJOR, checked_input, death, failure, producer, rejection
from .llvm_library import BITCODE_MAGIC
from .llvm_start import Child, start_child

Answer = tuple[bytes, bytes]


class FreshIr(bytes):
    """IR that clang has just written, which therefore is not damaged. `as_text` has clang write it again, as text."""

    as_text: Callable[[], bytes]

    def __new__(cls, ir: bytes, as_text: Callable[[], bytes]) -> FreshIr:
        fresh = super().__new__(cls, ir)
        fresh.as_text = as_text
        return fresh


def _lift_expressions(text: bytes) -> bytes:
    from .old_expressions import lift_expressions

    return lift_expressions(text)


def _respell(text: bytes) -> bytes:
    from .newer_text import respell

    # Text that names no release may be newer too.
    return text if 0 < producer(text) <= LLVM_MAJOR else respell(text)


def _substitution(pattern: bytes, replacement: bytes) -> Callable[[bytes], bytes]:
    return lambda text: re.sub(pattern, replacement, text)


# Words of LLVM's complaint, and what may put the text right.
_MENDS: Final = (
    (b"constexprs are no longer supported", _lift_expressions),
    (b"DW_CC_LLVM_OpenCLKernel", _substitution(rb"cc: DW_CC_LLVM_OpenCLKernel", b"cc: DW_CC_LLVM_DeviceKernel")),
    # clang gives the wrong address space to a template variable in the list of constructors, and to the arguments of
    # an annotation. Neither means anything to llspv.
    (
        b"struct element type",
        _substitution(rb"(\{ i32 \d+, ptr @[^,]+, ptr) addrspace\(\d+\) @[^ ]+ \}", rb"\1 null }"),
    ),
    (
        b"@llvm.ptr.annotation",
        _substitution(
            rb"(@llvm\.ptr\.annotation.*, (ptr[^,@]*) @[^,]+, i32 \d+), ptr[^,@]* @[^)]+\)", rb"\1, \2 null)"
        ),
    ),
    (b"", _respell),
)


class LlvmProcess:
    """One child, started on demand and again after it dies. Each `submit` is followed by one `collect`."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._inputs_sent = 0
        self._last_words = b""
        # Each input's name, and its content or what is wrong with it.
        self._inputs: list[tuple[str, bytes | TranslationError]] = []

    def start(self) -> Child:
        """The child, which is started unless it is running."""
        if self._child is None or self._child.poll() is not None:
            self._end_child()
            self._child, self._inputs_sent = _started(), 0
        return self._child

    def submit(self, inputs: list[tuple[str, bytes]]) -> None:
        if self._inputs:
            self.close()
        for name, source in inputs:
            try:
                self._inputs.append((name, checked_input(source, name)))
            except TranslationError as error:
                self._inputs.append((name, error))
        try:
            self._send([source for _, source in self._inputs if isinstance(source, bytes)], llvm_step.EACH)
        except TranslationError as error:
            self._inputs = [(name, error) for name, _ in inputs]

    def collect(self) -> list[bytes | Exception]:
        """For each input, the printed module or its failure."""
        answers = iter(self._receive(sum(isinstance(source, bytes) for _, source in self._inputs)))
        outcomes: list[bytes | Exception] = []
        for name, source in self._inputs:
            try:
                outcomes.append(
                    self._printed(name, source, next(answers, None)) if isinstance(source, bytes) else source
                )
            except TranslationError as error:
                outcomes.append(error)
        self._inputs = []
        return outcomes

    def link(self, name: str, modules: list[tuple[str, bytes]]) -> bytes:
        """One printed module from several."""
        families = {_family(text): path for path, text in modules if _family(text)}
        if len(families) > 1:
            listed = " and ".join(f"'{path}' for {family}" for family, path in families.items())
            raise failure(name, f"cannot link {listed}", "compile all inputs for one target")
        texts = [text for _, text in modules]
        tag, payload = self._ask(name, texts, llvm_step.LINK)
        if tag == llvm_step.DONE:
            return payload
        if twice := re.search(rb"named '(.*)': symbol multiply defined", payload):
            definition = rb'(?m)^(?:define [^@]*@"?%s"?\(|@"?%s"? = (?!external))' % ((re.escape(twice[1]),) * 2)
            places = " and ".join(f"'{path}'" for path, text in modules if re.search(definition, text))
            message = f"'{twice[1].decode(errors='replace')}' is defined in {places}"
            raise failure(name, message, "keep one definition, or make each static")
        raise failure(name, f"cannot link: {payload.decode(errors='replace').strip()}")

    def _printed(self, name: str, source: bytes, answer: Answer | None, is_fresh: bool = False) -> bytes:
        if answer is None and self._inputs_sent == 1 and self._child is not None and self._child.returncode is not None:
            raise self._death(name, source)
        # If the child died after other work, the input is tried alone to find whether it was the cause.
        tag, payload = answer or self._ask(name, [source], llvm_step.EACH)
        if tag == llvm_step.DONE:
            return payload
        is_fresh = is_fresh or isinstance(source, FreshIr)
        if isinstance(source, FreshIr) and source.startswith(BITCODE_MAGIC):
            return self._printed(name, source.as_text(), None, is_fresh)
        for words, mend in () if source.startswith(BITCODE_MAGIC) else _MENDS:
            if words in payload and (mended := mend(source)) != source:
                return self._printed(name, mended, None, is_fresh)
        raise rejection(payload.decode(errors="replace"), source, name, tag == llvm_step.INVALID, is_fresh)

    def _ask(self, name: str, sources: list[bytes], kind: bytes) -> Answer:
        self._send(sources, kind)
        for answer in self._receive(1):
            return answer
        raise self._death(name, b"".join(sources))

    def _death(self, name: str, source: bytes) -> TranslationError:
        assert self._child is not None
        error = death(self._child.wait(), self._last_words.decode(errors="replace"), source, name)
        self._end_child()
        return error

    def _send(self, sources: list[bytes], kind: bytes) -> None:
        if not sources:
            return
        child = self.start()
        self._inputs_sent += len(sources)
        messages = [(llvm_step.INPUT, source) for source in sources]
        # If the child has died, `_receive` finds out.
        with suppress(OSError):
            llvm_step.send(cast(BufferedIOBase, child.stdin), [*messages, (kind, b"")])

    def _receive(self, count: int) -> list[Answer]:
        """That many answers, or none if the child has died."""
        if self._child is None or not count:
            return []
        stream = cast(BufferedIOBase, self._child.stdout)
        self._last_words = b""
        with suppress(EOFError):
            for line in stream:
                if line.endswith(llvm_step.ANSWERS):
                    return [llvm_step.receive(stream) for _ in range(count)]
                self._last_words = self._last_words[-4096:] + line
        self._child.wait()
        return []

    def close(self) -> None:
        self._inputs = []
        self._end_child()

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()
            for stream in (child.stdin, child.stdout):
                with suppress(OSError):
                    cast(BufferedIOBase, stream).close()
            child.wait()


def _started() -> Child:
    try:
        return start_child()
    except ModuleNotFoundError:
        raise failure("llspv", "llvmlite is not installed", "install llspv with pip, which brings it") from None
    except OSError as error:
        raise failure("llspv", f"cannot start LLVM's process: {error.strerror}") from None


def _family(printed: bytes) -> str:
    """The architecture of the triple, with one name for SPIR and SPIR-V of one pointer width."""
    found = re.search(rb'(?m)^target triple = "(\w+)', printed[:65536])
    return re.sub(r"^spirv(?:32|(64)).*", r"spir\1", found[1].decode()) if found else ""
