// What a common header needs to hold a cuSPARSE handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_CUSPARSE_H
#define GPUCI_CPU_CUSPARSE_H
#include <library_types.h>

typedef struct cusparseContext* cusparseHandle_t;
typedef enum { CUSPARSE_STATUS_SUCCESS } cusparseStatus_t;
static inline const char* cusparseGetErrorString(cusparseStatus_t status) {
  return status ? "an error" : "success";
}
#endif
