#pragma once
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// Exits with 1 unless the two agree. NaN agrees with nothing.
inline void expect_near(const char* what, int index, double actual, double expected,
                        double tolerance) {
  if (fabs(actual - expected) <= tolerance) return;
  printf("%s[%d] is %g, but should be %g\n", what, index, actual, expected);
  exit(1);
}

// Zeroed. The C++ library's vector would take longer to compile than the examples themselves.
template <class T>
struct HostArray {
  explicit HostArray(size_t count) : count(count), data(new T[count]()) {}
  HostArray(HostArray&& other) : count(other.count), data(other.data) { other.data = nullptr; }
  ~HostArray() { delete[] data; }
  T& operator[](size_t index) const { return data[index]; }

  const size_t count;
  T* data;
};

// No call here is checked: gpuci fails a program that meets any CUDA error.
template <class T>
struct DeviceArray {
  explicit DeviceArray(size_t count) : count(count) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemset(data, 0, count * sizeof(T));
  }
  explicit DeviceArray(const HostArray<T>& host) : DeviceArray(host.count) {
    cudaMemcpy(data, host.data, count * sizeof(T), cudaMemcpyHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  HostArray<T> download() const {
    HostArray<T> host(count);
    cudaMemcpy(host.data, data, count * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }

  const size_t count;
  T* data = nullptr;
};
