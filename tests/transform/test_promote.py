"""Local variables become values, and keep every byte that the program can see."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import compile_cl, oracle

import llspv

INPUT = np.arange(64, dtype=np.uint32) * np.uint32(2654435761)
TYPES = """
typedef struct { uchar tag; uint value; } Padded;
typedef union { Padded padded; uint words[2]; } Overlaid;
typedef struct { float3 v; global const uint *p; short s[3]; } Mixed;
typedef struct __attribute__((packed)) { uint x; } Unaligned;
static Mixed make(global const uint *p) { Mixed m = {(float3)(1, 2, p[0] & 7), p + 3, {4, 5, 6}}; return m; }
static uint use(Mixed m) { m.s[1] += 2; return m.v.z + *m.p + m.s[1] + m.s[2]; }
static void swap(uint *a, uint *b) { uint t = *a; *a = *b; *b = t; }
"""
PROMOTED = {
    "loops": """
        uint s = 0, last; for (int i = 0; i < 9; i++) { if (in[i] & 8) continue; last = s; s += in[i];
        } *o = s + last;""",
    "an irreducible cycle": """
        uint s = 1; if (in[1] & 1) goto b; a: s *= 3; b: s += in[s & 7] & 255; if (s < 9999) goto a;
        *o = s;""",
    "pointers to variables": "uint a = in[1], b = in[2], *p = &a, **q = &p; swap(*q, &b); *o = a - b;",
    "structs by value": "Mixed m = make(in + 1), n = m; *o = use(n) + use(m) + n.s[1];",
    "padding that is another member": """
        Overlaid a, b; a.words[0] = in[1]; a.words[1] = in[2]; b = a;
        *o = b.words[0] ^ b.words[1];""",
    "a copy through memory": "Overlaid a = *(global const Overlaid *)(in + 2), b = a; *(global Overlaid *)o = b;",
    "punning": "union { float f; uint u; uchar b[4]; } x; x.u = in[3] >> 9; x.b[3] = 64; x.f *= 2; *o = x.u + x.b[1];",
    "lanes": """
        uint4 v = vload4(1, in); ((uint *)&v)[2] = 7; uint3 w = v.wzy; w.y += ((uint2 *)&v)[1].y;
        *o = w.x + w.y + w.z;""",
    "fills": "uint a[5] = {0}; uchar b[4]; __builtin_memset(b, 0xAB, 4); a[3] = in[1]; *o = a[3] + a[4] + b[2];",
    "overlapping moves": """
        uint a[3] = {in[1], in[2], in[3]}; __builtin_memmove(a + 1, a, 8);
        *o = a[0] + 3 * a[1] + 7 * a[2];""",
}
KEPT = {
    "an index": "uint a[4] = {1, 2, 3, 4}; a[in[1] & 3] = 9; *o = a[1] + a[2];",
    "volatile": "volatile uint a = in[1]; a += 2; *o = a;",
    "a choice of variables": "uint a = 1, b = 2; *(in[1] & 1 ? &a : &b) = 7; *o = a * 10 + b;",
    "straddling accesses": """
        uint a[2] = {in[1], in[2]}; *o = ((Unaligned *)((char *)a + 2))->x;
       """,
}
BODIES = PROMOTED | KEPT


def source(bodies):
    blocks = [f"{{ global uint *o = out + {2 * index}; {body} }}" for index, body in enumerate(bodies)]
    return TYPES + "kernel void k(global uint *out, global const uint *in) {\n" + "\n".join(blocks) + "\n}"


@pytest.mark.parametrize(("clang", "std"), [(14, "CL1.2"), (22, "CL2.0")])
def test_values(device, clang, std):
    text, arguments = source(BODIES.values()), [np.zeros(2 * len(BODIES), np.uint32), INPUT]
    expected = oracle(text, options="-cl-opt-disable").run("k", arguments)[0]
    assert_array_equal(device.run(compile_cl(text, clang, "O0", std), "k", arguments)[0], expected)


@pytest.mark.parametrize("name", BODIES)
def test_what_stays_in_memory(name):
    dumps = []
    ir = compile_cl(source([BODIES[name]]), 19, "O0", "CL2.0")
    llspv.translate(ir, target_env="vulkan1.3", dump_after="builtins", on_dump=dumps.append)
    assert ("alloca" in dumps[0]) == (name in KEPT)


def test_many_variables_that_live_long_need_no_phis():
    count = 300
    loops = "".join(f"int v{n} = 0; for (int i = 0; i < *p; i++) v{n} += p[i];" for n in range(count))
    total = " + ".join(f"v{n}" for n in range(count))
    dumps = []
    ir = compile_cl(f"kernel void k(global int *p) {{ {loops} *p = {total}; }}", level="O0")
    llspv.translate(ir, dump_after="read", on_dump=dumps.append)
    assert dumps[0].count(" phi ") == 2 * count
