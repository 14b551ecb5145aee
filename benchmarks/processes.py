"""Runs and times commands."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]


class Failed(Exception):
    """A command did not succeed; the argument is the first line of its errors."""


def run(command: Command) -> str:
    """What it prints."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failed(done.stderr.partition("\n")[0] or f"status {done.returncode}")
    return done.stdout


def best_seconds(commands: Sequence[Command], budget: float) -> float:
    """The best time for all the commands in turn: of at least two runs, and more while `budget` seconds last."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        start = time.perf_counter()
        for command in commands:
            run(command)
        times.append(time.perf_counter() - start)
    return min(times)
