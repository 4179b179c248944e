// What differs between the runtime that is linked into one program, for `kernels:`, and the shared
// one of the stand-in toolkit, which serves any number of modules and processes. See linkage/.
#pragma once
#include "frames.h"
#include "internal.h"

#ifdef GPUCI_SHARED
#include "linkage/record.h"
#else
#include "gpuci.h"
#endif

namespace gpuci::cpu {

#ifdef GPUCI_SHARED
void note_launch();
#else
using detail::Record;
// The harness sees to this (watch.cpp).
inline void note_launch() {}
#endif

// Writes the frames that are in the user's code, as addresses that addr2line takes.
void write_frames(Record& record, const char* key, const Frames& frames);

}  // namespace gpuci::cpu
