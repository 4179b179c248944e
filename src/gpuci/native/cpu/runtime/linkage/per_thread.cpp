#include "per_thread.h"

#include <sys/mman.h>

#include "../internal.h"

namespace gpuci::cpu {

__thread char* per_thread_start;

__attribute__((noinline, cold)) void allocate_per_thread(void** place, size_t bytes) {
  constexpr size_t kAlignment = 256;
  static __thread size_t used;
  if (!per_thread_start) {
    used = 0;
    per_thread_start = map_guarded(kPerThreadBytes, 0).data;
    if (!per_thread_start) unsupported("this many host threads: no address space is left");
    madvise(per_thread_start, kPerThreadBytes, MADV_NOHUGEPAGE);
    const auto release = [](void*) {
      munmap(std::exchange(per_thread_start, nullptr), kPerThreadBytes);
    };
    at_thread_exit(release, nullptr);
  }
  *place = per_thread_start + std::exchange(used, used + round_up(bytes, kAlignment));
  if (used > kPerThreadBytes) abort();
  at_thread_exit([](void* place) { *static_cast<void**>(place) = nullptr; }, place);
}

}  // namespace gpuci::cpu
