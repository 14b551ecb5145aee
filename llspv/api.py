"""The Python interface. `docs/api.md` describes it."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from _thread import RLock
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from .caches import CACHES
from .diagnostics import Diagnostic, OptionError, TranslationError
from .frontend.llvm_process import FreshIr as FreshIr
from .frontend.llvm_process import LlvmProcess
from .layout import Layout
from .options import MAX_INPUT_BYTES, Options
from .system import after_fork_in_child, core_count
from .target import Target


class Result:
    """A translated module: its SPIR-V, the content of its layout file, and the warnings."""

    def __init__(self, binary: bytes, layout: Layout, warnings: Iterable[Diagnostic] = ()) -> None:
        self.binary = binary
        self.layout = layout
        self.warnings = tuple(warnings)

    def assembly(self) -> str:
        """Text that spirv-as reads back to `binary`."""
        from .spirv import disassemble

        return disassemble(self.binary)


class _Shared:
    """What the calls of one process share. A forked child starts afresh, since the pipes are its parent's."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        # Translation is bound by the interpreter lock anyway, and taking turns keeps its caches simple.
        self.lock = RLock()
        self.idle: list[LlvmProcess] = []

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()


_Value = TypeVar("_Value")
_GROUP_LENGTH, _GROUP_BYTES = 16, 1 << 20
# In bytes of input. Nearly any kernel of this size has the nested branches for which networkx is asked.
_SURELY_BRANCHES = 6000
_shared = _Shared()
after_fork_in_child(_shared.reset)
atexit.register(_shared.close)


def translate(ir: object, *, name: str = "<input>", **options: Any) -> Result:
    """Translate IR text, bitcode, or an llvmlite module. `name` stands for the input in errors."""
    return _only(name, _content(ir), options)


def translate_file(path: str | os.PathLike[str], **options: Any) -> Result:
    """Translate a .ll or .bc file."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            source = file.read(MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise TranslationError(Diagnostic(f"cannot read the file: {error.strerror}", name)) from error
    return translate(source, name=name, **options)


def translate_source(
    text: str | bytes,
    options: str | Sequence[str] = "",
    *,
    name: str = "<source>",
    language: str = "cl",
    stage: str | None = None,
    clang: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Compile source with the `options` that clBuildProgram would get, and translate it."""
    from .source.arguments import CommandLine, split_words
    from .source.clang import find_clang
    from .source.recipes import SOURCE_FLAGS, disables_optimisation, make_recipe, wants_debug

    words = split_words(options, "the option string") if isinstance(options, str) else list(options)
    line = CommandLine(words, SOURCE_FLAGS)
    if line.inputs:
        raise OptionError(f"'{line.inputs[0]}' in the option string is no option")
    settings = {"debug": wants_debug(line.flags), "keep_optnone": disables_optimisation(line.flags), **settings}
    recipe = make_recipe(language, line.flags, target_of(Options(**settings)), stage)
    content = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    compiler = find_clang(None if clang is None else os.fspath(clang))
    compiled = compiler.compile(recipe, name, content, is_file=False, shows_messages=False)
    result = _only(name, FreshIr(compiled.ir, compiled.as_text), settings)
    return Result(result.binary, result.layout, compiled.warnings + result.warnings)


def link(inputs: Iterable[tuple[str, object]], *, name: str = "<linked>", **options: Any) -> Result:
    """Join several (name, IR) into one module, as clLinkProgram would, and translate it."""
    settings = Options(**options)
    target_of(settings)
    modules = [(path, _content(ir)) for path, ir in inputs]
    if not modules:
        raise OptionError("there is nothing to link")
    with _shared.lock, _process() as process:
        process.submit(modules)
        texts = [(path, _raised(text)) for (path, _), text in zip(modules, process.collect(), strict=True)]
        return _raised(_outcome(settings, name, process.link(name, texts)))


def translate_many(inputs: Iterable[tuple[str, bytes]], **options: Any) -> Iterator[Result | Exception]:
    """Give each (name, content) its result or its failure, in order. LLVM reads ahead meanwhile."""
    settings = Options(**options)
    target_of(settings)
    return _outcomes(inputs, settings)


def target_of(options: Options) -> Target:
    """The target, as far as it is known before the IR is read. Raises OptionError for a wrong setting."""
    return options.target("vulkan1.3" if options.pointers == "addresses" else "opencl")


