// Symbols, kinds of memory, streams, events and host threads.
#include <thread>

#include "expect.h"

__constant__ int weights[4];
__device__ int counter = 10;
__device__ __managed__ int on_both_sides;

__global__ void weigh(int* out) {
  out[threadIdx.x] = weights[threadIdx.x] + on_both_sides;
  atomicAdd(&counter, 1);
}

__global__ void double_up(int* value) { *value *= 2; }

int main() {
  const int host_weights[] = {1, 2, 3, 4};
  EXPECT(cudaMemcpyToSymbol(weights, host_weights, 8) == cudaSuccess);
  EXPECT(cudaMemcpyToSymbol(weights, host_weights + 2, 8, 8) == cudaSuccess);
  on_both_sides = 100;

  int *pinned, *device, *mapped;
  cudaHostAlloc(&pinned, 16, cudaHostAllocMapped);
  cudaMalloc(&device, 16);
  EXPECT(size_t(device) % 256 == 0);
  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEvent_t start, done;
  cudaEventCreate(&start);
  cudaEventCreate(&done);

  cudaEventRecord(start, first);
  weigh<<<1, 4, 0, first>>>(device);
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(second, done);
  cudaMemcpyAsync(pinned, device, 16, cudaMemcpyDeviceToHost, second);
  cudaLaunchHostFunc(second, [](void* data) { ++*static_cast<int*>(data); }, pinned);
  cudaStreamSynchronize(second);
  EXPECT(pinned[0] == 102 && pinned[3] == 104);
  float ms = -1;
  EXPECT(cudaEventElapsedTime(&ms, start, done) == cudaSuccess && ms >= 0);

  int count = 0;
  void* address = nullptr;
  cudaGetSymbolAddress(&address, counter);
  double_up<<<1, 1>>>(static_cast<int*>(address));
  cudaMemcpyFromSymbol(&count, counter, sizeof count);
  EXPECT(count == 28);

  cudaHostGetDevicePointer(&mapped, pinned, 0);
  std::thread threads[4];
  for (int i = 0; i < 4; ++i) {
    pinned[i] = 1;
    threads[i] = std::thread([=] {
      for (int pass = 0; pass < 20; ++pass) double_up<<<1, 1>>>(mapped + i);
    });
  }
  for (std::thread& thread : threads) thread.join();
  wait();
  for (int i = 0; i < 4; ++i) EXPECT(pinned[i] == 1 << 20);

  size_t pitch = 0;
  int *rows, column[2] = {};
  cudaMallocPitch(&rows, &pitch, 8, 2);
  cudaMemcpy2D(rows, pitch, host_weights, 8, 8, 2, cudaMemcpyHostToDevice);
  cudaMemcpy2D(column, 4, rows + 1, pitch, 4, 2, cudaMemcpyDeviceToHost);
  EXPECT(column[0] == 2 && column[1] == 4);
  EXPECT(cudaFree(device) == cudaSuccess && cudaFreeHost(pinned) == cudaSuccess);
}
