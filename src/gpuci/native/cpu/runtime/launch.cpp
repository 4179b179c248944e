// Launches: a device's limits, shared memory, and what happens when a kernel goes wrong.
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "gpuci.h"
#include "internal.h"

namespace gpuci::cpu {
namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};

// A stack, because working out one launch's arguments can launch another kernel.
constexpr int kMaxNestedLaunches = 16;
thread_local Configuration configurations[kMaxNestedLaunches];
thread_local int configured;
thread_local const Kernel* running_kernel;
thread_local cudaError_t launch_error;
thread_local Kernel** query_answer;

constexpr size_t kSharedGuardBytes = 1 << 20;
size_t shared_bytes_in_use, shared_bytes_allowed;

void on_signal(int number, siginfo_t* info, void*) {
  if (!on_device()) {
    signal(number, SIG_DFL);
    raise(number);
  } else if (number == SIGFPE) {
    fail_kernel(cudaErrorLaunchFailure, "integer division by zero");
  } else if (info->si_code == SI_KERNEL) {
    fail_kernel(cudaErrorIllegalAddress, "access to a misaligned or impossible address");
  } else {
    fail_kernel(cudaErrorIllegalAddress, "access to %p, which is out of bounds", info->si_addr);
  }
}

void catch_faults() {
  // The handler needs a stack of its own, since the fault may be a stack overflow.
  static thread_local char signal_stack[64 << 10];
  static thread_local bool installed;
  if (std::exchange(installed, true)) return;
  const stack_t stack = {signal_stack, 0, sizeof signal_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int number : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(number, &action, nullptr);
}

// Only the pages that the launch asked for can be touched.
void resize_dynamic_shared(size_t bytes) {
  static size_t open_bytes = ~size_t{0};
  bytes = round_up(bytes, getpagesize());
  if (std::exchange(open_bytes, bytes) == bytes) return;
  mprotect(dynamic_shared(), properties().sharedMemPerBlockOptin, PROT_NONE);
  mprotect(dynamic_shared(), bytes, PROT_READ | PROT_WRITE);
}

bool fits(dim3 size, const int (&limit)[3]) {
  return size.x - 1 < unsigned(limit[0]) && size.y - 1 < unsigned(limit[1]) &&
         size.z - 1 < unsigned(limit[2]);
}

size_t dynamic_shared_limit(const Kernel& kernel) {
  return kernel.dynamic_shared_limit ? kernel.dynamic_shared_limit : kDefaultSharedBytes;
}

cudaError_t check_limits(const Kernel& kernel, const Configuration& launch) {
  const int threads = launch.block.x * launch.block.y * launch.block.z;
  if (!fits(launch.grid, kMaxGridDim) || !fits(launch.block, kMaxBlockDim) || threads > kMaxThreads)
    return cudaErrorInvalidConfiguration;
  if (threads > kernel.max_threads || launch.shared_bytes > dynamic_shared_limit(kernel))
    return cudaErrorInvalidValue;
  return check_stream(launch.stream);
}

void run_blocks(void (*run_threads)(const void*), const void* body) {
  for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        if (!run_block(run_threads, body)) return;
      }
    }
  }
}

// A translated kernel answers before it looks at its parameters, so none need be passed.
Kernel& kernel_behind(const void* function) {
  Kernel* kernel = nullptr;
  query_answer = &kernel;
  reinterpret_cast<void (*)()>(const_cast<void*>(function))();
  query_answer = nullptr;
  return *kernel;
}

}  // namespace

bool on_device() { return running_kernel; }
cudaError_t last_launch_error() { return launch_error; }

bool is_query(Kernel& kernel) {
  if (query_answer) *query_answer = &kernel;
  return query_answer;
}

void* parameter_space() {
  alignas(256) static thread_local char space[kMaxParameterBytes];
  return space;
}

void configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream, Site site) {
  if (on_device()) unsupported("a launch from device code (dynamic parallelism)", site);
  if (configured == kMaxNestedLaunches) unsupported("launches nested this deeply", site);
  configurations[configured++] = {grid, block, shared_bytes, stream};
}

