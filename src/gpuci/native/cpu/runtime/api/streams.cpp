// Streams and events. Work runs as it is issued, which is one of the orders that a device allows.
#include <time.h>

#include <initializer_list>

#include "../work.h"
#include "gpuci_cpu/maths.h"

// Handles are never freed, so one that is used after its destruction can be told from a live one.
struct CUstream_st {
  unsigned flags = 0;
  int priority = 0;
  bool live = true;
  cudaStreamAttrValue cache_hint = {};
  gpuci::cpu::CapturePoint point;
};

struct CUevent_st {
  bool timed, live = true, recorded = false;
  timespec time = {};
  gpuci::cpu::CapturePoint point;
};

namespace gpuci::cpu {

constexpr int kGreatestPriority = -5;

// Never destroyed, since static objects use streams too.
static CUstream_st& state_of(cudaStream_t stream) {
  static auto& legacy = *new CUstream_st;
  if (stream != cudaStreamPerThread) return stream <= cudaStreamFireAndForget ? legacy : *stream;
  static thread_local auto& per_thread = *new CUstream_st;
  return per_thread;
}

cudaError_t check_stream(cudaStream_t stream) {
  return remember(state_of(stream).live ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

CapturePoint& capture_point(cudaStream_t stream) { return state_of(stream).point; }

static cudaError_t check_event(cudaEvent_t event) {
  return remember(event && event->live ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

}  // namespace gpuci::cpu

using namespace gpuci::cpu;

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return answer(stream, new CUstream_st{flags, min(max(priority, kGreatestPriority), 0)});
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  if (cudaError_t error = check_stream(stream)) return error;
  return answer(flags, state_of(stream).flags);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  if (cudaError_t error = check_stream(stream)) return error;
  return answer(priority, state_of(stream).priority);
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID,
                                   const cudaStreamAttrValue* value) {
  if (cudaError_t error = check_stream(stream)) return error;
  return answer(&state_of(stream).cache_hint, *value);
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID,
                                   cudaStreamAttrValue* value) {
  if (cudaError_t error = check_stream(stream)) return error;
  return answer(value, state_of(stream).cache_hint);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = kGreatestPriority;
  return remember(cudaSuccess);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (stream <= cudaStreamFireAndForget) return remember(cudaErrorInvalidResourceHandle);
  if (cudaError_t error = check_stream(stream)) return error;
  stream->live = false;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (cudaError_t error = refuse_if_capturing(stream)) return error;
  return finish_work();
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (cudaError_t error = check_stream(stream)) return error;
  if (cudaError_t error = check_event(event)) return error;
  return event->point.is_active() ? join_capture(stream, event->point) : cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned) {
  if (cudaError_t error = refuse_if_capturing(stream)) return error;
  callback(stream, finish_work(), data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return submit(stream, work_of(cudaGraphNodeTypeHost, [=] {
                  const cudaError_t error = finish_work();
                  if (!error) function(data);
                  return error;
                }));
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
  if (cudaError_t error = check_stream(stream)) return error;
  if (cudaError_t error = check_event(event)) return error;
  // In a capture it only marks a place for other streams to wait for.
  event->recorded = !is_capturing(stream);
  event->point = capture_point(stream);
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
