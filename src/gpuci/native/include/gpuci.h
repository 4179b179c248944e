// gpuci's harness: warm-up and timing for CUDA and HIP programs. Needs C++11.
//
//   GPUCI_WARMUP_START()
//     saxpy<<<grid, block>>>(a, x, y, n);
//   GPUCI_WARMUP_END()
//   GPUCI_BENCHMARK_START("saxpy", gpuci::bytes(12.0 * n), gpuci::flops(2.0 * n))
//     saxpy<<<grid, block>>>(a, x, y, n);
//   GPUCI_BENCHMARK_END()
//   gpuci_print_results();
//
// gpuci includes this file ahead of every source. It also works alone, and may be copied into a
// project (MIT licence). Everything in gpuci::detail is internal.
#if !defined(GPUCI_H_) && defined(__cplusplus)
#define GPUCI_H_

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if defined(__CUDACC__) || defined(__HIPCC__)
#include <math.h>
// For the program's sake. It adds a fifth to a small build, so gpuci leaves it out where it can.
#ifndef GPUCI_WITHOUT_ALGORITHM
#include <algorithm>
#endif
#endif

// The arguments are optional: a name, the work that one pass does, and the stream that it uses.
#define GPUCI_BENCHMARK_START(...) \
  for (::gpuci::detail::Benchmark<> gpuci_loop{__VA_ARGS__}; gpuci_loop.next();) {
#define GPUCI_BENCHMARK_END() }
#define GPUCI_WARMUP_START() for (::gpuci::detail::Warmup gpuci_loop; gpuci_loop.next();) {
#define GPUCI_WARMUP_END() }

// Optimising the harness would make each build slower, and no sample better.
#define GPUCI_COLD __attribute__((noinline, cold))

namespace gpuci {

struct Work {
  double bytes, flops;
};
inline Work bytes(double moved) { return {moved, 0}; }
inline Work flops(double operations) { return {0, operations}; }

namespace detail {

#if defined(__HIPCC__) && !defined(GPUCI_CPU)
#define GPUCI_AMD
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-value"
#pragma clang diagnostic ignored "-Wunused-result"
// The harness is written in CUDA's names. Within this namespace, they stand for HIP's.
using cudaError_t = ::hipError_t;
using cudaStream_t = ::hipStream_t;
using cudaEvent_t = ::hipEvent_t;
using cudaDeviceAttr = ::hipDeviceAttribute_t;
using cudaDeviceProp = ::hipDeviceProp_t;
using cudaFuncAttributes = ::hipFuncAttributes;
constexpr auto cudaSuccess = ::hipSuccess;
constexpr auto cudaMemcpyHostToDevice = ::hipMemcpyHostToDevice;
constexpr auto cudaMemcpyDeviceToHost = ::hipMemcpyDeviceToHost;
constexpr auto cudaDevAttrClockRate = ::hipDeviceAttributeClockRate;
constexpr auto cudaDevAttrL2CacheSize = ::hipDeviceAttributeL2CacheSize;
constexpr auto cudaDevAttrMultiProcessorCount = ::hipDeviceAttributeMultiprocessorCount;
// Coherent, or a running kernel would not see the host open the gate.
constexpr unsigned cudaHostAllocMapped = hipHostMallocMapped | hipHostMallocCoherent;

#define GPUCI_FORWARD_AS(cuda, hip)                                      \
  template <class... Arguments>                                          \
  auto cuda(Arguments&&... arguments) -> decltype(::hip(arguments...)) { \
    return ::hip(arguments...);                                          \
  }
#define GPUCI_FORWARD(name) GPUCI_FORWARD_AS(cuda##name, hip##name)
// clang-format off
GPUCI_FORWARD(GetLastError) GPUCI_FORWARD(PeekAtLastError)
GPUCI_FORWARD(GetErrorName) GPUCI_FORWARD(GetErrorString)
GPUCI_FORWARD(GetDevice) GPUCI_FORWARD(GetDeviceProperties) GPUCI_FORWARD(DeviceGetAttribute)
GPUCI_FORWARD(DeviceSynchronize) GPUCI_FORWARD(FuncGetAttributes) GPUCI_FORWARD(MemGetInfo)
GPUCI_FORWARD(Malloc) GPUCI_FORWARD(Free) GPUCI_FORWARD(Memcpy) GPUCI_FORWARD(MemsetAsync)
GPUCI_FORWARD(EventCreate) GPUCI_FORWARD(EventDestroy) GPUCI_FORWARD(EventRecord)
GPUCI_FORWARD(EventSynchronize) GPUCI_FORWARD(EventElapsedTime)
GPUCI_FORWARD_AS(cudaHostAlloc, hipHostMalloc) GPUCI_FORWARD_AS(cudaFreeHost, hipHostFree)
// clang-format on
#undef GPUCI_FORWARD
#undef GPUCI_FORWARD_AS
#endif

    // One line of JSON for gpuci. It goes to a file of its own, so no output can forge or break it.
    class Record {
 public:
  GPUCI_COLD explicit Record(const char* event) {
    const char* path = getenv("GPUCI_REPORT");
    file_ = path ? fopen(path, "a") : nullptr;
    if (file_) fprintf(file_, "{\"event\":\"%s\"", event);
  }
  Record(const Record&) = delete;
  GPUCI_COLD ~Record() {
    if (!file_) return;
    fputs("}\n", file_);
    fclose(file_);
  }

  GPUCI_COLD Record& text(const char* key, const char* value) {
    if (!file_) return *this;
    fprintf(file_, ",\"%s\":\"", key);
    for (; *value; ++value) {
      const unsigned char byte = *value;
      fprintf(file_, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    fputc('"', file_);
    return *this;
  }

  // Written with no decimal point, which the program's locale could turn into a comma.
  GPUCI_COLD Record& number(const char* key, double value) {
    const bool whole = value == __builtin_floor(value), finite = __builtin_fabs(value) < 1e200;
    if (file_ && finite)
      fprintf(file_, whole ? ",\"%s\":%.0f" : ",\"%s\":%.0fe-9", key, whole ? value : value * 1e9);
    return *this;
  }

 private:
  FILE* file_;
};

// What the arguments of GPUCI_BENCHMARK_START say, in any order.
struct Options {
  template <class... Arguments>
  explicit Options(Arguments... arguments) {
    const int each[] = {0, (take(arguments), 0)...};
    (void)each;
  }
  void take(const char* text) { name = text; }
  void take(Work more) { work = {work.bytes + more.bytes, work.flops + more.flops}; }
  void take(cudaStream_t chosen) { stream = chosen; }

  const char* name = "";
  Work work = {0, 0};
  cudaStream_t stream = nullptr;
};

// The report has a size limit, and samples must not crowd the verdict out of it.
inline bool report_has_room() {
  static long left = 100000;
  if (left-- == 0) Record{"samples_dropped"};
  return left >= 0;
}

// The samples of one benchmark, kept for gpuci_print_results().
struct Series {
  static Series*& first() {
    static Series* head;
    return head;
  }

  GPUCI_COLD static Series& add(const char* name, bool self_timed, Work work) {
    int id = 0;
    Series** end = &first();
    for (; *end; end = &(*end)->next) ++id;
    *end = new Series{id, strdup(name), self_timed, nullptr, 0, nullptr};
    Record("benchmark")
        .number("id", id)
        .text("name", name)
        .number("self_timed", self_timed)
        .number("bytes", work.bytes)
        .number("flops", work.flops);
    return **end;
  }

  void push(float ms) {
    // Doubles whenever the count reaches a power of two.
    if (!(count & (count - 1)))
      samples = static_cast<float*>(realloc(samples, (2 * count + 1) * sizeof ms));
    samples[count++] = ms;
  }

  int id;
  const char* name;
  bool self_timed;
  float* samples;
  size_t count;
  Series* next;
};

inline float sorted_median(float* values, size_t count) {
  qsort(values, count, sizeof *values, [](const void* a, const void* b) {
    return (*(const float*)a > *(const float*)b) - (*(const float*)a < *(const float*)b);
  });
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

inline long setting(const char* variable, long fallback) {
  const char* value = getenv(variable);
  return value ? atol(value) : fallback;
}

// "auto" reads as 0.
inline long benchmark_runs() { return setting("GPUCI_BENCHMARK_RUNS", 10); }

class Warmup {
 public:
  bool next() {
    cudaDeviceSynchronize();
    return left_-- > 0;
  }

 private:
  long left_ = setting("GPUCI_WARMUP_RUNS", 3);
};

#if defined(GPUCI_CPU)

// Repeats as often as a GPU would, but times nothing: CPU time says nothing about GPU time.
template <class = void>
class Benchmark {
 public:
  template <class... Arguments>
  explicit Benchmark(Arguments... arguments) {
    Options{arguments...};
  }
  bool next() {
    cudaDeviceSynchronize();
    return left_-- > 0;
  }

 private:
  long left_ = benchmark_runs() ? benchmark_runs() : 1;
};

#elif defined(__CUDACC__) || defined(__HIPCC__)

inline double seconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

// Decides when `--runs auto` has enough samples.
class StoppingRule {
 public:
  void add(double ms) {
    ++count_;
    sum_ += ms;
    sum_of_squares_ += ms * ms;
    if (count_ & (count_ - 1)) return;
    settled_ = count_ >= 64 && fabs(noise() - noise_at_half_) <= 0.05 * noise();
    noise_at_half_ = noise();
  }

  bool satisfied() const {
    if (count_ >= 1000 || (count_ > 0 && seconds() - started_ > 15)) return true;
    return count_ >= 10 && sum_ >= 500 && (noise() < 0.005 || settled_);
  }

 private:
  double noise() const { return sqrt(fmax(sum_of_squares_ * count_ / (sum_ * sum_) - 1, 0.0)); }

  long count_ = 0;
  double sum_ = 0, sum_of_squares_ = 0, noise_at_half_ = 0, started_ = seconds();
  bool settled_ = false;
};

// Lives in mapped host memory, where the host and the gate kernel both see it.
struct Gate {
  int open, expired;
  float clock_mhz;
};

__device__ inline unsigned long long device_nanoseconds() {
#ifndef GPUCI_AMD
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
#if defined(__GFX9__) && !defined(__gfx942__) && !defined(__gfx950__)
  const int tick_ns = 40;
#else
  const int tick_ns = 10;
#endif
#if __has_builtin(__builtin_readsteadycounter)
  return tick_ns * __builtin_readsteadycounter();
#else
  return tick_ns * wall_clock64();
#endif
#endif
}

// Holds the stream until the host has queued a whole pass, and measures the SM clock meanwhile.
// It gives up by itself, because a pass that waits for the device would never let the host open it.
template <class>
__global__ void hold_gate(volatile Gate* gate) {
  const long long shortest_ns = 100000, longest_ns = 20000000, longest_cycles = 100000000;
  const long long entered = clock64();
  // The timer can be as coarse as a microsecond, so the measurement starts on one of its ticks.
  const unsigned long long before = device_nanoseconds();
  unsigned long long start = before;
  while (start == before && clock64() - entered < longest_cycles) start = device_nanoseconds();
  const long long start_cycle = clock64();
  long long elapsed_ns = 0;
  while (elapsed_ns < shortest_ns && clock64() - entered < longest_cycles)
    elapsed_ns = device_nanoseconds() - start;
  gate->clock_mhz = elapsed_ns ? 1e3f * (clock64() - start_cycle) / elapsed_ns : 0;
#ifdef __GFX11__
  gate->clock_mhz = 0;  // its count of cycles has only 20 bits
#endif
  while (!gate->open) {
    if (device_nanoseconds() - start > longest_ns || clock64() - entered > longest_cycles) {
      gate->expired = 1;
      return;
    }
  }
}

template <class>
__global__ void keep_busy(unsigned long long nanoseconds) {
  const unsigned long long start = device_nanoseconds();
  while (device_nanoseconds() - start < nanoseconds) {
  }
}

GPUCI_COLD inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0, value = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&value, attribute, device);
  return value;
}

// Times each pass of a loop between two events, with a cold L2 and the launch delay left out.
// It is a template so that its kernels are built only into programs that time something.
template <class Unused = void>
class Benchmark {
 public:
  template <class... Arguments>
  GPUCI_COLD explicit Benchmark(Arguments... arguments)
      : options_(arguments...), series_(Series::add(options_.name, false, options_.work)) {
    void* gate = nullptr;
    if (cudaHostAlloc(&gate, sizeof(Gate), cudaHostAllocMapped) != cudaSuccess || !gate) return;
    gate_ = static_cast<Gate*>(gate);
    cudaEventCreate(&start_);
    cudaEventCreate(&stop_);
    // Failing to allocate would leave an error that the program did not cause.
    size_t free_bytes = 0, total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (free_bytes > 2 * l2_bytes_) cudaMalloc(&l2_filler_, l2_bytes_);
    raise_clock();
    Record("conditions")
        .number("id", series_.id)
        .number("cold", l2_filler_ != nullptr)
        .number("rated_mhz", device_attribute(cudaDevAttrClockRate) / 1000)
        .number("overhead_ms", time_empty_pass());
  }
  Benchmark(const Benchmark&) = delete;

  GPUCI_COLD ~Benchmark() {
    if (!gate_) return;
    gate_->open = 1;  // the pass may have left by break or return
    cudaDeviceSynchronize();
    cudaFree(l2_filler_);
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
    cudaFreeHost(const_cast<Gate*>(gate_));
  }

  bool next() {
    finish_pass();
    if (runs_ ? passes_ == runs_ : passes_ && (broken() || rule_.satisfied())) return false;
    ++passes_;
    start_timer();
    return true;
  }

  // Ends the timed part early, so that the rest of the pass can prepare for the next.
  GPUCI_COLD void finish_pass() {
    if (!stop_timer()) return;
    const bool gated = use_gate() && !gate_->expired;
    expiries_in_a_row_ = gated ? 0 : expiries_in_a_row_ + 1;
    series_.push(ms_);
    rule_.add(ms_);
    if (!report_has_room()) return;
    Record("sample")
        .number("id", series_.id)
        .number("ms", ms_)
        .number("gated", gated)
        .number("clock_mhz", roundf(gate_->clock_mhz))
        .number("overhang_ms", overhang_ms_);
  }

 private:
  GPUCI_COLD bool broken() const {
    const cudaError_t error = cudaPeekAtLastError();
    return !gate_ || failed_ || (error != cudaSuccess && error != earlier_error_);
  }
  // One expiry may be a module loading lazily. Two mean that the pass itself waits.
  bool use_gate() const { return expiries_in_a_row_ < 2; }

  GPUCI_COLD void launch_gate(bool open) {
    gate_->open = open;
    gate_->expired = 0;
    gate_->clock_mhz = 0;
    hold_gate<Unused><<<1, 1, 0, options_.stream>>>(gate_);
  }

  // An idle GPU runs slowly at first. Waking it with our own work keeps the repeat counts exact.
  void raise_clock() {
    const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
    float before = 0;
    for (int burst = 0; burst < 50 && !broken(); ++burst) {
      keep_busy<Unused><<<processors, 256, 0, options_.stream>>>(10000000);
      launch_gate(true);
      cudaDeviceSynchronize();
      if (burst >= 10 && fabsf(gate_->clock_mhz - before) <= 0.01f * before) return;
      before = gate_->clock_mhz;
    }
  }

  // What the two events take by themselves, and so add to every sample.
  float time_empty_pass() {
    float ms[5] = {};
    for (float& each : ms) {
      start_timer();
      if (stop_timer()) each = ms_;
    }
    return sorted_median(ms, 5);
  }

  GPUCI_COLD void start_timer() {
    if (broken()) return;
    if (l2_filler_) cudaMemsetAsync(l2_filler_, 0, l2_bytes_, options_.stream);
    cudaDeviceSynchronize();
    launch_gate(!use_gate());
    if (!use_gate()) cudaDeviceSynchronize();
    cudaEventRecord(start_, options_.stream);
    timing_ = true;
  }

  // Returns whether there is a sample.
  GPUCI_COLD bool stop_timer() {
    if (!timing_) return false;
    timing_ = false;
    cudaEventRecord(stop_, options_.stream);
    gate_->open = 1;
    cudaEventSynchronize(stop_);
    const double stopped = seconds();
    failed_ |= cudaDeviceSynchronize() != cudaSuccess;
    overhang_ms_ = 1e3 * (seconds() - stopped);
    failed_ |= cudaEventElapsedTime(&ms_, start_, stop_) != cudaSuccess;
    return !broken();
  }

  const Options options_;
  Series& series_;
  // One that the program met before, and did not clear.
  const cudaError_t earlier_error_ = cudaPeekAtLastError();
  const long runs_ = benchmark_runs();
  const size_t l2_bytes_ = device_attribute(cudaDevAttrL2CacheSize);
  volatile Gate* gate_ = nullptr;
  void* l2_filler_ = nullptr;
  cudaEvent_t start_ = nullptr, stop_ = nullptr;
  StoppingRule rule_;
  long passes_ = 0, expiries_in_a_row_ = 0;
  float ms_ = 0;
  double overhang_ms_ = 0;
  bool timing_ = false, failed_ = false;
};

#endif

}  // namespace detail
}  // namespace gpuci

// Adds a sample that the program timed itself.
inline void gpuci_record_time(float ms, const char* name = "") {
  using gpuci::detail::Series;
  Series* series = Series::first();
  while (series && !(series->self_timed && !strcmp(series->name, name))) series = series->next;
  if (!series) series = &Series::add(name, true, {});
  series->push(ms);
  if (gpuci::detail::report_has_room())
    gpuci::detail::Record("sample").number("id", series->id).number("ms", ms);
}

// Exits with 1 if the last GPU error is set.
inline void gpuci_check_error(const char* context) {
  using namespace gpuci::detail;
  const cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s: %s (%s)\n", context, cudaGetErrorString(error), cudaGetErrorName(error));
  exit(1);
}

inline void gpuci_print_device_info() {
  using namespace gpuci::detail;
  int index = 0;
  cudaDeviceProp device = {};
  if (cudaGetDevice(&index) != cudaSuccess ||
      cudaGetDeviceProperties(&device, index) != cudaSuccess) {
    puts("Device: none");
    return;
  }
#ifdef __HIPCC__
  printf("Device: %s, %s, %zu MiB\n", device.name, device.gcnArchName, device.totalGlobalMem >> 20);
#else
  printf("Device: %s, sm_%d%d, %zu MiB\n", device.name, device.major, device.minor,
         device.totalGlobalMem >> 20);
#endif
}

GPUCI_COLD inline void gpuci_print_results() {
  using namespace gpuci::detail;
#ifdef GPUCI_CPU
  puts("Nothing is timed on the cpu target.");
#else
  for (auto* series = Series::first(); series; series = series->next) {
    const char* name = *series->name ? series->name : "benchmark";
    float* ms = series->samples;
    const size_t count = series->count;
    if (!count) {
      printf("%s: no timing (%s)\n", name, cudaGetErrorString(cudaPeekAtLastError()));
      continue;
    }
    const float median = sorted_median(ms, count);
    printf("%s: median %.4f ms, min %.4f ms, max %.4f ms, %zu runs\n", name, median, ms[0],
           ms[count - 1], count);
  }
#endif
}

#undef GPUCI_COLD
#ifdef GPUCI_AMD
#pragma clang diagnostic pop
#endif
#endif  // GPUCI_H_
