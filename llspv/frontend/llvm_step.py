"""The child process that runs LLVM, which aborts on some bad input.

A message is a tag byte, a length and a payload. A request is some INPUT messages and then END; for each input the
answer has the printed module or LLVM's message.
The only module that imports llvmlite.
"""

from __future__ import annotations

import os
import re
import resource
import signal
from contextlib import ExitStack
from io import BufferedIOBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INPUT, END, DONE, REJECTED = b"i", b"e", b"d", b"r"
KEEP_CALLS = FLATTEN = SHARE = FLATTEN_SHADERS = END
BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_WORTH_A_FORK = 1 << 19
# clang up to 19 lets a kernel call a kernel, which LLVM no longer does, and llspv does.
_KERNEL_CALL = "calling convention does not permit calls"
_open_module = ExitStack()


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


def _parse(source: bytes) -> Any:
    """The module stays open until the next is parsed or the answers are sent, so nobody waits while it is freed."""
    from llvmlite import binding

    _open_module.close()
    # A context of its own keeps type names stable and memory flat; it must outlive its module.
    context = _open_module.enter_context(binding.create_context())
    if source.startswith(BITCODE_MAGIC):
        return _open_module.enter_context(binding.parse_bitcode(source, context))
    # llvmlite takes only UTF-8, while LLVM allows any byte in a string, where `\XX` means the same.
    if not source.isascii():
        source = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%02X" % byte[0][0], source)
    return _open_module.enter_context(binding.parse_assembly(source.decode(), context))


def _printed(module: Any) -> bytes:
    from llvmlite.binding import ffi

    # str(module) fails on an attribute that is not UTF-8.
    with ffi.OutputString() as text:
        ffi.lib.LLVMPY_PrintModuleToString(module, text)
        return bytes(text.bytes)


def _strip_debug_information(module: Any) -> None:
    from llvmlite import binding

    manager = binding.create_new_module_pass_manager()
    manager.add_strip_symbols_pass()
    with binding.create_pipeline_tuning_options(0) as tuning, binding.create_pass_builder(None, tuning) as builder:
        manager.run(module, builder)
    # close() picks a method that frees nothing.
    binding.NewPassManager._dispose(manager)
    manager.detach()


def _complaints(module: Any) -> str:
    """What the verifier objects to. Each complaint is a line, and the instruction that it quotes is indented."""
    try:
        module.verify()
    except RuntimeError as error:
        return re.sub(_KERNEL_CALL + r"\n  .*\n", "", str(error)).strip()
    return ""


def canonical(source: bytes) -> bytes:
    """The verified module as this LLVM prints it."""
    if not source.startswith(BITCODE_MAGIC):
        source = source.replace(b"cc: DW_CC_LLVM_OpenCLKernel", b"cc: DW_CC_LLVM_DeviceKernel")
    module = _parse(source)
    if len(source) > _WORTH_A_FORK:
        verifier = os.fork()
        if verifier == 0:
            try:
                os._exit(bool(_complaints(module)))
            finally:
                os._exit(1)
        text = _printed(module)
        if os.waitpid(verifier, 0)[1] == 0:
            return text
    if _complaints(module):
        # Broken debug information is dropped, as LLVM's own tools drop it.
        _strip_debug_information(module)
        if complaints := _complaints(module):
            raise RuntimeError(complaints)
    return _printed(module)


def _confine(size: int) -> None:
    """Corrupt bitcode can make LLVM loop, or ask for all memory: bound both by the input's size."""
    signal.setitimer(signal.ITIMER_VIRTUAL, 30 + size / 100_000)
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    wanted = (1 << 30) + 400 * size
    resource.setrlimit(resource.RLIMIT_DATA, (wanted if ceiling < 0 else min(wanted, ceiling), ceiling))


def _answer(source: bytes) -> tuple[bytes, bytes]:
    _confine(len(source))
    try:
        return DONE, canonical(source)
    except RuntimeError as error:
        return REJECTED, str(error).encode()
    except UnicodeDecodeError as error:
        return REJECTED, error.object


def _request(requests: BufferedIOBase) -> list[bytes]:
    sources: list[bytes] = []
    while (message := receive(requests))[0] == INPUT:
        sources.append(message[1])
    return sources


def serve(requests: BufferedIOBase, answers: BufferedIOBase) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The first request is read before LLVM loads, so that the parent is free to load its own modules meanwhile.
    sources = _request(requests)
    from llvmlite import binding

    # Otherwise a broken module with debug information aborts inside the parser.
    binding.set_option("llspv", "--disable-auto-upgrade-debug-info")
    while True:
        # All are ready before any is sent, since the parent is busy and a full pipe would hold up the rest.
        send(answers, [_answer(source) for source in sources])
        _open_module.close()
        sources = _request(requests)


def main() -> None:
    try:
        with open(0, "rb") as requests, open(1, "wb") as answers:
            serve(requests, answers)
    except (EOFError, BrokenPipeError):
        os._exit(0)
