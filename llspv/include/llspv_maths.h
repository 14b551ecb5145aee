/* The maths of CUDA and HIP. Part of llspv_gpu.h. llspv knows the functions of libdevice by name, on every target. */
#pragma once
#include "math_constants.h"

#define LLSPV_PURE extern "C" __device__ __attribute__((const))
#define LLSPV_WRAP(result, name, symbol, parameters, arguments) \
  LLSPV_DEVICE result name parameters { return __nv_##symbol arguments; }
/* libdevice's function, and the C function of the same name. */
#define LLSPV_FORMS(purity, result, name, parameters, arguments) \
  purity result __nv_##name parameters; \
  LLSPV_WRAP(result, name, name, parameters, arguments)
/* Declaring the overloads in std first keeps the host's <cmath> from claiming them for the device. */
#define LLSPV_LIBM(purity, result, name, parameters, arguments) \
  LLSPV_FORMS(purity, result(double), name, parameters(double), arguments) \
  LLSPV_FORMS(purity, result(float), name##f, parameters(float), arguments) \
  LLSPV_WRAP(result(float), name, name##f, parameters(float), arguments) \
  namespace std { using ::name; }

#define LLSPV_REAL(T) T
#define LLSPV_INT(T) int
#define LLSPV_LONG(T) long long
#define LLSPV_VOID(T) void
#define LLSPV_X(T) (T x)
#define LLSPV_XY(T) (T x, T y)
#define LLSPV_XYZ(T) (T x, T y, T z)
#define LLSPV_XN(T) (T x, int y)
#define LLSPV_X_INT_OUT(T) (T x, int *y)
#define LLSPV_X_OUT(T) (T x, T *y)
#define LLSPV_X_OUT_OUT(T) (T x, T *y, T *z)
#define LLSPV_XY_INT_OUT(T) (T x, T y, int *z)
#define LLSPV_1(name) LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, name, LLSPV_X, (x))
/* With operands of two types, the result is a float only if neither is a double or an integer. */
#define LLSPV_2(name) \
  LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, name, LLSPV_XY, (x, y)) \
  template <class A, class B, class = decltype(double(A()) + double(B()))> LLSPV_DEVICE double name(A x, B y) { \
    return name(double(x), double(y)); \
  }

LLSPV_1(acos) LLSPV_1(acosh) LLSPV_1(asin) LLSPV_1(asinh) LLSPV_1(atan) LLSPV_1(atanh) LLSPV_1(cbrt) LLSPV_1(ceil)
LLSPV_1(cos) LLSPV_1(cosh) LLSPV_1(cospi) LLSPV_1(erf) LLSPV_1(erfc) LLSPV_1(exp) LLSPV_1(exp10) LLSPV_1(exp2)
LLSPV_1(expm1) LLSPV_1(fabs) LLSPV_1(floor) LLSPV_1(lgamma) LLSPV_1(log) LLSPV_1(log10) LLSPV_1(log1p) LLSPV_1(log2)
LLSPV_1(logb) LLSPV_1(nearbyint) LLSPV_1(rint) LLSPV_1(round) LLSPV_1(rsqrt) LLSPV_1(sin) LLSPV_1(sinh) LLSPV_1(sinpi)
LLSPV_1(sqrt) LLSPV_1(tan) LLSPV_1(tanh) LLSPV_1(tgamma) LLSPV_1(trunc)
LLSPV_2(atan2) LLSPV_2(copysign) LLSPV_2(fdim) LLSPV_2(fmax) LLSPV_2(fmin) LLSPV_2(fmod) LLSPV_2(hypot)
LLSPV_2(nextafter) LLSPV_2(pow) LLSPV_2(remainder)
LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, fma, LLSPV_XYZ, (x, y, z))
LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, ldexp, LLSPV_XN, (x, y))
LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, scalbn, LLSPV_XN, (x, y))
LLSPV_LIBM(LLSPV_PURE, LLSPV_REAL, powi, LLSPV_XN, (x, y))
LLSPV_LIBM(LLSPV_PURE, LLSPV_INT, ilogb, LLSPV_X, (x))
LLSPV_LIBM(LLSPV_PURE, LLSPV_LONG, llrint, LLSPV_X, (x))
LLSPV_LIBM(LLSPV_PURE, LLSPV_LONG, llround, LLSPV_X, (x))
LLSPV_LIBM(LLSPV_PURE, LLSPV_LONG, lrint, LLSPV_X, (x))
LLSPV_LIBM(LLSPV_PURE, LLSPV_LONG, lround, LLSPV_X, (x))
LLSPV_LIBM(extern "C" __device__, LLSPV_REAL, frexp, LLSPV_X_INT_OUT, (x, y))
LLSPV_LIBM(extern "C" __device__, LLSPV_REAL, modf, LLSPV_X_OUT, (x, y))
LLSPV_LIBM(extern "C" __device__, LLSPV_REAL, remquo, LLSPV_XY_INT_OUT, (x, y, z))
LLSPV_LIBM(extern "C" __device__, LLSPV_VOID, sincos, LLSPV_X_OUT_OUT, (x, y, z))
LLSPV_LIBM(extern "C" __device__, LLSPV_VOID, sincospi, LLSPV_X_OUT_OUT, (x, y, z))
LLSPV_DEVICE float pow(float x, int n) { return powif(x, n); }
LLSPV_DEVICE double pow(double x, int n) { return powi(x, n); }

