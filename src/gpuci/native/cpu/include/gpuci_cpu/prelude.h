// Included ahead of every CUDA source. What a system header includes counts as a system header
// too, so the translator passes over all of this unread.
#pragma GCC system_header
#include <gpuci.h>
