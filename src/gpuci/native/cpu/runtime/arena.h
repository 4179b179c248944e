// One stretch of address space for all device memory, in which each allocation and each shared
// variable has a window of its own. So an address tells at once what it belongs to.
//
// All of it can be touched, so that a program goes on after a bad access, and shows its others.
#pragma once
#include <stdint.h>

#include "frames.h"
#include "internal.h"

namespace gpuci::cpu {

enum class Space : char { kDevice, kManaged, kPinned, kShared };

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
  size_t bytes;
  const char* name;
  bool is_freed;
  Frames freed_at;

  size_t offset_of(const void* address) const { return static_cast<const char*>(address) - data; }
  bool holds(const void* address, size_t length) const {
    return offset_of(address) < open_bytes && length <= open_bytes - offset_of(address);
  }
};

class Arena {
 public:
  bool holds(const void* address) const { return place_of(address) < bytes_; }
  // The one whose window has the address, if any. It may have been freed.
  Region* region_at(const void* address) const {
    return holds(address) ? windows_[place_of(address) >> kGranuleBits] : nullptr;
  }
  // A bit for each byte, which is set once the byte has been written.
  uint64_t& set_bits(const void* address) const { return set_bits_[place_of(address) / 64]; }

  Region& add(size_t bytes, Space space);
  void remove(Region& region);

 private:
  static constexpr int kGranuleBits = 24;
  // On each side of a region, so that few overruns can reach the next.
  static constexpr size_t kGapGranules = 4;

  size_t place_of(const void* address) const { return static_cast<const char*>(address) - start_; }
  void reserve();
  size_t find_room(size_t granules);

  char* start_ = nullptr;
  size_t bytes_ = 0;
  Region** windows_ = nullptr;
  uint64_t* set_bits_ = nullptr;
  // Each at the number of its window's first granule.
  Region* regions_ = nullptr;
  size_t next_granule_ = 0, added_ = 0;
};

extern Arena arena;

// Zeros that take no memory until they are written. Null if there is no room.
void* map_zeros(size_t bytes, void* in_place_of = nullptr);

}  // namespace gpuci::cpu
