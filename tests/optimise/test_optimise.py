"""The passes that suit a kernel to a GPU: each changes the code as it should, and no result."""

import random
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, Image, compile_cl, oracle, validate

import llspv

HEAD = 'target triple = "spir64"\ndeclare spir_func i64 @_Z13get_global_idj(i32)\n'
WORDS = np.array([*range(40), 63, 64, 100, 255, 256, 300, 1000, 2**31 - 1, 2**31, 2**32 - 1], np.uint32)


def kernel(body):
    """Each work-item reads its word into %x, and `body` leaves the new one in %result."""
    return f"""{HEAD}define spir_kernel void @k(ptr addrspace(1) %words) {{
entry:
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr i32, ptr addrspace(1) %words, i64 %id
  %x = load i32, ptr addrspace(1) %at
{body}
  store i32 %result, ptr addrspace(1) %at
  ret void
}}"""


def optimised(ir):
    dumps = []
    validate(llspv.translate(ir, target_env="vulkan1.3", dump_after="expand", on_dump=dumps.append))
    return dumps[0]


def loop_count(ir):
    return Device("vulkan").translate(ir).assembly().count("OpLoopMerge")


def run(ir):
    return Device("vulkan").run(ir, "k", [WORDS], len(WORDS))[0].tolist()


def counted(start, step, test, hint=""):
    """A loop that ends when `test` fails for the counter %i or its successor %next. It gives a hash of the counters."""
    metadata = f'\n!0 = distinct !{{!0, !1}}\n!1 = !{{!"llvm.loop.unroll.{hint}}}' if hint else ""
    return kernel(f"""
  %low = and i32 %x, 255
  %before = add nsw i32 %low, -2
  %after = add nsw i32 %low, 2
  %wrapping = add i32 %low, 2
  br label %loop
loop:
  %i = phi i32 [ {start}, %entry ], [ %next, %loop ]
  %hash = phi i32 [ %x, %entry ], [ %result, %loop ]
  %scaled = mul i32 %hash, 31
  %result = add i32 %scaled, %i
  %next = {step}
  %again = icmp {test}
  br i1 %again, label %loop, label %done{", !llvm.loop !0" if hint else ""}
done:""") + metadata  # fmt: skip


UP = "add nsw i32 %i, 1"


@pytest.mark.parametrize(
    ("loop", "counters", "stays"),
    [
        ((0, UP, "ult i32 %i, 4"), lambda x: range(5), False),
        ((0, UP, "ne i32 %next, 1"), lambda x: [0], False),
        ((2, "add i32 %i, -1", "sge i32 %next, -2"), lambda x: range(2, -3, -1), False),
        ((2, "add i32 %i, -1", "ult i32 %next, 2"), lambda x: [2, 1, 0], False),
        ((64, "lshr i32 %i, 1", "ne i32 %next, 0"), lambda x: [64, 32, 16, 8, 4, 2, 1], False),
        (("%before", UP, "slt i32 %i, %after"), lambda x: range(x % 256 - 2, x % 256 + 3), False),
        (("%low", "add i32 %i, 1", "ne i32 %i, %wrapping"), lambda x: range(x % 256, x % 256 + 3), False),
        (("%low", UP, "slt i32 %i, %wrapping"), lambda x: range(x % 256, x % 256 + 3), True),
        ((0, UP, "slt i32 %i, %low"), lambda x: range(x % 256 + 1), True),
        ((0, UP, "ult i32 %next, 33"), lambda x: range(33), True),
        ((0, UP, "ult i32 %i, 4", 'disable"'), lambda x: range(5), True),
        ((0, UP, "ult i32 %i, 4", 'count", i32 2'), lambda x: range(5), True),
    ],
)
def test_a_loop_of_known_length_is_unrolled(loop, counters, stays):
    def hashed(x):
        for counter in counters(x):
            x = (x * 31 + counter) % 2**32
        return x

    assert loop_count(counted(*loop)) == stays
    assert run(counted(*loop)) == [hashed(x) for x in WORDS.tolist()]


