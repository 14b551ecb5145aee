"""Work-item functions, barriers, atomics, collectives and copies, which Vulkan spells otherwise or lacks."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import Device, Local, compile_cl, disassemble

import llspv

VULKAN = Device("vulkan")

WORK_ITEMS = """
kernel void ids(global uint *out, uint zero) {
    global uint *own = out + get_global_linear_id() * 58;
    for (uint d = 0; d < 4; d++) {
        #define ALL(d) get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d), \\
            get_local_size(d), get_num_groups(d), get_global_offset(d)
        size_t values[] = {ALL(d), ALL(d + zero)};
        for (uint i = 0; i < 14; i++)
            own[d * 14 + i] = values[i];
    }
    own[56] = get_work_dim();
    own[57] = get_local_linear_id() + 100 * get_enqueued_local_size(1);
}"""


@pytest.mark.parametrize(("clang", "level", "triple"), [(19, "O2", "spir64"), (14, "O0", "spir64"), (22, "O2", "spir")])
def test_work_item_functions(clang, level, triple):
    program = VULKAN.build(compile_cl(WORK_ITEMS, clang, level, "CL2.0", triple=triple))
    for sizes, local, offset in [((4, 6, 2), (2, 3, 1), (10, 20, 30)), ((6, 2), (3, 2), None)]:
        out = program.run("ids", [np.zeros((np.prod(sizes), 58), np.uint32), np.uint32(0)], sizes, local, offset)[0]
        size, group, start = (*sizes, 1, 1), (*local, 1, 1), (*(offset or ()), 0, 0, 0, 0)
        for row, backwards in zip(out, np.ndindex(size[3::-1]), strict=True):
            at = backwards[::-1]
            for d, (i, n, g, o) in enumerate(zip(at, size, group, start, strict=False)):
                assert list(row[d * 14 : d * 14 + 14]) == [i + o, i % g, i // g, n, g, n // g, o] * 2
            linear = np.ravel_multi_index([at[d] % group[d] for d in (2, 1, 0)], group[2::-1])
            assert list(row[56:]) == [len(sizes), linear + 100 * local[1]]


SIZES = """
__attribute__((noinline)) uint shape(void) { return get_local_size(0) * 100 + get_local_size(1); }
#define KERNEL(name) kernel void name(global uint *out) { atomic_add(out, 1); out[1] = shape(); }
__attribute__((reqd_work_group_size(4, 2, 1))) KERNEL(small)
#if KERNELS > 1
__attribute__((reqd_work_group_size(8, 3, 1), vec_type_hint(float4))) KERNEL(large)
#endif
#if KERNELS > 2
__attribute__((work_group_size_hint(1, 1, 1))) KERNEL(free)
#endif
"""


@pytest.mark.parametrize("kernels", [1, 2, 3])
def test_required_sizes_share_a_module(kernels):
    program = VULKAN.build(compile_cl(SIZES, flags=(f"-DKERNELS={kernels}",)))
    for name, (x, y) in [("small", (4, 2)), ("large", (8, 3)), ("free", (5, 1))][:kernels]:
        assert list(program.run(name, [np.zeros(2, np.uint32)], (x, y), (x, y))[0]) == [x * y, x * 100 + y]
    assert ("WorkgroupSize" in disassemble(program.code)) == (kernels > 1)


def test_the_sources_specialisation_ids_are_left_to_it():
    source = """
    int __attribute__((overloadable)) __spirv_SpecConstant(int, int);
    kernel void k(global int *out, local int *scratch) {
        scratch[0] = __spirv_SpecConstant(0, 70) + __spirv_SpecConstant(3, 1000) + __spirv_SpecConstant(5, 500);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = scratch[0] + get_local_size(0) + get_global_offset(0);
    }"""
    program = VULKAN.build(compile_cl(source))
    run = program.run("k", [np.zeros(2, np.int32), Local(16)], 2, 2, 10, constants={5: 600})
    assert list(run[0]) == [1682, 1682]


def semantics_of(source):
    """Each barrier's and atomic's name, with its constant operands."""
    text = disassemble(VULKAN.translate(compile_cl(source, std="CL2.0")).binary)
    lines = re.findall(r"(Op(?:Atomic|ControlBarrier|MemoryBarrier)\w*)(.*)", text)
    return [(op, *map(int, re.findall(r"%uint_(\d+)", operands))) for op, operands in lines]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("barrier(CLK_LOCAL_MEM_FENCE)", [("OpControlBarrier", 2, 2, 0x108)]),
        ("barrier(0)", [("OpControlBarrier", 2, 2, 0)]),
        ("work_group_barrier(n, memory_scope_all_svm_devices)", [("OpControlBarrier", 2, 1, 0x948)]),
        ("sub_group_barrier(CLK_GLOBAL_MEM_FENCE)", [("OpControlBarrier", 3, 2, 0x48)]),
        ("write_mem_fence(CLK_GLOBAL_MEM_FENCE)", [("OpMemoryBarrier", 2, 0x44)]),
        ("atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, 0)", [("OpMemoryBarrier", 2, 0x808)]),
        (
            "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device)",
            [("OpMemoryBarrier", 1, 0x48), ("OpAtomicExchange", 1, 0, 0), ("OpMemoryBarrier", 1, 0x48)],
        ),
        (
            "atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_work_group)",
            [("OpMemoryBarrier", 2, 0x148), ("OpAtomicExchange", 2, 0, 0), ("OpMemoryBarrier", 2, 0x148)],
        ),
        ("atomic_fetch_or_explicit(a, n, memory_order_relaxed)", [("OpAtomicOr", 1, 0)]),
        ("atomic_store_explicit(a, n, memory_order_release, memory_scope_work_group)", [("OpAtomicStore", 2, 0x144)]),
        ("atomic_load_explicit(a, memory_order_acquire)", [("OpAtomicLoad", 1, 0x142)]),
        ("atomic_store(a, n); atomic_load(a + 1)", [("OpAtomicExchange", 1, 0x148), ("OpAtomicOr", 1, 0x148, 0)]),
        (
            "atomic_compare_exchange_weak_explicit(a, &n, n, memory_order_acq_rel, memory_order_acquire)",
            [("OpAtomicCompareExchange", 1, 0x148, 0x142)],
        ),
    ],
)
def test_scopes_and_semantics(statement, expected):
    assert semantics_of(f"kernel void k(global atomic_int *a, int n) {{ {statement}; }}") == expected


def test_atomics_of_every_order(device):
    source = """
    kernel void k(global atomic_int *a, global atomic_float *f, global atomic_flag *flag, global int *out, int order) {
        int id = get_global_id(0);
        atomic_fetch_add_explicit(a, id, order, memory_scope_device);
        for (int old = atomic_load(a + 1); !atomic_compare_exchange_weak(a + 1, &old, old + 2);) {}
        int absent = -1;
        out[id] = atomic_compare_exchange_strong(a + 2, &absent, 0) ? -1 : absent;
        atomic_fetch_add(a + 3, !atomic_flag_test_and_set(flag));
        atomic_store(f + id, id + 0.5f);
        atomic_store_explicit(f + id, atomic_exchange(f + id, 0.0f) * 2 + atomic_load(f + id), memory_order_release);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
        atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, order, memory_scope_work_group);
        atomic_flag_clear(flag + 1);
    }"""
    args = [np.int32([0, 0, 9, 0]), np.zeros(32, np.float32), np.int32([0, 1]), np.zeros(32, np.int32), np.int32(4)]
    run = device.run(compile_cl(source, std="CL2.0"), "k", args, 32, 8)
    assert list(run[0]) == [sum(range(32)), 64, 9, 1]
    assert_array_equal(run[1], 2 * np.arange(32) + 1)
    assert list(run[2]) == [1, 0]
    assert set(run[3]) == {9}


COLLECTIVES = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define THREE(scope, kind) scope##_##kind##_add(x), scope##_##kind##_min(x), scope##_##kind##_max(x)
#define ALL(scope) THREE(scope, reduce), THREE(scope, scan_inclusive), THREE(scope, scan_exclusive), \\
    scope##_all(x != 3), scope##_any(x == 3)
#define KERNEL(name, ...) kernel void name(global T *out, global const T *in, global uint4 *places) { \\
    size_t id = get_group_id(0) * get_local_size(0) * get_local_size(1) + get_local_linear_id(); \\
    T x = in[id], results[] = {__VA_ARGS__}; \\
    for (int i = 0; i < 12; i++) out[id * 12 + i] = results[i];
KERNEL(work_group, ALL(work_group), work_group_broadcast(x, 2, get_local_size(1) - 1)) }
KERNEL(sub_group, ALL(sub_group), sub_group_broadcast(x, get_sub_group_size() - 1))
    places[id] = (uint4)(get_sub_group_id(), get_sub_group_local_id(), get_sub_group_size(), get_num_sub_groups());
}"""


