// One thread runs at a time, so a plain read and write is atomic.
#pragma once
#include "kernel.h"

namespace gpuci::cpu {

template <class T>
T update(T* address, T value) {
  const T old = *address;
  *address = value;
  // An atomic that changed nothing may be polling, and only another thread can end that.
  if (__builtin_memcmp(&old, &value, sizeof value) == 0) yield();
  return old;
}

}  // namespace gpuci::cpu

#define GPUCI_ATOMIC_AS(name, T, next)           \
  inline T name(T* address, T value) {           \
    [[maybe_unused]] const T old = *address;     \
    return gpuci::cpu::update<T>(address, next); \
  }
#define GPUCI_ATOMIC(name, T, next) \
  GPUCI_ATOMIC_AS(name, T, next)    \
  GPUCI_ATOMIC_AS(name##_block, T, next) GPUCI_ATOMIC_AS(name##_system, T, next)

#define GPUCI_CAS_AS(name, T)                                                       \
  inline T name(T* address, T expected, T value) {                                  \
    return gpuci::cpu::update<T>(address, *address == expected ? value : *address); \
  }

#define GPUCI_INTEGER_ATOMICS(T)                        \
  GPUCI_ATOMIC(atomicMin, T, value < old ? value : old) \
  GPUCI_ATOMIC(atomicMax, T, value > old ? value : old) \
  GPUCI_ATOMIC(atomicAnd, T, (old & value))             \
  GPUCI_ATOMIC(atomicOr, T, old | value)                \
  GPUCI_ATOMIC(atomicXor, T, old ^ value)

#define GPUCI_WORD_ATOMICS(T)             \
  GPUCI_INTEGER_ATOMICS(T)                \
  GPUCI_ATOMIC(atomicAdd, T, old + value) \
  GPUCI_ATOMIC(atomicExch, T, value)      \
  GPUCI_CAS_AS(atomicCAS, T) GPUCI_CAS_AS(atomicCAS_block, T) GPUCI_CAS_AS(atomicCAS_system, T)

// Exactly a device's overloads, since programs define the missing ones themselves.
GPUCI_WORD_ATOMICS(int)
GPUCI_WORD_ATOMICS(unsigned)
GPUCI_WORD_ATOMICS(unsigned long long)
GPUCI_INTEGER_ATOMICS(long long)
GPUCI_CAS_AS(atomicCAS, unsigned short)
GPUCI_ATOMIC(atomicSub, int, old - value)
GPUCI_ATOMIC(atomicSub, unsigned, old - value)
GPUCI_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
GPUCI_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
GPUCI_ATOMIC(atomicAdd, float, old + value)
GPUCI_ATOMIC(atomicAdd, double, old + value)
GPUCI_ATOMIC(atomicExch, float, value)

#undef GPUCI_WORD_ATOMICS
#undef GPUCI_INTEGER_ATOMICS
#undef GPUCI_CAS_AS
#undef GPUCI_ATOMIC
#undef GPUCI_ATOMIC_AS

// Every write is already visible to whichever thread runs next.
inline void __threadfence() { asm volatile("" ::: "memory"); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