@pytest.mark.parametrize(
    ("guard", "test", "enters", "trips", "moves"),
    [
        ("sgt i32 %n, 0", "slt i32 %next, %n", lambda n: n > 0, lambda n: n, True),
        ("sgt i32 %n, 0", "ult i32 %next, %n", lambda n: n > 0, lambda n: n, True),
        ("sge i32 %n, 1", "ne i32 %next, %n", lambda n: n > 0, lambda n: n, True),
        ("ne i32 %n, 0", "ult i32 %next, 40", lambda n: n != 0, lambda n: 40, True),
        ("ne i32 %n, 0", "slt i32 %next, %n", lambda n: n != 0, lambda n: max(n, 1), False),
        ("slt i32 %n, 1", "slt i32 %next, %n", lambda n: n < 1, lambda n: 1, False),
        ("sgt i32 %n, 0", "slt i32 %i, %n", lambda n: n > 0, lambda n: n + 1, False),
    ],
)
def test_a_test_that_is_sure_to_pass_at_first_moves_to_the_start(guard, test, enters, trips, moves):
    ir = kernel(f"""
  %low = and i32 %x, 15
  %n = add i32 %low, -4
  %enters = icmp {guard}
  br i1 %enters, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %square = mul i32 %i, %i
  %total = add i32 %sum, %square
  %next = add i32 %i, 1
  %again = icmp {test}
  br i1 %again, label %loop, label %done
done:
  %all = phi i32 [ 9, %entry ], [ %total, %loop ]
  %last = phi i32 [ 0, %entry ], [ %square, %loop ]
  %result = xor i32 %all, %last""")

    def expected(n):
        return sum(i * i for i in range(trips(n))) ^ (trips(n) - 1) ** 2 if enters(n) else 9

    assert ("%again" not in optimised(ir)) == moves
    assert run(ir) == [expected(word % 16 - 4) for word in WORDS.tolist()]


NESTS = """kernel void k(global uint *words) {
    local uint shared[50];
    uint x = words[get_global_id(0)], a = 1, b = x, window[6];
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 2; i++) {
            uint t = a; a = b; b = t + j;
            if (x >> j & 1) window[2 * j + i] = a / (x | 1); else window[2 * j + i] = x % 7 ? b * 3 : i;
        }
    for (int i = 5; i >= 0; i--) { if (window[i] == 3) break; x += window[i]; }
    for (int i = 0; i < 4; i++) { if (x & 1 << i) continue; b += x * i; }
    for (int step = 1; step < 8; step *= 2) {
        shared[get_local_id(0)] = b;
        barrier(CLK_LOCAL_MEM_FENCE);
        b += shared[((uint)get_local_id(0) + step) % 50];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    words[get_global_id(0)] = x ^ b;
}"""


@pytest.mark.parametrize("level", ["O0", "O2"])
def test_nests_exits_and_barriers(level):
    ir = compile_cl(NESTS, level=level, flags=["-Xclang", "-disable-O0-optnone"])
    assert_array_equal(Device("vulkan").run(ir, "k", [WORDS], 50, 50)[0], oracle(NESTS).run("k", [WORDS], 50, 50)[0])
    assert loop_count(ir) <= 1


def test_optnone_keeps_its_loops():
    assert loop_count(compile_cl(NESTS, level="O0")) == 5


def test_unrolling_adds_a_bounded_amount_to_a_function():
    def size(count):
        loops = "for (int i = 0; i < 30; i++) x = x * 3 + p[i];" * count
        source = f"kernel void k(global int *p) {{ int x = 0; {loops} *p = x; }}"
        return optimised(compile_cl(source, level="O0", flags=["-Xclang", "-disable-O0-optnone"])).count("\n")

    assert size(200) < size(100) + 100 * 20


