#pragma once
#include "cuda_runtime.h"
#include "gpuci_cpu/float16.h"

GPUCI_FLOAT16(half, __half, __half2, 10)
typedef __half half;
typedef __half2 half2;

#ifndef __CUDA_NO_HALF_OPERATORS__
GPUCI_FLOAT16_OPERATORS(__half)
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
GPUCI_FLOAT16_PAIR_OPERATORS(__half2)
#endif
