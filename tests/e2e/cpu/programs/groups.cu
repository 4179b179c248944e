#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>

#include "expect.h"

namespace cg = cooperative_groups;

template <class Group>
__device__ int sum_through_memory(Group group, int* scratch, int value) {
  for (int half = group.size() / 2; half > 0; half /= 2) {
    scratch[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < half) value += scratch[group.thread_rank() + half];
    cg::sync(group);
  }
  return value;
}

__global__ void groups(int* out) {
  __shared__ int scratch[64];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int rank = tile.thread_rank(), first = block.thread_rank() - rank;
  assert(rank == threadIdx.x % 8 && tile.meta_group_rank() == threadIdx.x / 8 &&
         tile.meta_group_size() == 8);
  assert(tile.shfl(threadIdx.x, 2) == first + 2 && tile.shfl_down(rank, 1) == min(rank + 1, 7));
  assert(tile.ballot(rank < 3) == 7 && tile.any(rank == 7) && !tile.all(rank));
  assert(cg::reduce(tile, rank, cg::plus<int>()) == 28 &&
         cg::reduce(tile, rank, cg::greater<int>()) == 7);
  assert(cg::inclusive_scan(tile, 1) == rank + 1 && cg::exclusive_scan(tile, 2) == 2 * rank);
  assert(cg::this_grid().thread_rank() == blockIdx.x * 64 + threadIdx.x &&
         cg::this_grid().size() == 128);

  const int in_tile =
      sum_through_memory(cg::tiled_partition(block, 16), scratch + threadIdx.x / 16 * 16, 1);
  assert(threadIdx.x % 16 || in_tile == 16);
  block.sync();
  const int in_block = sum_through_memory<cg::thread_group>(block, scratch, 1);
  assert(threadIdx.x || in_block == 64);

  if (threadIdx.x % 2) {
    const cg::coalesced_group active = cg::coalesced_threads();
    if (active.thread_rank() == 0) atomicAdd(out, active.size());
  }
}

__global__ void wide_tiles(int* totals) {
  __shared__ int scratch[256];
  const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  const int rank = tile.thread_rank(), first = threadIdx.x - rank;
  assert(rank == threadIdx.x % 128 && tile.meta_group_rank() == threadIdx.x / 128);
  // The other tile must not be waited for.
  if (tile.meta_group_rank() == 1) {
    const int sum = sum_through_memory(tile, scratch + first, 1);
    assert(rank || sum == 128);
  }
  assert(tile.shfl(threadIdx.x, 100) == first + 100 && tile.any(rank == 127) && !tile.all(rank));
  assert(cg::reduce(tile, rank, cg::plus<int>()) == 8128 && cg::exclusive_scan(tile, 1) == rank);

  const auto warp = cg::tiled_partition<32>(tile);
  cuda::atomic_ref<int, cuda::thread_scope_device> sum(totals[0]), taken(totals[1]),
      most(totals[2]);
  cg::reduce_update_async(warp, sum, 2, cg::plus<int>());
  most.fetch_max(cg::exclusive_scan_update(warp, taken, 1), cuda::memory_order_relaxed);
  const int ticket = cg::invoke_one_broadcast(warp, [=] { return atomicAdd(totals + 3, 1); });
  cg::invoke_one(warp, [=] { atomicAdd(totals + 4, 1); });
  cg::reduce_store_async(tile, totals + 5, rank, cg::greater<int>());
  assert(cg::inclusive_scan_update(warp, cuda::atomic_ref<int>(totals[6]), 1) % 32 ==
         (rank + 1) % 32);
  assert(warp.meta_group_size() == 4 && ticket == warp.shfl(ticket, 31));
}

// The first warp waits for a flag that the second one sets.
__global__ void hand_over(cuda::atomic<int>* flag) {
  __shared__ int message;
  if (threadIdx.x == 32) {
    message = 7;
    flag->store(1, cuda::memory_order_release);
  } else if (threadIdx.x == 0) {
    while (!flag->load(cuda::memory_order_acquire)) {
    }
    *flag += message;
  }
}

int main() {
  int* out = managed<int>(1);
  groups<<<2, 64>>>(out);
  wait();
  EXPECT(*out == 64);

  int* totals = managed<int>(7);
  wide_tiles<<<2, 256>>>(totals);
  wait();
  EXPECT(totals[0] == 1024 && totals[1] == 512 && totals[2] == 511 && totals[3] == 16);
  EXPECT(totals[4] == 16 && totals[5] == 127 && totals[6] == 512);

  cuda::atomic<int>* flag = managed<cuda::atomic<int>>(1);
  hand_over<<<1, 64>>>(flag);
  wait();
  EXPECT(flag->load() == 8);
}
