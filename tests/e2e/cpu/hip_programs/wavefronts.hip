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

// Lanes that skip a branch must not run ahead into a later pass of the loop, or a later call.
__global__ void diverge(int* out) {
  const int lane = threadIdx.x % warpSize;
  int counted = 0, pass = 0;
  for (int i = 0; i < 2; ++i) {
    counted += __popcll(__ballot(1));
    if (lane < 10) counted += 1000 * __popcll(__ballot(1));
  }
  do
    if (lane % 4 == pass) counted += 100000 * __popcll(__ballot(1));
  while (++pass < 4);
  const auto count = [] { return __popcll(__ballot(1)); };
  if (lane < 3)
    out[128 + threadIdx.x] = count();
  else
    out[128 + threadIdx.x] = -count();
  for (int i = 0; i < lane % 2; ++i) count();
  out[threadIdx.x] = counted + wave_sum(0);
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
  int* out;
  OK(hipHostMalloc(&out, 256 * sizeof(int)));
  diverge<<<1, 128>>>(out);
  OK(hipDeviceSynchronize());
  for (int i = 0; i < 128; ++i) {
    EXPECT(out[i] == 2 * width + (i % width < 10 ? 20000 : 0) + 100000 * width / 4);
    EXPECT(out[128 + i] == (i % width < 3 ? 3 : 3 - width));
  }
  printf("%s has %d lanes\n", device.gcnArchName, width);
}
