/* The device side of CUDA and HIP, for clang without a vendor's toolkit. llspv reads this before a .cu or .hip file. */
#pragma once
/* A file that declares all this itself is compiled with -DLLSPV_NO_HEADER. */
#ifndef LLSPV_NO_HEADER
#include <stddef.h>

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#ifdef __HIP__
#define __HIPCC__ 1
#else
#define __CUDACC__ 1
#endif

#define LLSPV_DEVICE static __device__ __forceinline__
#define LLSPV_BOTH __host__ __device__ __forceinline__

#include "llspv_vectors.h"
#include "llspv_maths.h"
#include "llspv_host.h"

/* Where a thread is. */

#if defined(__NVPTX__)
#define LLSPV_THREAD(axis, n) __nvvm_read_ptx_sreg_tid_##axis()
#define LLSPV_BLOCK(axis, n) __nvvm_read_ptx_sreg_ctaid_##axis()
#define LLSPV_THREADS(axis, n) __nvvm_read_ptx_sreg_ntid_##axis()
#define LLSPV_BLOCKS(axis, n) __nvvm_read_ptx_sreg_nctaid_##axis()
#elif defined(__AMDGCN__)
extern "C" __device__ __attribute__((const)) size_t __ockl_get_local_size(unsigned), __ockl_get_num_groups(unsigned);
#define LLSPV_THREAD(axis, n) __builtin_amdgcn_workitem_id_##axis()
#define LLSPV_BLOCK(axis, n) __builtin_amdgcn_workgroup_id_##axis()
#define LLSPV_THREADS(axis, n) __ockl_get_local_size(n)
#define LLSPV_BLOCKS(axis, n) __ockl_get_num_groups(n)
#else
/* For SPIR-V, OpenCL C's functions have these very names. */
__device__ __attribute__((const)) size_t get_local_id(unsigned), get_group_id(unsigned);
__device__ __attribute__((const)) size_t get_local_size(unsigned), get_num_groups(unsigned);
#define LLSPV_THREAD(axis, n) get_local_id(n)
#define LLSPV_BLOCK(axis, n) get_group_id(n)
#define LLSPV_THREADS(axis, n) get_local_size(n)
#define LLSPV_BLOCKS(axis, n) get_num_groups(n)
#endif

