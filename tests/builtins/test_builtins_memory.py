"""Atomics, barriers, asynchronous copies, generic pointers, and the work-group and sub-group functions."""

import functools
import operator
import re

import numpy as np
import pytest
from support import compile_cl, disassemble, validate

import llspv


def test_legacy_atomics(device):
    source = """kernel void test(global int *s, global uint *u, global long *l, global float *f) {
        local int count;
        int i = get_global_id(0);
        if (get_local_id(0) == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(s, count); atomic_sub(s + 1, i); atomic_dec(s + 2);
        atomic_min(s + 3, i - 5); atomic_max(s + 4, i - 5); atomic_min(u, i - 5); atomic_max(u + 1, i - 5);
        atomic_or(u + 2, 1 << i); atomic_and(u + 3, ~(1 << i)); atom_xor(u + 4, i + 1);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if (atomic_cmpxchg(s + 5, 0, 9) == 0) atomic_add(s + 6, atomic_xchg(s + 7, 3) + 1);
        atom_add(l, 1l << 33); atom_min(l + 1, -(long)i << 40);
        atomic_xchg(f, 2.5f); }"""
    args = [np.zeros(8, np.int32), np.uint32([9, 0, 0, 0xFFFFFFFF, 0]), np.zeros(2, np.int64), np.zeros(1, np.float32)]
    run = device.run(compile_cl(source), "test", args, 16, 8)
    assert list(run[0]) == [128, -120, -16, -5, 10, 9, 1, 3]
    assert list(run[1]) == [0, 0xFFFFFFFF, 0xFFFF, 0xFFFF0000, 16]
    assert list(run[2]) == [16 << 33, -15 << 40]
    assert run[3][0] == 2.5


C11_ATOMICS = """
__attribute__((noinline)) int add(volatile atomic_int *p, memory_order order, memory_scope scope) {
    return atomic_fetch_add_explicit(p, 2, order, scope);
}
kernel void test(global atomic_int *s, global atomic_uint *u, global atomic_float *f, global atomic_flag *flag,
                 global int *plain, int order, int scope) {
    int i = get_global_id(0);
    add(s, order, scope);
    atomic_fetch_min_explicit(s + 1, i - 5, memory_order_acq_rel);
    atomic_fetch_max(u, i - 5);
    int seen = atomic_load_explicit(s + 2, memory_order_acquire, memory_scope_device);
    while (!atomic_compare_exchange_weak(s + 2, &seen, seen + i)) {}
    atomic_fetch_add(f, 0.5f); atomic_fetch_sub(f + 1, 0.25f); atomic_fetch_max(f + 2, (float)i);
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    if (!atomic_flag_test_and_set(flag)) {
        atomic_fetch_add(s + 3, 1);
        atomic_flag_clear(flag + 1);
        atomic_init(s + 4, 7);
        float wrong = 1, right = 0;
        plain[0] = atomic_compare_exchange_strong(f + 3, &right, 4.0f);
        plain[1] = atomic_compare_exchange_strong(f + 3, &wrong, 5.0f);
        atomic_store(f + 4, wrong + atomic_exchange(f + 5, 6.0f));
    }
}"""


def test_c11_atomics(device):
    args = [np.zeros(5, np.int32), np.zeros(1, np.uint32), np.zeros(6, np.float32), np.int32([0, 1])]
    args += [np.int32([5, 5]), np.int32(0), np.int32(2)]
    program = device.build(compile_cl(C11_ATOMICS, std="CL2.0"))
    # Intel's runtime has atomics on generic pointers only under this option.
    program.build_options = "-cl-std=CL2.0" * (device.driver_name == "intel")
    run = program.run("test", args, 16, 4)
    assert [list(run[ordinal]) for ordinal in range(5)] == [
        [32, -5, 120, 1, 7],
        [0xFFFFFFFF],
        [8, -4, 15, 4, 4, 6],
        [1, 0],
        [1, 0],
    ]


def ordering_operands(statement, **options):
    """The scopes and semantics of the one barrier, atomic or group instruction that `statement` becomes."""
    ir = compile_cl(f"kernel void test(global atomic_int *p) {{ {statement}; }}", std="CL2.0")
    assembly = disassemble(llspv.translate(ir, **options).binary)
    (line,) = re.findall(r"Op(?:\w+Barrier|Atomic\w+|Group\w+) .*", assembly)
    return [int(number) for number in re.findall(r"%uint_(\d+)", line)]


