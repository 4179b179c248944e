#pragma once

#if !defined(__x86_64__) && !defined(GPUCI_PORTABLE_FIBERS)
#define GPUCI_PORTABLE_FIBERS
#endif
#ifdef GPUCI_PORTABLE_FIBERS
#include <ucontext.h>
#endif

namespace gpuci::cpu {

// A stack, and the place where its code paused.
class Fiber {
 public:
  // Makes the next switch to this fiber call `entry`, which must not return.
  void restart(void (*entry)());
  void switch_to(Fiber& next);

 private:
  char* stack_ = nullptr;
#ifdef GPUCI_PORTABLE_FIBERS
  ucontext_t context_{};
#else
  void* stack_pointer_ = nullptr;
#endif
};

}  // namespace gpuci::cpu
