// A barrier in memory, at which arriving and waiting are separate steps.
#pragma once
#include "atomics.h"

namespace gpuci::cpu {

// All zeros is a valid state, so one in static storage needs no setting up.
class PhaseBarrier {
 public:
  // Returns the phase that this arrival belongs to. The last to arrive calls `complete`.
  template <class Complete>
  unsigned arrive(unsigned count, unsigned expected, Complete complete) {
    __threadfence();
    const unsigned long long before = atomicAdd(&state_, count);
    if (unsigned(before) + count == expected) {
      __threadfence();
      complete();
      __threadfence();
      atomicAdd(&state_, (1ull << 32) - expected);
    }
    return before >> 32;
  }

  // An atomic that changes nothing lets other threads run.
  void wait_parity(bool parity) {
    while ((atomicAdd(&state_, 0) >> 32 & 1) == parity) {
    }
    __threadfence();
  }

 private:
  unsigned long long state_;  // the phase above, and the arrivals below
};

}  // namespace gpuci::cpu
