#include <hip/hip_runtime.h>

__global__ void touch_pages(char* memory, size_t page_bytes) {
  memory[blockIdx.x * page_bytes] += 1;
}
