"""Times the installed llspv beside whichever of llvm-spirv and llc are installed, and checks how it scales."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from llspv import TranslationError

from .processes import Command, Failed
from .scaling import LIMIT, growth
from .shapes import SHAPES
from .speed import ROWS, Bench


def _parser() -> argparse.ArgumentParser:
    rows = f"Rows: {', '.join(ROWS)}, and scale/SHAPE/opencl and scale/SHAPE/vulkan1.3 for {', '.join(SHAPES)}."
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=rows)
    parser.add_argument("rows", nargs="*", help="only the rows whose names start with one of these")
    parser.add_argument("--llspv", default="llspv", help="the command to time")
    parser.add_argument("--clang", default="clang-19", help="makes the inputs; no newer than the peers' LLVM")
    parser.add_argument("--llvm-spirv", default="llvm-spirv-19", help="skipped if it is not installed")
    parser.add_argument("--llc", default="llc-22", help="skipped if it is not installed")
    parser.add_argument("--files", type=int, default=256, help="files in the project; other sizes follow it")
    parser.add_argument("--seconds", type=float, default=3, help="time to spend repeating each measurement")
    return parser


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if options.files < 1:
        parser.error("--files must be at least 1")
    known: dict[str, Command] = {
        "llvm-spirv": [options.llvm_spirv],
        "llc": [options.llc, "-mtriple=spirv64-unknown-unknown", "-filetype=obj", "-O0"],
    }
    peers = {name: command for name, command in known.items() if shutil.which(command[0])}
    with tempfile.TemporaryDirectory() as folder:
        # The server that the benchmark starts and stops is its own.
        os.environ["XDG_RUNTIME_DIR"] = folder
        os.environ.pop("LLSPV_SERVER", None)
        bench = Bench(options.llspv, options.clang, peers, Path(folder), options.files, options.seconds)
        rows: dict[str, Callable[[], str]] = {name: partial(row, bench) for name, row in ROWS.items()}
        for shape in SHAPES:
            for environment in ("opencl", "vulkan1.3"):
                row = partial(growth, bench.scratch, shape, environment, options.files / 256)
                rows[f"scale/{shape}/{environment}"] = row
        chosen = {name: row for name, row in rows.items() if name.startswith(tuple(options.rows) or "")}
        if not chosen:
            parser.error("no row has such a name")
        print(f"Peers: {', '.join(peers) or 'none installed'}. (!) marks more than {LIMIT}x for ten times the input.")
        return max([_report(name.ljust(max(map(len, chosen))), row) for name, row in chosen.items()])


def _report(label: str, row: Callable[[], str]) -> int:
    try:
        print(label, row(), sep="  ", flush=True)
    except (Failed, OSError, TranslationError) as failure:
        print(label, f"failed: {failure}", sep="  ", flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
