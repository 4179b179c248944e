// Work that runs later than it is issued: graphs, and launches from device code.
#include "expect.h"

#define OK(call) EXPECT((call) == cudaSuccess)

// The digits of the log show what ran, and in which order.
__global__ void append(int* log, int digit) { *log = *log * 10 + digit; }

__global__ void count_down(int* log, cudaGraphConditionalHandle goes_on) {
  cudaGraphSetConditional(goes_on, --*log > 0);
}

__global__ void parent(int* log, int digit) {
  *log = *log * 10 + digit;
  if (digit == 1) append<<<1, 1, 0, cudaStreamTailLaunch>>>(log, 9);
  if (digit < 3) parent<<<1, 1>>>(log, digit + 1);
  if (digit == 1) append<<<1, 1>>>(log, 4);
}

cudaStream_t first, second;
int* history;

int run(cudaGraphExec_t instance, int start = 0) {
  *history = start;
  OK(cudaGraphLaunch(instance, first));
  wait();
  return *history;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t instance;
  OK(cudaGraphInstantiate(&instance, graph, 0));
  return instance;
}

cudaGraph_t capture_with_fork() {
  cudaEvent_t event;
  cudaGraph_t graph;
  int* scratch;
  OK(cudaEventCreate(&event));
  OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&scratch, sizeof(int), first));
  OK(cudaMemsetAsync(scratch, 0, sizeof(int), first));
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
  append<<<1, 1, 0, second>>>(scratch, 1);
  OK(cudaEventRecord(event, second));
  OK(cudaStreamWaitEvent(first, event));
  append<<<1, 1, 0, first>>>(scratch, 2);
  OK(cudaMemcpyAsync(history, scratch, sizeof(int), cudaMemcpyDefault, first));
  OK(cudaFreeAsync(scratch, first));
  OK(cudaLaunchHostFunc(first, [](void* log) { *static_cast<int*>(log) *= 10; }, history));
  OK(cudaStreamEndCapture(first, &graph));
  return graph;
}

void captured() {
  const cudaGraph_t graph = capture_with_fork();
  size_t nodes = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 7 && *history == 0);
  const cudaGraphExec_t instance = instantiate(graph);
  EXPECT(run(instance) == 120 && run(instance) == 120);
}

void built_node_by_node() {
  cudaGraph_t graph, clone, outer;
  cudaGraphNode_t late, early, fill, child;
  int digit = 2;
  void* arguments[] = {&history, &digit};
  const cudaKernelNodeParams launch = {(void*)append, 1, 1, 0, arguments, nullptr};
  const cudaMemsetParams seven = {history, 0, 7, sizeof(int), 1, 1};
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&late, graph, nullptr, 0, &launch));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &seven));
  digit = 1;
  OK(cudaGraphAddKernelNode(&early, graph, &fill, 1, &launch));
  OK(cudaGraphAddDependencies(graph, &early, &late, nullptr, 1));
  const cudaGraphExec_t instance = instantiate(graph);
  EXPECT(run(instance) == 712);

  digit = 5;
  OK(cudaGraphExecKernelNodeSetParams(instance, late, &launch));
  EXPECT(run(instance) == 715);
  OK(cudaGraphKernelNodeSetParams(early, &launch));
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphDestroy(graph));
  EXPECT(run(instance) == 715);
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(instance, clone, &info));
  EXPECT(run(instance) == 752);

  OK(cudaGraphCreate(&outer, 0));
  OK(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, clone));
  OK(cudaGraphAddKernelNode(&late, outer, &child, 1, &launch));
  EXPECT(run(instantiate(outer)) == 7525);
  OK(cudaGraphExecDestroy(instance));
}

void looping() {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphConditionalHandle goes_on;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphConditionalHandleCreate(&goes_on, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  loop.conditional.handle = goes_on;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  OK(cudaStreamBeginCaptureToGraph(first, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                   cudaStreamCaptureModeGlobal));
  count_down<<<1, 1, 0, first>>>(history, goes_on);
  OK(cudaStreamEndCapture(first, nullptr));
  const cudaGraphExec_t instance = instantiate(graph);
  EXPECT(run(instance, 5) == 0 && run(instance, -5) == -6);
}

int main() {
  history = managed<int>(1);
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreate(&second));
  captured();
  built_node_by_node();
  looping();

  *history = 0;
  parent<<<1, 1>>>(history, 1);
  wait();
  EXPECT(*history == 12349);
}
