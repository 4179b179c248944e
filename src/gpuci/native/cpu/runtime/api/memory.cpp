// Allocations and copies.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "../observer.h"
#include "../work.h"

namespace gpuci::cpu {
namespace {

struct Allocation {
  size_t bytes;
  cudaMemoryType type;
  Mapping mapping;  // empty for memory that the program registered
};

using Allocations = std::map<const char*, Allocation>;

// Never destroyed, since static objects allocate and free device memory too.
Allocations& allocations() {
  static auto& all = *new Allocations;
  return all;
}

size_t allocated_bytes;

const Allocations::value_type* allocation_around(const void* pointer) {
  auto next = allocations().upper_bound(static_cast<const char*>(pointer));
  if (next == allocations().begin()) return nullptr;
  --next;
  return pointer < next->first + next->second.bytes ? &*next : nullptr;
}

bool is_valid_range(const void* pointer, size_t bytes, bool on_device) {
  const auto* found = allocation_around(pointer);
  if (!found) return pointer && (!on_device || is_global_variable(pointer));
  return bytes <= found->second.bytes - (static_cast<const char*>(pointer) - found->first);
}

bool can_copy(const void* pointer, size_t bytes, bool on_device, Touch touch) {
  return Observer::allows_copy(pointer, bytes, touch, on_device,
                               is_valid_range(pointer, bytes, on_device));
}

cudaError_t allocate(void** pointer, size_t bytes, cudaMemoryType type) {
  DeviceLock lock;
  if (cudaError_t error = remember(pointer ? cudaSuccess : cudaErrorInvalidValue)) return error;
  *pointer = nullptr;
  if (bytes == 0) return cudaSuccess;
  if (bytes > properties().totalGlobalMem - allocated_bytes)
    return remember(cudaErrorMemoryAllocation);
  const Mapping mapping = Observer::map(bytes, type, allocations().size());
  if (!mapping.data) return remember(cudaErrorMemoryAllocation);
  allocations()[mapping.data] = {bytes, type, mapping};
  allocated_bytes += bytes;
  *pointer = mapping.data;
  return cudaSuccess;
}

void forget(Allocations::iterator found) {
  if (const Mapping& mapping = found->second.mapping; mapping.start) {
    Observer::unmap(mapping);
    allocated_bytes -= found->second.bytes;
  }
  allocations().erase(found);
}

cudaError_t release(void* pointer, bool pinned) {
  DeviceLock lock;
  if (cudaError_t error = finish_work(); error || !pointer) return error;
  if (cudaError_t error; !pinned && free_graph_memory(pointer, error)) return error;
  const auto found = allocations().find(static_cast<char*>(pointer));
  if (found == allocations().end() || !found->second.mapping.start ||
      (found->second.type == cudaMemoryTypeHost) != pinned) {
    Observer::free_refused(pointer);
    return remember(cudaErrorInvalidValue);
  }
  forget(found);
  return cudaSuccess;
}

cudaError_t check_managed(const void* pointer, size_t bytes) {
  DeviceLock lock;
  const auto* found = allocation_around(pointer);
  const bool managed = !found || found->second.type == cudaMemoryTypeManaged;
  return remember(managed && is_valid_range(pointer, bytes, true) ? cudaSuccess
                                                                  : cudaErrorInvalidValue);
}

}  // namespace

bool is_registered(const void* pointer) { return allocation_around(pointer); }

size_t round_up(size_t bytes, size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

Mapping map_guarded(size_t bytes, size_t guard_bytes) {
  const size_t open_bytes = round_up(bytes, getpagesize()), length = open_bytes + 2 * guard_bytes;
  void* mapped =
      mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return {};
  char* start = static_cast<char*>(mapped);
  if (mprotect(start + guard_bytes, open_bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, length);
    return {};
  }
  // The data ends where the guard begins, since overruns are more common than underruns.
  return {start, start + guard_bytes + open_bytes - bytes, length};
}

void free_all_memory() {
  forget_graph_memory();
  while (!allocations().empty()) forget(allocations().begin());
}

cudaError_t check_symbol(Symbol symbol, size_t offset, size_t bytes) {
  if (!is_global_variable(symbol.address)) return remember(cudaErrorInvalidSymbol);
  const bool fits = offset <= symbol.bytes && bytes <= symbol.bytes - offset;
  DeviceLock lock;
  Observer::symbol_used(symbol, offset, bytes, fits);
  return remember(fits ? cudaSuccess : cudaErrorInvalidValue);
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
  return allocate(pointer, bytes, cudaMemoryTypeManaged);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return allocate(pointer, bytes, cudaMemoryTypeHost);
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  return cudaMallocHost(pointer, bytes);
}
cudaError_t cudaFree(void* pointer) {
#ifdef GPUCI_WAVEFRONT
  // hipFree takes pinned memory too.
  cudaPointerAttributes memory;
  cudaPointerGetAttributes(&memory, pointer);
  if (memory.type == cudaMemoryTypeHost) return cudaFreeHost(pointer);
#endif
  return release(pointer, false);
}
cudaError_t cudaFreeHost(void* pointer) { return release(pointer, true); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = round_up(width, properties().textureAlignment);
  return cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned) {
  DeviceLock lock;
  if (!pointer || !bytes) return remember(cudaErrorInvalidValue);
  if (allocation_around(pointer)) return remember(cudaErrorHostMemoryAlreadyRegistered);
  allocations()[static_cast<char*>(pointer)] = {bytes, cudaMemoryTypeHost, {}};
  return remember(cudaSuccess);
}

cudaError_t cudaHostUnregister(void* pointer) {
  DeviceLock lock;
  const auto found = allocations().find(static_cast<char*>(pointer));
  if (found == allocations().end() || found->second.mapping.start)
    return remember(cudaErrorHostMemoryNotRegistered);
  forget(found);
  return remember(cudaSuccess);
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) {
  DeviceLock lock;
  if (!allocation_around(host)) return remember(cudaErrorInvalidValue);
  *device = host;
  return remember(cudaSuccess);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  DeviceLock lock;
  *total = properties().totalGlobalMem;
  *free = *total - allocated_bytes;
  return remember(cudaSuccess);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  DeviceLock lock;
  const auto* found = allocation_around(pointer);
  const cudaMemoryType type = found ? found->second.type : cudaMemoryTypeUnregistered;
  void* address = const_cast<void*>(pointer);
  *attributes = {type, 0, found ? address : nullptr,
                 type == cudaMemoryTypeDevice ? nullptr : address};
  return remember(cudaSuccess);
}

// Managed memory has only one place to be, so hints about its place need no more than checking.

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, int, cudaStream_t) {
  return check_managed(pointer, bytes);
}
cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise, int) {
  return check_managed(pointer, bytes);
}
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void* pointer, size_t bytes, unsigned) {
  return check_managed(pointer, bytes);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  DeviceLock lock;
  if (cudaError_t error = finish_work(); error || !bytes) return error;
  if (kind > cudaMemcpyDefault) return remember(cudaErrorInvalidMemcpyDirection);
  const bool both = kind == cudaMemcpyDeviceToDevice;
  if (!can_copy(to, bytes, both || kind == cudaMemcpyHostToDevice, Touch::kWrite) ||
      !can_copy(from, bytes, both || kind == cudaMemcpyDeviceToHost, Touch::kRead)) {
    return remember(cudaErrorInvalidValue);
  }
  GPUCI_UNHOOKED(memmove)(to, from, bytes);
  Observer::copied(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  cudaError_t error =
      remember(width > to_pitch || width > from_pitch ? cudaErrorInvalidPitchValue : cudaSuccess);
  for (size_t row = 0; row < height && !error; ++row) {
    error = cudaMemcpy(static_cast<char*>(to) + row * to_pitch,
                       static_cast<const char*>(from) + row * from_pitch, width, kind);
  }
  return error;
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  DeviceLock lock;
  if (cudaError_t error = remember(
          !bytes || can_copy(to, bytes, true, Touch::kWrite) ? cudaSuccess : cudaErrorInvalidValue))
    return error;
  GPUCI_UNHOOKED(memset)(to, value, bytes);
  Observer::copied(to, nullptr, bytes);
  return cudaSuccess;
}
