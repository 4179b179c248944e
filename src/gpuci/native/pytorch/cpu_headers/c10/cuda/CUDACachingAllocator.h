// Takes the place of PyTorch's header on the cpu target, where no memory is cached.
#pragma once
#include <c10/core/Allocator.h>
#include <c10/cuda/CUDAMacros.h>
#include <c10/cuda/CUDAStream.h>

namespace c10::cuda::CUDACachingAllocator {

inline Allocator* get() { return GetAllocator(kCUDA); }
inline void* raw_alloc(size_t bytes) { return get()->raw_allocate(bytes); }
inline void* raw_alloc_with_stream(size_t bytes, cudaStream_t) { return raw_alloc(bytes); }
inline void raw_delete(void* data) { get()->raw_deallocate(data); }
inline void recordStream(const DataPtr&, CUDAStream) {}
inline void emptyCache() {}

}  // namespace c10::cuda::CUDACachingAllocator
