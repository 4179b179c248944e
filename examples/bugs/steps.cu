// Lacks a __syncthreads(), and prints OK all the same. gpuci fails it.
constexpr int kCount = 256;

__global__ void steps(const float* x, float* y) {
  __shared__ float tile[kCount];
  const int i = threadIdx.x;
  tile[i] = x[i];
  y[i] = i > 0 ? tile[i] - tile[i - 1] : 1;
}

int main() {
  float *x, *y;
  cudaMallocManaged(&x, kCount * sizeof(float));
  cudaMallocManaged(&y, kCount * sizeof(float));
  for (int i = 0; i < kCount; ++i) x[i] = i;
  steps<<<1, kCount>>>(x, y);
  cudaDeviceSynchronize();
  const bool is_right = std::count(y, y + kCount, 1.0f) == kCount;
  puts(is_right ? "OK" : "WRONG");
  return !is_right;
}
