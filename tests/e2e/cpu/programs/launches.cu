#include <utility>

#include "expect.h"

__global__ void add(int* out, int amount = 1) { atomicAdd(out, amount); }
__global__ void overloaded(int* out) { *out = 1; }
__global__ void overloaded(float* out) { *out = 2; }
extern "C" __global__ void __launch_bounds__(64, 2) bounded(int* out) { *out = blockDim.x; }

namespace outer::inner {
template <class T, int Step = (3 > 2)>
__global__ void step(T* out) {
  *out += Step;
}
}  // namespace outer::inner

template <class... Values>
__global__ void total(int* out, Values... values) {
  *out = (values + ...);
}

template <class Function>
__global__ void apply(int* out, Function function) {
  out[threadIdx.x] = function(threadIdx.x);
}

struct Counted {
  Counted() : value{5} {}
  __host__ __device__ Counted(const Counted& other) : value(other.value) {}
  __host__ __device__ bool operator<(const Counted& other) const { return value < other.value; }
  __device__ __noinline__ int bump() { return ++value; }
  int value;
};

// Each thread has parameters of its own.
__global__ void mutate(int* out, Counted counted) {
  out += threadIdx.x;
  __syncthreads();
  *out = counted.bump();
}

__global__ void coordinates(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[block * 30 + thread] += 1;
}

int launch_and_give_two(int* out) {
  add<<<1, 7>>>(out);
  return 2;
}

#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

int main() {
  int* out = managed<int>(1024);
  const auto taken = [&] { return wait(), std::exchange(*out, 0); };

  add<<<3, 5>>>(out);
  EXPECT(taken() == 15);
  if (out) ::add<<<1, 1, 0, 0>>>(out, 4);
  EXPECT(taken() == 4);
  // clang-format off
  if (!out) return 1;
  else ::add<<<8 >> 2, 1>>>(out, launch_and_give_two(out));
  // clang-format on
  EXPECT(taken() == 11);
  LAUNCH(overloaded, out);
  EXPECT(taken() == 1);
  out ? add<<<1, 2>>>(out) : add<<<1, 3>>>(out);
  EXPECT(taken() == 2);
  outer::inner::step<<<1, 1>>>(out);
  outer::inner::step<int, (8 >> 1)><<<dim3{1, 1}, static_cast<int>(1)>>>(out);
  EXPECT(taken() == 5);
  total<<<1, 1>>>(out, 1, 2, 3);
  EXPECT(taken() == 6);

  void (*table[])(int*) = {overloaded, bounded};
  table[1]<<<1, 64>>>(out);
  EXPECT(taken() == 64);
  if (out) (*table[0])<<<1, 1>>>(out);
  EXPECT(taken() == 1);
  int amount = 9;
  void* arguments[] = {&out, &amount};
  EXPECT(cudaLaunchKernel(add, 1, 2, arguments) == cudaSuccess);
  EXPECT(taken() == 18);

  apply<<<1, 4>>>(out, [=] __device__(int i) { return i * amount; });
  wait();
  EXPECT(out[3] == 27);
  mutate<<<1, 4>>>(out, Counted());
  wait();
  EXPECT(out[0] == 6 && out[3] == 6);

  int grid, block;
  const auto little = [](int) { return 0; };
  cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, bounded, little);
  EXPECT(grid > 0 && block == 64);
  const auto fits_only_a_warp = [](int threads) { return threads > 32 ? 1 << 20 : 0; };
  cudaOccupancyMaxPotentialBlockSizeVariableSMem(&grid, &block, bounded, fits_only_a_warp);
  EXPECT(grid > 0 && block == 32);

  int* cells = managed<int>(24 * 30);
  coordinates<<<dim3(2, 3, 4), dim3(5, 3, 2)>>>(cells);
  wait();
  for (int i = 0; i < 24 * 30; ++i) EXPECT(cells[i] == 1);
  EXPECT(R"(k<<<1, 1>>>() __global__)"[1] == '<' && 1'000 == 1000);
}
