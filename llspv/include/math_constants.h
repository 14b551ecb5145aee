/* CUDA's commonest constants. Part of llspv_gpu.h, with those that nvcc gets from <math.h>. */
#pragma once

#define CUDART_INF_F __builtin_inff()
#define CUDART_NAN_F __builtin_nanf("")
#define CUDART_PI_F 3.14159265358979323846f
#define CUDART_INF __builtin_inf()
#define CUDART_NAN __builtin_nan("")
#define CUDART_PI 3.14159265358979323846
#define INFINITY CUDART_INF_F
#define NAN CUDART_NAN_F
#define M_PI CUDART_PI
