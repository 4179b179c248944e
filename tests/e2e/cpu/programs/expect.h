// These programs check themselves, and run on the cpu target and on a real GPU alike.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
  if (!(condition)) printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition), exit(1)

// Zeroed managed memory.
template <class T>
T* managed(size_t count) {
  T* data = nullptr;
  EXPECT(cudaMallocManaged(&data, count * sizeof(T)) == cudaSuccess);
  cudaMemset(data, 0, count * sizeof(T));
  cudaDeviceSynchronize();
  return data;
}

inline void wait() { EXPECT(cudaDeviceSynchronize() == cudaSuccess); }
