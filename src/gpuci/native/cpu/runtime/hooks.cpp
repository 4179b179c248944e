// Takes the place of ThreadSanitizer's library in files that use `volatile`.
//
// Such code expects other threads to make progress between its accesses: warp-synchronous
// reductions, spin-waits. The instrumentation is the one way to see those accesses, and yield.
#include <stdint.h>
#include <string.h>

#include "internal.h"

extern "C" {

#define GPUCI_ACCESS_HOOKS(kind, bytes)                              \
  void __tsan_##kind##bytes(void*) {}                                \
  void __tsan_unaligned_##kind##bytes(void*) {}                      \
  void __tsan_volatile_##kind##bytes(void*) { gpuci::cpu::yield(); } \
  void __tsan_unaligned_volatile_##kind##bytes(void*) { gpuci::cpu::yield(); }
#define GPUCI_HOOKS(bytes) GPUCI_ACCESS_HOOKS(read, bytes) GPUCI_ACCESS_HOOKS(write, bytes)

GPUCI_HOOKS(1)
GPUCI_HOOKS(2)
GPUCI_HOOKS(4)
GPUCI_HOOKS(8)
GPUCI_HOOKS(16)

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_read_range(void*, size_t) {}
void __tsan_write_range(void*, size_t) {}
void __tsan_vptr_read(void*) {}
void __tsan_vptr_update(void*, void*) {}
void* __tsan_memcpy(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes); }
void* __tsan_memmove(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes); }
void* __tsan_memset(void* to, int value, size_t bytes) { return memset(to, value, bytes); }

// The instrumentation also replaces the host code's atomics, so these must be real ones.

#define GPUCI_ATOMIC_HOOK(bits, name, builtin)                                               \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* address, uint##bits##_t value, \
                                              int) {                                         \
    return builtin(address, value, __ATOMIC_SEQ_CST);                                        \
  }
#define GPUCI_EXCHANGE_HOOK(bits, name)                                                    \
  int __tsan_atomic##bits##_compare_exchange_##name(                                       \
      uint##bits##_t* address, uint##bits##_t* expected, uint##bits##_t value, int, int) { \
    return __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST,  \
                                       __ATOMIC_SEQ_CST);                                  \
  }
#define GPUCI_ATOMIC_HOOKS(bits)                                                          \
  uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t* address, int) {               \
    return __atomic_load_n(address, __ATOMIC_SEQ_CST);                                    \
  }                                                                                       \
  void __tsan_atomic##bits##_store(uint##bits##_t* address, uint##bits##_t value, int) {  \
    __atomic_store_n(address, value, __ATOMIC_SEQ_CST);                                   \
  }                                                                                       \
  uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                              \
      uint##bits##_t* address, uint##bits##_t expected, uint##bits##_t value, int, int) { \
    return __sync_val_compare_and_swap(address, expected, value);                         \
  }                                                                                       \
  GPUCI_EXCHANGE_HOOK(bits, strong)                                                       \
  GPUCI_EXCHANGE_HOOK(bits, weak)                                                         \
  GPUCI_ATOMIC_HOOK(bits, exchange, __atomic_exchange_n)                                  \
  GPUCI_ATOMIC_HOOK(bits, fetch_add, __atomic_fetch_add)                                  \
  GPUCI_ATOMIC_HOOK(bits, fetch_sub, __atomic_fetch_sub)                                  \
  GPUCI_ATOMIC_HOOK(bits, fetch_and, __atomic_fetch_and)                                  \
  GPUCI_ATOMIC_HOOK(bits, fetch_or, __atomic_fetch_or)                                    \
  GPUCI_ATOMIC_HOOK(bits, fetch_xor, __atomic_fetch_xor)

GPUCI_ATOMIC_HOOKS(8)
GPUCI_ATOMIC_HOOKS(16)
GPUCI_ATOMIC_HOOKS(32)
GPUCI_ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

}  // extern "C"
