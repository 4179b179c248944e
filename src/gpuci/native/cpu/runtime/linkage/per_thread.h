// For a thread-local array: `__thread PerThread<int, 9> numbers;`. It starts as zeros.
//
// Thread-locals are quick only in the space that a thread is born with, and a library that is
// loaded late gets about a kilobyte of that. So the shared runtime keeps its arrays elsewhere.
#pragma once
#include <stdlib.h>
#include <string.h>

#include <utility>

namespace gpuci::cpu {

// Calls `release(owned)` when the calling host thread exits. The main thread never releases, since
// a static object's destructor may launch a kernel.
void at_thread_exit(void (*release)(void*), void* owned);

#ifdef GPUCI_SHARED
template <class T, size_t kCount>
class PerThread {
 public:
  __attribute__((always_inline)) operator T*() const {
    return __builtin_expect(!!items_, true) ? items_ : allocate();
  }

 private:
  __attribute__((noinline, cold)) T* allocate() const {
    constexpr size_t kAlignment = 256, kBytes = (kCount * sizeof(T) / kAlignment + 1) * kAlignment;
    items_ = static_cast<T*>(aligned_alloc(kAlignment, kBytes));
    if (!items_) abort();
    memset(static_cast<void*>(items_), 0, kBytes);
    at_thread_exit([](void* items) { free(std::exchange(*static_cast<T**>(items), nullptr)); },
                   &items_);
    return items_;
  }

  mutable T* items_ = nullptr;
};
#else
template <class T, size_t kCount>
using PerThread = T[kCount];
#endif

}  // namespace gpuci::cpu
