// Host and device code each see their own __CUDA_ARCH__.
#include "expect.h"

#ifdef __CUDA_ARCH__
#define EITHER __host__ __device__
#define LIMIT 256
#else
#define EITHER
#define LIMIT 128
#endif

// Device code needs this header sooner than host code does.
#ifdef __CUDA_ARCH__
#include "side.h"
#endif
namespace sides {
__host__ __device__ int twice_the_side() {
#ifdef __CUDA_ARCH__
  return 2 * which_side();
#else
  return 0;
#endif
}
}  // namespace sides
struct Between {};
struct AlsoBetween {};
#include "side.h"

namespace sides {

#if __CUDA_ARCH__ >= 700
__device__ int only_on_device() { return 40; }
#endif

struct Probe {
  EITHER int side() const {
#ifdef __CUDA_ARCH__
    return 2;
#else
    return 1;
#endif
  }
};

struct Base {
  __host__ __device__ Base(int a, int b) : sum(a + b) {}
  int sum;
};

struct Made : Base {
  __host__ __device__ Made(float side);
  const int side, same;
};

#ifdef __CUDA_ARCH__
__attribute__((always_inline)) inline __host__ __device__ Made::Made(float side)
    : Base(1, 1), side(__float2int_rn(side)), same(3) {}
#else
inline __host__ __device__ Made::Made(float side) : Base{2, 2}, side(-side), same(3) {}
#endif

__global__ void construct(int* out) {
  const Made made(5);
  *out = made.sum * 100 + made.side * 10 + made.same + twice_the_side() * 1000;
}

__global__ void __launch_bounds__(LIMIT) guarded(int* out) {
#if __CUDA_ARCH__ >= 700
  *out = only_on_device() + Probe().side();
#endif
}

}  // namespace sides

#ifndef __CUDA_ARCH__
int only_on_host() { return 7; }
#endif

int main() {
#ifdef __CUDA_ARCH__
  return 1;
#else
  int* out = managed<int>(1);
  sides::guarded<<<1, 256>>>(out);
  wait();
  EXPECT(*out == 42 && sides::Probe().side() == 1 && only_on_host() == 7);
  sides::construct<<<1, 1>>>(out);
  wait();
  EXPECT(*out == 4253 && sides::which_side() == 1 && sides::Made(5).sum == 4 &&
         sides::Made(5).side == -5);
#endif
}
