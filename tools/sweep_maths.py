"""Measures each maths function's worst error on lavapipe: `python tools/sweep_maths.py [NAME...]`.

It prints the figures of docs/maths.md, and fails if a function misses its bound. mpmath judges every double. Halves
and floats are tried at far more points, and mpmath judges those that differ most from the function's double version.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path[:0] = [str(Path(__file__).parent.parent / folder) for folder in ("tests", "tests/maths")]

import accuracy  # noqa: E402
from columns import FLOATS  # noqa: E402
from support import Device  # noqa: E402

SUSPECTS = 300


def suspects(name, operands, results, doubles):
    """The indices of the results that seem worst, leaving aside those that the device may have flushed."""
    wide = [column.astype(float) if column.dtype.kind == "f" else column for column in operands]
    want, info = accuracy.evaluate(doubles, name, wide), np.finfo(results.dtype)
    with np.errstate(all="ignore"):
        near = want.astype(results.dtype)
        size = np.maximum(np.abs(near), operands[0] < 0) if name == "lgamma" else np.abs(near)
        errors = np.nan_to_num(np.abs(results - want) / np.spacing(size), nan=np.inf)
    errors[~np.isfinite(near) & ((near == results) | (np.isnan(near) & np.isnan(results)))] = 0
    if results.dtype == np.float32:
        for column in (want, *operands):
            errors[(column != 0) & (np.abs(column) < info.tiny)] = 0
    return np.argpartition(errors, -SUSPECTS)[-SUSPECTS:]


def measure(name, type, programs, arguments):
    operands = accuracy.sample(name, type, arguments.doubles if type == "double" else arguments.floats, arguments.seed)
    if type == "half" and len(operands) == 1:
        operands = [np.arange(2**16, dtype="u2").view("f2")]
    results = accuracy.evaluate(programs[type], name, operands)
    if type != "double":
        chosen = suspects(name, operands, results, programs["double"])
        operands, results = [column[chosen] for column in operands], results[chosen]
    return accuracy.worst_error(name, type, operands, results, flushes=type != "half")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(accuracy.FUNCTIONS))
    parser.add_argument("--floats", type=int, default=2_000_000, help="points for each half and float function")
    parser.add_argument("--doubles", type=int, default=20_000, help="points for each double function")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    programs = {type: accuracy.build(Device("vulkan"), type, arguments.names) for type in FLOATS}
    misses = []
    print(f"| Function | {' | '.join(FLOATS)} |\n|---|---|---|---|")
    for name in arguments.names:
        cells = []
        for type in FLOATS:
            (error, numbers, result), bound = measure(name, type, programs, arguments), accuracy.bound(name, type)
            cells.append(f"{error:.2f} ({bound})" if error or bound else "exact")
            if error > bound:
                misses.append(f"{type} {name}{numbers} gave {result}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    sys.exit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()
