"""Runs and times commands."""

from __future__ import annotations

import math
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


def best_seconds(contestants: dict[str, Sequence[Command]], budget: float) -> dict[str, float]:
    """Each one's best time for all its commands. They take turns, so that a slow spell of the machine meets them all.

    Two rounds run, and more while `budget` seconds each last. Any but the first may fail, and is then left out.
    """
    best = dict.fromkeys(contestants, math.inf)
    rounds, deadline = 0, time.perf_counter() + budget * len(contestants)
    while rounds < 2 or time.perf_counter() < deadline:
        rounds += 1
        for position, name in enumerate(list(best)):
            start = time.perf_counter()
            try:
                for command in contestants[name]:
                    run(command)
                best[name] = min(best[name], time.perf_counter() - start)
            except Failed:
                if position == 0:
                    raise
                del best[name]
    return best
