"""Loop hints reach the module, unless a driver is known to miscompile them."""

import numpy as np
import pytest
from support import compile_cl

# At -O1 clang forbids the unrolling of every loop.
COUNTERS = """kernel void test(global uint *out) {
    if (get_global_id(0) != 0) return;
    uint n = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 5; j++) out[n++ % 256u] += 1;
    out[n++ % 256u] += 1;
    for (int i = 0; i < 5; i++) out[n++ % 256u] += 1;
    out[n++ % 256u] += 7;
    out[n++ % 256u] += 9;
}"""
FORBIDDEN = '!{!"llvm.loop.unroll.disable"}'


@pytest.mark.parametrize("hint", ['disable"', 'enable"', 'full"', 'count", i32 1', 'count", i32 2'])
def test_no_hint_changes_a_result(opencl, hint):
    ir = compile_cl(COUNTERS, 22, "O1")
    assert FORBIDDEN in ir
    out = opencl.run(ir.replace(FORBIDDEN, f'!{{!"llvm.loop.unroll.{hint}}}'), "test", [np.zeros(256, np.uint32)], 8)
    assert list(np.trim_zeros(out[0])) == [1] * 21 + [7, 9]


def test_only_opencl_loses_dont_unroll(device):
    ir = compile_cl(COUNTERS, 22, "O1")
    assert ("DontUnroll" in device.translate(ir).assembly()) == device.is_vulkan
    assert "DontUnroll" in device.translate(ir, workarounds="-dont-unroll").assembly()
