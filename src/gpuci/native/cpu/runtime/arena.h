// One stretch of address space for all device memory, in which each allocation and each shared
// variable has a window of its own. So an address tells at once what it belongs to.
//
// All of it can be touched, so that a program goes on after a bad access, and shows its others.
#pragma once
#include <stdint.h>

#include "frames.h"
#include "internal.h"

namespace gpuci::cpu {

// The host can reach those after kShared.
enum class Space : char { kDevice, kShared, kManaged, kPinned };

struct Region {
  const char* data;
  // What may be touched now. That is none of it once it has been freed.
  size_t open_bytes;
  Space space;
  // Whether every byte is known to hold a value, so that none need be looked up.
  bool is_all_set;
  // What the race check keeps of shared memory, with a cell for each word or for each byte.
  unsigned char cell_shift;
  struct Cell* cells;
  size_t cell_bytes, bytes;
  const char* name;
  bool is_freed;
  Frames freed_at;

  size_t offset_of(const void* address) const { return static_cast<const char*>(address) - data; }
  bool holds(const void* address, size_t length) const {
    return offset_of(address) < open_bytes && length <= open_bytes - offset_of(address);
  }
};

// Each 16 MiB of the arena has one. It repeats what most accesses need of its region, which saves
// them a step. An address outside the arena leads to one too, and is never within its bounds.
struct alignas(32) Granule {
  const char* data;
  // The offsets below this have room for a word.
  size_t word_limit;
  // A shared variable's cells if they are by word, kAllSet, or null to go by the set bits.
  uintptr_t tracking;
  Region* region;

  static constexpr uintptr_t kAllSet = 1;
};

class Arena {
 public:
  bool holds(const void* address) const { return place_of(address) < bytes_; }
  // The one whose window has the address, if any. It may have been freed.
  Region* region_at(const void* address) const {
    return holds(address) ? granule_at(address).region : nullptr;
  }
  static Granule& granule_at(const void* address) {
    return granules_[reinterpret_cast<size_t>(address) >> kGranuleBits & (kMostGranules - 1)];
  }
  // A bit for each byte, which is set once the byte has been written.
  uint64_t& set_bits(const void* address) const { return set_bits_[place_of(address) / 64]; }

  Region& add(size_t bytes, Space space);
  void remove(Region& region);
  // To be called after any change to a region.
  void update(Region& region);

 private:
  static constexpr int kGranuleBits = 24;
  static constexpr size_t kMostGranules = 1 << 20;
  // On each side of a region, so that few overruns can reach the next.
  static constexpr size_t kGapGranules = 4;

  size_t place_of(const void* address) const { return static_cast<const char*>(address) - start_; }
  static size_t granules_for(size_t bytes) {
    return (bytes >> kGranuleBits) + 1 + 2 * kGapGranules;
  }
  char* start_of(size_t granule) const { return start_ + (granule << kGranuleBits); }
  void reserve();
  size_t find_room(size_t granules);

  static inline Granule granules_[kMostGranules];
  char* start_ = nullptr;
  size_t bytes_ = 0;
  uint64_t* set_bits_ = nullptr;
  // Each at the number of its window's first granule.
  Region* regions_ = nullptr;
  size_t next_granule_ = 0, added_ = 0;
};

extern Arena arena;

// Zeros that take no memory until they are written. Null if there is no room.
void* map_zeros(size_t bytes, void* in_place_of = nullptr);

}  // namespace gpuci::cpu
