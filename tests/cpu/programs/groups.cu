#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "expect.h"

namespace cg = cooperative_groups;

__device__ int sum_through_memory(cg::thread_group group, int* scratch, int value) {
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
  const int in_block = sum_through_memory(block, scratch, 1);
  assert(threadIdx.x || in_block == 64);

  if (threadIdx.x % 2) {
    const cg::coalesced_group active = cg::coalesced_threads();
    if (active.thread_rank() == 0) atomicAdd(out, active.size());
  }
}

int main() {
  int* out = managed<int>(1);
  groups<<<2, 64>>>(out);
  wait();
  EXPECT(*out == 64);
}
