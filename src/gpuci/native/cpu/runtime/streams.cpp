// Streams and events. Work runs as it is issued, which is one of the orders that a device allows.
#include <time.h>

#include <initializer_list>

#include "internal.h"

// Handles are never freed, so one that is used after its destruction can be told from a live one.
struct CUstream_st {
  bool live = true;
};

struct CUevent_st {
  bool timed, live = true, recorded = false;
  timespec time = {};
};

namespace gpuci::cpu {

cudaError_t check_stream(cudaStream_t stream) {
  const bool built_in = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return remember(built_in || stream->live ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

static cudaError_t check_event(cudaEvent_t event) {
  return remember(event && event->live ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  *stream = new CUstream_st;
  return remember(cudaSuccess);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  return cudaStreamCreate(stream);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return cudaStreamCreate(stream);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return remember(cudaSuccess);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (stream <= cudaStreamPerThread) return remember(cudaErrorInvalidResourceHandle);
  if (cudaError_t error = check_stream(stream)) return error;
  stream->live = false;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (cudaError_t error = check_stream(stream)) return error;
  return finish_work();
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (cudaError_t error = check_stream(stream)) return error;
  return check_event(event);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned) {
  if (cudaError_t error = check_stream(stream)) return error;
  callback(stream, finish_work(), data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  if (cudaError_t error = cudaStreamSynchronize(stream)) return error;
  function(data);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{!(flags & cudaEventDisableTiming)};
  return remember(cudaSuccess);
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  if (cudaError_t error = check_event(event)) return error;
  event->live = false;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (cudaError_t error = cudaStreamWaitEvent(stream, event)) return error;
  event->recorded = true;
  clock_gettime(CLOCK_MONOTONIC, &event->time);
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (cudaError_t error = check_event(event)) return error;
  return finish_work();
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t stop) {
  for (cudaEvent_t event : {start, stop}) {
    if (cudaError_t error = check_event(event)) return error;
    if (!event->timed || !event->recorded) return remember(cudaErrorInvalidResourceHandle);
  }
  *ms = (stop->time.tv_sec - start->time.tv_sec) * 1e3 +
        (stop->time.tv_nsec - start->time.tv_nsec) / 1e6;
  return cudaSuccess;
}
