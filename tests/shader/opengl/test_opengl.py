"""OpenGL's modules keep clear of what its drivers lack."""

import re

import numpy as np
import pytest
from support import FIXTURES, compile_cl, disassemble, validate

import llspv

SOURCE = """
constant uchar table[] = {3, 200, 7};
__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void k(global short *out, global char *in, local int *unused, int count) {
  local uchar bytes[4];
  bytes[get_local_id(0)] = table[count % 3];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < count; i++) out[i] = in[i] >> bytes[i & 3];
}"""


@pytest.fixture(scope="module")
def result():
    result = llspv.translate(compile_cl(SOURCE), target_env="opengl4.6")
    validate(result)
    return result


def test_no_narrow_integers(result):
    assert not re.search("Int8|Int16", disassemble(result.binary))
    assert result.layout["features"] == []


def test_every_listed_specialisation_id_exists(result):
    listed = [*result.layout["spec_constants"].values(), result.layout["kernels"][0]["args"][2]["spec_id"]]
    assert sorted(map(int, re.findall(r"SpecId (\d+)", disassemble(result.binary)))) == sorted(listed)


def test_blocks_have_names_of_their_own(result):
    text = disassemble(result.binary)
    blocks = re.findall(r"OpDecorate (%\w+) Binding", text)
    assert len({re.search(rf'OpName {block} (".+")', text)[1] for block in blocks}) == len(blocks) == 3


def test_no_loop_is_its_own_continue_target(result):
    loops = re.findall(r"(%\w+) = OpLabel(?:(?!OpLabel).)*OpLoopMerge \S+ (%\w+)", disassemble(result.binary), re.S)
    assert loops and all(header != latch for header, latch in loops)


def test_no_case_is_the_merge_block():
    # Optimised, so small a switch would become branches.
    ir = (FIXTURES / "cases/cf_duplicate_edges.ll").read_text().replace("%in) {", "%in) noinline optnone {")
    result = llspv.translate(ir, target_env="opengl4.6")
    validate(result)
    switches = re.findall(r"OpSelectionMerge (\S+) None\s+OpSwitch \S+ \S+(.*)", disassemble(result.binary))
    assert switches and all(merge not in cases.split() for merge, cases in switches)


ALIASING = """
kernel void stores(global int *a, global int *b) { a[0] = 1; b[0] = 2; a[1] = a[0]; }
kernel void loads(global int *a, global const int *b) { a[0] = 1; a[1] = b[0]; a[0] = 3; }"""


@pytest.mark.parametrize(("kernel", "expected"), [("stores", [2, 2]), ("loads", [3, 1])])
def test_two_arguments_may_be_one_buffer(opengl, kernel, expected):
    result = opengl.translate(compile_cl(ALIASING), entry=kernel)
    assert disassemble(result.binary).count("Aliased") == 2
    words = np.zeros(2, "i4")
    assert opengl.load(result.binary, result.layout).run(kernel, [words, words])[0].tolist() == expected


def test_aliased_is_dropped_on_request(opengl):
    assert "Aliased" not in disassemble(opengl.translate(compile_cl(ALIASING), workarounds="+opengl-aliased").binary)


def test_halves_need_no_float16(opengl):
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void h(global half *a) { a[0] = a[1] * a[2]; }"
    result = opengl.translate(compile_cl(source))
    assert "Float16" not in disassemble(result.binary)
    assert result.layout["features"] == []
    halves = np.array([0, 1.001, 3.003, 7], "f2")
    assert opengl.load(result.binary, result.layout).run("h", [halves])[0].tolist() == [
        halves[1] * halves[2],
        *halves[1:],
    ]


def test_the_layout_says_that_float_modes_are_lost(opengl):
    layout = opengl.translate(compile_cl("kernel void k(global float *p) { p[0] += p[1]; }")).layout
    assert set(layout["lost"]) == {"shaderSignedZeroInfNanPreserveFloat32", "shaderRoundingModeRTEFloat32"}


@pytest.mark.parametrize(
    ("workaround", "body", "pattern"),
    [
        ("opengl-bitcasts", "p[0] = as_int2(p[1] * 0.1).y", "UnpackDouble2x32"),
        ("conversions", "p[0] = (long)(p[1] * -1e10f) * 0x9E3779B97F4A7C15 >> 40", "Trunc"),
        ("opengl-signs", "p[0] = p[1] >> 3", "OpShiftRightArithmetic %int"),
        (
            "opengl-empty-constructs",
            "do p[0] += 3; while (p[1]--)",
            r"(%\w+) = OpLabel(?:(?!OpLabel).)*LoopMerge \S+ (?!\1 )",
        ),
    ],
)
def test_a_workaround_can_be_switched_off(opengl, workaround, body, pattern):
    ir = compile_cl(f"kernel void k(global volatile int *p) {{ {body}; }}")
    results = [opengl.translate(ir, workarounds=sign + workaround) for sign in "+-"]
    assert [bool(re.search(pattern, disassemble(each.binary), re.S)) for each in results] == [True, False]
    first, second = (opengl.load(each.binary, each.layout).run("k", [np.array([1, 77], "i4")])[0] for each in results)
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(("type", "dtype"), [("float", "f4"), ("double", "f8")])
def test_conversions_to_64_bits(opengl, type, dtype):
    source = f"kernel void k(global {type} *x, global long *s, global ulong *u) {{ int i = get_global_id(0);"
    source += " s[i] = x[i]; u[i] = fabs(x[i]) * 1.5f; }"
    x = np.array([0, -0.9, 7.9, -(2**32) - 600.5, 2**32 - 0.5, 1e18 + 4096, -(2.0**63), 123456789012.75], dtype)
    run = opengl.run(compile_cl(source), "k", [x, np.zeros(8, "i8"), np.zeros(8, "u8")], 8)
    assert run[1].tolist() == [int(each) for each in x]
    assert run[2].tolist() == [int(each) for each in abs(x) * np.array(1.5, dtype)]
