/* The vector types of CUDA and HIP, with their alignments. Part of llspv_gpu.h. */
#pragma once

#define LLSPV_VECTORS(name, T) \
  struct name##1 { T x; }; \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
  struct name##3 { T x, y, z; }; \
  struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
  static LLSPV_BOTH name##1 make_##name##1(T x) { return {x}; } \
  static LLSPV_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; } \
  static LLSPV_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  static LLSPV_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; } \
  LLSPV_OPERATORS(name##1, T, 1) LLSPV_OPERATORS(name##2, T, 2) LLSPV_OPERATORS(name##3, T, 3) \
  LLSPV_OPERATORS(name##4, T, 4)

/* HIP's vectors have arithmetic, and CUDA's have none. As templates, these give way to a program's own. */
#ifdef __HIP__
template <class V> struct __llspv_vector {};
#define LLSPV_OPERATORS(V, T, n) \
  template <> struct __llspv_vector<V> { typedef T lane; enum { count = n }; };
#define LLSPV_OPERATOR(op) \
  template <class V, class T = typename __llspv_vector<V>::lane> LLSPV_BOTH V &operator op##=(V &a, V b) { \
    for (int i = 0; i < __llspv_vector<V>::count; i++) ((T *)&a)[i] op##= ((T *)&b)[i]; \
    return a; \
  } \
  template <class V> LLSPV_BOTH V &operator op##=(V &a, typename __llspv_vector<V>::lane b) { \
    for (int i = 0; i < __llspv_vector<V>::count; i++) ((decltype(b) *)&a)[i] op##= b; \
    return a; \
  } \
  template <class V, class = typename __llspv_vector<V>::lane> LLSPV_BOTH V operator op(V a, V b) { return a op##= b; } \
  template <class V> LLSPV_BOTH V operator op(V a, typename __llspv_vector<V>::lane b) { return a op##= b; } \
  template <class V> LLSPV_BOTH V operator op(typename __llspv_vector<V>::lane a, V b) { \
    for (int i = 0; i < __llspv_vector<V>::count; i++) ((decltype(a) *)&b)[i] = a op ((decltype(a) *)&b)[i]; \
    return b; \
  }
LLSPV_OPERATOR(+) LLSPV_OPERATOR(-) LLSPV_OPERATOR(*) LLSPV_OPERATOR(/)
#else
#define LLSPV_OPERATORS(V, T, n)
#endif

LLSPV_VECTORS(char, signed char)
LLSPV_VECTORS(uchar, unsigned char)
LLSPV_VECTORS(short, short)
LLSPV_VECTORS(ushort, unsigned short)
LLSPV_VECTORS(int, int)
LLSPV_VECTORS(uint, unsigned)
LLSPV_VECTORS(long, long)
LLSPV_VECTORS(ulong, unsigned long)
LLSPV_VECTORS(longlong, long long)
LLSPV_VECTORS(ulonglong, unsigned long long)
LLSPV_VECTORS(float, float)
LLSPV_VECTORS(double, double)
typedef unsigned int uint;

struct dim3 {
  unsigned x, y, z;
  constexpr __host__ __device__ dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr __host__ __device__ dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr __host__ __device__ operator uint3() const { return {x, y, z}; }
};
