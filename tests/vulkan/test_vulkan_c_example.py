"""The C host of examples/vulkan_c, under the validation layer, which would write to standard output too."""

import subprocess
import sys

import pytest
from support import ROOT, driver_variables, run_tool, tool

EXAMPLE = ROOT / "examples/vulkan_c"


def llspv(*arguments):
    return subprocess.check_output([sys.executable, "-m", "llspv", *arguments], text=True).strip()


def output_of(host):
    return subprocess.check_output([host], env=driver_variables("lavapipe"), text=True)


def test_cmake_builds_it(tmp_path):
    tool("ninja")
    run_tool("cmake", "-S", EXAMPLE, "-B", tmp_path, "-GNinja", f"-Dllspv_DIR={llspv('--cmake-dir')}")
    run_tool("cmake", "--build", tmp_path)
    sums = [5 + sum(range(start, min(start + 256, 1000))) for start in range(0, 1000, 256)]
    assert output_of(tmp_path / "host") == "{} {} {} {}\n3.5 5.5\n".format(*sums)


# What the example's own kernels lack: a module buffer, a literal sampler, hidden arguments, values in a buffer,
# aliasing, an array of images, a texel buffer, sub-groups, features and an offset.
OTHER_KERNELS = """
typedef struct { long numbers[20]; } Large;
global int calls;
constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void k(global long *out, global long *again, Large large, char small, image2d_array_t layers, sampler_t sampler,
              write_only image1d_buffer_t texels) {
    if (get_global_id(0) != get_global_offset(0) + get_global_size(0) - 1 || get_global_id(1) != 2)
        return;
    out[0] = large.numbers[19] + small;
    out[1] = again[0] + sub_group_reduce_add(++calls);
    out[2] = get_global_id(0) * 1000 + get_num_groups(0) * 100 + get_enqueued_local_size(0) * 10 + get_local_size(0);
    out[3] = read_imageui(layers, sampler, (float4)(1.5f, 0.5f, 1, 0)).x;
    out[3] += 100 * read_imageui(layers, nearest, (int4)0).x;
    out[4] = get_image_channel_order(layers);
    write_imagef(texels, 1, get_work_dim());
}"""
OTHER_MAIN = r"""
#include "other.spv.h"
#include "launch.h"
int main(void) {
    struct program program;
    open_program(&program, other_spv, sizeof other_spv, &other_spv_layout);
    int64_t out[5] = {0}, large[20] = {[19] = 50};
    int8_t small = -8;
    uint32_t layers[2][1][2] = {{{1, 2}}, {{3, 4}}};
    float texels[2] = {0};
    struct argument args[] = {
        {.data = out, .size = sizeof out}, {.data = out, .size = sizeof out}, {.data = large, .size = sizeof large},
        {.data = &small, .size = 1},
        {.data = layers, .size = sizeof layers, .format = VK_FORMAT_R32_UINT,
         .extent = {2, 1, 2}, .channel_order = 4272},
        {.sampler = ADDRESS_CLAMP | FILTER_NEAREST},
        {.data = texels, .size = sizeof texels, .format = VK_FORMAT_R32_SFLOAT}};
    for (int i = 0; i < 2; i++)
        launch(&program, "k", args, 7, (struct range){2, {7, 3}, {4, 2}, {10, 0}});
    for (int i = 0; i < 5; i++)
        printf("%d ", (int)out[i]);
    printf("%g\n", texels[1]);
    close_program(&program);
}"""


@pytest.mark.parametrize("pointers", ["bindings", "addresses"])
def test_it_launches_other_kernels(tmp_path, pointers):
    (tmp_path / "other.cl").write_text(OTHER_KERNELS)
    options = ["-cl-std=CL2.0", "--target-env=vulkan1.3", f"--pointers={pointers}", "--format=c", "--reflect"]
    llspv(tmp_path / "other.cl", *options, "-o", tmp_path / "other.spv.h")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{tmp_path}", f"-I{EXAMPLE}"]
    run_tool("cc", *flags, "-x", "c", "-", "-lvulkan", "-o", tmp_path / "host", stdin=OTHER_MAIN.encode())
    assert output_of(tmp_path / "host") == "42 44 16243 104 4272 2\n"
