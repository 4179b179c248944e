// What a common header needs to hold a cuRAND handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_CURAND_H
#define GPUCI_CPU_CURAND_H
#include <cuda_runtime.h>

typedef struct curandGenerator_st* curandGenerator_t;
typedef enum { CURAND_STATUS_SUCCESS } curandStatus_t;
#endif
