// A device's limits, and its error codes.
#include <assert.h>

#include "expect.h"

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void store(int* address) { *address = 1; }
__global__ void refuse(int value) { assert(value == 0); }

__global__ void with_static_shared(char* out) {
  __shared__ char bytes[40 << 10];
  bytes[threadIdx.x] = *out;
  __syncthreads();
  *out = bytes[0];
}

// Toolkits differ in which of the two they give for a bad shape.
bool refused() {
  const cudaError_t error = cudaGetLastError();
  return error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue;
}

void broken_captures() {
  cudaStream_t first, second;
  cudaEvent_t fork;
  cudaGraph_t graph;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&fork);
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  EXPECT(cudaStreamSynchronize(first) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(first, &graph) == cudaErrorStreamCaptureInvalidated);

  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, first);
  cudaStreamWaitEvent(second, fork);
  nothing<<<1, 1, 0, second>>>();
  EXPECT(cudaStreamEndCapture(first, &graph) == cudaErrorStreamCaptureUnjoined);
}

int main() {
  nothing<<<1, 1025>>>();
  EXPECT(cudaPeekAtLastError() != cudaSuccess && refused() && cudaGetLastError() == cudaSuccess);
  nothing<<<0, 1>>>();
  EXPECT(refused());
  nothing<<<dim3(1, 65536), 1>>>();
  EXPECT(refused());
  nothing<<<1, dim3(1, 1, 65)>>>();
  EXPECT(refused());
  nothing<<<1, dim3(33, 32)>>>();
  EXPECT(refused());
  nothing<<<1, 1, (48 << 10) + 1>>>();
  EXPECT(refused());
  bounded<<<1, 65>>>();
  EXPECT(refused());
  char* device = nullptr;
  cudaMalloc(&device, 16);
  with_static_shared<<<1, 1, 16 << 10>>>(device);
  EXPECT(refused());
  nothing<<<dim3(1, 65535), dim3(1, 1, 64), 48 << 10>>>();
  EXPECT(cudaGetLastError() == cudaSuccess);

  char host[32];
  EXPECT(cudaMemcpy(host, device, 32, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  EXPECT(cudaFree(host) == cudaErrorInvalidValue);
  EXPECT(cudaMalloc(&device, size_t(1) << 50) == cudaErrorMemoryAllocation);
  EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
  broken_captures();
  cudaGetLastError();

  // A fault shows at the next wait, and from then on in every call.
  refuse<<<1, 1>>>(1);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
  EXPECT(cudaGetLastError() == cudaErrorAssert && cudaMalloc(&device, 1) == cudaErrorAssert);
#ifdef GPUCI_CPU
  cudaDeviceReset();
  store<<<2, 64>>>(nullptr);
  EXPECT(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaErrorIllegalAddress);
#endif
}