@pytest.mark.parametrize(
    ("statement", "scoped", "in_opencl_1_2"),
    [
        ("barrier(CLK_LOCAL_MEM_FENCE)", [2, 2, 0x110], [2, 2, 0x110]),
        ("read_mem_fence(CLK_GLOBAL_MEM_FENCE)", [2, 0x202], [2, 0x210]),
        ("atomic_fetch_add_explicit(p, 9, memory_order_relaxed)", [1, 0, 9], [1, 0, 9]),
        ("atomic_add((global int *)p, 9)", [1, 0, 9], [1, 0, 9]),
        ("work_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE, memory_scope_device)", [2, 1, 0xA10], None),
        ("*(global int *)p = work_group_broadcast(9, 7)", [2, 9], None),
        ("atomic_work_item_fence(3, memory_order_release, memory_scope_all_svm_devices)", [0, 0x304], None),
    ],
)
def test_scopes_and_orders(statement, scoped, in_opencl_1_2):
    assert ordering_operands(statement) == scoped
    if in_opencl_1_2:
        assert ordering_operands(statement, target_env="opencl1.2") == in_opencl_1_2
    else:
        with pytest.raises(llspv.TranslationError, match=r"opencl1\.2 lacks"):
            ordering_operands(statement, target_env="opencl1.2")


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (22, "O2")])
def test_asynchronous_copies(device, clang, level):
    if (device.driver_name, level) == ("pocl", "O0"):
        pytest.xfail("PoCL crashes on a function that passes events")
    source = """
    static event_t fetch(local int3 *to, global const int3 *from, event_t after) {
        return async_work_group_copy(to, from, 4, after);
    }
    kernel void test(global int *out, global const int *in) {
        local int3 whole[4];
        local int strided[4];
        prefetch(in, 16);
        event_t events[2];
        events[0] = fetch(whole, (global const int3 *)in, 0);
        events[1] = async_work_group_strided_copy(strided, in, 4, 3, 0);
        wait_group_events(2, events);
        strided[get_local_id(0)] += 100 * whole[get_local_id(0)].z;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t done = async_work_group_strided_copy(out, strided, 4, 2, 0);
        wait_group_events(1, &done); }"""
    ir = compile_cl(source, clang, level)
    validate(llspv.translate(ir, target_env="opencl1.2"))
    run = device.run(ir, "test", [np.zeros(8, "i4"), np.arange(16, dtype="i4")], 4, 4)
    assert list(run[0]) == [200, 0, 603, 0, 1006, 0, 1409, 0]


def test_generic_pointers(device):
    source = """
    #define WHERE(p) (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0)
    __attribute__((noinline)) int where(int *p) { return WHERE(p); }
    __attribute__((noinline)) void note_fence(int *p) { *to_global(p) = get_fence(p) & CLK_GLOBAL_MEM_FENCE; }
    kernel void test(global int *out) {
        local int shared; int own = 1, *pointers[] = {out, &shared, &own};
        out[0] = WHERE(pointers[0]); out[1] = WHERE(pointers[1]); out[2] = WHERE(pointers[2]);
        out[3] = get_fence(pointers[1]);
        note_fence(out + 4);
        out[5] = where(out); out[6] = where(&shared); out[7] = where(&own); }"""
    out = device.run(compile_cl(source, std="CL2.0"), "test", [np.zeros(8, np.int32)])[0]
    assert list(out[:5]) == [1, 2, 4, 1, 2]
    # At run time a CPU's OpenCL driver has one address space, and accepts every cast.
    assert list(out[5:] if device.is_vulkan else out[5:] & [1, 2, 4]) == [1, 2, 4]


COMBINE = {
    "add": (operator.add, 0),
    "mul": (operator.mul, 1),
    "min": (min, 2**31 - 1),
    "max": (max, -(2**31)),
    "and": (operator.and_, -1),
    "or": (operator.or_, 0),
    "xor": (operator.xor, 0),
    "logical_and": (lambda x, y: int(bool(x and y)), 1),
    "logical_or": (lambda x, y: int(bool(x or y)), 0),
    "logical_xor": (lambda x, y: int(bool(x) != bool(y)), 0),
}
VALUES = [3, -1, 7, -2, 1, 5, 0, 2, -3, 1, 1, 6, -1, 2, 1, 4]


def collectives(prefix, kinds):
    """Expressions over x, each with its value for member i of a group that holds the values v."""
    spans = {"reduce": lambda v, i: v, "scan_inclusive": lambda v, i: v[: i + 1], "scan_exclusive": lambda v, i: v[:i]}

    def value(kind, span, v, i):
        return functools.reduce(COMBINE[kind][0], spans[span](v, i), COMBINE[kind][1])

    return {f"{prefix}_{span}_{kind}(x)": functools.partial(value, kind, span) for kind in kinds for span in spans}


def check_groups(device, cases, size, local_size, declarations=""):
    stores = "".join(f"out[{index + 1} * 16 + at] = {text};" for index, text in enumerate(cases))
    source = f"""{declarations} kernel void test(global int *out, global const int *in) {{
        int at = get_local_linear_id(), x = in[at]; out[at] = {size}; {stores} }}"""
    args = [np.zeros((len(cases) + 1, 16), np.int32), np.int32(VALUES)]
    sizes, *rows = device.run(compile_cl(source, 22, std="CL2.0"), "test", args, local_size, local_size)[0]
    count = int(sizes[0])
    groups = [VALUES[start : start + count] for start in range(0, 16, count)]
    wanted = {text: [int(value(v, i)) for v in groups for i in range(count)] for text, value in cases.items()}
    assert dict(zip(cases, map(list, rows), strict=True)) == wanted


