"""Compiles many files in one run of clang, whose start takes twice as long as compiling a typical kernel.

clang's front end takes any number of inputs, and gives each a preprocessor, a parser and a module of its own. A result
is kept only where it must equal that of a run for the file alone. Every other file is left to such a run, which
therefore is the only one that ever reports a warning or an error.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from .clang import NEWEST_BITCODE, NOINLINE, Chore, Clang, Compiled, as_input, front_end, prelude_file, run
from .recipes import Recipe

# Earlier releases know images and samplers by their types' names, and LLVM renames a type that it has seen before.
_OLDEST = 17
# The first run is short, since it may turn out that every file has a warning.
_FIRST_RUN, _LATER_RUNS = 4, 32
# `noinline` needs other arguments. The rest can depend on a file that clang's list of headers leaves out.
_NEEDS_ITS_OWN_RUN = (NOINLINE, b"__has_include", rb"embed\b")
# What `#pragma clang diagnostic` sets outlasts the input.
_AFFECTS_LATER_FILES = b"diagnostic"
# Among the messages, so that each message is known to belong to one input. Windows has no such name.
_REPORT = "/dev/stderr"

_GRAPH = re.compile(rb'(?ms)^digraph "dependencies" \{$.*?^\}\n')
_GRAPH_LABEL = re.compile(rb'(?m)label="(.*)"\];$')


class SharedRuns:
    """Compiles ahead, in the order given."""

    def __init__(self, clang: Clang, files: Iterable[tuple[str, Recipe]]) -> None:
        self._clang = clang
        self._waiting: dict[Recipe, dict[str, None]] = {}
        self._ready: dict[tuple[str, Recipe], Compiled] = {}
        self._length = _FIRST_RUN
        for name, recipe in files if _OLDEST <= clang.version <= NEWEST_BITCODE and os.path.exists(_REPORT) else ():
            if recipe.can_share_a_run:
                self._waiting.setdefault(recipe, {})[name] = None

    def take(self, name: str, recipe: Recipe, meanwhile: Chore = None) -> Compiled | None:
        """None if the file needs a run of its own."""
        waiting = self._waiting.get(recipe, {})
        if name in waiting and len(names := list(dict.fromkeys([name, *islice(waiting, self._length)]))) > 1:
            for each in names:
                del waiting[each]
            compiled = dict(_compile_together(self._clang, recipe, names, meanwhile))
            self._ready |= {(each, recipe): result for each, result in compiled.items()}
            self._length = _LATER_RUNS
            if 2 * len(compiled) <= len(names):
                waiting.clear()
        return self._ready.pop((name, recipe), None)


def _compile_together(
    clang: Clang, recipe: Recipe, names: list[str], meanwhile: Chore
) -> Iterator[tuple[str, Compiled]]:
    with prelude_file(recipe) as prelude:
        words = ["-header-include-file", _REPORT, "-sys-header-deps"]
        # The graph leaves the system root off each path, and by default that is `/`.
        words += ["-dependency-dot", _REPORT, "-isysroot", ""]
        # The driver would start a process for each input, so all but the last go to the front end directly.
        words += map(as_input, names[:-1])
        command = [*clang.command(recipe, prelude), "-fno-crash-diagnostics", *front_end(words), as_input(names[-1])]
        done = run(command, b"", subprocess.PIPE, meanwhile)
    # Each input's report lists clang's own header, the prelude, its other headers among any messages, and their graph.
    opening, prelude_line, _ = done.stderr.partition(os.fsencode(prelude) + b"\n")
    reports = done.stderr.split(opening + prelude_line)[1:] if prelude_line else []
    modules = _modules(done.stdout)
    if done.returncode or not len(names) == len(reports) == len(modules):
        return
    files = _Files()
    for name, report, module in zip(names, reports, modules, strict=True):
        listed = [os.fsdecode(line) for line in (opening + _GRAPH.sub(b"", report)).splitlines()]
        # The list has each header under the name by which the run first read it, and the graph under this input's.
        asked_for = map(os.fsdecode, _GRAPH_LABEL.findall(report))
        obstacles = [path for path in (as_input(name), *listed, *asked_for) if not files.allow_sharing(path)]
        if files.affect_later_inputs:
            return
        if not obstacles:
            spelled = dict.fromkeys(re.sub(r"^(\./+)+", "", path) for path in listed)
            headers = tuple(path for path in spelled if os.path.normpath(path) != os.path.normpath(name))
            yield name, Compiled(module, headers, (), partial(clang.as_text, recipe, name, None))


class _Files:
    """The files that one run has read."""

    def __init__(self) -> None:
        self.affect_later_inputs = False
        self._verdicts: dict[str, bool] = {}
        self._first_names: dict[tuple[int, int], str] = {}

    def allow_sharing(self, path: str) -> bool:
        """A line that names no file is a message."""
        if path not in self._verdicts:
            self._verdicts[path] = False
            with suppress(OSError):
                self._verdicts[path] = os.path.isfile(path) and self._inspect(path)
        return self._verdicts[path]

    def _inspect(self, path: str) -> bool:
        status, content = os.stat(path), Path(path).read_bytes()
        self.affect_later_inputs |= _AFFECTS_LATER_FILES in content
        # clang would look for a linked header's neighbours beside the name by which it first read that header.
        has_one_name = self._first_names.setdefault((status.st_dev, status.st_ino), path) == path
        return has_one_name and not any(re.search(word, content) for word in _NEEDS_ITS_OWN_RUN)


def _modules(stream: bytes) -> list[bytes]:
    """Bitcode is its magic number and then blocks, each with its length in its second word."""
    starts, at = [], 0
    while at < len(stream):
        if stream.startswith(b"BC\xc0\xde", at):
            starts.append(at)
            at += 4
        at += 8 + 4 * int.from_bytes(stream[at + 4 : at + 8], "little")
    return (
        [stream[start:end] for start, end in zip(starts, [*starts[1:], at], strict=False)] if at == len(stream) else []
    )
