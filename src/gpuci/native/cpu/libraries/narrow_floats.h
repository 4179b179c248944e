// The 8-, 6- and 4-bit floats are not declared, so a use of one skips the file.
#ifndef GPUCI_CPU_NARROW_FLOATS_H
#define GPUCI_CPU_NARROW_FLOATS_H
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
