// Launches: a device's limits, and shared memory.
#include <unistd.h>

#include <algorithm>

#include "linkage.h"
#include "observer.h"
#include "work.h"

namespace gpuci::cpu {
namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
  bool is_cooperative;
  unsigned issuer;  // the thread's rank, in device code
  Site site;
};

// A stack, because working out one launch's arguments can launch another kernel.
constexpr int kMaxNestedLaunches = 16;
thread_local PerThread<Configuration, kMaxNestedLaunches> configurations;
thread_local int configured;
thread_local cudaError_t launch_error;
thread_local Site launch_site;
thread_local bool reached_kernel;
thread_local Kernel** query_answer;

Site running_site;
unsigned long launch_number;
size_t dynamic_shared_bytes, shared_bytes_in_use, shared_bytes_allowed;

bool fits(dim3 size, const int (&limit)[3]) {
  return size.x - 1 < unsigned(limit[0]) && size.y - 1 < unsigned(limit[1]) &&
         size.z - 1 < unsigned(limit[2]);
}

size_t dynamic_shared_limit(const Kernel& kernel) {
  return kernel.dynamic_shared_limit ? kernel.dynamic_shared_limit : default_shared_bytes();
}

// How many blocks fit on one multiprocessor.
size_t resident_blocks(const Kernel& kernel, int threads, size_t shared_bytes) {
  if (threads > kernel.max_threads) return 0;
  const cudaDeviceProp& device = properties();
  return std::min({device.maxThreadsPerMultiProcessor / round_up(threads, warpSize),
                   device.sharedMemPerMultiprocessor / std::max<size_t>(shared_bytes, 1),
                   size_t(device.maxBlocksPerMultiProcessor)});
}

cudaError_t check_limits(const Kernel& kernel, const Configuration& launch) {
  const int threads = launch.block.x * launch.block.y * launch.block.z;
  if (!fits(launch.grid, kMaxGridDim) || !fits(launch.block, kMaxBlockDim) || threads > kMaxThreads)
    return cudaErrorInvalidConfiguration;
  if (threads > kernel.max_threads || launch.shared_bytes > dynamic_shared_limit(kernel))
    return cudaErrorInvalidValue;
  if (launch.is_cooperative &&
      1ull * launch.grid.x * launch.grid.y * launch.grid.z >
          properties().multiProcessorCount * resident_blocks(kernel, threads, launch.shared_bytes))
    return cudaErrorCooperativeLaunchTooLarge;
  return check_stream(launch.stream);
}

// A translated kernel answers the query before it reads its parameters, so none are passed.
Kernel& kernel_behind(const void* function) {
  Kernel* kernel = nullptr;
  query_answer = &kernel;
  reinterpret_cast<void (*)()>(const_cast<void*>(function))();
  query_answer = nullptr;
  return *kernel;
}

// The kernel's closure lies just after this.
struct Launch {
  const Kernel& kernel;
  Configuration configuration;
  void (*run_threads)();
  size_t bytes;

  cudaError_t operator()() const {
    DeviceLock lock;
    if (has_fault()) return cudaSuccess;
    const Configuration& launch = configuration;
    ++launch_number;
    shared_bytes_in_use = dynamic_shared_bytes = launch.shared_bytes;
    shared_bytes_allowed =
        kernel.dynamic_shared_limit ? properties().sharedMemPerBlockOptin : default_shared_bytes();
    gridDim = launch.grid;
    blockDim = launch.block;
    GPUCI_UNHOOKED(memcpy)(running_body, this + 1, bytes);
    running_site = launch.site;
    note_launch();
    Observer::launch_began(kernel, bytes);
    run_blocks(kernel, run_threads, launch.is_cooperative);
    if (shared_bytes_in_use <= shared_bytes_allowed) return run_children();
    drop_children();
    report_fault(kernel, "static and dynamic shared memory together pass the limit", launch.site,
                 cudaErrorInvalidValue);
    return remember(cudaErrorInvalidValue);
  }
};

}  // namespace

alignas(256) char running_body[kMaxParameterBytes];

Site last_launch_site() { return launch_site; }
Site running_launch_site() { return running_site; }

bool is_query(Kernel& kernel) {
  if (query_answer) *query_answer = &kernel;
  return query_answer;
}

