// ROCm's markers. As on a GPU with no profiler attached, each call does nothing.
#ifndef GPUCI_CPU_ROCTX_H
#define GPUCI_CPU_ROCTX_H
#include <stdint.h>

typedef uint64_t roctx_range_id_t;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
static inline void roctxMarkA(const char* text) {}
static inline int roctxRangePushA(const char* text) { return 0; }
static inline int roctxRangePop(void) { return 0; }
static inline roctx_range_id_t roctxRangeStartA(const char* text) { return 0; }
static inline void roctxRangeStop(roctx_range_id_t range) {}
#pragma GCC diagnostic pop

#define roctxMark roctxMarkA
#define roctxRangePush roctxRangePushA
#define roctxRangeStart roctxRangeStartA
#endif
