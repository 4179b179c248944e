// What a common header needs to hold an NCCL handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_NCCL_H
#define GPUCI_CPU_NCCL_H
#include <library_types.h>

typedef struct ncclComm* ncclComm_t;
typedef enum { ncclSuccess } ncclResult_t;
static inline const char* ncclGetErrorString(ncclResult_t status) {
  return status ? "an error" : "no error";
}
#endif
