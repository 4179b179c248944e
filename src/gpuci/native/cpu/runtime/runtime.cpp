// The parts build as one unit, which parses the C++ library's headers once, and inlines the checks
// into their hooks.
#define GPUCI_RUNTIME

#include "block.cpp"
#include "capture.cpp"
#include "children.cpp"
#include "copies.cpp"
#include "device.cpp"
#include "faults.cpp"
#include "fiber.cpp"
#include "graphs.cpp"
#include "grid.cpp"
#include "hooks.cpp"
#include "launch.cpp"
#include "lockstep.cpp"
#include "memory.cpp"
#include "peers.cpp"
#include "pools.cpp"
#include "special_maths.cpp"
#include "streams.cpp"

#ifdef GPUCI_HOOKED
#include "arena.cpp"
#include "frames.cpp"
#endif

#if defined(GPUCI_CHECKS)
#include "checks/barriers.cpp"
#include "checks/copies.cpp"
#include "checks/finding.cpp"
#include "checks/heap.cpp"
#include "checks/memory.cpp"
#include "checks/races.cpp"
#include "checks/typed.cpp"
#include "checks/variables.cpp"
#elif defined(GPUCI_COUNTS)
#include "counts.cpp"
#endif
