"""Shares out work among copies of this process, which need nothing sent to them."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO, TypeVar

from .system import FORKS_SAFELY

# A job's number is one byte in a pipe, from which each process takes the next when it is free.
MOST_JOBS = 256

_Result = TypeVar("_Result")


def in_forks(work: Callable[[int], _Result], jobs: int, processes: int) -> list[_Result]:
    """The result of each job. What a copy could not deliver, for whatever reason, this process does again."""
    results: dict[int, _Result] = {}
    if FORKS_SAFELY and processes > 1:
        with ExitStack() as clean_up:
            queue, filler = os.pipe()
            clean_up.callback(os.close, queue)
            with open(filler, "wb") as numbers:
                numbers.write(bytes(range(jobs)))
            answers: list[BinaryIO] = []
            with suppress(OSError):
                for _ in range(min(processes, jobs) - 1):
                    answers.append(_fork(lambda: dict(_take_jobs(queue, work)), clean_up))
            results.update(_take_jobs(queue, work))
            for answer in answers:
                with suppress(EOFError, pickle.UnpicklingError):
                    results.update(pickle.load(answer))
    return [results[job] if job in results else work(job) for job in range(jobs)]


def _take_jobs(queue: int, work: Callable[[int], _Result]) -> Iterator[tuple[int, _Result]]:
    while taken := os.read(queue, 1):
        yield taken[0], work(taken[0])


def _fork(produce: Callable[[], object], clean_up: ExitStack) -> BinaryIO:
    """A stream that gives the pickled product. Closing `clean_up` ends the copy."""
    reading, writing = os.pipe()
    answer = clean_up.enter_context(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as product:
        pid = os.fork()
        if pid == 0:
            try:
                answer.close()
                pickle.dump(produce(), product)
                product.flush()
            finally:
                os._exit(0)
    clean_up.callback(_end, pid)
    return answer


def _end(pid: int) -> None:
    # An application that ignores SIGCHLD has no child left to wait for.
    with suppress(ChildProcessError):
        if os.waitpid(pid, os.WNOHANG)[0] == 0:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
