// Checks what the host hands to the runtime: the ends of copies, what it frees, and arguments.
#include <vector>

#include "memory.h"

// The front end puts __managed__ variables in a section of their own.
extern "C" __attribute__((weak)) char __start_gpuci_managed[], __stop_gpuci_managed[];

namespace gpuci::cpu {
namespace {

// A device's variables and the host's lie side by side. The host has a right to the address of one
// only if it asked the runtime for it, or copied it from the device.
std::vector<Symbol>& device_variables() {
  static auto& known = *new std::vector<Symbol>;
  return known;
}

bool is_device_variable(const char* address) {
  if (address >= __start_gpuci_managed && address < __stop_gpuci_managed) return true;
  for (const Symbol& symbol : device_variables()) {
    if (address >= symbol.address && size_t(address - symbol.address) <= symbol.bytes) return true;
  }
  return is_registered(address);
}

void add_device_variable(Symbol symbol) {
  if (!is_device_variable(symbol.address)) device_variables().push_back(symbol);
}

constexpr size_t kMostHostVariables = 16;
const void* host_variables[kMostHostVariables];
size_t host_variable_count;

bool is_set(const char* address) {
  return arena.set_bits(address) >> reinterpret_cast<size_t>(address) % 64 & 1;
}

}  // namespace

void Observer::launch_began(const Kernel&, size_t body_bytes) {
  host_variable_count = 0;
  const auto* words = reinterpret_cast<const char* const*>(running_body);
  for (size_t i = 0; i < body_bytes / sizeof *words; ++i) {
    if (host_variable_count < kMostHostVariables && is_global_variable(words[i]) &&
        !is_device_variable(words[i]))
      host_variables[host_variable_count++] = words[i];
  }
}

bool is_host_variable(const void* address) {
  return std::count(host_variables, host_variables + host_variable_count, address);
}

bool Observer::allows_copy(const void* pointer, size_t bytes, Touch touch, bool is_valid) {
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
  if (from && bytes == sizeof to && (source || is_global_variable(from))) {
    const void* value = *static_cast<const void* const*>(from);
    if (is_global_variable(value)) add_device_variable(*static_cast<const char*>(value));
  }
  // The C library can write to what the host can reach, unseen, so that all counts as set.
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
  if (!bytes) add_device_variable(symbol);
  if (fits) return;
  Finding("out_of_bounds", Gravity::kRefused, Frames::here())
      .say("a copy of %zu bytes at offset %zu of a %zu-byte variable", bytes, offset, symbol.bytes);
}

void Observer::free_refused(const void* pointer) {
  const Region* region = arena.region_at(pointer);
  if (!region || !region->is_freed) return;
  Finding("use_after_free", Gravity::kRefused, Frames::here())
      .with({region->freed_at, Place::kHost})
      .say("this allocation has been freed already");
}

}  // namespace gpuci::cpu
