// A project's own compiler builds much of its host code, which then has no hooks. So the processor
// keeps that code out of device memory, as a GPU would, by a protection key. A key's rights belong
// to each thread, and cost almost nothing to change.
#pragma once
#include <signal.h>
#include <sys/mman.h>

#if defined(GPUCI_SHARED) && defined(GPUCI_CHECKS) && defined(__x86_64__) && \
    defined(PKEY_DISABLE_ACCESS)
#define GPUCI_GUARDS_HOST
#endif

namespace gpuci::cpu {

struct Region;

#ifdef GPUCI_GUARDS_HOST
// While it lasts, this thread can reach device memory.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();

 private:
  int earlier_rights_ = 0;
};

void guard_from_host(Region& region);
void lift_guard(Region& region);
// Returns whether the signal was for such an access, which may now be tried again.
bool report_guarded_access(const siginfo_t& signal, const void* context);
#else
struct DeviceAccess {};
inline void guard_from_host(Region&) {}
inline void lift_guard(Region&) {}
inline bool report_guarded_access(const siginfo_t&, const void*) { return false; }
#endif

}  // namespace gpuci::cpu
