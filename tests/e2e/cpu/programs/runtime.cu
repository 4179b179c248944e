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

void boxes(cudaStream_t stream) {
  char host[3][4][5], back[3][4][5];
  for (int i = 0; i < 60; ++i) host[i / 20][i / 5 % 4][i % 5] = i;
  const cudaExtent whole = make_cudaExtent(5, 4, 3);
  cudaMemcpy3DParms copy = {};
  cudaMalloc3D(&copy.dstPtr, whole);
  const cudaPitchedPtr box = copy.dstPtr;
  cudaMemset3D(box, 99, whole);
  copy.srcPtr = make_cudaPitchedPtr(host, 5, 5, 4);
  copy.srcPos = make_cudaPos(1, 2, 1);
  copy.dstPos = make_cudaPos(0, 1, 0);
  copy.extent = make_cudaExtent(3, 2, 2);
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  cudaMemset2DAsync(box.ptr, box.pitch, 77, 1, 2, stream);
  cudaMemcpy2DAsync(back, 5, box.ptr, box.pitch, 5, 12, cudaMemcpyDeviceToHost, stream);
  wait();
  EXPECT(back[0][1][0] == 77 && back[0][2][0] == host[1][3][1] && back[1][2][2] == host[2][3][3]);
  EXPECT(back[1][2][3] == 99 && back[2][3][4] == 99);
}

void pools_and_hints(cudaStream_t stream) {
  cudaMemPool_t pool, current;
  unsigned long long threshold = 1ull << 40, read = 0;
  int *memory, result = 0;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPoolCreate(&pool, &properties);
  cudaDeviceSetMemPool(0, pool);
  cudaDeviceGetMemPool(&current, 0);
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold);
  cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &read);
  cudaMallocFromPoolAsync(&memory, sizeof(int), pool, stream);
  cudaStreamAttrValue hint = {}, kept = {};
  hint.accessPolicyWindow = {memory, 4, 1, cudaAccessPropertyPersisting, cudaAccessPropertyNormal};
  cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &hint);
  cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &kept);
  cudaMemsetAsync(memory, 1, sizeof(int), stream);
  cudaMemcpyAsync(&result, memory, sizeof(int), cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(memory, stream);
  wait();
  EXPECT(read == threshold && result == 0x01010101 && kept.accessPolicyWindow.base_ptr == memory);
  EXPECT(current == pool && cudaMemPoolDestroy(pool) == cudaSuccess);
}

void peers() {
  int count = 0, reaches = 0, value = 21, *near, *far;
  cudaGetDeviceCount(&count);
#ifndef GPUCI_CPU
  if (count < 2) return;
#endif
  EXPECT(cudaDeviceCanAccessPeer(&reaches, 0, 1) == cudaSuccess);
  if (reaches) cudaDeviceEnablePeerAccess(1, 0);
  cudaMalloc(&near, sizeof value);
  cudaMemcpy(near, &value, sizeof value, cudaMemcpyHostToDevice);
  cudaSetDevice(1);
  cudaMalloc(&far, sizeof value);
  cudaMemcpyPeer(far, 1, near, 0, sizeof value);
  double_up<<<1, 1>>>(far);
  cudaMemcpy(&value, far, sizeof value, cudaMemcpyDeviceToHost);
  cudaGetDevice(&count);
  EXPECT(value == 42 && count == 1);
  cudaSetDevice(0);
}

__global__ void compare_clocks(long long* cycles) {
  const long long start = clock64();
  for (const clock_t begun = clock(); unsigned(clock() - begun) < 100000;) {
  }
  *cycles = clock64() - start;
}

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
  unsigned flags = 0;
  EXPECT(cudaStreamGetFlags(second, &flags) == cudaSuccess && flags == cudaStreamNonBlocking);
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
  boxes(first);
  pools_and_hints(first);
  peers();

  long long* cycles = managed<long long>(1);
  const clock_t before = clock();
  compare_clocks<<<1, 1>>>(cycles);
  wait();
  // The host's clock() counts microseconds of its own work, and a device's counts cycles.
  EXPECT(*cycles >= 100000 && clock() - before < 90000);
  EXPECT(cudaFree(device) == cudaSuccess && cudaFreeHost(pinned) == cudaSuccess);
}
