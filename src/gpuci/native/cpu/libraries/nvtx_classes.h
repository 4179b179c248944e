// The common part of NVTX's C++ interface, which does nothing here.
#ifndef GPUCI_CPU_NVTX_CLASSES_H
#define GPUCI_CPU_NVTX_CLASSES_H
#include <nvtx3/nvToolsExt.h>

namespace nvtx3 {
struct event_attributes {
  template <class... Parts>
  event_attributes(const Parts&...) {}
};
using scoped_range = event_attributes;
using unique_range = event_attributes;
using message = event_attributes;
using category = event_attributes;
using payload = event_attributes;
using color = event_attributes;
using rgb = event_attributes;
using argb = event_attributes;
template <class Domain = void>
using scoped_range_in = event_attributes;
template <class... Parts>
void mark(const Parts&...) {}
}  // namespace nvtx3

#define NVTX3_FUNC_RANGE()
#define NVTX3_FUNC_RANGE_IN(domain)
#endif