#define LLSPV_AXIS(read, axis, n) \
  LLSPV_DEVICE unsigned get_##axis() { return read(axis, n); } \
  __declspec(property(get = get_##axis)) unsigned axis;
#define LLSPV_REGISTER(name, read) \
  struct __llspv_##name { \
    LLSPV_AXIS(read, x, 0) LLSPV_AXIS(read, y, 1) LLSPV_AXIS(read, z, 2) \
    __device__ operator uint3() const { return {get_x(), get_y(), get_z()}; } \
    __device__ operator dim3() const { return {get_x(), get_y(), get_z()}; } \
  }; \
  static constexpr __device__ __llspv_##name name{};
LLSPV_REGISTER(threadIdx, LLSPV_THREAD)
LLSPV_REGISTER(blockIdx, LLSPV_BLOCK)
LLSPV_REGISTER(blockDim, LLSPV_THREADS)
LLSPV_REGISTER(gridDim, LLSPV_BLOCKS)

/* Barriers and fences. For NVIDIA, __syncthreads is clang's own. */

#if defined(__NVPTX__)
LLSPV_DEVICE int __syncthreads_count(int truth) { return __nvvm_bar0_popc(truth); }
LLSPV_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
LLSPV_DEVICE void __threadfence() { __nvvm_membar_gl(); }
#elif defined(__AMDGCN__)
extern "C" __device__ int __ockl_wgred_add_i32(int);
LLSPV_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
LLSPV_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
LLSPV_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
LLSPV_DEVICE int __syncthreads_count(int truth) { return __ockl_wgred_add_i32(truth != 0); }
#else
__device__ void barrier(unsigned);
__device__ int work_group_reduce_add(int);
LLSPV_DEVICE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
LLSPV_DEVICE void __threadfence_block() { __threadfence(); }
LLSPV_DEVICE void __syncthreads() { barrier(3); }
LLSPV_DEVICE int __syncthreads_count(int truth) { return __syncthreads(), work_group_reduce_add(truth != 0); }
#endif
LLSPV_DEVICE int __syncthreads_or(int truth) { return __syncthreads_count(truth) != 0; }
LLSPV_DEVICE int __syncthreads_and(int truth) { return __syncthreads_count(!truth) == 0; }
LLSPV_DEVICE void __threadfence_system() { __threadfence(); }

/* Atomics. The pointer alone gives the type, and the forms for other scopes reach the whole device. */

template <class T> struct __llspv_same { typedef T type; };
#define LLSPV_VALUE typename __llspv_same<T>::type
#define LLSPV_SCOPES(name) \
  template <class T, class... A> LLSPV_DEVICE T name##_block(T *at, A... values) { return name(at, values...); } \
  template <class T, class... A> LLSPV_DEVICE T name##_system(T *at, A... values) { return name(at, values...); }
#define LLSPV_ATOMIC(name, op) \
  template <class T> LLSPV_DEVICE T name(T *at, LLSPV_VALUE value) { \
    return __atomic_fetch_##op(at, value, __ATOMIC_RELAXED); \
  } \
  LLSPV_SCOPES(name)
LLSPV_ATOMIC(atomicAdd, add)
LLSPV_ATOMIC(atomicSub, sub)
LLSPV_ATOMIC(atomicMin, min)
LLSPV_ATOMIC(atomicMax, max)
LLSPV_ATOMIC(atomicAnd, and)
LLSPV_ATOMIC(atomicOr, or)
LLSPV_ATOMIC(atomicXor, xor)
template <class T> LLSPV_DEVICE T atomicExch(T *at, LLSPV_VALUE value) {
  T old;
  __atomic_exchange(at, &value, &old, __ATOMIC_RELAXED);
  return old;
}
template <class T> LLSPV_DEVICE T atomicCAS(T *at, LLSPV_VALUE expected, LLSPV_VALUE value) {
  __atomic_compare_exchange(at, &expected, &value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
#define LLSPV_WRAPPING(name, next) \
  LLSPV_DEVICE unsigned name(unsigned *at, unsigned limit) { \
    unsigned old = __atomic_load_n(at, __ATOMIC_RELAXED); \
    while (!__atomic_compare_exchange_n(at, &old, next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {} \
    return old; \
  } \
  LLSPV_SCOPES(name)
LLSPV_WRAPPING(atomicInc, old >= limit ? 0 : old + 1)
LLSPV_WRAPPING(atomicDec, old - 1 >= limit ? limit : old - 1)
LLSPV_SCOPES(atomicExch)
LLSPV_SCOPES(atomicCAS)

/* Warps. A kernel that uses them demands sub-groups of warpSize work-items. */

#if defined(__NVPTX__) || defined(__AMDGCN__)
#if defined(__NVPTX__)
typedef unsigned __llspv_mask;
static constexpr int warpSize = 32;
LLSPV_DEVICE unsigned __lane_id() { return __nvvm_read_ptx_sreg_laneid(); }
LLSPV_DEVICE unsigned __ballot_sync(unsigned mask, int truth) { return __nvvm_vote_ballot_sync(mask, truth); }
LLSPV_DEVICE void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
LLSPV_DEVICE int __llspv_word_of(int lane, int word) { return __nvvm_shfl_sync_idx_i32(~0u, word, lane, 31); }
#else
typedef unsigned long long __llspv_mask;
#ifdef __AMDGCN_WAVEFRONT_SIZE
static constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;
#else
static constexpr __device__ struct {
  __device__ operator int() const { return __builtin_amdgcn_wavefrontsize(); }
} warpSize{};
#endif
LLSPV_DEVICE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
LLSPV_DEVICE __llspv_mask __ballot_sync(__llspv_mask mask, int truth) {
  return mask & __builtin_amdgcn_uicmp(truth, 0, 33 /* not equal */);
}
LLSPV_DEVICE void __syncwarp(__llspv_mask = ~0ull) {
  __threadfence_block();
  __builtin_amdgcn_wave_barrier();
}
LLSPV_DEVICE int __llspv_word_of(int lane, int word) { return __builtin_amdgcn_ds_bpermute(4 * lane, word); }
#endif
LLSPV_DEVICE __llspv_mask __ballot(int truth) { return __ballot_sync(~__llspv_mask(), truth); }
LLSPV_DEVICE __llspv_mask __activemask() { return __ballot(1); }
LLSPV_DEVICE int __any_sync(__llspv_mask mask, int truth) { return __ballot_sync(mask, truth) != 0; }
LLSPV_DEVICE int __all_sync(__llspv_mask mask, int truth) { return __ballot_sync(mask, !truth) == 0; }
LLSPV_DEVICE int __any(int truth) { return __ballot(truth) != 0; }
LLSPV_DEVICE int __all(int truth) { return __ballot(!truth) == 0; }

template <class T> LLSPV_DEVICE T __llspv_value_of(int lane, T value) {
  int words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof(T));
  for (int &word : words) word = __llspv_word_of(lane, word);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}
/* `own` is this lane, and `first` the first of its segment of `width` lanes. */
#define LLSPV_SHUFFLE(name, source) \
  template <class T> LLSPV_DEVICE T name(T value, int n, int width = warpSize) { \
    int own = __lane_id(), first = own & -width; \
    return __llspv_value_of(source, value); \
  } \
  template <class T> LLSPV_DEVICE T name##_sync(__llspv_mask, T value, int n, int width = warpSize) { \
    return name(value, n, width); \
  }
LLSPV_SHUFFLE(__shfl, first + (n & (width - 1)))
LLSPV_SHUFFLE(__shfl_up, own - n < first ? own : own - n)
LLSPV_SHUFFLE(__shfl_down, own + n >= first + width ? own : own + n)
LLSPV_SHUFFLE(__shfl_xor, (own ^ n) >= first + width ? own : own ^ n)
#endif

/* The rest of the C library. There is no heap, but C++'s headers want its functions declared. */

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t), free(void *);
__device__ __attribute__((noreturn)) void abort(), __assert_fail(const char *, const char *, unsigned, const char *);
}
LLSPV_DEVICE void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
LLSPV_DEVICE void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
LLSPV_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
template <class T> LLSPV_DEVICE T __ldg(const T *at) { return *at; }
#endif
