// Work that device code issues. The work runs after the issuing kernel has ended, as a device
// allows.
#include "work.h"

namespace gpuci::cpu {
namespace {

struct Child {
  Work work;
  bool is_tail;
};
std::vector<Child>* children;

}  // namespace

void add_child(const Work& work, cudaStream_t stream) {
  DeviceLock lock;
  if (!children) children = new std::vector<Child>;
  children->push_back({work, stream == cudaStreamTailLaunch});
}

void drop_children() { delete std::exchange(children, nullptr); }

// A child's own children run before its next sibling, since the child is not complete without them.
cudaError_t run_children() {
  const std::vector<Child>* own = std::exchange(children, nullptr);
  if (!own) return cudaSuccess;
  cudaError_t error = cudaSuccess;
  for (bool tails : {false, true}) {
    for (const Child& child : *own) {
      if (child.is_tail == tails && !error) error = child.work.run();
    }
  }
  delete own;
  return error;
}

}  // namespace gpuci::cpu
