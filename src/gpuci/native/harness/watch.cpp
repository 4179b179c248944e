// Linked into every program, to report the GPU errors that the program itself does not.
//
// The linker (--wrap) sends two groups of calls through here: the two calls that can erase an
// error, and the common calls, whose errors only the calling thread would see.
#include <unistd.h>

#include "gpuci.h"

using namespace gpuci::detail;

#ifdef GPUCI_AMD
#define GPUCI_NAME(prefix, name) prefix##hip##name
#else
#define GPUCI_NAME(prefix, name) prefix##cuda##name
#endif

extern "C" {
cudaError_t GPUCI_NAME(__real_, GetLastError)();
cudaError_t GPUCI_NAME(__real_, DeviceReset)();
}

namespace {

bool reported;

// Correct programs provoke these errors as answers to a query, and then clear them.
bool is_an_answer(cudaError_t error) {
  return error == cudaSuccess || error == GPUCI_NAME(, ErrorNotReady) ||
         error == GPUCI_NAME(, ErrorPeerAccessAlreadyEnabled) ||
         error == GPUCI_NAME(, ErrorHostMemoryAlreadyRegistered);
}

cudaError_t note(cudaError_t error) {
  if (is_an_answer(error) || __atomic_exchange_n(&reported, true, __ATOMIC_RELAXED)) return error;
  int driver = 0, runtime = 0;
#ifndef GPUCI_AMD
  cudaDriverGetVersion(&driver);
  runtime = CUDART_VERSION;
#endif
  Record("gpu_error")
      .number("code", error)
      .text("name", cudaGetErrorName(error))
      .text("text", cudaGetErrorString(error))
      .number("driver", driver)
      .number("runtime", runtime);
  return error;
}

void check_device() {
  note(cudaPeekAtLastError());
  note(cudaDeviceSynchronize());
}

struct ExitCheck {
  ~ExitCheck() {
    if (getpid() != process) return;  // a forked child cannot use CUDA
    check_device();
    reported = true;  // static destructors run after the runtime has begun to unload
    Record{"exit"};
  }
  const pid_t process = getpid();
};

// A thread's last error is lost when the thread ends.
struct ThreadCheck {
  ~ThreadCheck() {
    if (getpid() == process) note(cudaPeekAtLastError());
  }
  const pid_t process = getpid();
};

__attribute__((unused)) cudaError_t watch(cudaError_t error) {
  static thread_local ThreadCheck check;
  return note(error);
}

__attribute__((constructor(101))) void start() {
  // A crash or a timeout must not lose what was printed before it.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  // exit() destroys thread-local objects first, while the CUDA runtime is still up. An atexit
  // handler registered this early would run after it has gone.
  static thread_local ExitCheck check;
}

// After a crash or a GPU error, gpuci runs the program again in this mode to learn whether the GPU
// works at all. The constructor has the default priority, at which static objects may call the
// runtime.
__attribute__((constructor)) void probe() {
  if (!getenv("GPUCI_PROBE")) return;
  check_device();
  _exit(0);
}

}  // namespace

// The main() of a file that has none (no_main.ld). It tells gpuci that the file has only kernels.
extern "C" int gpuci_no_main() {
  Record{"no_main"};
  _exit(0);
}

extern "C" cudaError_t GPUCI_NAME(__wrap_, GetLastError)() {
  return note(GPUCI_NAME(__real_, GetLastError)());
}

extern "C" cudaError_t GPUCI_NAME(__wrap_, DeviceReset)() {
  check_device();
  return GPUCI_NAME(__real_, DeviceReset)();
}

// Weak, since each version of the runtime has only some of them.
#define GPUCI_WATCH(name, parameters, arguments)                         \
  extern "C" __attribute__((weak)) cudaError_t __real_##name parameters; \
  extern "C" cudaError_t __wrap_##name parameters { return watch(__real_##name arguments); }
#define GPUCI_WATCH_LAUNCH(name)                                                         \
  GPUCI_WATCH(name, (const void* a, dim3 b, dim3 c, void** d, size_t e, cudaStream_t f), \
              (a, b, c, d, e, f))

