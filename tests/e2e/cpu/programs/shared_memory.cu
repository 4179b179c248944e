#include "expect.h"

extern __shared__ int at_file_scope[];

template <class T>
__device__ T* dynamic() {
  extern __shared__ __align__(16) unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

template <class T, int Size>
__global__ void reverse(T* data) {
  __shared__ T first[Size], second[2][Size / 2];
  static __shared__ struct {
    T last;
  } box;
  const int i = threadIdx.x;
  data += blockIdx.x * Size;
  first[i] = second[i % 2][i / 2] = data[i];
  if (i == Size - 1) box.last = data[i];
  __syncthreads();
  const int mirror = Size - 1 - i;
  data[i] = first[mirror] == second[mirror % 2][mirror / 2] && box.last == first[Size - 1]
                ? first[mirror]
                : -1;
  static_assert(sizeof first == Size * sizeof(T), "it is still an array");
}

__global__ void rotate(int* out, int last) {
  dynamic<int>()[last - threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = at_file_scope[last - (threadIdx.x + 1) % blockDim.x];
}

__global__ void vote(int* out) {
  out[0] = __syncthreads_count(threadIdx.x % 3 == 0);
  out[1] = __syncthreads_and(threadIdx.x < 100) + 2 * __syncthreads_and(threadIdx.x < 99);
  out[2] = __syncthreads_or(threadIdx.x == 99) + 2 * __syncthreads_or(0);
}

__global__ void leave_early(int* out) {
  __shared__ int value;
  if (threadIdx.x >= 40) return;
  if (threadIdx.x == 39) value = 7;
  __syncthreads();
  out[threadIdx.x] = value;
}

int main() {
  double* data = managed<double>(2048);
  for (int i = 0; i < 2048; ++i) data[i] = i;
  reverse<double, 1024><<<2, 1024>>>(data);
  wait();
  for (int i = 0; i < 2048; ++i) EXPECT(data[i] == (i ^ 1023));

  int* out = managed<int>(128);
  const int large = 60 << 10;
  EXPECT(cudaFuncSetAttribute((const void*)rotate, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              large) == cudaSuccess);
  for (int bytes : {64 * 4, large}) {
    rotate<<<1, 64, bytes>>>(out, bytes / 4 - 1);
    wait();
    for (int i = 0; i < 64; ++i) EXPECT(out[i] == (i + 1) % 64);
  }

  vote<<<1, 100>>>(out);
  wait();
  EXPECT(out[0] == 34 && out[1] == 1 && out[2] == 1);
  leave_early<<<2, 128>>>(out);
  wait();
  EXPECT(out[0] == 7 && out[39] == 7);
}
