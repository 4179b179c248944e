// A bare kernel's buffer: seeded inputs, poisoned outputs, and the checks on what comes back.
#pragma once
#include <stdint.h>

#include <algorithm>

#include "gpuci_kernels.h"

namespace gpuci {
namespace detail {

class Buffer {
 public:
  // `fill` is random (in [low, high), or [low, high] for integers), index or poison. A launch with
  // a reference uses two more: input is random and must not change, and output is poison.
  Buffer(int position, Parameter type, size_t elements, const char* fill, double low, double high)
      : position_(position),
        type_(type),
        count_(elements * type.lanes),
        bytes_(count_ * type.lane_bytes),
        input_(!strcmp(fill, "input")),
        output_(!strcmp(fill, "output")),
        poisoned_(output_ || !strcmp(fill, "poison")) {
    // Whole 256-byte units, so that the margin is all the slack that an allocation has.
    total_bytes_ = accesses_are_watched() ? bytes_ : (bytes_ + 2 * margin_ + 255) / 256 * 256;
    if (cudaMalloc(&device_, total_bytes_) != cudaSuccess) gpuci_check_error("allocating a buffer");
    host_ = static_cast<char*>(malloc(total_bytes_));
    if (!host_) abort();
    memset(host_, kCanary, total_bytes_);
    const bool index = !strcmp(fill, "index");
    for (size_t i = 0; i < count_; ++i) {
      if (opaque_) {
        memset(at(host_, i), 0, type_.lane_bytes);
      } else if (poisoned_) {
        const uint64_t word = poison();
        memcpy(at(host_, i), &word, type_.lane_bytes);
      } else {
        // Volatile, so that no host fuses the product with the sum. The reference's
        // evaluator/arrays.py must compute the same value.
        const volatile double offset = random_fraction(i) * (high - low + !real_);
        store(at(host_, i), index ? i : low + offset);
      }
    }
    upload();
  }

  void* data() const { return device_ + margin_; }
  void upload() const { cudaMemcpy(device_, host_, total_bytes_, cudaMemcpyHostToDevice); }
  // Whether a launch changes what the next one reads.
  bool needs_restoring() const { return !type_.constant && !poisoned_; }

  // Reports what is wrong with the contents, and returns whether the launch must stop there. A
  // buffer that is not an input is also written to `dump`, if there is one.
  bool check(bool allows_nan, FILE* dump) const {
    if (type_.constant && !input_) return false;
    char* now = static_cast<char*>(malloc(total_bytes_));
    if (!now) abort();
    cudaMemcpy(now, device_, total_bytes_, cudaMemcpyDeviceToHost);
    if (dump && !input_) fwrite(at(now, 0), 1, bytes_, dump);
    Tally outside, unwritten, nans, changed;
    const size_t end = margin_ + bytes_;
    if (memcmp(now, host_, margin_) || memcmp(now + end, host_ + end, total_bytes_ - end))
      outside.add(0);
    // A small integer can equal its poison by chance.
    const bool poison_is_telling =
        poisoned_ && !opaque_ && (real_ || type_.lane_bytes >= 4 || (output_ && is("bool")));
    const bool intact = input_ && !memcmp(at(now, 0), at(host_, 0), bytes_);
    for (size_t i = 0; i < count_ && !intact; ++i) {
      if (input_) {
        if (memcmp(at(now, i), at(host_, i), type_.lane_bytes)) changed.add(i);
      } else if (poison_is_telling && !memcmp(at(now, i), at(host_, i), type_.lane_bytes)) {
        unwritten.add(i);
      } else if (real_ && !allows_nan && is_nan(at(now, i))) {
        nans.add(i);
      }
    }
    free(now);
    report("changed", changed);
    return report("outside", outside) || report("nan", nans) || report("unwritten", unwritten);
  }

 private:
  // If accesses are watched, a buffer must end where its allocation ends, so that overruns are
  // seen.
  static bool accesses_are_watched() {
#ifdef GPUCI_CHECKS
    return true;
#else
    return getenv("GPUCI_SANITIZING");
#endif
  }

  static constexpr char kCanary = 0x3c;  // small and positive in every floating-point format

  struct Tally {
    void add(size_t index) { first = count++ ? first : index; }
    size_t count = 0, first = 0;
  };

  bool is(const char* kind) const { return !strcmp(type_.kind, kind); }
  char* at(char* copy, size_t index) const { return copy + margin_ + index * type_.lane_bytes; }

  // SplitMix64 of the argument's position and the index: the same on every target.
  double random_fraction(size_t index) const {
    uint64_t z = ((uint64_t(position_) << 48) + index + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return ((z ^ z >> 31) >> 11) / 9007199254740992.0;
  }

  template <class T>
  static void put(char* to, T value) {
    memcpy(to, &value, sizeof value);
  }

  void store(char* to, double value) const {
    if (!real_) {
      const uint64_t word = value < 0 ? uint64_t(int64_t(floor(value))) : uint64_t(value);
      memcpy(to, &word, type_.lane_bytes);
    } else if (type_.lane_bytes == 8) {
      put(to, value);
    } else if (type_.lane_bytes == 4) {
      put(to, float(value));
    } else {
      put(to, to_16_bits(value));
    }
  }

  // Rounds to nearest. The vendors' headers for this take longer to compile than all the rest.
  uint16_t to_16_bits(double value) const {
    const int fraction_bits = is("bfloat") ? 7 : 10, least = is("bfloat") ? -126 : -14;
    const int exponent = value ? std::max(ilogb(value), least) : least;
    const uint64_t magnitude = (uint64_t(exponent - least) << fraction_bits) +
                               llrint(ldexp(fabs(value), fraction_bits - exponent));
    return std::min(magnitude, infinity()) | (value < 0) << 15;
  }

  uint64_t infinity() const {
    if (type_.lane_bytes == 2) return is("bfloat") ? 0x7f80 : 0x7c00;
    return type_.lane_bytes == 4 ? 0x7f800000 : 0x7ff0000000000000;
  }

  // A signalling NaN, which no arithmetic leaves as it is.
  uint64_t poison() const {
    return real_ ? infinity() | 0x25 : is("bool") && !output_ ? 0 : 0xa5a5a5a5a5a5a5a5;
  }

  bool is_nan(const char* element) const {
    uint64_t word = 0;
    memcpy(&word, element, type_.lane_bytes);
    return (word & ~(uint64_t(1) << (8 * type_.lane_bytes - 1))) > infinity();
  }

  bool report(const char* problem, Tally tally) const {
    if (!tally.count) return false;
    Record("buffer")
        .text("problem", problem)
        .number("position", position_)
        .number("count", tally.count)
        .number("total", count_)
        .number("first", tally.first / type_.lanes);
    return true;
  }

  const int position_;
  const Parameter type_;
  const size_t count_, bytes_;
  const bool input_, output_, poisoned_, real_ = is("float") || is("bfloat"), opaque_ = is("other");
#ifdef GPUCI_CPU
  const size_t margin_ = 0;  // guard pages do better there: they catch reads too
#else
  const size_t margin_ = accesses_are_watched() ? 0 : 4096;
#endif
  size_t total_bytes_;
  char *host_, *device_;
};

}  // namespace detail
}  // namespace gpuci
