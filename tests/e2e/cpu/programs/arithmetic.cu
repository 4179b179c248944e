#include <assert.h>
#include <cuComplex.h>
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

__global__ void special_functions(double one) {
  for (double x = 1e-3 * one; x < 2; x *= 1.7) assert(fabs(erfinv(erf(-x)) / x + 1) < 1e-13);
  for (double x = 0.2 * one; x < 26; x *= 1.7) assert(fabs(erfcinv(erfc(x)) / x - 1) < 1e-13);
  assert(isinf(erfinv(one)) && isnan(erfinv(2 * one)) && near(normcdfinv(0.025 * one), -1.959964));
  assert(near(erfcx(one), 0.4275836) && near(erfcx(30 * one), 0.0187959));
  assert(near(cyl_bessel_i0(2 * one), 2.2795853) && near(cyl_bessel_i1f(-2 * one), -1.5906369));
  const double parts[] = {one, 2, 4, 10};
  assert(near(norm(4, parts), 11) && near(rnorm4df(one, 1, 1, 1), 0.5));

  assert(__fadd_ru(one, 1e-20f) == 1 + 0x1p-23f && __dsub_rz(one, 1e-40) == 1 - 0x1p-53);
  assert(__ddiv_ru(one, 3) - __drcp_rd(3 * one) == 0x1p-54 && __fsqrt_ru(4 * one) == 2);
  assert(__fmaf_rd(-1e-20f, 1e-20f, one) < 1 && __fmul_rz(3e38f, 2 * one) == CUDART_MAX_NORMAL_F);

  const cuComplex a = make_cuComplex(3 * one, 4), product = cuCmulf(a, make_cuComplex(1, 2));
  assert(cuCabsf(a) == 5 && cuCrealf(product) == -5 && near(cuCimagf(cuCdivf(product, a)), 2));
}

__global__ void integers(int one) {
  assert(__popc(0xf0f * one) == 8 && __clz(one) == 31 && __clz(0) == 32 && __ffs(8 * one) == 4);
  assert(__brev(one) == 0x80000000 && __umulhi(1u << 31, 6 * one) == 3 &&
         __mul24(-2, 3 * one) == -6);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7410 * one) == 0x77441100);
  assert(__funnelshift_l(0x80000000, one, 1) == 3 &&
         __dp4a(0x01ff0203, 0x01010101 * one, 10) == 15);
  assert(__vadd4(0x01ff7f80, 0x01010180 * one) == 0x02008000 &&
         __vaddss4(0x01ff7f80, 0x01010180 * one) == 0x02007f80);
  assert(__vsubus2(0x00050001, 0x00020003 * one) == 0x00030000 &&
         __vabsss2(0x8000ffff * one) == 0x7fff0001);
  assert(__vcmpgts4(0x01ff0000, one) == 0xff000000 && __vsetgtu4(0x01ff0000, one) == 0x01010000);
  assert(__vsadu4(0x10200005, 0x20100001 * one) == 36 && __vavgu2(0x00010002, one) == 0x00010002);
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
  special_functions<<<1, 1>>>(1);
  integers<<<1, 1>>>(1);
  half* total = managed<half>(1);
  float4* data = managed<float4>(4);
  data[1] = {1, 2, 3, 4};
  reduced_precision<<<1, 32>>>(1, total);
  vectors<<<1, 2>>>(data, data + 2);
  wait();
  EXPECT(__half2float(*total) == 496 && data[3].x == 4 && data[3].w == 1);
}
