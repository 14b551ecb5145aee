"""What ten times the input costs llspv's own process, in processor time, memory and output."""

from __future__ import annotations

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import llspv

from .shapes import SHAPES

LIMIT = 12
_RUNS = 3
# About this much of a translation fits in memory that the warm-up freed, and does not raise the peak.
_SLACK_MEGABYTES = 1


def _peak_megabytes() -> float:
    """`getrusage` would report the parent's peak, if that is higher."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _probe(warm_up: str, file: Path, environment: str) -> tuple[float, float, int]:
    llspv.warm_up()
    llspv.translate(warm_up, target_env=environment)
    before, start = _peak_megabytes(), time.process_time()
    size = len(llspv.translate_file(file, target_env=environment).binary)
    return time.process_time() - start, _peak_megabytes() - before + _SLACK_MEGABYTES, size


def _costs(scratch: Path, name: str, size: int, environment: str) -> list[tuple[float, float, int]]:
    """Of that size and of ten times it: the quickest of alternating runs, each in a process with a peak of its own."""
    shape, files = SHAPES[name][0], [scratch / "small.ll", scratch / "large.ll"]
    files[0].write_text(shape(size))
    files[1].write_text(shape(10 * size))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(_probe, shape(10), file, environment).result() for file in files * _RUNS]
    return [min(runs[0::2]), min(runs[1::2])]


def growth(scratch: Path, name: str, environment: str, fraction: float) -> str:
    size = max(round(fraction * SHAPES[name][1] / 10), 1)
    small, large = _costs(scratch, name, size, environment)
    ratios = {what: large[at] / small[at] for at, what in enumerate(("time", "memory", "output"))}
    words = ", ".join(f"{what} {ratio:.1f}x{' (!)' * (ratio > LIMIT)}" for what, ratio in ratios.items())
    return f"{size} to {10 * size}: {words}; {large[0]:.2f} s, {large[1]:.0f} MB"
