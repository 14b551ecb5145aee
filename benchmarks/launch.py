"""Times calls of a tiny kernel through `llspv.vulkan` and pyopencl, in turns, on the default device of each."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np
import pyopencl as cl

from llspv.vulkan import Device

SOURCE = """kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)]; }"""
ITEMS = 64
CALLS_PER_TURN = 100
ROWS = ("buffers on the device", "NumPy arrays in and out")

Call = Callable[[], object]
# Gives a device's name, and a call for each row.
Side = Callable[[], tuple[str, list[Call]]]


def _arrays() -> list[np.typing.NDArray[np.float32]]:
    return [np.zeros(ITEMS, np.float32), np.ones(ITEMS, np.float32)]


def _vulkan_calls() -> tuple[str, list[Call]]:
    device = Device()
    saxpy, arrays = device.compile(SOURCE).saxpy, _arrays()
    buffers = [device.buffer(array) for array in arrays]
    calls: list[Call] = [
        lambda: saxpy(*buffers, 2.0, global_size=ITEMS, local_size=ITEMS),
        lambda: saxpy(*arrays, 2.0, global_size=ITEMS, local_size=ITEMS),
    ]
    for call in calls:
        call()
    assert (buffers[0].read() == 2).all() and (arrays[0] == 2).all()
    return device.name, calls


def _opencl_calls() -> tuple[str, list[Call]]:
    context = cl.create_some_context(interactive=False)
    queue, arrays = cl.CommandQueue(context), _arrays()
    saxpy = cl.Kernel(cl.Program(context, SOURCE).build(), "saxpy")
    # This is pyopencl's fast way to pass scalars.
    saxpy.set_scalar_arg_dtypes([None, None, np.dtype(np.float32)])

    def upload() -> list[cl.Buffer]:
        return [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]

    def with_arrays() -> None:
        copies = upload()
        saxpy(queue, (ITEMS,), (ITEMS,), *copies, 2.0)
        cl.enqueue_copy(queue, arrays[0], copies[0])

    buffers = upload()
    with_arrays()
    assert (arrays[0] == 2).all()
    return context.devices[0].name, [lambda: saxpy(queue, (ITEMS,), (ITEMS,), *buffers, 2.0).wait(), with_arrays]


@cache
def _prepared(side: Side) -> tuple[str, list[Call]]:
    return side()


def _name(side: Side) -> str:
    return _prepared(side)[0]


def _microseconds(side: Side, row: int) -> float:
    call = _prepared(side)[1][row]
    start = time.perf_counter()
    for _ in range(CALLS_PER_TURN):
        call()
    return (time.perf_counter() - start) / CALLS_PER_TURN * 1e6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.launch", description=__doc__)
    parser.add_argument("--turns", type=int, default=50, help=f"turns of {CALLS_PER_TURN} calls; the median counts")
    turns = parser.parse_args().turns
    # Two drivers that each use LLVM may not work in one process.
    with ProcessPoolExecutor(1) as first, ProcessPoolExecutor(1) as second:
        sides = [(first, _vulkan_calls), (second, _opencl_calls)]
        names = [process.submit(_name, side).result() for process, side in sides]
        measured = [
            [[process.submit(_microseconds, side, row).result() for process, side in sides] for _ in range(turns)]
            for row in range(len(ROWS))
        ]
    print("Vulkan: {}. OpenCL: {}. Each call waits for its result.".format(*names))
    for row, times in zip(ROWS, measured, strict=True):
        own, peer = map(statistics.median, zip(*times, strict=True))
        print(f"{row:24}  llspv.vulkan {own:.0f} us, pyopencl {peer:.0f} us: {own / peer:.1f} times as long")


if __name__ == "__main__":
    main()
