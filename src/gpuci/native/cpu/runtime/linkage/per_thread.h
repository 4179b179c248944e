// For a thread-local array: `__thread PerThread<int, 9> numbers;`. It starts as zeros.
//
// Thread-locals are quick only in the space that a thread is born with, and a library that is
// loaded late gets about a kilobyte of that. So the shared runtime keeps its arrays elsewhere.
#pragma once
#include <stddef.h>

namespace gpuci::cpu {

// Calls `release(owned)` when the calling host thread exits. The main thread never releases, since
// a static object's destructor may launch a kernel.
void at_thread_exit(void (*release)(void*), void* owned);

#ifdef GPUCI_SHARED
// All of a thread's arrays lie in one stretch. Kernels use some of them, so the checks must know
// it.
constexpr size_t kPerThreadBytes = 16 << 20;
extern __thread char* per_thread_start;
// Sets `*place` to that many zeros, and to null again when the thread exits.
void allocate_per_thread(void** place, size_t bytes);

template <class T, size_t kCount>
class PerThread {
 public:
  __attribute__((always_inline)) operator T*() const {
    if (__builtin_expect(!items_, false)) allocate_per_thread(&items_, kCount * sizeof(T));
    return static_cast<T*>(items_);
  }

 private:
  mutable void* items_ = nullptr;
};
#else
template <class T, size_t kCount>
using PerThread = T[kCount];
#endif

}  // namespace gpuci::cpu
