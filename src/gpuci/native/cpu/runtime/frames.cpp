#include "frames.h"

#include <execinfo.h>
#include <link.h>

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

unsigned long Frames::hash() const {
  unsigned long hash = 0;
  for (const void* frame : returns_) hash = mix(hash, reinterpret_cast<unsigned long>(frame));
  return hash;
}

Frames::Text Frames::text() const {
  const ElfW(Addr) loaded_at = _r_debug.r_map ? _r_debug.r_map->l_addr : 0;
  Text text = {};
  char* end = text.digits;
  for (int i = 0; i < count_; ++i) {
    // A return address can belong to the next line, and the byte before it never does.
    if (is_global_variable(returns_[i]))
      end += sprintf(end, "%lx ", reinterpret_cast<unsigned long>(returns_[i]) - loaded_at - 1);
  }
  return text;
}

}  // namespace gpuci::cpu
