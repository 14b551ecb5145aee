"""A sub-group operation that may follow a divergence gets a mode that brings the sub-group together again."""

import re

import numpy as np
import pytest
from support import FIXTURES, Device, compile_cl, disassemble

VULKAN = Device("vulkan")
SOURCE = """
__attribute__((noinline)) int total(int v) { return sub_group_reduce_add(v); }
kernel void nested(global int *o, global const int *x) {
  int i = get_global_id(0), v = x[i];
  if (get_sub_group_id() == 0) {
    if (v & 1) v = atomic_inc(o + 64) >= 0;
    o[i] = sub_group_reduce_add(v);
  }
  o[32 + i] = get_sub_group_size();
}
kernel void called(global int *o, int n) { for (int i = 0; i < n; i++) o[i] = total(o[i]); }
kernel void fenced(global int *o) { if (get_sub_group_id()) { o[0] = 1; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); } }
kernel void plain(global int *o) {
  if (o[get_global_id(0)]) atomic_inc(o);
  o[1] = total(o[2]);
}"""


def translate(kernel, **options):
    result = VULKAN.translate(compile_cl(SOURCE, std="CL2.0"), entry=kernel, **options)
    return result, re.findall(r"OpExecutionMode \S+ (\w+KHR)", disassemble(result.binary))


@pytest.mark.parametrize("kernel", ["nested", "called", "fenced"])
def test_inside_control_flow(kernel):
    result, modes = translate(kernel)
    assert modes == ["MaximallyReconvergesKHR"]
    assert result.layout["features"] == ["shaderMaximalReconvergence"]
    assert result.layout["extensions"] == ["VK_KHR_shader_maximal_reconvergence"]


def test_where_the_whole_work_group_arrives_no_mode_is_needed():
    result, modes = translate("plain")
    assert (modes, result.layout["features"], result.layout.get("lost")) == ([], [], None)


def test_without_maximal_reconvergence():
    result, modes = translate("nested", lacks="shaderMaximalReconvergence")
    assert (modes, result.layout["features"], [*result.layout["lost"]]) == ([], [], ["shaderMaximalReconvergence"])
    result, modes = translate("nested", lacks="shaderMaximalReconvergence", has="shaderSubgroupUniformControlFlow")
    assert (modes, result.layout["features"]) == (
        ["SubgroupUniformControlFlowKHR"],
        ["shaderSubgroupUniformControlFlow"],
    )


def test_the_whole_sub_group_takes_part():
    result, _ = translate("nested")
    x = np.arange(32, dtype="i4")
    out = VULKAN.load(result.binary, result.layout).run("nested", [np.zeros(65, "i4"), x], 32, 32)[0]
    size = out[32]
    assert out[:size].tolist() == [np.where(x & 1, 1, x)[:size].sum()] * size


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("cases/cf_*.ll")), ids=lambda path: path.stem)
def test_structured_control_flow_meets_the_modes_rules(path):
    vote = "call spir_func i32 @_Z13sub_group_anyi(i32 1)"
    ir = re.sub(r"^  store ", f"  {vote}\n  store ", path.read_text(), flags=re.M)
    result = VULKAN.translate(ir + "\ndeclare spir_func i32 @_Z13sub_group_anyi(i32) convergent\n")
    assert "VK_SUBGROUP_FEATURE_VOTE_BIT" in result.layout["properties"]
