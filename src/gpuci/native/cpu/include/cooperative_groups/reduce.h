#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {

#define GPUCI_OPERATOR(name, combined)                \
  template <class T>                                  \
  struct name {                                       \
    T operator()(T a, T b) const { return combined; } \
  };
GPUCI_OPERATOR(plus, a + b)
GPUCI_OPERATOR(less, b < a ? b : a)
GPUCI_OPERATOR(greater, a < b ? b : a)
GPUCI_OPERATOR(bit_and, (a & b))
GPUCI_OPERATOR(bit_or, a | b)
GPUCI_OPERATOR(bit_xor, a ^ b)
#undef GPUCI_OPERATOR

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}, GPUCI_SITE) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T before = group.shfl_up(value, delta, site);
    if (group.thread_rank() >= delta) value = combine(before, value);
  }
  return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}, GPUCI_SITE) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine, site), 1, site);
  return group.thread_rank() ? before : T{};
}

template <class T, class Combine>
T reduce(const coalesced_group& group, T value, Combine combine, GPUCI_SITE) {
  // A tile can reach past the end of its block, so the last rank is the last that takes part.
  const int last = 63 - __builtin_clzll(group.ballot(1, site));
  return group.shfl(inclusive_scan(group, value, combine, site), last, site);
}

}  // namespace cooperative_groups