#define LLSPV_TEST(name) \
  LLSPV_DEVICE bool name(float x) { return __builtin_##name(x); } \
  LLSPV_DEVICE bool name(double x) { return __builtin_##name(x); } \
  namespace std { using ::name; }
LLSPV_TEST(isnan) LLSPV_TEST(isinf) LLSPV_TEST(isfinite) LLSPV_TEST(signbit)

LLSPV_DEVICE int abs(int x) { return x < 0 ? -x : x; }
LLSPV_DEVICE long abs(long x) { return x < 0 ? -x : x; }
LLSPV_DEVICE long long abs(long long x) { return x < 0 ? -x : x; }
LLSPV_DEVICE float abs(float x) { return fabsf(x); }
LLSPV_DEVICE double abs(double x) { return fabs(x); }
LLSPV_DEVICE long labs(long x) { return abs(x); }
LLSPV_DEVICE long long llabs(long long x) { return abs(x); }
namespace std { using ::abs; }

/* min and max take any two numbers, and of a NaN and a number they give the number. */
#define LLSPV_EXTREME(name, op) \
  template <class A, class B, class T = decltype(A() + B()), class = decltype(T() * 1 < 1)> \
  static LLSPV_BOTH T name(A x, B y) { return T(x) op T(y) || y != y ? T(x) : T(y); }
LLSPV_EXTREME(min, <)
LLSPV_EXTREME(max, >)

/* CUDA's intrinsic __name is libdevice's __nv_name, or for the fast maths __nv_fast_name. */
#define LLSPV_INTRINSIC(result, name, symbol, parameters, arguments) \
  LLSPV_PURE result __nv_##symbol parameters; \
  LLSPV_WRAP(result, __##name, symbol, parameters, arguments)
#define LLSPV_OF_1(result, name, T) LLSPV_INTRINSIC(result, name, name, (T x), (x))
#define LLSPV_OF_2(T, name) LLSPV_INTRINSIC(T, name, name, (T x, T y), (x, y))
#define LLSPV_OF_3(T, name) LLSPV_INTRINSIC(T, name, name, (T x, T y, T z), (x, y, z))
#define LLSPV_FAST(name) LLSPV_INTRINSIC(float, name, fast_##name, (float x), (x))
#define LLSPV_ROUNDED(result, name, T) \
  LLSPV_OF_1(result, name##_rn, T) LLSPV_OF_1(result, name##_rz, T) LLSPV_OF_1(result, name##_ru, T) \
  LLSPV_OF_1(result, name##_rd, T)
#define LLSPV_CONVERSIONS(name, T) \
  LLSPV_ROUNDED(T, float2##name, float) LLSPV_ROUNDED(T, double2##name, double) \
  LLSPV_ROUNDED(float, name##2float, T) LLSPV_ROUNDED(double, name##2double, T)

LLSPV_FAST(sinf) LLSPV_FAST(cosf) LLSPV_FAST(tanf) LLSPV_FAST(expf) LLSPV_FAST(exp10f) LLSPV_FAST(logf)
LLSPV_FAST(log2f) LLSPV_FAST(log10f)
LLSPV_INTRINSIC(float, powf, fast_powf, (float x, float y), (x, y))
LLSPV_INTRINSIC(float, fdividef, fast_fdividef, (float x, float y), (x, y))
LLSPV_DEVICE float fdividef(float x, float y) { return x / y; }
LLSPV_DEVICE void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
LLSPV_OF_1(float, saturatef, float) LLSPV_OF_1(float, frcp_rn, float) LLSPV_OF_1(float, fsqrt_rn, float)
LLSPV_OF_1(float, frsqrt_rn, float) LLSPV_OF_1(double, drcp_rn, double) LLSPV_OF_1(double, dsqrt_rn, double)
LLSPV_OF_2(float, fadd_rn) LLSPV_OF_2(float, fsub_rn) LLSPV_OF_2(float, fmul_rn) LLSPV_OF_2(float, fdiv_rn)
LLSPV_OF_2(double, dadd_rn) LLSPV_OF_2(double, dsub_rn) LLSPV_OF_2(double, dmul_rn) LLSPV_OF_2(double, ddiv_rn)
LLSPV_OF_3(float, fmaf_rn) LLSPV_OF_3(double, fma_rn) LLSPV_OF_3(unsigned, byte_perm) LLSPV_OF_3(unsigned, usad)
LLSPV_INTRINSIC(unsigned, sad, sad, (int x, int y, unsigned z), (x, y, z))
LLSPV_OF_1(int, clz, int) LLSPV_OF_1(int, clzll, long long) LLSPV_OF_1(int, ffs, int) LLSPV_OF_1(int, ffsll, long long)
LLSPV_OF_1(int, popc, unsigned) LLSPV_OF_1(int, popcll, unsigned long long)
LLSPV_OF_1(unsigned, brev, unsigned) LLSPV_OF_1(unsigned long long, brevll, unsigned long long)
LLSPV_OF_2(int, mul24) LLSPV_OF_2(int, mulhi) LLSPV_OF_2(int, hadd) LLSPV_OF_2(int, rhadd)
LLSPV_OF_2(unsigned, umul24) LLSPV_OF_2(unsigned, umulhi) LLSPV_OF_2(unsigned, uhadd) LLSPV_OF_2(unsigned, urhadd)
LLSPV_OF_2(long long, mul64hi) LLSPV_OF_2(unsigned long long, umul64hi)
LLSPV_OF_1(int, float_as_int, float) LLSPV_OF_1(float, int_as_float, int)
LLSPV_OF_1(unsigned, float_as_uint, float) LLSPV_OF_1(float, uint_as_float, unsigned)
LLSPV_OF_1(long long, double_as_longlong, double) LLSPV_OF_1(double, longlong_as_double, long long)
LLSPV_CONVERSIONS(int, int) LLSPV_CONVERSIONS(uint, unsigned) LLSPV_CONVERSIONS(ll, long long)
LLSPV_CONVERSIONS(ull, unsigned long long) LLSPV_ROUNDED(float, double2float, double)
