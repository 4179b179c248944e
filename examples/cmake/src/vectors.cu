#include "vectors.h"

#include <stdexcept>

constexpr int kBlock = 256;

__global__ void scale_kernel(float* values, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= factor;
}

__global__ void sum_kernel(const float* values, float* total, int n) {
  __shared__ float partial[kBlock];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < n ? values[i] : 0;
  for (int half = kBlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// A copy of a vector on the GPU.
struct OnDevice {
  explicit OnDevice(const std::vector<float>& values) : size(values.size()) {
    check(cudaMalloc(&data, size * sizeof(float)));
    check(cudaMemcpy(data, values.data(), size * sizeof(float), cudaMemcpyHostToDevice));
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data); }

  int blocks() const { return size / kBlock + 1; }

  std::vector<float> read() const {
    check(cudaGetLastError());
    std::vector<float> values(size);
    check(cudaMemcpy(values.data(), data, size * sizeof(float), cudaMemcpyDeviceToHost));
    return values;
  }

  int size;
  float* data = nullptr;
};

}  // namespace

std::vector<float> scale(const std::vector<float>& values, float factor) {
  OnDevice copy(values);
  scale_kernel<<<copy.blocks(), kBlock>>>(copy.data, factor, copy.size);
  return copy.read();
}

float sum(const std::vector<float>& values) {
  OnDevice copy(values), total({0.0f});
  sum_kernel<<<copy.blocks(), kBlock>>>(copy.data, total.data, copy.size);
  return total.read()[0];
}
