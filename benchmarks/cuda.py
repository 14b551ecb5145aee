"""Times a tiled matrix product in CUDA against the same kernel in OpenCL C, on the default device of each API."""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pyopencl as cl

import llspv
from llspv.vulkan import Device

TILE = 16
BODY = """{
    SHARED float left[TILE][TILE], right[TILE][TILE];
    int x = THREAD(x, 0), y = THREAD(y, 1), column = BLOCK(x, 0) * TILE + x, row = BLOCK(y, 1) * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        BARRIER;
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        BARRIER;
    }
    c[row * n + column] = sum;
}"""
SOURCES = {
    "cuda": """#define SHARED __shared__
#define THREAD(axis, n) threadIdx.axis
#define BLOCK(axis, n) blockIdx.axis
#define BARRIER __syncthreads()
extern "C" __global__ void product(float *c, const float *a, const float *b, int n)""",
    "cl": """#define SHARED local
#define THREAD(axis, n) get_local_id(n)
#define BLOCK(axis, n) get_group_id(n)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
kernel void product(global float *c, global const float *a, global const float *b, int n)""",
}

Matrix = np.typing.NDArray[np.float32]
# Runs a kernel to its end; and reads its result.
Launch = tuple[Callable[[], object], Callable[[], Matrix]]


def _on_vulkan(matrices: list[Matrix]) -> tuple[str, list[Launch]]:
    device, n = Device(), len(matrices[0])

    def prepare(language: str) -> Launch:
        kernel = device.compile(SOURCES[language] + BODY, f"-DTILE={TILE}", language=language).product
        buffers = [device.buffer(matrix) for matrix in matrices]
        return lambda: kernel(*buffers, n, global_size=(n, n), local_size=(TILE, TILE)), buffers[0].read

    return device.name, [prepare(language) for language in SOURCES]


def _on_opencl(matrices: list[Matrix]) -> tuple[str, list[Launch]]:
    context, n = cl.create_some_context(interactive=False), len(matrices[0])
    queue = cl.CommandQueue(context)

    def prepare(language: str) -> Launch:
        result = llspv.translate_source(SOURCES[language] + BODY, f"-DTILE={TILE}", language=language)
        kernel = cl.Kernel(cl.Program(context, result.binary).build(), "product")
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in matrices]

        def read() -> Matrix:
            product = np.empty_like(matrices[0])
            cl.enqueue_copy(queue, product, buffers[0])
            return product

        return lambda: kernel(queue, (n, n), (TILE, TILE), *buffers, np.int32(n)).wait(), read

    return context.devices[0].name, [prepare(language) for language in SOURCES]


APIS = {"vulkan": _on_vulkan, "opencl": _on_opencl}


def _measure(api: str, n: int, turns: int) -> str:
    a, b = np.random.default_rng(0).integers(-9, 10, (2, n, n)).astype(np.float32)
    name, launches = APIS[api]([np.zeros_like(a), a, b])
    for launch, read in launches:
        launch()
        assert (read() == a @ b).all()
    times: list[list[float]] = [[], []]
    for _ in range(turns):
        for taken, (launch, _read) in zip(times, launches, strict=True):
            start = time.perf_counter()
            launch()
            taken.append(1000 * (time.perf_counter() - start))
    cuda, opencl = map(statistics.median, times)
    return f"{api}: CUDA {cuda:.1f} ms, OpenCL C {opencl:.1f} ms: {cuda / opencl:.2f} times as long, on {name}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cuda", description=__doc__)
    parser.add_argument("apis", nargs="*", help="vulkan, opencl, or by default both")
    parser.add_argument("--tiles", type=int, default=32, help=f"the side of the matrices, in tiles of {TILE}")
    parser.add_argument("--turns", type=int, default=25, help="launches of each kernel, in turns; the median counts")
    arguments = parser.parse_args()
    for api in arguments.apis or APIS:
        # Two drivers that each use LLVM may not work in one process.
        with ProcessPoolExecutor(1) as process:
            print(process.submit(_measure, api, TILE * arguments.tiles, arguments.turns).result())


if __name__ == "__main__":
    main()
