"""Code that assumes a warp's width gets it, or does not run."""

import numpy as np
import pytest
from compilers import VENDORS, compile_ir
from numpy.testing import assert_array_equal
from support import Device, disassemble

import llspv

WARP = """extern "C" __global__ void k(unsigned *out) {
  int i = threadIdx.x, v = i * 3 + 1;
  out += 10 * i;
  *out++ = __shfl_sync(~0u, v, 2), *out++ = __shfl_up_sync(~0u, v, 1), *out++ = __shfl_down_sync(~0u, v, 3, 4);
  *out++ = __shfl_xor_sync(~0u, (long long)v << 32, 5) >> 32, *out++ = __shfl_sync(~0u, v + 0.5f, 5, 2);
  __syncwarp();
  *out++ = __ballot_sync(~0u, i % 3 == 0), *out++ = __any_sync(~0u, i == 5), *out++ = __all_sync(~0u, i != 5);
  *out++ = __lane_id();
  if (i & 1) *out = __activemask(); }"""


def expected_of_warps(count, width):
    rows = []
    for i in range(count):
        first, lane = i - i % width, i % width
        members = range(first, min(first + 32, count))
        sources = [first + 2, i - (lane > 0), i + 3 * (i % 4 == 0), i ^ 5, i | 1]
        thirds, odd = sum(1 << j - first for j in members if j % 3 == 0), sum(1 << j - first for j in members if j & 1)
        rows.append([*[3 * j + 1 for j in sources], thirds, first == 0, first != 0, lane, odd * (i & 1)])
    return rows


@pytest.mark.parametrize(
    ("language", "flags", "width"),
    [("cuda", ["-O0"], 32), ("cuda", [], 32), ("hip", [], 32), ("hip", ["-mwavefrontsize64"], 64)],
)
def test_warps_are_sub_groups_of_their_width(language, flags, width):
    ir, device = compile_ir(WARP, language, *flags), Device("intel")
    assert f"SubgroupSize {width}" in disassemble(device.translate(ir).binary)
    run = device.run(ir, "k", [np.zeros(1280, np.uint32)], 128, 128)
    assert_array_equal(run[0].reshape(-1, 10), expected_of_warps(128, width))


@pytest.mark.parametrize("language", VENDORS)
def test_on_vulkan_the_layout_demands_the_width(vulkan, language):
    program = vulkan.build(compile_ir(WARP, language))
    assert program.layout["kernels"][0]["required_subgroup_size"] == 32
    assert "requiredSubgroupSize" in program.layout["properties"]
    # lavapipe has eight lanes, which is enough for a block of eight.
    run = program.run("k", [np.zeros(80, np.uint32)], 8, 8)
    assert_array_equal(run[0].reshape(-1, 10), expected_of_warps(8, 32))


def test_a_host_that_ignores_the_demand_gets_nothing_written(vulkan):
    result = vulkan.translate(compile_ir(WARP, "cuda"))
    del result.layout["kernels"][0]["required_subgroup_size"]
    result.layout["properties"].remove("requiredSubgroupSize")
    run = vulkan.load(result.binary, result.layout).run("k", [np.full(640, 7, np.uint32)], 64, 64)
    assert_array_equal(run[0], 7)


def test_a_block_that_the_driver_cuts_otherwise_says_so():
    """Intel's runtime makes sub-groups of rows, so a block of 16 by 2 is not one warp."""
    run = Device("intel").run(compile_ir(WARP, "cuda"), "k", [np.zeros(160, np.uint32)], (32, 2), (16, 2))
    assert not run[0].any() and run.printed.count("multiple of 32") == 1


def test_only_kernels_that_reach_warp_operations_demand_a_width():
    source = """__device__ __attribute__((noinline)) int lane() { return __lane_id(); }
    extern "C" __global__ void with(int *out) { *out = lane(); }
    extern "C" __global__ void without(int *out) { *out = warpSize; }"""
    text = disassemble(llspv.translate(compile_ir(source, "cuda")).binary)
    assert text.count("SubgroupSize 32") == text.count("%with SubgroupSize 32") == 1


def test_a_library_cannot_demand_a_width():
    with pytest.raises(llspv.TranslationError, match="only a kernel can demand"):
        llspv.translate(compile_ir("__device__ int lane() { return __lane_id(); }", "cuda"))


def test_nvvms_own_forms():
    source = """extern "C" __global__ void k(unsigned *out) {
      int i = threadIdx.x, same;
      out += 10 * i;
      *out++ = __nvvm_shfl_sync_up_i32(~0u, i, 2, 24 << 8);
      *out++ = __nvvm_shfl_sync_down_i32(~0u, i, 2, 24 << 8 | 31);
      *out++ = __nvvm_shfl_sync_bfly_f32(~0u, i, 9, 31), *out++ = __nvvm_shfl_sync_idx_i32(~0u, i, 11, 24 << 8 | 31);
      *out++ = __nvvm_match_any_sync_i32(~0u, i / 4);
      *out = __nvvm_match_all_sync_i32p(~0u, i / 32, &same), *out++ += same;
      *out++ = __nvvm_vote_uni_sync(~0u, i > 40), *out++ = __nvvm_vote_all_sync(0xF, i < 4);
      *out++ = __nvvm_read_ptx_sreg_lanemask_lt(), *out++ = __nvvm_read_ptx_sreg_lanemask_gt(); }"""
    run = Device("intel").run(compile_ir(source, "cuda"), "k", [np.zeros(640, np.uint32)], 64, 64)
    shuffles = [[i - 2 * (i % 8 > 1), i + 2 * (i % 8 < 6), i ^ 9, i & ~7 | 3] for i in range(64)]
    masks = [[15 << (i & 28), 0, i < 32, i < 32, (1 << i % 32) - 1, 2**32 - (2 << i % 32)] for i in range(64)]
    assert_array_equal(run[0].reshape(-1, 10), np.hstack([shuffles, masks]))


@pytest.mark.parametrize("target", ["spirv64", "nvptx64", "amdgcn-amd-amdhsa"])
def test_gpuintrin(target):
    source = """#include <gpuintrin.h>
    [[clang::loader_uninitialized]] static __gpu_local unsigned tile[8];
    __gpu_kernel void k(__gpu_global unsigned *out) {
      unsigned i = __gpu_thread_id(0);
      tile[i] = i + __gpu_num_threads(0) * __gpu_block_id(0);
      __gpu_sync_threads();
      out += 5 * tile[7 - i];
      uint64_t mask = __gpu_lane_mask();
      out[0] = __gpu_num_blocks(0), out[1] = __gpu_ballot(mask, i & 1), out[2] = __gpu_read_first_lane_u32(mask, i + 4);
      out[3] = __gpu_shuffle_idx_u32(mask, 3, 10 * i, 8), out[4] = __gpu_lane_id(); }"""
    features = ["-march=sm_70", "--cuda-feature=+ptx70"] if target == "nvptx64" else []
    ir = compile_ir(source, "c", f"--target={target}", "-nogpulib", "-std=gnu23", *features)
    for device in (Device("intel"), Device("vulkan")):
        run = device.run(ir, "k", [np.zeros(80, np.uint32)], 16, 8)
        assert_array_equal(run[0].reshape(-1, 5), [[2, 0xAA, 4, 30, 7 - i % 8] for i in range(16)])
