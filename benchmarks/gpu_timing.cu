// Kernels that last from 2 us to 10 ms. gpu_timing.py times the same launches in three ways.
#include "gpuci.h"

namespace {

// Of a length known in advance, whatever the GPU and its clock.
__global__ void measured_wait(unsigned long long nanoseconds) {
  const unsigned long long start = gpuci::detail::device_nanoseconds();
  while (gpuci::detail::device_nanoseconds() - start < nanoseconds) {
  }
}

// Bound by memory, so that the state of the L2 cache matters.
__global__ void measured_copy(const float4* from, float4* to) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

struct Case {
  const char* name;
  unsigned long long wait_ns;
  size_t copy_bytes;
};

constexpr size_t kLargestCopy = 512 << 20;
constexpr Case kCases[] = {
    {"wait 2 us", 2000, 0},       {"wait 10 us", 10000, 0},          {"wait 100 us", 100000, 0},
    {"wait 1 ms", 1000000, 0},    {"wait 10 ms", 10000000, 0},       {"copy 1 MiB", 0, 1 << 20},
    {"copy 16 MiB", 0, 16 << 20}, {"copy 512 MiB", 0, kLargestCopy},
};

float4* allocate() {
  float4* buffer = nullptr;
  cudaMalloc(&buffer, kLargestCopy);
  cudaMemset(buffer, 1, kLargestCopy);
  gpuci_check_error("allocating");
  return buffer;
}

}  // namespace

extern "C" void launch(int number) {
  static float4 *const from = allocate(), *const to = allocate();
  const Case& chosen = kCases[number];
  if (chosen.wait_ns) {
    measured_wait<<<1, 1>>>(chosen.wait_ns);
  } else {
    measured_copy<<<chosen.copy_bytes / sizeof(float4) / 256, 256>>>(from, to);
  }
}

int main() {
  for (const Case& each : kCases) {
    GPUCI_WARMUP_START()
      launch(&each - kCases);
    GPUCI_WARMUP_END()
    GPUCI_BENCHMARK_START(each.name)
      launch(&each - kCases);
    GPUCI_BENCHMARK_END()
  }
}
