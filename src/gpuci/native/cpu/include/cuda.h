// Many programs include this without using the driver API, which the cpu target lacks.
#pragma once
#include <stdint.h>
#include <stdlib.h>

#include "cuda_runtime.h"
#define CUDA_VERSION CUDART_VERSION
