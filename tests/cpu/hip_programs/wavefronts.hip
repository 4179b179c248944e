#include <hip/hip_cooperative_groups.h>

#include "expect.h"

struct Seen {
  int width, sum, above, across, tile;
  unsigned long long all, odd, after_yielding;
};

__device__ int wave_sum(int value) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_xor(value, offset);
  return value;
}

__global__ void observe(Seen* out, int* untouched) {
  Seen& seen = out[threadIdx.x];
  const int lane = threadIdx.x % warpSize;
  seen.width = warpSize;
  seen.sum = wave_sum(lane);
  seen.above = __shfl_down(lane, 32);
  seen.across = __shfl(lane, 3, 16);
  if (lane % 2) seen.odd = __ballot(1);
  seen.all = __ballot(1);
  // An atomic that changes nothing lets other threads run.
  if (lane < 5) atomicMax(untouched, -1);
  seen.after_yielding = __ballot(1);
  namespace cg = cooperative_groups;
  seen.tile = cg::tiled_partition<32>(cg::this_thread_block()).shfl(lane, 31);
}

int main() {
  Seen* seen;
  int* untouched;
  OK(hipHostMalloc(&seen, 128 * sizeof(Seen)));
  OK(hipMalloc(&untouched, sizeof(int)));
  OK(hipMemset(untouched, 0, sizeof(int)));
  observe<<<1, 128>>>(seen, untouched);
  OK(hipDeviceSynchronize());

  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  const int width = device.warpSize;
  const unsigned long long all = ~0ull >> (64 - width);
  for (int i = 0; i < 128; ++i) {
    const int lane = i % width;
    EXPECT(seen[i].width == width && seen[i].sum == width * (width - 1) / 2);
    EXPECT(seen[i].above == (lane + 32 < width ? lane + 32 : lane));
    EXPECT(seen[i].across == lane / 16 * 16 + 3 && seen[i].tile == (lane | 31));
    EXPECT(seen[i].all == all && seen[i].after_yielding == all);
    EXPECT(lane % 2 == 0 || seen[i].odd == (all & 0xaaaaaaaaaaaaaaaa));
  }
  printf("%s has %d lanes\n", device.gcnArchName, width);
}
