"""Whole-process times. Every ratio compares two things that were timed in the same run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from . import kernels, shapes
from .processes import Command, best_seconds, run


class Bench(NamedTuple):
    llspv: str
    clang: str
    # Each is followed by IN -o OUT.
    peers: dict[str, Command]
    scratch: Path
    files: int
    budget: float

    def compile(self, name: str, seeds: Sequence[int], *flags: str) -> Path:
        output = self.scratch / f"{name}{''.join(flags)}.{'ll' if '-S' in flags else 'bc'}"
        if not output.exists():
            source = self.scratch / f"{name}.cl"
            source.write_text("\n".join(map(kernels.source, seeds)))
            run(
                [
                    self.clang,
                    "-target",
                    "spir64",
                    "-cl-std=CL1.2",
                    "-emit-llvm",
                    "-c",
                    "-O2",
                    *flags,
                    source,
                    "-o",
                    output,
                ]
            )
        return output

    def project(self, *flags: str) -> list[Path]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda seed: self.compile(f"file{seed}", [seed], *flags), range(self.files)))

    def median_file(self) -> Path:
        files = [self.compile(f"file{seed}", [seed]) for seed in range(min(self.files, 9))]
        return sorted(files, key=lambda file: file.stat().st_size)[len(files) // 2]

    def shape(self, name: str, size_per_file: int) -> Path:
        text, bitcode = self.scratch / f"{name}.ll", self.scratch / f"{name}.bc"
        text.write_text(shapes.SHAPES[name][0](size_per_file * self.files))
        run([self.clang, "-target", "spir64", "-emit-llvm", "-c", "-O0", "-w", text, "-o", bitcode])
        return bitcode

    def ours(self, files: Sequence[Path], *options: str) -> list[Command]:
        return [[self.llspv, *files, "--out-dir", self.scratch / "out", *options]]

    def beside_peers(self, files: Sequence[Path], *options: str, **others: Sequence[Command]) -> str:
        """The peers take one file a process. `others` are timed too, and only listed."""
        output = self.scratch / "peer.spv"
        peers = {name: [[*peer, file, "-o", output] for file in files] for name, peer in self.peers.items()}
        contestants: dict[str, Sequence[Command]] = {"llspv": self.ours(files, *options), **peers, **others}
        times = best_seconds(contestants, self.budget)
        words = ", ".join(f"{name} {times[name]:.3f} s" if name in times else f"{name} fails" for name in contestants)
        ratios = [times[name] / times["llspv"] for name in peers if name in times]
        return words + (f": {min(ratios):.2f}x as fast as the faster peer" if ratios else "")

    def beside_default(self, *options: str) -> str:
        files = self.project()
        times = best_seconds({"ours": self.ours(files, "-j1", *options), "plain": self.ours(files, "-j1")}, self.budget)
        return f"llspv {times['ours']:.3f} s: {times['ours'] / times['plain']:.2f}x the time of OpenCL binaries"


def _project(bench: Bench, flags: Sequence[str] = (), options: Sequence[str] = ()) -> str:
    files = bench.project(*flags)
    with _one_core():
        return bench.beside_peers(files, "-j1", *options)


@contextmanager
def _one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _one_file(bench: Bench) -> str:
    imports = [[sys.executable, "-c", "import llvmlite.binding, networkx"]]
    return bench.beside_peers([bench.median_file()], imports=imports)


def _server(bench: Bench) -> str:
    try:
        return bench.beside_peers([bench.median_file()], "--server")
    finally:
        run([bench.llspv, "--stop-server"])


def _api(bench: Bench) -> str:
    code = (
        "import llspv, pathlib, sys, timeit; ir = pathlib.Path(sys.argv[1]).read_text(); llspv.translate(ir);"
        "print(min(timeit.repeat(lambda: llspv.translate(ir), number=100)) / 100)"
    )
    tiny = bench.scratch / "tiny.ll"
    tiny.write_text(shapes.instructions(10))
    seconds = float(run([sys.executable, "-P", "-c", code, tiny]))
    return f"llspv {1000 * seconds:.3f} ms a call, on 13 instructions"


ROWS: dict[str, Callable[[Bench], str]] = {
    "project": _project,
    "large-module": lambda bench: bench.beside_peers([bench.compile("all", range(bench.files))]),
    "one-file": _one_file,
    "server": _server,
    "unoptimised": lambda bench: _project(bench, ["-O0"]),
    "debug-info": lambda bench: _project(bench, ["-g"], ["-g"]),
    "text": lambda bench: _project(bench, ["-S"]),
    "huge-table": lambda bench: bench.beside_peers([bench.shape("table", 400)]),
    "huge-switch": lambda bench: bench.beside_peers([bench.shape("switch", 20)]),
    "deep-calls": lambda bench: bench.beside_peers([bench.shape("call-chain", 20)]),
    "vulkan": lambda bench: bench.beside_default("--target-env=vulkan1.3"),
    "assembly": lambda bench: bench.beside_default("--format=asm"),
    "header": lambda bench: bench.beside_default("--format=c"),
    "api": _api,
}
