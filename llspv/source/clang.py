"""Finds clang and runs it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..diagnostics import Diagnostic, TranslationError
from ..system import limits_in_force
from .recipes import Recipe

OLDEST = 14
# llvmlite's LLVM reads the bitcode of its own release and of earlier ones. A later clang is asked for text.
NEWEST_BITCODE = 22
NEWEST = 23
NOINLINE = b"noinline"

_DEPFILE_WORD = re.compile(rb"(?:\\[ #]|\S)+")
_MESSAGE = re.compile(r"(.+?)(?::(\d+):(\d+))?: (?:fatal )?(error|warning): (.*)")
_SEARCHED = re.compile(rb'^ignoring nonexistent directory "(.*)"\r?$|^ ([^"(].*?)\r?$', re.MULTILINE)

Chore = Callable[[], None] | None


class Compiled(NamedTuple):
    ir: bytes
    # Every file that clang read, but the source.
    headers: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]
    # Compiles it again, quietly and to text.
    as_text: Callable[[], bytes]


class Clang(NamedTuple):
    path: str
    version: int

    def compile(
        self, recipe: Recipe, name: str, content: bytes, is_file: bool, shows_messages: bool, meanwhile: Chore = None
    ) -> Compiled:
        """Compile the file `name`, or else `content` under that name. Messages go to standard error or the outcome.

        `meanwhile` is called while clang runs.
        """
        if not content:
            raise TranslationError(Diagnostic("the input is empty", name))
        text = None if is_file else content
        if recipe.for_noinline and NOINLINE in content + os.fsencode(" ".join(recipe.arguments)):
            recipe = Recipe((*recipe.for_noinline, *recipe.arguments), recipe.prelude)
        compiled = self._compile(recipe, name, text, shows_messages, meanwhile)
        headers = filter(os.path.isfile, compiled.headers)
        if recipe.for_noinline and any(NOINLINE in Path(path).read_bytes() for path in headers):
            recipe = Recipe((*recipe.for_noinline, *recipe.arguments, "-w"), recipe.prelude)
            return self._compile(recipe, name, text, shows_messages)._replace(warnings=compiled.warnings)
        return compiled

    def _compile(
        self, recipe: Recipe, name: str, text: bytes | None, shows_messages: bool, meanwhile: Chore = None
    ) -> Compiled:
        source, given = as_input(name), b""
        if text is not None:
            spelled = re.sub(rb'[^ -~]|["\\?]', lambda byte: b"\\%03o" % byte[0][0], os.fsencode(name))
            source, given = "-", b'#line 1 "%s"\n%s' % (spelled, text.removeprefix(b"\xef\xbb\xbf"))
        with prelude_file(recipe) as prelude:
            depfile = prelude.with_name("depfile")
            # The driver ignores -MD for the device side of HIP.
            listing = front_end(["-dependency-file", str(depfile), "-MT", "module", "-sys-header-deps"])
            command = [*self.command(recipe, prelude), *listing, source]
            done = run(command, given, None if shows_messages else subprocess.PIPE, meanwhile)
            messages = _diagnostics(done.stderr or b"")
            # An application that ignores SIGCHLD sees no status.
            if done.returncode or not done.stdout:
                failure = f"{os.path.basename(self.path)} could not compile it"
                notes = tuple(f"a limit is in force: {limit}" for limit in limits_in_force("AS", "DATA", "CPU"))
                errors = [message for message in messages if message.severity == "error"]
                raise TranslationError(*errors or [Diagnostic(failure, name, notes=notes)])
            own = {os.path.normpath(name), os.path.normpath(prelude), "<stdin>"}
            headers = [path for path in _prerequisites(depfile.read_bytes()) if os.path.normpath(path) not in own]
        return Compiled(done.stdout, tuple(headers), messages, partial(self.as_text, recipe, name, text))

    def as_text(self, recipe: Recipe, name: str, text: bytes | None) -> bytes:
        return self._replace(version=NEWEST)._compile(recipe, name, text, False).ir

    def command(self, recipe: Recipe, prelude: Path) -> list[str]:
        """With inputs added, this writes their IR to standard output."""
        form = "-c" if self.version <= NEWEST_BITCODE else "-S"
        return [self.path, "-include", str(prelude), *recipe.arguments, form, "-emit-llvm", "-o", "-"]

    def describe(self, recipe: Recipe) -> tuple[bytes, list[str]]:
        """All that clang makes of a recipe and of the environment, in its own words, and where it seeks headers."""
        done = run([self.path, *recipe.arguments, "-v", "-E", "-dM", "-"], b"", subprocess.PIPE)
        return done.stderr + done.stdout, [os.fsdecode(gone or there) for gone, there in _SEARCHED.findall(done.stderr)]


def find_clang(chosen: str | None = None) -> Clang:
    """The chosen one; else the newest whose bitcode can be read; else a later one."""
    if chosen:
        if path := shutil.which(chosen):
            return Clang(path, _version(path))
        raise _failure(f"cannot run '{chosen}', given with --clang: no such program")
    if path := shutil.which(f"clang-{NEWEST_BITCODE}"):
        return Clang(path, NEWEST_BITCODE)
    names = ["clang", *(f"clang-{version}" for version in range(OLDEST, NEWEST + 1))]
    found = [Clang(path, _version(path)) for path in map(shutil.which, names) if path]
    if usable := [clang for clang in found if clang.version >= OLDEST]:
        return max(usable, key=lambda clang: clang.version if clang.version <= NEWEST_BITCODE else -clang.version)
    problem = f"'{found[0].path}' is version {found[0].version}" if found else "there is none on PATH"
    remedy = "install one, name one with --clang PATH, or pass LLVM IR instead"
    raise _failure(f"compiling source needs clang {OLDEST} or later, and {problem}", remedy)


@contextmanager
def prelude_file(recipe: Recipe) -> Iterator[Path]:
    """In a temporary folder of its own."""
    with tempfile.TemporaryDirectory(prefix="llspv-") as scratch:
        prelude = Path(scratch, "prelude.h")
        prelude.write_text(recipe.prelude)
        yield prelude


def as_input(name: str) -> str:
    """clang would take some names for a flag or a response file."""
    return os.path.join(".", name) if name.startswith(("-", "@")) else name


def front_end(words: Sequence[str]) -> list[str]:
    """Arguments that the driver hands on unread."""
    return [argument for word in words for argument in ("-Xclang", word)]


def _version(path: str) -> int:
    if named := re.fullmatch(r"clang-(\d+)(?:\.exe)?", os.path.basename(path), re.IGNORECASE):
        return int(named[1])
    major = run([path, "-dumpversion"], b"", subprocess.PIPE).stdout.partition(b".")[0]
    return int(major) if major.isdigit() else 0


def _failure(message: str, *notes: str) -> TranslationError:
    return TranslationError(Diagnostic(message, "llspv", notes=notes))


def run(
    command: Sequence[str], text: bytes, stderr: int | None, meanwhile: Chore = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr)
    except OSError as error:
        raise _failure(f"cannot run '{command[0]}': {error.strerror}") from None
    with process:
        try:
            if meanwhile:
                meanwhile()
            output, messages = process.communicate(text)
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, messages)


def _prerequisites(depfile: bytes) -> list[str]:
    """The files in a depfile that clang wrote for a one-word target."""
    words = _DEPFILE_WORD.findall(re.sub(rb"\\\r?\n", b" ", depfile))[1:]
    return [os.fsdecode(re.sub(rb"\\([ #])|\$(\$)", rb"\1\2", word)) for word in words]


def _diagnostics(report: bytes) -> tuple[Diagnostic, ...]:
    """clang's errors and warnings, each with the lines that follow it as notes."""
    found: list[Diagnostic] = []
    for line in report.decode(errors="replace").splitlines():
        if start := _MESSAGE.fullmatch(line):
            found.append(Diagnostic(start[5], start[1], int(start[2] or 0), int(start[3] or 0), severity=start[4]))
        elif found and ": note: " in line:
            found[-1] = found[-1]._replace(notes=(*found[-1].notes, line.replace(": note: ", ": ", 1)))
    return tuple(found)
