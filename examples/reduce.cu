// Warp shuffles and an atomic.
#include "check.cuh"
#include "gpuci.h"

__device__ int warp_sum(int value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2)
    value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void sum(const int* values, int* total, int n) {
  __shared__ int warp_totals[32];
  const int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
  int own = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    own += values[i];
  own = warp_sum(own);
  if (lane == 0) warp_totals[warp] = own;
  __syncthreads();
  if (warp != 0) return;
  own = warp_sum(lane < blockDim.x / warpSize ? warp_totals[lane] : 0);
  if (lane == 0) atomicAdd(total, own);
}

int main() {
  const int n = 1000003;
  HostArray<int> values(n);
  int expected = 0;
  for (int i = 0; i < n; ++i) expected += values[i] = 1 + i % 17;
  const DeviceArray<int> device_values(values), total(1);

  const auto run = [&] {
    cudaMemsetAsync(total.data, 0, sizeof(int));
    sum<<<128, 256>>>(device_values.data, total.data, n);
  };
  GPUCI_WARMUP_START()
    run();
  GPUCI_WARMUP_END()
  GPUCI_BENCHMARK_START("sum", gpuci::bytes(4.0 * n))
    run();
  GPUCI_BENCHMARK_END()

  expect_near("total", 0, total.download()[0], expected, 0);
  gpuci_print_results();
}
