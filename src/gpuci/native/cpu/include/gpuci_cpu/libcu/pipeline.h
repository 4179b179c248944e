// <cuda/pipeline>
#pragma once
#include "../../cuda_pipeline.h"
#include "barrier.h"

namespace gpuci::cpu {
struct PipelineStage {
  cuda::barrier<cuda::thread_scope_block> produced, consumed;
};
}  // namespace gpuci::cpu

namespace cuda {

enum class pipeline_role { producer, consumer };

template <thread_scope Scope, uint8_t Stages>
struct pipeline_shared_state {
  gpuci::cpu::PipelineStage stages[Stages];
  unsigned producers;
};

template <thread_scope Scope>
class pipeline {
 public:
  pipeline(gpuci::cpu::PipelineStage* stages, unsigned count) : stages_(stages), count_(count) {}

  // In the first lap this waits for the phase before the first, which counts as over.
  void producer_acquire() { stage(head_).consumed.wait_parity(!is_odd_lap(head_)); }
  void producer_commit() { stage(head_++).produced.arrive(); }
  void consumer_wait() { stage(tail_).produced.wait_parity(is_odd_lap(tail_)); }
  void consumer_release() { stage(tail_++).consumed.arrive(); }
  bool quit(GPUCI_SITE) { gpuci::cpu::unsupported("quitting a shared pipeline", site); }

 private:
  gpuci::cpu::PipelineStage& stage(unsigned batch) const { return stages_[batch % count_]; }
  bool is_odd_lap(unsigned batch) const { return batch / count_ % 2; }

  gpuci::cpu::PipelineStage* stages_;
  unsigned count_, head_ = 0, tail_ = 0;
};

// A thread's own copies are always complete.
template <>
class pipeline<thread_scope_thread> {
 public:
  void producer_acquire() {}
  void producer_commit() {}
  void consumer_wait() {}
  void consumer_release() {}
  bool quit() { return true; }
};
template <uint8_t Prior>
void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) {}
template <class Barrier>
void pipeline_producer_commit(pipeline<thread_scope_thread>&, Barrier&) {}

inline pipeline<thread_scope_thread> make_pipeline() { return {}; }

// With no count of producers, every thread both produces and consumes.
template <class Group, thread_scope Scope, uint8_t Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state,
                              size_t producers = 0, GPUCI_SITE) {
  if (group.thread_rank() == 0) {
    for (gpuci::cpu::PipelineStage& stage : state->stages) {
      init(&stage.produced, producers ? producers : group.size());
      init(&stage.consumed, group.size() - producers);
    }
  }
  group.sync(site);
  return {state->stages, Stages};
}

template <class Group, thread_scope Scope, uint8_t Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state,
                              pipeline_role role, GPUCI_SITE) {
  if (group.thread_rank() == 0) state->producers = 0;
  group.sync(site);
  if (role == pipeline_role::producer) atomicAdd(&state->producers, 1);
  group.sync(site);
  return make_pipeline(group, state, size_t{state->producers}, site);
}

}  // namespace cuda
