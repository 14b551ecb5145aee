// Plain C++, with a template and a lambda: out[i] = sqrt(in[i]) * factor.
#include <math.h>

template <class Function> void transform(float *out, const float *in, Function function) {
  auto i = __builtin_spirv_global_invocation_id(0);
  out[i] = function(in[i]);
}

extern "C" [[clang::device_kernel]] void scale(float *out, const float *in, float factor) {
  transform(out, in, [&] (float x) { return sqrtf(x) * factor; });
}
