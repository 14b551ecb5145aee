"""Runs a batch in several processes."""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Generator
from multiprocessing.connection import Connection, wait
from typing import Any

from .. import api
from ..system import FORKS_SAFELY, hold_interrupts, stopped_by_the_system
from .console import BAD_INPUT, describe_unexpected, interrupt_on_termination
from .files import display_name
from .jobs import Outcome, Runner
from .plan import Job, Plan


def run_shares(plan: Plan, shares: list[list[Job]]) -> Generator[Outcome, None, None]:
    """Give each share a process, and yield the outcomes as they come. Closing the generator ends the processes."""
    context: Any = multiprocessing.get_context("fork" if FORKS_SAFELY else "spawn")
    processes: dict[Any, Any] = {}
    owed: dict[Any, list[Job]] = {}
    try:
        # An interrupt in the middle of a fork would be lost, or leave a process that is not listed yet.
        hold_interrupts(True)
        try:
            for share in shares:
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(plan, share, sender))
                process.start()
                processes[receiver] = process
                sender.close()
                owed[receiver] = share[::-1]
        finally:
            hold_interrupts(False)
        while owed:
            for ready in wait(list(owed)):
                yield from _receive(ready, owed[ready], processes[ready])
                if not owed[ready]:
                    del owed[ready]
    finally:
        for process in processes.values() if owed else ():
            process.terminate()
        for process in processes.values():
            process.join()


def _receive(receiver: Any, owed: list[Job], process: Any) -> list[Outcome]:
    try:
        outcome: Outcome = receiver.recv()
    except (EOFError, BrokenPipeError):
        process.join()
        lost = [_lost(job, process.exitcode) for job in reversed(owed)]
        owed.clear()
        return lost
    owed.pop()
    return [outcome]


def _lost(job: Job, status: int) -> Outcome:
    name = display_name(job.source)
    if reason := stopped_by_the_system(status):
        return Outcome(job, BAD_INPUT, f"{name}: error: the process that had this file {reason}")
    return Outcome(job, *describe_unexpected(name, ChildProcessError("the process that had this file died")))


def _work(plan: Plan, share: list[Job], sender: Connection) -> None:
    # The parent reports an interrupt.
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        interrupt_on_termination()
        hold_interrupts(False)
        for outcome in Runner(plan, share).outcomes():
            sender.send(outcome)
    api.end_llvm()
