// A "cuda" device for the CPU wheel of PyTorch. Its tensors live in the cpu target's device memory.
//
// PyTorch itself tells them from "cpu" tensors, so an extension's operator runs its CUDA kernel for
// one kind and its CPU kernel for the other. There is one device, with one stream.
#pragma once
#include <ATen/core/Generator.h>
#include <c10/core/Allocator.h>
#include <c10/core/Stream.h>
#include <cuda_runtime.h>

namespace gpuci::pytorch {

inline const c10::Device kDevice(c10::kCUDA, 0);
inline const c10::Stream kStream(c10::Stream::DEFAULT, kDevice);

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  TORCH_CHECK(false, "CUDA error: ", cudaGetErrorString(error));
}

// An index of -1 stands for the current device.
inline void check_index(c10::DeviceIndex index) {
  if (index > 0) check(cudaErrorInvalidDevice);
}

c10::Allocator* device_allocator();
c10::Allocator* pinned_allocator();

// Lets PyTorch's CPU kernels reach device memory, for as long as the result lasts. For an
// extension's host code to reach it is a finding.
c10::DataPtr open_to_host(void* data);

// The checks cannot see PyTorch's own writes. This tells them that a whole allocation has been set.
void count_as_set(void* allocation);

// The generator that makes a "cuda" generator's numbers.
at::Generator on_host(const at::Generator& generator);

}  // namespace gpuci::pytorch
