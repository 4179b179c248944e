// A stand-in for the CUDA runtime, linked with what real nvcc compiled. It runs no device code.
//
// It keeps a clock for each stream, which each of the user's kernels advances by STANDIN_KERNEL_MS,
// and plays the harness's gate. Calls are written to the file STANDIN_TRACE.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <map>
#include <string>

struct CUevent_st {
  double ms;
};

namespace {

struct Gate {
  int open, expired;
  float clock_mhz;
};

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  void* stream;
} configuration;

thread_local cudaError_t last_error;
std::map<void*, double> clocks_ms;  // by stream
Gate* closed_gate;
void* busy_stream;

std::map<const void*, std::string>& kernel_names() {
  static std::map<const void*, std::string> names;
  return names;
}

double setting(const char* name, double fallback) {
  const char* value = getenv(name);
  return value ? atof(value) : fallback;
}

void trace(const std::string& call) {
  const char* path = getenv("STANDIN_TRACE");
  if (FILE* file = path ? fopen(path, "a") : nullptr) {
    fprintf(file, "%s\n", call.c_str());
    fclose(file);
  }
}

cudaError_t finish(cudaError_t error = cudaSuccess) {
  if (!error) error = cudaError_t(setting("STANDIN_ERROR", 0));
  return error || setting("STANDIN_FORGETS", 0) ? last_error = error : error;
}

// Waiting on a gate that is still closed is what would hang a real device, but for its expiry.
cudaError_t wait() {
  if (closed_gate && !closed_gate->open) closed_gate->expired = 1;
  closed_gate = nullptr;
  return finish();
}

cudaError_t launch(const void* kernel, dim3 grid, dim3 block, void** arguments, void* stream) {
  const std::string& name = kernel_names().at(kernel);
  if (block.x * block.y * block.z > 1024) return finish(cudaErrorInvalidConfiguration);
  if (name.find("hold_gate") != name.npos) {
    closed_gate = *static_cast<Gate**>(arguments[0]);
    closed_gate->clock_mhz = setting("STANDIN_CLOCK_MHZ", 1500);
    trace(closed_gate->open ? "open gate" : "closed gate");
  } else if (name.find("keep_busy") != name.npos) {
    trace("keep busy");
  } else {
    trace("launch " + name + " " + std::to_string(grid.x) + "x" + std::to_string(block.x));
    busy_stream = stream;
    clocks_ms[stream] += setting("STANDIN_KERNEL_MS", 0.25);
  }
  return finish();
}

}  // namespace

extern "C" {

// What nvcc's generated code calls.
void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }
void __cudaRegisterFunction(void**, const char* host, char*, const char* name) {
  kernel_names()[host] = name;
}
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, void* stream) {
  configuration = {grid, block, shared_bytes, stream};
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                       void** stream) {
  *grid = configuration.grid, *block = configuration.block;
  *shared_bytes = configuration.shared_bytes, *stream = configuration.stream;
  return cudaSuccess;
}
cudaError_t __cudaGetKernel(const void** kernel, const void* host) {
  return *kernel = host, cudaSuccess;
}
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t,
                               void* stream) {
  return launch(kernel, grid, block, arguments, stream);
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t,
                             cudaStream_t stream) {
  return launch(kernel, grid, block, arguments, stream);
}
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}
const char* cudaGetErrorName(cudaError_t error) {
  return strdup(("cudaError" + std::to_string(error)).c_str());
}
const char* cudaGetErrorString(cudaError_t) { return "from the stand-in"; }
cudaError_t cudaDeviceReset() { return last_error = cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return *version = 12040, cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, finish(); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* device, int) {
  return strcpy(device->name, "Stand-in"), finish();
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = attribute == cudaDevAttrClockRate     ? 1500000
           : attribute == cudaDevAttrL2CacheSize ? 4096
                                                 : 2;
  return finish();
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return attributes->maxThreadsPerBlock = 1024, finish();
}
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return finish(); }

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = calloc(bytes, 1);
  return finish(*pointer ? cudaSuccess : cudaErrorMemoryAllocation);
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  return cudaMalloc(pointer, bytes);
}
cudaError_t cudaFree(void* pointer) { return free(pointer), finish(); }
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return *free = *total = setting("STANDIN_FREE_BYTES", 1e9), finish();
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  trace(kind == cudaMemcpyHostToDevice ? "upload" : "download");
  return memcpy(to, from, bytes), wait();
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  trace("memset " + std::to_string(bytes));
  return memset(to, value, bytes), finish();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return *stream = cudaStream_t(8), finish();
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return *event = new CUevent_st, finish(); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return delete event, finish(); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (stream == busy_stream) busy_stream = nullptr;
  return trace("event"), event->ms = clocks_ms[stream], finish();
}
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t stop) {
  return *ms = stop->ms - start->ms, finish();
}
cudaError_t cudaEventSynchronize(cudaEvent_t) { return wait(); }
cudaError_t cudaDeviceSynchronize() {
  if (busy_stream) usleep(1000 * setting("STANDIN_KERNEL_MS", 0.25));
  busy_stream = nullptr;
  return wait();
}

}  // extern "C"
