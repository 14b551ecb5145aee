"""Runs jobs in one process: read or compile, translate, write."""

import os
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from .. import api
from ..options import MAX_INPUT_BYTES, Options
from .console import BAD_INPUT, BAD_USAGE, BUG, DONE, FileError, ReaderGone, describe_bug, encode, say
from .files import display_name, read_file, write_files
from .plan import Job, Plan, stem


class Outcome(NamedTuple):
    job: Job
    status: int
    message: str = ""
    # The files that the output was made from.
    dependencies: tuple[str, ...] = ()


class Runner:
    def __init__(self, plan: Plan, jobs: list[Job]) -> None:
        self._plan = plan
        self._jobs = jobs
        # The translator reads ahead. These are the jobs that it has taken, and those that failed before it.
        self._started: deque[Outcome] = deque()

    def outcomes(self) -> Iterator[Outcome]:
        """One for each job, in order."""
        for result in api.translate_many(self._inputs(), **self._options()._asdict()):
            while self._started[0].status != DONE:
                yield self._started.popleft()
            yield self._finish(self._started.popleft(), result)
        yield from self._started

    def _options(self) -> Options:
        draw = self._draw if self._plan.cfg_dir else None
        # Nobody need wait while a lone job is freed: the process ends, or the server does it after answering.
        return self._plan.options._replace(on_dump=self._dump, on_cfg=draw, frees_memory=len(self._jobs) > 1)

    def _inputs(self) -> Iterator[tuple[str, bytes]]:
        for job in self._jobs:
            try:
                ir, dependencies = self._read(job)
            except FileError as error:
                self._started.append(Outcome(job, BAD_INPUT, str(error)))
            else:
                self._started.append(Outcome(job, DONE, "", dependencies))
                yield display_name(job.source), ir

    def _read(self, job: Job) -> tuple[bytes, tuple[str, ...]]:
        if job.language:
            from .clang import compile_source

            return compile_source(job, self._plan)
        return read_file(job.source, MAX_INPUT_BYTES), () if job.source == "-" else (job.source,)

    def _finish(self, started: Outcome, result: api.Result | Exception) -> Outcome:
        job = started.job
        if isinstance(result, Exception):
            return _failure(job, result)
        try:
            write_files(self._render(job, result, started.dependencies), self._plan.write_if_changed)
        except Exception as error:
            return _failure(job, error)
        return started._replace(message="\n".join(map(str, result.warnings)))

    def _render(self, job: Job, result: api.Result, dependencies: tuple[str, ...]) -> dict[str, bytes]:
        plan = self._plan
        files = {job.output: result.binary}
        if plan.format == "asm":
            files[job.output] = encode(result.assembly())
        elif plan.format == "c":
            from .header import array_name, render_header

            name, tables = plan.c_name or array_name(stem(job.source)), ""
            if job.layout:
                from .tables import render_tables

                tables = render_tables(result.layout, name) + "\n"
            files[job.output] = render_header(result.binary, name, tables)
        if job.layout:
            import json

            files[job.layout] = encode(json.dumps(result.layout, indent=2) + "\n")
        if job.depfile:
            from .depfile import render_depfile

            files[job.depfile] = render_depfile({job.output: dependencies}, plan.targets, plan.phony_headers)
        return files

    def _dump(self, text: str) -> None:
        if self._jobs[0].output == "-":
            say(text.rstrip("\n"))
        else:
            write_files({"-": encode(text.rstrip("\n") + "\n")})

    def _draw(self, name: str, text: str) -> None:
        if len(self._plan.jobs) > 1:
            current = next(started.job for started in self._started if started.status == DONE)
            name = f"{stem(current.source)}.{name}"
        write_files({os.path.join(self._plan.cfg_dir or "", name): encode(text)})


def _failure(job: Job, error: Exception) -> Outcome:
    name = display_name(job.source)
    if isinstance(error, (api.TranslationError, FileError, ReaderGone)):
        return Outcome(job, BAD_INPUT, str(error))
    if isinstance(error, api.OptionError):
        return Outcome(job, BAD_USAGE, f"{name}: error: {error}")
    if isinstance(error, MemoryError):
        return Outcome(job, BAD_INPUT, f"{name}: error: out of memory")
    return Outcome(job, BUG, describe_bug(name, error))
