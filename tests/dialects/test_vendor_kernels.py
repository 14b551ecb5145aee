"""CUDA and HIP kernels give the values that their languages promise."""

import struct

import numpy as np
import pytest
from compilers import VENDORS, compile_ir
from numpy.testing import assert_allclose, assert_array_equal
from support import Local, disassemble

import llspv

vendors = pytest.mark.parametrize("language", VENDORS)
builds = pytest.mark.parametrize(
    ("language", "level"), [("cuda", "-O0"), ("cuda", "-O2"), ("hip", "-O0"), ("hip", "-O2")]
)


def words(count):
    return np.zeros(count, np.uint32)


@vendors
def test_registers_in_three_dimensions(any_device, language):
    source = """extern "C" __global__ void k(uint3 *out) {
      dim3 size = blockDim, grid = gridDim;
      unsigned x = blockIdx.x * size.x + threadIdx.x, y = blockIdx.y * size.y + threadIdx.y;
      out += 4 * (x + 4 * (y + 9 * (blockIdx.z * size.z + threadIdx.z)));
      out[0] = threadIdx, out[1] = blockIdx, out[2] = size, out[3] = grid; }"""
    run = any_device.run(compile_ir(source, language), "k", [words(4 * 9 * 4 * 12)], (4, 9, 4), (2, 3, 4))
    places = np.array([index[::-1] for index in np.ndindex(4, 9, 4)])
    sizes = np.tile([2, 3, 4], (len(places), 1))
    assert_array_equal(run[0].reshape(-1, 12), np.hstack([places % sizes, places // sizes, sizes, [4, 9, 4] // sizes]))


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-mcode-object-version=4"]], ids=" ".join)
def test_amds_dispatch_and_implicit_arguments(device, flags):
    source = """extern "C" __global__ void k(unsigned *out) {
      auto packet = (const __attribute__((address_space(4))) unsigned *)__builtin_amdgcn_dispatch_ptr();
      out[0] = __builtin_amdgcn_workgroup_size_y(), out[1] = __builtin_amdgcn_grid_size_x(), out[2] = packet[1];
      out[3] = ((const __attribute__((address_space(4))) unsigned char *)packet)[17]; }"""
    run = device.run(compile_ir(source, "hip", *flags), "k", [words(4)], (4, 258), (2, 3))
    assert_array_equal(run[0], [3, 4, 0x30002, 1])


@builds
def test_arguments_by_value(any_device, language, level):
    source = """
    struct Small { short a; float b; };
    struct Large { int row[9]; char last; };
    __device__ __attribute__((noinline)) Large bump(Large large, int at) { large.row[at]++; return large; }
    extern "C" __global__ void k(int *out, Small small, Large large, bool flag, long long wide, const Large *other) {
      Large mine = bump(large, small.a), copy = bump(*other, 0);
      large.row[1] = 100;
      out[0] = small.b, out[1] = mine.row[2], out[2] = large.row[small.a] + large.row[flag], out[3] = mine.last;
      out[4] = wide >> 32, out[5] = copy.row[0], out[6] = other->row[0]; }"""
    small, large = struct.pack("<h2xf", 2, 6), struct.pack("<9ib3x", *range(10, 19), 7)
    arguments = [words(7), small, large, np.uint8(1), np.int64(5 << 32), np.frombuffer(large, np.int32)]
    run = any_device.run(compile_ir(source, language, level), "k", arguments)
    assert_array_equal(run[0], [6, 13, 112, 7, 5, 11, 10])


@pytest.mark.parametrize(("language", "name"), [("cuda", "view"), ("hip", "arg0")])
def test_pointers_in_a_struct_argument_are_global(language, name):
    source = """struct View { float *data; int size; };
    extern "C" __global__ void k(View view, float **rows) { view.data[threadIdx.x] = rows[view.size][0]; }"""
    result = llspv.translate(compile_ir(source, language), target_env="opencl1.2")
    arguments = [(each["name"], each["kind"]) for each in result.layout["kernels"][0]["args"]]
    assert arguments == [(name, "value"), ("rows", "buffer")]
    assert "Generic" not in disassemble(result.binary)


def test_nvidia_aligns_wide_integers_to_16_bytes(device):
    source = """struct S { char c; unsigned __int128 wide; int after; };
    extern "C" __global__ void k(S *s) {
      S own = {1, s->wide + 1, 7}; s[1].after = s->after + own.after; s[1].wide = own.wide; }"""
    data = words(24)
    data[4:9] = [0xFFFFFFFF, 0xFFFFFFFF, 2, 0, 30]
    assert_array_equal(device.run(compile_ir(source, "cuda", "-O0"), "k", [data])[0][16:21], [0, 0, 3, 0, 37])


@builds
def test_shared_memory_that_the_host_sizes(device, language, level):
    source = """extern __shared__ int pool[];
    __device__ int mirrored(int i) { return pool[blockDim.x - 1 - i]; }
    extern "C" __global__ void __launch_bounds__(64) k(int *out) {
      pool[threadIdx.x] = threadIdx.x + 10 * blockIdx.x;
      int odd = __syncthreads_count(threadIdx.x & 1), any = __syncthreads_or(threadIdx.x == 2);
      out[blockIdx.x * blockDim.x + threadIdx.x] = mirrored(threadIdx.x) + 100 * odd + 1000 * any
        + 10000 * __syncthreads_and(threadIdx.x); }"""
    run = device.run(compile_ir(source, language, level), "k", [words(8), Local(16)], 8, 4)
    assert_array_equal(run[0], 1200 + np.array([3, 2, 1, 0, 13, 12, 11, 10]))


@builds
def test_atomics_and_fences(device, language, level):
    source = """extern "C" __global__ void k(int *n, unsigned *u, float *f) {
      __shared__ int sum;
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (!threadIdx.x) sum = 0;
      __syncthreads();
      atomicAdd_block(&sum, i); __threadfence_block(); __syncthreads();
      if (!threadIdx.x) atomicAdd(n, sum);
      __threadfence();
      atomicSub(n + 1, 2); atomicMin(n + 2, 5 - i); atomicAnd_system(n + 3, i + 32);
      atomicMax(u, 5 - i); atomicOr(u + 1, 1 << i); atomicXor(u + 2, i + 1); atomicInc(u + 3, 4); atomicDec(u + 4, 6);
      atomicAdd(f, 0.5); atomicExch(f + 1, 3);
      if (atomicCAS(n + 4, 0, 9) == 0) atomicAdd(n + 5, 1); }"""
    arguments = [np.array([0, 0, 0, -1, 0, 0], np.int32), words(5), np.zeros(2, np.float32)]
    run = device.run(compile_ir(source, language, level), "k", arguments, 16, 8)
    assert [list(run[at]) for at in range(3)] == [[120, -32, -10, 32, 9, 1], [2**32 - 1, 0xFFFF, 16, 1, 5], [8, 3]]


def test_nvvms_scoped_atomics_and_tests_of_address_spaces(device):
    source = """__device__ __attribute__((noinline)) int space(void *p) {
      return __nvvm_isspacep_global(p) + 2 * __nvvm_isspacep_shared(p) + 4 * __nvvm_isspacep_local(p); }
    extern "C" __global__ void k(int *n, float *f) {
      __shared__ int shared; int own;
      __nvvm_atom_cta_add_gen_i(n, 2); __nvvm_atom_sys_min_gen_i(n + 1, -3); __nvvm_atom_cta_cas_gen_i(n + 2, 0, 8);
      __nvvm_atom_sys_add_gen_f(f, 1); n[3] = space(n), n[4] = space(&shared), n[5] = space(&own); }"""
    run = device.run(compile_ir(source, "cuda"), "k", [np.zeros(6, np.int32), np.zeros(1, np.float32)], 4, 4)
    assert (list(run[0]), run[1][0]) == ([8, -3, 8, 1, 2, 4], 4)


@builds
def test_printf(device, language, level):
    source = r"""extern "C" __global__ void k(int n, float x) {
      printf("%d %5.2f %s %lld %c %zu%% %lf %x %u\n", -n, x, "text", -(1ll << 40), 'c', sizeof n, 0.5, 255, n);
      if (n > 1) printf("many\n"); else printf("few\n");
      if (n > 5) printf("large %d\n", n); else printf("small %d\n", n + 1);
      printf("%s.\n", n > 1 ? "yes" : "no"); }"""
    printed = device.run(compile_ir(source, language, level), "k", [np.int32(3), np.float32(1.5)]).printed
    assert printed == "-3  1.50 text -1099511627776 c 4% 0.500000 ff 3\nmany\nsmall 4\nyes.\n"


# With n = -8 and x = 2.5.
INTEGERS = {
    **{"__popc(n)": 29, "__clz(n & 0xFFF)": 20, "__clzll(n + 8)": 64, "__ffs(n)": 4, "__ffsll(n + 8)": 0},
    **{"__brev(n)": 0x1FFFFFFF, "__mulhi(n, 3)": -1, "__umulhi(n, 3)": 2, "__mul24(n, 0x1000003)": -24},
    **{"__umul24(n, 2)": 0x1FFFFF0, "__hadd(n, 3)": -3, "__urhadd(n, n)": -8, "__sad(n, 2, 5)": 15, "abs(n)": 8},
    **{"__byte_perm(n, 0x11223344, 0xC507)": 0x4433F811, "min(n, 2)": -8, "max(n, 2u)": -8, "ilogbf(x)": 1},
    **{"__float2int_rn(x)": 2, "__float2int_ru(x)": 3, "__float2int_rd(-x)": -3, "__float2uint_rz(-x)": 0},
    **{"__float2int_rz(x * 1e20f)": 2**31 - 1, "__float_as_int(x)": 0x40200000, "isnan(__int_as_float(n))": 1},
    **{"__int2float_ru(n + 16777225)": 16777218, "__uint2float_rz(n + 16777227)": 16777218, "lroundf(x)": 3},
}
REALS = {
    **{"sinf(x)": np.sin(2.5), "rsqrtf(x)": 2.5**-0.5, "pow(x, 3)": 15.625, "pow(x, x)": 2.5**2.5},
    **{"__saturatef(x)": 1, "__saturatef(__int_as_float(n))": 0, "__fdividef(x, 2)": 1.25, "__expf(x)": np.exp(2.5)},
    **{"fminf(x, 1)": 1, "cospif(x + 0.5f)": -1, "__frcp_rn(x)": 0.4, "__fmaf_rn(x, x, 1)": 7.25},
    **{"(sincosf(x, f, f + 1), f[1])": np.cos(2.5), "modff(x, f)": 0.5, "f[0]": 2, "max(x, 3)": 3, "ldexpf(x, 2)": 10},
    **{"exp10f(x)": 10**2.5, "std::sqrt(x)": 2.5**0.5},
}


@vendors
def test_the_headers_maths(device, language):
    body = "".join([f"*whole++ = {text};" for text in INTEGERS] + [f"*real++ = {text};" for text in REALS])
    source = f'extern "C" __global__ void k(int *whole, float *real, int n, float x) {{ float f[2]; {body} }}'
    arguments = [np.zeros(len(INTEGERS), np.int32), np.zeros(len(REALS), np.float32), np.int32(-8), np.float32(2.5)]
    run = device.run(compile_ir(source, language), "k", arguments)
    assert dict(zip(INTEGERS, run[0], strict=True)) == INTEGERS
    assert_allclose(run[1], list(REALS.values()), rtol=1e-4)


def test_amds_own_maths_library_and_hips_vectors(device):
    source = """extern "C" __device__ float __ocml_sincos_f32(float, __attribute__((address_space(5))) float *),
      __ocml_pown_f32(float, int), __ocml_native_exp2_f32(float);
    extern "C" __device__ int __ocml_isinf_f32(float);
    extern "C" __global__ void k(float4 *out, float x) {
      float c, s = __ocml_sincos_f32(x, (__attribute__((address_space(5))) float *)&c);
      out[0] = make_float4(s, c, __ocml_pown_f32(x, 3), __ocml_native_exp2_f32(x) + __ocml_isinf_f32(x * 3e38f));
      out[1] = 1.0f - out[0] * 2.0f + out[0]; }"""
    first = np.array([np.sin(2), np.cos(2), 8, 5])
    run = device.run(compile_ir(source, "hip"), "k", [np.zeros(8, np.float32), np.float32(2)])
    assert_allclose(run[0], [*first, *(1 - first)], rtol=1e-4)


def test_nvvm_annotations_name_kernels_and_their_sizes(any_device):
    ir = """target triple = "nvptx64-nvidia-cuda"
    declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
    define void @k(ptr %out, { i32, float } %pair) {
      %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
      %first = extractvalue { i32, float } %pair, 0
      %sum = add i32 %size, %first
      store i32 %sum, ptr %out
      ret void
    }
    !nvvm.annotations = !{!0, !1}
    !0 = !{ptr @k, !"kernel", i32 1}
    !1 = !{ptr @k, !"reqntidx", i32 4}"""
    program = any_device.build(ir)
    assert program.layout["kernels"][0]["required_workgroup_size"] == [4, 1, 1]
    assert program.run("k", [words(1), struct.pack("<if", 30, 0)], 4, 4)[0][0] == 34


@pytest.mark.parametrize(("api", "header"), [("cuda", "cuda_runtime.h"), ("hip", "hip/hip_runtime.h")])
def test_a_file_with_host_code(opencl, api, header):
    source = f"""#include <{header}>
    template <int N> __global__ void fill(int *out) {{ out[threadIdx.x] = N; }}
    int main() {{
      int *out; dim3 blockDim(4); {api}Malloc(&out, 16);
      fill<7><<<1, blockDim>>>(out);
      return {api}DeviceSynchronize() != {api}Success; }}"""
    assert_array_equal(opencl.run(compile_ir(source, api), "_Z4fillILi7EEvPi", [words(4)], 4, 4)[0], 7)


@pytest.mark.parametrize(
    ("language", "body", "message"),
    [
        ("cuda", 'asm("mov.u32 %0, %%smid;" : "=r"(*out));', "inline assembly .*smid"),
        ("cuda", "*out = __nvvm_read_ptx_sreg_smid();", "'llvm.nvvm.read.ptx.sreg.smid' has no equal"),
        ("cuda", "__hmma_m16n16k16_ld_a(out, out, 16, 0);", "matrix instructions .*wmma"),
        ("cuda", '__device__ int width(long) asm("llvm.nvvm.txq.width"); *out = width(1);', "textures .*txq"),
        ("cuda", '__device__ float j0(float) asm("__nv_j0f"); *out = j0(*out);', "'__nv_j0f' has no equal"),
        ("cuda", 'printf("%*d", *out, 1);', "width or precision"),
        ("hip", "*out = __builtin_amdgcn_ds_swizzle(*out, 1);", "'llvm.amdgcn.ds.swizzle' has no equal"),
        ("hip", "*out = ((int *)__builtin_amdgcn_implicitarg_ptr())[20];", "byte 80 of"),
        ("hip", "typedef __attribute__((address_space(3))) int *P; *out = **(P *)out;", "32-bit pointer"),
    ],
)
def test_refusals(language, body, message):
    with pytest.raises(llspv.TranslationError, match=message):
        llspv.translate(compile_ir(f'extern "C" __global__ void k(int *out) {{ {body} }}', language))


@vendors
def test_a_constant_that_only_the_host_could_set_gets_a_warning(language):
    source = "__constant__ int unset[4], set[2] = {1}; __global__ void k(int *p) { *p = unset[*p] + set[*p]; }"
    (warning,) = llspv.translate(compile_ir(source, language)).warnings
    assert "'unset'" in warning.message and "the host cannot set it" in warning.message


@vendors
def test_a_tile_is_indexed_by_whole_ids_and_a_barrier_needs_no_fences(language):
    """Either lapse makes a tiled kernel ten times as slow on Intel's runtime."""
    source = """__global__ void k(float *p) {
      __shared__ float tile[16]; tile[threadIdx.x] = *p; __syncthreads(); *p = tile[3]; }"""
    text = disassemble(llspv.translate(compile_ir(source, language)).binary)
    assert "OpControlBarrier" in text and "OpMemoryBarrier" not in text and "OpUConvert" not in text


def test_a_kernel_that_another_calls(device):
    ir = """target triple = "nvptx64-nvidia-cuda"
    define ptx_kernel void @add(ptr %p) {
      %old = atomicrmw add ptr %p, i32 2 monotonic
      ret void
    }
    define ptx_kernel void @twice(ptr %p) {
      call void @add(ptr %p)
      call void @add(ptr %p)
      ret void
    }"""
    program = device.build(ir)
    assert [program.run(name, [words(1)])[0][0] for name in ("add", "twice")] == [2, 4]


def test_a_stored_table_of_functions_beside_a_copy_of_a_buffer(device):
    """As Rust's trait objects and slices are. Nothing here is an address that the host supplied."""
    source = """typedef int (*Step)(int);
    __device__ int up(int x) { return x + 1; }
    __device__ int twice(int x) { return 2 * x; }
    extern "C" __global__ void k(int *out) {
      int copy[8];
      memcpy(copy, out, sizeof copy);
      Step steps[] = {up, twice};
      int *volatile numbers = copy;
      Step *volatile table = steps;
      out[0] = table[out[1]](numbers[out[7]]); }"""
    assert device.run(compile_ir(source, "cuda"), "k", [np.array([0, 1, 0, 21, 0, 0, 0, 3], np.int32)])[0][0] == 42


def test_the_assert_and_the_fence_of_amds_own_headers(device):
    source = """extern "C" __device__ long __ockl_fprintf_stderr_begin(),
      __ockl_fprintf_append_string_n(long, const char *, long, int);
    extern "C" __device__ void __atomic_work_item_fence(unsigned, int, int);
    extern "C" __global__ void k(int *out) {
      __atomic_work_item_fence(0, 5, 2);
      if (threadIdx.x) __ockl_fprintf_append_string_n(__ockl_fprintf_stderr_begin(), "no", 3, 1), __builtin_trap();
      out[threadIdx.x] = 1; }"""
    assert_array_equal(device.run(compile_ir(source, "hip"), "k", [words(2)], 2, 2)[0], [1, 0])
