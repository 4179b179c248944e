#pragma once

namespace sides {
inline __host__ __device__ int which_side() {
#ifdef __CUDA_ARCH__
  return 2;
#else
  return 1;
#endif
}
}  // namespace sides
