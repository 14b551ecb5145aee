"""What the pointer lowering does for a driver's sake, and what is left without it."""

import re

import numpy as np
from support import Device, compile_cl, disassemble


def test_non_writable():
    ir = compile_cl(
        "kernel void f(global int *out, global int *in, constant int *c) { out[1] = *in; *out = *c + *in; }"
    )
    data = np.array([3, 0], np.int32)
    texts = []
    for workarounds in ("", "-non-writable"):
        program = Device("vulkan").build(ir, workarounds=workarounds)
        assert program.run("f", [data, data, np.array([10], np.int32)])[0].tolist() == [13, 3]
        texts.append(re.findall(r"(Op\w+) (?:%_struct\w+ 0|%(\w+)) NonWritable", disassemble(program.code)))
    assert (texts[0], sorted(texts[1])) == ([("OpMemberDecorate", "")], [("OpDecorate", "c"), ("OpDecorate", "in")])


def test_stray_loads():
    ir, device = (
        compile_cl("kernel void f(global int *p, global int *out) { *out = p ? *p : 3; }"),
        Device("vulkan-addresses"),
    )
    assert device.run(ir, "f", [None, np.zeros(1, np.int32)])[1][0] == 3
    direct = device.build(ir, workarounds="-stray-loads")
    assert direct.run("f", [np.array([8], np.int32), np.zeros(1, np.int32)])[1][0] == 8
    assert "OpBitReverse" in disassemble(device.translate(ir).binary)
    assert "OpBitReverse" not in disassemble(direct.code)


def test_stray_loads_in_a_loop_that_never_runs():
    source = """int *find(int *p, int *end) { for (; p != end; p++) if (*p == 6) return p; return end; }
    kernel void f(global int *out, global int *in) { int *p = in[0] ? in : out; *out = find(p, p + 4) - p; }"""
    ir = compile_cl(source, level="O0", std="CL2.0")
    assert Device("vulkan-addresses").run(ir, "f", [np.zeros(4, np.int32), np.arange(5, 9, dtype=np.int32)])[0][0] == 1
