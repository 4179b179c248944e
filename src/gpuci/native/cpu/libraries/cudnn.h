// What a common header needs to hold a cuDNN handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_CUDNN_H
#define GPUCI_CPU_CUDNN_H
#include <cuda_runtime.h>

typedef struct cudnnContext* cudnnHandle_t;
typedef enum { CUDNN_STATUS_SUCCESS } cudnnStatus_t;
static inline const char* cudnnGetErrorString(cudnnStatus_t status) {
  return status ? "an error" : "CUDNN_STATUS_SUCCESS";
}
#endif
