// Two kernels on the cpu target, each against a plain loop that does the same work.
#include <chrono>

constexpr int kElements = 1 << 20, kSide = 256, kTile = 16, kRounds = 21;

__global__ void add(const float* a, const float* b, float* c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kElements) c[i] = a[i] + b[i];
}

__global__ void matmul(const float* a, const float* b, float* c) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < kSide; start += kTile) {
    a_tile[y][x] = a[row * kSide + start + x];
    b_tile[y][x] = b[(start + y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

void add_in_a_loop(const float* a, const float* b, float* c) {
  for (int i = 0; i < kElements; ++i) c[i] = a[i] + b[i];
}

void matmul_in_a_loop(const float* a, const float* b, float* c) {
  for (int i = 0; i < kSide * kSide; ++i) {
    float sum = 0;
    for (int k = 0; k < kSide; ++k) sum += a[i / kSide * kSide + k] * b[k * kSide + i % kSide];
    c[i] = sum;
  }
}

template <class Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  cudaDeviceSynchronize();
  const auto taken = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(taken).count();
}

double median(double (&times)[kRounds]) {
  std::sort(times, times + kRounds);
  return times[kRounds / 2];
}

using Function = void (*)(const float*, const float*, float*);

// Returns whether the kernel gave the loop's answer, within the target.
bool compare(const char* name, Function kernel, dim3 grid, dim3 block, Function loop,
             double target_ms) {
  float *a, *b, *by_kernel, *by_loop;
  for (float** buffer : {&a, &b, &by_kernel, &by_loop})
    cudaMallocManaged(buffer, kElements * sizeof(float));
  for (int i = 0; i < kElements; ++i) a[i] = i % 7, b[i] = i % 5, by_kernel[i] = by_loop[i] = 0;

  double kernel_ms[kRounds], loop_ms[kRounds];
  for (int round = 0; round < kRounds; ++round) {
    kernel_ms[round] = milliseconds([&] { kernel<<<grid, block>>>(a, b, by_kernel); });
    loop_ms[round] = milliseconds([&] { loop(a, b, by_loop); });
  }
  const double ms = median(kernel_ms);
  printf("%-20s %6.1f ms (target %g), %4.1f times a plain loop\n", name, ms, target_ms,
         ms / median(loop_ms));
  return std::equal(by_kernel, by_kernel + kElements, by_loop) && ms <= target_ms;
}

int main() {
  const dim3 tiles(kSide / kTile, kSide / kTile), tile(kTile, kTile);
  bool met = compare("vector add, 2^20", add, kElements / 256, 256, add_in_a_loop, 10);
  met &= compare("tiled matmul, 256^3", matmul, tiles, tile, matmul_in_a_loop, 150);
  return !met;
}
