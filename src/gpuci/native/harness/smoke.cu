// What `gpuci check` builds and runs, to prove that the compiler, driver and GPU work together.
__global__ void answer(int* out) { *out = 42; }

int main() {
  using namespace gpuci::detail;  // where CUDA's names work under HIP too
  int *device = nullptr, host = 0;
  cudaMalloc(&device, sizeof host);
  answer<<<1, 1>>>(device);
  cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
  return host == 42 ? 0 : 1;
}
