#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#include <string.h>

#include "expect.h"

__constant__ float scale;

__host__ __device__ int side() {
#ifdef __HIP_DEVICE_COMPILE__
  return 1;
#else
  return 0;
#endif
}

template <class T, int Count>
__global__ void fill(float4* out, T* sides) {
  HIP_DYNAMIC_SHARED(float, shared)
  // More than an NVIDIA GPU allows without asking.
  shared[15000 + hipThreadIdx_x] = __half2float(__float2half(scale));
  __syncthreads();
  out[hipThreadIdx_x] = make_float4(1, 2, 3, 4) * shared[15000] + float4(Count);
  atomicAdd(sides, side() * __bitextract_u32(0xf1f, 4, 4));
}

int main() {
  const float two = 2;
  float4 *device, host[8];
  int* sides;
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(scale), &two, sizeof two));
  OK(hipMalloc(&device, sizeof host));
  OK(hipHostMalloc(&sides, sizeof *sides, hipHostMallocCoherent));
  *sides = side();
  hipGraph_t graph;
  hipGraphExec_t instance;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  hipLaunchKernelGGL(HIP_KERNEL_NAME(fill<int, 10>), dim3(1), 8, 64 << 10, stream, device, sides);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  OK(hipGraphLaunch(instance, stream));
  OK(hipMemcpyAsync(host, device, sizeof host, hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(host[7] == make_float4(12, 14, 16, 18) && *sides == 8);
  EXPECT(!strcmp(hipGetErrorName(hipErrorInvalidValue), "hipErrorInvalidValue"));
  EXPECT(hipCabsf(make_hipFloatComplex(3, 4)) == 5);
  OK(hipFree(sides));  // unlike cudaFree, it takes pinned memory too
  OK(hipFree(device));
}