def warm_up() -> None:
    """Start LLVM's process and load the passes that most kernels need now, rather than in the first call."""
    kernel = """define spir_kernel void @spin(i32 %n) {
        br label %again
        again: %more = icmp eq i32 %n, 0
        br i1 %more, label %side, label %join
        side: br i1 %more, label %late, label %join
        late: br label %join
        join: br i1 %more, label %again, label %done
        done: ret void }"""
    for environment in ("opencl", "vulkan1.3"):
        translate(kernel, target_env=environment)


def load_passes(options: Options, input_size: int) -> None:
    """For the time in which another process works. networkx would otherwise load at the first join of nested paths."""
    from . import pipeline  # noqa: F401

    if options.structurize and input_size > _SURELY_BRANCHES:
        import networkx  # noqa: F401


def shut_down() -> None:
    """End LLVM's process and drop the caches now, rather than at exit. A later call starts afresh."""
    with _shared.lock:
        end_llvm()
        CACHES.drop()


def end_llvm() -> None:
    """All of `shut_down` that a process needs which is about to end."""
    _shared.close()


def _content(ir: object) -> bytes:
    if isinstance(ir, (bytes, bytearray, memoryview)):
        return ir if isinstance(ir, bytes) else bytes(ir)
    if isinstance(ir, str) or type(ir).__module__.startswith("llvmlite."):
        return str(ir).encode(errors="surrogateescape")
    raise TypeError(f"expected IR text, bitcode or an llvmlite module, not {type(ir).__name__}")


def _only(name: str, source: bytes, options: dict[str, Any]) -> Result:
    with _shared.lock:
        (outcome,) = translate_many([(name, source)], **options)
    return _raised(outcome)


def _raised(outcome: _Value | Exception) -> _Value:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _load_networkx_despite_odd_paths() -> None:
    """Python passes over an entry of `sys.path` that is no path, but networkx's search for plug-ins fails on it."""
    if "networkx" in sys.modules:
        return
    paths = [entry for entry in sys.path if isinstance(entry, (str, os.PathLike))]
    if len(paths) < len(sys.path):
        given, sys.path = sys.path, paths
        try:
            import networkx  # noqa: F401
        finally:
            sys.path = given


@contextmanager
def _process() -> Iterator[LlvmProcess]:
    with _shared.lock:
        _load_networkx_despite_odd_paths()
        process = _shared.idle.pop() if _shared.idle else LlvmProcess()
    try:
        yield process
    finally:
        _shared.idle.append(process)


def _groups(inputs: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    """Where LLVM and llspv share a core, each runs much faster in long turns."""
    group: list[tuple[str, bytes]] = []
    size = 0
    for name, source in inputs:
        group.append((name, source))
        size += len(source)
        if len(group) == _GROUP_LENGTH or size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _outcomes(inputs: Iterable[tuple[str, bytes]], options: Options) -> Iterator[Result | Exception]:
    with _process() as process:
        # It starts while the inputs are read or compiled. If it cannot, `submit` tells each of them.
        with suppress(TranslationError):
            process.start()
        groups = _groups(inputs)
        group = next(groups, [])
        process.submit(group)
        load_passes(options, sum(len(source) for _, source in group))
        # On one core, each process would only keep driving the other out of the cache.
        reads_ahead = options.reads_ahead and core_count() > 1
        while group:
            names, texts = [name for name, _ in group], process.collect()
            group = next(groups, [])
            if reads_ahead:
                process.submit(group)
            outcomes = map(partial(_outcome, options), names, texts)
            # Whatever the caller does between two translations drives the translator out of the processor's cache.
            # But it tells by the order of events which input a graph or a dump belongs to.
            yield from outcomes if options.on_cfg or options.dump_after else list(outcomes)
            if not reads_ahead:
                process.submit(group)


def _outcome(options: Options, name: str, text: bytes | Exception) -> Result | Exception:
    from .pipeline import translate_printed

    if isinstance(text, Exception):
        return text
    with _shared.lock, ExitStack() as clean_up:
        # A translation makes many objects and little garbage, and takes itself apart at the end.
        if gc.isenabled():
            gc.disable()
            clean_up.callback(gc.enable)
        try:
            return Result(*translate_printed(text, name, options, clean_up))
        except Exception as error:
            return error
