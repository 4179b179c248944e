#pragma once
#include "cuda_runtime.h"
#include "gpuci_cpu/float16.h"

GPUCI_FLOAT16(half, __half, __half2, 10)
typedef __half half;
typedef __half2 half2;
