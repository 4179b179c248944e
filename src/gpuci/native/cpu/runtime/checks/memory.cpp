// Checks that each access is in bounds, is to memory that its side (host or device) can reach, and
// reads only values that have been set.
#include "memory.h"

#include <dlfcn.h>
#include <link.h>

#include "../fiber.h"
#include "barriers.h"
#include "races.h"

namespace gpuci::cpu {
namespace {

// A device maps memory in pages of this size, so an access further out would fault there too.
constexpr size_t kNearBytes = 2 << 20;

// Calls `visit` with each word of the arena's set bits, and the mask of these bytes in it.
template <class Visit>
void for_set_bits(const char* address, size_t bytes, Visit visit) {
  for (size_t first, count; bytes; address += count, bytes -= count) {
    first = reinterpret_cast<size_t>(address) % 64;
    count = std::min(bytes, 64 - first);
    visit(arena.set_bits(address), ~uint64_t{0} >> (64 - count) << first);
  }
}

// The thread-local variables of the module that this thread last used. They include the pointer to
// each shared variable.
__thread const char* own_variables;
__thread size_t own_variable_bytes;

int find_own_variables(dl_phdr_info* module, size_t, void* address) {
  const char* start = static_cast<char*>(module->dlpi_tls_data);
  for (int i = 0; start && i < module->dlpi_phnum; ++i) {
    const auto& part = module->dlpi_phdr[i];
    if (part.p_type != PT_TLS || size_t(static_cast<char*>(address) - start) >= part.p_memsz)
      continue;
    own_variables = start, own_variable_bytes = part.p_memsz;
    return true;
  }
  return false;
}

// Whether the address is on the running thread's stack, or in the thread-local variables.
GPUCI_INLINE bool is_own(const char* address) {
#ifdef GPUCI_SHARED
  if (size_t(address - per_thread_start) < kPerThreadBytes) return true;
#endif
  return size_t(address - static_cast<char*>(__builtin_dwarf_cfa())) < kStackBytes ||
         size_t(address - own_variables) < own_variable_bytes;
}

bool is_mapped(const char* address) {
  unsigned char is_resident;
  const char* page = address - reinterpret_cast<size_t>(address) % getpagesize();
  return mincore(const_cast<char*>(page), 1, &is_resident) == 0;
}

[[noreturn]] GPUCI_SLOW void stop_at_wild(const Access& access) {
  const bool is_null = reinterpret_cast<size_t>(access.address) < kNearBytes;
  Finding("out_of_bounds", Gravity::kRefused, access.caller)
      .say("%s of %zu bytes %s", name_of(access.touch, access.manner), access.bytes,
           is_null ? "through a null pointer" : "far outside any allocation");
  fail_kernel(cudaErrorIllegalAddress, "access to %p, which is out of bounds", access.address);
}

GPUCI_SLOW void check_foreign(const Access& access) {
  const char* address = access.address;
  // Looking further is slow, and a kernel that touches host memory does so many times.
  static __thread size_t reported;
  const size_t place = mix(size_t(access.caller), size_t(running_kernel));
  if (is_registered(address) || check_device_heap(access) || reported == place) return;
  if (dl_iterate_phdr(find_own_variables, const_cast<char*>(address))) return;
  if (!is_global_variable(address)) {
    Dl_info library;
    if (dladdr(address, &library)) return;
    if (!is_mapped(address)) stop_at_wild(access);
  }
  reported = place;
  Finding("wrong_address_space", Gravity::kError, access.caller)
      .say("%s of %zu bytes of host memory, which a kernel cannot reach",
           name_of(access.touch, access.manner), access.bytes);
}

GPUCI_SLOW void check_stray(const Access& access) {
  const Region* region = arena.region_at(access.address);
  if (is_near(region, access.address)) {
    report_outside(*region, name_of(access.touch, access.manner), access.address, access.bytes,
                   Gravity::kError, {}, access.caller);
  } else if (running_kernel) {
    stop_at_wild(access);
  } else {
    Finding("out_of_bounds", Gravity::kError, access.caller)
        .say("the host reaches far outside any allocation");
    abort();
  }
}

GPUCI_SLOW void report_hooked_host(Region& region, const Access& access) {
  report_on_host(access.touch, {}, access.caller);
  if (!region.is_guarded) return;
  DeviceLock lock;
  lift_guard(region);
}

GPUCI_SLOW void report_unset(const Region& region, const Access& access) {
  Finding("uninitialized_read", Gravity::kWarning, access.caller)
      .say("a read at offset %zu in an allocation of %zu bytes, where nothing has been written",
           region.offset_of(access.address), region.bytes);
}

}  // namespace

bool is_near(const Region* region, const void* address) {
  return region && region->offset_of(address) + kNearBytes < region->bytes + 2 * kNearBytes;
}

void report_outside(const Region& region, const char* what, const void* address, size_t bytes,
                    Gravity gravity, const Place& place, const void* caller) {
  const char* kind = region.is_freed ? "use_after_free" : "out_of_bounds";
  Finding finding = caller ? Finding(kind, gravity, caller) : Finding(kind, gravity, place);
  const long offset = region.offset_of(address);
  if (region.is_freed) {
    finding.with({region.freed_at, Place::kHost})
        .say("%s of %zu bytes in an allocation that has been freed", what, bytes);
  } else if (region.space != Space::kShared) {
    finding.say("%s of %zu bytes at offset %ld in an allocation of %zu bytes", what, bytes, offset,
                region.bytes);
  } else if (region.name) {
    finding.say("%s of %zu bytes at offset %ld of `%s`, which has %zu bytes", what, bytes, offset,
                region.name, region.bytes);
  } else {
    finding.say("%s of %zu bytes at offset %ld of the launch's %zu bytes of dynamic shared memory",
                what, bytes, offset, region.open_bytes);
  }
}

void report_on_host(Touch touch, const Place& place, const void* caller) {
  const char* kind = "wrong_address_space";
  (caller ? Finding(kind, Gravity::kError, caller) : Finding(kind, Gravity::kError, place))
      .say("the host %s device memory directly. Use cudaMemcpy, or managed memory",
           touch == Touch::kRead ? "reads" : "writes");
}

void mark_set(const char* address, size_t bytes) {
  for_set_bits(address, bytes, [](uint64_t& bits, uint64_t mask) { bits |= mask; });
}

bool Observer::handles_quickly(const Access access) {
  const Granule& granule = Arena::granule_at(access.address);
  const size_t offset = access.address - granule.data;
  const size_t last_word = offset + (access.bytes > 4 ? access.bytes - 4 : 0);
  if (__builtin_expect(std::max(offset, last_word) >= granule.word_limit, false))
    return !arena.holds(access.address) && (!running_kernel || is_own(access.address));
  if (__builtin_expect(!running_kernel, false)) return granule.region->space > Space::kShared;
  if (__builtin_expect(granule.tracking == Granule::kAllSet, true)) return true;
  if (granule.tracking)
    return check_words_quickly(reinterpret_cast<Cell*>(granule.tracking), offset, access);
  const size_t first = reinterpret_cast<size_t>(access.address) % 64;
  if (first + access.bytes > 64) return false;
  const uint64_t mask = ((uint64_t{1} << access.bytes) - 1) << first;
  uint64_t& bits = arena.set_bits(access.address);
  return access.touch == Touch::kWrite ? (bits |= mask, true) : bits & mask;
}

void Observer::accessed(const Access& access) {
  const char* const address = access.address;
  if (access.manner != Manner::kPlain && running_kernel) {
    see_signal(access);
    if (access.touch == Touch::kWrite) see_signal_sent(access);
  }
  if (!arena.holds(address)) {
    if (!running_kernel || is_own(address)) return;
    if (is_global_variable(address) && !is_host_variable(address)) return check_variable(access);
    return check_foreign(access);
  }
  Region* region = arena.region_at(address);
  if (!region || !region->holds(address, access.bytes)) return check_stray(access);
  if (region->space > Space::kShared) return;
  if (region->space == Space::kShared && running_kernel) return check_shared(*region, access);
  if (!running_kernel) report_hooked_host(*region, access);
  if (region->is_all_set) return;
  uint64_t set = 0;
  for_set_bits(address, access.bytes, [&](uint64_t& bits, uint64_t mask) {
    set |= access.touch == Touch::kWrite ? bits |= mask : bits & mask;
  });
  // Copying a struct that is only partly set is not a bug.
  if (!set && running_kernel) report_unset(*region, access);
}

}  // namespace gpuci::cpu