void* parameter_space() {
  struct alignas(256) Space {
    char bytes[kMaxParameterBytes];
  };
  static __thread PerThread<Space, 1> space;
  return space;
}

void configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream, Site site) {
  launch_site = site;
  if (configured == kMaxNestedLaunches) unsupported("launches nested this deeply", site);
  configurations[configured++] = {grid, block, shared_bytes, stream, false, thread_rank, site};
}

void expect_kernel(Site site) {
  if (!std::exchange(reached_kernel, false))
    refuse("what is launched here is not a __global__ function", site);
}

cudaError_t launch_function(const void* function, Kernel::Caller call, dim3 grid, dim3 block,
                            void** arguments, size_t shared_bytes, cudaStream_t stream,
                            bool is_cooperative, Site site) {
  if (!call) call = kernel_behind(function).call;
  if (!call) unsupported("a launch of this kernel through an untyped pointer", site);
  configure(grid, block, shared_bytes, stream, site);
  configurations[configured - 1].is_cooperative = is_cooperative;
  call(function, arguments);
  expect_kernel(site);
  return launch_error;
}

void run_grid(const Kernel& kernel, void (*run_threads)(), const void* body, size_t bytes) {
  if (on_device() && configured && configurations[configured - 1].issuer != thread_rank)
    unsupported("a launch whose arguments wait for another thread", launch_site);
  DeviceLock lock;
  launch_error = remember(configured ? check_limits(kernel, configurations[--configured])
                                     : cudaErrorMissingConfiguration);
  if (launch_error == cudaErrorMissingConfiguration) {
    report_fault(kernel, "it was called with no <<<...>>>", kernel.definition, launch_error);
  } else if (launch_error) {
    report_fault(kernel, "the launch was refused", launch_site, launch_error);
  } else {
    const Launch launch = {kernel, configurations[configured], run_threads, bytes};
    Work work = work_of(cudaGraphNodeTypeKernel, launch);
    work.state.insert(work.state.end(), (const char*)body, (const char*)body + bytes);
    launch_error = submit(launch.configuration.stream, work);
  }
  reached_kernel = true;
}

// The size is a multiple of the type's alignment, so a variable with an aligned end is aligned.
void* allocate_shared(size_t bytes, const char* name) {
  const Mapping mapping = Observer::map_shared(bytes, name);
  if (!mapping.data) unsupported("this many shared variables: no address space is left for them");
  const auto release = [](void* owned) {
    Observer::unmap(*static_cast<Mapping*>(owned));
    delete static_cast<Mapping*>(owned);
  };
  at_thread_exit(release, new Mapping(mapping));
  return mapping.data;
}

void* dynamic_shared() {
  static __thread void* memory;
  if (!memory)
    memory = allocate_shared(round_up(properties().sharedMemPerBlockOptin, getpagesize()), nullptr);
  return memory;
}

void prepare_shared_memory() {
  static __thread size_t open_bytes = ~size_t{0};
  if (std::exchange(open_bytes, dynamic_shared_bytes) != dynamic_shared_bytes)
    Observer::resize_shared(dynamic_shared(), dynamic_shared_bytes);
}

// Static shared memory is known only as threads reach it, so a refusal comes late.
void SharedUse::count(size_t bytes, const char* file, int line) {
  if (__atomic_load_n(&counted_in_, __ATOMIC_RELAXED) == launch_number ||
      __atomic_exchange_n(&counted_in_, launch_number, __ATOMIC_RELAXED) == launch_number)
    return;
  const size_t in_use = __atomic_add_fetch(&shared_bytes_in_use, bytes, __ATOMIC_RELAXED);
  if (in_use - dynamic_shared_bytes > default_shared_bytes())
    refuse("the kernel has too much static shared memory", {file, line});
  if (in_use > shared_bytes_allowed) abandon_block();
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  const Kernel& kernel = kernel_behind(function);
  *attributes = {};
  attributes->maxThreadsPerBlock = kernel.max_threads;
  attributes->maxDynamicSharedSizeBytes = dynamic_shared_limit(kernel);
  attributes->ptxVersion = attributes->binaryVersion = kArch;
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
  *blocks = resident_blocks(kernel_behind(function), threads, shared_bytes);
  return remember(cudaSuccess);
}
