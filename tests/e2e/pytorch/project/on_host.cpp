// Takes any tensor for a "cpu" one, as an extension does when its CUDA code was left out.
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>

double first(torch::stable::Tensor x) { return *x.const_data_ptr<float>(); }

STABLE_TORCH_LIBRARY(on_host, m) { m.def("first(Tensor x) -> float"); }
STABLE_TORCH_LIBRARY_IMPL(on_host, CompositeExplicitAutograd, m) {
  m.impl("first", TORCH_BOX(&first));
}
