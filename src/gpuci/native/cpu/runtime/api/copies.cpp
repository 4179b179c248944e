// Copies and memsets on a stream, in up to three dimensions.
#include "../work.h"

namespace gpuci::cpu {
namespace {

bool holds(const cudaPitchedPtr& box, cudaPos start, cudaExtent extent) {
  const bool has_slices = extent.depth > 1 || start.z > 0;
  return start.x + extent.width <= box.pitch &&
         (!has_slices || start.y + extent.height <= box.ysize);
}

char* slice_of(const cudaPitchedPtr& box, cudaPos start, size_t z) {
  return static_cast<char*>(box.ptr) + ((start.z + z) * box.ysize + start.y) * box.pitch + start.x;
}

cudaError_t copy_box(const cudaMemcpy3DParms& copy) {
  cudaError_t error = cudaSuccess;
  for (size_t z = 0; z < copy.extent.depth && !error; ++z) {
    error = cudaMemcpy2D(slice_of(copy.dstPtr, copy.dstPos, z), copy.dstPtr.pitch,
                         slice_of(copy.srcPtr, copy.srcPos, z), copy.srcPtr.pitch,
                         copy.extent.width, copy.extent.height, copy.kind);
  }
  return error;
}

cudaError_t fill_box(const cudaPitchedPtr& box, int value, cudaExtent extent) {
  cudaError_t error = cudaSuccess;
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < extent.height && !error; ++y)
      error = cudaMemset(slice_of(box, {0, y, 0}, z), value, extent.width);
  }
  return error;
}

// Only a graph's memset can repeat more than one byte.
cudaError_t fill_elements(const cudaMemsetParams& fill) {
  std::vector<char> row(fill.width * fill.elementSize);
  for (size_t i = 0; i < row.size(); ++i) row[i] = fill.value >> i % fill.elementSize * 8;
  cudaError_t error = cudaSuccess;
  for (size_t y = 0; y < fill.height && !error; ++y) {
    error = cudaMemcpy(static_cast<char*>(fill.dst) + y * fill.pitch, row.data(), row.size(),
                       cudaMemcpyHostToDevice);
  }
  return error;
}

}  // namespace

cudaError_t record_node(const cudaMemsetParams* fill) {
  const unsigned size = fill->elementSize;
  if (cudaError_t error = require(size == 1 || size == 2 || size == 4)) return error;
  return submit(node_recorder(),
                work_of(cudaGraphNodeTypeMemset, [fill = *fill] { return fill_elements(fill); }));
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return submit(
      stream, work_of(cudaGraphNodeTypeMemcpy, [=] { return cudaMemcpy(to, from, bytes, kind); }));
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  if (copy->extent.width > copy->srcPtr.pitch || copy->extent.width > copy->dstPtr.pitch)
    return remember(cudaErrorInvalidPitchValue);
  if (cudaError_t error = require(holds(copy->srcPtr, copy->srcPos, copy->extent) &&
                                  holds(copy->dstPtr, copy->dstPos, copy->extent)))
    return error;
  return submit(stream,
                work_of(cudaGraphNodeTypeMemcpy, [copy = *copy] { return copy_box(copy); }));
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  if (cudaError_t error = require(holds(to, {}, extent))) return error;
  return submit(stream,
                work_of(cudaGraphNodeTypeMemset, [=] { return fill_box(to, value, extent); }));
}
