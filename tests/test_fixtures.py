"""Every fixture gives the right values on every device, and a few give the assembly that is checked in."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import FIXTURES, Image, Local, compile_cl, validate

import llspv

KERNELS = FIXTURES / "kernels"
SNAPSHOTS = [("saxpy", "opencl"), ("collatz", "opencl"), ("saxpy", "vulkan1.3"), ("blur", "vulkan1.3")]


def run(device, name, *launch, **options):
    return device.run((KERNELS / f"{name}.ll").read_text(), name, *launch, **options)


@pytest.mark.parametrize("case", sorted((FIXTURES / "cases").glob("*.ll")), ids=lambda path: path.stem)
def test_case(any_device, case):
    inputs = np.arange(256, dtype=np.uint32) * np.uint32(2654435761)
    expected = [int(word, 16) for word in case.with_suffix(".expected").read_text().split()]
    assert_array_equal(any_device.run(case.read_text(), "test", [np.zeros(256, np.uint32), inputs], 16, 8)[0], expected)


def test_saxpy(any_device):
    x, y = np.arange(32, dtype=np.float32), np.full(32, 0.5, np.float32)
    assert_array_equal(run(any_device, "saxpy", [y, x, np.float32(3)], 32, 8)[0], 3 * x + y)


def test_collatz(any_device):
    steps = run(any_device, "collatz", [np.zeros(10, np.int32), np.int32(16)], 10, 5)[0]
    assert_array_equal(steps, [0, 1, 7, 2, 5, 8, 16, 3, -1, 6])


def test_reduce(any_device):
    values = np.arange(-50, 78, dtype=np.int32)
    sums = run(any_device, "reduce", [np.zeros(4, np.int32), values, Local(32 * 4)], 128, 32)[0]
    assert_array_equal(sums, values.reshape(4, 32).sum(axis=1))


def test_histogram(any_device):
    data = np.random.default_rng(0).integers(0, 256, 512, np.uint8)
    assert_array_equal(
        run(any_device, "histogram", [np.zeros(16, np.uint32), data], 512, 16)[0], np.bincount(data // 16)
    )


def test_blur(device):
    pixels = np.random.default_rng(0).integers(0, 100, (4, 6, 4)).astype(np.float32)
    wide = np.pad(pixels, ((0, 0), (1, 1), (0, 0)), "edge")
    blurred = run(device, "blur", [Image(np.zeros_like(pixels)), Image(pixels)], (6, 4), (2, 2))[0]
    assert_array_equal(blurred, (wide[:, :-2] + wide[:, 2:]) / 4 + pixels / 2)


def test_hello(any_device):
    printed = run(any_device, "hello", [np.float32(1.25)], 2, 1).printed
    assert sorted(printed.splitlines()) == ["hello from work-item 0: 0.00", "hello from work-item 1: 1.25"]


@pytest.mark.parametrize(("kind", "dtype"), [("2d", np.float32), ("3d", np.float16), ("1d_buffer", np.float32)])
def test_images_without_samplers(any_device, kind, dtype):
    at, shape = {"2d": ("(int2)(x, 1)", (2, 3)), "3d": ("(int4)(x, 1, 0, 0)", (1, 2, 3)), "1d_buffer": ("x", (3,))}[
        kind
    ]
    type = {"1d_buffer": "image1d_buffer_t"}.get(kind, f"image{kind}_t")
    source = f"""kernel void k(write_only {type} out, read_only {type} in) {{
        int x = get_global_id(0);
        write_imagef(out, {at}, 2 * read_imagef(in, {at})); }}"""
    texels = np.arange(4 * np.prod(shape), dtype=dtype).reshape(*shape, 4)
    out = any_device.run(compile_cl(source, std="CL2.0"), "k", [Image(0 * texels, kind), Image(texels, kind)], 3)[0]
    assert_array_equal(out.reshape(-1, 3, 4)[-1], 2 * texels.reshape(-1, 3, 4)[-1])


def test_every_kernel_is_run():
    assert {f"test_{path.stem}" for path in KERNELS.glob("*.ll")} <= set(globals())


@pytest.mark.parametrize("target", ["opencl1.2", "opencl2.2", "vulkan1.1", "vulkan1.2", "vulkan1.4", "opengl4.6"])
def test_kernels_are_valid_in_each_environment(target):
    for path in sorted(KERNELS.glob("*.ll")):
        if (path.stem, target) != ("blur", "opengl4.6"):
            validate(llspv.translate_file(path, target_env=target))


@pytest.mark.parametrize(("name", "target"), SNAPSHOTS)
def test_snapshot(name, target, pytestconfig):
    assembly = llspv.translate_file(KERNELS / f"{name}.ll", target_env=target).assembly()
    snapshot = KERNELS / f"{name}.{target}.spvasm"
    if pytestconfig.getoption("update_snapshots"):
        snapshot.write_text(assembly)
    assert assembly == snapshot.read_text(), "if the change is meant, run pytest --update-snapshots"
