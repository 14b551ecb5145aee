"""The child process that runs LLVM, which aborts on some bad input.

A message is a tag byte, a length and a payload. A request is some INPUT messages and then a mode; for each input the
answer has the printed module, LLVM's message, or the function that inlining would make too long.
The only module that imports llvmlite.
"""

from __future__ import annotations

import os
import re
import resource
import signal
from contextlib import ExitStack
from io import BufferedIOBase

from .inlining import NAME, TooMuchInlining, functions_to_inline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Modes: whether to inline the functions that pass pointers or handles, as shader targets need. That is none,
# all, all but those that can be shared, or all if the triple names a shader target.
KEEP_CALLS, FLATTEN, SHARE, FLATTEN_SHADERS = b"k", b"f", b"h", b"s"
INPUT, DONE, REJECTED, TOO_LONG = b"i", b"d", b"r", b"l"
BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

_WORTH_A_FORK = 1 << 19
_SPIR_LAYOUT = "e-%si64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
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


def _run_passes(module: Any, *names: str) -> None:
    from llvmlite import binding

    manager = binding.create_new_module_pass_manager()
    for name in names:
        getattr(manager, f"add_{name}_pass")()
    with binding.create_pipeline_tuning_options(0) as tuning, binding.create_pass_builder(None, tuning) as builder:
        manager.run(module, builder)
    # close() picks a method that frees nothing.
    binding.NewPassManager._dispose(manager)
    manager.detach()


def _verify(module: Any) -> bool:
    """False if a kernel calls a kernel: such a module is verified once `_edited` has mended it."""
    try:
        module.verify()
    except RuntimeError as error:
        if "calling convention does not permit calls" in str(error):
            return False
        # Broken debug information is dropped, as LLVM's own tools drop it.
        _run_passes(module, "strip_symbols")
        module.verify()
    return True


def _verified_text(module: Any, in_parallel: bool) -> tuple[bytes, bool]:
    """The text, and what `_verify` says."""
    if in_parallel:
        verifier = os.fork()
        if verifier == 0:
            try:
                module.verify()
                os._exit(0)
            finally:
                os._exit(1)
        text = _printed(module)
        if os.waitpid(verifier, 0)[1] == 0:
            return text, True
    verified = _verify(module)
    return _printed(module), verified


def _edited(text: bytes, inlining: bool) -> bytes:
    """What llvmlite can change only as text: attributes, calling conventions and the callee behind an alias."""
    # clang up to 19 lets a kernel call a kernel, which LLVM no longer does.
    text = re.sub(rb"(\n  (?:\w+ )?call )spir_kernel ", rb"\1spir_func ", text)
    unwanted = rb" (?:optnone|noinline)\b" if inlining else rb" optnone\b"
    # A group may not be empty, and nothing unwinds on a device.
    text = re.sub(rb'\nattributes #[^"\n]*', lambda group: re.sub(unwanted, b" nounwind", group[0]), text)
    aliases = dict(re.findall(b"\n(" + NAME + rb') = [^"\n]*alias .* (' + NAME + b")(?=\n)", text))
    if inlining and aliases:
        call = rb"(\n  [^@\n]*call [^@\n]*)(" + NAME + b")"
        text = re.sub(call, lambda found: b"%s%s" % (found[1], aliases.get(found[2], found[2])), text)
    return text


def canonical(source: bytes, mode: bytes) -> bytes:
    """The verified module as this LLVM prints it. Unoptimised code has its variables put in registers."""
    if not source.startswith(BITCODE_MAGIC):
        source = source.replace(b"cc: DW_CC_LLVM_OpenCLKernel", b"cc: DW_CC_LLVM_DeviceKernel")
    module = _parse(source)
    text, verified = _verified_text(module, len(source) > _WORTH_A_FORK)
    flatten = mode in (FLATTEN, SHARE) or (mode == FLATTEN_SHADERS and re.search("vulkan|opengl", module.triple))
    inline = functions_to_inline(text, mode == SHARE) if flatten else set()
    handles_in_memory = flatten and (b" = alloca ptr" in text or b" = alloca target(" in text)
    # Attribute groups come after the last function.
    unoptimised = text.find(b" optnone ", text.rfind(b"\n}\n") + 1) >= 0
    if verified and not (inline or handles_in_memory or unoptimised):
        return text
    edited = _edited(text, bool(inline))
    if edited != text or not verified:
        module = _parse(edited)
        if not _verify(module):
            # A call that is still not permitted is an error.
            module.verify()
    for position, function in enumerate(module.functions if inline else []):
        if position in inline:
            function.add_function_attribute("alwaysinline")
    if not module.data_layout:
        module.data_layout = _SPIR_LAYOUT % ("p:32:32-" if re.match(r"spir(v32|\b)", module.triple) else "")
    _run_passes(module, *(["always_inliner"] if inline else []), "sroa")
    return _printed(module)


def _confine(size: int) -> None:
    """Corrupt bitcode can make LLVM loop, or ask for all memory: bound both by the input's size."""
    signal.setitimer(signal.ITIMER_VIRTUAL, 30 + size / 100_000)
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    wanted = (1 << 30) + 400 * size
    resource.setrlimit(resource.RLIMIT_DATA, (wanted if ceiling < 0 else min(wanted, ceiling), ceiling))


def _answer(source: bytes, mode: bytes) -> tuple[bytes, bytes]:
    _confine(len(source))
    try:
        return DONE, canonical(source, mode)
    except RuntimeError as error:
        return REJECTED, str(error).encode()
    except TooMuchInlining as error:
        return TOO_LONG, error.args[0]
    except UnicodeDecodeError as error:
        return REJECTED, error.object


def _request(requests: BufferedIOBase) -> tuple[list[bytes], bytes]:
    sources: list[bytes] = []
    while (message := receive(requests))[0] == INPUT:
        sources.append(message[1])
    return sources, message[0]


def serve(requests: BufferedIOBase, answers: BufferedIOBase) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The first request is read before LLVM loads, so that the parent is free to load its own modules meanwhile.
    sources, mode = _request(requests)
    from llvmlite import binding

    # Otherwise a broken module with debug information aborts inside the parser.
    binding.set_option("llspv", "--disable-auto-upgrade-debug-info")
    while True:
        # All are ready before any is sent, since the parent is busy and a full pipe would hold up the rest.
        send(answers, [_answer(source, mode) for source in sources])
        _open_module.close()
        sources, mode = _request(requests)


def main() -> None:
    try:
        with open(0, "rb") as requests, open(1, "wb") as answers:
            serve(requests, answers)
    except (EOFError, BrokenPipeError):
        os._exit(0)
