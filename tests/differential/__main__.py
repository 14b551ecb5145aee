import argparse
import collections
import sys
from pathlib import Path

from support import DEVICES

from . import __doc__ as description
from . import c_programs, ir_programs
from .compare import compare, shrink, source

PROGRESS_STEP = 200


def save(failure, folder):
    program = failure.program
    comment, suffix = (";", "ll") if program.language == "ir" else ("//", "cl")
    lines = [f"{failure.device}: {failure.kind}", *failure.detail.splitlines()[:8]]
    lines += [f"clang {program.compiler[0]} -{program.compiler[1]}"] if program.compiler else []
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{program.seed}.{suffix}"
    path.write_text("".join(f"{comment} {line}\n" for line in lines) + source([program]))
    return path


def main():
    parser = argparse.ArgumentParser("differential", None, description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=["ir", "c"])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="one past the last seed")
    parser.add_argument("--device", action="append", choices=[*DEVICES, "opengl", "intel", "pocl"], help="repeatable")
    parser.add_argument("--out-dir", type=Path, default=Path("build/differential"))
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    generate = ir_programs.generate if options.language == "ir" else c_programs.generate
    counts, failed = collections.Counter(), set()
    size = c_programs.PROGRAMS_PER_MODULE
    for start in range(options.first // size * size, options.end, size):
        seeds = range(max(start, options.first), min(start + size, options.end))
        for failure in compare([generate(seed) for seed in seeds], options.device or DEVICES):
            seed = failure.program.seed
            counts[f"{failure.device} {failure.kind}"] += 1
            print(f"{seed} {failure.device} {failure.kind}: {' '.join(failure.detail.split())[:200]}", flush=True)
            if seed not in failed:
                failed.add(seed)
                save(failure if options.no_shrink else shrink(failure), options.out_dir)
        if seeds.stop % PROGRESS_STEP == 0:
            print(f"reached seed {seeds.stop}", file=sys.stderr, flush=True)
    summary = "".join(f", {count} {kind}" for kind, count in sorted(counts.items()))
    print(f"{options.end - options.first} programs, {len(failed)} failed{summary}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
