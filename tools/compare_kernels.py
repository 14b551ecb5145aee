"""Runs each kernel of OpenCL C files on made-up data, through llspv on Vulkan and from source on OpenCL, and compares.

    PYTHONPATH=tests python tools/compare_kernels.py FILE.cl... --set 'width=48' --set 'height=32'

Buffers, images and floats are random, and integers are 1 unless `--set` names them. A kernel that takes any other kind
of argument is left out. The data knows nothing of a kernel's preconditions, so read the kernel before blaming llspv.
"""

import argparse
import collections
import re
import sys
from pathlib import Path

import numpy as np
from support import Device, DriverError, Image, Local, oracle

import llspv

WIDTH, HEIGHT, GROUP = 48, 32, (8, 8)
BUFFER_FLOATS, LOCAL_BYTES = 1 << 17, 8192
TOLERANCE = 1e-4


def make_argument(place, settings, rng):
    """None if there is no telling what the kernel expects."""
    kind, type_name = place["kind"], place["type_name"]
    if place.get("image_type") == "2d" and place.get("texels") != "integer":
        return Image(rng.uniform(0.05, 0.95, (HEIGHT, WIDTH, 4)).astype(np.float32))
    if kind == "local":
        return Local(LOCAL_BYTES)
    if kind == "buffer" and re.fullmatch(r"float\d*\*", type_name):
        return rng.uniform(0.05, 0.95, BUFFER_FLOATS).astype(np.float32)
    if kind == "buffer" and "const" in place["type_qualifiers"]:
        return np.zeros(BUFFER_FLOATS, np.float32)
    if kind == "value" and type_name.startswith("float"):
        return rng.uniform(0.3, 0.9, place["size"] // 4).astype(np.float32).tobytes()
    if place.get("type") == "int":
        number = next((int(value, 0) for pattern, value in settings if re.fullmatch(pattern, place["name"])), 1)
        return number.to_bytes(place["size"], "little", signed=number < 0)
    return None


def largest_error(expected, actual):
    """Absolute below 1, and relative above."""
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(expected - actual) / np.maximum(1, abs(expected)), nan=np.inf, posinf=np.inf)
    return np.where((expected == actual) | np.isnan(expected) & np.isnan(actual), 0, errors).max()


def compare(kernel, programs, settings):
    """A verdict, and its detail."""
    rng = np.random.default_rng(0)
    args = [make_argument(place, settings, rng) for place in kernel["args"]]
    if any(argument is None for argument in args):
        return "left out", "it takes an argument that cannot be made up"
    try:
        expected, actual = [program.run(kernel["name"], args, (WIDTH, HEIGHT), GROUP) for program in programs]
    except DriverError as error:
        return "failed", " ".join(str(error).split())[-200:]
    if error := max((largest_error(expected[ordinal], actual[ordinal]) for ordinal in expected), default=0):
        return "close" if error <= TOLERANCE else "different", f"{error:.1e}"
    before = {ordinal: args[ordinal].data if isinstance(args[ordinal], Image) else args[ordinal] for ordinal in actual}
    is_idle = all(np.array_equal(before[ordinal], actual[ordinal]) for ordinal in actual)
    return ("left out", "it writes nothing") if is_idle else ("identical", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="REGEX=N", help="for integers of such a name")
    options = parser.parse_args()
    settings, counts = [text.rsplit("=", 1) for text in options.set], collections.Counter()
    for path in options.files:
        source, flags = path.read_text(), f'-w -I "{path.resolve().parent}"'
        result = llspv.translate_source(source, flags, name=str(path), target_env="vulkan1.3")
        programs = oracle(source, options=flags), Device("vulkan").load(result.binary, result.layout)
        for kernel in result.layout["kernels"]:
            verdict, detail = compare(kernel, programs, settings)
            counts[verdict] += 1
            takes = "images" if any("image_type" in place for place in kernel["args"]) else "buffers"
            print(f"{path.name} {kernel['name']} ({takes}): {verdict} {detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return 1 if counts["different"] or counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
