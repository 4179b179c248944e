#include "expect.h"

struct Totals {
  int sum, least, greatest, difference, bits_or, bits_xor, lock, guarded, flag;
  unsigned wrapped_up, wrapped_down;
  unsigned long long wide;
  float real;
  double precise;
};

__global__ void update(Totals* t) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&t->sum, i);
  atomicMin(&t->least, -i);
  atomicMax(&t->greatest, i);
  atomicSub(&t->difference, 2);
  atomicOr(&t->bits_or, 1 << i % 8);
  atomicXor(&t->bits_xor, i == 7);
  atomicInc(&t->wrapped_up, 16);
  atomicDec(&t->wrapped_down, 16);
  atomicAdd(&t->wide, 1ull << 40);
  atomicAdd(&t->real, 0.5f);
  atomicAdd(&t->precise, 0.25);
  while (atomicCAS(&t->lock, 0, 1)) {
  }
  atomicExch(&t->guarded, atomicAdd(&t->guarded, 0) + 1);
  atomicExch(&t->lock, 0);
}

__global__ void poll(Totals* t) {
  if (threadIdx.x == 63) atomicExch(&t->flag, 1);
  while (threadIdx.x == 0 && !atomicAdd(&t->flag, 0)) {
  }
}

int main() {
  Totals* t = managed<Totals>(1);
  update<<<4, 50>>>(t);
  poll<<<1, 64>>>(t);
  wait();
  EXPECT(t->sum == 19900 && t->least == -199 && t->greatest == 199 && t->difference == -400);
  EXPECT(t->bits_or == 255 && t->bits_xor == 1 && t->guarded == 200);
  EXPECT(t->wrapped_up == 200 % 17 && t->wrapped_down == 17 - 200 % 17);
  EXPECT(t->wide == 200ull << 40 && t->real == 100 && t->precise == 50);
}
