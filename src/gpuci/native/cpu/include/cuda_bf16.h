#pragma once
#include "cuda_fp16.h"

GPUCI_FLOAT16(bfloat16, __nv_bfloat16, __nv_bfloat162, 7)
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
