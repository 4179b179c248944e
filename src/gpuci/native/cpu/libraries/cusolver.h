// What a common header needs to hold a cuSOLVER handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_CUSOLVER_H
#define GPUCI_CPU_CUSOLVER_H
#include <cublas_v2.h>

typedef struct cusolverDnContext* cusolverDnHandle_t;
typedef struct cusolverSpContext* cusolverSpHandle_t;
typedef enum { CUSOLVER_STATUS_SUCCESS } cusolverStatus_t;
#endif
