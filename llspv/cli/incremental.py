"""`--incremental`: the record that lets a batch skip the outputs that are up to date.

One digest vouches for an output. It covers the content of each file that was read, each place where clang might have
found another header, all that clang says of itself and its environment, llspv, the options, and the bytes that were
written. No entry rests on a file's time or on another entry, so runs may share a folder and a record.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..source.recipes import Recipe
from ..system import change_time
from .console import DONE, FileError, encode
from .files import read_file, write_files
from .jobs import Outcome, digest
from .plan import Job, Plan
from .usage import PACKAGE_FOLDER

_HEAD = ["llspv record", "digests"]
_ASKED_FOR = re.compile(rb'__has_(?:include|include_next|embed)\s*\(\s*[<"]([^\n">]+)[">]')
# The time of day, or a question about a header whose name comes from a macro.
_UNFORESEEABLE = re.compile(
    rb'__(?:DATE|TIME|TIMESTAMP)__|__has_(?:include|include_next|embed)\s*\(\s*[^\s<"]|define\s+\w+\s+__has_include\b'
)


class _Unsure(Exception):
    """Nothing can vouch for the output, so the next run makes it again."""


class Record:
    """For each output, the files that it was made from, and the digest."""

    def __init__(self, path: str, plan: Plan) -> None:
        self._path = path
        self._plan = plan
        if not os.path.isfile(path):
            write_files({path: _render({})})
        try:
            magic, version, entries = json.loads(read_file(path))
        except (ValueError, TypeError):
            magic = None
        if magic != _HEAD[0]:
            raise FileError(path, "this is not a record that --incremental wrote", "delete it, or name another")
        self._entries: dict[str, tuple[list[str], str]] = entries if version == _HEAD[1] else {}
        self._kept: dict[str, tuple[list[str], str]] = {}
        self._started = _file_system_time(path)
        tools = [*_package_files(), *([plan.clang.path] if plan.clang else [])]
        unimportant = plan._replace(jobs=[], processes=None, depfile=None, write_if_changed=False)
        self._settings = hashlib.sha256(encode(repr((list(map(_looks, tools)), unimportant)))).digest()
        # Each file and place is looked at once a run.
        self._describe = cache(self._description)
        self._read = cache(_summary)
        self._rivals = cache(_rivals)

    def up_to_date(self, job: Job) -> Outcome | None:
        dependencies, recorded = self._entries.get(job.output, ([], ""))
        for source in job.inputs:
            # Also if the output is due, so that a clang that is replaced during the run is not taken for its maker.
            self._describe(source.recipe)
        try:
            written = digest({path: Path(path).read_bytes() for path in job.products}) if recorded else b""
            if not recorded or recorded != self._digest(job, dependencies, written)[0]:
                return None
        except (OSError, _Unsure):
            return None
        self._kept[job.output] = dependencies, recorded
        return Outcome(job, DONE, "", tuple(dependencies))

    def save(self, made: list[Outcome]) -> None:
        entries = dict(self._kept)
        for outcome in made:
            if outcome.status != DONE or not all(os.path.isfile(source.path) for source in outcome.job.inputs):
                continue
            try:
                vouching, seen = self._digest(outcome.job, outcome.dependencies, outcome.written)
                # A file that changed during this run may not be the one that was read.
                if all(change_time(look(path)) < self._started for path in seen for look in (os.stat, os.lstat)):
                    entries[outcome.job.output] = list(outcome.dependencies), vouching
            except (OSError, _Unsure):
                continue
        write_files({self._path: _render(entries)}, only_changed=True)

    def _digest(self, job: Job, dependencies: Iterable[str], written: bytes) -> tuple[str, list[str]]:
        """The digest, and the files that are in it."""
        files = list(dependencies)
        summaries = [self._read(path) for path in files]
        parts: list[object] = [self._settings, job, written, files, summaries]
        rivals: list[str] = []
        for recipe in filter(None, (source.recipe for source in job.inputs)):
            description, searched = self._describe(recipe)
            given = encode(" ".join(recipe.arguments))
            if b"__has_" in given or _UNFORESEEABLE.search(given) or any(unsure for _, _, unsure in summaries):
                raise _Unsure
            folders = tuple(dict.fromkeys([".", *searched, *map(os.path.dirname, files)]))
            names = [*files[1:], *(name for _, asked_for, _ in summaries for name in asked_for)]
            rivals += [path for name in names for path in self._rivals(name, folders)]
            parts.append(description)
        return hashlib.sha256(encode(repr((parts, rivals)))).hexdigest(), files + rivals

    def _description(self, recipe: Recipe | None) -> tuple[bytes, list[str]]:
        if recipe is None or self._plan.clang is None:
            return b"", []
        words, folders = self._plan.clang.describe(recipe)
        return hashlib.sha256(words).digest(), folders


def _summary(path: str) -> tuple[bytes, list[str], bool]:
    """A file's digest, the headers whose presence it tests, and whether it may mean something else tomorrow."""
    content = Path(path).read_bytes()
    asked_for = list(map(os.fsdecode, _ASKED_FOR.findall(content)))
    return hashlib.sha256(content).digest(), asked_for, bool(_UNFORESEEABLE.search(content))


def _rivals(header: str, folders: tuple[str, ...]) -> list[str]:
    """The files that an #include might mean which led to this header: its name was some tail of the path."""
    tails = [header, *(header[slash.end() :] for slash in re.finditer(r"[/\\]", header))]
    places = dict.fromkeys(os.path.join(folder, tail) for tail in tails for folder in folders)
    return list(filter(os.path.isfile, places))


def _file_system_time(beside: str) -> int:
    """Now, by the clock that stamps files, which is coarser than the system's."""
    try:
        with tempfile.TemporaryFile(dir=os.path.dirname(beside) or ".") as file:
            return change_time(os.fstat(file.fileno()))
    except OSError as error:
        raise FileError(beside, f"cannot write: {error.strerror}") from None


def _package_files() -> list[str]:
    folders = ((folder, names) for folder, _, names in os.walk(PACKAGE_FOLDER) if not folder.endswith("__pycache__"))
    return sorted(os.path.join(folder, name) for folder, names in folders for name in names)


def _looks(path: str) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns, change_time(status)


def _render(entries: dict[str, tuple[list[str], str]]) -> bytes:
    return encode(json.dumps([*_HEAD, entries], sort_keys=True))
