// Threads that have left are not waited for, wherever in the block they were.
#include "expect.h"

__global__ void stay(int first, int last, int* counts, unsigned* ballots) {
  const int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (rank < first || rank > last) return;
  ballots[rank] = __ballot_sync(~0u, 1);
  counts[rank] = __syncthreads_count(1);
}

int main() {
  int* counts = managed<int>(120);
  unsigned* ballots = managed<unsigned>(120);
  for (dim3 block : {dim3(120), dim3(40, 3), dim3(5, 4, 6), dim3(1, 120)}) {
    for (int first : {0, 1, 31, 32, 39, 40, 70, 119}) {
      for (int last : {first, (first + 119) / 2, 119}) {
        cudaMemset(counts, 0, 120 * sizeof(int));
        stay<<<2, block>>>(first, last, counts, ballots);
        wait();
        for (int rank = 0; rank < 120; ++rank) {
          const bool stayed = rank >= first && rank <= last;
          EXPECT(counts[rank] == (stayed ? last - first + 1 : 0));
          for (int other = rank & ~31; stayed && other <= (rank | 31); ++other)
            EXPECT((ballots[rank] >> other % 32 & 1) == (other >= first && other <= last));
        }
      }
    }
  }
}