#ifdef GPUCI_AMD
GPUCI_WATCH_LAUNCH(hipLaunchKernel)
GPUCI_WATCH_LAUNCH(hipLaunchKernel_spt)
// Some versions of HIP forget an error as soon as another call succeeds.
GPUCI_WATCH(hipMalloc, (void** a, size_t b), (a, b))
GPUCI_WATCH(hipMallocManaged, (void** a, size_t b, unsigned c), (a, b, c))
GPUCI_WATCH(hipMallocAsync, (void** a, size_t b, hipStream_t c), (a, b, c))
GPUCI_WATCH(hipMallocPitch, (void** a, size_t* b, size_t c, size_t d), (a, b, c, d))
GPUCI_WATCH(hipHostMalloc, (void** a, size_t b, unsigned c), (a, b, c))
GPUCI_WATCH(hipFree, (void* a), (a))
GPUCI_WATCH(hipFreeAsync, (void* a, hipStream_t b), (a, b))
GPUCI_WATCH(hipHostFree, (void* a), (a))
GPUCI_WATCH(hipMemcpy, (void* a, const void* b, size_t c, hipMemcpyKind d), (a, b, c, d))
GPUCI_WATCH(hipMemcpyAsync, (void* a, const void* b, size_t c, hipMemcpyKind d, hipStream_t e),
            (a, b, c, d, e))
GPUCI_WATCH(hipMemcpyToSymbol, (const void* a, const void* b, size_t c, size_t d, hipMemcpyKind e),
            (a, b, c, d, e))
GPUCI_WATCH(hipMemcpyFromSymbol, (void* a, const void* b, size_t c, size_t d, hipMemcpyKind e),
            (a, b, c, d, e))
GPUCI_WATCH(hipMemset, (void* a, int b, size_t c), (a, b, c))
GPUCI_WATCH(hipMemsetAsync, (void* a, int b, size_t c, hipStream_t d), (a, b, c, d))
GPUCI_WATCH(hipSetDevice, (int a), (a))
GPUCI_WATCH(hipDeviceSynchronize, (), ())
GPUCI_WATCH(hipStreamSynchronize, (hipStream_t a), (a))
GPUCI_WATCH(hipEventRecord, (hipEvent_t a, hipStream_t b), (a, b))
GPUCI_WATCH(hipEventSynchronize, (hipEvent_t a), (a))
GPUCI_WATCH(hipGraphLaunch, (hipGraphExec_t a, hipStream_t b), (a, b))
GPUCI_WATCH(hipLaunchCooperativeKernel,
            (const void* a, dim3 b, dim3 c, void** d, unsigned e, hipStream_t f),
            (a, b, c, d, e, f))
#else
GPUCI_WATCH_LAUNCH(cudaLaunchKernel)
GPUCI_WATCH_LAUNCH(cudaLaunchKernel_ptsz)
GPUCI_WATCH_LAUNCH(__cudaLaunchKernel)
GPUCI_WATCH_LAUNCH(__cudaLaunchKernel_ptsz)
#ifndef GPUCI_CPU
// With --default-stream per-thread, the headers call the one with the suffix.
#define GPUCI_WATCH_BOTH(name, suffix, parameters, arguments) \
  GPUCI_WATCH(name, parameters, arguments) GPUCI_WATCH(name##suffix, parameters, arguments)
GPUCI_WATCH(cudaMalloc, (void** a, size_t b), (a, b))
GPUCI_WATCH(cudaMallocManaged, (void** a, size_t b, unsigned c), (a, b, c))
GPUCI_WATCH(cudaFree, (void* a), (a))
GPUCI_WATCH(cudaSetDevice, (int a), (a))
GPUCI_WATCH(cudaDeviceSynchronize, (), ())
GPUCI_WATCH_BOTH(cudaMemcpy, _ptds, (void* a, const void* b, size_t c, cudaMemcpyKind d),
                 (a, b, c, d))
GPUCI_WATCH_BOTH(cudaMemcpyAsync, _ptsz,
                 (void* a, const void* b, size_t c, cudaMemcpyKind d, cudaStream_t e),
                 (a, b, c, d, e))
GPUCI_WATCH_BOTH(cudaMemset, _ptds, (void* a, int b, size_t c), (a, b, c))
GPUCI_WATCH_BOTH(cudaMemsetAsync, _ptsz, (void* a, int b, size_t c, cudaStream_t d), (a, b, c, d))
GPUCI_WATCH_BOTH(cudaStreamSynchronize, _ptsz, (cudaStream_t a), (a))
#endif
#endif
