"""Each workaround for OpenCL drivers changes the module, and can be switched off."""

import re

import pytest
from sheet import HEADER
from support import compile_cl, disassemble

PHI = f"""{HEADER}define {{ i32, float }} @f(i1 %c, {{ i32, float }} %a, {{ i32, float }} %b) {{
  br i1 %c, label %other, label %end
other:
  br label %end
end:
  %r = phi {{ i32, float }} [%a, %0], [%b, %other]
  ret {{ i32, float }} %r
}}"""
CARRY = f"""{HEADER}declare {{ i32, i32 }} @__spirv_IAddCarry(i32, i32)
define {{ i32, i32 }} @f(i32 %x) {{
  %r = call {{ i32, i32 }} @__spirv_IAddCarry(i32 %x, i32 %x)
  ret {{ i32, i32 }} %r }}"""
SAMPLER = 'target("spirv.Sampler")'
SAMPLERS = f"""{HEADER}declare {SAMPLER} @__translate_sampler_initializer(i32)
declare void @use({SAMPLER})
define void @f(i1 %c, {SAMPLER} %given) {{
  %own = call {SAMPLER} @__translate_sampler_initializer(i32 16)
  %r = select i1 %c, {SAMPLER} %own, {SAMPLER} %given
  call void @use({SAMPLER} %r)
  ret void
}}"""
ENQUEUE = """kernel void k(global int *p) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *p = 1; }); }"""

# For each, an input, and what its module has only without the workaround.
CASES = {
    "aggregate-phis": (lambda: PHI, r"OpPhi %_struct"),
    "extended-arithmetic": (lambda: CARRY, r"OpIAddCarry %"),
    "sampler-phis": (lambda: SAMPLERS, r"(%\w+) = OpConstantSampler(?s:.*)OpPhi .*\1 "),
    "enqueue-pointers": (
        lambda: compile_cl(ENQUEUE, std="CL2.0"),
        r"(%\w+) = OpLoad(?s:.*)OpEnqueueKernel( \S+){3} \1 ",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_workaround_can_be_switched_off(opencl, name):
    make, plain = CASES[name]
    for change in "+-":
        text = disassemble(opencl.translate(make(), workarounds=change + name).binary)
        assert bool(re.search(plain, text)) == (change == "-")