def test_work_group_functions(device):
    cases = {
        **collectives("work_group", COMBINE),
        "work_group_reduce_max((uint)x)": lambda v, i: -1,
        "work_group_reduce_add(x * 0.5f) * 2": lambda v, i: sum(v),
        "work_group_reduce_mul(x ? x : 0.5f)": lambda v, i: np.prod([each or 0.5 for each in v]),
        "work_group_all(x) + 2 * !!work_group_any(x)": lambda v, i: 2,
        "work_group_broadcast(x, 3, 1)": lambda v, i: v[7],
    }
    # clang does not declare cl_khr_work_group_uniform_arithmetic.
    names = [text[:-3] for text in collectives("work_group", set(COMBINE) - {"add", "min", "max"})]
    prototypes = [*[f"int {name}(int)" for name in sorted(names)], "float work_group_reduce_mul(float)"]
    declarations = "".join(f"__attribute__((overloadable, convergent)) {each};" for each in prototypes)
    check_groups(device, cases, "16", (4, 4), declarations)


def test_uniform_arithmetic_uses_its_extension(opencl):
    source = """__attribute__((overloadable)) int work_group_reduce_mul(int), work_group_scan_inclusive_logical_or(int);
    kernel void test(global int *x) { *x = work_group_reduce_mul(*x) + work_group_scan_inclusive_logical_or(*x); }"""
    result = opencl.translate(compile_cl(source, std="CL2.0"), spirv_ext="+SPV_KHR_uniform_group_instructions")
    assert re.findall(r"OpGroup\w+", disassemble(result.binary)) == ["OpGroupIMulKHR", "OpGroupLogicalOrKHR"]


def test_sub_group_functions(device):
    if device.driver_name == "pocl":
        pytest.xfail("PoCL lacks most of cl_khr_subgroup_*")

    def mask(v):
        return sum(1 << index for index, each in enumerate(v) if each > 1)

    own = "get_sub_group_local_id()"
    # Then a rotation reads a missing member, which gives an undefined value.
    partial = "get_max_sub_group_size() > 16"
    cases = {
        **collectives("sub_group", ["add", "min"]),
        **collectives("sub_group_non_uniform", ["add", "mul", "max", "xor", "logical_or"]),
        own: lambda v, i: i,
        "get_num_sub_groups() * min(get_max_sub_group_size(), 16u)": lambda v, i: 16,
        "!!sub_group_all(x) + 2 * !!sub_group_any(x > 6)": lambda v, i: all(v) + 2 * (max(v) > 6),
        "sub_group_broadcast(x, 1)": lambda v, i: v[1],
        "sub_group_elect()": lambda v, i: i == 0,
        "sub_group_non_uniform_all_equal(x) + 2 * sub_group_non_uniform_any(x)": lambda v, i: 2,
        "sub_group_broadcast_first(x)": lambda v, i: v[0],
        "sub_group_non_uniform_broadcast((int2)(0, x), in[0]).y": lambda v, i: v[3],
        "sub_group_ballot(x > 1).x": lambda v, i: mask(v),
        "sub_group_inverse_ballot((uint4)5)": lambda v, i: i in (0, 2),
        "sub_group_ballot_bit_extract((uint4)5, 2)": lambda v, i: 1,
        "sub_group_ballot_bit_count(sub_group_ballot(x > 1))": lambda v, i: mask(v).bit_count(),
        "sub_group_ballot_exclusive_scan(sub_group_ballot(x > 1))": lambda v, i: mask(v[:i]).bit_count(),
        "sub_group_ballot_find_msb(sub_group_ballot(x > 1))": lambda v, i: mask(v).bit_length() - 1,
        "get_sub_group_lt_mask().x": lambda v, i: (1 << i) - 1,
        f"sub_group_shuffle(x, {own} ^ 2)": lambda v, i: v[i ^ 2],
        "sub_group_shuffle_xor(x, 1)": lambda v, i: v[i ^ 1],
        f"sub_group_shuffle_up(x, 1) * ({own} > 0)": lambda v, i: v[i - 1] * (i > 0),
        "sub_group_clustered_reduce_add(x, 2)": lambda v, i: v[i] + v[i ^ 1],
        "sub_group_clustered_reduce_min(x, in[0] > 0 ? 2 : 4)": lambda v, i: min(v[i], v[i ^ 1]),
        f"select(sub_group_rotate(x, -1), in[15], {own} == 0 && {partial})": lambda v, i: v[i - 1],
        "sub_group_clustered_rotate(x, 1, 4)": lambda v, i: v[i & ~3 | (i + 1) & 3],
    }
    check_groups(device, cases, "get_sub_group_size()", 16)