void run_grid(const Kernel& kernel, void (*run_threads)(const void*), const void* body) {
  DeviceLock lock;
  launch_error = remember(configured ? check_limits(kernel, configurations[--configured])
                                     : cudaErrorMissingConfiguration);
  if (launch_error) {
    detail::Record("fault").text("kernel", kernel.name).text("text", "the launch was refused");
    return;
  }
  if (has_fault()) return;
  const Configuration launch = configurations[configured];
  catch_faults();
  resize_dynamic_shared(launch.shared_bytes);
  ++SharedUse::current_launch;
  shared_bytes_in_use = launch.shared_bytes;
  shared_bytes_allowed =
      kernel.dynamic_shared_limit ? properties().sharedMemPerBlockOptin : kDefaultSharedBytes;
  gridDim = launch.grid;
  blockDim = launch.block;
  running_kernel = &kernel;
  run_blocks(run_threads, body);
  running_kernel = nullptr;
}

void fail_kernel(cudaError_t error, const char* format, ...) {
  char cause[512], text[768];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  snprintf(text, sizeof text, "block (%u,%u,%u), thread (%u,%u,%u): %s", blockIdx.x, blockIdx.y,
           blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, cause);
  fprintf(stderr, "%s, %s\n", running_kernel->name, text);
  detail::Record("fault").text("kernel", running_kernel->name).text("text", text);
  set_fault(error);
  abandon_block();
}

void trap() { fail_kernel(cudaErrorLaunchFailure, "__trap() was called"); }

void unsupported(const char* feature, Site site) {
  fprintf(stderr, "%s:%d: the cpu target does not support %s\n", site.file, site.line, feature);
  detail::Record("unsupported")
      .text("feature", feature)
      .text("file", site.file)
      .number("line", site.line);
  fflush(nullptr);
  _exit(1);
}

void* allocate_shared(size_t bytes) {
  // The size is a multiple of the type's alignment, so ending on a page keeps that alignment.
  return map_guarded(round_up(bytes, 16), kSharedGuardBytes).data;
}

void* dynamic_shared() {
  static void* const memory =
      allocate_shared(round_up(properties().sharedMemPerBlockOptin, getpagesize()));
  return memory;
}

unsigned long SharedUse::current_launch;

// Static shared memory is known only as threads reach it, so this refusal comes late.
void SharedUse::add(size_t bytes) {
  counted_in_ = current_launch;
  shared_bytes_in_use += bytes;
  if (shared_bytes_in_use <= shared_bytes_allowed) return;
  detail::Record("fault")
      .text("kernel", running_kernel->name)
      .text("text", "static and dynamic shared memory together pass the limit");
  launch_error = remember(cudaErrorInvalidValue);
  abandon_block();
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

// Takes the place of the C library's, so that assert() does on a device what it should there.
extern "C" void __assert_fail(const char* condition, const char* file, unsigned line,
                              const char* function) noexcept {
  if (on_device())
    fail_kernel(cudaErrorAssert, "%s:%u: assertion `%s` failed", file, line, condition);
  fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, condition);
  abort();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const Kernel& kernel = kernel_behind(function);
  *attributes = {};
  attributes->maxThreadsPerBlock = kernel.max_threads;
  attributes->maxDynamicSharedSizeBytes = dynamic_shared_limit(kernel);
  attributes->ptxVersion = attributes->binaryVersion = GPUCI_ARCH;
  return remember(cudaSuccess);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    if (size_t(value) > properties().sharedMemPerBlockOptin) return remember(cudaErrorInvalidValue);
    kernel_behind(function).dynamic_shared_limit = value;
  }
  return remember(cudaSuccess);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  if (threads < 1) return remember(cudaErrorInvalidValue);
  const cudaDeviceProp& device = properties();
  const size_t by_threads = device.maxThreadsPerMultiProcessor / round_up(threads, warpSize);
  const size_t by_memory = device.sharedMemPerMultiprocessor / (shared_bytes ? shared_bytes : 1);
  *blocks = by_threads < by_memory ? by_threads : by_memory;
  if (*blocks > device.maxBlocksPerMultiProcessor) *blocks = device.maxBlocksPerMultiProcessor;
  if (threads > kernel_behind(function).max_threads) *blocks = 0;
  return remember(cudaSuccess);
}
