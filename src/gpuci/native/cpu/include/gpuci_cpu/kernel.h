// What translated source calls: launches, built-in variables and shared memory.
//
// `k<<<grid, block>>>(a)` becomes `(configure(grid, block), k(a))`, and k's body becomes a closure
// handed to launch(). C++ itself then deals with templates, overloads and function pointers.
#pragma once
#include <utility>

#include "types.h"

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
#ifdef GPUCI_WAVEFRONT
constexpr int warpSize = GPUCI_WAVEFRONT;
#else
constexpr int warpSize = 32;
#endif

namespace gpuci::cpu {

// A set of lanes. HIP's has 64 bits however wide the wavefront is.
#ifdef GPUCI_WAVEFRONT
using Lanes = unsigned long long;
#else
using Lanes = unsigned;
#endif
constexpr Lanes first_lanes(unsigned count) {
  return count < 8 * sizeof(Lanes) ? (Lanes{1} << count) - 1 : ~Lanes{0};
}
constexpr Lanes kAllLanes = first_lanes(warpSize);

constexpr int kMaxThreads = 1024;
constexpr int kMaxParameterBytes = 32 << 10;

// The place of a call in the user's source, when used as a default argument.
struct Site {
  Site(const char* file = __builtin_FILE(), int line = __builtin_LINE()) : file(file), line(line) {}
  const char* file;
  int line;
};

// Ends the program so that its job is skipped.
[[noreturn]] void unsupported(const char* feature, Site site = {});
[[noreturn]] void trap();
bool on_device();
// Lets the block's other threads run, so that one waiting on them in a loop can finish.
void yield();

struct Kernel {
  explicit Kernel(const char* name, int max_threads = kMaxThreads, int = 0, int = 0)
      : name(name), max_threads(max_threads) {}
  const char* name;
  int max_threads;
  size_t dynamic_shared_limit = 0;  // 0 until the program opts in to more than the default
};

void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0,
               Site site = {});
// True if the kernel was called only to learn which Kernel lies behind a function pointer.
bool is_query(Kernel& kernel);
void run_grid(const Kernel& kernel, void (*run_threads)(const void* body), const void* body);

extern unsigned thread_rank;
// While no thread is waiting, those along x up to here follow one another with no bookkeeping.
extern unsigned shortcut_end;
bool schedule_next_thread();

// Ends the current thread. Returns whether a new one has taken its place.
inline bool next_thread() {
  if (threadIdx.x + 1 >= shortcut_end) return schedule_next_thread();
  ++threadIdx.x, ++thread_rank;
  return true;
}

// The closure is built here and never destroyed: a device copies parameters bit by bit, and runs
// neither their constructors nor their destructors.
struct ParameterSpace {};
void* parameter_space();

template <class Body>
void launch(const Kernel& kernel, const Body* body) {
  static_assert(sizeof(Body) <= kMaxParameterBytes, "a kernel's parameters must fit in 32 KiB");
  // The loop is here because an indirect call for each thread would cost more than most threads.
  const auto run_threads = [](const void* original) {
    do {
      alignas(Body) char own[sizeof(Body)];
      __builtin_memcpy(own, original, sizeof own);
      (*reinterpret_cast<Body*>(own))();
    } while (next_thread());
  };
  run_grid(kernel, run_threads, body);
}

// Blocks run one at a time, so each __shared__ variable needs one home only.
void* allocate_shared(size_t bytes);
void* dynamic_shared();

// Counts a __shared__ variable towards the limit of each launch that reaches it.
class SharedUse {
 public:
  void count(size_t bytes) {
    if (counted_in_ != current_launch) add(bytes);
  }
  static unsigned long current_launch;

 private:
  void add(size_t bytes);
  unsigned long counted_in_ = 0;
};

template <class... Parameters, size_t... Index>
void call_with(void (*kernel)(Parameters...), void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

cudaError_t last_launch_error();

}  // namespace gpuci::cpu

inline void* operator new(size_t, gpuci::cpu::ParameterSpace) {
  return gpuci::cpu::parameter_space();
}

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes = 0, cudaStream_t stream = 0) {
  gpuci::cpu::configure(grid, block, shared_bytes, stream);
  gpuci::cpu::call_with(kernel, arguments, std::index_sequence_for<Parameters...>{});
  return gpuci::cpu::last_launch_error();
}

inline cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t = 0, cudaStream_t = 0,
                                    gpuci::cpu::Site site = {}) {
  gpuci::cpu::unsupported("cudaLaunchKernel on an untyped pointer", site);
}
