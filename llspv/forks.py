"""Shares out work among copies of this process, which need nothing sent to them."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait
from typing import Any, TypeVar

from .system import FORKS_SAFELY

# A job's number is one byte in a pipe, from which each process takes the next when it is free.
MOST_JOBS = 256

_Result = TypeVar("_Result")


def in_forks(work: Callable[[int], _Result], jobs: int, processes: int) -> Generator[_Result, None, None]:
    """Each job's result, in order. This process redoes what a copy fails to deliver. Closing it ends the copies."""
    # The standard library lets no daemonic process start another.
    if processes < 2 or not FORKS_SAFELY or multiprocessing.current_process().daemon:
        yield from map(work, range(jobs))
        return
    with ExitStack() as clean_up:
        queue, filler = os.pipe()
        clean_up.callback(os.close, queue)
        with open(filler, "wb") as numbers:
            numbers.write(bytes(range(jobs)))
        copies: list[Any] = []
        with suppress(OSError):
            while len(copies) < min(processes, jobs) - 1:
                copies.append(_start_copy(queue, work, clean_up))
        results: dict[int, _Result] = {}
        for job in range(jobs):
            while job not in results:
                if not _receive(copies, results, timeout=0):
                    taken = os.read(queue, 1)
                    if taken or not copies:
                        own = taken[0] if taken else job
                        results[own] = work(own)
                    else:
                        _receive(copies, results, timeout=None)
            yield results.pop(job)


def _receive(copies: list[Any], results: dict[int, _Result], timeout: int | None) -> bool:
    """Whether there was news. A copy that has ended leaves the list."""
    ready: list[Any] = wait(copies, timeout)
    for copy in ready:
        try:
            job, result = copy.recv()
            results[job] = result
        except (EOFError, OSError):
            copies.remove(copy)
    return bool(ready)


def _start_copy(queue: int, work: Callable[[int], object], clean_up: ExitStack) -> Any:
    context: Any = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    clean_up.enter_context(ours)
    with theirs:
        process = context.Process(target=_take_jobs, args=(queue, work, ours, theirs))
        process.start()
    clean_up.callback(process.join)
    clean_up.callback(process.kill)
    return ours


def _take_jobs(queue: int, work: Callable[[int], object], parent_end: Any, own_end: Any) -> None:
    parent_end.close()
    # Whatever goes wrong here is met again by the parent, which reports it.
    with suppress(BaseException):
        while taken := os.read(queue, 1):
            own_end.send((taken[0], work(taken[0])))
