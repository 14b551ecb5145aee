"""Runs a plan: picks the jobs that are due, spreads them over processes and reports on them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import closing

from ..system import core_count
from .console import DONE, STDERR, interrupt_on_termination, say
from .files import make_folder, write_files
from .jobs import Outcome, Runner
from .plan import Job, Plan

# Another process pays for its start once it has this much bitcode to translate.
BYTES_PER_PROCESS = 1_000_000
# A run of clang takes about as long as translating this much.
CLANG_BYTES = 300_000
QUIET_SECONDS = 0.5
_ERASE_LINE = "\r\x1b[K"


def run_batch(plan: Plan, clang: str | None = None) -> int:
    interrupt_on_termination()
    if any(source.recipe for job in plan.jobs for source in job.inputs):
        from ..source.clang import find_clang

        plan = plan._replace(clang=find_clang(clang))
    for folder in filter(None, (plan.out_dir, plan.cfg_dir)):
        make_folder(folder)
    outcomes = _run_due(plan, plan.record) if plan.record else _run(plan, plan.jobs)
    status = max(outcome.status for outcome in outcomes)
    if plan.depfile and status == DONE:
        from .depfile import render_depfile

        made_from = {outcome.job: outcome.dependencies for outcome in outcomes}
        rules = {job.output: made_from[job] for job in plan.jobs}
        text = render_depfile(rules, plan.targets, plan.phony_headers, plan.system_folders)
        write_files({plan.depfile: text}, plan.write_if_changed)
    return status


def _run_due(plan: Plan, path: str) -> list[Outcome]:
    from .incremental import Record

    record = Record(path, plan)
    kept = {job: outcome for job in plan.jobs if (outcome := record.up_to_date(job))}
    made = _run(plan, [job for job in plan.jobs if job not in kept])
    record.save(made)
    return [*kept.values(), *made]


def _run(plan: Plan, jobs: list[Job]) -> list[Outcome]:
    if not jobs:
        return []
    shares = _share(jobs, plan.processes)
    options = plan.options._replace(processes=max((plan.processes or core_count()) // len(shares), 1))
    if len(shares) == 1:
        return _report(Runner(plan._replace(options=options), jobs).outcomes(), len(jobs))
    from .parallel import run_shares

    options = options._replace(reads_ahead=len(shares) < core_count())
    with closing(run_shares(plan._replace(options=options), shares)) as outcomes:
        return _report(outcomes, len(jobs))


def _share(jobs: list[Job], processes: int | None) -> list[list[Job]]:
    """Deal the jobs out, largest first, each to the process that has the least so far."""
    if processes == 1 or len(jobs) == 1:
        return [jobs]
    costs = {job: _cost(job) for job in jobs}
    count = min(len(jobs), processes or min(core_count(), 1 + sum(costs.values()) // BYTES_PER_PROCESS))
    shares: list[list[Job]] = [[] for _ in range(count)]
    loads = [0] * count
    for job in sorted(jobs, key=lambda job: -costs[job]):
        lightest = loads.index(min(loads))
        shares[lightest].append(job)
        loads[lightest] += costs[job]
    return shares


def _cost(job: Job) -> int:
    size = os.path.getsize(job.source) if os.path.isfile(job.source) else 0
    return 1 + size + (CLANG_BYTES if job.inputs[0].recipe else 0)


def _report(outcomes: Iterator[Outcome], total: int) -> list[Outcome]:
    """Print errors as they come and, on a terminal, the progress of a batch that takes a while."""
    seen: list[Outcome] = []
    watched = total > 1 and os.isatty(STDERR) and os.environ.get("TERM") != "dumb"
    quiet_until = time.monotonic() + QUIET_SECONDS
    erase = ""
    said: set[str] = set()
    try:
        for outcome in outcomes:
            seen.append(outcome)
            # What stops every job, such as a limit, is said once.
            if outcome.message and outcome.message not in said:
                said.add(outcome.message)
                say(erase + outcome.message)
            if watched and time.monotonic() > quiet_until:
                erase = _ERASE_LINE
                # The cursor goes back, so that a warning from clang overwrites the count.
                say(f"{erase}llspv: {len(seen)} of {total} files", end="\r")
    finally:
        if erase:
            say(erase, end="")
    return seen
