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

template <class Group, class T, class Combine = plus<T>>
T inclusive_scan(const Group& group, T value, Combine combine = {}, GPUCI_SITE) {
  const unsigned rank = group.thread_rank();
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    const T before = group.shfl(value, rank - (rank >= delta ? delta : 0), site);
    if (rank >= delta) value = combine(before, value);
  }
  return value;
}

template <class Group, class T, class Combine = plus<T>>
T exclusive_scan(const Group& group, T value, Combine combine = {}, GPUCI_SITE) {
  const unsigned rank = group.thread_rank();
  const T before = group.shfl(inclusive_scan(group, value, combine, site), rank - (rank > 0), site);
  return rank ? before : T{};
}

template <class Group, class T, class Combine>
T reduce(const Group& group, T value, Combine combine, GPUCI_SITE) {
  unsigned last = group.size() - 1;
  // A tile can reach past the end of its block, so the last rank is the last that takes part.
  if constexpr (std::is_base_of_v<coalesced_group, Group>)
    last = 63 - __builtin_clzll(group.ballot(1, site));
  return group.shfl(inclusive_scan(group, value, combine, site), last, site);
}

// `total` is a cuda::atomic or a cuda::atomic_ref. Returns what it held before.
template <class Atomic, class T, class Combine>
T combine_into(Atomic& total, T value, Combine combine) {
  T old = total.load();
  while (!total.compare_exchange_weak(old, combine(old, value))) {
  }
  return old;
}

template <class Group, class Atomic, class T, class Combine>
void reduce_update_async(const Group& group, Atomic&& total, T value, Combine combine, GPUCI_SITE) {
  value = reduce(group, value, combine, site);
  if (group.thread_rank() == 0) combine_into(total, value, combine);
}

template <class Group, class Target, class T, class Combine>
void reduce_store_async(const Group& group, Target&& target, T value, Combine combine, GPUCI_SITE) {
  value = reduce(group, value, combine, site);
  if (group.thread_rank() != 0) return;
  if constexpr (std::is_pointer_v<std::decay_t<Target>>) {
    *target = value;
  } else {
    target.store(value);
  }
}

template <class Group, class Atomic, class T, class Combine = plus<T>>
T exclusive_scan_update(const Group& group, Atomic&& total, T value, Combine combine = {},
                        GPUCI_SITE) {
  const unsigned rank = group.thread_rank(), last = group.size() - 1;
  const T before = exclusive_scan(group, value, combine, site);
  if (rank == last) value = combine_into(total, rank ? combine(before, value) : value, combine);
  const T start = group.shfl(value, last, site);
  return rank ? combine(start, before) : start;
}

template <class Group, class Atomic, class T, class Combine = plus<T>>
T inclusive_scan_update(const Group& group, Atomic&& total, T value, Combine combine = {},
                        GPUCI_SITE) {
  return combine(exclusive_scan_update(group, total, value, combine, site), value);
}

}  // namespace cooperative_groups
