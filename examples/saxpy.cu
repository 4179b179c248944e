// The smallest complete program: warm up, time, check.
#include "check.cuh"
#include "gpuci.h"

__global__ void saxpy(float a, const float* x, const float* y, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a * x[i] + y[i];
}

int main() {
  const int n = 1 << 20, threads = 256, blocks = (n + threads - 1) / threads;
  HostArray<float> x(n), y(n);
  for (int i = 0; i < n; ++i) x[i] = i % 100, y[i] = 1 + i % 7;
  const DeviceArray<float> device_x(x), device_y(y), out(n);

  GPUCI_WARMUP_START()
    saxpy<<<blocks, threads>>>(2, device_x.data, device_y.data, out.data, n);
  GPUCI_WARMUP_END()
  GPUCI_BENCHMARK_START("saxpy", gpuci::bytes(12.0 * n))
    saxpy<<<blocks, threads>>>(2, device_x.data, device_y.data, out.data, n);
  GPUCI_BENCHMARK_END()

  const HostArray<float> result = out.download();
  for (int i = 0; i < n; ++i) expect_near("out", i, result[i], 2 * x[i] + y[i], 0);
  gpuci_print_results();
}
