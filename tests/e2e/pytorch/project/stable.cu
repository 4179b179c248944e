// The stable ABI.
#define USE_CUDA
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

using torch::stable::Tensor;

__global__ void double_each(const float* in, float* out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }

Tensor doubled(Tensor in) {
  const torch::stable::accelerator::DeviceGuard guard(in.get_device_index());
  void* stream;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(in.get_device_index(), &stream));
  Tensor out = torch::stable::empty_like(in);
  double_each<<<1, in.numel(), 0, cudaStream_t(stream)>>>(in.const_data_ptr<float>(),
                                                          out.mutable_data_ptr<float>());
  return out;
}

STABLE_TORCH_LIBRARY(stable, m) { m.def("doubled(Tensor x) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(stable, CUDA, m) { m.impl("doubled", TORCH_BOX(&doubled)); }
