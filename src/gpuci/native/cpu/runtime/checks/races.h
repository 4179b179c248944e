#pragma once
#include "../arena.h"
#include "../observer.h"

namespace gpuci::cpu {

// For an access that is in bounds.
inline __attribute__((always_inline)) void check_shared(Region& region, Access access);
// For a volatile or atomic access to any memory.
void see_signal(const Access& access);

}  // namespace gpuci::cpu
