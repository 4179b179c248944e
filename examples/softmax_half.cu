// Half precision and cooperative groups: one warp takes each row.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

#include "check.cuh"

namespace cg = cooperative_groups;

__global__ void softmax(const half* in, half* out, int columns) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  in += row * columns;
  out += row * columns;

  float largest = -INFINITY, total = 0;
  for (int i = warp.thread_rank(); i < columns; i += warp.size())
    largest = fmaxf(largest, __half2float(in[i]));
  largest = cg::reduce(warp, largest, cg::greater<float>());
  for (int i = warp.thread_rank(); i < columns; i += warp.size())
    total += expf(__half2float(in[i]) - largest);
  total = cg::reduce(warp, total, cg::plus<float>());
  for (int i = warp.thread_rank(); i < columns; i += warp.size())
    out[i] = __float2half(expf(__half2float(in[i]) - largest) / total);
}

int main() {
  const int rows = 64, columns = 100;
  // Large enough that expf overflows unless the largest is taken off first.
  const auto value = [](int i) { return 96 + i % 23 / 4.0f; };
  HostArray<half> values(rows * columns);
  for (int i = 0; i < rows * columns; ++i) values[i] = __float2half(value(i));
  const DeviceArray<half> in(values), out(values.count);
  softmax<<<rows / 4, 128>>>(in.data, out.data, columns);

  const HostArray<half> result = out.download();
  for (int first = 0; first < rows * columns; first += columns) {
    double total = 0;
    for (int i = first; i < first + columns; ++i) total += exp(double(value(i)));
    for (int i = first; i < first + columns; ++i) {
      const double expected = exp(double(value(i))) / total;
      expect_near("out", i, __half2float(result[i]), expected, expected / 500);
    }
  }
}
