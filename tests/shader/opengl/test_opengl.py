"""OpenGL's modules keep clear of what its drivers lack. lavapipe runs the same passes on a Vulkan module."""

import re

import pytest
from differential import c_programs, ir_programs
from differential.compare import compare
from support import FIXTURES, Device, compile_cl, disassemble, validate

import llspv.pipeline
from llspv.shader.opengl import adapt_to_opengl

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


def test_no_narrow_integers_or_aliased_blocks(result):
    assert not re.search("Int8|Int16|Aliased", disassemble(result.binary))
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


@pytest.mark.parametrize("generate", [ir_programs.generate, c_programs.generate], ids=["ir", "c"])
def test_adapted_modules_give_the_same_values(monkeypatch, generate):
    lower, translate = llspv.pipeline.lower_module, Device.translate

    def adapt_and_lower(module, target, options):
        adapt_to_opengl(module, {"kernels": [{"args": []}]})
        return lower(module, target, options)

    monkeypatch.setattr("llspv.pipeline.lower_module", adapt_and_lower)
    # Before SPIR-V 1.3, buffers are words, as on OpenGL.
    monkeypatch.setattr(Device, "translate", lambda device, ir: translate(device, ir, spirv_max_version="1.0"))
    first = 2 * c_programs.PROGRAMS_PER_MODULE
    assert compare([generate(seed) for seed in range(first, first + 4)], ["vulkan"]) == []


def test_no_case_is_the_merge_block():
    result = llspv.translate_file(FIXTURES / "cases/cf_duplicate_edges.ll", target_env="opengl4.6")
    validate(result)
    switches = re.findall(r"OpSelectionMerge (\S+) None\s+OpSwitch \S+ \S+(.*)", disassemble(result.binary))
    assert switches and all(merge not in cases.split() for merge, cases in switches)
