// What a common header needs to hold an NVML handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_NVML_H
#define GPUCI_CPU_NVML_H
typedef struct nvmlDevice_st* nvmlDevice_t;
typedef enum { NVML_SUCCESS } nvmlReturn_t;
static inline const char* nvmlErrorString(nvmlReturn_t result) {
  return result ? "Unknown Error" : "Success";
}
#endif
