// Plain C: out[i] = sqrt(in[i]) * factor. A kernel's pointers are buffers.
#include <math.h>

[[clang::device_kernel]] void scale(float *out, const float *in, float factor) {
  unsigned long i = __builtin_spirv_global_invocation_id(0);
  out[i] = sqrtf(in[i]) * factor;
}
