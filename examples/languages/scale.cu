// CUDA: out[i] = sqrt(in[i]) * factor.
extern "C" __global__ void scale(float *out, const float *in, float factor) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = sqrtf(in[i]) * factor;
}
