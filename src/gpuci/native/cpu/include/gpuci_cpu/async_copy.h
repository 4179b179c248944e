// Helpers for asynchronous copies in device code. Each copy completes as it is issued, which a
// device allows. So a thread never has to wait for its own copies.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "atomics.h"

namespace cuda {

template <size_t Alignment>
struct aligned_size_t {
  static constexpr size_t align = Alignment;
  constexpr explicit aligned_size_t(size_t value) : value(value) {}
  constexpr operator size_t() const { return value; }
  size_t value;
};

}  // namespace cuda

namespace gpuci::cpu {

// Copied with one access, so the checks hold a program to the alignment that it promised.
template <size_t Bytes>
using Piece __attribute__((vector_size(Bytes))) = unsigned char;

template <size_t Bytes>
GPUCI_INLINE void copy_pieces(void* to, const void* from, size_t bytes, size_t rank,
                              size_t threads) {
  for (size_t i = rank; i < bytes / Bytes; i += threads)
    static_cast<Piece<Bytes>*>(to)[i] = static_cast<const Piece<Bytes>*>(from)[i];
}

// Copies one thread's share of the bytes, when `threads` threads copy together.
GPUCI_INLINE void copy_share(void* to, const void* from, size_t bytes, size_t rank = 0,
                             size_t threads = 1) {
  const bool by_words = (uintptr_t(to) | uintptr_t(from) | bytes) % 4 == 0;
  if (by_words) return copy_pieces<4>(to, from, bytes, rank, threads);
  copy_pieces<1>(to, from, bytes, rank, threads);
}

template <size_t Alignment>
GPUCI_INLINE void copy_share(void* to, const void* from, cuda::aligned_size_t<Alignment> bytes,
                             size_t rank = 0, size_t threads = 1) {
  copy_pieces<(Alignment < 16 ? Alignment : 16)>(to, from, bytes, rank, threads);
}

}  // namespace gpuci::cpu
