#pragma once
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Exits with 1 unless the two agree. NaN agrees with nothing.
inline void expect_near(const char* what, int index, double actual, double expected,
                        double tolerance) {
  if (std::fabs(actual - expected) <= tolerance) return;
  std::printf("%s[%d] is %g, but should be %g\n", what, index, actual, expected);
  std::exit(1);
}

// No call here is checked: gpuci fails a program that meets any CUDA error.
template <class T>
struct DeviceArray {
  explicit DeviceArray(size_t count) : count(count) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 0, count * sizeof(T));
  }
  explicit DeviceArray(const std::vector<T>& host) : DeviceArray(host.size()) {
    cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  std::vector<T> download() const {
    std::vector<T> host(count);
    cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }

  const size_t count;
  T* data = nullptr;
};
