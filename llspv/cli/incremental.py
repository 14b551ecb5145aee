"""`--incremental`: the record that lets a batch skip the outputs that are up to date."""

from __future__ import annotations

import json
import os
import time

from .. import __version__
from .console import DONE, FileError, encode
from .files import read_file, write_files
from .jobs import Outcome
from .plan import Job, Plan

_MAGIC = "llspv record"


class Record:
    """For each output, its source and headers, and how those and the output looked when it was made."""

    def __init__(self, path: str, plan: Plan) -> None:
        self._path = path
        self._started = time.time_ns()
        self._settings = _settings(plan)
        self._entries: dict[str, list[list[str]]] = {}
        if not os.path.isfile(path):
            write_files({path: _render("", {})})
        try:
            magic, settings, entries = json.loads(read_file(path))
        except (ValueError, TypeError):
            magic = None
        if magic != _MAGIC:
            raise FileError(self._path, "this is not a record that --incremental wrote", "delete it, or name another")
        if settings == self._settings:
            self._entries = entries

    def up_to_date(self, job: Job) -> Outcome | None:
        dependencies, looks = self._entries.get(job.output, [[], []])
        if dependencies[:1] == [job.source] and looks == _looks([*dependencies, *job.products]):
            return Outcome(job, DONE, "", tuple(dependencies))
        return None

    def save(self, outcomes: list[Outcome]) -> None:
        entries = {
            outcome.job.output: [list(outcome.dependencies), _looks([*outcome.dependencies, *outcome.job.products])]
            for outcome in outcomes
            if outcome.status == DONE and all(map(self._settled, outcome.dependencies))
        }
        write_files({self._path: _render(self._settings, entries)}, only_changed=True)

    def _settled(self, path: str) -> bool:
        """A file that was saved during this run may be newer than what was read."""
        return os.path.isfile(path) and os.stat(path).st_ctime_ns < self._started


def _render(settings: str, entries: dict[str, list[list[str]]]) -> bytes:
    return encode(json.dumps([_MAGIC, settings, entries], sort_keys=True))


def _settings(plan: Plan) -> str:
    """Everything but the files that decides the outputs' bytes."""
    tools = _looks([__file__, plan.clang or ""])
    shared = plan._replace(jobs=[], processes=None, depfile=None, write_if_changed=False)
    return repr((__version__, tools, shared))


def _looks(paths: list[str]) -> list[str]:
    looks = []
    for path in paths:
        try:
            status = os.stat(path)
            looks.append(f"{status.st_mtime_ns} {status.st_size}")
        except OSError:
            looks.append("missing")
    return looks
