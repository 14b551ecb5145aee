"""Runs jobs in one process: read or compile, translate, write."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .. import api
from ..diagnostics import OptionError, TranslationError
from ..options import MAX_INPUT_BYTES, Options
from ..system import change_time
from .console import BAD_INPUT, BAD_USAGE, DONE, FileError, ReaderGone, describe_unexpected, encode, say
from .files import display_name, read_file, write_files
from .plan import Input, Job, Plan, stem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..source.shared_runs import SharedRuns


class Outcome(NamedTuple):
    job: Job
    status: int
    message: str = ""
    # The files that the output was made from.
    dependencies: tuple[str, ...] = ()
    # For the record of --incremental: the `digest` of what was written.
    written: bytes = b""


def digest(files: dict[str, bytes]) -> bytes:
    import hashlib

    return b"".join(hashlib.sha256(files[path]).digest() for path in sorted(files))


class Runner:
    def __init__(self, plan: Plan, jobs: list[Job]) -> None:
        self._plan = plan
        self._jobs = jobs
        # The translator reads ahead. These are the jobs that it has taken, and those that failed before it.
        self._started: deque[Outcome] = deque()
        self._start_time = time.time_ns()
        self._shared_runs: SharedRuns | None = None
        sources = [(source.path, source.recipe) for job in jobs for source in job.inputs if source.recipe]
        if plan.clang and len(sources) > 1:
            from ..source import shared_runs

            self._shared_runs = shared_runs.SharedRuns(plan.clang, (each for each in sources if _is_file(each[0])))

    def outcomes(self) -> Iterator[Outcome]:
        """One for each job, in order."""
        for result in self._results():
            while self._started[0].status != DONE:
                yield self._started.popleft()
            yield self._finish(self._started.popleft(), result)
        yield from self._started

    def _options(self) -> Options:
        draw = self._draw if self._plan.cfg_dir else None
        return self._plan.options._replace(on_dump=self._dump, on_cfg=draw)

    def _results(self) -> Iterator[api.Result | Exception]:
        options = self._options()._asdict()
        if len(self._jobs[0].inputs) == 1:
            yield from api.translate_many((modules[0] for modules in self._modules()), **options)
            return
        for modules in self._modules():
            try:
                yield api.link(modules, name=display_name(self._jobs[0].source), **options)
            except Exception as error:
                yield error

    def _modules(self) -> Iterator[list[tuple[str, bytes]]]:
        """The names and the IR of each job's inputs."""
        for job in self._jobs:
            try:
                read = [self._read(source, job) for source in job.inputs]
            except Exception as error:
                self._started.append(_failure(job, error))
                continue
            paths = [source.path for source in job.inputs]
            files = dict.fromkeys([*paths, *(header for _, headers in read for header in headers)])
            self._started.append(Outcome(job, DONE, "", tuple(path for path in files if path != "-")))
            yield [(display_name(path), ir) for path, (ir, _) in zip(paths, read, strict=True)]

    def _read(self, source: Input, job: Job) -> tuple[bytes, tuple[str, ...]]:
        """The IR, and the headers that it came from."""
        name, content = display_name(source.path), read_file(source.path, MAX_INPUT_BYTES)
        if not (source.recipe and self._plan.clang):
            return content, ()
        load = partial(api.load_passes, self._plan.options, len(content))
        compiled = self._shared_runs.take(name, source.recipe, load) if self._shared_runs and content else None
        ir, headers, _, as_text = compiled or self._plan.clang.compile(
            source.recipe, name, content, _is_file(source.path), shows_messages=True, meanwhile=load
        )
        for product in filter(os.path.exists, job.products):
            if any(os.path.exists(header) and os.path.samefile(header, product) for header in headers):
                raise FileError(name, f"the output '{product}' would overwrite a header that this file includes")
        return api.FreshIr(ir, as_text), headers

    def _finish(self, started: Outcome, result: api.Result | Exception) -> Outcome:
        job = started.job
        if isinstance(result, Exception):
            return _failure(job, result)
        try:
            files = self._render(job, result, started.dependencies)
            write_files(files, self._plan.write_if_changed)
        except Exception as error:
            return _failure(job, error)
        self._date_back(job.output, started.dependencies)
        written = digest(files) if self._plan.record else b""
        return started._replace(message="\n".join(map(str, result.warnings)), written=written)

    def _date_back(self, output: str, dependencies: tuple[str, ...]) -> None:
        """An output must look older than a file that was saved during the run, or make would never see that change."""
        with contextlib.suppress(OSError):
            statuses = map(os.stat, filter(os.path.isfile, dependencies))
            saved = [status.st_mtime for status in statuses if change_time(status) > self._start_time]
            if saved and os.path.isfile(output) and not output.startswith("/dev/"):
                os.utime(output, (min(saved) - 1,) * 2)

    def _render(self, job: Job, result: api.Result, dependencies: tuple[str, ...]) -> dict[str, bytes]:
        plan = self._plan
        files = {job.output: result.binary}
        if plan.format == "asm":
            files[job.output] = encode(result.assembly())
        elif plan.format == "c":
            from .header import array_name, render_header

            name, tables = plan.c_prefix + (plan.c_name or array_name(stem(job.source.removesuffix(".spv.h")))), ""
            if job.layout:
                from .tables import render_tables

                tables = render_tables(result.layout, name) + "\n"
            files[job.output] = render_header(result.binary, name, tables)
        if job.layout:
            import json

            files[job.layout] = encode(json.dumps(result.layout, indent=2) + "\n")
        if job.depfile:
            from .depfile import render_depfile

            rules = {job.output: dependencies}
            files[job.depfile] = render_depfile(rules, plan.targets, plan.phony_headers, plan.system_folders)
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


def _is_file(path: str) -> bool:
    """Whether clang can read it too. A stream can be read only once, and clang does not inherit our descriptors."""
    return path != "-" and not path.startswith(("/dev/std", "/dev/fd/", "/proc/self/")) and os.path.isfile(path)


def _failure(job: Job, error: Exception) -> Outcome:
    name = display_name(job.source)
    if isinstance(error, (TranslationError, FileError, ReaderGone)):
        return Outcome(job, BAD_INPUT, str(error))
    if isinstance(error, OptionError):
        return Outcome(job, BAD_USAGE, f"{name}: error: {error}")
    return Outcome(job, *describe_unexpected(name, error))
