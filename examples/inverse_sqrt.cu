// A bare kernel: gpuci builds its arguments, launches it, and checks it against reference.py.
__global__ void inverse_sqrt(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  // A rough estimate from the exponent's bits, then two steps of Newton's method.
  float estimate = __int_as_float(0x5f3759df - (__float_as_int(x[i]) >> 1));
  for (int step = 0; step < 2; ++step) estimate *= 1.5f - 0.5f * x[i] * estimate * estimate;
  y[i] = estimate;
}
