// What the parts of the runtime share.
#pragma once
#include <pthread.h>

#include "cuda_runtime.h"
#include "gpuci_cpu/warp.h"

namespace gpuci::cpu {

#ifdef GPUCI_WAVEFRONT
constexpr size_t kDefaultSharedBytes = (GPUCI_ARCH == 95    ? 160
                                        : GPUCI_ARCH == 125 ? 320
                                                            : 64)
                                       << 10;
constexpr int kMaxBlockDim[] = {kMaxThreads, kMaxThreads, kMaxThreads};
constexpr int kMaxGridDim[] = {0x7fffffff, 0x7fffffff, 0x7fffffff};
#else
constexpr size_t kDefaultSharedBytes = 48 << 10;
constexpr int kMaxBlockDim[] = {kMaxThreads, kMaxThreads, 64};
constexpr int kMaxGridDim[] = {0x7fffffff, 65535, 65535};
#endif
const cudaDeviceProp& properties();

// Held by every API call and launch, which is what makes threaded host code safe.
class DeviceLock {
 public:
  DeviceLock() { pthread_mutex_lock(&mutex_); }
  ~DeviceLock() { pthread_mutex_unlock(&mutex_); }
  DeviceLock(const DeviceLock&) = delete;

 private:
  static inline pthread_mutex_t mutex_ = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
};

// Errors. As on a device, a kernel's fault shows at the next call that waits for it, and from then
// on in every call.
cudaError_t remember(cudaError_t error);
cudaError_t finish_work();
void set_fault(cudaError_t error);
bool has_fault();

// Memory that cannot be touched lies on both sides of `data`, so that a stray access faults.
struct Mapping {
  char *start, *data;
  size_t length;
};
size_t round_up(size_t bytes, size_t multiple);
Mapping map_guarded(size_t bytes, size_t guard_bytes);
void free_all_memory();

cudaError_t check_stream(cudaStream_t stream);

// Runs one block's threads to their end. Returns false if one of them called abandon_block().
bool run_block(void (*run_threads)(const void* body), const void* body);
[[noreturn]] void abandon_block();
// Stops the running kernel, and says why.
[[noreturn]] __attribute__((format(printf, 2, 3))) void fail_kernel(cudaError_t error,
                                                                    const char* format, ...);

}  // namespace gpuci::cpu
