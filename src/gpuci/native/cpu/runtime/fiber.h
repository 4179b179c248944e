#pragma once
#include <stddef.h>

#if !defined(__x86_64__) && !defined(GPUCI_PORTABLE_FIBERS)
#define GPUCI_PORTABLE_FIBERS
#endif
#ifdef GPUCI_PORTABLE_FIBERS
#include <ucontext.h>
#endif

namespace gpuci::cpu {

// Twice a device's limit on local memory. Pages cost nothing until they are touched.
constexpr size_t kStackBytes = 1 << 20;

// A stack, and the place where its code paused.
class Fiber {
 public:
  // Makes the next switch to this fiber call `entry`, which must not return.
  void restart(void (*entry)());
  void switch_to(Fiber& next);
  void release();

 private:
  char* stack_ = nullptr;
#ifdef GPUCI_PORTABLE_FIBERS
  ucontext_t context_{};
#else
  void* stack_pointer_ = nullptr;
#endif
};

}  // namespace gpuci::cpu
