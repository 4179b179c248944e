// Code that expects other threads to make progress with no barrier.
#include <atomic>
#include <memory>

#include "expect.h"

__global__ void reduce(int* out) {
  __shared__ int values[64];
  const int i = threadIdx.x;
  values[i] = i;
  __syncthreads();
  if (i >= 32) return;
  volatile int* v = values;
  for (int offset = 32; offset > 0; offset /= 2) v[i] = v[i] + v[i + offset];
  if (i == 0) *out = v[0];
}

__global__ void wait_for_last(volatile int* flag, int* out) {
  if (threadIdx.x == 63) *flag = 5;
  if (threadIdx.x == 0) {
    while (!*flag) {
    }
    *out = *flag;
  }
}

int main() {
  int *out = managed<int>(1), *flag = managed<int>(1);
  reduce<<<1, 64>>>(out);
  wait();
  EXPECT(*out == 63 * 64 / 2);
  wait_for_last<<<1, 64>>>(flag, out);
  wait();
  EXPECT(*out == 5);
  const auto host_atomic = std::make_shared<std::atomic<long>>(1);
  long expected = 3;
  EXPECT(host_atomic->fetch_add(2) == 1 && host_atomic->compare_exchange_strong(expected, 4) &&
         *host_atomic == 4);
}
