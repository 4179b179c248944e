#pragma once
#include "../arena.h"
#include "../observer.h"

namespace gpuci::cpu {

// Both are for accesses that are in bounds. If the quick check returns false, call check_shared.
GPUCI_INLINE bool check_words_quickly(Cell* cells, size_t offset, Access access);
void check_shared(Region& region, const Access& access);
// For a volatile or atomic access to any memory.
void see_signal(const Access& access);

}  // namespace gpuci::cpu
