// Host and device code each see their own __CUDA_ARCH__.
#include "expect.h"

#ifdef __CUDA_ARCH__
#define EITHER __host__ __device__
#define LIMIT 256
#else
#define EITHER
#define LIMIT 128
#endif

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
#endif
}
