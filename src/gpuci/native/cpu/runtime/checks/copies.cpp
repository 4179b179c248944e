// Checks the host's calls to the runtime: the source and destination of a copy, and each free.
#include "memory.h"

namespace gpuci::cpu {
namespace {

bool is_set(const char* address) {
  return arena.set_bits(address) >> reinterpret_cast<size_t>(address) % 64 & 1;
}

}  // namespace

bool Observer::allows_copy(const void* pointer, size_t bytes, Touch touch, bool on_device,
                           bool is_valid) {
  if (on_device && is_global_variable(pointer)) is_valid &= may_be_device_variable(pointer);
  const Region* region = arena.region_at(pointer);
  const bool is_target = touch == Touch::kWrite;
  if (region ? region->holds(pointer, bytes) : is_valid || !pointer) return is_valid;
  if (region) {
    report_outside(*region, is_target ? "a write" : "a read", pointer, bytes, Gravity::kRefused,
                   Frames::here());
  } else if (is_registered(pointer)) {
    Finding("out_of_bounds", Gravity::kRefused, Frames::here())
        .say("a copy of %zu bytes passes the end of the memory that was registered", bytes);
  } else {
    Finding("wrong_address_space", Gravity::kRefused, Frames::here())
        .say("the %s should be device memory, and is not. Check the order and the direction",
             is_target ? "destination" : "source");
  }
  return false;
}

void Observer::copied(void* to, const void* from, size_t bytes) {
  Region *target = arena.region_at(to), *source = arena.region_at(from);
  // The C library can write to host-accessible memory unseen, so all such memory counts as set.
  const auto is_tracked = [](const Region* region) {
    return region && region->space == Space::kDevice && !region->is_all_set;
  };
  if (!is_tracked(target)) return;
  if (is_tracked(source)) {
    const char* const start = static_cast<const char*>(from);
    for (size_t first = 0, end; first < bytes; first = end + 1) {
      for (end = first; end < bytes && is_set(start + end);) ++end;
      mark_set(static_cast<char*>(to) + first, end - first);
    }
  } else if (bytes == target->bytes) {
    target->is_all_set = true;
    arena.update(*target);
  } else {
    mark_set(static_cast<char*>(to), bytes);
  }
}

void Observer::symbol_used(Symbol symbol, size_t offset, size_t bytes, bool fits) {
  add_device_variable(symbol);
  if (fits) return;
  Finding("out_of_bounds", Gravity::kRefused, Frames::here())
      .say("a copy of %zu bytes at offset %zu in a variable of %zu bytes", bytes, offset,
           symbol.bytes);
}

void Observer::free_refused(const void* pointer) {
  const Region* region = arena.region_at(pointer);
  if (!region || !region->is_freed) return;
  Finding("use_after_free", Gravity::kRefused, Frames::here())
      .with({region->freed_at, Place::kHost})
      .say("this allocation has been freed already");
}

}  // namespace gpuci::cpu
