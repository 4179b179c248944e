// A plain program that knows nothing of gpuci. It counts the bytes at the start of a file.
#include "check.cuh"

constexpr int kBins = 256;

__global__ void histogram(const unsigned char* text, unsigned* counts, int n) {
  extern __shared__ unsigned block_counts[];
  block_counts[threadIdx.x] = 0;
  __syncthreads();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&block_counts[text[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], block_counts[threadIdx.x]);
}

int main(int argc, char** argv) {
  HostArray<unsigned char> text(1 << 20);
  HostArray<unsigned> expected(kBins);
  FILE* file = fopen(argc > 1 ? argv[1] : argv[0], "rb");
  if (!file) return 2;
  const int n = fread(text.data, 1, text.count, file);
  fclose(file);
  for (int i = 0; i < n; ++i) ++expected[text[i]];

  const DeviceArray<unsigned char> device_text(text);
  const DeviceArray<unsigned> counts(kBins);
  histogram<<<(n + kBins - 1) / kBins, kBins, kBins * sizeof(unsigned)>>>(device_text.data,
                                                                          counts.data, n);
  const HostArray<unsigned> result = counts.download();
  for (int bin = 0; bin < kBins; ++bin) expect_near("counts", bin, result[bin], expected[bin], 0);
  printf("Counted %d bytes\n", n);
}
