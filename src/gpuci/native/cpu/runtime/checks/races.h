#pragma once
#include "../arena.h"
#include "../observer.h"

namespace gpuci::cpu {

// For accesses that are in bounds. The first returns whether it has dealt with one.
GPUCI_INLINE bool check_words_quickly(Cell* cells, size_t offset, Access access);
void check_shared(Region& region, const Access& access);
// For a volatile or atomic access to any memory.
void see_signal(const Access& access);

}  // namespace gpuci::cpu
