"""Runs a batch in several processes."""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Generator
from multiprocessing.connection import Connection, wait
from typing import Any

from .. import api
from ..system import FORKS_SAFELY, hold_interrupts
from .console import BUG, describe_bug, interrupt_on_termination
from .files import display_name
from .jobs import Outcome, Runner
from .plan import Job, Plan


def run_shares(plan: Plan, shares: list[list[Job]]) -> Generator[Outcome, None, None]:
    """Give each share a process, and yield the outcomes as they come. Closing the generator ends the processes."""
    context: Any = multiprocessing.get_context("fork" if FORKS_SAFELY else "spawn")
    processes: list[Any] = []
    owed: dict[Any, list[Job]] = {}
    try:
        # An interrupt in the middle of a fork would be lost, or leave a process that is not listed yet.
        hold_interrupts(True)
        try:
            for share in shares:
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(plan, share, sender))
                process.start()
                processes.append(process)
                sender.close()
                owed[receiver] = share[::-1]
        finally:
            hold_interrupts(False)
        while owed:
            for ready in wait(list(owed)):
                yield from _receive(ready, owed[ready])
                if not owed[ready]:
                    del owed[ready]
    finally:
        for process in processes if owed else ():
            process.terminate()
        for process in processes:
            process.join()


def _receive(receiver: Any, owed: list[Job]) -> list[Outcome]:
    try:
        outcome: Outcome = receiver.recv()
    except (EOFError, BrokenPipeError):
        death = ChildProcessError("the process that had this file died")
        lost = [Outcome(job, BUG, describe_bug(display_name(job.source), death)) for job in reversed(owed)]
        owed.clear()
        return lost
    owed.pop()
    return [outcome]


def _work(plan: Plan, share: list[Job], sender: Connection) -> None:
    # The parent reports an interrupt.
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        interrupt_on_termination()
        hold_interrupts(False)
        for outcome in Runner(plan, share).outcomes():
            sender.send(outcome)
    api.shut_down()
