/* The part of <math.h> that llspv provides on a device. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define M_E 2.71828182845904523536
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_SQRT2 1.41421356237309504880
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)

#define LLSPV_1(name) double name(double); float name##f(float);
#define LLSPV_2(name) double name(double, double); float name##f(float, float);
#define LLSPV_TO(result, name) result name(double), name##f(float);
#define LLSPV_WITH(name, second) double name(double, second); float name##f(float, second);
LLSPV_1(acos) LLSPV_1(acosh) LLSPV_1(asin) LLSPV_1(asinh) LLSPV_1(atan) LLSPV_1(atanh) LLSPV_1(cbrt) LLSPV_1(ceil)
LLSPV_1(cos) LLSPV_1(cosh) LLSPV_1(erf) LLSPV_1(erfc) LLSPV_1(exp) LLSPV_1(exp2) LLSPV_1(expm1) LLSPV_1(fabs)
LLSPV_1(floor) LLSPV_1(lgamma) LLSPV_1(log) LLSPV_1(log10) LLSPV_1(log1p) LLSPV_1(log2) LLSPV_1(logb)
LLSPV_1(nearbyint) LLSPV_1(rint) LLSPV_1(round) LLSPV_1(sin) LLSPV_1(sinh) LLSPV_1(sqrt) LLSPV_1(tan) LLSPV_1(tanh)
LLSPV_1(tgamma) LLSPV_1(trunc)
LLSPV_2(atan2) LLSPV_2(copysign) LLSPV_2(fdim) LLSPV_2(fmax) LLSPV_2(fmin) LLSPV_2(fmod) LLSPV_2(hypot)
LLSPV_2(nextafter) LLSPV_2(pow) LLSPV_2(remainder)
LLSPV_TO(int, ilogb) LLSPV_TO(long, lrint) LLSPV_TO(long, lround) LLSPV_TO(long long, llrint) LLSPV_TO(long long, llround)
LLSPV_WITH(ldexp, int) LLSPV_WITH(scalbn, int) LLSPV_WITH(frexp, int *)
double fma(double, double, double), modf(double, double *), remquo(double, double, int *);
float fmaf(float, float, float), modff(float, float *), remquof(float, float, int *);

#ifdef __cplusplus
}
#endif
