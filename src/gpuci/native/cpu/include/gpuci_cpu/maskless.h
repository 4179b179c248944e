// The shuffles and votes of devices before sm_70, which act on whichever lanes are there.
#pragma once
#include "warp.h"

namespace gpuci::cpu {
Lanes lanes_in_lockstep(Site site);
}

// Templates, so that a program's own versions win.
#define GPUCI_MASKLESS_VOTE(name)                                 \
  template <class T>                                              \
  auto name(T predicate, GPUCI_SITE) {                            \
    return name##_sync(lanes_in_lockstep(site), predicate, site); \
  }
#define GPUCI_MASKLESS_SHUFFLE(name)                                        \
  template <class T>                                                        \
  T name(T value, int which, int width = warpSize, GPUCI_SITE) {            \
    return name##_sync(lanes_in_lockstep(site), value, which, width, site); \
  }
GPUCI_MASKLESS_VOTE(__any)
GPUCI_MASKLESS_VOTE(__all)
GPUCI_MASKLESS_VOTE(__ballot)
GPUCI_MASKLESS_SHUFFLE(__shfl)
GPUCI_MASKLESS_SHUFFLE(__shfl_up)
GPUCI_MASKLESS_SHUFFLE(__shfl_down)
GPUCI_MASKLESS_SHUFFLE(__shfl_xor)
#undef GPUCI_MASKLESS_SHUFFLE
#undef GPUCI_MASKLESS_VOTE
