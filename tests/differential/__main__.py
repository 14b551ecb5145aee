import argparse
import collections
import random
import sys
from pathlib import Path

from support import DEVICES

from . import __doc__ as description
from . import c_programs, csmith_programs, ir_programs
from .compare import GPU_TRIPLES, compare, compiled_for, shrink, source
from .program import Unfit

PROGRESS_STEP = 200
# Each language's generator, and how many of its programs share a module.
LANGUAGES = {
    "ir": (ir_programs.generate, c_programs.PROGRAMS_PER_MODULE),
    "c": (c_programs.generate, c_programs.PROGRAMS_PER_MODULE),
    "csmith": (csmith_programs.generate, 1),
}


def save(failure, folder):
    program = failure.program
    comment, suffix = (";", "ll") if program.language == "ir" else ("//", "cl")
    lines = [f"{failure.device}: {failure.kind}", *failure.detail.splitlines()[:8]]
    lines += ["clang {} -{}".format(program.compiler[0], " ".join(program.compiler[1:]))] if program.compiler else []
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{program.seed}.{suffix}"
    path.write_text("".join(f"{comment} {line}\n" for line in lines) + source([program]))
    return path


def main():
    parser = argparse.ArgumentParser("differential", None, description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="one past the last seed")
    parser.add_argument("--device", action="append", choices=[*DEVICES, "opengl", "intel", "pocl"], help="repeatable")
    parser.add_argument(
        "--rotate", type=int, metavar="N", help="run each module on only N of the devices, chosen by its seed"
    )
    parser.add_argument("--gpu", choices=GPU_TRIPLES, help="compile C for this target, and not for spir64")
    parser.add_argument("--out-dir", type=Path, default=Path("build/differential"))
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    if options.gpu and options.language == "ir":
        parser.error("--gpu is for programs in C")
    generate, size = LANGUAGES[options.language]
    devices = options.device or [*DEVICES, "opengl"]
    counts, failed, total = collections.Counter(), set(), 0
    for start in range(options.first // size * size, options.end, size):
        seeds = range(max(start, options.first), min(start + size, options.end))
        chosen = random.Random(start).sample(devices, options.rotate) if options.rotate else devices
        try:
            programs = [generate(seed) for seed in seeds]
        except Unfit:
            continue
        failures = compare([compiled_for(each, options.gpu) if options.gpu else each for each in programs], chosen)
        if any(failure.kind == Unfit.__name__ for failure in failures):
            continue
        total += len(seeds)
        for failure in failures:
            seed = failure.program.seed
            counts[f"{failure.device} {failure.kind}"] += 1
            print(f"{seed} {failure.device} {failure.kind}: {' '.join(failure.detail.split())[-200:]}", flush=True)
            if seed not in failed:
                failed.add(seed)
                save(failure if options.no_shrink else shrink(failure), options.out_dir)
        if seeds.stop % PROGRESS_STEP == 0:
            print(f"reached seed {seeds.stop}", file=sys.stderr, flush=True)
    summary = "".join(f", {count} {kind}" for kind, count in sorted(counts.items()))
    print(f"{total} programs, {len(failed)} failed{summary}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
