// Shared memory and barriers, and two named benchmarks in one program.
#include "check.cuh"
#include "gpuci.h"

#ifdef GPUCI_CPU
constexpr int kSize = 70;
#else
constexpr int kSize = 1030;
#endif

template <int Tile>
__global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[Tile][Tile], b_tile[Tile][Tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  float sum = 0;
  for (int start = 0; start < n; start += Tile) {
    a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    b_tile[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < Tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

template <int Tile>
void run(const char* name, const HostArray<float>& a, const HostArray<float>& b) {
  const int n = kSize, tiles = (n + Tile - 1) / Tile;
  const dim3 grid(tiles, tiles), block(Tile, Tile);
  const DeviceArray<float> device_a(a), device_b(b), c(n * n);

  GPUCI_WARMUP_START()
    matmul<Tile><<<grid, block>>>(device_a.data, device_b.data, c.data, n);
  GPUCI_WARMUP_END()
  GPUCI_BENCHMARK_START(name, gpuci::flops(2.0 * n * n * n))
    matmul<Tile><<<grid, block>>>(device_a.data, device_b.data, c.data, n);
  GPUCI_BENCHMARK_END()

  const HostArray<float> result = c.download();
  for (int row = 0; row < n; ++row) {
    HostArray<float> expected(n);
    for (int k = 0; k < n; ++k) {
      for (int column = 0; column < n; ++column)
        expected[column] += a[row * n + k] * b[k * n + column];
    }
    for (int column = 0; column < n; ++column)
      expect_near("c", row * n + column, result[row * n + column], expected[column], 0);
  }
}

int main() {
  // Small whole numbers, so that the sums are exact in any order.
  HostArray<float> a(kSize * kSize), b(kSize * kSize);
  for (int i = 0; i < kSize * kSize; ++i) a[i] = i % 11 - 4, b[i] = i % 13 - 5;
  run<16>("tile 16", a, b);
  run<32>("tile 32", a, b);
  gpuci_print_results();
}
