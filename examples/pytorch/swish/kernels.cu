// These headers compile in less than half the time of <torch/extension.h>.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

template <bool kSlope, class T>
__global__ void swish(const T* in, T* out, int64_t n) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i >= n) return;
  const float x = in[i], s = 1 / (1 + expf(-x));
  out[i] = kSlope ? s + x * s * (1 - s) : x * s;
}

template <bool kSlope>
at::Tensor launch(const at::Tensor& input) {
  const c10::cuda::CUDAGuard guard(input.device());
  const at::Tensor in = input.contiguous(), out = at::empty_like(in);
  const int64_t n = in.numel(), blocks = (n + 255) / 256;
  if (n == 0) return out;
  const cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  const auto run = [&](auto zero) {
    using T = decltype(zero);
    swish<kSlope><<<blocks, 256, 0, stream>>>(in.data_ptr<T>(), out.data_ptr<T>(), n);
  };
  in.scalar_type() == at::kHalf ? run(at::Half()) : run(float());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return out;
}

TORCH_LIBRARY(swish, m) {
  m.def("forward(Tensor input) -> Tensor");
  m.def("slope(Tensor input) -> Tensor");
}

TORCH_LIBRARY_IMPL(swish, CUDA, m) {
  m.impl("forward", launch<false>);
  m.impl("slope", launch<true>);
}
