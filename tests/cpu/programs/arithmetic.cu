#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#include "expect.h"

__device__ bool near(double a, double b) { return fabs(a - b) < 1e-5; }

// `one` is an argument so that nothing is folded at compile time.
__global__ void maths(float one) {
  assert(near(rsqrtf(4 * one), 0.5) && near(__expf(one), 2.7182818) &&
         near(__fdividef(one, 4), 0.25));
  assert(sinpif(one) == 0 && cospif(one) == -1 && near(sinpi(0.25 * one), CUDART_SQRT_HALF));
  assert(__saturatef(2 * one) == 1 && __fmaf_rn(2, 3, one) == 7 && near(normcdff(one), 0.8413447));
  assert(min(-1, 1u) == 1 && max(one, 2.5) == 2.5 && min(CUDART_NAN_F, one) == 1);
  assert(__float2int_rn(2.5f * one) == 2 && __float2int_ru(2.1f * one) == 3 &&
         __float2int_rd(-2.1f * one) == -3);
  assert(__float2int_rz(1e20f * one) == INT_MAX && __float2uint_rz(-one) == 0 &&
         __float2int_rn(one * CUDART_NAN_F) == 0);
  assert(__int2float_rz(16777219 * int(one)) == 16777218 &&
         __int2float_ru(16777217 * int(one)) == 16777218);
  assert(__float_as_uint(one) == 0x3f800000);
}

__global__ void integers(int one) {
  assert(__popc(0xf0f * one) == 8 && __clz(one) == 31 && __clz(0) == 32 && __ffs(8 * one) == 4);
  assert(__brev(one) == 0x80000000 && __umulhi(1u << 31, 6 * one) == 3 &&
         __mul24(-2, 3 * one) == -6);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7410 * one) == 0x77441100);
  assert(__funnelshift_l(0x80000000, one, 1) == 3 &&
         __dp4a(0x01ff0203, 0x01010101 * one, 10) == 15);
}

__global__ void reduced_precision(float one, half* total) {
  const half third = __float2half(one / 3);
  assert(__half_as_ushort(third) == 0x3555 && __half2float(third + third + third) == 1);
  assert(__half2float(__hadd(__float2half(2048), __float2half(one))) == 2048);
  assert(__hisinf(__float2half(1e5f * one)) == 1 && __hlt(third, __float2half(one)));
  const half2 pair =
      __hfma2(__floats2half2_rn(one, 2), __float2half2_rn(3), __floats2half2_rn(4, 5));
  assert(__low2float(pair) == 7 && __half22float2(pair).y == 11);
  assert(__bfloat162float(__float2bfloat16(257 * one)) == 256);
  assert(__high2float(__floats2bfloat162_rn(one, 3) * __float2bfloat162_rn(2)) == 6);
  atomicAdd(total, __shfl_xor_sync(0xffffffff, __int2half_rn(threadIdx.x), 1));
}

__global__ void vectors(const float4* in, float4* out) {
  const float4 v = __ldg(in + threadIdx.x);
  out[threadIdx.x] = make_float4(v.w, v.z, v.y, v.x);
}

int main() {
  maths<<<1, 1>>>(1);
  integers<<<1, 1>>>(1);
  half* total = managed<half>(1);
  float4* data = managed<float4>(4);
  data[1] = {1, 2, 3, 4};
  reduced_precision<<<1, 32>>>(1, total);
  vectors<<<1, 2>>>(data, data + 2);
  wait();
  EXPECT(__half2float(*total) == 496 && data[3].x == 4 && data[3].w == 1);
}
