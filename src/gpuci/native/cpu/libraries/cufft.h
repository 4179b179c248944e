// What a common header needs to hold a cuFFT handle and check a status. A call skips the file.
#ifndef GPUCI_CPU_CUFFT_H
#define GPUCI_CPU_CUFFT_H
#include <library_types.h>

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef enum { CUFFT_SUCCESS } cufftResult, cufftResult_t;
#endif
