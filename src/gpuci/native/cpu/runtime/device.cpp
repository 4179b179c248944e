// The device's identity and its error state.
#include <string.h>
#include <unistd.h>

#include "internal.h"

namespace gpuci::cpu {
namespace {

thread_local cudaError_t last_error;
cudaError_t fault;
bool fault_is_known;
size_t limits[] = {1 << 10, 1 << 20, 8 << 20};

// From the programming guide's table of compute capabilities.
constexpr size_t shared_kib_per_processor(int arch) {
  if (arch < 80) return arch == 75 ? 64 : 96;
  if (arch == 80 || arch == 87) return 164;
  return arch >= 90 && arch < 120 ? 228 : 100;
}

cudaDeviceProp describe_device() {
  cudaDeviceProp device = {};
  strcpy(device.name, "gpuci cpu target");
  device.major = GPUCI_ARCH / 10;
  device.minor = GPUCI_ARCH % 10;
  device.totalGlobalMem = size_t(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  device.totalConstMem = 64 << 10;
  device.memPitch = 0x7fffffff;
  device.textureAlignment = 512;
  device.sharedMemPerBlock = kDefaultSharedBytes;
  device.sharedMemPerMultiprocessor = shared_kib_per_processor(GPUCI_ARCH) << 10;
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - (GPUCI_ARCH >= 80 ? 1024 : 0);
#ifdef GPUCI_WAVEFRONT
  strcpy(device.gcnArchName, GPUCI_GFX);
  device.sharedMemPerMultiprocessor = device.sharedMemPerBlockOptin = kDefaultSharedBytes;
  device.maxSharedMemoryPerMultiProcessor = kDefaultSharedBytes;
#endif
  device.warpSize = warpSize;
  device.maxThreadsPerBlock = kMaxThreads;
  memcpy(device.maxThreadsDim, kMaxBlockDim, sizeof kMaxBlockDim);
  memcpy(device.maxGridSize, kMaxGridDim, sizeof kMaxGridDim);
  // Few, since programs size their work by it.
  device.multiProcessorCount = 4;
  device.maxThreadsPerMultiProcessor = 2048;
  device.maxBlocksPerMultiProcessor = 32;
  device.regsPerBlock = device.regsPerMultiprocessor = 64 << 10;
  device.l2CacheSize = 1 << 20;
  device.clockRate = device.memoryClockRate = 1000000;
  device.memoryBusWidth = 64;
  device.deviceOverlap = device.asyncEngineCount = device.concurrentKernels = 1;
  device.canMapHostMemory = device.unifiedAddressing = 1;
  device.managedMemory = device.concurrentManagedAccess = 1;
  // Claimed, so that a program goes on to the call and is skipped, instead of passing unrun.
  device.cooperativeLaunch = device.streamPrioritiesSupported = device.memoryPoolsSupported = 1;
  return device;
}

int attribute_of(const cudaDeviceProp& device, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
      return device.maxThreadsPerBlock;
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
    case cudaDevAttrMaxBlockDimZ:
      return device.maxThreadsDim[attribute - cudaDevAttrMaxBlockDimX];
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ:
      return device.maxGridSize[attribute - cudaDevAttrMaxGridDimX];
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return device.sharedMemPerBlock;
    case cudaDevAttrTotalConstantMemory:
      return device.totalConstMem;
    case cudaDevAttrWarpSize:
      return device.warpSize;
    case cudaDevAttrMaxRegistersPerBlock:
      return device.regsPerBlock;
    case cudaDevAttrClockRate:
      return device.clockRate;
    case cudaDevAttrGpuOverlap:
      return device.deviceOverlap;
    case cudaDevAttrMultiProcessorCount:
      return device.multiProcessorCount;
    case cudaDevAttrKernelExecTimeout:
      return device.kernelExecTimeoutEnabled;
    case cudaDevAttrIntegrated:
      return device.integrated;
    case cudaDevAttrCanMapHostMemory:
      return device.canMapHostMemory;
    case cudaDevAttrComputeMode:
      return device.computeMode;
    case cudaDevAttrConcurrentKernels:
      return device.concurrentKernels;
    case cudaDevAttrMemoryClockRate:
      return device.memoryClockRate;
    case cudaDevAttrGlobalMemoryBusWidth:
      return device.memoryBusWidth;
    case cudaDevAttrL2CacheSize:
      return device.l2CacheSize;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return device.maxThreadsPerMultiProcessor;
    case cudaDevAttrAsyncEngineCount:
      return device.asyncEngineCount;
    case cudaDevAttrUnifiedAddressing:
      return device.unifiedAddressing;
    case cudaDevAttrComputeCapabilityMajor:
      return device.major;
    case cudaDevAttrComputeCapabilityMinor:
      return device.minor;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return device.sharedMemPerMultiprocessor;
    case cudaDevAttrManagedMemory:
      return device.managedMemory;
    case cudaDevAttrConcurrentManagedAccess:
      return device.concurrentManagedAccess;
    case cudaDevAttrCooperativeLaunch:
      return device.cooperativeLaunch;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return device.sharedMemPerBlockOptin;
    case cudaDevAttrMemoryPoolsSupported:
      return device.memoryPoolsSupported;
  }
  return -1;
}

template <cudaError_t Error, size_t Length>
const char* spell(const char (&name)[Length]) {
#ifdef GPUCI_WAVEFRONT
  static char own[Length] = {'h', 'i', 'p'};
  if (Error == cudaErrorMemoryAllocation) return "hipErrorOutOfMemory";
  strcpy(own + strlen("hip"), name + strlen("cuda"));
  return own;
#else
  return name;
#endif
}

cudaError_t check_device(int device) {
  return remember(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

template <class T>
cudaError_t answer(T* out, T value) {
  if (out) *out = value;
  return remember(out ? cudaSuccess : cudaErrorInvalidValue);
}

}  // namespace

const cudaDeviceProp& properties() {
  static const cudaDeviceProp device = describe_device();
  return device;
}

cudaError_t remember(cudaError_t error) {
  if (fault_is_known) error = fault;
  if (error) last_error = error;
  return error;
}

cudaError_t finish_work() {
  DeviceLock lock;
  fault_is_known = has_fault();
  return remember(cudaSuccess);
}

void set_fault(cudaError_t error) { fault = error; }
bool has_fault() { return fault != cudaSuccess; }

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaPeekAtLastError() { return fault_is_known ? fault : last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
#define GPUCI_CASE(name, value, text) \
  if (error == name) return spell<name>(#name);
  GPUCI_CUDA_ERRORS(GPUCI_CASE)
#undef GPUCI_CASE
  return "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
#define GPUCI_CASE(name, value, text) \
  if (error == name) return text;
  GPUCI_CUDA_ERRORS(GPUCI_CASE)
#undef GPUCI_CASE
  return "unrecognized error code";
}

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }
cudaError_t cudaSetDevice(int device) { return check_device(device); }
cudaError_t cudaSetDeviceFlags(unsigned) { return remember(cudaSuccess); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return remember(cudaSuccess); }
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaDeviceSynchronize() { return finish_work(); }
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return answer(value, limits[limit]);
}
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return answer(&limits[limit], value);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* out, int device) {
  if (cudaError_t error = check_device(device)) return error;
  return answer(out, properties());
}

cudaError_t cudaDeviceGetAttribute(int* out, cudaDeviceAttr attribute, int device) {
  if (cudaError_t error = check_device(device)) return error;
  const int value = attribute_of(properties(), attribute);
  return value < 0 ? remember(cudaErrorInvalidValue) : answer(out, value);
}

cudaError_t cudaDeviceReset() {
  DeviceLock lock;
  free_all_memory();
  fault = last_error = cudaSuccess;
  fault_is_known = false;
  return cudaSuccess;
}
