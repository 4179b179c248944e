// A call stack, as addresses that gpuci turns into lines with addr2line.
#pragma once

namespace gpuci::cpu {

class Frames {
 public:
  Frames() = default;
  // Only the place that a hook returns to.
  explicit Frames(const void* caller) : returns_{caller}, count_(1) {}
  // The present stack, from the frame that `caller` is in, or else from the top.
  static Frames here(const void* caller = nullptr);
  // In a signal handler, from the instruction that faulted.
  static Frames at_fault(const void* instruction);

  unsigned long hash() const;

  // Return addresses, innermost first.
  const void* const* begin() const { return returns_; }
  const void* const* end() const { return returns_ + count_; }

 private:
  static constexpr int kMost = 12;
  const void* returns_[kMost] = {};
  int count_ = 0;
};

inline unsigned long mix(unsigned long hash, unsigned long more) {
  constexpr unsigned long kGolden = 0x9e3779b97f4a7c15;
  hash = (hash * kGolden + more) * kGolden;
  return hash ^ hash >> 29;
}

}  // namespace gpuci::cpu