@pytest.mark.parametrize("seed", range(10))
def test_a_switch_becomes_a_tree(seed):
    """Values are dense or sparse, some share a target, and targets may be the join or fall into the next."""
    rng = random.Random(seed)
    bits = rng.choice([8, 32])
    pool = range(2, 12) if seed == 0 else sorted({word % 2**bits for word in WORDS.tolist()})
    targets = {value: rng.randrange(7) for value in rng.sample(pool, rng.randint(8, len(pool)))}
    falls = {case for case in range(1, 6) if rng.random() < 0.3}
    cases = " ".join(f"i{bits} {value}, label %c{case}" for value, case in targets.items())
    body = f"%s = {'trunc' if bits == 8 else 'bitcast'} i32 %x to i{bits}\nswitch i{bits} %s, label %c6 [ {cases} ]\n"
    for case in [*range(1, 7), 0]:
        edges = [*targets.values(), 6].count(case)
        sources = [case - 1] * (case - 1 in falls) if case else [each for each in range(1, 7) if each not in falls]
        incoming = ", ".join(["[ 1, %entry ]"] * edges + [f"[ %v{each}, %c{each} ]" for each in sources])
        body += f"c{case}:\n%p{case} = " + (f"phi i32 {incoming}\n" if incoming else "add i32 0, 0\n")
        if case:
            body += f"%v{case} = mul i32 %p{case}, {2 * case + 1}\nstore volatile i32 0, ptr addrspace(1) %at\n"
            body += f"br label %c{case + 1 if case in falls else 0}\n"

    def expected(case):
        return (2 * case + 1) * (expected(case + 1) if case in falls else 1) if case else 1

    ir = kernel(body + "%result = add i32 %p0, 0")
    assert "switch" not in optimised(ir)
    assert run(ir) == [expected(targets.get(word % 2**bits, 6)) for word in WORDS.tolist()]


def guarded(work):
    return kernel(f"""
  %some = icmp ne i32 %x, 0
  br i1 %some, label %work, label %join
work:
  {work}
  br label %join
join:
  %result = phi i32 [ %y, %work ], [ 7, %entry ]""")


@pytest.mark.parametrize(
    ("work", "stays"),
    [
        ("%y = mul i32 %x, 3", False),
        ("%y = udiv i32 %x, 3", False),
        ("%y = udiv i32 100, %x", True),
        ("%y = sdiv i32 %x, -1", True),
        ("%y = load i32, ptr addrspace(1) %words", True),
        ("%y = atomicrmw add ptr addrspace(1) %words, i32 1 monotonic", True),
        (
            "%y0 = add i32 %x, 1\n"
            + "".join(f"%y{n + 1} = mul i32 %y{n}, %x\n" for n in range(30))
            + "%y = add i32 %y30, 1",
            True,
        ),
    ],
    ids=["product", "by-3", "by-anything", "by-minus-1", "load", "atomic", "long"],
)
def test_only_a_little_harmless_work_is_flattened(work, stays):
    assert ("br i1" in optimised(guarded(work))) == stays


@pytest.mark.parametrize(("relation", "bits"), [("eq", 0), ("ne", 0), ("eq", 15), ("ne", 15), ("eq", 5)])
def test_packed_comparisons(relation, bits):
    ir = kernel(f"""
  %one = insertelement <4 x i32> poison, i32 %x, i64 0
  %all = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %masked = and <4 x i32> %all, <i32 1, i32 2, i32 4, i32 8>
  %tests = icmp ne <4 x i32> %masked, zeroinitializer
  %packed = bitcast <4 x i1> %tests to i4
  %test = icmp {relation} i4 %packed, {bits}
  br label %last
last:
  %result = zext i1 %test to i32""")
    assert ("i4" in optimised(ir)) == (bits == 5)
    assert run(ir) == [(word % 16 == bits) == (relation == "eq") for word in WORDS.tolist()]


READS = """constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
kernel void k(global float *out, read_only image2d_t in) {
    int x = get_global_id(0), y = 0;
    float a = read_imagef(in, nearest, (int2)(x, 0)).x;
    if (a > 2) { y = atomic_xchg((global int *)out + 8 + x, 0) + 1; BRANCH }
    out[x] = a + 100 * read_imagef(in, nearest, (int2)(x + 1, ROW)).x;
}"""


@pytest.mark.parametrize(
    ("branch", "row", "moves"), [("", "1", True), ("", "y", False), ("if (y) return;", "1", False)]
)
def test_a_read_starts_before_branches_that_always_lead_to_it(branch, row, moves):
    source = READS.replace("BRANCH", branch).replace("ROW", row)
    ir = compile_cl(source)
    assert re.findall("OpImageSample|br i1", optimised(ir))[1] == ("OpImageSample" if moves else "br i1")
    args = [np.zeros(16, np.float32), Image(np.arange(16, dtype=np.float32).reshape(2, 8, 1))]
    assert_array_equal(Device("vulkan").run(ir, "k", args, 8)[0], oracle(source).run("k", args, 8)[0])
