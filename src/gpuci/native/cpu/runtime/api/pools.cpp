// Stream-ordered allocation: pools, and the memory that graphs allocate.
#include "../work.h"

struct CUmemPoolHandle_st {
  bool live = true;
  uint64_t settings[cudaMemPoolAttrReleaseThreshold + 1] = {0, true, true, true, 0};
};

namespace gpuci::cpu {
namespace {

CUmemPoolHandle_st default_pools[kMaxDevices];
cudaMemPool_t chosen_pools[kMaxDevices];

// Every launch must give the same address, so the memory is kept, and only marked as free.
struct GraphMemory {
  void* pointer;
  bool in_use;
  GraphMemory* next;
};
GraphMemory* graph_memory;

cudaError_t check_pool(cudaMemPool_t pool) { return require(pool && pool->live); }

cudaError_t copy_setting(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value, bool sets) {
  if (cudaError_t error = check_pool(pool)) return error;
  if (cudaError_t error =
          require(value && attribute > 0 && attribute <= cudaMemPoolAttrReleaseThreshold))
    return error;
  void* kept = &pool->settings[attribute];
  memcpy(sets ? kept : value, sets ? value : kept,
         attribute == cudaMemPoolAttrReleaseThreshold ? sizeof(uint64_t) : sizeof(int));
  return cudaSuccess;
}

}  // namespace

// Graphs that still exist point to the entries, so those are not freed.
void forget_graph_memory() { graph_memory = nullptr; }

bool free_graph_memory(void* pointer, cudaError_t& error) {
  GraphMemory* found = graph_memory;
  while (found && found->pointer != pointer) found = found->next;
  if (found) error = require(std::exchange(found->in_use, false));
  return found;
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  DeviceLock lock;
  if (cudaError_t error = check_stream(stream)) return error;
  if (cudaError_t error = cudaMalloc(pointer, bytes); error || !is_capturing(stream)) return error;
  GraphMemory* memory = graph_memory = new GraphMemory{*pointer, false, graph_memory};
  return submit(stream, work_of(cudaGraphNodeTypeMemAlloc, [memory] {
                  return require(!std::exchange(memory->in_use, true));
                }));
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return submit(stream, work_of(cudaGraphNodeTypeMemFree, [=] { return cudaFree(pointer); }));
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  if (cudaError_t error = check_pool(pool)) return error;
  return cudaMallocAsync(pointer, bytes, stream);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  if (cudaError_t error = check_device(device)) return error;
  return answer(pool, &default_pools[device]);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  if (cudaError_t error = check_device(device)) return error;
  const cudaMemPool_t chosen = chosen_pools[device];
  return answer(pool, chosen && chosen->live ? chosen : &default_pools[device]);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  if (cudaError_t error = check_pool(pool)) return error;
  if (cudaError_t error = check_device(device)) return error;
  return answer(&chosen_pools[device], pool);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (properties->location.type == cudaMemLocationTypeHost) unsupported("a pool of host memory");
  if (cudaError_t error = require(properties->allocType == cudaMemAllocationTypePinned &&
                                  properties->location.type == cudaMemLocationTypeDevice))
    return error;
  if (cudaError_t error = check_device(properties->location.id)) return error;
  return answer(pool, new CUmemPoolHandle_st);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  const bool is_default = pool >= default_pools && pool < default_pools + kMaxDevices;
  return require(pool && !is_default && std::exchange(pool->live, false));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) { return check_pool(pool); }

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* grants,
                                 size_t count) {
  cudaError_t error = check_pool(pool);
  for (size_t i = 0; i < count && !error; ++i) error = check_device(grants[i].location.id);
  return error;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return copy_setting(pool, attribute, value, true);
}
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return copy_setting(pool, attribute, value, false);
}
