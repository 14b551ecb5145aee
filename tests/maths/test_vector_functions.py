"""Shuffles, vector loads and stores, `any` and `all` on Vulkan."""

import numpy as np
import pytest
from columns import assert_same, run_expressions
from support import compile_cl


@pytest.mark.parametrize(("type", "dtype", "lanes"), [("float", "f4", 4), ("char", "i1", 16), ("double", "f8", 2)])
def test_shuffles(lavapipe, type, dtype, lanes):
    random, unsigned = np.random.default_rng(0), f"u{np.dtype(dtype).itemsize}"
    x, y = random.integers(-100, 100, (2, 8, lanes)).astype(dtype)
    mask = random.integers(0, 256, x.shape).astype(unsigned)
    fixed = ", ".join(map(str, mask[0]))
    both = np.concatenate([x, y], axis=1)
    cases = {
        "shuffle(x, m)": np.take_along_axis(x, mask % lanes, 1),
        "shuffle2(x, y, m)": np.take_along_axis(both, mask % (2 * lanes), 1),
        f"shuffle(x, (__typeof__(m))({fixed}))": x[:, mask[0] % lanes],
        f"shuffle2(x, y, (__typeof__(m))({fixed}))": both[:, mask[0] % (2 * lanes)],
    }
    operands = {"x": x.ravel(), "y": y.ravel(), "m": mask.ravel()}
    results = run_expressions(lavapipe, operands, dict.fromkeys(cases, type), lanes)
    for text, want in cases.items():
        assert_same(results[text], want.ravel(), text)


@pytest.mark.parametrize("lanes", [3, 16])
def test_any_and_all(lavapipe, lanes):
    x = np.concatenate([np.eye(lanes) * -2 + 1, np.eye(lanes) * 2 - 1, np.ones((1, lanes)), -np.ones((1, lanes))])
    cases = {f"(int{lanes})any(x)": (x < 0).any(axis=1), f"(int{lanes})all(x)": (x < 0).all(axis=1)}
    results = run_expressions(lavapipe, {"x": x.astype("i4").ravel()}, dict.fromkeys(cases, "int"), lanes)
    for text, want in cases.items():
        assert_same(results[text], np.repeat(want, lanes), text)


UNALIGNED = """
kernel void test(global short *out, constant short *in, global const short *other, int one) {
  short mine[20];
  prefetch(other, 4);
  vstore16(vload16(1, in + one), 0, mine + one);
  vstore3(vload3(2, mine + one), 1, out + one);
  vstore8(vload8(one, other - 3 * one), 1, out + one);
}
"""


def test_loads_and_stores_need_only_a_lane_s_alignment(vulkan):
    numbers = np.arange(1, 41, dtype="i2")
    out = vulkan.run(compile_cl(UNALIGNED), "test", [np.zeros(18, "i2"), numbers, -numbers, np.int32(1)])[0]
    assert out.tolist() == [0, 0, 0, 0, *numbers[23:26], 0, 0, *-numbers[5:13], 0]