def collectives_of(x, source):
    limits = np.iinfo(x.dtype) if x.dtype.kind != "f" else None
    identities = (0, limits.max, limits.min) if limits else (0, np.inf, -np.inf)
    inclusive = [operation.accumulate(x, dtype=x.dtype) for operation in (np.add, np.minimum, np.maximum)]
    exclusive = [np.insert(scan[:-1], 0, first) for scan, first in zip(inclusive, identities, strict=True)]
    columns = [*(scan[-1] for scan in inclusive), *inclusive, *exclusive, all(x != 3), any(x == 3), x[source]]
    return np.stack([np.broadcast_to(column, x.shape).astype(x.dtype) for column in columns], axis=1)


@pytest.mark.parametrize(("name", "dtype"), [("int", "i4"), ("uint", "u4"), ("long", "i8"), ("float", "f4")])
def test_collectives(name, dtype):
    program = VULKAN.build(compile_cl(COLLECTIVES, std="CL2.0", flags=(f"-DT={name}",)))
    for width, height in [(7, 3), (300, 2)]:
        count = width * height
        values = np.random.default_rng(1).integers(-20, 20, (2, count)).astype(dtype)
        args = [np.zeros((2, count, 12), dtype), values, np.zeros((2, count, 4), np.uint32)]
        whole = program.run("work_group", args, (2 * width, height), (width, height))
        parts = program.run("sub_group", args, (2 * width, height), (width, height))
        for group, x in enumerate(values):
            assert_array_equal(whole[0][group], collectives_of(x, 2 + width * (height - 1)))
            subgroup, lane, size, subgroups = parts[2][group].T
            assert set(subgroups) == {len(set(subgroup))}
            for members in (subgroup == each for each in set(subgroup)):
                assert list(lane[members]) == list(range(members.sum()))
                assert set(size[members]) == {members.sum()}
                assert_array_equal(parts[0][group][members], collectives_of(x[members], -1))


