// What HIP has on the device beyond CUDA. Its cross-lane operations take no mask: they act on
// whichever lanes reach them together.
#pragma once
#include "atomics.h"
#include "warp.h"

inline unsigned __lane_id() { return gpuci::cpu::lane(); }

inline unsigned long long __ballot(int predicate, GPUCI_SITE) {
  return __ballot_sync(__activemask(site), predicate, site);
}
inline int __any(int predicate, GPUCI_SITE) { return __ballot(predicate, site) != 0; }
inline int __all(int predicate, GPUCI_SITE) { return __ballot(!predicate, site) == 0; }

template <class T>
T __shfl(T value, int source, int width = warpSize, GPUCI_SITE) {
  return __shfl_sync(__activemask(site), value, source, width, site);
}

// Unlike CUDA's, a distance or lane mask past the width keeps a lane's own value.

template <class T>
T __shfl_up(T value, unsigned delta, int width = warpSize, GPUCI_SITE) {
  return __shfl_up_sync(__activemask(site), value, delta < warpSize ? delta : 0, width, site);
}

template <class T>
T __shfl_down(T value, unsigned delta, int width = warpSize, GPUCI_SITE) {
  return __shfl_down_sync(__activemask(site), value, delta < warpSize ? delta : 0, width, site);
}

template <class T>
T __shfl_xor(T value, int mask, int width = warpSize, GPUCI_SITE) {
  return __shfl_xor_sync(__activemask(site), value, mask < warpSize ? mask : 0, width, site);
}

#define GPUCI_HIP_ATOMIC(name, T, next)          \
  inline T name(T* address, T value) {           \
    [[maybe_unused]] const T old = *address;     \
    return gpuci::cpu::update<T>(address, next); \
  }
#define GPUCI_HIP_ATOMICS(T)                                \
  GPUCI_HIP_ATOMIC(atomicSub, T, old - value)               \
  GPUCI_HIP_ATOMIC(atomicMin, T, value < old ? value : old) \
  GPUCI_HIP_ATOMIC(atomicMax, T, value > old ? value : old) \
  GPUCI_HIP_ATOMIC(unsafeAtomicAdd, T, old + value)         \
  GPUCI_HIP_ATOMIC(safeAtomicAdd, T, old + value)

GPUCI_HIP_ATOMICS(float)
GPUCI_HIP_ATOMICS(double)
GPUCI_HIP_ATOMICS(unsigned long)
GPUCI_HIP_ATOMIC(atomicAdd, unsigned long, old + value)
GPUCI_HIP_ATOMIC(atomicSub, unsigned long long, old - value)
GPUCI_HIP_ATOMIC(atomicExch, double, value)
#undef GPUCI_HIP_ATOMICS
#undef GPUCI_HIP_ATOMIC
