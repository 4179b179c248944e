#pragma once
#include <cooperative_groups.h>

#define EXPECT(condition) \
  if (!(condition)) printf("%s:%d: expected %s\n", __FILE__, __LINE__, #condition), exit(1)

template <class T = float>
T* unset(size_t count) {
  T* data = nullptr;
  cudaMalloc(&data, count * sizeof(T));
  return data;
}

// Holds 1, 2, 3 and so on.
template <class T = float>
T* counting(size_t count) {
  T *data = unset<T>(count), *values = new T[count];
  for (size_t i = 0; i < count; ++i) values[i] = i + 1;
  cudaMemcpy(data, values, count * sizeof(T), cudaMemcpyHostToDevice);
  delete[] values;
  return data;
}

template <class T>
T fetch(const T* address) {
  T value{};
  EXPECT(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost) == cudaSuccess);
  return value;
}

template <class... Arguments>
void launch_together(void (*kernel)(Arguments...), int blocks, int threads, Arguments... values) {
  void* arguments[] = {&values...};
  EXPECT(cudaLaunchCooperativeKernel((void*)kernel, blocks, threads, arguments) == cudaSuccess);
}

__device__ inline int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
