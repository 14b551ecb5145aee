"""OpenCL C for the benchmarks: the kinds of kernel that a numerical or imaging library holds, varied by a seed."""

from __future__ import annotations

import random
from collections.abc import Callable


def _formula(rng: random.Random, names: list[str], depth: int) -> str:
    if depth == 0:
        return rng.choice(names) if rng.random() < 0.8 else f"({names[0]} * {rng.uniform(0.1, 4):.3f}f)"
    x, y = _formula(rng, names, depth - 1), _formula(rng, names, rng.randrange(depth))
    common = [f"({x} + {y})", f"({x} - {y})", f"({x} * {y})"]
    rare = [f"({x} / ({y} + 2.5f))", f"fmax({x}, {y})", f"sqrt(fabs({x}))", f"exp({x})", f"clamp({x}, 0.0f, 1.0f)"]
    return rng.choice(2 * common + rare)


def _colour_filter(rng: random.Random, name: str) -> str:
    cases = "".join(f"case {mode}: p = {_formula(rng, ['p', 'q', 'p.zyxw'], 3)}; break;\n" for mode in range(5))
    return f"""
kernel void {name}(read_only image2d_t in, write_only image2d_t out, int width, int height, int mode, float4 q) {{
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (at.x >= width || at.y >= height) return;
    float4 p = read_imagef(in, nearest, at);
    switch (mode) {{ {cases} }}
    if (p.w > 0.5f) p.x = {_formula(rng, ["p.x", "p.y", "p.z"], 3)};
    write_imagef(out, at, p);
}}"""


def _stencil(rng: random.Random, name: str) -> str:
    return f"""
kernel void {name}(global const float4 *in, global float4 *out, int width, int height, int radius) {{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float4 centre = in[y * width + x], sum = 0, total = 0;
    for (int j = -radius; j <= radius; j++)
        for (int i = -radius; i <= radius; i++) {{
            if (x + i < 0 || x + i >= width) continue;
            float4 p = in[clamp(y + j, 0, height - 1) * width + x + i];
            float4 weight = {_formula(rng, ["p", "centre"], 4)};
            sum += weight * p;
            total += weight;
        }}
    out[y * width + x] = sum / total;
}}"""


def _reduction(rng: random.Random, name: str) -> str:
    return f"""
kernel void {name}(global const float *in, global float *sums, local float *scratch, uint count) {{
    uint id = get_local_id(0);
    float sum = 0;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {{
        float v = in[i];
        sum += {_formula(rng, ["v"], 3)};
    }}
    scratch[id] = sum;
    for (uint span = get_local_size(0) / 2; span; span /= 2) {{
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < span) scratch[id] += scratch[id + span];
    }}
    if (id == 0) sums[get_group_id(0)] = scratch[0];
}}"""


def _matrix_product(rng: random.Random, name: str) -> str:
    tile = rng.choice([8, 16])
    return f"""
kernel void {name}(global const float *a, global const float *b, global float *c, int n) {{
    local float left[{tile}][{tile}], right[{tile}][{tile}];
    int i = get_local_id(0), j = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += {tile}) {{
        left[j][i] = a[row * n + start + i];
        right[j][i] = b[(start + j) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int k = 0; k < {tile}; k++) sum += left[j][k] * right[k][i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }}
    c[row * n + column] = {_formula(rng, ["sum"], 2)};
}}"""


def _hash_histogram(rng: random.Random, name: str) -> str:
    rounds = "".join(f"h = (h ^ (h >> {rng.randint(5, 19)})) * {rng.getrandbits(32) | 1}u + key;\n" for _ in range(8))
    return f"""
kernel void {name}(global const uchar *text, global const uint *starts, global uint *bins, uint key) {{
    uint id = get_global_id(0), h = key;
    for (uint at = starts[id]; at < starts[id + 1]; at++) {{
        if (text[at] == {rng.randrange(128)}) break;
        h = h * 31 + text[at];
    }}
    {rounds}
    atomic_add(&bins[h % {rng.randint(100, 999)}], 1);
}}"""


def _particles(rng: random.Random, name: str) -> str:
    return f"""
typedef struct {{ float4 position, velocity; float mass; int alive; }} {name}_body;
static float4 {name}_pull(float4 d, float mass) {{
    float r = dot(d, d) + 0.01f;
    return d * mass * rsqrt(r) * {_formula(rng, ["r"], 3)};
}}
kernel void {name}(global const {name}_body *in, global {name}_body *out, int count, float step) {{
    int id = get_global_id(0);
    float4 position = in[id].position, velocity = in[id].velocity;
    for (int i = 0; i < count; i++)
        if (i != id && in[i].alive) velocity += step * {name}_pull(in[i].position - position, in[i].mass);
    out[id].position = position + step * velocity;
    out[id].velocity = velocity;
}}"""


_KINDS: list[Callable[[random.Random, str], str]] = [
    _colour_filter, _colour_filter, _stencil, _reduction, _matrix_product, _hash_histogram, _particles,
]  # fmt: skip


def source(seed: int) -> str:
    """One file of a project. No two seeds share a symbol, so files may be joined."""
    rng = random.Random(seed)
    return "\n".join(rng.choice(_KINDS)(rng, f"kernel_{seed}_{index}") for index in range(rng.randint(2, 14)))
