"""`--format c --reflect`: a C program reads from the tables what the layout file says."""

import json
from pathlib import Path

import pytest
from command_support import succeed
from support import tool

from llspv.cli.header import render_header
from llspv.cli.tables import render_tables

SOURCE = """
constant uchar primes[] = {2, 3, 5, 255};
kernel __attribute__((reqd_work_group_size(8, 2, 1))) void k(global int *out, int n, local float *scratch) {
    scratch[n] = out[n] = primes[n];
}"""
READER = r"""
#include <stdio.h>
#include "k.spv.h"
#include "other.h"
int main(void) {
    const llspv_kernel_layout *k = k_spv_layout.kernels;
    const llspv_module_buffer *b = k_spv_layout.module_buffers;
    printf("%s %s %d %d\n", k_spv_layout.target_env, k->name, (int)k->required_workgroup_size[1], !k_spv_layout.printf);
    for (const llspv_argument_layout *a = k->args; a != k->args + k->args_count; a++)
        printf("%s %s %d %d\n", a->name, a->kind, (int)a->binding, (int)a->offset);
    printf("%d %s\n", b ? b->data[3] : 255, k_spv_layout.spec_constants_count ? k_spv_layout.spec_constants->name : "");
    for (uint32_t i = 0; i < other_layout.kernels_count; i++) puts(other_layout.kernels[i].name);
    return 0;
}
"""
ODD_NAMES = ['"}; */ \\ ??/ é\x011\n#error', "long" * 2000]


@pytest.mark.parametrize("language", [["-xc", "-std=c99"], ["-xc++", "-std=c++11"]])
def test_tables_hold_the_layout(cli, language):
    Path("k.cl").write_text(SOURCE)
    assert cli("k.cl", "--target-env=vulkan1.3", "--format=c", "--reflect") == (0, b"", "")
    kernels = [{"name": name, "required_workgroup_size": None, "args": []} for name in ODD_NAMES]
    tables = render_tables({"format": 1, "target_env": "opencl", "kernels": kernels}, "other")
    Path("other.h").write_bytes(render_header(bytes(4), "other", tables))
    Path("main.c").write_text(READER)
    succeed(tool("clang-19"), *language, "-Wall", "-Wextra", "-pedantic", "-Werror", "main.c")
    layout = json.loads(Path("k.spv.h.json").read_text())
    arguments = layout["kernels"][0]["args"]
    expected = [
        "vulkan1.3 k 2 1",
        *(f"{a['name']} {a['kind']} {a.get('binding', -1)} {a.get('offset', -1)}" for a in arguments),
        f"255 {next(iter(layout.get('spec_constants', {})), '')}",
        *ODD_NAMES,
    ]
    assert succeed("./a.out") == "\n".join(expected) + "\n"
