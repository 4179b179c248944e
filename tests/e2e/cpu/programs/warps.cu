#include <assert.h>

#include "expect.h"

constexpr unsigned kAll = 0xffffffff;

__global__ void shuffles() {
  const int lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32;
  assert(__shfl_sync(kAll, lane, 5) == 5);
  assert(__shfl_sync(kAll, lane, 9, 8) == lane / 8 * 8 + 1);
  assert(__shfl_up_sync(kAll, lane, 3) == (lane < 3 ? lane : lane - 3));
  assert(__shfl_up_sync(kAll, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3));
  assert(__shfl_down_sync(kAll, lane + 0.5, 2) == (lane > 29 ? lane : lane + 2) + 0.5);
  assert(__shfl_down_sync(kAll, lane, 2, 4) == (lane % 4 > 1 ? lane : lane + 2));
  assert(__shfl_xor_sync(kAll, 1ll << lane << 8, 1) == 1ll << (lane ^ 1) << 8);
  // A lane can read an earlier segment, but not a later one.
  assert(__shfl_xor_sync(kAll, lane, 16, 16) == lane % 16);
}

__global__ void votes() {
  const int lane = threadIdx.x % 32;
  assert(__ballot_sync(kAll, lane % 2) == 0xaaaaaaaa);
  assert(__any_sync(kAll, lane == 31) && !__any_sync(kAll, 0));
  assert(__all_sync(kAll, 1) && !__all_sync(kAll, lane));
  assert(__match_any_sync(kAll, lane / 16) == 0xffffu << lane / 16 * 16);
  int same = 0;
  assert(__match_all_sync(kAll, 3, &same) == kAll && same);
  assert(__match_all_sync(kAll, lane, &same) == 0 && !same);
#if __CUDA_ARCH__ >= 800
  assert(__reduce_add_sync(kAll, lane) == 496 && __reduce_min_sync(kAll, -lane) == -31);
#endif
}

__global__ void halves() {
  const int lane = threadIdx.x;
  if (lane < 16) {
    assert(__shfl_sync(0xffff, lane, 15) == 15);
  } else {
    assert(__shfl_sync(0xffff0000, lane, 16) == 16);
    assert(__ballot_sync(0xffff0000, 1) == 0xffff0000);
  }
  assert(__shfl_sync(kAll, lane, 31) == 31);
}

__global__ void with_absent_lanes() {
  if (threadIdx.x % 2) return;
  assert(__ballot_sync(kAll, 1) == (threadIdx.x < 32 ? 0x55555555 : 0x55));
}

__global__ void aggregate(int* counter, int* slots) {
  if (threadIdx.x % 3) return;
  const unsigned active = __activemask();
  const int lane = threadIdx.x % 32, leader = __ffs(active) - 1;
  int base = 0;
  if (lane == leader) base = atomicAdd(counter, __popc(active));
  ++slots[__shfl_sync(active, base, leader) + __popc(active & ((1u << lane) - 1))];
}

int main() {
  shuffles<<<2, dim3(8, 8)>>>();
  votes<<<1, 64>>>();
  halves<<<1, 32>>>();
  with_absent_lanes<<<1, 40>>>();
  int *counter = managed<int>(1), *slots = managed<int>(34);
  aggregate<<<1, 100>>>(counter, slots);
  wait();
  EXPECT(*counter == 34);
  for (int i = 0; i < 34; ++i) EXPECT(slots[i] == 1);
}
