#include "frames.h"

#include <execinfo.h>

#include <algorithm>

#include "internal.h"

namespace gpuci::cpu {

Frames Frames::here(const void* caller) {
  void* stack[2 * kMost];
  void** const end = stack + backtrace(stack, 2 * kMost);
  void** first = caller ? std::find(stack, end, caller) : stack;
  if (first == end) return Frames(caller);
  Frames frames;
  while (first < end && frames.count_ < kMost) frames.returns_[frames.count_++] = *first++;
  return frames;
}

Frames Frames::at_fault(const void* instruction) {
  Frames frames = here(instruction);
  // Like a return address, it must lie past the start of its instruction.
  frames.returns_[0] = static_cast<const char*>(instruction) + 1;
  return frames;
}

unsigned long Frames::hash() const {
  unsigned long hash = 0;
  for (const void* frame : returns_) hash = mix(hash, reinterpret_cast<unsigned long>(frame));
  return hash;
}

}  // namespace gpuci::cpu
