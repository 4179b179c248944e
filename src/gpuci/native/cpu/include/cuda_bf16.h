#pragma once
#include "cuda_fp16.h"

GPUCI_FLOAT16(bfloat16, __nv_bfloat16, __nv_bfloat162, 7)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
GPUCI_FLOAT16_OPERATORS(__nv_bfloat16)
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
GPUCI_FLOAT16_PAIR_OPERATORS(__nv_bfloat162)
#endif
