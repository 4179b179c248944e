// Warp matrix functions, and the asynchronous copies and barriers that feed them.
#include <assert.h>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_bf16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/type_traits>

#include "expect.h"

namespace cg = cooperative_groups;
using namespace nvcuda::wmma;

constexpr int kStride = 32, kArea = kStride * kStride;

// Each warp works out 2 a b + c, and stores it by columns.
template <int M, int N, int K, class Factor, class Stored, class Sum>
__global__ void multiply(const Stored* a, const Stored* b, const Sum* c, Sum* d) {
  fragment<matrix_a, M, N, K, Factor, row_major> left;
  fragment<matrix_b, M, N, K, Factor, col_major> right;
  fragment<accumulator, M, N, K, Sum> product, addend;
  const int warp = threadIdx.x / 32;
  load_matrix_sync(left, a + warp * kArea, kStride);
  load_matrix_sync(right, b, kStride);
  load_matrix_sync(addend, c, kStride, mem_row_major);
  fill_fragment(product, Sum(0));
  for (int round = 0; round < 2; ++round) mma_sync(product, left, right, product);
  for (int i = 0; i < product.num_elements; ++i) product.x[i] += addend.x[i];
  store_matrix_sync(d + warp * kArea, product, kStride, mem_col_major);
}

float a_at(int i) { return i % 7 - 3; }
float b_at(int i) { return i % 5 - 1; }
float c_at(int i) { return i % 11; }

float d_at(int i, int rows, int columns, int depth) {
  const int start = i / kArea * kArea, row = i % kStride, column = i % kArea / kStride;
  if (row >= rows || column >= columns) return 0;
  float sum = c_at(row * kStride + column);
  for (int k = 0; k < depth; ++k)
    sum += 2 * a_at(start + row * kStride + k) * b_at(column * kStride + k);
  return sum;
}

template <int M, int N, int K, class Factor, class Sum, class Stored = Factor>
void check_product() {
  Stored *a = managed<Stored>(2 * kArea), *b = managed<Stored>(kArea);
  Sum *c = managed<Sum>(kArea), *d = managed<Sum>(2 * kArea);
  for (int i = 0; i < 2 * kArea; ++i) a[i] = a_at(i);
  for (int i = 0; i < kArea; ++i) b[i] = b_at(i), c[i] = c_at(i);
  multiply<M, N, K, Factor><<<1, 64>>>(a, b, c, d);
  wait();
  for (int i = 0; i < 2 * kArea; ++i) EXPECT(float(d[i]) == d_at(i, M, N, K));
}

__global__ void limits_of_precision(float one) {
  assert(__float_to_tf32(one + 0x1p-11f) == 1 + 0x1p-10f && __float_to_tf32(one + 0x1p-12f) == 1);
  fragment<matrix_a, 16, 16, 16, signed char, row_major> a;
  fragment<matrix_b, 16, 16, 16, signed char, row_major> b;
  fragment<accumulator, 16, 16, 16, int> sum;
  fill_fragment(a, 1), fill_fragment(b, 1), fill_fragment(sum, INT_MAX - 1);
  mma_sync(sum, a, b, sum, true);
  assert(sum.x[0] == INT_MAX);
}

// `in` counts up from zero. Each thread reads what another has copied.
__global__ void copies(const int* in) {
  __shared__ alignas(16) int tile[256];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const cg::thread_block block = cg::this_thread_block();
  const int own = threadIdx.x, other = 63 - own;
  if (own == 0) init(&barrier, 64);
  cg::memcpy_async(block, tile, in, 64 * sizeof(int));
  cg::wait(block);
  assert(tile[other] == other);
  barrier.arrive_and_wait();

  cuda::memcpy_async(block, tile, in + 64, cuda::aligned_size_t<16>(sizeof tile), barrier);
  barrier.wait(barrier.arrive());
  assert(tile[4 * other] == 64 + 4 * other);
  barrier.arrive_and_wait();

  __pipeline_memcpy_async(tile + 4 * own, in + 4 * own, 16, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  if (own >= 32) return barrier.arrive_and_drop();
  barrier.arrive_and_wait();
  assert(tile[4 * other + 2] == 4 * other + 2 && tile[4 * other + 3] == 0);
  barrier.arrive_and_wait();
}

// The second warp copies, and the first adds up, through fewer stages than there are batches.
__global__ void producer_and_consumer(const int* in) {
  __shared__ int stages[2][32];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const bool produces = threadIdx.x >= 32;
  const auto role = produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, role);
  const int lane = threadIdx.x % 32;
  int sum = 0;
  for (int batch = 0; batch < 5; ++batch) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[batch % 2][lane], in + 32 * batch + lane, sizeof(int), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += stages[batch % 2][lane];
      pipeline.consumer_release();
    }
  }
  static_assert(cuda::std::is_same<decltype(sum), int>::value);
  assert(produces || sum == 320 + 5 * lane);
}

int main() {
  check_product<16, 16, 16, half, float>();
  check_product<32, 8, 16, half, half>();
  check_product<8, 32, 16, __nv_bfloat16, float>();
  check_product<16, 16, 16, signed char, int>();
  check_product<16, 16, 8, precision::tf32, float, float>();
  check_product<8, 8, 4, double, double>();
  limits_of_precision<<<1, 32>>>(1);

  int* counting = managed<int>(320);
  for (int i = 0; i < 320; ++i) counting[i] = i;
  copies<<<2, 64>>>(counting);
  producer_and_consumer<<<2, 64>>>(counting);
  wait();
}
