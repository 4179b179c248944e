#pragma once
#include "cuda_runtime.h"
#include "gpuci_cpu/async_copy.h"

GPUCI_INLINE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes,
                                          size_t zeros = 0) {
  using namespace gpuci::cpu;
  if (zeros == 0 && bytes == 16) return copy_pieces<16>(to, from, bytes, 0, 1);
  if (zeros == 0 && bytes == 8) return copy_pieces<8>(to, from, bytes, 0, 1);
  copy_share(to, from, bytes - zeros);
  for (size_t i = bytes - zeros; i < bytes; ++i) static_cast<char*>(to)[i] = 0;
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