def test_collectives_on_narrow_types_and_in_divergent_code(vulkan):
    source = """
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((noinline)) uint members(void) { return get_sub_group_size(); }
    kernel void k(global int4 *out) {
        uint x = get_local_id(0);
        out[x].x = work_group_scan_inclusive_add((half)x) + work_group_broadcast((double)x, 1, 0, 0);
        out[x].y = sub_group_scan_inclusive_add((char)x) + sub_group_broadcast((char8)(x), 2).s7;
        out[x].z = sub_group_ballot(x & 1).x + 100 * get_sub_group_lt_mask().x;
        if (x == 1)
            out[x].w = members();
    }"""
    out = vulkan.run(compile_cl(source, std="CL2.0"), "k", [np.zeros((3, 4), np.int32)], 3, 3)[0]
    assert out.tolist() == [[1, 2, 2, 0], [2, 3, 102, 3], [4, 5, 302, 0]]


def test_products_and_bitwise_collectives():
    source = """
    #define DECLARE(name) int __attribute__((overloadable, convergent)) work_group_##name(int);
    DECLARE(scan_inclusive_mul) DECLARE(reduce_xor) DECLARE(scan_exclusive_logical_and)
    kernel void k(global int *out) {
        int x = get_local_id(0) + 1;
        out[x - 1] = work_group_scan_inclusive_mul(x) + 100 * work_group_reduce_xor(x)
            + 1000 * work_group_scan_exclusive_logical_and(x - 2);
    }"""
    run = VULKAN.run(compile_cl(source, std="CL2.0"), "k", [np.zeros(4, np.int32)], 4, 4, spirv_ext="+all")
    assert list(run[0]) == [1401, 1402, 406, 424]


@pytest.mark.parametrize(("clang", "level"), [(14, "O0"), (19, "O2"), (22, "O0")])
def test_asynchronous_copies(device, clang, level):
    source = """
    kernel void k(global short2 *out, global const short2 *in, local short2 *near, int count) {
        event_t events[2];
        for (int i = 0; i < 2; i++)
            events[i] = async_work_group_copy(near + i * count, in + (1 - i) * count, count, 0);
        wait_group_events(2, events);
        event_t event = async_work_group_strided_copy(near + 2 * count, in, 4, 3, 0);
        if (count > 5)
            event = async_work_group_copy(near + 2 * count + 4, in, 1, event);
        prefetch(in, count);
        wait_group_events(1, &event);
        event = async_work_group_strided_copy(out, near, 2 * count + 5, 2, 0);
        wait_group_events(1, &event);
    }"""
    values = np.arange(44, dtype=np.int16).reshape(22, 2)
    args = [np.zeros((54, 2), np.int16), values, Local(27 * 4), np.int32(11)]
    out = device.run(compile_cl(source, clang, level), "k", args, (2, 2), (2, 2))[0]
    assert_array_equal(out[::2], np.concatenate([values[11:], values[:11], values[:12:3], values[:1]]))
    assert not out[1::2].any()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("kernel void k(read_only pipe int p, global int *o) { read_pipe(p, o); }", "pipes exist only on OpenCL"),
        ("kernel void k(write_only pipe int p) {}", "pipes exist only on OpenCL"),
        (
            "kernel void k(global int *o) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *o = 1; }); }",
            "device-side enqueue exists only on OpenCL",
        ),
    ],
)
def test_refusals(source, message):
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(compile_cl(source, std="CL2.0"), target_env="vulkan1.3")


def test_float_atomics_move_the_bits(vulkan):
    source = """kernel void test(global atomic_float *cell, global float *out) {
      out[0] = atomic_load(cell);
      atomic_store(cell, 2.5f);
      out[1] = atomic_exchange(cell, -1.0f);
    }"""
    run = vulkan.run(compile_cl(source, std="CL2.0"), "test", [np.array([7], np.float32), np.zeros(2, np.float32)])
    assert (run[0].tolist(), run[1].tolist()) == ([-1], [7, 2.5])
